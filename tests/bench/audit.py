"""`audit` of a large account, and of a tenth of it, on the sandbox."""

from collections import Counter
from typing import Any

import harness
from measure import Row, cpu_of_children, note, require, run_to_end

FILE_SYSTEMS, CLUSTERS, NODES, VPCS, ZONES = 1000, 40, 5000, 4, "abc"
CALLS_OF_ONE_FILE_SYSTEM = ["elasticfilesystem:DescribeMountTargets", "elasticfilesystem:DescribeFileSystemPolicy"]
# Every tenth file system admits this range, so the ways of all the clusters have to be followed to it.
WIDE = "10.0.0.0/8"


def world(fraction: int) -> dict[str, Any]:
    """EFS with three mount targets each. The VPCs are all peered, and the clusters are dealt out among them."""
    clusters = CLUSTERS // fraction

    def interface(cluster: int, zone: int, number: int, groups: list[str]) -> dict[str, Any]:
        vpc = cluster % VPCS
        address = f"10.{vpc}.{zone * 64 + number // 250}.{number % 250 + 4}"
        return {"groups": groups, "subnet": f"subnet-{vpc}{ZONES[zone]}", "address": address}

    def node(n: int) -> dict[str, Any]:
        cluster = n % clusters
        place = interface(cluster, n // clusters % len(ZONES), FILE_SYSTEMS + n, [f"sg-n{cluster}"])
        return {"vpc": f"vpc-{cluster % VPCS}", "tags": {"eks:cluster-name": f"c{cluster}"}, "interface": place}

    def file_system(n: int) -> dict[str, Any]:
        cluster = n % clusters
        groups = [f"sg-s{cluster}"] + ([f"sg-w{cluster % VPCS}"] if n % 10 == 0 else [])
        record = {"tags": {f"mountlink:result:sg-s{cluster}": f"held c{cluster}"}}
        endpoints = {f"fsmt-{n}x{zone}": interface(cluster, zone, n, groups) | record for zone in range(len(ZONES))}
        tags = {"mountlink:cluster": f"c{cluster}", "Name": f"data-{n}"}
        return {"kind": "efs", "vpc": f"vpc-{cluster % VPCS}", "tags": tags, "endpoints": endpoints}

    groups: dict[str, Any] = {
        f"sg-w{vpc}": {"name": "wide", "vpc": f"vpc-{vpc}", "ingress": [f"tcp 2049 {WIDE}"]} for vpc in range(VPCS)
    }
    for n in range(clusters):
        vpc, tags = f"vpc-{n % VPCS}", {"mountlink:storage-for": f"c{n}"}
        groups[f"sg-n{n}"] = {"name": f"c{n}-nodes", "vpc": vpc}
        groups[f"sg-s{n}"] = {"name": f"c{n}-storage", "vpc": vpc, "tags": tags, "ingress": [f"tcp 2049 sg-n{n}"]}
    subnets = {
        f"subnet-{vpc}{zone}": {"vpc": f"vpc-{vpc}", "zone": f"us-east-1{zone}", "cidr": f"10.{vpc}.{number * 64}.0/18"}
        for vpc in range(VPCS)
        for number, zone in enumerate(ZONES)
    }
    account = {
        "groups": groups,
        "subnets": subnets,
        "clusters": {f"c{n}": {"vpc": f"vpc-{n % VPCS}"} for n in range(clusters)},
        "nodes": {f"i-{n}": node(n) for n in range(NODES // fraction)},
        "file_systems": {f"fs-{n}": file_system(n) for n in range(FILE_SYSTEMS // fraction)},
    }
    return {"aws": account}


def run() -> list[Row]:
    rows, seconds = [], []
    for fraction in (10, 1):
        size = FILE_SYSTEMS // fraction
        subject = f"{size:,} file systems, {CLUSTERS // fraction} clusters, {NODES // fraction:,} nodes"
        note(f"audit: {subject}")
        with harness.sandbox(world(fraction)) as sandbox:
            variables = {**sandbox.variables, "MOUNTLINK_CONFIG": "sweep_calls_per_second: 1000"}
            before = cpu_of_children()
            ended = run_to_end([harness.binary("mountlink"), "audit", "--output", "json"], variables)
            cpu, calls = cpu_of_children() - before, Counter(sandbox.take_calls())
        lines = ended.json_lines()
        findings = Counter(finding["code"] for line in lines for finding in line["findings"])
        planted = {"open_to_others": size // 10, "wide_rule": size // 10}
        require((len(lines), findings) == (size, planted), f"the audit found {findings}")
        own = sum(calls.pop(name) for name in CALLS_OF_ONE_FILE_SYSTEM)
        seconds.append(cpu)
        rows += [
            Row("Audit: CPU", subject, cpu, "s", at_most=10),
            Row("Audit: peak memory", subject, ended.peak_mib, "MiB", at_most=128),
            Row("Audit: calls for each file system", subject, own / size, at_most=2),
            Row("Audit: pages, and calls for clusters and VPCs", subject, calls.total()),
        ]
    return [*rows, Row("Audit: CPU at ten times the size", "", seconds[1] / seconds[0], "times", at_most=12)]
