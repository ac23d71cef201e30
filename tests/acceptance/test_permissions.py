"""The role and the command line's policies, judged by iam-simulate on the real programs' calls. Needs tools.sh."""

import json
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import authorization
import harness
import iam
import pytest
import runtime_api
import sam
import scenarios
from authorization import (
    ACCOUNT,
    MODIFY,
    NODE_TAGS,
    ON_A_DEPLOYMENT,
    Question,
    about_interface,
    actions,
    arn,
    denied,
    policy,
)
from stacks import api_call

SCHEDULE = {"detail-type": "Scheduled Event", "source": "aws.events", "detail": {}}
KNOWN = {
    "AWS::Partition": "aws",
    "AWS::Region": harness.REGION,
    "AWS::AccountId": ACCOUNT,
    "LogGroup": "/aws/lambda/bench",  # runtime_api gives the function that name
    "AlarmTopic": arn("sns", "mountlink-alarms"),
    "Queue.Arn": arn("sqs", "mountlink"),
    "SweepQueue.Arn": arn("sqs", "mountlink-sweep"),
    "ChangeQueue.Arn": arn("sqs", "mountlink-changes"),
}
ONLY_THE_FUNCTIONS = {
    "logs:CreateLogStream",
    "logs:PutLogEvents",
    "sns:Publish",
    "sqs:ChangeMessageVisibility",
    "sqs:SendMessage",
}
ONLY_THE_COMMAND_LINES = {
    "ec2:DescribeVpcEndpoints",
    "iam:GetInstanceProfile",
    "iam:GetRole",
    "iam:SimulatePrincipalPolicy",
    "route53:ListHostedZonesByVPC",
    "route53:ListResourceRecordSets",
}


@dataclass(frozen=True)
class Scenario:
    folder: Path

    @property
    def config(self) -> dict[str, Any]:
        """The scenarios about mounts run with `verify`, and the others show that its reads are not made without it."""
        file = self.folder / "config.yaml"
        more = {"sweep_calls_per_second": 10_000, "verify": self.folder.name.startswith(("explain-", "pod-"))}
        return more | (sam.load(file) if file.exists() else {})

    def switches(self) -> tuple[tuple[str, str], ...]:
        """The parameters that its configuration needs, and no more."""
        config = json.dumps(self.config)
        needs = {"EnableNodeGroups": "node_groups", "EnableAddons": "addons", "Verify": '"verify": true'}
        return tuple((name, json.dumps(text in config)) for name, text in needs.items())

    @contextmanager
    def recorded(self) -> Iterator[tuple[harness.Sandbox, dict[str, str], set[Question]]]:
        """Its sandbox, the variables that lead there through the recorder, and what IAM is asked."""
        with harness.sandbox(self.folder / "world.yaml") as sandbox:
            # The programs wait in real time, so nothing may take any.
            account = sandbox.control("GET", "world")["aws"]
            at_once = {
                name: {"addons": {addon: {"update_takes": 0} for addon in cluster["addons"]}}
                for name, cluster in account["clusters"].items()
            }
            sandbox.control("POST", "patch", {"aws": {"clusters": at_once}})
            sandbox.control("POST", "advance?seconds=3600")
            with authorization.recording(sandbox) as (url, questions):
                yield sandbox, {"AWS_ENDPOINT_URL": url, "MOUNTLINK_CONFIG": json.dumps(self.config)}, questions


def is_of_this_account(world: str) -> bool:
    """A world may be only a cluster's side of a mount, in an account that has neither storage nor the function."""
    is_elsewhere = re.search(f"(?m)^  account: '(?!{authorization.ACCOUNT})", world) and "file_systems" not in world
    return bool(re.search("(?m)^aws:", world)) and not is_elsewhere


SCENARIOS = [Scenario(it.parent) for it in scenarios.glob("*/world.yaml") if is_of_this_account(it.read_text())]
RARE_CALLS = Scenario(Path(__file__).with_name("rare-calls"))
SCENARIOS.append(RARE_CALLS)


def vpcs_of(questions: Iterable[Question]) -> list[str]:
    return sorted({str(value).split("/")[1] for it in questions for key, value in it.context if key == "ec2:Vpc"})


def is_write(question: Question) -> bool:
    return not re.search(":(Describe|Get|List|Search|Filter|Simulate)", question.action)


def named_in_source(*folders: str) -> set[str]:
    """Apart from its tests."""
    files = [it for folder in folders for it in (harness.ROOT / "src" / folder).rglob("*.rs") if it.stem != "tests"]
    source = "".join(file.read_text().split("#[cfg(test)]\nmod tests {")[0] for file in files)
    services = "ec2|eks|elasticfilesystem|fsx|s3files|sqs|cloudtrail|logs|sns|lambda|events|cloudwatch|iam|route53"
    return set(re.findall(rf'"((?:{services}):[A-Z][A-Za-z]+)"', source))


RESULT_KEY = ("aws:TagKeys", ("mountlink:result:sg-1",))
FSX_TAG = "AmazonFSx.FileSystemId"
DATABASE = about_interface(MODIFY, "eni-0db", "vpc-1", {})
RECORDED_DATABASE = about_interface(MODIFY, "eni-0db", "vpc-1", {"mountlink:result:sg-1": "attached prod"})
NODES = [about_interface(MODIFY, "eni-0c1", "vpc-1", {key: "any"}) for key in NODE_TAGS]
IN_ANOTHER_VPC = [
    about_interface(MODIFY, "eni-0f5", "vpc-10", {FSX_TAG: "fs-01"}),
    about_interface(MODIFY, "eni-0e5", "vpc-10", {}).with_context("aws:ViaAWSService", "true"),
    about_interface("ec2:CreateTags", "eni-0e5", "vpc-10", {}).with_context(*RESULT_KEY),
]
DISGUISES = [
    about_interface("ec2:CreateTags", "eni-0db", "vpc-1", {}).with_context("aws:TagKeys", (RESULT_KEY[1][0], key))
    for key in (FSX_TAG, *NODE_TAGS)
]


# The function


WIDEST = {"EnableNodeGroups": "true", "EnableAddons": "true", "Verify": "true", "OnlyStorageInterfaces": "false"}


def role(**parameters: str) -> list[Any]:
    template = sam.load()
    template["Resources"] = {"Role": template["Resources"]["Role"]}
    resolved = sam.resolve(template, {"AddonRoleArns": "arn:aws:iam::*:role/*csi*"} | parameters, KNOWN)
    return [it["PolicyDocument"] for it in resolved["Role"]["Properties"]["Policies"]]


def deployed_variables(sandbox: harness.Sandbox) -> dict[str, str]:
    queue = f"{sandbox.url}/{ACCOUNT}/mountlink"
    return {
        "MOUNTLINK_QUEUE_URL": queue,
        "MOUNTLINK_SWEEP_QUEUE_URL": f"{queue}-sweep",
        "MOUNTLINK_TOPIC_ARN": KNOWN["AlarmTopic"],
    }


def run_function(scenario: Scenario) -> set[Question]:
    """The scenario's events, a sweep, and whatever the function then sends itself."""
    with scenario.recorded() as (sandbox, variables, questions):
        variables |= deployed_variables(sandbox)
        with runtime_api.started([harness.binary("mountlink-lambda")], variables, ACCOUNT) as function:
            function.deliver(sandbox, [*harness.documents(scenario.folder / "events.json"), SCHEDULE])
    return questions


@pytest.fixture(scope="module")
def function_calls() -> dict[tuple[tuple[str, str], ...], set[Question]]:
    """What IAM is asked, by the switches of the deployment."""
    found: dict[tuple[tuple[str, str], ...], set[Question]] = {}
    with ThreadPoolExecutor(4) as pool:
        for scenario, questions in zip(SCENARIOS, pool.map(run_function, SCENARIOS), strict=True):
            found.setdefault(scenario.switches(), set()).update(questions)
    return found


def test_scenarios_make_the_functions_calls(function_calls: dict[Any, set[Question]]) -> None:
    questions = set().union(*function_calls.values())
    print(f"{len(SCENARIOS)} scenarios, {len(questions)} different questions, {len(actions(questions))} actions")
    assert named_in_source("aws") - actions(questions) == set()


def test_scenarios_change_a_node(function_calls: dict[Any, set[Question]]) -> None:
    keys = {key for it in set().union(*function_calls.values()) if it.action == MODIFY for key, _ in it.context}
    assert {f"aws:ResourceTag/{tag}" for tag in NODE_TAGS} <= keys


@pytest.mark.parametrize("breadth", ["default", "some VPCs", "any interface"])
def test_role_allows_every_call(function_calls: dict[Any, set[Question]], breadth: str) -> None:
    for switches, questions in function_calls.items():
        parameters = {
            "default": {},
            "some VPCs": {"VpcIds": ",".join(vpcs_of(questions))},
            "any interface": {"OnlyStorageInterfaces": "false"},
        }[breadth]
        assert denied(questions, role(**dict(switches), **parameters)) == [], switches


PROBE_TAG = "mountlink:probe"
STORAGE = {
    "elasticfilesystem": arn("elasticfilesystem", "file-system/fs-01"),
    "s3files": arn("s3files", "file-system/fs-02"),
    "fsx": arn("fsx", "file-system/fs-03"),
}
"""That of RARE_CALLS."""


def probe_and_change(mode: str) -> set[Question]:
    """What the function asks for a probe of each service, for a change that it must wait out, and in a sweep."""
    tags = [{"key": PROBE_TAG, "value": "doctor-1"}]
    probes = [
        api_call(
            ACCOUNT, service, "TagResource", {"resourceARN" if service == "fsx" else "resourceId": it, "tags": tags}
        )
        for service, it in STORAGE.items()
    ]
    with RARE_CALLS.recorded() as (sandbox, variables, questions):
        variables |= deployed_variables(sandbox) | {"MOUNTLINK_MODE": mode}
        with runtime_api.started([harness.binary("mountlink-lambda")], variables, ACCOUNT) as function:
            function.deliver(sandbox, probes)
            assert function.log().count('"token":"doctor-1"') == len(probes)

            sandbox.control("POST", "patch", {"aws": {"groups": {"sg-0f5a": {"ingress": []}}}})
            change = api_call(ACCOUNT, "ec2", "RevokeSecurityGroupIngress", {"groupId": "sg-0def"})
            message = {"eventSource": "aws:sqs", "messageId": "1", "receiptHandle": "1", "body": json.dumps(change)}
            function.invoke({"Records": [message | {"eventSourceARN": KNOWN["ChangeQueue.Arn"]}]})
            function.deliver(sandbox, [SCHEDULE])
    return questions


@pytest.mark.parametrize("mode", ["enforce", "report"])
def test_role_allows_probes_changes_and_notifications(mode: str) -> None:
    questions, log = probe_and_change(mode), arn("logs", f"log-group:{KNOWN['LogGroup']}")
    assert questions >= {
        Question("sns:Publish", KNOWN["AlarmTopic"]),
        Question("logs:FilterLogEvents", f"{log}:*"),
        Question("logs:CreateLogStream", f"{log}:log-stream:notifications"),
        Question("logs:PutLogEvents", f"{log}:log-stream:notifications"),
        Question("sqs:ChangeMessageVisibility", KNOWN["ChangeQueue.Arn"]),
    }
    # Lambda makes these in the role's name.
    polling = ("ReceiveMessage", "DeleteMessage", "GetQueueAttributes")
    questions |= {Question(f"sqs:{name}", KNOWN["ChangeQueue.Arn"]) for name in polling}
    assert denied(questions, role(Mode=mode, Verify="true")) == []


def test_role_publishes_to_its_topic_and_reads_its_log_only() -> None:
    own, other = (Question("sns:Publish", topic) for topic in (KNOWN["AlarmTopic"], arn("sns", "findings")))
    log = Question("logs:FilterLogEvents", arn("logs", f"log-group:{KNOWN['LogGroup']}-2:*"))
    assert denied([own, other, log], role()) == [other, log]
    assert denied([own, other], role(FindingsTopicArn=other.resource)) == [own]
    assert denied([own, other], role(AlarmTopicArn=other.resource)) == [own, other]


def test_report_role_denies_every_change_that_the_function_makes(function_calls: dict[Any, set[Question]]) -> None:
    changes = {
        it for it in set().union(*function_calls.values()) if is_write(it) and it.action not in ONLY_THE_FUNCTIONS
    }
    assert {MODIFY, "elasticfilesystem:ModifyMountTargetSecurityGroups", "s3files:UpdateMountTarget"} <= actions(
        changes
    )
    assert set(denied(changes, role(Mode="report", **WIDEST))) == changes


def probe_tagging(*other_keys: str) -> list[Question]:
    return [
        Question(f"{service}:{call}", resource).with_context("aws:TagKeys", (PROBE_TAG, *other_keys))
        for service, resource in [*STORAGE.items(), ("fsx", arn("fsx", "file-cache/fc-04"))]
        for call in ("TagResource", "UntagResource")
    ]


@pytest.mark.parametrize("mode", ["enforce", "report"])
def test_no_role_can_write_the_probes_tag(mode: str) -> None:
    questions = probe_tagging() + probe_tagging(RESULT_KEY[1][0])
    assert denied(questions, role(Mode=mode, **WIDEST)) == questions


def test_default_role_denies_a_database_and_nodes() -> None:
    others = [DATABASE, RECORDED_DATABASE, *NODES, *DISGUISES]
    assert denied(others + IN_ANOTHER_VPC, role()) == others


def test_role_for_node_groups_allows_a_node_with_either_tag_and_denies_a_database() -> None:
    others = [DATABASE, RECORDED_DATABASE, *DISGUISES]
    assert denied(others + NODES, role(EnableNodeGroups="true")) == others


def test_node_that_is_denied_until_the_cni_tags_it_gets_its_group_at_the_next_try() -> None:
    world = {
        "aws": {
            "groups": {"sg-0a11": {"name": "prod-nodes"}, "sg-0c11": {"name": "lustre-clients"}},
            "clusters": {"prod": {}},
            "nodes": {
                "i-02": {
                    "tags": {"aws:eks:cluster-name": "prod", "eks:nodegroup-name": "gpu-a"},
                    "interface": {"groups": ["sg-0a11"]},
                }
            },
        },
        "script": [{"before_call": MODIFY, "fail": "deny"}],
    }
    scenario = Scenario(harness.ROOT / "events/node-joins-later")
    _, started, _ = harness.documents(scenario.folder / "events.json")
    message = {"eventSource": "aws:sqs", "messageId": "1", "receiptHandle": "1", "body": json.dumps(started)}
    tries = []
    with harness.sandbox(world) as sandbox:
        variables = sandbox.variables | {"MOUNTLINK_CONFIG": json.dumps(scenario.config)}
        with runtime_api.started([harness.binary("mountlink-lambda")], variables, ACCOUNT) as function:
            for _ in range(2):
                kept = json.loads(function.invoke({"Records": [message]}).body)["batchItemFailures"]
                node = sandbox.control("GET", "world")["aws"]["nodes"]["i-02"]
                tries.append((len(kept), sorted(node["interface"]["groups"])))
    assert tries == [(1, ["sg-0a11"]), (0, ["sg-0a11", "sg-0c11"])]


def test_widened_role_allows_any_interface_but_not_in_report_mode() -> None:
    questions = [DATABASE, *NODES, *IN_ANOTHER_VPC]
    assert denied(questions + DISGUISES, role(OnlyStorageInterfaces="false")) == DISGUISES
    assert denied(questions, role(OnlyStorageInterfaces="false", Mode="report")) == questions


def test_role_for_some_vpcs_denies_the_others() -> None:
    questions = [DATABASE, *NODES, *IN_ANOTHER_VPC]
    assert denied(questions, role(VpcIds="vpc-1,vpc-2", OnlyStorageInterfaces="false")) == IN_ANOTHER_VPC
    with_nodes = role(VpcIds="vpc-2,vpc-1", EnableNodeGroups="true")
    assert denied(questions + DISGUISES, with_nodes) == [DATABASE, *IN_ANOTHER_VPC, *DISGUISES]


def test_role_uses_the_key_only_through_its_queues_log_topic_and_variables() -> None:
    key = arn("kms", "key/1234")
    through = [
        Question("kms:Decrypt", key).with_context("kms:ViaService", f"{service}.{harness.REGION}.amazonaws.com")
        for service in ("sqs", "logs", "lambda", "sns", "s3")
    ]
    policies = role(KmsKeyArn=key)
    key_policy = {"Effect": "Allow", "Principal": {"AWS": f"arn:aws:iam::{ACCOUNT}:root"}, "Action": "kms:*"}
    trusting = {"resourcePolicy": {"Version": "2012-10-17", "Statement": [key_policy | {"Resource": "*"}]}}
    assert iam.decide([it.simulation(policies) | trusting for it in through]) == [True, True, True, True, False]


# The command line


def run_commands(scenario: Scenario) -> tuple[set[Question], set[Question]]:
    """What the commands that read ask, and what those that write do."""
    events = scenario.folder / "events.json"
    with scenario.recorded() as (sandbox, variables, questions):
        storage = list(sandbox.control("GET", "world")["aws"]["file_systems"])[:1]
        reading: list[list[Any]] = [["plan", "--event", events], ["explain", *storage]]
        # These make the same calls for any world, but for the kinds of storage in it.
        is_thorough = scenario == RARE_CALLS or scenario.folder.name.startswith(("audit-", "fsx-", "teardown-"))
        if is_thorough:
            reading += [["audit"], ["snapshot"], ["import"], ["explain", "sg-0f5a"], ["suggest", "--cluster", "prod"]]
        if scenario == RARE_CALLS:
            reading.append(["explain", "-A", "--file", scenario.folder / "objects.yaml"])
        for command in reading:
            harness.mountlink(variables, *command)
        read = set(questions)
        writing: list[list[Any]] = [["apply", "--event", events]]
        writing += [["apply"], ["release", "--cluster", "prod"]] * is_thorough
        for command in writing:
            assert harness.mountlink(variables, *command, "--yes").returncode != 2, command
        if is_thorough:
            harness.mountlink(variables, "doctor")
    return read, questions - read


@pytest.fixture(scope="module")
def command_calls() -> tuple[set[Question], set[Question]]:
    with ThreadPoolExecutor(4) as pool:
        reads, writes = zip(*pool.map(run_commands, SCENARIOS), strict=True)
    return set().union(*reads), set().union(*writes)


def test_read_only_policy_allows_every_read_and_no_write(command_calls: tuple[set[Question], set[Question]]) -> None:
    reads, writes = command_calls
    changes = set(filter(is_write, writes))
    unmade = named_in_source("aws", "inspect", "snapshot") - actions(reads | writes)
    assert unmade == ONLY_THE_FUNCTIONS | ON_A_DEPLOYMENT
    assert set(denied(reads | writes, [policy("read-only")])) == changes


def test_only_the_command_line_reads_roles_endpoints_and_hosted_zones(
    command_calls: tuple[set[Question], set[Question]], function_calls: dict[Any, set[Question]]
) -> None:
    questions = {it for it in command_calls[0] if it.action in ONLY_THE_COMMAND_LINES}
    assert actions(questions) == ONLY_THE_COMMAND_LINES
    assert denied(questions, [policy("read-only")]) == []
    assert set(denied(questions, role(**WIDEST))) == questions
    assert actions(set().union(*function_calls.values())) & ONLY_THE_COMMAND_LINES == set()


@pytest.mark.parametrize("is_narrowed", [False, True], ids=["every VPC", "narrowed"])
def test_apply_policy_allows_every_call(command_calls: tuple[set[Question], set[Question]], is_narrowed: bool) -> None:
    """But for passing an add-on's role, which only its user can name."""
    _, writes = command_calls
    narrowing = [policy("only-these-vpcs", vpcs_of(writes))] * is_narrowed
    assert actions(denied(writes, [policy("read-only"), policy("apply"), *narrowing])) <= {"iam:PassRole"}


def test_apply_policy_denies_a_database_and_when_narrowed_another_vpc() -> None:
    questions, policies = [DATABASE, *NODES, *DISGUISES, *IN_ANOTHER_VPC], [policy("read-only"), policy("apply")]
    assert denied(questions, policies) == [DATABASE, *DISGUISES]
    narrowed = [*policies, policy("only-these-vpcs", ["vpc-1"])]
    assert denied(questions, narrowed) == [DATABASE, *DISGUISES, *IN_ANOTHER_VPC]


def test_apply_policy_allows_the_probes_tag_but_no_other_beside_it() -> None:
    with_owner = probe_tagging("mountlink:cluster")
    assert denied(probe_tagging() + with_owner, [policy("apply")]) == with_owner


def test_apply_policy_lets_through_the_interfaces_that_the_role_does() -> None:
    with_nodes = role(EnableNodeGroups="true")
    keys = set(re.findall(r'ResourceTag/([^"]+)', json.dumps([policy("apply"), with_nodes])))
    assert keys == {FSX_TAG, *NODE_TAGS}
    tagged = [about_interface(MODIFY, "eni-01", "vpc-1", {key: "any"}) for key in keys]
    assert denied(tagged, [policy("apply")]) == denied(tagged, with_nodes) == []


def test_policies_allow_exactly_the_calls_that_the_source_names() -> None:
    statements = policy("read-only")["Statement"] + policy("apply")["Statement"]
    named = named_in_source("aws", "inspect", "snapshot")
    assert {action for it in statements for action in it["Action"]} == named - ONLY_THE_FUNCTIONS
