"""`explain` against real TCP connections through the kernel's routing and nftables. Needs tools.sh, `ip` and `nft`.

It proves the order of entries, the matching of ranges and ports, the longest prefix, and the way of the replies.
That AWS works as its documents say, it cannot prove.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import pytest
import random_network
from random_network import Network

NETWORKS = range(600 if harness.IS_FULL else 100)
Verdicts = dict[str, str]
"""Each node's, by its address."""


@pytest.fixture(scope="module")
def kernel() -> dict[int, Verdicts]:
    """By the network's number. `unknown` means that only some source ports connect."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    builder = [sys.executable, str(Path(__file__).with_name("kernel_network.py")), *map(str, NETWORKS)]
    built = subprocess.run(
        ["unshare", *as_root, "--net", "--mount", *builder], capture_output=True, text=True, timeout=1800, check=False
    )
    assert built.returncode == 0, built.stderr
    return {
        number: {node: "yes" if all(it) else "unknown" if any(it) else "no" for node, it in json.loads(line).items()}
        for number, line in zip(NETWORKS, built.stdout.splitlines(), strict=True)
    }


def explained(network: Network, world: dict[str, Any], folder: Path, *flags: str) -> Any:
    (folder / "world.yaml").write_text(json.dumps(world))
    arguments = ["--world", str(folder / "world.yaml"), "--mount-options", network.options, "--output", "json"]
    result = harness.mountlink({}, "explain", "fs-01", *arguments, *flags)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def verdicts(network: Network, world: dict[str, Any], folder: Path, *flags: str) -> Verdicts:
    checks = explained(network, world, folder, *flags)["checks"]
    return {
        address: min(
            (check["verdict"] for check in checks if random_network.node_id(address) in check["clients"]),
            key=["no", "unknown", "yes"].index,
        )
        for address in network.nodes.hosts
    }


@pytest.mark.parametrize(
    "world",
    [lambda network, _: random_network.world(network), random_network.split_world],
    ids=["one account", "several accounts"],
)
def test_explain_agrees_with_real_connections(
    world: Callable[[Network, int], dict[str, Any]], kernel: dict[int, Verdicts], tmp_path: Path
) -> None:
    nodes: Counter[tuple[str, str]] = Counter()
    agreed, wrong = 0, []
    for number, seen in kernel.items():
        network = random_network.make(number)
        said = verdicts(network, world(network, number), tmp_path)
        nodes.update((said[node], seen[node]) for node in seen)
        agreed += said == seen
        # Two ACLs that each pass some source ports, but not the same ones, are only a doubt to `explain`.
        wrong += [
            (number, node)
            for node in seen
            if said[node] != seen[node] and (said[node], seen[node]) != ("unknown", "no")
        ]

    print(f"{agreed} of {len(NETWORKS)} networks agree in full; nodes by (explain, kernel): {dict(nodes)}")
    assert wrong == []
    assert agreed >= len(NETWORKS) * 0.98
    assert min(nodes["yes", "yes"], nodes["no", "no"]) > nodes.total() / 4
    assert nodes["unknown", "unknown"] > 0


def test_every_way_of_sharing_has_a_network_that_connects(kernel: dict[int, Verdicts]) -> None:
    networks = {number: random_network.make(number) for number, seen in kernel.items() if "yes" in seen.values()}
    ways = {(it.joined_by, random_network.host(it, number)) for number, it in networks.items()}
    shared = {(way, host) for way in ("subnet", "vpc", "tgw-01") for host in random_network.ACCOUNTS}
    assert ways == {("pcx-01", None), *shared}


def test_without_the_account_that_owns_the_network_no_verdict_is_wrong(
    kernel: dict[int, Verdicts], tmp_path: Path
) -> None:
    nodes: Counter[tuple[str, str]] = Counter()
    wrong = []
    for number, seen in kernel.items():
        network = random_network.make(number)
        if random_network.host(network, number) == "network":
            said = verdicts(network, random_network.split_world(network, number), tmp_path, "--profiles=apps,storage")
            nodes.update((said[node], seen[node]) for node in seen)
            wrong += [(number, node) for node in seen if said[node] not in (seen[node], "unknown")]

    print(f"nodes by (explain, kernel): {dict(nodes)}")
    assert wrong == []
    assert min(nodes["yes", "yes"], nodes["no", "no"], nodes["unknown", "yes"]) > 0


def test_the_storage_alone_says_no_only_where_nothing_connects(kernel: dict[int, Verdicts], tmp_path: Path) -> None:
    nodes: Counter[tuple[str, str]] = Counter()
    wrong = []
    for number, seen in kernel.items():
        network = random_network.make(number)
        world = random_network.split_world(network, number)
        for node in [*seen][: None if harness.IS_FULL else 1]:
            said = explained(network, world, tmp_path, "--profile", "storage", "--node", node)["reachable"]
            nodes[said, seen[node]] += 1
            if said != "unknown" and (said, seen[node]) != ("no", "no"):
                wrong.append((number, node, said))

    print(f"nodes by (explain, kernel): {dict(nodes)}")
    assert wrong == []
    assert nodes["no", "no"] > (nodes["no", "no"] + nodes["unknown", "no"]) / 4
