"""The OKE example, and the commands and policies that the pages about OCI give. Needs tools.sh.

The OKE module comes from a registry, which these checks do not reach. A stand-in takes its place, so they show that
the example is consistent and fits the real OCI provider, and not that the real module or the CSI driver accepts it.
"""

import json
import re
from collections.abc import Iterator
from ipaddress import IPv4Network
from itertools import combinations
from pathlib import Path
from typing import Any

import harness
import kube_cluster
import pytest
import yaml
from manual import code_blocks
from test_oci_gcp_modules import copy
from tofu import check, init

DOCS = harness.ROOT / "docs"

# The names and types are those of the real module's 5.x source. Like it, this gives no storage subnet unless it is
# asked for one.
STAND_IN = """
terraform {
  required_providers {
    oci = { source = "oracle/oci", configuration_aliases = [oci.home] }
  }
}

variable "tenancy_id" { type = string }
variable "compartment_id" { type = string }
variable "region" { type = string }
variable "home_region" { type = string }
variable "kubernetes_version" { type = string }
variable "create_bastion" { type = bool }
variable "create_operator" { type = bool }
variable "control_plane_is_public" { type = bool }
variable "assign_public_ip_to_control_plane" { type = bool }
variable "control_plane_allowed_cidrs" { type = list(string) }
variable "vcn_cidrs" { type = list(string) }
variable "subnets" { type = map(object({ create = optional(string), cidr = optional(string) })) }
variable "nsgs" { type = map(object({ create = optional(string) })) }
variable "worker_pools" { type = any }

resource "terraform_data" "asked" {
  input = {
    vcn_cidrs = var.vcn_cidrs
    subnets   = { for name, it in var.subnets : name => it.cidr if it.create != "never" }
    nsgs      = [for name, it in var.nsgs : name if it.create != "never"]
    api       = [var.control_plane_is_public, var.assign_public_ip_to_control_plane, var.control_plane_allowed_cidrs]
  }
}

output "state_id" { value = "abcdef" }
output "cluster_id" { value = "CLUSTER" }
output "vcn_id" { value = "VCN" }
output "nat_route_table_id" { value = "NAT_ROUTES" }
output "fss_subnet_id" { value = can(terraform_data.asked.input.subnets.fss) ? "FSS_SUBNET" : null }
"""

RUNS = """
mock_provider "oci" {
  mock_data "oci_identity_availability_domains" {
    defaults = {
      availability_domains = [
        { name = "Uocm:PHX-AD-1", id = "1", compartment_id = "TENANCY" },
        { name = "Uocm:PHX-AD-2", id = "2", compartment_id = "TENANCY" },
      ]
    }
  }
}

mock_provider "oci" {
  alias = "home"
}

variables {
  tenancy_id         = "TENANCY"
  compartment_id     = "COMPARTMENT"
  region             = "us-phoenix-1"
  home_region        = "us-ashburn-1"
  kubernetes_version = "v1.34.1"
  image              = "registry.example.com/mountlink-fn:1"
}

run "defaults" {
  command = plan
}

run "chosen" {
  command = plan

  variables {
    compartment_id      = "TENANCY"
    mode                = "enforce"
    kubectl_cidrs       = ["203.0.113.7/32"]
    availability_domain = "Uocm:PHX-AD-2"
  }
}
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The example as it is shipped, but for the OKE module's source."""
    folder = copy("oci", tmp_path_factory.mktemp("example")) / "examples" / "oke"
    text = (folder / "oke.tf").read_text().replace('"oracle-terraform-modules/oke/oci"', '"./stand-in"')
    (folder / "oke.tf").write_text(re.sub(r"(?m)^ *version *=.*$", "", text))
    (folder / "stand-in").mkdir()
    (folder / "stand-in" / "main.tf").write_text(STAND_IN)
    (folder / "plans.tftest.hcl").write_text(RUNS)
    init(folder)
    return folder


@pytest.fixture(scope="module")
def plans(example: Path) -> dict[str, Any]:
    """By the name of the run. The provider's schema is real, and its replies are mocked."""
    lines = map(json.loads, check(example, "tofu", "test", "-json", "-verbose").splitlines())
    return {line["@testrun"]: line["test_plan"] for line in lines if line["type"] == "test_plan"}


def planned(plan: Any, address: str) -> Any:
    [change] = [it["change"] for it in plan["resource_changes"] if it["address"] == address]
    return change["after"]


def asked_of_oke(plan: Any) -> Any:
    return planned(plan, "module.oke.terraform_data.asked")["input"]


def manifests(plan: Any) -> str:
    return str(plan["output_changes"]["manifests"]["after"])


def test_is_valid_beside_a_stand_in_for_the_oke_module(example: Path) -> None:
    assert "Warning" not in check(example, "tofu", "validate", "-no-color", "-no-tests")


def test_keeps_its_released_outputs(plans: dict[str, Any]) -> None:
    outputs = plans["defaults"]["output_changes"]
    assert outputs["mount_target_subnet_id"]["after"] == "FSS_SUBNET"
    assert "function_id" in outputs


def test_asks_for_the_storage_subnet_and_its_group(plans: dict[str, Any]) -> None:
    asked = asked_of_oke(plans["defaults"])
    # The rules of the module's fss group name its workers group.
    assert {"fss", "workers"} <= set(asked["subnets"]) & set(asked["nsgs"])

    own = planned(plans["defaults"], "oci_core_subnet.mountlink")["cidr_block"]
    subnets = [IPv4Network(cidr) for cidr in [*asked["subnets"].values(), own]]
    assert all(subnet.subnet_of(IPv4Network(asked["vcn_cidrs"][0])) for subnet in subnets)
    assert not any(one.overlaps(other) for one, other in combinations(subnets, 2))


def test_the_api_is_private_and_the_function_only_reports_unless_chosen(plans: dict[str, Any]) -> None:
    def settings(plan: Any) -> Any:
        function = planned(plan, "module.mountlink.oci_functions_function.this")
        return asked_of_oke(plan)["api"], function["config"].get("MOUNTLINK_MODE")

    assert settings(plans["defaults"]) == ([False, False, []], "report")
    assert settings(plans["chosen"]) == ([True, True, ["203.0.113.7/32"]], None)


@pytest.mark.parametrize(("run", "location"), [("defaults", "compartment id COMPARTMENT"), ("chosen", "tenancy")])
def test_only_this_cluster_may_provision(plans: dict[str, Any], run: str, location: str) -> None:
    policy = planned(plans[run], "oci_identity_policy.csi_driver")
    this_cluster = "all {request.principal.type = 'cluster', request.principal.id = 'CLUSTER'}"
    assert policy["statements"] == [
        f"Allow any-user to manage file-family in {location} where {this_cluster}",
        f"Allow any-user to use virtual-network-family in {location} where {this_cluster}",
    ]
    assert (policy["compartment_id"], policy["name"]) == ("TENANCY", "oke-file-storage-abcdef")


@pytest.mark.parametrize(
    ("run", "compartment", "domain"),
    [("defaults", "COMPARTMENT", "Uocm:PHX-AD-1"), ("chosen", "TENANCY", "Uocm:PHX-AD-2")],
)
def test_the_class_puts_mount_targets_in_the_storage_subnet(
    plans: dict[str, Any], run: str, compartment: str, domain: str
) -> None:
    [storage_class] = [it for it in yaml.safe_load_all(manifests(plans[run])) if it["kind"] == "StorageClass"]
    assert storage_class["provisioner"] == "fss.csi.oraclecloud.com"
    assert storage_class["parameters"] == {
        "availabilityDomain": domain,
        "compartmentOcid": compartment,
        "mountTargetSubnetOcid": "FSS_SUBNET",
    }


def test_an_api_server_accepts_the_manifests_and_they_refer_to_each_other(
    plans: dict[str, Any], tmp_path: Path
) -> None:
    file = tmp_path / "manifests.yaml"
    file.write_text(manifests(plans["defaults"]))
    with kube_cluster.cluster(tmp_path) as cluster:
        stored = json.loads(cluster.kubectl("apply", "--validate=strict", "--filename", file, "--output", "json"))
    storage_class, claim, pod = stored["items"]
    assert claim["spec"]["storageClassName"] == storage_class["metadata"]["name"]
    assert claim["metadata"]["namespace"] == pod["metadata"]["namespace"]
    [volume] = pod["spec"]["volumes"]
    assert volume["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert [mount["name"] for mount in pod["spec"]["containers"][0]["volumeMounts"]] == [volume["name"]]


# The pages


def needed_by_calls() -> Iterator[tuple[str, str]]:
    """The verb and resource type in the `permission` of each call to OCI."""
    for folder in ("oci", "inspect"):
        for file in (harness.ROOT / "src" / folder).rglob("*.rs"):
            if re.search(r"\bCall\b", text := file.read_text()):
                yield from re.findall(r'["`](inspect|read|use|manage) ([a-z-]+)["`]', text)


def test_the_policies_for_people_cover_every_call_and_the_first_cannot_write() -> None:
    verbs = ["inspect", "read", "use", "manage"]
    reads, writes = (
        re.findall(r"(?m)^Allow group \S+ to (\w+) (\S+) in (?:tenancy|compartment \S+)(?: where (.*))?$", block)
        for block in code_blocks("reference/security.md", "Permissions for the command line on OCI")
    )
    needed = set(needed_by_calls())
    assert ("manage", "mount-targets") in needed
    for verb, kind in needed:
        granted = reads if verb in verbs[:2] else reads + writes
        assert any(on == kind and verbs.index(it) >= verbs.index(verb) for it, on, _ in granted), (verb, kind)

    for verb, _, condition in reads:
        permissions = re.findall(r"request\.permission = '(\w+)'", condition)
        assert verb in verbs[:2] or (permissions and all("_LIST_" in it for it in permissions)), condition
    function = (harness.ROOT / "infra" / "oci" / "identity.tf").read_text()
    for verb, kind, condition in writes:
        assert f'access = "{verb} {kind}", where = "{condition}"' in function
