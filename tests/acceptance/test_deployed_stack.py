"""`doctor --deployment`, probes and notifications, on template.yaml in ministack with the function. Needs tools.sh.

EFS and EC2 are moto's, as in test_ministack.py. What ministack lacks:

- Its trails hand nothing to EventBridge, and PutEvents refuses `aws.*` sources. So a proxy makes a synthetic event of
  each write, and delivers it as the deployed trail and rules say.
- Its rules have no metrics, so the proxy answers GetMetricStatistics from what it has delivered.
- In XML, its DescribeAlarms leaves out the actions. The proxy adds them from its reply in another protocol.
- It enforces neither roles nor queue policies. The proxy plays a refusal, and iam-simulate judges doctor's calls.
- It logs no output of a function that cannot start. So the test starts that itself, and logs what it says.
- Its mappings have no batching window, so batches would form by chance. Changes are taken one at a time.
- It has no FSx, so only EFS is probed.
"""

import json
import re
import shlex
import signal
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import authorization
import harness
import pytest
import service_models
import stacks
from authorization import ACCOUNT, actions, arn, denied, policy
from botocore import xform_name
from harness import Request, Response, client, eventually
from service_models import action_of, service_of
from storage import CLUSTER, KINDS_BUT_EFS, FileSystem, Network, tag_list

Stack = dict[str, str]

HOPS = ["trail", "rules", "queues", "function", "sweep", "notifications"]
TRAIL = "main"
PROBE_TAG = "mountlink:probe"
CONFIG = json.dumps({"ignore_kinds": KINDS_BUT_EFS})
KEYS = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "dummy/secret+", "AWS_SESSION_TOKEN": "dummy/token+="}


def event_of(request: Request) -> dict[str, Any] | None:
    """The synthetic event for a write that matters here."""
    action, given = action_of(request), authorization.parameters(request)
    service, name = action.split(":")
    resource = {"resourceId": urlsplit(request.target).path.rsplit("/", 1)[1]}
    match action:
        case "elasticfilesystem:TagResource":
            tags = [{"key": tag["Key"], "value": tag["Value"]} for tag in given["Tags"]]
            return stacks.api_call(ACCOUNT, service, name, resource | {"tags": tags})
        case "elasticfilesystem:UntagResource":
            return stacks.api_call(ACCOUNT, service, name, resource | {"tagKeys": given["tagKeys"]})
        case "ec2:AuthorizeSecurityGroupIngress" | "ec2:RevokeSecurityGroupIngress":
            rule = {
                "ipProtocol": given["IpPermissions.1.IpProtocol"],
                "fromPort": int(given["IpPermissions.1.FromPort"]),
                "toPort": int(given["IpPermissions.1.ToPort"]),
                "groups": {"items": [{"groupId": given["IpPermissions.1.Groups.1.GroupId"]}]},
            }
            parameters = {"groupId": given["GroupId"], "ipPermissions": {"items": [rule]}}
            return stacks.api_call(ACCOUNT, service, name, parameters, {"_return": True})
    return None


class Cloud:
    """ministack and moto behind one proxy, which stands in for CloudTrail. Its own clients go past the proxy."""

    url: str

    def __init__(self, ministack: str, moto: str) -> None:
        self.ministack, self.moto = ministack, moto
        self.trails, self.rules, self.functions, self.logs, self.sns, self.sqs = (
            client(service, ministack) for service in ("cloudtrail", "events", "lambda", "logs", "sns", "sqs")
        )
        self.alarms = client("cloudwatch", ministack)
        self.template = stacks.packaged(ministack)
        self.trails.create_trail(Name=TRAIL, S3BucketName="code")
        self.trails.start_logging(Name=TRAIL)
        self.reset()

    def reset(self) -> None:
        self.requests: list[Request] = []
        self.events: list[Any] = []
        self.metrics: Counter[tuple[str, str]] = Counter()
        self.lost_at: str | None = None
        """Where events are lost for a cause that no setting shows."""
        self.denied_action: str | None = None
        self.function_age: timedelta | None = None
        self.shows_mappings_enabled = False
        """With it, a disabled mapping plays one whose role may not read the queue."""

    def deploy(self, name: str, networks: list[Network], **parameters: str) -> Stack:
        """Every stack gets every event, so each is limited to its own networks. A queue is subscribed to its topic."""
        vpcs = ",".join(network.vpc for network in networks)
        stack = stacks.deploy(
            self.ministack, self.template, Name=name, Verify="true", Config=CONFIG, VpcIds=vpcs, **parameters
        )
        stack["Inbox"] = self.sqs.create_queue(QueueName=f"inbox-of-{name}")["QueueUrl"]
        self.subscribe(stack)
        return stack

    def subscribe(self, stack: Stack) -> None:
        inbox = arn("sqs", f"inbox-of-{stack['FunctionName']}")
        self.sns.subscribe(TopicArn=stack["FindingsTopicArn"], Protocol="sqs", Endpoint=inbox)

    def mapping(self, stack: Stack, suffix: str) -> Any:
        name = stack["FunctionName"]
        mappings = self.functions.list_event_source_mappings(FunctionName=name)["EventSourceMappings"]
        [mapping] = [it for it in mappings if it["EventSourceArn"] == arn("sqs", name + suffix)]
        return mapping

    def answer(self, request: Request) -> Response:
        self.requests.append(request)
        action = action_of(request)
        if action == self.denied_action:
            return refusal(request)
        if action == "cloudwatch:GetMetricStatistics":
            return self.statistics(authorization.parameters(request))
        is_motos = service_of(request) in ("ec2", "elasticfilesystem")
        response = harness.send(self.moto if is_motos else self.ministack, request)
        if action == "lambda:GetFunctionConfiguration" and self.function_age:
            then = (datetime.now(UTC) - self.function_age).strftime("%Y-%m-%dT%H:%M:%S.000+0000")
            return Response(200, {}, json.dumps(json.loads(response.body) | {"LastModified": then}).encode())
        if action == "lambda:ListEventSourceMappings" and self.shows_mappings_enabled:
            return Response(200, {}, response.body.replace(b'"Disabled"', b'"Enabled"'))
        if action == "cloudwatch:DescribeAlarms":
            return Response(
                200, {}, re.sub("<AlarmName>(.+?)</AlarmName>", self.with_actions, response.body.decode()).encode()
            )
        if is_motos and response.status < 300 and (event := event_of(request)):
            self.events.append(event)
            if self.logs_writes() and self.lost_at != "trail":
                self.deliver(event)
        return response

    def with_actions(self, name: re.Match[str]) -> str:
        [alarm] = self.alarms.describe_alarms(AlarmNames=[name[1]])["MetricAlarms"]
        topics = "".join(f"<member>{topic}</member>" for topic in alarm["AlarmActions"])
        is_enabled = json.dumps(alarm["ActionsEnabled"])
        return f"{name[0]}<ActionsEnabled>{is_enabled}</ActionsEnabled><AlarmActions>{topics}</AlarmActions>"

    def logs_writes(self) -> bool:
        selectors = self.trails.get_event_selectors(TrailName=TRAIL)["EventSelectors"]
        takes_writes = any(it["IncludeManagementEvents"] and it["ReadWriteType"] != "ReadOnly" for it in selectors)
        return takes_writes and self.trails.get_trail_status(Name=TRAIL)["IsLogging"]

    def deliver(self, event: Any, **options: Any) -> None:
        body = json.dumps(event)
        for rule in self.rules.list_rules()["Rules"]:
            pattern = rule.get("EventPattern")
            if rule["State"] != "ENABLED" or not pattern:
                continue
            if not self.rules.test_event_pattern(EventPattern=pattern, Event=body)["Result"]:
                continue
            self.metrics[rule["Name"], "TriggeredRules"] += 1
            for target in self.rules.list_targets_by_rule(Rule=rule["Name"])["Targets"]:
                if self.lost_at == "queue":
                    self.metrics[rule["Name"], "FailedInvocations"] += 1
                elif self.lost_at != "function":
                    url = self.sqs.get_queue_url(QueueName=target["Arn"].split(":")[5])["QueueUrl"]
                    self.sqs.send_message(QueueUrl=url, MessageBody=body, **options)

    def statistics(self, given: dict[str, Any]) -> Response:
        is_of_a_rule = (given["Namespace"], given["Dimensions.member.1.Name"]) == ("AWS/Events", "RuleName")
        count = self.metrics[given["Dimensions.member.1.Value"], given["MetricName"]] * is_of_a_rule
        points = f"<member><Sum>{count}.0</Sum><Unit>Count</Unit></member>" if count else ""
        result = f"<GetMetricStatisticsResult><Datapoints>{points}</Datapoints></GetMetricStatisticsResult>"
        return Response(200, {}, f"<GetMetricStatisticsResponse>{result}</GetMetricStatisticsResponse>".encode())

    def outcome(self, stack: Stack, event: Any) -> Any:
        """Waits for the function to have handled an event."""
        identifier = event["detail"]["eventID"]
        return eventually(f"the outcome of {event}", lambda: stacks.logged(self.logs, stack, identifier))[0]

    def settle(self, stack: Stack, *queues: str) -> None:
        """Waits until the function has acknowledged all that is in these queues."""
        for queue in queues:
            eventually(f"{stack[queue]} to be empty", partial(stacks.is_empty, self.sqs, stack[queue]))
        assert stacks.is_empty(self.sqs, stack["DeadLetterQueueUrl"])

    def run(self, command: str) -> None:
        """Does what a command line of the AWS CLI would."""
        program, service, name, *words = shlex.split(command)
        api, name = client(service, self.ministack), name.replace("-", "_")
        flags = {
            word: True if following.startswith("--") else following
            for word, following in zip(words, [*words[1:], "--"], strict=True)
            if word.startswith("--")
        }
        assert (program, flags.pop("--region", None)) == ("aws", harness.REGION), command
        shape = api.meta.service_model.operation_model(api.meta.method_to_api_mapping[name]).input_shape
        members = {f"--{xform_name(member, '-')}": member for member in shape.members}
        getattr(api, name)(**{members[flag]: value for flag, value in flags.items()})

    @property
    def variables(self) -> dict[str, str]:
        return {"AWS_ENDPOINT_URL": self.url} | KEYS

    def doctor(self, stack: Stack, *arguments: str, exit_status: int) -> dict[str, Any]:
        """Its checks, by name."""
        command = ["doctor", "--deployment", stack["FunctionName"], *arguments]
        checks = harness.outcomes(self.variables, *command, exit_status=exit_status)
        by_name = {check["check"]: check for check in checks}
        assert len(by_name) == len(checks), checks
        return by_name


def refusal(request: Request) -> Response:
    """IAM's, in the form of the request's protocol."""
    message = f"User: arn:aws:iam::{ACCOUNT}:user/ann is not authorized to perform: {action_of(request)}"
    if request.body.startswith(b"Action="):
        error = f"<Error><Type>Sender</Type><Code>AccessDenied</Code><Message>{message}</Message></Error>"
        return Response(403, {}, f"<ErrorResponse>{error}</ErrorResponse>".encode())
    if "x-amz-target" in request.headers:
        return Response(400, {}, json.dumps({"__type": "AccessDeniedException", "Message": message}).encode())
    return Response(403, {"x-amzn-ErrorType": "AccessDeniedException"}, json.dumps({"Message": message}).encode())


def with_status(status: str, checks: dict[str, Any]) -> list[str]:
    return [name for name, check in checks.items() if check["status"] == status]


@pytest.fixture(scope="module")
def function_requests() -> list[Request]:
    """Those of the functions to SNS and CloudWatch Logs."""
    return []


@pytest.fixture(scope="module")
def cloud(function_requests: list[Request]) -> Iterator[Cloud]:
    def record(request: Request) -> Response:
        function_requests.append(request)
        return harness.send(ministack, request)

    with (
        harness.moto(["env", f"MOTO_ACCOUNT_ID={ACCOUNT}", "moto_server"]) as moto,
        harness.serving(record) as recorder,
    ):
        endpoints = {"EFS": moto, "EC2": moto, "SNS": recorder, "CLOUDWATCH_LOGS": recorder}
        variables = {f"AWS_ENDPOINT_URL_{service}": url for service, url in endpoints.items()}
        with harness.ministack(variables | {"MINISTACK_ACCOUNT_ID": ACCOUNT}) as ministack:
            cloud = Cloud(ministack, moto)
            with harness.serving(cloud.answer) as cloud.url:
                yield cloud


@dataclass(frozen=True)
class Site:
    """A network with the node of a cluster of its own, and a file system that lacks its group."""

    network: Network
    storage: FileSystem
    tags: dict[str, str]

    @classmethod
    def new(cls, cloud: Cloud) -> "Site":
        network = Network(cloud.moto)
        network.ec2.modify_vpc_attribute(VpcId=network.vpc, EnableDnsHostnames={"Value": True})
        cluster = f"in-{network.vpc}"
        network.ec2.create_tags(Resources=[network.nfs], Tags=tag_list({"mountlink:storage-for": cluster}))
        network.ec2.delete_tags(Resources=[network.nodes], Tags=[{"Key": f"kubernetes.io/cluster/{CLUSTER}"}])
        network.ec2.create_tags(Resources=[network.nodes], Tags=tag_list({f"kubernetes.io/cluster/{cluster}": "owned"}))
        network.ec2.run_instances(
            ImageId="ami-12c6146b",
            MinCount=1,
            MaxCount=1,
            SubnetId=network.subnets[0],
            SecurityGroupIds=[network.nodes],
            TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list({"eks:cluster-name": cluster})}],
        )
        storage, owner = network.file_system(), {"mountlink:cluster": cluster}
        network.efs.untag_resource(ResourceId=storage.id, TagKeys=[f"kubernetes.io/cluster/{CLUSTER}"])
        network.efs.tag_resource(ResourceId=storage.id, Tags=tag_list(owner))
        return cls(network, storage, owner)

    def state(self) -> tuple[set[str], tuple[set[str], dict[str, str]], dict[str, str]]:
        """The mount target's groups, its interface's groups and tags, and the file system's tags."""
        [(mount_target, interface)] = self.storage.interfaces.items()
        return (
            self.network.mount_target_groups(mount_target),
            self.network.interface(interface),
            self.network.file_system_tags(self.storage.id),
        )

    def is_untouched(self) -> bool:
        base = {self.network.base}
        return self.state() == (base, (base, {}), self.tags)

    def nfs_rule(self) -> dict[str, Any]:
        peers = [{"GroupId": self.network.nodes}]
        rule = {"IpProtocol": "tcp", "FromPort": 2049, "ToPort": 2049, "UserIdGroupPairs": peers}
        return {"GroupId": self.network.nfs, "IpPermissions": [rule]}


@dataclass(frozen=True)
class Changes:
    stack: Stack
    broken: Site
    mended: Site
    events: list[Any]


@pytest.fixture(scope="module")
def changes(cloud: Cloud) -> Changes:
    """Two sites that mount lose their NFS rule, and one gets it back."""
    broken, mended = sites = Site.new(cloud), Site.new(cloud)
    stack = cloud.deploy("mountlink-watch", [site.network for site in sites])
    cloud.functions.update_event_source_mapping(UUID=cloud.mapping(stack, "-changes")["UUID"], BatchSize=1)
    created = [site.storage.event(ACCOUNT) for site in sites]
    for event in created:
        cloud.deliver(event)
    for site, event in zip(sites, created, strict=True):
        outcome = cloud.outcome(stack, event)
        assert (outcome["status"], outcome["warnings"]) == ("changed", [])
        [diagnosis] = harness.outcomes(cloud.variables, "explain", site.storage.id)
        assert {check["verdict"] for check in diagnosis["checks"]} == {"yes"}
    cloud.settle(stack, "QueueUrl")
    assert stacks.is_empty(cloud.sqs, stack["Inbox"])

    ec2 = client("ec2", cloud.url)
    ec2.revoke_security_group_ingress(**broken.nfs_rule())
    ec2.revoke_security_group_ingress(**mended.nfs_rule())
    ec2.authorize_security_group_ingress(**mended.nfs_rule())
    return Changes(stack, broken, mended, cloud.events[-3:])


@pytest.fixture(scope="module")
def site(cloud: Cloud) -> Site:
    return Site.new(cloud)


@pytest.fixture(scope="module")
def stack(cloud: Cloud, site: Site, changes: Changes) -> Stack:
    """It is never swept. The changes come first, so that their minute in the queue passes during the other tests."""
    return cloud.deploy("mountlink", [site.network])


@pytest.fixture(scope="module")
def reporting(cloud: Cloud, site: Site) -> Stack:
    return cloud.deploy("mountlink-report", [site.network], Mode="report")


@pytest.fixture(autouse=True)
def _proxy_starts_afresh(cloud: Cloud) -> None:
    cloud.reset()


# Probes


@pytest.mark.parametrize(("mode", "fixture"), [("enforce", "stack"), ("report", "reporting")])
def test_probe_is_answered_and_changes_nothing(
    mode: str, fixture: str, cloud: Cloud, site: Site, request: pytest.FixtureRequest
) -> None:
    stack = request.getfixturevalue(fixture)
    cloud.reset()
    checks = cloud.doctor(stack, "--probe", site.storage.id, exit_status=0)
    dry_runs = ["dry runs"] * (mode == "enforce")
    assert with_status("ok", checks) == [*(it for it in HOPS if it != "sweep"), "probe", site.storage.id, *dry_runs]
    assert f"mode {mode}, verify on" in checks["probe"]["message"]
    assert checks[site.storage.id]["message"].startswith("planned")

    tagged, untagged = cloud.events
    assert [change["after"] for change in cloud.outcome(stack, tagged)["changes"]] == [
        sorted([site.network.base, site.network.nfs])
    ]
    assert cloud.outcome(stack, untagged)["reason"] == "irrelevant_event"
    cloud.settle(stack, "QueueUrl")
    assert site.is_untouched(), site.state()
    assert stacks.is_empty(cloud.sqs, stack["Inbox"])


def test_interrupted_probe_removes_its_tag(cloud: Cloud, stack: Stack, site: Site) -> None:
    cloud.lost_at = "trail"
    command = [str(harness.binary("mountlink")), "doctor", "--deployment", "mountlink", "--probe", site.storage.id]
    with harness.running(command, cloud.variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        eventually("a look for the answer", lambda: cloud.events and service_of(cloud.requests[-1]) == "logs")
        assert PROBE_TAG in site.network.file_system_tags(site.storage.id)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=120)
    assert process.returncode == 130, output
    assert b"untried  probe: stopped before the answer came" in output
    assert site.is_untouched(), site.state()


def lose_probe(cloud: Cloud, stack: Stack, site: Site) -> str:
    """What doctor says of it."""
    checks = cloud.doctor(stack, "--probe", site.storage.id, "--wait", "2", exit_status=1)
    assert with_status("failed", checks) == ["probe"]
    assert checks["probe"]["remedy"]
    assert [event["detail"]["eventName"] for event in cloud.events[-2:]] == ["TagResource", "UntagResource"]
    assert site.is_untouched(), site.state()
    return str(checks["probe"]["message"])


@pytest.mark.parametrize(
    ("lost_at", "words"),
    [
        ("trail", "lost at trail: the rule mountlink-efs has matched no event"),
        ("queue", "lost at queues: the rule mountlink-efs matched, and could not send"),
        ("function", "lost at function: the rule mountlink-efs matched and the queue is empty"),
    ],
    ids=["dropped", "refused", "not logged"],
)
def test_lost_probe_is_traced(lost_at: str, words: str, cloud: Cloud, stack: Stack, site: Site) -> None:
    cloud.settle(stack, "QueueUrl")
    cloud.lost_at = lost_at
    assert words in lose_probe(cloud, stack, site)


def test_probe_that_is_stuck_in_the_queue_is_traced_and_harmless_when_it_arrives(
    cloud: Cloud, stack: Stack, site: Site
) -> None:
    cloud.settle(stack, "QueueUrl")
    with mapping_disabled(cloud, stack):
        cloud.shows_mappings_enabled = True
        assert "lost at queues: the queue mountlink holds 1 message" in lose_probe(cloud, stack, site)
    assert [cloud.outcome(stack, event)["status"] for event in cloud.events] == ["planned", "skipped"]
    cloud.settle(stack, "QueueUrl")
    assert site.is_untouched(), site.state()


def test_probe_that_may_not_tag_says_so(cloud: Cloud, stack: Stack, site: Site) -> None:
    cloud.denied_action = "elasticfilesystem:TagResource"
    checks = cloud.doctor(stack, "--probe", site.storage.id, exit_status=1)
    assert with_status("failed", checks) == ["probe"]
    assert cloud.denied_action in checks["probe"]["message"]


def test_answer_to_a_probe_makes_up_for_a_trail_that_may_not_be_read(cloud: Cloud, stack: Stack, site: Site) -> None:
    cloud.denied_action = "cloudtrail:DescribeTrails"
    checks = cloud.doctor(stack, "--probe", site.storage.id, exit_status=0)
    assert (checks["trail"]["status"], checks["probe"]["status"]) == ("untried", "ok")
    cloud.settle(stack, "QueueUrl")


def test_probe_is_not_sent_if_its_answer_may_not_be_read(cloud: Cloud, stack: Stack, site: Site) -> None:
    cloud.denied_action = "logs:FilterLogEvents"
    checks = cloud.doctor(stack, "--probe", site.storage.id, exit_status=3)
    assert (with_status("untried", checks), cloud.events) == (["function", "sweep", "probe"], [])


def test_probe_is_not_sent_over_a_broken_hop(cloud: Cloud, stack: Stack, site: Site) -> None:
    with rule_disabled(cloud, stack):
        checks = cloud.doctor(stack, "--probe", site.storage.id, exit_status=1)
    assert (with_status("failed", checks), with_status("untried", checks), cloud.events) == (["rules"], ["probe"], [])


# Broken hops. Each of these gives words that the hop's line must have.


@contextmanager
def trail_stopped(cloud: Cloud, _: Stack) -> Iterator[str]:
    cloud.trails.stop_logging(Name=TRAIL)
    try:
        yield f"{TRAIL} is stopped"
    finally:
        cloud.trails.start_logging(Name=TRAIL)


@contextmanager
def trail_without_writes(cloud: Cloud, _: Stack) -> Iterator[str]:
    cloud.trails.put_event_selectors(TrailName=TRAIL, EventSelectors=[{"ReadWriteType": "ReadOnly"}])
    try:
        yield f"the trail {TRAIL} logs no write management events"
    finally:
        cloud.trails.put_event_selectors(TrailName=TRAIL, EventSelectors=[{"ReadWriteType": "All"}])


@contextmanager
def rule_disabled(cloud: Cloud, _: Stack) -> Iterator[str]:
    cloud.rules.disable_rule(Name="mountlink-efs")
    try:
        yield "the rule mountlink-efs is disabled"
    finally:
        cloud.rules.enable_rule(Name="mountlink-efs")


@contextmanager
def target_removed(cloud: Cloud, _: Stack) -> Iterator[str]:
    [target] = cloud.rules.list_targets_by_rule(Rule="mountlink-changes")["Targets"]
    cloud.rules.remove_targets(Rule="mountlink-changes", Ids=[target["Id"]])
    try:
        yield "the rule mountlink-changes does not target the queue mountlink-changes"
    finally:
        cloud.rules.put_targets(Rule="mountlink-changes", Targets=[target])


@contextmanager
def mapping_disabled(cloud: Cloud, stack: Stack) -> Iterator[str]:
    identifier = cloud.mapping(stack, "")["UUID"]
    cloud.functions.update_event_source_mapping(UUID=identifier, Enabled=False)
    try:
        yield "the mapping from the queue mountlink to the function is disabled"
    finally:
        cloud.functions.update_event_source_mapping(UUID=identifier, Enabled=True)


@contextmanager
def mapping_deleted(cloud: Cloud, stack: Stack) -> Iterator[str]:
    mapping = cloud.mapping(stack, "-sweep")
    cloud.functions.delete_event_source_mapping(UUID=mapping["UUID"])
    try:
        yield "the queue mountlink-sweep has no mapping"
    finally:
        settings = {key: mapping[key] for key in ("EventSourceArn", "BatchSize", "FunctionResponseTypes")}
        cloud.functions.create_event_source_mapping(FunctionName="mountlink", **settings)


@contextmanager
def queue_policy_removed(cloud: Cloud, stack: Stack) -> Iterator[str]:
    before = cloud.sqs.get_queue_attributes(QueueUrl=stack["QueueUrl"], AttributeNames=["Policy"])["Attributes"]
    cloud.sqs.set_queue_attributes(QueueUrl=stack["QueueUrl"], Attributes={"Policy": ""})
    try:
        yield "the policy of the queue mountlink does not admit EventBridge"
    finally:
        cloud.sqs.set_queue_attributes(QueueUrl=stack["QueueUrl"], Attributes=before)


@contextmanager
def no_concurrency(cloud: Cloud, _: Stack) -> Iterator[str]:
    cloud.functions.put_function_concurrency(FunctionName="mountlink", ReservedConcurrentExecutions=0)
    try:
        yield "reserved concurrency is 0"
    finally:
        cloud.functions.delete_function_concurrency(FunctionName="mountlink")


@contextmanager
def stopped_by(cloud: Cloud, variables: dict[str, str]) -> Iterator[str]:
    """Deploys variables with which the function does not start, and gives the line that it then writes."""
    before = cloud.functions.get_function_configuration(FunctionName="mountlink")["Environment"]["Variables"]
    on_lambda = {
        "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{harness.free_port()}",
        "AWS_LAMBDA_FUNCTION_NAME": "mountlink",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
        "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
    }
    command = [harness.binary("mountlink-lambda")]
    with harness.running(command, before | variables | on_lambda, stderr=subprocess.PIPE) as process:
        _, line = process.communicate(timeout=120)
    assert process.returncode == 2
    deploy = partial(cloud.functions.update_function_configuration, FunctionName="mountlink")
    deploy(Environment={"Variables": before | variables})
    try:
        yield line.decode()
    finally:
        deploy(Environment={"Variables": before})


@contextmanager
def bad_configuration(cloud: Cloud, _: Stack) -> Iterator[str]:
    with stopped_by(cloud, {"MOUNTLINK_CONFIG": "mode: enforced"}) as line:
        yield f"the function cannot start: {json.loads(line)['error']}"


@contextmanager
def error_that_only_the_log_shows(cloud: Cloud, stack: Stack) -> Iterator[str]:
    with stopped_by(cloud, {"MOUNTLINK_FINDINGS_FORMAT": "html"}) as line:
        place = {"logGroupName": stack["LogGroupName"], "logStreamName": "start"}
        cloud.logs.create_log_stream(**place)
        now = int(datetime.now(UTC).timestamp() * 1000)
        cloud.logs.put_log_events(**place, logEvents=[{"timestamp": now, "message": line}])
        yield f"the function cannot start: {json.loads(line)['error']}"


@contextmanager
def old_and_never_swept(cloud: Cloud, _: Stack) -> Iterator[str]:
    cloud.function_age = timedelta(hours=4)
    try:
        yield "the log shows none in the last 3 hours"
    finally:
        cloud.function_age = None


@contextmanager
def nobody_subscribed(cloud: Cloud, stack: Stack) -> Iterator[str]:
    [subscription] = cloud.sns.list_subscriptions_by_topic(TopicArn=stack["FindingsTopicArn"])["Subscriptions"]
    cloud.sns.unsubscribe(SubscriptionArn=subscription["SubscriptionArn"])
    try:
        yield "nobody is subscribed to the topic mountlink-alarms"
    finally:
        cloud.subscribe(stack)


@contextmanager
def alarm_silenced(cloud: Cloud, _: Stack) -> Iterator[str]:
    cloud.alarms.disable_alarm_actions(AlarmNames=["mountlink-sweep-stopped"])
    try:
        yield "the alarm mountlink-sweep-stopped is missing, or notifies nobody"
    finally:
        cloud.alarms.enable_alarm_actions(AlarmNames=["mountlink-sweep-stopped"])


Break = Callable[[Cloud, Stack], AbstractContextManager[str]]
BREAKS: dict[Break, str] = {
    trail_stopped: "trail",
    trail_without_writes: "trail",
    rule_disabled: "rules",
    target_removed: "rules",
    mapping_disabled: "queues",
    mapping_deleted: "queues",
    queue_policy_removed: "queues",
    no_concurrency: "function",
    bad_configuration: "function",
    old_and_never_swept: "sweep",
    error_that_only_the_log_shows: "function",
    nobody_subscribed: "notifications",
    alarm_silenced: "notifications",
}


@pytest.mark.parametrize("broken", BREAKS)
def test_broken_hop_alone_fails(broken: Break, cloud: Cloud, stack: Stack) -> None:
    hop = BREAKS[broken]
    with broken(cloud, stack) as words:
        result = harness.mountlink(cloud.variables, "doctor", "--deployment", "mountlink")
    assert result.returncode == 1, result.stdout + result.stderr
    *lines, remedy = result.stdout.splitlines()
    assert [line.split()[1] for line in lines] == [f"{it}:" for it in HOPS]
    [failed] = [line for line in lines if not line.startswith(("ok", "warning"))]
    assert failed.startswith(f"failed   {hop}: ")
    assert words in failed
    assert remedy.startswith(f"To mend {hop}: ")
    assert list(cloud.doctor(stack, exit_status=0)) == HOPS


@pytest.mark.parametrize("broken", [trail_stopped, rule_disabled, mapping_disabled, no_concurrency])
def test_command_in_the_remedy_mends_the_hop(broken: Break, cloud: Cloud, stack: Stack) -> None:
    with broken(cloud, stack):
        cloud.run(cloud.doctor(stack, exit_status=1)[BREAKS[broken]]["remedy"])
        assert cloud.doctor(stack, exit_status=0)[BREAKS[broken]]["status"] == "ok"


@pytest.mark.parametrize("broken", [trail_stopped, trail_without_writes])
def test_plain_doctor_fails_for_the_trail_too(broken: Break, cloud: Cloud, stack: Stack) -> None:
    variables = cloud.variables | {"MOUNTLINK_CONFIG": CONFIG}
    with broken(cloud, stack) as words:
        checks = harness.outcomes(variables, "doctor", exit_status=1)
    [failed] = [check for check in checks if check["status"] == "failed"]
    assert failed["check"] == "CloudTrail"
    assert words in failed["message"]
    harness.outcomes(variables, "doctor", exit_status=0)


@pytest.mark.parametrize(
    ("action", "hop"),
    [
        ("cloudtrail:DescribeTrails", "trail"),
        ("cloudtrail:GetEventSelectors", "trail"),
        ("events:ListRules", "rules"),
        ("events:ListTargetsByRule", "rules"),
        ("sqs:GetQueueAttributes", "queues"),
        ("lambda:ListEventSourceMappings", "queues"),
        ("lambda:GetFunctionConfiguration", "function"),
        ("lambda:GetFunctionConcurrency", "function"),
        ("logs:FilterLogEvents", "function sweep"),
        ("cloudwatch:DescribeAlarms", "notifications"),
        ("sns:ListSubscriptionsByTopic", "notifications"),
    ],
)
def test_denied_read_leaves_its_hop_untried(action: str, hop: str, cloud: Cloud, stack: Stack) -> None:
    cloud.denied_action = action
    checks = cloud.doctor(stack, exit_status=3)
    assert (with_status("untried", checks), with_status("failed", checks)) == (hop.split(), [])
    assert all(action in checks[each]["message"] for each in hop.split())


def test_unknown_name_fails(cloud: Cloud) -> None:
    [check] = cloud.doctor({"FunctionName": "mountlink-absent"}, exit_status=1).values()
    assert check["status"] == "failed"
    assert check["message"] == f"there is no Lambda function mountlink-absent in {harness.REGION}"


def test_sweep_that_doctor_offers_shows_the_version_and_mode(cloud: Cloud, reporting: Stack) -> None:
    before = cloud.doctor(reporting, exit_status=0)
    assert with_status("warning", before) == ["sweep"]
    cloud.run(before["sweep"]["message"].split("to start one: ")[1])
    cloud.settle(reporting, "SweepQueueUrl")

    cloud.function_age = timedelta(hours=4)
    after, version = cloud.doctor(reporting, exit_status=0), harness.mountlink({}, "--version").stdout.split()[1]
    assert with_status("ok", after) == HOPS
    assert after["function"]["message"].endswith(f"version {version}, mode report, verify on")


# The calls


@pytest.fixture(scope="module")
def doctor_requests(cloud: Cloud, stack: Stack, site: Site) -> list[Request]:
    """Those of a probe that is answered, and of one that is lost."""
    cloud.reset()
    cloud.doctor(stack, "--probe", site.storage.id, exit_status=0)
    cloud.settle(stack, "QueueUrl")
    cloud.lost_at = "trail"
    lose_probe(cloud, stack, site)
    return cloud.requests


def test_read_only_policy_allows_doctor_and_apply_policy_the_probes_tag(
    doctor_requests: list[Request], cloud: Cloud
) -> None:
    account = authorization.Account(cloud.moto, {})
    questions = {question for it in doctor_requests for question in account.asked(action_of(it), it)}
    assert actions(questions) >= authorization.ON_A_DEPLOYMENT
    writes = denied(questions, [policy("read-only")])
    assert actions(writes) == {"elasticfilesystem:TagResource", "elasticfilesystem:UntagResource"}
    assert {it.context for it in writes} == {(("aws:TagKeys", (PROBE_TAG,)),)}
    assert denied(writes, [policy("apply")]) == []


@pytest.mark.parametrize("service", ["logs", "sns", "lambda", "events", "monitoring"])
def test_own_client_signs_and_writes_requests_as_botocore_does(service: str, doctor_requests: list[Request]) -> None:
    requests = [it for it in doctor_requests if service_of(it) == service]
    assert requests
    assert any("?" in it.target for it in requests) == (service == "lambda")
    for request in requests:
        own = service_models.authorization_by_botocore(
            request, KEYS["AWS_ACCESS_KEY_ID"], KEYS["AWS_SECRET_ACCESS_KEY"]
        )
        assert request.headers["authorization"] == own
        assert request.headers["x-amz-security-token"] == KEYS["AWS_SESSION_TOKEN"]
        sent, expected = service_models.as_sent_and_as_botocore_would(request)
        assert sent == expected


def test_rule_for_changes_lists_the_calls_that_the_function_knows(cloud: Cloud, stack: Stack) -> None:
    source = (harness.ROOT / "src/aws/changes.rs").read_text()
    table = source.split("pub const CALLS")[1].split("\n];")[0]
    pattern = json.loads(cloud.rules.describe_rule(Name=f"{stack['FunctionName']}-changes")["EventPattern"])
    names = pattern["detail"]["eventName"]
    assert sorted(names) == sorted(re.findall(r'\(\s*"(\w+)",', table))

    models = {service: service_models.model(service) for service in ("ec2", "elasticfilesystem", "fsx")}
    assert set(names) <= {name for model in models.values() for name in model.operation_names}
    assert {f"aws.{service}" for service in models} <= set(pattern["source"])


# Changes to the network


@pytest.fixture(scope="module")
def outcomes(cloud: Cloud, changes: Changes) -> list[Any]:
    """Those of the three events, once the queue has held them for its minute."""
    found = [cloud.outcome(changes.stack, event) for event in changes.events]
    cloud.settle(changes.stack, "ChangeQueueUrl")
    return found


def inbox(cloud: Cloud, stack: Stack) -> list[Any]:
    """All that the subscriber has got. It stays in the queue."""
    reply = cloud.sqs.receive_message(QueueUrl=stack["Inbox"], MaxNumberOfMessages=10, VisibilityTimeout=0)
    return [json.loads(message["Body"]) for message in reply.get("Messages", [])]


def warnings(outcome: Any) -> set[str]:
    return {warning["code"] for warning in outcome["warnings"]}


def test_revoked_rule_is_told_once(
    cloud: Cloud, changes: Changes, outcomes: list[Any], function_requests: list[Request]
) -> None:
    stack, network, storage = changes.stack, changes.broken.network, changes.broken.storage.id
    assert (outcomes[0]["resource"], "unreachable" in warnings(outcomes[0])) == (storage, True)
    [message] = eventually("the message", lambda: inbox(cloud, stack))
    assert f"{storage} will not mount" in message["Subject"]
    caller = changes.events[0]["detail"]["userIdentity"]["arn"]
    for words in (storage, "2049", network.nfs, network.nodes, "RevokeSecurityGroupIngress", caller):
        assert words in message["Message"]

    def times_found() -> int:
        return sum("unreachable" in warnings(it) for it in stacks.logged(cloud.logs, stack, f'"resource":"{storage}"'))

    assert times_found() == 1
    # A change to its settings ends the function's processes, so that only the log can remember.
    cloud.functions.update_function_configuration(FunctionName=stack["FunctionName"], MemorySize=512)
    cloud.deliver(changes.events[0], DelaySeconds=0)
    cloud.settle(stack, "ChangeQueueUrl")
    assert times_found() == 2
    cloud.sqs.send_message(QueueUrl=stack["SweepQueueUrl"], MessageBody='{"detail-type": "Scheduled Event"}')
    cloud.settle(stack, "SweepQueueUrl")
    assert times_found() == 3

    published = [authorization.parameters(it) for it in function_requests if action_of(it) == "sns:Publish"]
    assert [it["TopicArn"] for it in published].count(stack["FindingsTopicArn"]) == 1
    assert inbox(cloud, stack) == [message]


def test_rule_that_is_back_within_a_minute_is_not_told(cloud: Cloud, changes: Changes, outcomes: list[Any]) -> None:
    storage = changes.mended.storage.id
    assert [(it["resource"], it["status"], warnings(it)) for it in outcomes[1:]] == [(storage, "unchanged", set())] * 2
    [message] = eventually("the other site's message", lambda: inbox(cloud, changes.stack))
    assert storage not in message["Message"]


@pytest.mark.usefixtures("outcomes")
def test_function_writes_requests_as_botocore_does(function_requests: list[Request]) -> None:
    made = {action_of(request) for request in function_requests}
    assert made == {"sns:Publish", "logs:FilterLogEvents", "logs:CreateLogStream", "logs:PutLogEvents"}
    for request in function_requests:
        sent, expected = service_models.as_sent_and_as_botocore_would(request)
        assert sent == expected
