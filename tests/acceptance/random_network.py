"""Makes up a network of groups, ACLs and routes between some nodes and one file system, and writes it as a world."""

import random
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any

EPHEMERAL, PRIVILEGED = (32768, 60999), (665, 1023)
GROUPS = ["sg-01", "sg-02", "sg-03", "sg-04"]
PREFIX_LIST = "pl-01"
NFS = 2049
ACCOUNTS = {"storage": "111122223333", "apps": "444455556666", "network": "777788889999"}


@dataclass(frozen=True)
class Rule:
    protocol: str
    ports: tuple[int, int]
    peer: str

    def text(self) -> str:
        return f"all {self.peer}" if self.protocol == "all" else f"{self.protocol} {self.span()} {self.peer}"

    def span(self) -> str:
        return f"{self.ports[0]}-{self.ports[1]}"


@dataclass(frozen=True)
class AclEntry:
    number: int
    allows: bool
    rule: Rule


@dataclass
class Subnet:
    name: str
    vpc: str
    vpc_range: str
    cidr: str
    hosts: dict[str, list[str]]
    """Each address, with its groups."""
    acl: dict[str, list[AclEntry]]
    routes: dict[str, str]


@dataclass
class Network:
    kind: str
    options: str
    source_ports: tuple[int, int]
    nodes: Subnet
    storage: Subnet
    groups: dict[str, dict[str, list[Rule]]]
    prefix_list: list[str]
    joined_by: str
    """`subnet`, `vpc`, `pcx-01` or `tgw-01`."""
    is_peering_active: bool
    gateway_routes: dict[str, str]

    @property
    def server(self) -> str:
        return next(iter(self.storage.hosts))


def make(number: int) -> Network:
    """No two numbers below 2,000 share a subnet's range, so no connection is mistaken for an earlier one."""
    dice = random.Random(number)
    joined_by = dice.choice(["subnet", "vpc", "vpc", "vpc", "pcx-01", "pcx-01", "tgw-01", "tgw-01"])
    is_one_vpc = joined_by in ("subnet", "vpc")
    second, third = number % 125 * 2, number // 125 * 4
    storage = _subnet(dice, "subnet-1", "vpc-1", second, third, 1)
    nodes = _subnet(dice, "subnet-2", "vpc-1" if is_one_vpc else "vpc-2", second + (not is_one_vpc), third + 1, 3)
    if joined_by == "subnet":
        nodes.name, nodes.cidr = storage.name, storage.cidr
        nodes.hosts = {storage.cidr.replace("0/24", str(200 + n)): it for n, it in enumerate(nodes.hosts.values())}

    for own, other in [(nodes, storage), (storage, nodes)]:
        own.acl = {direction: _acl(dice, other) for direction in ("ingress", "egress")}
        own.routes = {} if is_one_vpc else _routes(dice, other, joined_by, ["igw-01", "pcx-gone"])
    gateway_routes = _routes(dice, storage, "tgw-attach-01", ["blackhole"])
    gateway_routes |= _routes(dice, nodes, "tgw-attach-02", ["blackhole"])

    def rules(other: Subnet) -> list[Rule]:
        peers = [*GROUPS, PREFIX_LIST, *(_range(dice, other) for _ in range(5))]
        return [_rule(dice, dice.choice(peers)) for _ in range(dice.choice([1, 3, 4, 5]))]

    kind, options, source_ports = dice.choice(
        [
            ("efs", "tls,mounttargetip=", EPHEMERAL),
            ("efs", "nfsvers=4.1,noresvport,addr=", EPHEMERAL),
            ("fsx_openzfs", "nfsvers=4.1,addr=", PRIVILEGED),
        ]
    )
    return Network(
        kind=kind,
        options=options + next(iter(storage.hosts)),
        source_ports=source_ports,
        nodes=nodes,
        storage=storage,
        groups={group: {"ingress": rules(nodes), "egress": rules(storage)} for group in GROUPS},
        prefix_list=[_range(dice, nodes), _range(dice, storage)],
        joined_by=joined_by,
        is_peering_active=dice.random() < 0.9,
        gateway_routes=gateway_routes,
    )


def _subnet(dice: random.Random, name: str, vpc: str, second: int, third: int, hosts: int) -> Subnet:
    addresses = [f"10.{second}.{third}.{last}" for last in dice.sample(range(4, 200), hosts)]
    groups = {address: dice.sample(GROUPS, dice.randint(1, 2)) for address in addresses}
    return Subnet(name, vpc, f"10.{second}.0.0/16", f"10.{second}.{third}.0/24", groups, {}, {})


def _range(dice: random.Random, subnet: Subnet) -> str:
    """One that holds all, some or none of the subnet's hosts."""
    address = dice.choice([*subnet.hosts] * 5 + ["172.16.0.1"])
    return str(ip_network(f"{address}/{dice.choice([0, 8, 16, 24, 25, 27, 32])}", strict=False))


def _rule(dice: random.Random, peer: str) -> Rule:
    ports = [(NFS, NFS), (2000, 3000), (0, 65535), (1024, 65535), (0, 2048), (2050, 65535), (600, 1023), (40000, 65535)]
    return Rule(dice.choice(["all", "all", "tcp", "tcp", "tcp", "tcp", "udp"]), dice.choice(ports), peer)


def _acl(dice: random.Random, other: Subnet) -> list[AclEntry]:
    """In no order."""
    numbers = dice.sample(range(1, 300), dice.randint(0, 3))
    entries = [AclEntry(number, dice.random() < 0.8, _rule(dice, _range(dice, other))) for number in numbers]
    last = AclEntry(300, True, Rule("all", (0, 65535), "0.0.0.0/0"))
    return [last, *entries] if dice.random() < 0.93 else entries


def _routes(dice: random.Random, to: Subnet, right: str, wrong: list[str]) -> dict[str, str]:
    address = dice.choice([*to.hosts])
    lengths = dice.sample([16, 20, 24, 26, 32] + [0, 8] * ("attach" not in right), dice.randint(1, 3))
    ranges = [str(ip_network(f"{address}/{length}", strict=False)) for length in lengths]
    return {each: right if dice.random() < 0.9 else dice.choice(wrong) for each in ranges}


def node_id(address: str) -> str:
    return "i-" + address.rsplit(".", 1)[1]


def world(network: Network, shares_groups: bool = True) -> dict[str, Any]:
    nodes, storage = network.nodes, network.storage
    # A group is in one VPC and one account, so each side may need its own copy of each. A rule names both copies.
    nodes_copy = "1" if shares_groups and nodes.vpc == storage.vpc else "2"
    copies = {"1": storage.vpc, nodes_copy: nodes.vpc}

    def group_rules(rules: list[Rule]) -> list[str]:
        return [rule.text() + copy * (rule.peer in GROUPS) for rule in rules for copy in copies]

    def interface(subnet: Subnet, address: str) -> dict[str, Any]:
        groups = [group + (nodes_copy if subnet is nodes else "1") for group in subnet.hosts[address]]
        return {"groups": groups, "subnet": subnet.name, "address": address}

    def acl(subnet: Subnet) -> dict[str, Any]:
        entries = {
            direction: [f"{it.number} {'allow' if it.allows else 'deny'} {it.rule.text()}" for it in listed]
            for direction, listed in subnet.acl.items()
        }
        return {"vpc": subnet.vpc, "subnets": [subnet.name], **entries}

    subnets = {subnet.name: subnet for subnet in (nodes, storage)}
    attachments = {f"tgw-attach-0{n}": {"vpc": f"vpc-{n}", "subnets": [f"subnet-gateway{n}"]} for n in (1, 2)}
    gateway = {
        "attachments": {name: it | {"route_table": "tgw-rtb-01"} for name, it in attachments.items()},
        "route_tables": {"tgw-rtb-01": network.gateway_routes},
    }
    state = "active" if network.is_peering_active else "pending-acceptance"
    endpoint = {"fsmt-01" if network.kind == "efs" else "eni-01": interface(storage, network.server)}
    account = {
        "vpcs": {subnet.vpc: {"cidrs": [subnet.vpc_range]} for subnet in subnets.values()},
        "subnets": {name: {"cidr": subnet.cidr} for name, subnet in subnets.items()},
        "acls": {f"acl-{name}": acl(subnet) for name, subnet in subnets.items()},
        "route_tables": {
            f"rtb-{name}": {"vpc": it.vpc, "subnets": [name], "routes": it.routes} for name, it in subnets.items()
        },
        "peerings": {"pcx-01": {"vpcs": ["vpc-1", "vpc-2"], "state": state}},
        "transit_gateways": {"tgw-01": gateway} if network.joined_by == "tgw-01" else {},
        "prefix_lists": {PREFIX_LIST: network.prefix_list},
        "groups": {
            group + copy: {"name": group, "vpc": vpc} | {key: group_rules(it) for key, it in rules.items()}
            for group, rules in network.groups.items()
            for copy, vpc in copies.items()
        },
        "file_systems": {"fs-01": {"kind": network.kind, "tags": {"mountlink:cluster": "prod"}, "endpoints": endpoint}},
        "nodes": {
            node_id(address): {
                "vpc": nodes.vpc,
                "tags": {"eks:cluster-name": "prod"},
                "interface": interface(nodes, address),
            }
            for address in nodes.hosts
        },
    }
    return {"aws": account}


def host(network: Network, number: int) -> str | None:
    """The profile that owns the shared VPC or the transit gateway. A peering has none."""
    return None if network.joined_by == "pcx-01" else random.Random(f"host {number}").choice([*ACCOUNTS])


def split_world(network: Network, number: int) -> dict[str, Any]:
    """The same network, with the storage in one account and the nodes in another."""
    dice, owner = random.Random(f"split {number}"), host(network, number)
    whole = world(network, shares_groups=False)["aws"]
    sides = {"storage": network.storage, "apps": network.nodes}
    is_shared = network.nodes.vpc == network.storage.vpc
    group_owners = {group: "storage" if group.endswith("1") else "apps" for group in whole["groups"]}

    def view(profile: str) -> dict[str, Any]:
        seen = [sides[profile]] if profile in sides else []
        if is_shared and (profile == owner or dice.random() < 0.5):
            seen = [*sides.values()]
        # All is in one zone, for which each account has another name.
        zone = {"zone": "us-east-1" + "abc"[[*ACCOUNTS].index(profile)], "zone_id": "use1-az1"}
        shared_by = {"owner": ACCOUNTS[owner]} if is_shared and owner and profile != owner else {}
        account: dict[str, Any] = {
            "account": ACCOUNTS[profile],
            "vpcs": {it.vpc: whole["vpcs"][it.vpc] | shared_by for it in seen},
            "subnets": {it.name: whole["subnets"][it.name] | {"vpc": it.vpc} | zone for it in seen},
            "acls": {f"acl-{it.name}": whole["acls"][f"acl-{it.name}"] for it in seen},
            "route_tables": {f"rtb-{it.name}": whole["route_tables"][f"rtb-{it.name}"] for it in seen},
        }
        if profile in sides:
            own = "file_systems" if profile == "storage" else "nodes"
            account |= {
                own: whole[own],
                "peerings": {} if is_shared else whole["peerings"],
                "prefix_lists": whole["prefix_lists"],
                "groups": {group: it for group, it in whole["groups"].items() if group_owners[group] == profile},
                "foreign_groups": {group: ACCOUNTS[its] for group, its in group_owners.items() if its != profile},
            }
        if owner and (gateway := whole["transit_gateways"].get("tgw-01")):
            attached = {name: it for name, it in gateway["attachments"].items() if it["vpc"] in account["vpcs"]}
            for it in attached.values():
                cidr = sides[profile].vpc_range.replace("0.0/16", "255.0/28")
                account["subnets"][it["subnets"][0]] = {"vpc": it["vpc"], "cidr": cidr} | zone
            unassociated = {name: it | {"route_table": "none"} for name, it in attached.items()}
            as_guest = {"owner": ACCOUNTS[owner], "attachments": unassociated}
            account["transit_gateways"] = {"tgw-01": gateway if profile == owner else as_guest}
        return {"aws": account}

    profiles = [profile for profile in ACCOUNTS if profile in sides or profile == owner]
    first, *others = dice.sample(profiles, len(profiles))
    return {"profile": first, **view(first), "other_profiles": {profile: view(profile) for profile in others}}
