"""An AWS account and an OCI compartment of any size, with a mix of storage. Every tenth piece lacks its group."""

import random
from typing import Any

NODES_PER_STORAGE, STORAGE_PER_CLUSTER, EXPORTS, ZONES = 5, 25, 3, "abc"
MIX = ["efs"] * 7 + ["s3files", "fsx_lustre", "fsx_openzfs"]
COMPARTMENT = "ocid1.compartment.oc1..sandbox"


def is_due(number: int) -> bool:
    return number % 10 == 9


def ocid(kind: str, name: object) -> str:
    return f"ocid1.{kind}.oc1.iad.n{name}"


def address(cluster: int, zone: int, number: int) -> str:
    return f"10.{cluster // 4}.{cluster % 4 * 64 + zone * 16 + number // 250}.{number % 250 + 4}"


def subnet_range(cluster: int, zone: int) -> str:
    return f"10.{cluster // 4}.{cluster % 4 * 64 + zone * 16}.0/20"


def on_aws(size: int, kinds: list[str] = MIX) -> dict[str, Any]:
    """Four clusters share each VPC. Each has subnets and groups of its own."""
    clusters, chance = max(size // STORAGE_PER_CLUSTER, 1), random.Random(size)
    account: dict[str, dict[str, Any]] = {key: {} for key in ["groups", "subnets", "clusters", "nodes", "file_systems"]}
    for n in range(clusters):
        vpc = {"vpc": f"vpc-{n // 4:x}"}
        rules = [f"all sg-a{n}", f"all sg-b{n}"]
        account["clusters"][f"c{n}"] = vpc
        account["groups"][f"sg-a{n}"] = vpc | {"name": f"c{n}-nodes", "ingress": rules}
        account["groups"][f"sg-b{n}"] = vpc | {"name": f"c{n}-storage", "ingress": rules}
        account["groups"][f"sg-b{n}"]["tags"] = {"mountlink:storage-for": f"c{n}"}
        account["groups"][f"sg-c{n}"] = vpc | {"name": f"c{n}-backup"}
        for zone, letter in enumerate(ZONES):
            place = {"zone": f"us-east-1{letter}", "cidr": subnet_range(n, zone)}
            account["subnets"][f"subnet-{n}{letter}"] = vpc | place

    def interface(cluster: int, zone: int, number: int, groups: list[str]) -> dict[str, Any]:
        subnet = f"subnet-{cluster}{ZONES[zone]}"
        return {"groups": groups, "subnet": subnet, "address": address(cluster, zone, number // clusters)}

    for n in range(size * NODES_PER_STORAGE):
        cluster = n % clusters
        account["nodes"][f"i-{n:x}"] = {
            "vpc": f"vpc-{cluster // 4:x}",
            "tags": {"eks:cluster-name": f"c{cluster}"},
            "interface": interface(cluster, chance.randrange(len(ZONES)), size + n, [f"sg-a{cluster}"]),
        }
    for n in range(size):
        cluster, kind = n % clusters, chance.choice(kinds) if n else "efs"
        groups = [f"sg-c{cluster}"] if is_due(n) else [f"sg-b{cluster}", f"sg-c{cluster}"]
        summary = {"mountlink:result:owners": f"c{cluster}", "mountlink:result:groups": " ".join(groups)}
        record = {} if is_due(n) else {"tags": {f"mountlink:result:sg-b{cluster}": f"held c{cluster}"}}
        prefix, zones = ("eni", 1) if kind.startswith("fsx") else ("fsmt", len(ZONES))
        account["file_systems"][f"fs-{n:08x}"] = {
            "kind": kind,
            "vpc": f"vpc-{cluster // 4:x}",
            "tags": {"mountlink:cluster": f"c{cluster}", "Name": f"data-{n}"} | ({} if is_due(n) else summary),
            "endpoints": {
                f"{prefix}-{n:x}f{zone}": interface(cluster, zone, n, groups) | record for zone in range(zones)
            },
        }
    return {"aws": account}


def on_oci(size: int) -> dict[str, Any]:
    """Mount targets with three exports each. Each cluster has a node pool, and the nodes are self-managed."""
    clusters = max(size // 5, 1)
    keys = ["subnets", "groups", "clusters", "node_pools", "instances", "mount_targets", "file_systems", "exports"]
    tenancy: dict[str, dict[str, Any]] = {key: {} for key in keys}

    def place(cluster: int, group: str) -> dict[str, Any]:
        return {"subnet": ocid("subnet", cluster), "groups": [ocid("networksecuritygroup", f"{group}{cluster}")]}

    for n in range(clusters):
        nodes, storage = (ocid("networksecuritygroup", f"{role}{n}") for role in "ab")
        tenancy["clusters"][ocid("cluster", n)] = {"name": f"c{n}"}
        tenancy["subnets"][ocid("subnet", n)] = {"name": f"c{n}", "cidr": subnet_range(n, 0)}
        tenancy["groups"][nodes] = {"name": f"c{n}-nodes", "egress": ["all 0.0.0.0/0"]}
        tags = {"mountlink:storage-for": f"c{n}"}
        tenancy["groups"][storage] = {"name": f"c{n}-storage", "ingress": [f"all {nodes}"], "tags": tags}
        tenancy["node_pools"][ocid("nodepool", n)] = {"cluster": ocid("cluster", n)} | place(n, "a")
    for n in range(size * NODES_PER_STORAGE):
        own = {
            "address": address(n % clusters, 0, 100 + n // clusters),
            "tags": {"mountlink:cluster": f"c{n % clusters}"},
        }
        tenancy["instances"][ocid("instance", n)] = own | place(n % clusters, "a")
    for n in range(size):
        own = {"address": address(n % clusters, 0, n // clusters), "tags": {"mountlink:cluster": f"c{n % clusters}"}}
        lacking: dict[str, Any] = {"groups": []} if is_due(n) else {}
        tenancy["mount_targets"][ocid("mounttarget", n)] = (
            {"name": f"mt-{n}"} | own | place(n % clusters, "b") | lacking
        )
        for name in (f"{n}x{number}" for number in range(EXPORTS)):
            tenancy["file_systems"][ocid("filesystem", name)] = {"name": f"data-{name}"}
            ends = {"mount_target": ocid("mounttarget", n), "file_system": ocid("filesystem", name)}
            tenancy["exports"][ocid("export", name)] = {"name": name} | ends
    return {"oci": tenancy}
