"""The AWS trial works as its README says, with OpenTofu and the Lambda binary against moto. Needs tools.sh.

The tools have no AWS command line, so boto3 reads the groups, and `check-interface` is only linted.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import harness
import runtime_api
import tofu
from harness import Request, Response, client
from storage import KINDS_BUT_EFS, mount_target_created, tags
from test_moto_life_cycle import ACCOUNT, Trail

EXAMPLE = harness.ROOT / "infra/aws/examples/trial"
SWEEP = {"detail-type": "Scheduled Event", "source": "aws.events", "detail": {}}
FINDINGS = ("Refused", "Failed", "PortsClosed", "Unreachable", "DriverWithoutOwner", "SweepFindings")


class Deployment:
    """The function in one mode, with `verify` on, and the queue to which a sweep sends its parts."""

    def __init__(self, url: str, mode: str, stack: ExitStack) -> None:
        self.sqs = client("sqs", url)
        self.queue = self.sqs.create_queue(QueueName=mode)["QueueUrl"]
        config = json.dumps({"mode": mode, "verify": True, "ignore_kinds": KINDS_BUT_EFS})
        variables = {"AWS_ENDPOINT_URL": url, "MOUNTLINK_QUEUE_URL": self.queue, "MOUNTLINK_CONFIG": config}
        command = [harness.binary("mountlink-lambda")]
        self.function = stack.enter_context(runtime_api.started(command, variables, ACCOUNT))

    def deliver(self, event: Any) -> None:
        self.function.invoke(event)
        while messages := self.sqs.receive_message(QueueUrl=self.queue).get("Messages"):
            [message] = messages
            self.sqs.delete_message(QueueUrl=self.queue, ReceiptHandle=message["ReceiptHandle"])
            record = {"eventSource": "aws:sqs", "messageId": "1", "receiptHandle": "1", "body": message["Body"]}
            self.function.invoke({"Records": [record]})

    def assert_quiet_with(self, status: str) -> None:
        lines = [json.loads(line) for line in self.function.log().splitlines()]
        outcomes = [it for it in lines if "status" in it]
        assert [it["status"] for it in outcomes if it["event_id"]][-1] == status, outcomes
        assert [warning for it in outcomes for warning in it["warnings"]] == []
        metrics = Counter(name for it in lines if "_aws" in it for name, value in it.items() if value)
        assert metrics["Sweeps"] == 1
        assert [name for name in FINDINGS if metrics[name]] == []


class Account:
    """Stands before moto, and hands each event to the functions before the call that caused it returns."""

    def __init__(self, url: str, deployments: list[Deployment]) -> None:
        self.trail, self.deployments = Trail(url), deployments

    def answer(self, request: Request) -> Response:
        call = request.method, request.target.removeprefix("/2015-02-01/").split("/")[0]
        # Whatever does not wait for these two calls overtakes them.
        if call == ("DELETE", "mount-targets") or b"Action=AuthorizeSecurityGroupIngress" in request.body:
            time.sleep(5)
        response = self.trail.answer(request)
        events: list[Any] = []
        if call == ("POST", "file-systems"):
            event = mount_target_created(ACCOUNT, json.loads(response.body)["FileSystemId"], "")
            event["detail"]["eventName"] = "CreateFileSystem"
            events = [event]
        if call == ("POST", "mount-targets"):
            made = json.loads(response.body)
            events = [mount_target_created(ACCOUNT, made["FileSystemId"], made["MountTargetId"]), SWEEP]
        try:
            for deployment, event in itertools.product(self.deployments, events):
                deployment.deliver(event)
        except runtime_api.NoReplyError as error:  # The provider would retry a broken connection for many minutes.
            return Response(400, {}, json.dumps({"Message": str(error)}).encode())
        return response


def run_from_readme(command: str, directory: Path, url: str) -> str:
    assert re.search(rf"(?m)^{command}$", (EXAMPLE / "README.md").read_text())
    inherited = {key: value for key, value in os.environ.items() if key.startswith(("TF_", "CHECKPOINT_", "GOGC"))}
    variables = inherited | harness.environment({"AWS_ENDPOINT_URL": url, "TF_CLI_ARGS": "-no-color"})
    result = subprocess.run(
        command.split(), cwd=directory, env=variables, input="yes\n", capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_passes_the_linters() -> None:
    tofu.check(EXAMPLE, "tofu", "fmt", "-no-color", "-check", "-diff")
    tofu.check(EXAMPLE, "tflint", "--no-color")
    tofu.check(EXAMPLE, "shellcheck", "check-interface")


def test_gets_its_group_with_no_finding_and_no_drift_and_leaves_nothing(tmp_path: Path) -> None:
    for file in EXAMPLE.glob("*.tf"):
        shutil.copy(file, tmp_path)
    tofu.init(tmp_path)

    with harness.moto() as moto, ExitStack() as stack:
        reporting, enforcing = Deployment(moto, "report", stack), Deployment(moto, "enforce", stack)
        account = Account(moto, [reporting, enforcing])
        url = stack.enter_context(harness.serving(account.answer))
        ec2, efs = client("ec2", moto), client("efs", moto)

        def everything() -> list[Any]:
            return [
                ec2.describe_vpcs()["Vpcs"],
                ec2.describe_subnets()["Subnets"],
                ec2.describe_network_interfaces()["NetworkInterfaces"],
                [it for it in ec2.describe_security_groups()["SecurityGroups"] if it["GroupName"] != "default"],
                efs.describe_file_systems()["FileSystems"],
            ]

        before = everything()
        run_from_readme("tofu apply", tmp_path, url)
        [interface] = ec2.describe_network_interfaces()["NetworkInterfaces"]
        assert sorted(it["GroupName"] for it in interface["Groups"]) == ["default", "mountlink-trial-nfs"]
        [file_system] = efs.describe_file_systems()["FileSystems"]
        assert tags(file_system["Tags"])["mountlink:result:owners"] == "mountlink-trial"

        assert "No changes." in run_from_readme("tofu plan", tmp_path, url)

        run_from_readme("tofu destroy", tmp_path, url)
        assert account.trail.refusals == 0
        assert everything() == before

        reporting.assert_quiet_with("planned")
        enforcing.assert_quiet_with("changed")
