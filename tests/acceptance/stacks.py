"""Deploys template.yaml on ministack, with the real function, and writes events for it."""

import io
import json
import uuid
import zipfile
from datetime import UTC, datetime
from typing import Any

import harness
import sam
from harness import client


def upload(ministack: str, key: str, name: str, content: bytes) -> None:
    """Puts a zip of one executable file in the bucket `code`."""
    package, entry = io.BytesIO(), zipfile.ZipInfo(name)
    entry.external_attr = 0o755 << 16
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    s3 = client("s3", ministack)
    s3.create_bucket(Bucket="code")
    s3.put_object(Bucket="code", Key=key, Body=package.getvalue())


def packaged(ministack: str) -> str:
    """Uploads the function, and gives the template that names it."""
    upload(ministack, "function.zip", "bootstrap", harness.binary("mountlink-lambda").read_bytes())
    return json.dumps(sam.transform("s3://code/function.zip"))


def deploy(ministack: str, template: str, **parameters: str) -> dict[str, str]:
    """The stack's outputs."""
    cloudformation, name = client("cloudformation", ministack), parameters["Name"]
    cloudformation.create_stack(
        StackName=name,
        TemplateBody=template,
        Capabilities=["CAPABILITY_IAM"],
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
    )
    cloudformation.get_waiter("stack_create_complete").wait(StackName=name, WaiterConfig={"Delay": 1})
    [stack] = cloudformation.describe_stacks(StackName=name)["Stacks"]
    return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}


def api_call(account: str, service: str, name: str, parameters: Any, reply: Any = None) -> dict[str, Any]:
    """A synthetic EventBridge event for a call that the user `terraform` has just made, in CloudTrail's shape."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "synthetic": True,
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": "AWS API Call via CloudTrail",
        "source": f"aws.{service}",
        "account": account,
        "time": now,
        "region": harness.REGION,
        "resources": [],
        "detail": {
            "eventID": str(uuid.uuid4()),
            "eventTime": now,
            "eventSource": f"{service}.amazonaws.com",
            "eventName": name,
            "awsRegion": harness.REGION,
            "userIdentity": {"type": "IAMUser", "arn": f"arn:aws:iam::{account}:user/terraform"},
            "requestParameters": parameters,
            "responseElements": reply,
            "readOnly": False,
            "eventCategory": "Management",
        },
    }


def logged(logs: Any, stack: dict[str, str], text: str) -> list[Any]:
    """The lines of the function's log that hold a text."""
    entries = logs.filter_log_events(logGroupName=stack["LogGroupName"])["events"]
    return [json.loads(line) for entry in entries for line in entry["message"].splitlines() if text in line]


def is_empty(sqs: Any, url: str) -> bool:
    counts = [f"ApproximateNumberOfMessages{which}" for which in ("", "NotVisible", "Delayed")]
    return set(sqs.get_queue_attributes(QueueUrl=url, AttributeNames=counts)["Attributes"].values()) == {"0"}
