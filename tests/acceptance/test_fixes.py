"""Each fix that `explain` prints for a scenario makes its check `yes`, and is valid HCL. Needs tools.sh."""

import copy
import functools
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import harness
import pytest
import random_network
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
# Random networks that need, between them, a fix to each thing that an account may own.
SPLIT_NETWORKS = [3, 4, 5, 7, 9, 40, 59]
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


@functools.cache
def fixes_across_accounts(number: int) -> list[str]:
    network = random_network.make(number)
    by_name = ["tls,crossaccount"] if network.joined_by == "pcx-01" else []
    fixes = set()
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(random_network.split_world(network, number), file)
        file.flush()
        for options in [network.options, *by_name]:
            question = ["explain", "fs-01", "--world", file.name, "--mount-options", options]
            [answer] = harness.outcomes({}, *question, exit_status=1)
            fixes |= {check["fix"] for check in answer["checks"] if check["fix"]}
    return sorted(fixes)


def test_a_fix_names_the_account_that_may_carry_it_out() -> None:
    kinds = set()
    for number in SPLIT_NETWORKS:
        network = random_network.make(number)
        host = random_network.host(network, number)
        vpc_owner = host if network.nodes.vpc == network.storage.vpc else None
        owners = {
            r'\bsecurity_group_id += "sg-\d+1"': "storage",
            r'\bsecurity_group_id += "sg-\d+2"': "apps",
            r"(acl|rtb)-subnet-1": vpc_owner or "storage",
            r"(acl|rtb)-subnet-2": vpc_owner or "apps",
            r"tgw-rtb-01": host,
            r"aws_route53_zone": "apps",
        }
        for fix in fixes_across_accounts(number):
            [(kind, owner)] = [(kind, owner) for kind, owner in owners.items() if re.search(kind, fix)]
            assert fix.startswith(f"# In the account {random_network.ACCOUNTS[str(owner)]} (profile {owner})"), fix
            kinds.add(kind)
    assert kinds == set(owners)


def test_every_fix_in_hcl_is_formatted_and_valid(tmp_path: Path) -> None:
    fixes = sorted(
        {check["fix"] for scenario in SCENARIOS for check in failing(scenario) if is_hcl(check["fix"] or "")}
    )
    assert len(fixes) > 20
    across = (fix for number in SPLIT_NETWORKS for fix in fixes_across_accounts(number) if is_hcl(fix))
    one_of_each_type = {fix.split('"')[1]: fix for fix in across}
    assert_valid_hcl([*fixes, *one_of_each_type.values()], tmp_path)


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
