"""A cluster's network and EFS file systems on moto, made and read with boto3."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from harness import REGION, client

CLUSTER = "prod"
KINDS_BUT_EFS = ["s3files", "fsx_lustre", "fsx_ontap", "fsx_openzfs", "fsx_windows", "fsx_file_cache"]
"""For `ignore_kinds`: moto cannot list S3 Files or File Cache, and its FSx has no interfaces."""


def tags(pairs: list[dict[str, str]]) -> dict[str, str]:
    return {pair["Key"]: pair["Value"] for pair in pairs}


def tag_list(pairs: dict[str, str]) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in pairs.items()]


def mount_target_created(account: str, file_system: str, mount_target: str, **more: str) -> dict[str, Any]:
    """A synthetic EventBridge event. `more` goes into the call's reply."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": "AWS API Call via CloudTrail",
        "source": "aws.elasticfilesystem",
        "account": account,
        "time": now,
        "region": REGION,
        "resources": [],
        "detail": {
            "eventID": str(uuid.uuid4()),
            "eventTime": now,
            "eventSource": "elasticfilesystem.amazonaws.com",
            "eventName": "CreateMountTarget",
            "awsRegion": REGION,
            "userIdentity": {"type": "IAMUser", "arn": f"arn:aws:iam::{account}:user/terraform"},
            "requestParameters": {"fileSystemId": file_system},
            "responseElements": {"fileSystemId": file_system, "mountTargetId": mount_target, **more},
        },
    }


@dataclass(frozen=True)
class FileSystem:
    id: str
    vpc: str
    interfaces: dict[str, str]
    """By mount target."""

    def event(self, account: str) -> dict[str, Any]:
        mount_target, interface = next(iter(self.interfaces.items()))
        return mount_target_created(account, self.id, mount_target, networkInterfaceId=interface, vpcId=self.vpc)


class Network:
    """A new VPC with three subnets. Storage starts with the group `base`, and `nfs` is designated for it."""

    def __init__(self, url: str) -> None:
        self.ec2, self.efs = client("ec2", url), client("efs", url)
        self.vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.subnets = [
            self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=f"10.0.{n}.0/24", AvailabilityZone=REGION + zone)[
                "Subnet"
            ]["SubnetId"]
            for n, zone in enumerate("abc")
        ]
        self.base = self.group("base", {})
        self.nodes = self.group("nodes", {f"kubernetes.io/cluster/{CLUSTER}": "owned"})
        self.nfs = self.group("nfs", {"mountlink:storage-for": CLUSTER})
        rule = {"IpProtocol": "tcp", "FromPort": 2049, "ToPort": 2049, "UserIdGroupPairs": [{"GroupId": self.nodes}]}
        self.ec2.authorize_security_group_ingress(GroupId=self.nfs, IpPermissions=[rule])

    def group(self, name: str, its_tags: dict[str, str]) -> str:
        group: str = self.ec2.create_security_group(VpcId=self.vpc, GroupName=name, Description=name)["GroupId"]
        if its_tags:
            self.ec2.create_tags(Resources=[group], Tags=tag_list(its_tags))
        return group

    def file_system(self, mount_targets: int = 1) -> FileSystem:
        owned = tag_list({f"kubernetes.io/cluster/{CLUSTER}": "owned"})
        file_system = self.efs.create_file_system(CreationToken=str(uuid.uuid4()), Tags=owned)["FileSystemId"]
        made = [
            self.efs.create_mount_target(FileSystemId=file_system, SubnetId=subnet, SecurityGroups=[self.base])
            for subnet in self.subnets[:mount_targets]
        ]
        return FileSystem(file_system, self.vpc, {each["MountTargetId"]: each["NetworkInterfaceId"] for each in made})

    def mount_target_groups(self, mount_target: str) -> set[str]:
        return set(self.efs.describe_mount_target_security_groups(MountTargetId=mount_target)["SecurityGroups"])

    def interface(self, interface: str) -> tuple[set[str], dict[str, str]]:
        """Its groups and its tags."""
        [found] = self.ec2.describe_network_interfaces(NetworkInterfaceIds=[interface])["NetworkInterfaces"]
        return {group["GroupId"] for group in found["Groups"]}, tags(found["TagSet"])

    def file_system_tags(self, file_system: str) -> dict[str, str]:
        return tags(self.efs.list_tags_for_resource(ResourceId=file_system)["Tags"])
