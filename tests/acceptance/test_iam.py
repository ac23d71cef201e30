"""The check `policy` against iam-simulate, on generated policies. Needs tools.sh."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

import harness
import iam

POLICIES = 400 if harness.IS_FULL else 100
ACCOUNT = "111122223333"
ROLE = f"arn:aws:iam::{ACCOUNT}:role/csi"
ALL_POWERFUL = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}


@dataclass
class Case:
    number: int
    service: str
    options: list[str]
    policy: dict[str, Any]

    def arn(self, resource: str) -> str:
        return f"arn:aws:{self.service}:{harness.REGION}:{ACCOUNT}:{resource}"

    @property
    def file_system(self) -> str:
        return self.arn(f"file-system/fs-{self.number}")

    @property
    def access_point(self) -> str:
        own = f"access-point/fsap-{self.number}"
        return f"{self.file_system}/{own}" if self.service == "s3files" else self.arn(own)


def condition(dice: random.Random, case: Case) -> dict[str, Any]:
    of_point, via = f"{case.service}:AccessPointArn", f"{case.service}:AccessedViaMountTarget"
    point = dice.choice([case.access_point, case.arn("access-point/fsap-x"), case.arn("*")])
    comparison = dice.choice(
        ["StringEquals", "StringNotEquals", "StringLike", "StringNotLike", "ArnEquals", "ArnNotLike"]
    )
    flag = dice.choice(["true", "false"])
    choices: list[dict[str, Any]] = [
        {dice.choice(["Bool", "BoolIfExists"]): {dice.choice(["aws:SecureTransport", via]): flag}},
        {"Bool": {"aws:SecureTransport": flag, via: "true"}},
        {comparison + dice.choice(["", "", "IfExists"]): {of_point: dice.choice([point, [point, case.arn("none")]])}},
        {"Null": {of_point: flag}},
    ]
    return {"IpAddress": {"aws:SourceIp": "203.0.113.0/24"}} if dice.random() < 0.04 else dice.choice(choices)


def statement(dice: random.Random, case: Case) -> dict[str, Any]:
    names = dice.sample(["ClientMount", "ClientWrite", "ClientRootAccess", "Client*", "*", "clientmount"], 2)
    made = {
        "Effect": dice.choice(["Allow", "Allow", "Deny"]),
        "Principal": dice.choice(["*", {"AWS": "*"}, {"AWS": "*"}, {"AWS": ["*"]}, {"AWS": ROLE}]),
        dice.choice(["Action"] * 6 + ["NotAction"]): [f"{case.service}:{name}" for name in names],
        dice.choice(["Resource"] * 9 + ["NotResource"]): dice.choice(
            ["*", case.file_system, case.file_system, case.arn("file-system/*"), case.arn("file-system/fs-x")]
        ),
    }
    conditions = [condition(dice, case) for _ in range(dice.choice([0, 1, 1, 2]))]
    return made | ({"Condition": {key: it for each in conditions for key, it in each.items()}} if conditions else {})


def make(number: int) -> Case:
    dice = random.Random(number)
    point = f"accesspoint=fsap-{number}"
    options = dice.choice([["nfsvers=4.1"], ["tls"], ["tls"], ["tls", point], ["tls", point], ["tls", "iam"]])
    service = "s3files" if dice.random() < 0.1 else "elasticfilesystem"
    case = Case(number, service, sorted({*options, "tls", "iam"}) if service == "s3files" else options, {})
    case.policy = {"Version": "2012-10-17", "Statement": [statement(dice, case) for _ in range(dice.randint(1, 4))]}
    return case


def simulations(case: Case, action: str) -> list[dict[str, Any]]:
    """One for each client that mounts with these options: anonymous, or a role with no rights or with all."""
    context = {"aws:SecureTransport": json.dumps("tls" in case.options)}
    if case.service != "s3files":
        context[f"{case.service}:AccessedViaMountTarget"] = "true"
    if any(option.startswith("accesspoint") for option in case.options):
        context[f"{case.service}:AccessPointArn"] = case.access_point
    request = {
        "action": f"{case.service}:{action}",
        "resource": {"resource": case.file_system, "accountId": ACCOUNT},
        "contextVariables": context,
    }
    own_policies: list[list[Any]] = [[], [{"name": "all", "policy": ALL_POWERFUL}]]
    roles: list[tuple[str | None, list[Any]]] = [
        (role, policies) for role in (ROLE, ROLE + "-2") for policies in own_policies
    ]
    return [
        {"request": request | {"principal": role}, "identityPolicies": policies, "resourcePolicy": case.policy}
        for role, policies in (roles if "iam" in case.options else [(None, [])])
    ]


def simulate(batches: list[list[dict[str, Any]]]) -> list[str]:
    """For each batch: `yes` if all its simulations are allowed, `no` if none is, and else `unknown`."""
    decisions, verdicts = iter(iam.decide([simulation for batch in batches for simulation in batch])), []
    for batch in batches:
        allowed = [next(decisions) for _ in batch]
        verdicts.append("yes" if all(allowed) else "unknown" if any(allowed) else "no")
    return verdicts


def file_system(case: Case) -> dict[str, Any]:
    return {
        "kind": "s3files" if case.service == "s3files" else "efs",
        "policy": case.policy,
        "endpoints": {f"fsmt-{case.number}": {"groups": ["sg-1"]}},
        "access_points": {f"fsap-{case.number}": {}},
    }


def test_policy_check_agrees_with_iam_simulate_or_says_unknown() -> None:
    cases = [make(number) for number in range(POLICIES)]
    mounts, writes = (simulate([simulations(it, action) for it in cases]) for action in ("ClientMount", "ClientWrite"))
    account = {
        "groups": {"sg-1": {"name": "any"}},
        "file_systems": {f"fs-{it.number}": file_system(it) for it in cases},
    }

    counts: Counter[tuple[str, str]] = Counter()
    with harness.sandbox({"aws": account}) as sandbox:
        for case, mount, write in zip(cases, mounts, writes, strict=True):
            arguments = [f"fs-{case.number}", "--mount-options", ",".join(case.options), "--output", "json"]
            checks = json.loads(harness.mountlink(sandbox.variables, "explain", *arguments).stdout)["checks"]
            [check] = [check for check in checks if check["check"] == "policy"]
            counts[check["verdict"], mount] += 1
            # Only an address, or a role, is hidden from `explain`.
            may_be_unknown = "SourceIp" in json.dumps(case.policy) or "iam" in case.options
            assert check["verdict"] == mount or (check["verdict"] == "unknown" and may_be_unknown), (check, case)
            if check["verdict"] == "yes" and "may be read-only" not in check["message"]:
                assert ("is read-only" in check["message"]) == (write == "no"), (check, case)

    print(f"policies by (explain, iam-simulate): {dict(counts)}")
    assert min(counts["yes", "yes"], counts["no", "no"]) > POLICIES / 4
    assert counts["unknown", "unknown"] > 0
    assert 0 < counts["unknown", "yes"] + counts["unknown", "no"] < POLICIES / 20
