"""Changes to the stack of plan_stack.py. Each starts from where the one before it ended."""

from collections.abc import Sequence
from dataclasses import dataclass

from plan_stack import (
    ALL_EGRESS,
    BY_PEERING,
    IN_MAIN,
    OPEN_ACL,
    ROUTE_BACK,
    Edit,
    acl_entry,
    block,
    drop,
    extend,
    file_system,
    group,
    nested,
    put,
    restore,
    swap,
    tcp,
)


@dataclass(frozen=True)
class Change:
    """`breaks`, `opens` and `unclear` name storage, with spaces between. For the rest, the plan must be clear."""

    name: str
    edits: Sequence[Edit]
    breaks: str = ""
    opens: str = ""
    unclear: str = ""
    worsens: str = ""
    """Storage that an owner cannot mount already, and that more of its nodes cannot mount afterwards."""
    cause: str = ""
    """Each finding must name this resource, or an instance of it."""
    attach_first: str = ""
    """Storage on which `mountlink apply` runs before the plan is made."""


def rule(name: str, on: str, peer: str, port: int = 2049) -> Edit:
    address = f"aws_vpc_security_group_ingress_rule.{name}"
    return put(block(address, f"security_group_id = {on}", peer, tcp(port, "ip_protocol")))


def acl_rule(name: str, number: int, action: str, ports: str, is_egress: bool = False) -> Edit:
    lines = [f"rule_number = {number}", f'rule_action = "{action}"', f"egress = {str(is_egress).lower()}", ports]
    acl = "network_acl_id = aws_network_acl.far.id"
    return put(block(f"aws_network_acl_rule.{name}", acl, 'cidr_block = "0.0.0.0/0"', *lines))


PROD, DEV = "aws_security_group.prod.id", "aws_security_group.dev.id"
IN_FAR = "vpc_id = aws_vpc.far.id"
NEAR = "orders uploads reports legacy scratch"
"""The storage in the nodes' VPC."""
DEFAULT_ACL = "aws_default_network_acl.main"
PREFIX_LIST = "aws_ec2_managed_prefix_list.prod"
PEERING = "aws_vpc_peering_connection.far"
POLICY = "aws_efs_file_system_policy.uploads"
DOCUMENT = "data.aws_iam_policy_document.uploads"
ORDERS_RULE = "module.orders.aws_vpc_security_group_ingress_rule.client"

GROUPS = [
    Change(
        "Terraform takes off the group that mountlink attached",
        [],
        attach_first="legacy",
        breaks="legacy",
        cause="aws_efs_mount_target.legacy",
    ),
    Change(
        "the mount targets list that group",
        [swap("aws_efs_mount_target.legacy", "closed.id", "closed.id, aws_security_group.prod_storage.id")],
    ),
    Change(
        "tags, a description, a topic and a rule for SSH",
        [
            extend("aws_subnet.storage", 'tags = { team = "data" }'),
            extend("aws_security_group.prod", 'tags = { team = "platform" }'),
            swap("aws_security_group.uploads", "ingress {", 'ingress {\ndescription = "NFS"'),
            put(block("aws_sns_topic.alerts", 'name = "alerts"')),
            rule("ssh", "module.orders.group", 'cidr_ipv4 = "10.0.0.0/8"', port=22),
        ],
    ),
    Change(
        "a module's rule gets another port",
        [extend("module.orders", "port = 2050")],
        breaks="orders",
        cause=ORDERS_RULE,
    ),
    Change(
        "the port is put right, and the module's group is replaced",
        [restore("module.orders"), extend("module.orders", 'group_name = "efs"')],
        unclear="orders",
        cause="module.orders.aws_efs_mount_target.this",
    ),
    Change(
        "dev joins a module's clients",
        [swap("module.orders", "clients = {", f"clients = {{ dev = {DEV},")],
        opens="orders",
        cause=f'{ORDERS_RULE}["dev"]',
    ),
    Change(
        "a module's rules give way to one of the older form",
        [
            swap("module.orders", f"dev = {DEV}, prod = {PROD}", ""),
            put(
                block(
                    "aws_security_group_rule.orders",
                    "security_group_id = module.orders.group",
                    'type = "ingress"',
                    tcp(2049),
                    'cidr_blocks = ["10.0.1.0/24", "10.0.2.0/24"]',
                )
            ),
        ],
    ),
    Change(
        "a rule of the older form is deleted",
        [drop("aws_security_group_rule.orders")],
        breaks="orders",
        cause="aws_security_group_rule.orders",
    ),
    Change(
        "the module's rule returns, and an inline rule names dev in place of prod",
        [
            swap("module.orders", "clients = {", f"clients = {{ prod = {PROD}"),
            swap("aws_security_group.uploads", PROD, DEV),
        ],
        breaks="uploads",
        opens="uploads",
        cause="aws_security_group.uploads",
    ),
    Change(
        "the mount targets move to a new group with a new rule",
        [
            put(group("fresh")),
            rule("fresh", "aws_security_group.fresh.id", f"referenced_security_group_id = {PROD}"),
            swap("aws_efs_mount_target.uploads", "aws_security_group.uploads", "aws_security_group.fresh"),
        ],
    ),
    Change(
        "the default group stops admitting dev to storage with no owner",
        [swap("aws_default_security_group.main", "10.0.0.0/16", "10.0.0.0/22")],
        breaks="scratch",
        cause="aws_default_security_group.main",
    ),
    Change(
        "a prefix list loses a zone",
        [swap(PREFIX_LIST, 'entry { cidr = "10.0.2.0/24" }', "")],
        breaks="reports",
        cause=PREFIX_LIST,
    ),
    Change(
        "an entry of its own adds that zone, and dev",
        [
            extend(PREFIX_LIST, "lifecycle { ignore_changes = [entry] }"),
            put(
                block(
                    "aws_ec2_managed_prefix_list_entry.wide",
                    f"prefix_list_id = {PREFIX_LIST}.id",
                    'cidr = "10.0.0.0/20"',
                )
            ),
        ],
        opens="reports",
        cause="aws_ec2_managed_prefix_list_entry.wide",
    ),
    Change(
        "the mount targets move to a new group for HTTPS",
        [
            put(group("web", nested("ingress", tcp(443), 'cidr_blocks = ["10.0.0.0/16"]'))),
            swap("aws_efs_mount_target.reports", "aws_security_group.reports", "aws_security_group.web"),
        ],
        breaks="reports",
        unclear="reports",
        cause="aws_efs_mount_target.reports",
    ),
    Change(
        "that group opens NFS to the internet",
        [extend("aws_security_group.web", nested("ingress", tcp(2049), 'cidr_blocks = ["0.0.0.0/0"]'))],
        opens="reports",
        cause="aws_security_group.web",
    ),
    Change(
        "the nodes' egress is narrowed to one zone of the storage",
        [swap("aws_vpc_security_group_egress_rule.prod", "0.0.0.0/0", "10.0.21.0/24")],
        breaks=NEAR,
        cause="aws_vpc_security_group_egress_rule.prod",
    ),
    Change(
        "the nodes get a second, new group that allows all egress",
        [put(group("next", ALL_EGRESS)), swap("aws_instance.prod", PROD, f"{PROD}, aws_security_group.next.id")],
        unclear="orders uploads legacy",
        cause="aws_instance.prod",
    ),
]

ACLS = [
    Change(
        "the default ACL denies NFS from one zone",
        [extend(DEFAULT_ACL, acl_entry("ingress", 50, "deny", "10.0.2.0/24", 2049))],
        breaks=NEAR,
        cause=DEFAULT_ACL,
    ),
    Change(
        "a new ACL that allows everything takes the storage's subnets",
        [put(block("aws_network_acl.storage", IN_MAIN, "subnet_ids = values(aws_subnet.storage)[*].id", OPEN_ACL))],
    ),
    Change(
        "a new ACL with no entry is associated with a subnet",
        [
            put(block("aws_network_acl.far", IN_FAR)),
            put(
                block(
                    "aws_network_acl_association.far",
                    "network_acl_id = aws_network_acl.far.id",
                    'subnet_id = aws_subnet.far["a"].id',
                )
            ),
        ],
        breaks="archive",
        cause="aws_network_acl.far",
    ),
    Change(
        "rules of their own let NFS and its replies through",
        [
            acl_rule("nfs", 100, "allow", tcp(2049)),
            acl_rule("replies", 100, "allow", 'protocol = "tcp"\nfrom_port = 1024\nto_port = 65535', is_egress=True),
        ],
    ),
    Change(
        "the rule for the replies is deleted",
        [drop("aws_network_acl_rule.replies")],
        breaks="archive",
        cause="aws_network_acl_rule.replies",
    ),
    Change(
        "that ACL is deleted, so the default one applies again",
        [drop("aws_network_acl.far", "aws_network_acl_association.far", "aws_network_acl_rule.nfs")],
    ),
    Change(
        "an ACL gives a subnet back to the default one, which denies NFS",
        [swap("aws_network_acl.storage", "values(aws_subnet.storage)[*].id", '[aws_subnet.storage["a"].id]')],
        breaks=NEAR,
        cause="aws_network_acl.storage",
    ),
    Change("the default ACL denies only SSH", [swap(DEFAULT_ACL, tcp(2049), tcp(22))]),
]

ROUTES = [
    Change("the peering is replaced", [swap(PEERING, f"{IN_MAIN}\npeer_{IN_FAR}", f"{IN_FAR}\npeer_{IN_MAIN}")]),
    Change("a route is deleted", [drop("aws_route.to_far")], breaks="archive", cause="aws_route.to_far"),
    Change(
        "the nodes' subnets move to a new table with an inline route",
        [
            put(block("aws_route_table.next", IN_MAIN, nested("route", 'cidr_block = "10.1.0.0/16"', BY_PEERING))),
            swap("aws_route_table_association.dev", "aws_route_table.dev", "aws_route_table.next"),
        ],
    ),
    Change(
        "the associations are deleted, so the main table applies",
        [drop("aws_route_table_association.dev")],
        breaks="archive",
        cause="aws_route_table_association.dev",
    ),
    Change(
        "the new table becomes the main one",
        [put(block("aws_main_route_table_association.main", IN_MAIN, "route_table_id = aws_route_table.next.id"))],
    ),
    Change(
        "the peering is deleted with its routes",
        [
            drop(PEERING),
            put(block("aws_route_table.next", IN_MAIN, "route = []")),
            swap("aws_default_route_table.far", ROUTE_BACK, "route = []"),
        ],
        breaks="archive",
        cause=PEERING,
    ),
]

STORAGE = [
    Change(
        "a tag on a file system defers its policy, and new storage comes",
        [
            swap("aws_efs_file_system.uploads", "tags = {", 'tags = {"team": "web", '),
            put(file_system("new", "aws_security_group.closed")),
        ],
    ),
    Change(
        "a deferred policy denies the mount",
        [swap("aws_efs_file_system.uploads", '"web"', '"media"'), swap(DOCUMENT, "Allow", "Deny")],
        breaks="uploads",
        cause=POLICY,
    ),
    Change(
        "the policy is deleted, and a mount target moves within its zone",
        [
            drop(POLICY, DOCUMENT),
            swap(
                "aws_efs_mount_target.legacy",
                "aws_subnet.storage[each.key]",
                '(each.key == "a" ? aws_subnet.dev : aws_subnet.storage)[each.key]',
            ),
        ],
    ),
    Change(
        "a zone loses its mount target",
        [swap("aws_efs_mount_target.legacy", "local.zones", "{ a = 1 }")],
        breaks="legacy",
        cause='aws_efs_mount_target.legacy["b"]',
    ),
    Change(
        "a tag gives storage to a cluster that cannot mount it",
        [swap("aws_efs_file_system.uploads", '"prod"', '"dev"')],
        opens="uploads",
        cause="aws_efs_file_system.uploads",
    ),
    Change(
        "a file system is deleted",
        [drop("aws_efs_file_system.reports", "aws_efs_mount_target.reports")],
        breaks="reports",
        cause="aws_efs_file_system.reports",
    ),
    Change(
        "the nodes lose the group that rules name",
        [swap("aws_instance.prod", f"{PROD}, ", "")],
        breaks="orders",
        worsens="legacy",
        cause="aws_instance.prod",
    ),
]

UNKNOWNS = [
    Change(
        "a rule's range is known only after the apply",
        [
            put(block("terraform_data.range", 'input = "10.0.11.0/24"')),
            rule("late", "module.orders.group", "cidr_ipv4 = terraform_data.range.output"),
        ],
        opens="orders",
        unclear="orders",
        cause="aws_vpc_security_group_ingress_rule.late",
    ),
    Change(
        "the VPC's DNS names are switched off, which some mounts do without",
        [swap("aws_vpc.main", "true", "false")],
        unclear="scratch",
        cause="aws_vpc.main",
    ),
    Change(
        "a resource that is not modelled gives dev's node the group of prod",
        [
            put(
                block(
                    "aws_network_interface_sg_attachment.dev",
                    f"security_group_id = {PROD}",
                    'network_interface_id = aws_instance.dev["a"].primary_network_interface_id',
                )
            )
        ],
        opens="legacy",
        unclear="orders uploads legacy scratch archive new",
        cause="aws_network_interface_sg_attachment.dev",
    ),
]

CHANGES = [*GROUPS, *ACLS, *ROUTES, *STORAGE, *UNKNOWNS]
