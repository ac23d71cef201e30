"""Prints template.yaml as plain CloudFormation, for stackset.yaml to deploy in each account. Needs PyYAML.

A StackSet with service-managed permissions runs no transform, and gives every account and region the same parameters.
So what differs between the stacks is worked out in each: the bucket, the mode, and the ARNs that name its own place.
"""

import json
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).resolve().parent
Template = dict[str, Any]

# Lambda takes code and layers only from a bucket in its own region.
BUCKET = {"Fn::Sub": "${CodeBucketPrefix}-${AWS::Region}"}
LOCAL_ARNS = ["PermissionsBoundaryArn", "KmsKeyArn", "AlarmTopicArn", "FindingsTopicArn"]
# As many as the pattern of ReportAccounts admits.
MOST_REPORT_ACCOUNTS = 50
# The most conditions that one Fn::Or takes.
MOST_OPERANDS = 10


def load(path: Path) -> Template:
    template: Template = yaml.safe_load(path.read_text(encoding="utf-8"))
    return template


def field(parameter: str, separator: str, index: int) -> Template:
    """One field of a parameter's text. The text is padded, since Fn::Select fails on a list that is too short."""
    padded = {"Fn::Sub": "${" + parameter + "}" + separator * index}
    return {"Fn::Select": [index, {"Fn::Split": [separator, padded]}]}


def replaced(node: Any, old: Any, new: Any) -> Any:
    if node == old:
        return new
    if isinstance(node, dict):
        return {key: replaced(value, old, new) for key, value in node.items()}
    if isinstance(node, list):
        return [replaced(item, old, new) for item in node]
    return node


def take_code_from_buckets(template: Template) -> None:
    resources = template["Resources"]
    properties = resources["Function"]["Properties"]
    del properties["CodeUri"]
    properties["Code"] = {"S3Bucket": BUCKET, "S3Key": {"Ref": "CodeKey"}}
    resources["Function"] = {"Type": "AWS::Lambda::Function", "Properties": properties}
    resources["ConfigLayer"]["Properties"]["Content"]["S3Bucket"] = BUCKET
    template["Conditions"]["HasConfigLayer"] = {"Fn::Not": [{"Fn::Equals": [{"Ref": "ConfigKey"}, ""]}]}
    del template["Parameters"]["ConfigBucket"], template["Rules"]["BucketComesWithKey"]


def report_in_listed_accounts(template: Template) -> None:
    """A condition cannot search a list, so it compares the account with each place in it.

    Parameter overrides would not do: CloudFormation allows an organisational unit only one set of them.
    """
    matches = [
        {"Fn::Equals": [field("ReportAccounts", ",", index), {"Ref": "AWS::AccountId"}]}
        for index in range(MOST_REPORT_ACCOUNTS)
    ]
    groups = [{"Fn::Or": matches[start : start + MOST_OPERANDS]} for start in range(0, len(matches), MOST_OPERANDS)]
    conditions = template["Conditions"]
    conditions["IsReportAccount"] = {"Fn::Or": groups}
    conditions["Enforces"] = {"Fn::And": [conditions["Enforces"], {"Fn::Not": [{"Condition": "IsReportAccount"}]}]}


def fill_in_own_place(template: Template, parameter: str) -> None:
    """Makes * in the ARN's region or account stand for that of the stack."""
    fields = [field(parameter, ":", index) for index in range(6)]
    for index, own in ((3, "Region"), (4, "AccountId")):
        condition = f"{parameter}HasOwn{own}"
        template["Conditions"][condition] = {"Fn::Equals": [fields[index], "*"]}
        fields[index] = {"Fn::If": [condition, {"Ref": f"AWS::{own}"}, fields[index]]}
    for section in ("Resources", "Outputs"):
        template[section] = replaced(template[section], {"Ref": parameter}, {"Fn::Join": [":", fields]})


def main() -> None:
    template, stackset = load(HERE.parents[1] / "template.yaml"), load(HERE / "stackset.yaml")
    del template["Transform"]
    for name in ("CodeBucketPrefix", "CodeKey", "ReportAccounts", *LOCAL_ARNS):
        template["Parameters"][name] = stackset["Parameters"][name]

    take_code_from_buckets(template)
    report_in_listed_accounts(template)
    for name in LOCAL_ARNS:
        fill_in_own_place(template, name)
    print(json.dumps(template, indent=2))


if __name__ == "__main__":
    main()
