"""For every kind, what `suggest` prints lets the nodes in, and is the same as HCL and as commands. Needs tools.sh."""

import copy
import functools
import json
import subprocess
from pathlib import Path
from typing import Any

import harness
import pytest
from apply_fix import Situation, carry_out
from test_fixes import assert_valid_hcl, checks

AWS_KINDS = ["efs", "s3files", "fsx_lustre", "fsx_ontap", "fsx_openzfs", "fsx_windows", "fsx_file_cache"]
KINDS = [*AWS_KINDS, "oci_mount_target", "oci_lustre"]
# OKE's names are free text.
OKE_NAME = "it's-${prod}-$(id)"
SUBNET, WORKERS = "ocid1.subnet.oc1.iad.one", "ocid1.networksecuritygroup.oc1.iad.workers"


@functools.cache
def without_a_group(kind: str) -> Situation:
    """Storage with an owner whose nodes let nothing in or out."""
    world: dict[str, Any]
    if kind in AWS_KINDS:
        resource = "fc-1" if kind == "fsx_file_cache" else "fs-1"
        endpoints = {"eni-1" if kind.startswith("fsx") else "fsmt-1": {"groups": ["sg-0"]}}
        account = {
            "groups": {"sg-0": {"name": "default", "egress": []}, "sg-1": {"name": "nodes", "egress": []}},
            "nodes": {"i-1": {"tags": {"eks:cluster-name": "prod"}, "interface": {"groups": ["sg-1"]}}},
            "file_systems": {resource: {"kind": kind, "tags": {"mountlink:cluster": "prod"}, "endpoints": endpoints}},
        }
        world = {"aws": account}
    else:
        is_lustre, cluster = kind == "oci_lustre", "ocid1.cluster.oc1.iad.prod"
        resource = f"ocid1.{'lustrefilesystem' if is_lustre else 'mounttarget'}.oc1.iad.one"
        storage = {resource: {"subnet": SUBNET, "tags": {"mountlink:cluster": OKE_NAME}}}
        tenancy = {
            "subnets": {SUBNET: {}},
            "groups": {WORKERS: {"name": "workers"}},
            "clusters": {cluster: {"name": OKE_NAME}},
            "node_pools": {"ocid1.nodepool.oc1.iad.one": {"cluster": cluster, "subnet": SUBNET, "groups": [WORKERS]}},
            "lustre" if is_lustre else "mount_targets": storage,
        }
        world = {"oci": tenancy}
    with harness.sandbox(world) as sandbox:
        world = sandbox.control("GET", "world")
    world["oci"]["keys"] = {}
    return Situation(world, resource, None, resource)


@functools.cache
def suggest(kind: str, *flags: str) -> str:
    with harness.sandbox(without_a_group(kind).world) as sandbox:
        name = "prod" if kind in AWS_KINDS else OKE_NAME
        result = harness.mountlink(sandbox.variables, "suggest", "--cluster", name, "--kind", kind, *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def applied(kind: str) -> Situation:
    situation = copy.deepcopy(without_a_group(kind))
    # The parser of these tests leaves HCL's own escape in.
    carry_out(situation, suggest(kind).replace("$${", "${"))
    situation.needs_apply = True
    return situation


@pytest.mark.parametrize("kind", KINDS)
def test_the_group_lets_the_nodes_in(kind: str) -> None:
    def verdicts(situation: Situation) -> set[str]:
        return {check["verdict"] for check in checks(situation, []) if check["check"] == "security_group"}

    assert "no" in verdicts(without_a_group(kind))
    assert verdicts(applied(kind)) == {"yes"}


def test_every_group_is_formatted_and_valid(tmp_path: Path) -> None:
    assert_valid_hcl([suggest(kind) for kind in KINDS], tmp_path)


@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_make_the_same_group(kind: str, tmp_path: Path) -> None:
    """A shell runs them, and a function in place of the cloud's command line notes its arguments."""
    situation, cloud = applied(kind), "aws" if kind in AWS_KINDS else "oci"
    [new] = situation.new_groups.values()
    noting = f'{cloud}() {{ printf "%s\\t" "$@" >> calls; echo >> calls; echo {new}; }}\n'
    subprocess.run(["sh", "-c", noting + suggest(kind, "--format", "shell")], cwd=tmp_path, check=True, timeout=60)
    creation, *changes = [line.split("\t") for line in (tmp_path / "calls").read_text().splitlines()]

    def value(words: list[str], flag: str) -> str:
        return words[words.index(flag) + 1]

    rules = set()
    if cloud == "aws":
        [specification] = json.loads(value(creation, "--tag-specifications"))
        tags = {tag["Key"]: tag["Value"] for tag in specification["Tags"]}
        assert changes.pop(0)[1] == "revoke-security-group-egress"
        for words in changes:
            [it] = json.loads(value(words, "--ip-permissions"))
            rule = f"{it['IpProtocol']} {it['FromPort']}-{it['ToPort']} {it['UserIdGroupPairs'][0]['GroupId']}"
            rules.add((value(words, "--group-id"), words[1].split("-")[-1], rule))
    else:
        tags = json.loads(value(creation, "--freeform-tags"))
        for words in changes:
            [it] = json.loads(value(words, "--security-rules"))
            protocol = {"6": "tcp", "17": "udp"}[it["protocol"]]
            ports = it[f"{protocol}Options"]["destinationPortRange"]
            rule = f"{protocol} {ports['min']}-{ports['max']} {it.get('source') or it['destination']}"
            rules.add((value(words, "--nsg-id"), it["direction"].lower(), rule))

    groups = situation.world[cloud]["groups"]
    assert tags == groups[new]["tags"]
    assert rules == {(id, way, rule) for id, it in groups.items() for way in ("ingress", "egress") for rule in it[way]}
