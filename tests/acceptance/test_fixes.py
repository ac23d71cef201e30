"""Each fix that `explain` prints for a scenario makes its check `yes`, and is valid HCL. Needs tools.sh."""

import copy
import functools
import json
from pathlib import Path
from typing import Any

import harness
import pytest
import scenarios
import tofu
from apply_fix import Situation, carry_out, is_hcl

SCENARIOS = [
    *(
        path.parent.name
        for path in scenarios.glob("explain-*/expected.json")
        if json.loads(path.read_text())[0]["reachable"] != "yes"
    ),
    *("mount-default-group-only", "mount-lustre-new-servers", "mount-lustre-ports", "mount-no-node-egress"),
    *("mount-nodes-carry-other-group", "mount-rule-for-old-vpc", "oci-stateless-rules", "oke-module-5.0.2"),
]
# Waiting, other credentials or a new mount target would mend these, as their messages say.
WITHOUT_FIX = {"explain-target-still-creating", "explain-nodes-in-another-account", "explain-ipv6-only-nodes"}
PROVIDERS = """terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
    oci = { source = "oracle/oci" }
  }
}
"""


@functools.cache
def start(scenario: str) -> tuple[Situation, list[str]]:
    """The scenario as it is before its event, and the further flags of its question."""
    [expected] = json.loads((scenarios.folder(scenario) / "expected.json").read_text())
    with harness.sandbox(scenarios.folder(scenario) / "world.yaml") as sandbox:
        world = sandbox.control("GET", "world")
    world["oci"]["keys"] = {}
    asked, resource = expected.get("explain", {}), expected["resource"]
    flags = ["--cluster", asked["cluster"]] if "cluster" in asked else []
    return Situation(world, asked.get("id", resource), asked.get("mount_options"), resource), flags


def checks(situation: Situation, flags: list[str]) -> list[Any]:
    options = ["--mount-options", situation.mount_options] if situation.mount_options else []
    with harness.sandbox(situation.world) as sandbox:
        if situation.needs_apply:
            harness.outcomes(sandbox.variables, "apply", "--yes", situation.resource)
        cloud = ["--cloud", "oci"] if situation.resource.startswith("ocid1.") else []
        result = harness.mountlink(
            sandbox.variables, "explain", situation.id, *flags, *options, *cloud, "--output", "json"
        )
    assert result.stdout, result.stderr
    return list(json.loads(result.stdout)["checks"])


@functools.cache
def failing(scenario: str) -> list[Any]:
    return [check for check in checks(*start(scenario)) if check["verdict"] != "yes"]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_fix_turns_its_check_to_yes(scenario: str) -> None:
    before = failing(scenario)
    assert before
    assert all((check["fix"] is None) == (scenario in WITHOUT_FIX) for check in before)
    for name in {check["check"] for check in before if check["fix"]}:
        situation, flags = copy.deepcopy(start(scenario))
        for fix in {check["fix"] for check in before if check["check"] == name}:
            carry_out(situation, fix)
        assert {check["verdict"] for check in checks(situation, flags) if check["check"] == name} == {"yes"}


def test_every_fix_in_hcl_is_formatted_and_valid(tmp_path: Path) -> None:
    fixes = sorted(
        {check["fix"] for scenario in SCENARIOS for check in failing(scenario) if is_hcl(check["fix"] or "")}
    )
    assert len(fixes) > 20
    assert_valid_hcl(fixes, tmp_path)


def assert_valid_hcl(fixes: list[str], tmp_path: Path) -> None:
    for number, fix in enumerate(fixes):
        (tmp_path / f"fix{number}").mkdir()
        (tmp_path / f"fix{number}" / "main.tf").write_text(fix)
        (tmp_path / f"fix{number}" / "versions.tf").write_text(PROVIDERS)
    (tmp_path / "main.tf").write_text(
        "".join(f'module "fix{n}" {{ source = "./fix{n}" }}\n' for n in range(len(fixes)))
    )
    tofu.init(tmp_path)
    tofu.check(tmp_path, "tofu", "fmt", "-no-color", "-check", "-diff", "-recursive")
    tofu.check(tmp_path, "tofu", "validate", "-no-color")
