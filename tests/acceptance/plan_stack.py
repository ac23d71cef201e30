"""A small stack that OpenTofu keeps on moto, and the edits with which a check changes it. Needs tools.sh.

`prod` has a node in each of two zones, and `dev` has one. The file systems let them in by each form of rule:

| Storage | Owner | Rule                                                                             |
|---------|-------|----------------------------------------------------------------------------------|
| orders  | prod  | aws_vpc_security_group_ingress_rule, in a module                                 |
| archive | dev   | the same module, in one zone of a peered VPC                                     |
| uploads | prod  | inline in aws_security_group; it also has a policy                               |
| reports | prod  | aws_security_group_rule, by a prefix list                                        |
| legacy  | prod  | none, until `mountlink apply` attaches a group                                   |
| scratch |       | inline in aws_default_security_group, for the whole VPC, so `dev` mounts it, too |
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import tofu
from storage import KINDS_BUT_EFS

Blocks = dict[str, str]
"""The root module's blocks of HCL, by address."""
Edit = Callable[[Blocks], object]

MODULE = """
variable "name" {}
variable "owner" {}
variable "vpc" {}
variable "subnets" {}
variable "clients" {}
variable "group_name" { default = "nfs" }
variable "port" { default = 2049 }

locals {
  tags = { Name = var.name, "mountlink:cluster" = var.owner }
}

resource "aws_efs_file_system" "this" {
  tags = local.tags
}

resource "aws_security_group" "this" {
  name   = "${var.name}-${var.group_name}"
  vpc_id = var.vpc
  lifecycle { create_before_destroy = true }
}

resource "aws_vpc_security_group_ingress_rule" "client" {
  for_each                     = var.clients
  security_group_id            = aws_security_group.this.id
  referenced_security_group_id = each.value
  ip_protocol                  = "tcp"
  from_port                    = var.port
  to_port                      = var.port
}

resource "aws_efs_mount_target" "this" {
  for_each        = var.subnets
  file_system_id  = aws_efs_file_system.this.id
  subnet_id       = each.value
  security_groups = [aws_security_group.this.id]
}

output "group" { value = aws_security_group.this.id }
"""


def block(address: str, *lines: str) -> Blocks:
    """A block with these lines. Its address is as in a plan: `aws_vpc.main`, `module.orders` or `data.TYPE.NAME`."""
    words = address.split(".")
    kind, *labels = words if words[0] in ("module", "data") else ["resource", *words]
    return {address: "\n".join([f"{kind} {' '.join(map(json.dumps, labels))} {{", *lines, "}\n"])}


def nested(name: str, *lines: str) -> str:
    return "\n".join([f"{name} {{", *lines, "}"])


def tcp(port: int, key: str = "protocol") -> str:
    return f'{key} = "tcp"\nfrom_port = {port}\nto_port = {port}'


def acl_entry(direction: str, number: int, action: str, cidr: str = "0.0.0.0/0", port: int | None = None) -> str:
    ports = tcp(port) if port else EVERYTHING
    return nested(direction, f"rule_no = {number}", f'action = "{action}"', f'cidr_block = "{cidr}"', ports)


def group(name: str, *lines: str) -> Blocks:
    return block(f"aws_security_group.{name}", f'name = "{name}"', IN_MAIN, *lines)


def subnets(name: str, vpc: str, prefix: str) -> Blocks:
    return block(
        f"aws_subnet.{name}",
        "for_each = local.zones",
        f"vpc_id = aws_vpc.{vpc}.id",
        f'cidr_block = "{prefix}${{each.value}}.0/24"',
        f'availability_zone = "{harness.REGION}${{each.key}}"',
    )


def nodes(cluster: str, zones: str) -> Blocks:
    return block(
        f"aws_instance.{cluster}",
        f"for_each = toset({json.dumps(list(zones))})",
        'ami = "ami-12c6146b"',
        'instance_type = "t3.small"',
        f"subnet_id = aws_subnet.{cluster}[each.key].id",
        f"vpc_security_group_ids = [aws_security_group.{cluster}.id]",
        f'tags = {{ "kubernetes.io/cluster/{cluster}" = "owned" }}',
    )


def file_system(name: str, its_group: str, owner: str | None = "prod") -> Blocks:
    tags = {"Name": name} | ({"mountlink:cluster": owner} if owner else {})
    return block(f"aws_efs_file_system.{name}", f"tags = {json.dumps(tags)}") | block(
        f"aws_efs_mount_target.{name}",
        "for_each = local.zones",
        f"file_system_id = aws_efs_file_system.{name}.id",
        "subnet_id = aws_subnet.storage[each.key].id",
        f"security_groups = [{its_group}.id]",
    )


def module(name: str, owner: str, vpc: str, its_subnets: str) -> Blocks:
    return block(
        f"module.{name}",
        'source = "./storage"',
        f'name = "{name}"',
        f"vpc = aws_vpc.{vpc}.id",
        f'owner = "{owner}"',
        f"subnets = {its_subnets}",
        f"clients = {{ {owner} = aws_security_group.{owner}.id }}",
    )


IN_MAIN = "vpc_id = aws_vpc.main.id"
EVERYTHING = 'protocol = "-1"\nfrom_port = 0\nto_port = 0'
ALL_EGRESS = nested("egress", EVERYTHING, 'cidr_blocks = ["0.0.0.0/0"]')
OPEN_ACL = f"{acl_entry('ingress', 100, 'allow')}\n{acl_entry('egress', 100, 'allow')}"
BY_PEERING = "vpc_peering_connection_id = aws_vpc_peering_connection.far.id"
ROUTE_BACK = nested("route", 'cidr_block = "10.0.0.0/16"', BY_PEERING)

START: Blocks = {
    "terraform": nested("terraform", nested("required_providers", 'aws = { source = "hashicorp/aws" }')) + "\n",
    "locals": "locals {\nzones = { a = 1, b = 2 }\n}\n",
    **block("aws_vpc.main", 'cidr_block = "10.0.0.0/16"', "enable_dns_hostnames = true"),
    **block("aws_vpc.far", 'cidr_block = "10.1.0.0/16"'),
    **subnets("prod", "main", "10.0."),
    **subnets("dev", "main", "10.0.1"),
    **subnets("storage", "main", "10.0.2"),
    **subnets("far", "far", "10.1."),
    **block("aws_vpc_peering_connection.far", IN_MAIN, "peer_vpc_id = aws_vpc.far.id", "auto_accept = true"),
    **block("aws_route_table.dev", IN_MAIN),
    **block(
        "aws_route.to_far",
        "route_table_id = aws_route_table.dev.id",
        'destination_cidr_block = "10.1.0.0/16"',
        BY_PEERING,
    ),
    **block(
        "aws_route_table_association.dev",
        "for_each = local.zones",
        "subnet_id = aws_subnet.dev[each.key].id",
        "route_table_id = aws_route_table.dev.id",
    ),
    **block("aws_default_route_table.far", "default_route_table_id = aws_vpc.far.default_route_table_id", ROUTE_BACK),
    **block(
        "aws_default_network_acl.main",
        "default_network_acl_id = aws_vpc.main.default_network_acl_id",
        OPEN_ACL,
        "lifecycle { ignore_changes = [subnet_ids] }",
    ),
    **group("prod"),
    **block(
        "aws_vpc_security_group_egress_rule.prod",
        "security_group_id = aws_security_group.prod.id",
        tcp(2049, "ip_protocol"),  # moto cannot update a rule that has no ports
        'cidr_ipv4 = "0.0.0.0/0"',
    ),
    **group("dev", ALL_EGRESS),
    **nodes("prod", "ab"),
    **nodes("dev", "a"),
    **module("orders", "prod", "main", "{ for zone, it in aws_subnet.storage : zone => it.id }"),
    **module("archive", "dev", "far", '{ a = aws_subnet.far["a"].id }'),
    **group("uploads", nested("ingress", tcp(2049), "security_groups = [aws_security_group.prod.id]")),
    **file_system("uploads", "aws_security_group.uploads"),
    **block(
        "data.aws_iam_policy_document.uploads",
        nested(
            "statement",
            'effect = "Allow"',
            'actions = ["elasticfilesystem:ClientMount", "elasticfilesystem:ClientWrite"]',
            "resources = [aws_efs_file_system.uploads.arn]",
            nested("principals", 'type = "AWS"', 'identifiers = ["*"]'),
        ),
    ),
    **block(
        "aws_efs_file_system_policy.uploads",
        "file_system_id = aws_efs_file_system.uploads.id",
        "policy = data.aws_iam_policy_document.uploads.json",
    ),
    **block(
        "aws_ec2_managed_prefix_list.prod",
        'name = "prod"',
        'address_family = "IPv4"',
        "max_entries = 5",
        'entry { cidr = "10.0.1.0/24" }',
        'entry { cidr = "10.0.2.0/24" }',
    ),
    **group("reports"),
    **block(
        "aws_security_group_rule.reports",
        "security_group_id = aws_security_group.reports.id",
        'type = "ingress"',
        tcp(2049),
        "prefix_list_ids = [aws_ec2_managed_prefix_list.prod.id]",
    ),
    **file_system("reports", "aws_security_group.reports"),
    **group("closed"),
    **group(
        "prod_storage",
        nested("ingress", tcp(2049), "security_groups = [aws_security_group.prod.id]"),
        'tags = { "mountlink:storage-for" = "prod" }',
    ),
    **file_system("legacy", "aws_security_group.closed"),
    **block("aws_default_security_group.main", IN_MAIN, nested("ingress", tcp(2049), 'cidr_blocks = ["10.0.0.0/16"]')),
    **file_system("scratch", "aws_default_security_group.main", owner=None),
}


def put(blocks: Blocks) -> Edit:
    return lambda stack: stack.update(blocks)


def drop(*addresses: str) -> Edit:
    return lambda stack: [stack.pop(address) for address in addresses]


def restore(*addresses: str) -> Edit:
    return put({address: START[address] for address in addresses})


def swap(address: str, old: str, new: str) -> Edit:
    def edit(stack: Blocks) -> None:
        assert stack[address].count(old) == 1, f"{address} has {old} {stack[address].count(old)} times"
        stack[address] = stack[address].replace(old, new)

    return edit


def extend(address: str, *lines: str) -> Edit:
    return lambda stack: stack.update({address: re.sub(r"}\n\Z", "\n".join([*lines, "}\n"]), stack[address])})


class Stack:
    def __init__(self, url: str, directory: Path) -> None:
        self.url, self.directory, self.blocks = url, directory, dict(START)
        config = json.dumps({"ignore_kinds": KINDS_BUT_EFS, "sweep_calls_per_second": 1000})
        self.variables = {"AWS_ENDPOINT_URL": url, "MOUNTLINK_CONFIG": config}
        (directory / "storage").mkdir()
        (directory / "storage/main.tf").write_text(MODULE)
        self.write()
        tofu.init(directory)
        self.tofu("apply", "-auto-approve", "-parallelism=50")
        self.name_archive_in_main_vpc()

    def write(self) -> None:
        (self.directory / "main.tf").write_text("\n".join(self.blocks.values()))

    def tofu(self, command: str, *arguments: str) -> str:
        return tofu.check(
            self.directory, "env", f"AWS_ENDPOINT_URL={self.url}", "tofu", command, "-no-color", *arguments
        )

    def name_archive_in_main_vpc(self) -> None:
        """With boto3, since the provider waits half a minute for each change in Route 53."""
        efs, route53 = harness.client("efs", self.url), harness.client("route53", self.url)
        [archive] = [it["FileSystemId"] for it in efs.describe_file_systems()["FileSystems"] if it["Name"] == "archive"]
        address = efs.describe_mount_targets(FileSystemId=archive)["MountTargets"][0]["IpAddress"]
        main = [{"Name": "cidr", "Values": ["10.0.0.0/16"]}]
        [vpc] = harness.client("ec2", self.url).describe_vpcs(Filters=main)["Vpcs"]
        name = f"{archive}.efs.{harness.REGION}.amazonaws.com"
        zone = route53.create_hosted_zone(
            Name=name,
            CallerReference=name,
            VPC={"VPCRegion": harness.REGION, "VPCId": vpc["VpcId"]},
            HostedZoneConfig={"PrivateZone": True},
        )
        record = {"Name": name, "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": address}]}
        changes = [{"Action": "CREATE", "ResourceRecordSet": record}]
        route53.change_resource_record_sets(HostedZoneId=zone["HostedZone"]["Id"], ChangeBatch={"Changes": changes})

    def plan(self, *edits: Edit) -> Path:
        """Saves the plan as `plan.bin`, and returns the file with its JSON."""
        for edit in edits:
            edit(self.blocks)
        self.write()
        self.tofu("plan", "-out=plan.bin", "-parallelism=50")
        file = self.directory / "plan.json"
        file.write_text(self.tofu("show", "-json", "plan.bin"))
        return file

    def apply(self) -> None:
        self.tofu("apply", "-parallelism=50", "plan.bin")

    def audit(self) -> dict[str, Any]:
        """By the storage's name."""
        return {line["name"]: line for line in harness.outcomes(self.variables, "audit")}
