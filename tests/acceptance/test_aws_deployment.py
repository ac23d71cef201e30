"""template.yaml, the AWS Terraform module and the StackSet: valid, and the same deployment. Needs tools.sh."""

import itertools
import json
import re
import shutil
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import iam
import pytest
import sam
from ministack.services.eventbridge import _matches_pattern as matches_pattern  # type: ignore[import-untyped]
from tofu import check, init

MODULE = sam.TEMPLATE.parent / "infra" / "aws"
STACKSET = MODULE / "stackset.yaml"

# Not the usual partition, region or name, so that a fixed one shows.
PARTITION, REGION, ACCOUNT, NAME = "aws-us-gov", "us-gov-west-1", "111122223333", "links"
KNOWN = {
    "AWS::Partition": PARTITION,
    "AWS::Region": REGION,
    "AWS::AccountId": ACCOUNT,
    "Function": NAME,
    "LogGroup": f"/aws/lambda/{NAME}",
    "Role.Arn": f"arn:{PARTITION}:iam::{ACCOUNT}:role/function",
    "Queue": f"https://sqs.example.com/{ACCOUNT}/{NAME}",
    "Queue.Arn": f"arn:{PARTITION}:sqs:{REGION}:{ACCOUNT}:{NAME}",
    "SweepQueue": f"https://sqs.example.com/{ACCOUNT}/{NAME}-sweep",
    "SweepQueue.Arn": f"arn:{PARTITION}:sqs:{REGION}:{ACCOUNT}:{NAME}-sweep",
    "SweepQueue.QueueName": f"{NAME}-sweep",
    "ChangeQueue": f"https://sqs.example.com/{ACCOUNT}/{NAME}-changes",
    "ChangeQueue.Arn": f"arn:{PARTITION}:sqs:{REGION}:{ACCOUNT}:{NAME}-changes",
    "DeadLetterQueue.Arn": f"arn:{PARTITION}:sqs:{REGION}:{ACCOUNT}:{NAME}-dead-letters",
    "DeadLetterQueue.QueueName": f"{NAME}-dead-letters",
    "AlarmTopic": f"arn:{PARTITION}:sns:{REGION}:{ACCOUNT}:{NAME}-alarms",
    "ConfigLayer": f"arn:{PARTITION}:lambda:{REGION}:{ACCOUNT}:layer:{NAME}-config:1",
}
KEY = f"arn:{PARTITION}:kms:{REGION}:444455556666:key/mrk-1234"
BOUNDARY = f"arn:{PARTITION}:iam::{ACCOUNT}:policy/teams/boundary"
TOPIC = f"arn:{PARTITION}:sns:{REGION}:{ACCOUNT}:paging"
FINDINGS_TOPIC = f"arn:{PARTITION}:sns:{REGION}:{ACCOUNT}:findings"
TAGS = {"team": "platform"}
ADDON_ROLES = [f"arn:{PARTITION}:iam::{ACCOUNT}:role/efs-csi", f"arn:{PARTITION}:iam::*:role/csi-*"]

# The module's variables; `deployed` turns them into the template's parameters.
CASES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "tuned": {
        "architecture": "arm64",
        "config": {"max_groups": 8},
        "sweep_schedule": "rate(1 day)",
        "sweep_alarm_hours": 26,
        "alarm_email": "platform@example.com",
        "log_retention_days": 7,
        "debug_log": True,
        "verify": True,
        "when_cluster_gone": "release",
    },
    "reviewed": {
        "vpc_ids": ["vpc-0a", "vpc-0b"],
        "permissions_boundary_arn": BOUNDARY,
        "kms_key_arn": KEY,
        "config_package": "main.tf.json",
        "tags": TAGS,
    },
    "paged": {
        "alarm_topic_arn": TOPIC,
        "alarm_email": "platform@example.com",
        "enable_node_groups": True,
    },
    "chat": {"findings_topic_arn": FINDINGS_TOPIC, "findings_format": "chat"},
    "paged_and_told": {"alarm_topic_arn": TOPIC, "findings_topic_arn": FINDINGS_TOPIC, "mode": "report"},
    "reviewed_verify": {"verify": True, "kms_key_arn": KEY, "tags": TAGS},
    "widened": {"only_storage_interfaces": False},
    "widened_report": {"only_storage_interfaces": False, "mode": "report"},
}
CASES |= {
    mode + "_nodes" * nodes + "_addons" * addons + "_roles" * roles: {
        "mode": mode,
        "enable_node_groups": nodes,
        "enable_addons": addons,
        "addon_role_arns": ADDON_ROLES * roles,
    }
    for mode in ("enforce", "report")
    for nodes, addons, roles in itertools.product([False, True], repeat=3)
}
EVERYTHING = "enforce_nodes_addons_roles"


def deployed(case: str) -> dict[str, Any]:
    parameters = {"Name": NAME}
    for variable, value in CASES[case].items():
        if variable == "tags":  # CloudFormation takes them from the stack.
            continue
        if variable == "config_package":
            parameters |= {"ConfigBucket": "bucket", "ConfigKey": value}
            continue
        if isinstance(value, bool | dict):
            value = json.dumps(value, separators=(",", ":"))
        elif isinstance(value, list):
            value = ",".join(value)
        parameters[variable.title().replace("_", "")] = value
    return sam.resolve(sam.load(), parameters, KNOWN)


def of_type(resources: dict[str, Any], kind: str) -> list[Any]:
    return [resource["Properties"] for resource in resources.values() if resource["Type"] == f"AWS::{kind}"]


def variables(resources: dict[str, Any]) -> dict[str, str]:
    return dict(resources["Function"]["Properties"]["Environment"]["Variables"])


def statements(case: str) -> list[Any]:
    policies = deployed(case)["Role"]["Properties"]["Policies"]
    return [statement for policy in policies for statement in policy["PolicyDocument"]["Statement"]]


def actions(case: str) -> set[str]:
    return {action for statement in statements(case) for action in statement["Action"]}


# CloudFormation


@pytest.fixture(scope="module")
def member() -> dict[str, Any]:
    return dict(json.loads(check(MODULE, sys.executable, "member_template.py")))


def test_templates_pass_cfn_lint(member: dict[str, Any], tmp_path: Path) -> None:
    # cfn-lint sees a wrong runtime only after the transform.
    (tmp_path / "transformed.json").write_text(json.dumps(sam.transform(), indent=1))
    (tmp_path / "member.json").write_text(json.dumps(member, indent=1))
    check(tmp_path, "cfn-lint", sam.TEMPLATE, STACKSET, "transformed.json", "member.json")


def test_member_template_is_the_transformed_template_but_for_its_code(member: dict[str, Any]) -> None:
    expected = sam.transform(f"s3://code-{REGION}/v1.zip")
    function = expected["Resources"]["Function"]
    del function["Metadata"], function["Properties"]["Tags"]  # SAM's own
    parameters = {"CodeBucketPrefix": "code", "CodeKey": "v1.zip", "EnableNodeGroups": "true", "EnableAddons": "true"}

    assert "Transform" not in member
    assert sam.resolve(member, parameters, KNOWN) == sam.resolve(expected, parameters, KNOWN)


def test_stackset_takes_and_passes_on_every_parameter(member: dict[str, Any]) -> None:
    stackset = sam.load(STACKSET)
    assert member["Parameters"].items() <= stackset["Parameters"].items()
    assert sam.load()["Parameters"].keys() - member["Parameters"].keys() == {"ConfigBucket"}

    given = {name: f"{name}-1,{name}-2" for name in stackset["Parameters"]}
    for empty in ("Config", "ConfigKey"):
        passed = sam.resolve(stackset, given | {empty: ""}, {})["StackSet"]["Properties"]["Parameters"]
        assert {each["ParameterKey"]: each["ParameterValue"] for each in passed} == {
            name: "" if name == empty else given[name] for name in member["Parameters"]
        }


@pytest.mark.parametrize(
    ("excluded", "more"),
    [("", {}), ("111122223333,444455556666", {"AccountFilterType": "DIFFERENCE"})],
)
def test_stackset_leaves_out_accounts(excluded: str, more: dict[str, Any]) -> None:
    stackset = sam.load(STACKSET)
    given = {name: "x" for name, declared in stackset["Parameters"].items() if "Default" not in declared}
    resources = sam.resolve(stackset, given | {"ExcludedAccounts": excluded}, {})
    [group] = resources["StackSet"]["Properties"]["StackInstancesGroup"]
    accounts = {"Accounts": excluded.split(",")} if excluded else {}
    assert group["DeploymentTargets"] == {"OrganizationalUnitIds": ["x"]} | more | accounts


CODE = {"CodeBucketPrefix": "code", "CodeKey": "v1.zip"}


@pytest.mark.parametrize(("others", "is_listed"), [(0, False), (0, True), (11, True), (49, True), (50, False)])
def test_listed_accounts_run_in_report_mode(member: dict[str, Any], others: int, is_listed: bool) -> None:
    accounts = ",".join([f"{number:012}" for number in range(others)] + [ACCOUNT] * is_listed)
    pattern = member["Parameters"]["ReportAccounts"]["AllowedPattern"]
    assert re.fullmatch(pattern, accounts)
    assert not re.fullmatch(pattern, ",".join([ACCOUNT] * 51))

    in_mode = sam.resolve(member, CODE | {"Mode": "report" if is_listed else "enforce"}, KNOWN)
    assert sam.resolve(member, CODE | {"ReportAccounts": accounts}, KNOWN) == in_mode


def test_each_stack_of_a_set_names_its_own_region_and_account(member: dict[str, Any]) -> None:
    whole = {"PermissionsBoundaryArn": BOUNDARY, "KmsKeyArn": KEY, "AlarmTopicArn": TOPIC, "ConfigKey": "c.zip"}
    whole["FindingsTopicArn"] = FINDINGS_TOPIC
    starred = {name: arn.replace(REGION, "*").replace(ACCOUNT, "*") for name, arn in whole.items()}
    for name, arn in starred.items():
        assert re.fullmatch(member["Parameters"][name].get("AllowedPattern", ".*"), arn)

    expected = sam.resolve(sam.load(), whole | {"ConfigBucket": f"code-{REGION}"}, KNOWN)
    for parameters in (whole, starred):
        resources = sam.resolve(member, CODE | parameters, KNOWN)
        assert resources | {"Function": None} == expected | {"Function": None}
        assert resources["Function"]["Properties"]["KmsKeyArn"] == KEY
        assert variables(resources) == variables(expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"Config": "{}", "ConfigBucket": "bucket", "ConfigKey": "key"}, "not both"),
        ({"ConfigKey": "key"}, "together"),
        ({"ConfigBucket": "bucket"}, "together"),
    ],
)
def test_configuration_that_would_go_unread_is_refused(parameters: dict[str, str], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        sam.resolve(sam.load(), parameters, KNOWN)


@pytest.mark.parametrize(("case", "more"), [("reviewed", set()), ("reviewed_verify", {"ChangeQueue"})])
def test_key_encrypts_everything_that_holds_data(case: str, more: set[str]) -> None:
    resources = deployed(case)
    encrypted = {name for name, resource in resources.items() if KEY in resource["Properties"].values()}
    assert encrypted == {"Function", "LogGroup", "Queue", "SweepQueue", "DeadLetterQueue", "AlarmTopic"} | more
    assert "SqsManagedSseEnabled" not in json.dumps(resources)
    [use] = [it for it in statements(case) if it["Resource"] == [KEY]]
    assert use["Condition"] == {"StringLike": {"kms:ViaService": ["lambda.*", "logs.*", "sns.*", "sqs.*"]}}


def test_role_takes_the_boundary() -> None:
    assert deployed("reviewed")["Role"]["Properties"]["PermissionsBoundary"] == BOUNDARY


def test_existing_topic_takes_the_place_of_the_stacks_own() -> None:
    resources = deployed("paged")
    assert of_type(resources, "SNS::Topic") == []
    assert {arn for alarm in of_type(resources, "CloudWatch::Alarm") for arn in alarm["AlarmActions"]} == {TOPIC}


def test_role_has_room_for_every_switch_and_eighty_vpcs() -> None:
    """IAM allows a role 10,240 characters of inline policies, not counting white space."""
    parameters = dict.fromkeys(["EnableNodeGroups", "EnableAddons", "Verify", "OnlyStorageInterfaces"], "true")
    parameters |= {"VpcIds": ",".join(f"vpc-{number:017}" for number in range(80)), "KmsKeyArn": KEY}
    role = sam.resolve(sam.load(), parameters | {"AddonRoleArns": ",".join(ADDON_ROLES)}, KNOWN)["Role"]
    documents = [policy["PolicyDocument"] for policy in role["Properties"]["Policies"]]
    assert len(json.dumps(documents, separators=(",", ":"))) <= 10_240


@pytest.mark.parametrize(("case", "variable"), [("defaults", ""), ("enforce", ""), ("report", "report")])
def test_only_report_mode_overrides_the_configuration(case: str, variable: str) -> None:
    assert variables(deployed(case))["MOUNTLINK_MODE"] == variable


@pytest.mark.parametrize(("case", "variable"), [("defaults", None), ("tuned", "debug")])
def test_debug_log_is_off_unless_asked_for(case: str, variable: str | None) -> None:
    assert variables(deployed(case)).get("MOUNTLINK_LOG") == variable


@pytest.mark.parametrize(
    ("verify", "when_gone", "escaped"), [("false", "warn", 200), ("true", "warn", 190), ("true", "release", 150)]
)
def test_longest_parameters_fit_in_lambdas_variables(verify: str, when_gone: str, escaped: int) -> None:
    """docs/reference/deployment.md promises room for at least 150 escaped characters."""
    config = ('"' * escaped).ljust(sam.load()["Parameters"]["Config"]["MaxLength"], "x")
    assert size_of_longest_variables(Config=config, Verify=verify, WhenClusterGone=when_gone) <= 4096


def size_of_longest_variables(**parameters: str) -> int:
    """Lambda measures them as JSON."""
    name = "n" * 32
    known = KNOWN | {
        "Queue": f"https://sqs.cn-northwest-1.amazonaws.com.cn/{ACCOUNT}/{name}",
        "SweepQueue.QueueName": f"{name}-sweep",
        "AlarmTopic": f"arn:aws-cn:sns:cn-northwest-1:{ACCOUNT}:{name}-alarms",
    }
    resources = sam.resolve(sam.load(), {"Name": name, "Mode": "report", "DebugLog": "true"} | parameters, known)
    return len(json.dumps(variables(resources), separators=(",", ":")))


def test_findings_take_only_so_much_room_from_the_configuration() -> None:
    usual = size_of_longest_variables()
    assert size_of_longest_variables(FindingsFormat="chat") == usual + 35
    assert size_of_longest_variables(FindingsTopicArn="x" * 82) == usual


# The queues


def test_sweeps_have_a_queue_and_workers_of_their_own() -> None:
    resources, events, sweeps = deployed(EVERYTHING), KNOWN["Queue.Arn"], KNOWN["SweepQueue.Arn"]
    targets = {rule["Name"]: [it["Arn"] for it in rule["Targets"]] for rule in of_type(resources, "Events::Rule")}
    assert targets.pop(f"{NAME}-sweep") == [sweeps]
    assert {arn for arns in targets.values() for arn in arns} == {events}
    assert variables(resources)["MOUNTLINK_SWEEP_QUEUE_URL"] == resources["SweepQueue"]["Properties"]["QueueName"]
    assert "MOUNTLINK_SWEEP_RULE" not in variables(resources)

    mappings = of_type(resources, "Lambda::EventSourceMapping")
    assert {it["EventSourceArn"]: it["BatchSize"] for it in mappings} == {events: 10, sweeps: 1}
    # A limit on the function itself would let a sweep take the events' workers.
    assert "ReservedConcurrentExecutions" not in resources["Function"]["Properties"]
    assert [it["Resource"] for it in statements("report") if "sqs:SendMessage" in it["Action"]] == [[events, sweeps]]


def test_changes_wait_and_gather_in_a_queue_of_their_own() -> None:
    resources, changes = deployed("tuned"), KNOWN["ChangeQueue.Arn"]
    differences = {"QueueName": f"{NAME}-changes", "DelaySeconds": 60}
    assert resources["ChangeQueue"]["Properties"] == resources["Queue"]["Properties"] | differences
    assert resources["ChangeQueueMapping"]["Properties"] == resources["QueueMapping"]["Properties"] | {
        "EventSourceArn": changes,
        "BatchSize": 1000,
        "MaximumBatchingWindowInSeconds": 20,
    }
    rules = of_type(resources, "Events::Rule")
    assert [rule["Name"] for rule in rules if rule["Targets"][0]["Arn"] == changes] == [f"{NAME}-changes"]
    [sending] = resources["ChangeQueuePolicy"]["Properties"]["PolicyDocument"]["Statement"]
    assert sending["Condition"]["ArnLike"]["aws:SourceArn"].endswith(f":rule/{NAME}-changes")
    [receiving] = [it for it in statements("tuned") if "sqs:ReceiveMessage" in it["Action"]]
    assert changes in receiving["Resource"]


@pytest.mark.parametrize("case", [EVERYTHING, "tuned"])
def test_each_rule_may_send_to_its_queue(case: str) -> None:
    resources = deployed(case)
    senders = {
        arn: statement["Condition"]["ArnLike"]["aws:SourceArn"]
        for policy in of_type(resources, "SQS::QueuePolicy")
        for statement in policy["PolicyDocument"]["Statement"]
        for arn in statement["Resource"]
    }
    for rule in of_type(resources, "Events::Rule"):
        [target] = rule["Targets"]
        assert fnmatchcase(f"arn:{PARTITION}:events:{REGION}:{ACCOUNT}:rule/{rule['Name']}", senders[target["Arn"]])


def test_both_queues_give_up_alike() -> None:
    resources = deployed("defaults")
    assert resources["SweepQueue"]["Properties"] == resources["Queue"]["Properties"] | {"QueueName": f"{NAME}-sweep"}


def test_queues_keep_the_ids_and_names_that_an_upgrade_finds_them_by() -> None:
    """CloudFormation replaces a queue whose id or name changes, and its messages are lost."""
    resources = deployed("defaults")
    assert resources["Queue"]["Properties"]["QueueName"] == NAME
    assert resources["DeadLetterQueue"]["Properties"]["QueueName"] == f"{NAME}-dead-letters"


@pytest.mark.parametrize(
    "metric", ["Refused", "PortsClosed", "Unreachable", "DriverWithoutOwner", "SweepFindings", "Sweeps"]
)
def test_metric_has_an_alarm(metric: str) -> None:
    [alarm] = [it for it in of_type(deployed("defaults"), "CloudWatch::Alarm") if it["MetricName"] == metric]
    assert (alarm["Namespace"], alarm["Dimensions"]) == ("mountlink", [{"Name": "Function", "Value": NAME}])
    assert alarm["AlarmActions"] == [KNOWN["AlarmTopic"]]


# Alarms and findings


@pytest.mark.parametrize(("case", "topic"), [("chat", KNOWN["AlarmTopic"]), ("paged_and_told", TOPIC)])
def test_every_alarm_reports_its_recovery_to_the_alarm_topic(case: str, topic: str) -> None:
    alarms = of_type(deployed(case), "CloudWatch::Alarm")
    assert [(it["AlarmActions"], it["OKActions"]) for it in alarms] == [([topic], [topic])] * 7


def test_alarms_name_the_command_that_shows_their_cause() -> None:
    alarms = of_type(deployed("defaults"), "CloudWatch::Alarm")

    def saying(text: str) -> set[str]:
        return {it["AlarmName"].removeprefix(f"{NAME}-") for it in alarms if text in it["AlarmDescription"]}

    about_events = {"refused", "ports-closed", "unreachable", "driver-without-owner"}
    assert saying(f"mountlink plan --verify --region {REGION} ") == about_events | {"sweep-findings"}
    assert saying(f"mountlink doctor --deployment {NAME} --region {REGION}") == {"sweep-stopped"}
    assert saying(f"not a repair: {NAME}-sweep-findings stays on") == about_events


@pytest.mark.parametrize(
    ("case", "topic"),
    [
        ("defaults", KNOWN["AlarmTopic"]),
        ("report", KNOWN["AlarmTopic"]),
        ("chat", FINDINGS_TOPIC),
        ("paged_and_told", FINDINGS_TOPIC),
        ("paged", None),
    ],
)
def test_function_may_publish_only_to_the_topic_for_findings(case: str, topic: str | None) -> None:
    assert variables(deployed(case)).get("MOUNTLINK_TOPIC_ARN") == topic
    grants = [(it["Action"], it["Resource"]) for it in statements(case) if "sns:" in "".join(it["Action"])]
    assert grants == ([(["sns:Publish"], [topic])] if topic else [])


@pytest.mark.parametrize(("case", "variable"), [("defaults", None), ("chat", "chat")])
def test_findings_are_text_unless_chat_is_asked_for(case: str, variable: str | None) -> None:
    assert variables(deployed(case)).get("MOUNTLINK_FINDINGS_FORMAT") == variable


@pytest.mark.parametrize("path", [sam.TEMPLATE, STACKSET], ids=lambda path: path.name)
def test_both_topics_are_validated_alike(path: Path) -> None:
    parameters = sam.load(path)["Parameters"]
    assert parameters["FindingsTopicArn"]["AllowedPattern"] == parameters["AlarmTopicArn"]["AllowedPattern"]


def test_function_reads_only_its_own_log() -> None:
    [reading] = [it for it in statements("report") if "logs:FilterLogEvents" in it["Action"]]
    assert reading["Resource"] == [f"arn:{PARTITION}:logs:{REGION}:{ACCOUNT}:log-group:/aws/lambda/{NAME}:*"]


# The role


def test_report_mode_only_reads() -> None:
    granted = actions("report_nodes_addons_roles")
    beyond_itself = {action for action in granted if not re.match("logs:|sqs:|sns:Publish$", action)}
    assert "eks:DescribeAddon" in beyond_itself
    assert [action for action in beyond_itself if not re.search(":(Describe|Get|List)", action)] == []


def changes_any_interface(resources: dict[str, Any]) -> bool:
    """Whether a policy grants the change without its limit. test_permissions.py judges the limit itself."""
    policies = resources["Role"]["Properties"]["Policies"]
    names = [{statement["Sid"] for statement in policy["PolicyDocument"]["Statement"]} for policy in policies]
    return any("SetInterfaceGroups" in it and "DenyOtherInterfaces" not in it for it in names)


def test_role_changes_any_interface_only_when_widened() -> None:
    assert [case for case in CASES if changes_any_interface(deployed(case))] == ["widened"]


@pytest.mark.parametrize(("given", "is_wide"), [({}, False), ({"OnlyStorageInterfaces": "false"}, True)])
def test_stackset_deploys_the_narrow_role_unless_widened(
    member: dict[str, Any], given: dict[str, str], is_wide: bool
) -> None:
    stackset = sam.load(STACKSET)
    required = {name: "x" for name, declared in stackset["Parameters"].items() if "Default" not in declared}
    passed = sam.resolve(stackset, required | given, {})["StackSet"]["Properties"]["Parameters"]
    parameters = {each["ParameterKey"]: each["ParameterValue"] for each in passed}
    assert changes_any_interface(sam.resolve(member, parameters, KNOWN)) == is_wide
    assert changes_any_interface(sam.resolve(member, CODE | given, KNOWN)) == is_wide


def test_only_result_tags_can_be_written() -> None:
    tagging = [
        statement
        for statement in statements(EVERYTHING)
        if any(re.search(r":(Tag|Untag|CreateTags|DeleteTags)|\*", action) for action in statement["Action"])
    ]
    assert tagging
    for statement in tagging:
        assert statement["Condition"] == {
            "ForAllValues:StringLike": {"aws:TagKeys": ["mountlink:result:*"]},
            "Null": {"aws:TagKeys": "false"},
        }
        assert all(arn.endswith(":network-interface/*") for arn in statement["Resource"] if ":ec2:" in arn)


@pytest.mark.parametrize(
    ("needle", "case", "without"),
    [
        (":instance/", "enforce_nodes", "enforce_addons_roles"),
        (":instance/", "enforce_nodes", "report_nodes"),
        ("CreateNodegroup", "enforce_nodes", "enforce_addons_roles"),
        ("aws.ec2", "enforce_nodes", "enforce_addons_roles"),
        ("Addon", "enforce_addons", "enforce_nodes_roles"),
        ("ec2:DescribeRouteTables", "tuned", EVERYTHING),
        ("MOUNTLINK_VERIFY", "tuned", EVERYTHING),
        (f"{NAME}-changes", "tuned", EVERYTHING),
        ("MOUNTLINK_WHEN_CLUSTER_GONE", "tuned", EVERYTHING),
        ("DeleteCluster", "tuned", EVERYTHING),
        ("DeleteSecurityGroup", "tuned", EVERYTHING),
        ("iam:PassRole", "enforce_addons_roles", "enforce_addons"),
        ("kms:", "reviewed", EVERYTHING),
        ("DenyOtherVpcs", "reviewed", EVERYTHING),
        ("Deny", "defaults", "widened"),
        ("MOUNTLINK_ONLY_NETWORKS", "reviewed", EVERYTHING),
        ("MOUNTLINK_CONFIG_FILE", "reviewed", EVERYTHING),
        ("node.k8s.amazonaws.com", "paged", "reviewed"),
        ("eks:nodegroup-name", "paged", "reviewed"),
    ],
)
def test_rules_and_permissions_come_with_their_switch(needle: str, case: str, without: str) -> None:
    assert needle in json.dumps(deployed(case))
    assert needle not in json.dumps(deployed(without))


# The command line's policies, judged by iam-simulate


def shipped(name: str) -> list[Any]:
    return [json.loads((MODULE / "policies" / f"{name}.json").read_text())]


def allows(policies: list[Any], action: str, resource: str, *tag_keys: str) -> bool:
    arn = f"arn:{PARTITION}:{action.split(':', maxsplit=1)[0]}:{REGION}:{ACCOUNT}:{resource}"
    request = {
        "principal": KNOWN["Role.Arn"],
        "action": action,
        "resource": {"resource": arn, "accountId": ACCOUNT},
        "contextVariables": {"aws:TagKeys": tag_keys} if tag_keys else {},
    }
    named = [{"name": str(number), "policy": policy} for number, policy in enumerate(policies)]
    [is_allowed] = iam.decide([{"identityPolicies": named, "request": request}])
    return is_allowed


@pytest.mark.parametrize(
    ("action", "prefix"),
    [
        ("lambda:GetFunctionConfiguration", "function:"),
        ("lambda:GetFunctionConcurrency", "function:"),
        ("logs:FilterLogEvents", "log-group:/aws/lambda/"),
        ("sqs:GetQueueAttributes", ""),
    ],
)
def test_doctor_reads_only_deployments_named_mountlink(action: str, prefix: str) -> None:
    names = ["mountlink", "mountlink-prod", "payments", "not-mountlink"]
    assert [name for name in names if allows(shipped("read-only"), action, prefix + name)] == names[:2]


@pytest.mark.parametrize("verb", ["TagResource", "UntagResource"])
@pytest.mark.parametrize(
    ("service", "resource"),
    [
        ("elasticfilesystem", "file-system/fs-01"),
        ("fsx", "file-system/fs-01"),
        ("fsx", "file-cache/fc-01"),
        ("s3files", "file-system/fs-01"),
    ],
)
def test_only_a_person_may_write_the_probe_tag(service: str, resource: str, verb: str) -> None:
    call = (f"{service}:{verb}", resource)
    role = [it["PolicyDocument"] for it in deployed(EVERYTHING)["Role"]["Properties"]["Policies"]]
    assert allows(shipped("apply"), *call, "mountlink:probe")
    assert not allows(shipped("apply"), *call, "mountlink:probe", "team")
    assert not allows(shipped("apply"), *call)
    assert not allows(shipped("read-only"), *call, "mountlink:probe")
    assert allows(role, *call, "mountlink:result:sg-1")
    assert not allows(role, *call, "mountlink:probe")


# The rules, judged by ministack's matcher


def assumed(role: str) -> dict[str, Any]:
    return {"type": "AssumedRole", "sessionContext": {"sessionIssuer": {"type": "Role", "arn": role}}}


@pytest.mark.parametrize(
    ("service", "call"),
    [
        ("elasticfilesystem", "ModifyMountTargetSecurityGroups"),
        ("s3files", "UpdateMountTarget"),
        ("fsx", "TagResource"),
        ("eks", "CreateNodegroup"),
        ("eks", "UpdateAddon"),
    ],
)
@pytest.mark.parametrize(
    ("caller", "deliveries"),
    [
        pytest.param(assumed(KNOWN["Role.Arn"]), 0, id="the function"),
        pytest.param(assumed(KNOWN["Role.Arn"] + "-2"), 1, id="another role"),
        pytest.param({"type": "IAMUser"}, 1, id="a user's key"),
        pytest.param({"type": "IAMUser", "sessionContext": {"sessionIssuer": {}}}, 1, id="a user's session"),
    ],
)
def test_rules_deliver_calls_by_anyone_but_the_function(
    service: str, call: str, caller: dict[str, Any], deliveries: int
) -> None:
    event = {
        "Source": f"aws.{service}",
        "DetailType": "AWS API Call via CloudTrail",
        "Detail": json.dumps({"eventName": call, "userIdentity": caller}),
    }
    rules = of_type(deployed(EVERYTHING), "Events::Rule")
    patterns = [json.dumps(rule["EventPattern"]) for rule in rules if "EventPattern" in rule]
    assert sum(matches_pattern(pattern, event) for pattern in patterns) == deliveries


@pytest.mark.parametrize(
    ("service", "call"),
    [
        ("ec2", "RevokeSecurityGroupIngress"),
        ("ec2", "AuthorizeSecurityGroupIngress"),
        ("elasticfilesystem", "PutFileSystemPolicy"),
        ("fsx", "UpdateVolume"),
        ("s3files", "DeleteMountTarget"),
    ],
)
def test_changes_that_others_made_reach_only_their_own_queue(service: str, call: str) -> None:
    rules = [rule for rule in of_type(deployed("tuned"), "Events::Rule") if "EventPattern" in rule]

    def queues(caller: dict[str, Any], **more: str) -> list[str]:
        detail = json.dumps({"eventName": call, "userIdentity": caller, **more})
        event = {"Source": f"aws.{service}", "DetailType": "AWS API Call via CloudTrail", "Detail": detail}
        return [it["Targets"][0]["Arn"] for it in rules if matches_pattern(json.dumps(it["EventPattern"]), event)]

    assert queues({"type": "IAMUser"}) == queues(assumed(KNOWN["Role.Arn"] + "-2")) == [KNOWN["ChangeQueue.Arn"]]
    assert queues(assumed(KNOWN["Role.Arn"])) == []
    assert queues({"type": "IAMUser"}, errorCode="AccessDenied") == []


def test_rule_on_changes_is_sorted_and_fits_in_a_pattern() -> None:
    pattern = deployed("tuned")["ChangeRule"]["Properties"]["EventPattern"]
    assert pattern["detail"]["eventName"] == sorted(set(pattern["detail"]["eventName"]))
    assert len(json.dumps(pattern)) <= 2048


# The Terraform module


@pytest.fixture(scope="module")
def module(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("module") / "aws"
    shutil.copytree(MODULE, directory, ignore=shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars"))
    init(directory)
    return directory


def test_module_is_formatted(module: Path) -> None:
    check(module, "tofu", "fmt", "-no-color", "-check", "-diff", "-recursive")


def test_module_is_valid(module: Path) -> None:
    assert "Warning" not in check(module, "tofu", "validate", "-no-color", "-no-tests")


def test_module_passes_tflint(module: Path) -> None:
    check(module, "tflint", "--no-color")


def test_module_passes_its_own_tests(module: Path) -> None:
    # `tofu test` also succeeds when it finds no tests.
    assert re.search(r"\b[1-9]\d* passed, 0 failed", check(module, "tofu", "test", "-no-color"))


@pytest.fixture(scope="module")
def planned(module: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, list[Any]]:
    """Each case's resources, from one plan: starting the provider is what takes the time."""
    root = tmp_path_factory.mktemp("cases")
    common = {"source": f"../{module.parent.name}/aws", "package": "main.tf.json", "name": NAME}
    modules = {case: common | CASES[case] for case in CASES}
    modules["unknown_topic"] = common | {"alarm_topic_arn": TOPIC, "findings_topic_arn": "${terraform_data.new.output}"}
    made_in_the_same_apply = {"terraform_data": {"new": {"input": FINDINGS_TOPIC}}}
    (root / "main.tf.json").write_text(json.dumps({"module": modules, "resource": made_in_the_same_apply}))
    shutil.copy(module / "versions.tf", root)

    overrides = [
        ("data", "data.aws_caller_identity.current", {"account_id": ACCOUNT}),
        ("data", "data.aws_partition.current", {"partition": PARTITION}),
        ("data", "data.aws_region.current", {"region": REGION}),
        ("resource", "aws_iam_role.function", {"arn": KNOWN["Role.Arn"]}),
        ("resource", "aws_sqs_queue.events", {"arn": KNOWN["Queue.Arn"], "url": KNOWN["Queue"]}),
        ("resource", "aws_sqs_queue.sweep", {"arn": KNOWN["SweepQueue.Arn"], "url": KNOWN["SweepQueue"]}),
        ("resource", "aws_sqs_queue.changes", {"arn": KNOWN["ChangeQueue.Arn"], "url": KNOWN["ChangeQueue"]}),
        ("resource", "aws_sqs_queue.dead_letters", {"arn": KNOWN["DeadLetterQueue.Arn"]}),
        ("resource", "aws_sns_topic.alarms", {"arn": KNOWN["AlarmTopic"]}),
        ("resource", "aws_lambda_layer_version.config", {"arn": KNOWN["ConfigLayer"]}),
    ]
    (root / "cases.tftest.hcl").write_text(
        'mock_provider "aws" {}\nrun "cases" { command = plan }\n'
        + "".join(
            f"override_{kind} {{\n target = module.{case}.{address}\n values = {json.dumps(values)}\n}}\n"
            for case in modules
            for kind, address, values in overrides
        )
    )
    init(root)
    messages = map(json.loads, check(root, "tofu", "test", "-json", "-verbose").splitlines())
    [changes] = [message["test_plan"]["resource_changes"] for message in messages if message["type"] == "test_plan"]
    return {case: [it for it in changes if it.get("module_address") == f"module.{case}"] for case in modules}


def as_cloudformation(changes: list[Any]) -> dict[str, list[Any]]:
    """The module's resources by CloudFormation type, each with the properties that the template would give it."""
    unread = {change["type"] for change in changes}

    def every(kind: str) -> list[Any]:
        unread.discard(f"aws_{kind}")
        return [change["change"]["after"] for change in changes if change["type"] == f"aws_{kind}"]

    def same(resource: Any, *properties: str, **renamed: str) -> dict[str, Any]:
        names = {name: re.sub("(?<=.)(?=[A-Z])", "_", name).lower() for name in properties} | renamed
        return {name: resource[argument] for name, argument in names.items()}

    def if_set(resource: Any, *properties: str, **renamed: str) -> dict[str, Any]:
        return {name: value for name, value in same(resource, *properties, **renamed).items() if value}

    resources = {
        "Serverless::Function": [
            same(it, "FunctionName", "Handler", "Runtime", "Architectures", "MemorySize", "Timeout", "Role")
            | same(it, "Layers")
            | if_set(it, "KmsKeyArn")
            | {
                "CodeUri": ".",
                "LoggingConfig": same(it["logging_config"][0], "LogFormat", "LogGroup"),
                "Environment": same(it["environment"][0], "Variables"),
            }
            for it in every("lambda_function")
        ],
        "Lambda::EventSourceMapping": [
            same(it, "FunctionName", "EventSourceArn", "BatchSize", "FunctionResponseTypes")
            | if_set(it, "MaximumBatchingWindowInSeconds")
            | {"ScalingConfig": same(it["scaling_config"][0], "MaximumConcurrency")}
            for it in every("lambda_event_source_mapping")
        ],
        "Lambda::LayerVersion": [
            same(it, "LayerName") | {"Content": {"S3Bucket": "bucket", "S3Key": it["filename"]}}
            for it in every("lambda_layer_version")
        ],
        "Logs::LogGroup": [
            same(it, "RetentionInDays", LogGroupName="name") | if_set(it, "KmsKeyId")
            for it in every("cloudwatch_log_group")
        ],
        "IAM::Role": [
            if_set(it, "PermissionsBoundary")
            | {
                "AssumeRolePolicyDocument": json.loads(it["assume_role_policy"]),
                "Policies": [
                    {"PolicyName": policy["name"], "PolicyDocument": json.loads(policy["policy"])}
                    for policy in every("iam_role_policy")
                    if policy["role"] == it["name"]
                ],
            }
            for it in every("iam_role")
        ],
        "SQS::Queue": [
            same(it, QueueName="name", MessageRetentionPeriod="message_retention_seconds")
            | if_set(it, "SqsManagedSseEnabled", "KmsMasterKeyId", "DelaySeconds")
            | (
                same(it, VisibilityTimeout="visibility_timeout_seconds")
                | {"RedrivePolicy": json.loads(it["redrive_policy"])}
                if it["name"] != KNOWN["DeadLetterQueue.QueueName"]
                else {}
            )
            for it in every("sqs_queue")
        ],
        "SQS::QueuePolicy": [
            {"Queues": [it["queue_url"]], "PolicyDocument": json.loads(it["policy"])}
            for it in every("sqs_queue_policy")
        ],
        "Events::Rule": [
            same(it, "Name")
            | ({"EventPattern": json.loads(it["event_pattern"])} if it["event_pattern"] else {})
            | (same(it, "ScheduleExpression") if it["schedule_expression"] else {})
            | {
                "Targets": [
                    same(target, "Arn", Id="target_id")
                    for target in every("cloudwatch_event_target")
                    if target["rule"] == it["name"]
                ]
            }
            for it in every("cloudwatch_event_rule")
        ],
        "SNS::Topic": [same(it, TopicName="name") | if_set(it, "KmsMasterKeyId") for it in every("sns_topic")],
        "SNS::Subscription": [same(it, "TopicArn", "Protocol", "Endpoint") for it in every("sns_topic_subscription")],
        "CloudWatch::Alarm": [
            same(it, "AlarmName", "AlarmDescription", "AlarmActions", "Namespace", "MetricName", "Statistic", "Period")
            | same(it, "EvaluationPeriods", "DatapointsToAlarm", "ComparisonOperator", "Threshold", "TreatMissingData")
            | same(it, OKActions="ok_actions")
            | {"Dimensions": [{"Name": name, "Value": value} for name, value in it["dimensions"].items()]}
            for it in every("cloudwatch_metric_alarm")
        ],
    }
    assert not unread
    return {kind: found for kind, found in resources.items() if found}


def unordered(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: unordered(node[key]) for key in sorted(node)}
    if isinstance(node, list):
        return sorted(map(unordered, node), key=json.dumps)
    return node


@pytest.mark.parametrize("case", CASES)
def test_module_deploys_what_the_template_does(case: str, planned: dict[str, list[Any]]) -> None:
    template = deployed(case)
    kinds = {resource["Type"].removeprefix("AWS::") for resource in template.values()}
    assert unordered(as_cloudformation(planned[case])) == unordered({kind: of_type(template, kind) for kind in kinds})


def test_topic_for_findings_need_not_be_known_at_plan_time(planned: dict[str, list[Any]]) -> None:
    [run] = [it["change"] for it in planned["unknown_topic"] if it.get("index") == "run"]
    assert run["after_unknown"]["policy"]


@pytest.mark.parametrize("case", ["reviewed", "reviewed_verify"])
def test_module_tags_everything_that_takes_tags(case: str, planned: dict[str, list[Any]]) -> None:
    resources = [change["change"]["after"] for change in planned[case]]
    tags = [resource["tags"] for resource in resources if "tags" in resource]
    assert len(tags) > 15
    assert tags == [TAGS] * len(tags)
