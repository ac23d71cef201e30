"""Measures mountlink and prints one table. Exits 1 if a job was not done; a missed target only shows in the table."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import accounts
import audit
import changes
import every_command
import explain
import harness
import latency
import pace
import peers
import right
import right_peer
import round_trips
import sweep
import terraform_plan
import whole_cluster
from measure import NotDoneError, Row, note, table
from runtime_api import NoReplyError


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def main() -> int:
    parts: dict[str, Callable[[], list[Row]]] = {
        "peers": lambda: peers.run(options.peers_python, options.processes, options.events),
        "commands": lambda: every_command.run(options.places),
        "pace": lambda: pace.run(options.earlier),
        "explain": lambda: explain.run(options.nodes),
        "cluster": whole_cluster.run,
        "audit": audit.run,
        "accounts": accounts.run,
        "terraform-plan": terraform_plan.run,
        "round-trips": round_trips.run,
        "latency": lambda: latency.run(options.events),
        "changes": changes.run,
        "sweep": lambda: sweep.run(options.sizes, options.pace, options.limit),
        "right": lambda: (
            right.run(options.sizes) + right_peer.run(options.peers_python, options.beside, options.processes)
        ),
    }
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=parts, default=list(parts), help="the parts to run")
    add("--processes", type=positive, default=5, help="peers and right: processes of each peer")
    add("--events", type=positive, default=20, help="peers and latency: events after the first")
    add("--sizes", type=positive, nargs="+", default=[1000, 10_000], help="sweep and right: numbers of file systems")
    add("--nodes", type=positive, nargs="+", default=[500, 5000], help="explain: numbers of nodes")
    add("--beside", type=positive, default=100, help="right: file systems beside Cloud Custodian, at most 250")
    add("--pace", type=positive, default=1500, help="sweep: mountlink's sweep_calls_per_second")
    add("--limit", type=positive, default=250, help="sweep: calls of one kind that the sandbox takes in a second")
    add("--places", nargs="+", choices=every_command.PLACES, default=every_command.PLACES, help="commands: where")
    add("--earlier", type=Path, help="pace: the command line of an earlier release, to compare with")
    add("--peers-python", type=Path, required=True, help=argparse.SUPPRESS)
    options: argparse.Namespace = parser.parse_args()

    note(f"measuring the binaries in {harness.binary('mountlink').parent}")
    rows, failures = [], []
    for name in options.only:
        try:
            rows += parts[name]()
        except (NotDoneError, NoReplyError) as error:
            failures.append(f"{name}: not done: {error}")
    if rows:
        print(table(rows), flush=True)
    for failure in failures:
        note(failure)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
