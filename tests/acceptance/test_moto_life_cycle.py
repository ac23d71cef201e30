"""A cluster's first group and its teardown, with OpenTofu and the Lambda binary against moto. Needs tools.sh.

moto deletes a group that is in use, and has no CloudTrail. `Trail` adds both; its events are synthetic.
"""

import json
import os
import queue
import re
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import harness
import pytest
import sam
import tofu
from harness import REGION, Request, Response, client
from manual import code_blocks
from ministack.services.eventbridge import _matches_pattern as matches_pattern  # type: ignore[import-untyped]
from storage import KINDS_BUT_EFS, tag_list

ACCOUNT = "123456789012"
CONFIG = json.dumps({"ignore_kinds": KINDS_BUT_EFS})
PROVIDER = 'terraform {\n  required_providers {\n    aws = { source = "hashicorp/aws" }\n  }\n}\n'
CLUSTER = """
resource "aws_eks_cluster" "prod" {
  name     = "prod"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  vpc_config { subnet_ids = [var.subnet] }
}

resource "aws_instance" "node" {
  ami                    = "ami-12c6146b"
  instance_type          = "t3.small"
  subnet_id              = var.subnet
  vpc_security_group_ids = [var.nodes]
  tags                   = { "eks:cluster-name" = aws_eks_cluster.prod.name }
}
"""
IN_USE = (
    b"<Response><Errors><Error><Code>DependencyViolation</Code><Message>it has a dependent object</Message></Error>"
    b"</Errors><RequestID>1</RequestID></Response>"
)


class Trail:
    """Stands before moto, refuses to delete a group that is in use, and queues what the template's rules match."""

    def __init__(self, url: str) -> None:
        self.url, self.refusals = url, 0
        self.events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        known = {"AWS::Partition": "aws", "AWS::Region": REGION, "AWS::AccountId": ACCOUNT, "Role.Arn": "function"}
        known["Queue.Arn"] = "queue"
        rules = {name: it for name, it in sam.load()["Resources"].items() if "EventPattern" in it["Properties"]}
        deployed = sam.resolve(sam.load() | {"Resources": rules}, {"WhenClusterGone": "release"}, known)
        self.patterns = [json.dumps(it["Properties"]["EventPattern"]) for it in deployed.values()]

    def publish(self, service: str, name: str, **members: Any) -> None:
        detail = {"eventSource": f"{service}.amazonaws.com", "eventName": name, "userIdentity": {}, **members}
        kind, source = "AWS API Call via CloudTrail", f"aws.{service}"
        entry = {"Source": source, "DetailType": kind, "Detail": json.dumps(detail)}
        if any(matches_pattern(pattern, entry) for pattern in self.patterns):
            self.events.put({"detail-type": kind, "source": source, "detail": detail})

    def answer(self, request: Request) -> Response:
        form = dict(parse_qsl(request.body.decode()))
        if form.get("Action") == "DeleteSecurityGroup":
            interfaces = client("ec2", self.url).describe_network_interfaces()["NetworkInterfaces"]
            if any(group["GroupId"] == form["GroupId"] for it in interfaces for group in it["Groups"]):
                self.refusals += 1
                group = {"groupId": form["GroupId"]}
                self.publish(
                    "ec2", "DeleteSecurityGroup", errorCode="Client.DependencyViolation", requestParameters=group
                )
                return Response(400, {"content-type": "text/xml"}, IN_USE)
        response = harness.send(self.url, request)
        if request.method == "DELETE" and (name := re.fullmatch("/clusters/([^/?]+)", request.target)):
            self.publish("eks", "DeleteCluster", requestParameters={"name": name[1]})
        return response


@contextmanager
def function(url: str, events: queue.SimpleQueue[Any], log: Path) -> Iterator[None]:
    """The Lambda binary, which gets each event until it has finished with it."""
    in_hand: list[Any] = []

    def runtime_api(request: Request) -> Response:
        if request.target.endswith("/next"):
            in_hand[:] = [events.get()]
            headers = {
                "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
                "Lambda-Runtime-Deadline-Ms": str(int((time.time() + 60) * 1000)),
                "Lambda-Runtime-Invoked-Function-Arn": f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:mountlink",
            }
            return Response(200, headers, json.dumps(in_hand[0]).encode())
        if request.target.endswith("/error"):
            time.sleep(1)
            events.put(in_hand[0])
        return Response(202, {}, b"")

    with harness.serving(runtime_api) as api, log.open("wb") as output:
        variables = {
            "AWS_ENDPOINT_URL": url,
            "AWS_LAMBDA_RUNTIME_API": api.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": "mountlink",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "MOUNTLINK_CONFIG": CONFIG,
            "MOUNTLINK_WHEN_CLUSTER_GONE": "release",
        }
        with harness.running([harness.binary("mountlink-lambda")], variables, stdout=output, stderr=output):
            yield
    events.put({})


class Account:
    """A cluster with a node, made with OpenTofu, and a file system that has only the default group."""

    def __init__(self, url: str, directory: Path) -> None:
        self.url, self.directory = url, directory
        self.ec2, self.efs = client("ec2", url), client("efs", url)
        vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
        subnet = self.ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24")["Subnet"]["SubnetId"]
        nodes = self.ec2.create_security_group(VpcId=vpc, GroupName="nodes", Description="nodes")["GroupId"]
        [default] = self.groups("default", vpc)
        self.file_system = self.efs.create_file_system(CreationToken="data")["FileSystemId"]
        self.efs.create_mount_target(FileSystemId=self.file_system, SubnetId=subnet, SecurityGroups=[default])
        self.vpc = vpc

        inherited = {key: value for key, value in os.environ.items() if key.startswith(("TF_", "CHECKPOINT_", "GOGC"))}
        self.environment = inherited | harness.environment({"AWS_ENDPOINT_URL": url, "MOUNTLINK_CONFIG": CONFIG})
        self.environment["PATH"] = f"{harness.binary('mountlink').parent}:{self.environment['PATH']}"
        cluster = CLUSTER.replace("var.subnet", json.dumps(subnet)).replace("var.nodes", json.dumps(nodes))
        (directory / "main.tf").write_text(PROVIDER + cluster)
        tofu.init(directory)
        self.shell("tofu apply -auto-approve")

    def groups(self, name: str, vpc: str) -> list[str]:
        filters = [{"Name": "group-name", "Values": [name]}, {"Name": "vpc-id", "Values": [vpc]}]
        return [it["GroupId"] for it in self.ec2.describe_security_groups(Filters=filters)["SecurityGroups"]]

    def shell(self, script: str) -> str:
        result = subprocess.run(
            ["sh", "-e", "-c", script],
            cwd=self.directory,
            env=self.environment,
            input="yes\n",
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def verdict(self) -> str:
        answer = self.shell(f"mountlink explain {self.file_system} --cluster prod --output json || true")
        return str(json.loads(answer)["reachable"])

    def take_first_steps(self) -> None:
        """Runs the commands of the manual. boto3 stands in for the one of the AWS command line."""
        steps = code_blocks("getting-started/first-steps-aws.md", "Make it mount")
        commands = "".join(steps).replace("fs-0a1b", self.file_system).splitlines()
        assert len(commands) == 5
        for command in commands:
            if tag := re.match(r"aws efs tag-resource --resource-id (\S+) --tags Key=(\S+),Value=(\S+)", command):
                self.efs.tag_resource(ResourceId=tag[1], Tags=tag_list({tag[2]: tag[3]}))
            else:
                self.shell(command)


def test_from_no_group_to_a_mount_and_on_to_a_teardown_that_needs_nobody(tmp_path: Path) -> None:
    with harness.moto() as moto, harness.serving((trail := Trail(moto)).answer) as url:
        account = Account(url, tmp_path)
        assert account.verdict() == "no"
        account.take_first_steps()
        assert account.verdict() == "yes"
        account.shell("tofu fmt -check storage-group.tf")

        [group] = account.groups("prod-efs-storage", account.vpc)
        log = tmp_path / "function.log"

        def outcomes() -> list[tuple[str, str | None]]:
            lines = [json.loads(line) for line in log.read_text().splitlines()]
            return [(it["status"], it["reason"]) for it in lines if "status" in it]

        with function(url, trail.events, log):
            # Somebody tries to delete the group of a cluster that is alive.
            trail.publish("ec2", "DeleteSecurityGroup", errorCode="Client.UnauthorizedOperation")
            with pytest.raises(account.ec2.exceptions.ClientError, match="DependencyViolation"):
                account.ec2.delete_security_group(GroupId=group)
            assert harness.eventually("an outcome", outcomes) == [("skipped", "cluster_alive")]
            assert account.verdict() == "yes"

            account.shell("tofu destroy -auto-approve")
            assert trail.refusals > 1
            assert outcomes().count(("changed", None)) == 1
        assert account.groups("prod-efs-storage", account.vpc) == []
