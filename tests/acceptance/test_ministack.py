"""template.yaml, deployed on ministack with the real function, and the add-on path. Needs tools.sh.

What ministack lacks:

- Its EFS mount targets have no network interfaces, so the function's EFS and EC2 calls go to moto.
- PutEvents refuses `aws.*` sources. So the rules are tried with TestEventPattern, and an event is put on the queue.
- It stores layers, but unpacks none for a custom runtime. So the test does that, with the layer that the function has.
- Its IAM checks wrongly deny a policy that is scoped by ARN, so they are off.
- Its EKS has no DescribeAddonConfiguration, DescribeAddonVersions or DescribeUpdate, and DescribeAddon does not
  show what TagResource wrote. So `contested` and the search for a version that takes the values are not checked here.
"""

import copy
import io
import json
import shlex
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import harness
import pytest
import sam
import scenarios
from harness import Request, Response, client
from stacks import deploy, is_empty, logged, packaged, upload
from storage import CLUSTER, KINDS_BUT_EFS, Network


@pytest.fixture(scope="module")
def ministack(moto: str) -> Iterator[str]:
    with harness.ministack({"AWS_ENDPOINT_URL_EFS": moto, "AWS_ENDPOINT_URL_EC2": moto}) as url:
        yield url


@pytest.fixture(scope="module")
def template(ministack: str) -> str:
    return packaged(ministack)


@pytest.fixture(scope="module")
def stack(ministack: str, template: str) -> dict[str, str]:
    switches = {"EnableNodeGroups": "true", "EnableAddons": "true", "WhenClusterGone": "release", "Verify": "true"}
    return deploy(ministack, template, Name="mountlink", **switches)


# The rules


def is_aws(event: Any) -> bool:
    return "detail-type" in event


SCENARIOS = {file.parent.name: list(harness.documents(file)) for file in scenarios.glob("*/events.json")}
AWS_EVENTS = {
    f"{name}-{number}": event
    for name, events in SCENARIOS.items()
    for number, event in enumerate(events, 1)
    if is_aws(event) and name != "irrelevant-event"
}
AWS_CALLS = {name: event for name, event in AWS_EVENTS.items() if "eventName" in event["detail"]}


class Rules:
    def __init__(self, ministack: str, stack: dict[str, str]) -> None:
        self.events = client("events", ministack)
        self.rules = self.events.list_rules(NamePrefix=stack["FunctionName"] + "-")["Rules"]

    def matching(self, event: Any) -> list[str]:
        return [rule["Name"] for rule in self.rules if self.matches(rule, event)]

    def matches(self, rule: Any, event: Any) -> bool:
        if not rule.get("EventPattern"):
            return bool(rule["ScheduleExpression"] and event["detail-type"] == "Scheduled Event")
        return bool(
            self.events.test_event_pattern(EventPattern=rule["EventPattern"], Event=json.dumps(event))["Result"]
        )


@pytest.fixture(scope="module")
def rules(ministack: str, stack: dict[str, str]) -> Rules:
    return Rules(ministack, stack)


def test_every_aws_scenario_has_events_for_the_rules() -> None:
    on_aws = {file.parent.name for file in scenarios.glob("*/world.yaml") if "aws" in sam.load(file)}
    assert AWS_CALLS
    assert on_aws <= {name for name, events in SCENARIOS.items() if all(map(is_aws, events))}


@pytest.mark.parametrize("name", AWS_EVENTS)
def test_one_rule_matches_each_scenario_event(name: str, rules: Rules) -> None:
    assert len(rules.matching(AWS_EVENTS[name])) == 1


@pytest.mark.parametrize("name", AWS_CALLS)
def test_no_rule_matches_the_functions_own_call(name: str, rules: Rules, stack: dict[str, str]) -> None:
    event = copy.deepcopy(AWS_CALLS[name])
    issuer = {"type": "Role", "arn": stack["RoleArn"]}
    event["detail"]["userIdentity"] = {"type": "AssumedRole", "sessionContext": {"sessionIssuer": issuer}}
    assert rules.matching(event) == []


def test_every_rule_feeds_its_queue(rules: Rules, ministack: str, stack: dict[str, str]) -> None:
    assert rules.rules
    apart = {"mountlink-sweep": "SweepQueueUrl", "mountlink-changes": "ChangeQueueUrl"}
    for rule in rules.rules:
        url = stack[apart.get(rule["Name"], "QueueUrl")]
        queue = client("sqs", ministack).get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
        targets = rules.events.list_targets_by_rule(Rule=rule["Name"])["Targets"]
        assert [target["Arn"] for target in targets] == [queue["Attributes"]["QueueArn"]]


# The function


def deliver(ministack: str, stack: dict[str, str], event: Any) -> Any:
    """Queues an event, waits until it is acknowledged, and returns its outcome from the function's log."""
    sqs, logs, queue = client("sqs", ministack), client("logs", ministack), stack["QueueUrl"]
    sqs.send_message(QueueUrl=queue, MessageBody=json.dumps(event))

    [outcome] = harness.eventually("the outcome in the log", lambda: logged(logs, stack, event["detail"]["eventID"]))
    harness.eventually(f"the message with the outcome {outcome} to leave the queue", lambda: is_empty(sqs, queue), 20)
    assert is_empty(sqs, stack["DeadLetterQueueUrl"])
    return outcome


def account(stack: dict[str, str]) -> str:
    return stack["RoleArn"].split(":")[4]


def test_stack_carries_a_queued_event_to_its_outcome(ministack: str, stack: dict[str, str], network: Network) -> None:
    file_system = network.file_system()
    [(mount_target, interface)] = file_system.interfaces.items()

    outcome = deliver(ministack, stack, file_system.event(account(stack)))
    assert (outcome["resource"], outcome["status"]) == (file_system.id, "changed")
    assert network.mount_target_groups(mount_target) == {network.base, network.nfs}
    assert network.interface(interface)[1] == {f"mountlink:result:{network.nfs}": f"held {CLUSTER}"}

    assert deliver(ministack, stack, file_system.event(account(stack)))["status"] == "unchanged"


def test_sweep_needs_nothing_of_the_event_queue(ministack: str, template: str, network: Network) -> None:
    config = json.dumps({"ignore_kinds": KINDS_BUT_EFS})
    stack = deploy(ministack, template, Name="sweeps", Mode="report", Config=config)
    sqs, logs, functions = client("sqs", ministack), client("logs", ministack), client("lambda", ministack)
    # With no worker on the event queue, a task that went there would stay there.
    mappings = functions.list_event_source_mappings(FunctionName="sweeps")["EventSourceMappings"]
    [events] = [mapping for mapping in mappings if mapping["EventSourceArn"].endswith(":sweeps")]
    functions.delete_event_source_mapping(UUID=events["UUID"])
    file_system = network.file_system()

    rule = client("events", ministack).describe_rule(Name="sweeps-sweep")["Arn"]
    where = {"account": account(stack), "region": harness.REGION, "resources": [rule]}
    schedule = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}} | where
    sqs.send_message(QueueUrl=stack["SweepQueueUrl"], MessageBody=json.dumps(schedule))

    def statuses() -> list[str]:
        assert "Messages" not in sqs.receive_message(QueueUrl=stack["QueueUrl"])
        return [outcome["status"] for outcome in logged(logs, stack, file_system.id)]

    assert set(harness.eventually("the sweep's outcome in the log", statuses)) == {"planned"}


@pytest.mark.parametrize(("mode", "configured"), [("enforce", "report"), ("report", "enforce")])
def test_report_mode_wins_wherever_it_is_set(
    mode: str, configured: str, ministack: str, template: str, network: Network
) -> None:
    stack = deploy(ministack, template, Name=f"mode-{mode}", Mode=mode, Config=f"mode: {configured}")
    file_system = network.file_system()
    [interface] = file_system.interfaces.values()

    assert deliver(ministack, stack, file_system.event(account(stack)))["status"] == "planned"
    assert network.interface(interface) == ({network.base}, {})


def test_configuration_of_100_kb_reaches_the_function_whole(ministack: str, network: Network, tmp_path: Path) -> None:
    """Its first line and its last entry each change the outcome."""
    others = "".join(f"  - {{name: team-{n}, storage_groups: [{{name: team-{n}-nfs}}]}}\n" for n in range(2000))
    group = network.group("last", {})
    last = f"  - {{name: {CLUSTER}, storage_groups: [{{id: {group}}}]}}\n"
    config = f"mode: report\nclusters:\n{others}{last}".encode()
    assert len(config) >= 100 * 1024
    upload(ministack, "config.zip", "mountlink.yaml", config)

    start = harness.seeing(tmp_path, "/opt", [harness.binary("mountlink-lambda")])
    bootstrap = f"#!/bin/sh\nexec {shlex.join(start)}\n"
    upload(ministack, "with-opt.zip", "bootstrap", bootstrap.encode())
    template = json.dumps(sam.transform("s3://code/with-opt.zip"))
    stack = deploy(ministack, template, Name="layered", ConfigBucket="code", ConfigKey="config.zip")

    functions = client("lambda", ministack)
    [layer] = functions.get_function_configuration(FunctionName="layered")["Layers"]
    location = urlsplit(functions.get_layer_version_by_arn(Arn=layer["Arn"])["Content"]["Location"])
    download = harness.send(ministack, Request("GET", f"{location.path}?{location.query}", {}, b""))
    zipfile.ZipFile(io.BytesIO(download.body)).extractall(tmp_path)
    assert (tmp_path / "mountlink.yaml").read_bytes() == config

    outcome = deliver(ministack, stack, network.file_system().event(account(stack)))
    assert outcome["status"] == "planned"
    assert [set(change["after"]) for change in outcome["changes"]] == [{network.base, group}]


def test_stack_that_is_limited_to_a_vpc_leaves_others_alone(
    ministack: str, template: str, network: Network, moto: str
) -> None:
    stack = deploy(ministack, template, Name="limited", VpcIds=f"vpc-0abc,{network.vpc}", OnlyStorageInterfaces="true")
    assert deliver(ministack, stack, network.file_system().event(account(stack)))["status"] == "changed"
    outside = deliver(ministack, stack, Network(moto).file_system().event(account(stack)))
    assert (outside["status"], outside["reason"]) == ("skipped", "ignored")


# The add-on

ADDON, VERSION = "aws-efs-csi-driver", "v2.1.0-eksbuild.1"
DRIVER_ROLE = "arn:aws:iam::000000000000:role/efs-csi"
INSTALLED = {"controller": {"logLevel": 4}}


@pytest.fixture
def cluster(ministack: str) -> str:
    eks, name = client("eks", ministack), f"prod-{uuid.uuid4().hex[:8]}"
    eks.create_cluster(name=name, roleArn="arn:aws:iam::000000000000:role/eks", resourcesVpcConfig={})
    eks.create_addon(
        clusterName=name,
        addonName=ADDON,
        addonVersion=VERSION,
        serviceAccountRoleArn=DRIVER_ROLE,
        configurationValues=json.dumps(INSTALLED),
    )
    return name


def apply_values(url: str, cluster: str, values: Any) -> Any:
    config = json.dumps({"clusters": [{"name": "prod-*", "addons": {ADDON: values}}]})
    variables = {"AWS_ENDPOINT_URL": url, "MOUNTLINK_CONFIG": config}
    [outcome] = harness.outcomes(variables, "apply", "--yes", f"{cluster}/{ADDON}")
    return outcome


def read_addon(ministack: str, cluster: str) -> tuple[Any, list[str]]:
    """The add-on, and the keys of its tags."""
    eks = client("eks", ministack)
    addon = eks.describe_addon(clusterName=cluster, addonName=ADDON)["addon"]
    return addon, list(eks.list_tags_for_resource(resourceArn=addon["addonArn"])["tags"])


def test_addon_that_has_the_values_is_only_marked(ministack: str, cluster: str) -> None:
    before, _ = read_addon(ministack, cluster)
    outcome = apply_values(ministack, cluster, INSTALLED)
    assert (outcome["kind"], outcome["status"], outcome["changes"]) == ("eks_addon", "changed", [])
    assert read_addon(ministack, cluster) == (before, ["mountlink:result:applied"])


def test_addon_values_are_merged_and_its_version_and_role_stay(ministack: str, cluster: str) -> None:
    """A proxy answers DescribeAddonConfiguration and DescribeUpdate, which ministack lacks. It serves the rest."""
    integer = {"type": "integer"}
    controller = {"additionalProperties": False, "properties": {"logLevel": integer, "replicaCount": integer}}
    schema = {"additionalProperties": False, "properties": {"controller": controller}}
    updates = []

    def complete(request: Request) -> Response:
        if request.target.startswith("/addons/configuration-schemas"):
            return Response(200, {}, json.dumps({"configurationSchema": json.dumps(schema)}).encode())
        if request.target.startswith(f"/clusters/{cluster}/updates/"):
            return Response(200, {}, json.dumps({"update": {"status": "Successful"}}).encode())
        if request.target.endswith("/update"):
            updates.append(json.loads(request.body))
        return harness.send(ministack, request)

    with harness.serving(complete) as url:
        assert apply_values(url, cluster, {"controller": {"replicaCount": 3}})["status"] == "changed"
        apply_values(url, cluster, {"controller": {"replicaCount": 3}})

    [update] = updates
    assert (update["resolveConflicts"], update["serviceAccountRoleArn"]) == ("PRESERVE", DRIVER_ROLE)
    addon, tags = read_addon(ministack, cluster)
    assert json.loads(addon["configurationValues"]) == {"controller": {"logLevel": 4, "replicaCount": 3}}
    assert (addon["addonVersion"], tags) == (VERSION, ["mountlink:result:applied"])
