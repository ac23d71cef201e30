"""`explain` against real TCP connections through the kernel's routing and nftables. Needs tools.sh, `ip` and `nft`.

It proves the order of entries, the matching of ranges and ports, the longest prefix, and the way of the replies.
That AWS works as its documents say, it cannot prove.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import harness
import random_network

NETWORKS = range(600 if harness.IS_FULL else 100)


def verdicts(network: random_network.Network, folder: Path) -> dict[str, str]:
    """Each node's, by its address."""
    (folder / "world.yaml").write_text(json.dumps(random_network.world(network)))
    arguments = ["--world", str(folder / "world.yaml"), "--mount-options", network.options, "--output", "json"]
    result = harness.mountlink({}, "explain", "fs-01", *arguments)
    assert result.stdout, result.stderr
    checks = json.loads(result.stdout)["checks"]
    return {
        address: min(
            (check["verdict"] for check in checks if random_network.node_id(address) in check["clients"]),
            key=["no", "unknown", "yes"].index,
        )
        for address in network.nodes.hosts
    }


def test_explain_agrees_with_real_connections(tmp_path: Path) -> None:
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    builder = [sys.executable, str(Path(__file__).with_name("kernel_network.py")), *map(str, NETWORKS)]
    built = subprocess.run(
        ["unshare", *as_root, "--net", "--mount", *builder], capture_output=True, text=True, timeout=1800, check=False
    )
    assert built.returncode == 0, built.stderr

    nodes: Counter[tuple[str, str]] = Counter()
    agreed, wrong = 0, []
    for number, line in zip(NETWORKS, built.stdout.splitlines(), strict=True):
        said = verdicts(random_network.make(number), tmp_path)
        seen = {node: "yes" if all(it) else "unknown" if any(it) else "no" for node, it in json.loads(line).items()}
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
