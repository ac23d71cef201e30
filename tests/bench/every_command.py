"""Every command and both functions at their default settings, at two sizes, on a sandbox that delays every reply."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import estates
import harness
import kube_cluster
import right
import runtime_api
import stuck_cluster
import worlds
from measure import Row, markdown, note, require, run_to_end
from oci_function import RPST, Container
from storage import mount_target_created
from test_oci_sdk import PUBLIC
from usage import peak_mib

DELAY = {"latency_ms": 30}
AWS_SIZE, OCI_SIZE, NODES = 100, 10, 50
"""Pieces of storage, mount targets, and nodes in an incident, each at the smaller size."""
PLACES = ["AWS", "OCI", "EKS"]
LUSTRE = "aws_fsx_lustre_file_system"


@dataclass(frozen=True)
class Cost:
    seconds: float
    calls: Counter[str]
    peak_mib: float


Costs = Iterator[tuple[str, Cost]]


@dataclass(frozen=True)
class Bench:
    sandbox: harness.Sandbox
    variables: dict[str, str]
    flags: Sequence[str] = ()

    def run(
        self, *arguments: str | Path, prints: str, times: int = 1, status: int = 0, stdin: Path | None = None
    ) -> Cost:
        """The command has done its job if its output has some text at least so many times."""
        self.sandbox.take_calls()
        ended = run_to_end([harness.binary("mountlink"), *arguments, *self.flags], self.variables, status, stdin)
        found = ended.output.count(prints)
        require(found >= times, f"{arguments[0]} printed {prints} {found} times, not {times}:\n{ended.output[-2000:]}")
        return Cost(ended.seconds, Counter(self.sandbox.take_calls()), ended.peak_mib)

    def on_any_cloud(self, size: int, one: str, group: str, leaving: str) -> Costs:
        """Those that change something come last."""
        as_json, due = ["--output", "json"], size // 10
        yield "`explain ID`", self.run("explain", one, prints="reach it? yes")
        yield "`explain GROUP`", self.run("explain", group, prints=one)
        yield "`suggest`", self.run("suggest", "--cluster", "c0", prints="2049" if "sg-" in group else "2048")
        yield "`doctor`", self.run("doctor", prints="configuration")
        yield "`audit`", self.run("audit", *as_json, prints='"owners":[{', times=size)
        yield "`snapshot`", self.run("snapshot", prints="mountlink:cluster", times=size)
        yield "`import`", self.run("import", prints="mountlink:cluster", times=size)
        yield "`plan`", self.run("plan", *as_json, prints='"planned"', times=due)
        yield "`plan --verify`", self.run("plan", "--verify", *as_json, prints='"planned"', times=due)
        yield "`apply`", self.run("apply", "--yes", *as_json, prints='"changed"', times=due)
        yield "`release --cluster`", self.run("release", "--yes", "--cluster", leaving, *as_json, prints='"changed"')


def plan_and_state(world: dict[str, Any], folder: Path) -> int:
    """As they are after an import of all Lustre file systems, whose number it gives."""
    changes, resources = [], []
    for id_, found in world["aws"]["file_systems"].items():
        if found["kind"] == "fsx_lustre":
            [interface] = found["endpoints"].values()
            before, names = {"id": id_, "security_group_ids": None}, {"mode": "managed", "type": LUSTRE, "name": id_}
            change = {"actions": ["delete", "create"], "replace_paths": [["security_group_ids"]], "before": before}
            after = {"after": {"security_group_ids": interface["groups"]}}
            changes.append(names | {"address": f"{LUSTRE}.{id_}", "change": change | after})
            resources.append(names | {"instances": [{"attributes": before}]})
    plan = {"format_version": "1.2", "planned_values": {}, "resource_changes": changes}
    (folder / "plan.json").write_text(json.dumps(plan))
    (folder / "state.json").write_text(json.dumps({"version": 4, "serial": 1, "resources": resources}))
    return len(changes)


def on_aws(size: int, folder: Path) -> Costs:
    world: dict[str, Any] = estates.on_aws(size) | {"faults": DELAY}
    file_systems = world["aws"]["file_systems"]
    due = [id_ for n, id_ in enumerate(file_systems) if estates.is_due(n) and file_systems[id_]["kind"] == "efs"]
    events = [mount_target_created(worlds.ACCOUNT, id_, min(file_systems[id_]["endpoints"])) for id_ in due]
    (folder / "events.json").write_text(json.dumps(events))
    (folder / "world.json").write_text(json.dumps(world | {"faults": {}}))
    start = time.perf_counter()
    with harness.sandbox(world) as sandbox:
        yield "`sandbox`, until it serves", Cost(time.perf_counter() - start, Counter(), peak_mib(sandbox.pid))
        bench, lustre = Bench(sandbox, sandbox.variables), plan_and_state(world, folder)
        yield "`schema`", bench.run("schema", prints="properties")
        yield "`completions`", bench.run("completions", "bash", prints="fill-state")
        replaying = ["replay", "--world", str(folder / "world.json"), str(folder / "events.json"), "--output", "json"]
        yield "`replay`", bench.run(*replaying, prints='"changed"', times=len(due))
        plan, state = folder / "plan.json", folder / "state.json"
        yield "`fill-state`", bench.run("fill-state", "--plan", plan, prints="sg-c", times=lustre, stdin=state)
        outcomes, calls, memory, seconds = right.swept_by_lambda(sandbox, "report")
        require(len({it["resource"] for it in outcomes}) == size, "the function's sweep left out some storage")
        yield "Lambda, a sweep in `report` mode", Cost(seconds, Counter(calls), memory)
        yield from bench.on_any_cloud(size, "fs-00000000", "sg-b0", "c1")
    with (
        harness.sandbox(world) as sandbox,
        runtime_api.started([harness.binary("mountlink-lambda")], sandbox.variables, worlds.ACCOUNT) as function,
    ):
        reply = function.invoke(events[0])
        require('"changed"' in function.log(), f"the function changed nothing:\n{function.log()}")
        yield "Lambda, an event", Cost(reply.wall_ms / 1000, Counter(sandbox.take_calls()), reply.peak_mib)


def on_oci(size: int, _: Path) -> Costs:
    world: dict[str, Any] = estates.on_oci(size) | {"faults": DELAY}
    scope, due = {"MOUNTLINK_OCI_COMPARTMENT": estates.COMPARTMENT}, estates.ocid("mounttarget", 9)
    with harness.sandbox(world) as sandbox:
        bench = Bench(sandbox, sandbox.variables | scope, ("--cloud", "oci"))
        one, group = estates.ocid("mounttarget", 0), estates.ocid("networksecuritygroup", "b0")
        # Only what `apply` has attached is on record here.
        yield from bench.on_any_cloud(size, one, group, world["oci"]["mount_targets"][due]["tags"]["mountlink:cluster"])
    world["oci"]["keys"] = {f"ST${RPST}": PUBLIC}
    with ExitStack() as stack:
        sandbox = stack.enter_context(harness.sandbox(world))
        function = Container(stack, scope | {"MOUNTLINK_OCI_ENDPOINT": sandbox.url})
        event = {
            "synthetic": True,
            "eventType": "com.oraclecloud.filestorage.updatemounttarget",
            "data": {"resourceId": due},
        }
        for name, body, changes in [("an event", event, 1), ("a sweep", {}, size // 10 - 1)]:
            start = time.perf_counter()
            status = function.call(json.dumps(body))
            seconds, log = time.perf_counter() - start, function.output.read()
            require(status == 200 and log.count('"status":"changed"') == changes, f"the function said {status}:\n{log}")
            yield f"Function, {name}", Cost(seconds, Counter(sandbox.take_calls()), peak_mib(function.process.pid))


def in_an_incident(nodes: int, folder: Path) -> Costs:
    incident = stuck_cluster.incident(nodes, nodes * 3 // 5)
    with kube_cluster.cluster(folder) as cluster, harness.sandbox(incident.cloud) as sandbox:
        cluster.restore(incident.objects)
        sandbox.control("POST", "patch", {"faults": DELAY})
        bench = Bench(sandbox, sandbox.variables | {"KUBECONFIG": str(cluster.kubeconfig("reader"))})
        namespace, pod = min(incident.stuck)
        yield "`explain pod/NAME`", bench.run("explain", f"pod/{pod}", "-n", namespace, prints="Cause", status=1)
        yield "`explain -A`", bench.run("explain", "-A", prints="Cause", times=len(stuck_cluster.CAUSES), status=1)


def run(places: Sequence[str]) -> list[Row]:
    """It prints a table of its own, and gives the rows that have a target."""
    jobs = {"AWS": (on_aws, AWS_SIZE), "OCI": (on_oci, OCI_SIZE), "EKS": (in_an_incident, NODES)}
    lines, rows = [["On", "Command", "Time, s", "Calls", "Peak memory, MiB"]], []
    for place in places:
        job, small = jobs[place]
        costs: list[dict[str, Cost]] = []
        for size in (small, 10 * small):
            with tempfile.TemporaryDirectory() as folder:
                costs.append({})
                for name, cost in job(size, Path(folder)):
                    note(f"commands: {place}, {size:,}: {name}: {cost.seconds:.2f} s, {cost.calls.most_common(4)}")
                    costs[-1][name] = cost
        for name, few in costs[0].items():
            many = costs[1][name]
            figures = [(f"{it.seconds:.2f}", f"{it.calls.total():,}", f"{it.peak_mib:.0f}") for it in (few, many)]
            lines.append([place, name, *map(" → ".join, zip(*figures, strict=True))])
        growth = max((costs[1][name].seconds / few.seconds, name) for name, few in costs[0].items())
        rows.append(
            Row(
                "Commands: most growth in time at ten times the size",
                f"{place}, {growth[1]}",
                growth[0],
                "times",
                at_most=10,
            )
        )
    print(markdown(lines), end="\n\n", flush=True)
    return rows
