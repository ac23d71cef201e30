"""`explain` for a large cluster and a Lustre file system with many interfaces, on the sandbox."""

from typing import Any

import harness
from measure import Row, cpu_of_children, note, require, run_to_end

INTERFACES, SUBNETS, NODE_GROUPS = 50, 20, 5
# mountlink reads this many instances with a call.
PAGE = 500


def world(nodes: int) -> dict[str, Any]:
    """The ACL has an entry for each subnet, and the nodes of each group are spread over them all."""
    lustre = ["tcp 988 10.0.0.0/8", "tcp 1018-1023 10.0.0.0/8"]
    entries = [f"{n + 1} allow all 10.{n}.0.0/16" for n in range(SUBNETS + 1)]

    def interface(subnet: int, number: int, group: str) -> dict[str, Any]:
        return {
            "groups": [group],
            "subnet": f"subnet-{subnet}",
            "address": f"10.{subnet}.{number // 250}.{number % 250 + 4}",
        }

    def node(n: int) -> dict[str, Any]:
        place = interface(1 + n % SUBNETS, n // SUBNETS, f"sg-{n // SUBNETS % NODE_GROUPS}")
        return {"tags": {"eks:cluster-name": "prod"}, "interface": place}

    endpoints = {f"eni-{n}": interface(0, n, "sg-lustre") for n in range(INTERFACES)}
    account = {
        "groups": {f"sg-{name}": {"name": str(name), "ingress": lustre} for name in ["lustre", *range(NODE_GROUPS)]},
        "acls": {"acl-1": {"ingress": entries, "egress": entries}},
        "file_systems": {"fs-1": {"kind": "fsx_lustre", "tags": {"mountlink:cluster": "prod"}, "endpoints": endpoints}},
        "nodes": {f"i-{n}": node(n) for n in range(nodes)},
    }
    return {"aws": account}


def run(sizes: list[int]) -> list[Row]:
    rows = []
    for nodes in sizes:
        subject = f"{nodes:,} nodes, {INTERFACES} interfaces"
        note(f"explain: {subject}")
        with harness.sandbox(world(nodes)) as sandbox:
            before = cpu_of_children()
            ended = run_to_end([harness.binary("mountlink"), "explain", "fs-1", "--output", "json"], sandbox.variables)
            cpu, calls = cpu_of_children() - before, sandbox.take_calls()
        [answer] = ended.json_lines()
        require((answer["reachable"], answer["clients"]["yes"]) == ("yes", nodes), f"explain said {answer['clients']}")
        pages = calls.count("ec2:DescribeInstances")
        rows += [
            Row("Explain: CPU", subject, cpu, "s", at_most=2),
            Row("Explain: pages of nodes", subject, pages, at_most=-(-nodes // PAGE)),
            Row("Explain: other calls", subject, len(calls) - pages),
            Row("Explain: peak memory", subject, ended.peak_mib, "MiB"),
        ]
    return rows
