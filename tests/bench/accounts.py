"""`audit --profiles` of twelve accounts, each on a sandbox of its own, beside audits of them one by one."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from measure import Row, cpu_of_children, note, require, run_to_end

ACCOUNTS, FILE_SYSTEMS, CLUSTERS, NODES = 12, 100, 8, 200
ZONE_IDS = ["use1-az1", "use1-az2", "use1-az4"]
ZONES = range(len(ZONE_IDS))
REPEATED_NAMES = ["prod", "staging"]
# In joined accounts, each of these clusters also owns a tenth of the previous account's storage, whose rule is:
BY_RANGE, BY_GROUP, BY_VPC, BY_WRONG_RANGE = LENT = (2, 3, 4, 5)
# The mount targets' subnets are numbered like those of a further cluster.
STORAGE = CLUSTERS


def account_id(account: int) -> str:
    return str(111122223300 + account)


@dataclass(frozen=True)
class Cluster:
    account: int
    number: int

    @property
    def name(self) -> str:
        return REPEATED_NAMES[self.number] if self.number < len(REPEATED_NAMES) else f"a{self.account}-c{self.number}"

    @property
    def group(self) -> str:
        return f"sg-n{self.account}x{self.number}"


@dataclass(frozen=True)
class Shape:
    """Joined accounts share the first one's transit gateway. The others all have one range, and admit all of it."""

    name: str
    is_joined: bool

    def prefix(self, account: int) -> str:
        return f"10.{account if self.is_joined else 0}"

    def owner(self, account: int, file_system: int) -> Cluster:
        if self.is_joined and file_system % 10 in LENT:
            return Cluster((account + 1) % ACCOUNTS, file_system % 10)
        return Cluster(account, file_system // 10 % CLUSTERS)

    def peer(self, account: int, owner: Cluster) -> str:
        """What the storage of this owner admits."""
        prefix = self.prefix(owner.account)
        if not self.is_joined:
            return f"{prefix}.0.0/16"
        if owner.account == account:
            return owner.group
        return {
            BY_RANGE: f"{prefix}.{owner.number * 4}.0/22",
            BY_GROUP: owner.group,
            BY_VPC: f"{prefix}.0.0/16",
            BY_WRONG_RANGE: f"{prefix}.200.0/22",
        }[owner.number]

    def expected(self, account: int, file_system: int, together: bool) -> tuple[set[str], set[tuple[str, str, str]]]:
        """The findings, and each cluster whose verdict is not `no`."""
        owner = self.owner(account, file_system)
        if owner.account != account and not together:
            return {"owner_absent"}, set()
        if owner.account != account and owner.number == BY_WRONG_RANGE:
            return {"unreachable"}, set()
        is_open = self.peer(account, owner).endswith("/16")
        reaching = [Cluster(owner.account, number) for number in range(CLUSTERS)] if is_open else [owner]
        return {"open_to_others"} if is_open else set(), {(account_id(it.account), it.name, "yes") for it in reaching}


def subnet(account: int, cluster: int, zone: int) -> str:
    return f"subnet-{account}x{cluster}x{zone}"


def gateway(account: int) -> dict[str, Any]:
    def attachment(of: int, table: str) -> dict[str, Any]:
        return {"vpc": f"vpc-{of}", "subnets": [subnet(of, STORAGE, zone) for zone in ZONES], "route_table": table}

    if account:
        attachments = {f"tgw-attach-{account}": attachment(account, "none")}
        return {"owner": account_id(0), "group_references": True, "attachments": attachments}
    return {
        "group_references": True,
        "attachments": {f"tgw-attach-{it}": attachment(it, "tgw-rtb-1") for it in range(ACCOUNTS)},
        "route_tables": {"tgw-rtb-1": {f"10.{it}.0.0/16": f"tgw-attach-{it}" for it in range(ACCOUNTS)}},
    }


def world(shape: Shape, account: int) -> dict[str, Any]:
    """One VPC, in which each cluster has three subnets. The zones' names differ from account to account."""
    vpc, prefix = f"vpc-{account}", shape.prefix(account)
    clusters = [Cluster(account, number) for number in range(CLUSTERS)]
    owners = [shape.owner(account, n) for n in range(FILE_SYSTEMS)]

    def storage_group(owner: Cluster) -> str:
        return f"sg-s{account}x{owner.account}x{owner.number}"

    def interface(cluster: int, zone: int, number: int, group: str) -> dict[str, Any]:
        address = f"{prefix}.{cluster * 4 + zone}.{number + 4}"
        return {"groups": [group], "subnet": subnet(account, cluster, zone), "address": address}

    def node(n: int) -> dict[str, Any]:
        cluster = clusters[n % CLUSTERS]
        place = interface(cluster.number, n // CLUSTERS % len(ZONES), n, cluster.group)
        return {"vpc": vpc, "tags": {"eks:cluster-name": cluster.name}, "interface": place}

    def file_system(n: int) -> dict[str, Any]:
        name, group = owners[n].name, storage_group(owners[n])
        record = {"tags": {f"mountlink:result:{group}": f"held {name}"}}
        endpoints = {f"fsmt-{account}x{n}x{zone}": interface(STORAGE, zone, n, group) | record for zone in ZONES}
        return {"kind": "efs", "vpc": vpc, "tags": {"mountlink:cluster": name}, "endpoints": endpoints}

    groups: dict[str, Any] = {it.group: {"name": f"{it.name}-nodes", "vpc": vpc} for it in clusters}
    for it in owners:
        tags, rule = {"mountlink:storage-for": it.name}, f"tcp 2049 {shape.peer(account, it)}"
        groups[storage_group(it)] = {"name": f"{it.name}-storage", "vpc": vpc, "tags": tags, "ingress": [rule]}
    subnets = {
        subnet(account, cluster, zone): {
            "vpc": vpc,
            "cidr": f"{prefix}.{cluster * 4 + zone}.0/24",
            "zone": harness.REGION + "abc"[(zone + account) % len(ZONES)],
            "zone_id": ZONE_IDS[zone],
        }
        for cluster in [*range(CLUSTERS), STORAGE]
        for zone in ZONES
    }
    routes = {"0.0.0.0/0": f"nat-{account}"} | ({"10.0.0.0/8": "tgw-1"} if shape.is_joined else {})
    aws = {
        "account": account_id(account),
        "vpcs": {vpc: {"cidrs": [f"{prefix}.0.0/16"]}},
        "subnets": subnets,
        "route_tables": {f"rtb-{account}": {"vpc": vpc, "routes": routes}},
        "transit_gateways": {"tgw-1": gateway(account)} if shape.is_joined else {},
        "groups": groups,
        "foreign_groups": {
            it.group: account_id(it.account) for it in owners if it.account != account and it.number == BY_GROUP
        },
        "clusters": {it.name: {"vpc": vpc} for it in clusters},
        "nodes": {f"i-{account}x{n}": node(n) for n in range(NODES)},
        "file_systems": {f"fs-{account}x{n}": file_system(n) for n in range(FILE_SYSTEMS)},
    }
    return {"aws": aws}


def require_right(shape: Shape, lines: Sequence[Any], together: bool) -> None:
    said = {(line["account"], line["resource"]): line for line in lines}
    require(len(lines) == len(said) == ACCOUNTS * FILE_SYSTEMS, f"the audit listed {len(lines)} file systems")
    for account in range(ACCOUNTS):
        for n in range(FILE_SYSTEMS):
            line = said.get((account_id(account), f"fs-{account}x{n}"))
            require(line is not None, f"the audit lacks fs-{account}x{n} in {account_id(account)}")
            assert line
            findings = {it["code"] for it in line["findings"]}
            clusters = {(it["account"], it["cluster"], it["reachable"]) for it in line["clusters"]}
            expected = shape.expected(account, n, together)
            if "owner_absent" in expected[0]:
                is_right = "owner_absent" in findings and all(verdict != "yes" for *_, verdict in clusters)
            else:
                is_right = (findings, {it for it in clusters if it[2] != "no"}) == expected and not line["doubts"]
            require(is_right, f"{shape.name}: expected {expected}, and the audit said {line}")


def measured(shape: Shape) -> list[Row]:
    note(f"accounts: {shape.name}")
    rows, seconds = [], []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sandboxes = {f"a{it}": stack.enter_context(harness.sandbox(world(shape, it))) for it in range(ACCOUNTS)}
        settings = {name: harness.DUMMY_KEYS | {"endpoint_url": it.url} for name, it in sandboxes.items()}
        variables = harness.profiles(folder, settings) | {"MOUNTLINK_CONFIG": "sweep_calls_per_second: 1000"}
        audit = [str(harness.binary("mountlink")), "audit", "--output", "json"]

        for together in (False, True):
            flags = [["--profiles", ",".join(sandboxes)]] if together else [["--profile", it] for it in sandboxes]
            before = cpu_of_children()
            runs = [run_to_end([*audit, *it], variables) for it in flags]
            seconds.append(cpu_of_children() - before)
            calls = sum(len(it.take_calls()) for it in sandboxes.values())
            require_right(shape, [line for it in runs for line in it.json_lines()], together)
            subject = f"{shape.name}, {'together' if together else 'one by one'}"
            rows += [
                Row("Accounts: CPU", subject, seconds[-1], "s"),
                Row("Accounts: wall time", subject, sum(it.seconds for it in runs), "s"),
                Row("Accounts: calls", subject, calls),
                Row("Accounts: peak memory", subject, max(it.peak_mib for it in runs), "MiB"),
            ]
    ratio = seconds[1] / seconds[0]
    return [*rows, Row("Accounts: CPU together, against one by one", shape.name, ratio, "times", at_most=1.5)]


def run() -> list[Row]:
    shapes = [Shape(f"{ACCOUNTS} on a transit gateway", True), Shape(f"{ACCOUNTS} apart, with one range", False)]
    return [row for shape in shapes for row in measured(shape)]
