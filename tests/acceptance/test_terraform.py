"""`import` and `fill-state`, judged by OpenTofu and the real providers against the sandbox. Needs tools.sh."""

import configparser
import itertools
import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
import scenarios
import tofu

WORLD = Path(__file__).with_name("terraform-world.yaml")

PROVIDERS = {
    "aws": """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  max_retries = 1

  ignore_tags {
    key_prefixes = ["mountlink:result:"]
  }
}
""",
    "oci": """
terraform {
  required_providers {
    oci = { source = "oracle/oci" }
  }
}

provider "oci" {
  disable_auto_retries = true
}
""",
}

# The arguments that `import` never writes. The provider works each out, or uses it only in a call of its own.
UNWRITTEN = {
    "aws": {
        *("id", "region", "tags_all", "timeouts", "creation_token", "ip_address_type", "accept_bucket_warning"),
        *("backup_id", "skip_final_backup", "final_backup_tags", "delete_options"),
        *("copy_tags_to_data_repository_associations", "data_repository_association.tags"),
        *("self_managed_active_directory.password_wo", "self_managed_active_directory.password_wo_version"),
    },
    "oci": {
        *("id", "timeouts", "locks", "is_lock_override", "system_tags", "security_attributes"),
        *("hostname_label", "ip_address", "source_snapshot_id", "clone_attach_status", "detach_clone_trigger"),
    },
}


@dataclass
class Workspace:
    """A Terraform directory, and a sandbox that every program run in it talks to."""

    directory: Path
    environment: dict[str, str]

    def run(self, *command: str, stdin: str = "", status: int = 0) -> str:
        result = subprocess.run(
            command,
            cwd=self.directory,
            env=self.environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout

    def write(self, name: str, text: str) -> None:
        (self.directory / name).parent.mkdir(exist_ok=True)
        (self.directory / name).write_text(text, encoding="utf-8")

    def init(self, cloud: str) -> None:
        self.write("provider.tf", PROVIDERS[cloud])
        tofu.init(self.directory)

    def plan(self, *flags: str, status: int = 0) -> tuple[str, Any]:
        """The plan for people, and as JSON, which is also left in plan.json."""
        text = self.run("tofu", "plan", "-no-color", "-input=false", "-out=plan.bin", *flags, status=status)
        self.write("plan.json", self.run("tofu", "show", "-json", "plan.bin"))
        return text, json.loads((self.directory / "plan.json").read_text(encoding="utf-8"))

    def control(self, path: str, body: Any = None) -> Any:
        url = f"{self.environment['AWS_ENDPOINT_URL']}/_sandbox/{path}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(url, None if body is None else json.dumps(body).encode(), timeout=30) as reply:
            return json.load(reply)


@pytest.fixture
def workspace(tmp_path: Path) -> Iterator[Workspace]:
    binaries = Path(os.environ["MOUNTLINK_BIN_DIR"]).resolve()
    command = [str(binaries / "mountlink"), "sandbox", "--world", str(WORLD), "--output", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sandbox:
        try:
            assert sandbox.stdout
            variables = json.loads(sandbox.stdout.readline())
            profiles = configparser.ConfigParser()
            profiles.read(variables["OCI_CONFIG_FILE"])
            key = profiles["DEFAULT"]
            inherited = {
                name: value
                for name, value in os.environ.items()
                if not name.lower().endswith("_proxy") and not name.startswith("MOUNTLINK_")
            }
            own = {
                "PATH": f"{binaries}{os.pathsep}{os.environ['PATH']}",
                # A client with no override would take its real host. This way it ends at the sandbox, which refuses.
                "HTTPS_PROXY": variables["AWS_ENDPOINT_URL"],
                "TF_VAR_tenancy_ocid": key["tenancy"],
                "TF_VAR_user_ocid": key["user"],
                "TF_VAR_fingerprint": key["fingerprint"],
                "TF_VAR_private_key_path": key["key_file"],
                "TF_VAR_region": key["region"],
            }
            yield Workspace(tmp_path, inherited | variables | own)
        finally:
            sandbox.terminate()


def actions(plan: Any) -> dict[str, list[str]]:
    return {change["address"]: change["change"]["actions"] for change in plan["resource_changes"]}


def imported(plan: Any) -> dict[str, Any]:
    """Each imported resource's attributes, by its id."""
    return {change["change"]["importing"]["id"]: change["change"]["after"] for change in plan["resource_changes"]}


def settable(block: Any, unwritten: set[str], prefix: str = "") -> Iterator[str]:
    for name, attribute in block.get("attributes", {}).items():
        if (attribute.get("optional") or attribute.get("required")) and prefix + name not in unwritten:
            yield prefix + name
    for name, inner in block.get("block_types", {}).items():
        if prefix + name not in unwritten:
            yield from settable(inner["block"], unwritten, f"{prefix}{name}.")


def written(expressions: Any, prefix: str = "") -> Iterator[str]:
    for name, expression in expressions.items():
        if isinstance(expression, list):
            yield from itertools.chain.from_iterable(written(inner, f"{prefix}{name}.") for inner in expression)
        else:
            yield prefix + name


def import_everything(workspace: Workspace, cloud: str, ids: set[str]) -> Any:
    """Imports the cloud's storage after mountlink has worked on it, and returns the plan, which must be clean."""
    workspace.run("mountlink", "apply", "--yes", "--cloud", cloud)
    workspace.write("storage.tf", workspace.run("mountlink", "import", "--cloud", cloud))
    workspace.init(cloud)
    workspace.run("tofu", "fmt", "-no-color", "-check", "-diff")
    text, plan = workspace.plan()
    assert f"Plan: {len(ids)} to import, 0 to add, 0 to change, 0 to destroy." in text, text
    assert set(imported(plan)) == ids

    # A plan is also clean without an argument that the provider computes, so hold the output against the schema too.
    (provider,) = json.loads(workspace.run("tofu", "providers", "schema", "-json"))["provider_schemas"].values()
    resources = plan["configuration"]["root_module"]["resources"]
    found = {(resource["type"], name) for resource in resources for name in written(resource["expressions"])}
    expected = {
        (kind, name)
        for kind, _ in found
        for name in settable(provider["resource_schemas"][kind]["block"], UNWRITTEN[cloud])
    }
    assert expected - found == set()
    return plan


def test_every_kind_on_aws_imports_without_a_change(workspace: Workspace) -> None:
    file_systems = workspace.control("world")["aws"]["file_systems"]
    endpoints = {endpoint for found in file_systems.values() for endpoint in found["endpoints"]}
    plan = import_everything(workspace, "aws", {*file_systems, *(id_ for id_ in endpoints if id_.startswith("fsmt-"))})
    assert len({change["type"] for change in plan["resource_changes"]}) == 9
    assert imported(plan)["fsmt-0e1a"]["security_groups"] == ["sg-0a", "sg-0b", "sg-0c"]
    assert "mountlink:result:owners" in workspace.control("world")["aws"]["file_systems"]["fs-011"]["tags"]

    # Giving the secrets changes nothing either.
    assert len(plan["variables"]) == 5
    text, _ = workspace.plan(*(f"-var={name}=Passw0rd-for-a-test" for name in plan["variables"]))
    assert "0 to add, 0 to change, 0 to destroy." in text, text


def test_every_kind_on_oci_imports_without_a_change(workspace: Workspace) -> None:
    # Every short run of the characters that mean something in a string, and keys that are hard to line up.
    runs = ["".join(run) for length in range(1, 5) for run in itertools.product('$%{}"\\~', repeat=length)]
    odd = {f"k{index}": "".join(runs[index::64]) for index in range(64)} | {run: run for run in runs[:399]}
    odd |= {"q\u0301q\u0301": "combining", "\U0001f469\u200d\U0001f52c": "joined", "a\u202eb": "reordering"}
    del odd["%"]  # The providers' SDK keeps a map's length under this key, and so cannot hold such a tag.
    workspace.control("patch", {"oci": {"file_systems": {"ocid1.filesystem.oc1.iad.unexported": {"tags": odd}}}})

    world = workspace.control("world")["oci"]
    plan = import_everything(
        workspace,
        "oci",
        {id_ for kind in ("mount_targets", "file_systems", "exports", "lustre") for id_ in world[kind]},
    )
    assert imported(plan)["ocid1.filesystem.oc1.iad.unexported"]["freeform_tags"] == odd
    for name in ("driver", "most"):
        assert "mountlink:result:record" in imported(plan)[f"ocid1.mounttarget.oc1.iad.{name}"]["freeform_tags"]


LUSTRE = """
resource "aws_fsx_lustre_file_system" "%s" {
  storage_capacity = 1200
  deployment_type  = "SCRATCH_2"
  subnet_ids       = ["subnet-0a"]
  tags             = { "mountlink:cluster" = "prod" }
  %s
}
"""


def test_fill_state_cures_the_replacement_that_a_plain_import_plans(workspace: Workspace) -> None:
    ids = {
        "aws_fsx_lustre_file_system.plain": "fs-0f0",
        "aws_fsx_lustre_file_system.counted[0]": "fs-0f1",
        'module.team["a.b"].aws_fsx_lustre_file_system.each["x"]': "fs-0f2",
        "aws_fsx_lustre_file_system.omits": "fs-0f3",
    }
    endpoint = {"subnet": "subnet-0a", "groups": ["sg-0a"]}
    new = {
        id_: {"kind": "fsx_lustre", "tags": {"mountlink:cluster": "prod"}, "endpoints": {f"eni-{id_[3:]}": endpoint}}
        for id_ in ids.values()
    }
    workspace.control("patch", {"aws": {"file_systems": new}})
    groups = 'security_group_ids = ["sg-0a"]'
    module = 'module "team" {\n  source   = "./team"\n  for_each = toset(["a.b"])\n}\n'
    workspace.write("team/main.tf", LUSTRE % ("each", f'for_each = toset(["x"])\n  {groups}'))
    counted = LUSTRE % ("counted", f"count = 1\n  {groups}")
    guarded = LUSTRE % ("plain", f"{groups}\n  lifecycle {{ prevent_destroy = true }}")
    workspace.write("main.tf", guarded + counted + LUSTRE % ("omits", "") + module)
    workspace.init("aws")
    for address, id_ in ids.items():
        workspace.run("tofu", "import", "-no-color", address, id_)
    workspace.run("mountlink", "apply", "--yes", "fs-0f1")
    attached = workspace.control("world")["aws"]["file_systems"]["fs-0f1"]["endpoints"]["eni-0f1"]["groups"]
    assert attached == ["sg-0a", "sg-0c"]

    # `prevent_destroy` fails the plan, which is saved all the same.
    text, plan = workspace.plan(status=1)
    assert actions(plan) == {address: ["no-op"] if "omits" in address else ["delete", "create"] for address in ids}, (
        text
    )
    assert all(
        change["change"].get("replace_paths") in (None, [["security_group_ids"]]) for change in plan["resource_changes"]
    )

    before = workspace.run("tofu", "state", "pull")
    after = workspace.run("mountlink", "fill-state", "--plan", "plan.json", stdin=before)
    expected = json.loads(before)
    expected["serial"] += 1
    for resource in expected["resources"]:
        if resource["name"] != "omits":
            resource["instances"][0]["attributes"]["security_group_ids"] = ["sg-0a"]
    assert json.loads(after) == expected

    workspace.run("tofu", "state", "push", "-", stdin=after)
    assert "No changes." in workspace.run("tofu", "plan", "-no-color", "-input=false", "-detailed-exitcode")


def test_on_oci_terraform_is_contested_only_while_it_leaves_the_record(workspace: Workspace) -> None:
    names = {"driver": "", "least": 'freeform_tags = { "mountlink:cluster" = "prod" }'}
    ocids = {name: f"ocid1.mounttarget.oc1.iad.{name}" for name in names}
    workspace.control("patch", {"oci": {"mount_targets": {ocids["least"]: {"tags": {"mountlink:cluster": "prod"}}}}})
    workspace.run("mountlink", "apply", "--yes", *ocids.values())
    for name, tags in names.items():
        blocks = f"""
            import {{
              to = oci_file_storage_mount_target.{name}
              id = "{ocids[name]}"
            }}
            resource "oci_file_storage_mount_target" "{name}" {{
              compartment_id      = "ocid1.compartment.oc1..sandbox"
              availability_domain = "Sbox:US-ASHBURN-AD-1"
              subnet_id           = "ocid1.subnet.oc1.iad.a"
              nsg_ids             = []
              {tags}
            }}
        """
        workspace.write(f"{name}.tf", blocks)
    workspace.init("oci")
    workspace.run("tofu", "apply", "-no-color", "-auto-approve")
    lines = workspace.run("mountlink", "plan", "--output", "json", *ocids.values(), status=1).splitlines()
    outcomes = [(outcome["status"], outcome["reason"]) for outcome in map(json.loads, lines)]
    assert outcomes == [("refused", "contested"), ("planned", None)]


def test_the_advice_of_explain_is_formatted_and_valid(workspace: Workspace) -> None:
    def explain(scenario: str, id_: str, status: int = 1) -> Any:
        world = str(scenarios.folder(scenario))
        return json.loads(
            workspace.run("mountlink", "explain", id_, "--world", world, "--output", "json", status=status)
        )

    for scenario, id_ in {
        "mount-no-node-egress": "fs-0a1b",
        "mount-lustre-ports": "fs-0a1b",
        "oci-stateless-rules": "ocid1.mounttarget.oc1.iad.csi",
        "oke-module-5.0.2": "ocid1.mounttarget.oc1.iad.csi",
    }.items():
        rules = [gap["hcl"] for gap in explain(scenario, id_)["gaps"]]
        assert rules
        workspace.write(f"{scenario}.tf", "\n".join(rules))
    _, template = explain("node-joins-later", "i-01", status=0)["native_fix"].split("\n", 1)
    workspace.write("nodes.tf", template + "\n")
    workspace.init("oci")
    workspace.run("tofu", "fmt", "-no-color", "-check", "-diff")
    workspace.run("tofu", "validate", "-no-color")
