"""mountlink, a boto3 function and Cloud Custodian, through one Runtime API against one moto.

Every event is for a new file system whose mount target lacks its group. Cloud Custodian has no group action for EFS,
so its policy is given the group's id and adds it to the interface that the event names: it does the least of the three.
moto closes each connection, where AWS keeps it open, so later events are also measured through a proxy that does.
"""

import json
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import harness
import runtime_api
from measure import Row, note, require
from storage import Network

ACCOUNT = "123456789012"  # moto's
MOUNTLINK, BOTO3, CUSTODIAN = "mountlink", "boto3", "Cloud Custodian"

# Each measure's unit, and how many times less than boto3 mountlink aims to use.
FIRST, LATER, MEMORY = "CPU to the first reply", "CPU per later event", "Peak memory"
KEPT = "CPU per later event, on open connections"
MEASURES = {FIRST: ("ms", 25), LATER: ("ms", 2.5), KEPT: ("ms", 2.5), MEMORY: ("MiB", 4)}


def custodian_config(group: str, output: Path) -> dict[str, Any]:
    """The config.json that Custodian puts in a policy's zip."""
    trigger = {
        "source": "elasticfilesystem.amazonaws.com",
        "event": "CreateMountTarget",
        "ids": "responseElements.networkInterfaceId",
    }
    policy = {
        "name": "attach",
        "resource": "aws.eni",
        "mode": {"type": "cloudtrail", "events": [trigger], "execution-options": {"output_dir": str(output)}},
        "actions": [{"type": "modify-security-groups", "add": [group]}],
    }
    return {"execution-options": {"account_id": ACCOUNT}, "policies": [policy]}


def keeping_open(moto: str, request: harness.Request) -> harness.Response:
    response = harness.send(moto, request)
    del response.headers["Connection"]
    return response


@dataclass(frozen=True)
class Bench:
    moto: str
    python: Path
    task_root: Path

    def process(self, name: str, later_events: int, endpoint: str) -> dict[str, float]:
        network = Network(self.moto)
        file_systems = [network.file_system() for _ in range(1 + later_events)]
        (self.task_root / "config.json").write_text(json.dumps(custodian_config(network.nfs, self.task_root / "out")))
        commands: dict[str, list[str | Path]] = {
            MOUNTLINK: [harness.binary("mountlink-lambda")],
            BOTO3: [self.python, "-m", "awslambdaric", "boto3_function.handler"],
            CUSTODIAN: [self.python, "-m", "awslambdaric", "c7n.handler.dispatch_event"],
        }
        variables = {
            "AWS_ENDPOINT_URL": endpoint,
            "HOME": str(self.task_root),
            # Writable whatever the installation is, so that the standard library's bytecode is cached too.
            "PYTHONPYCACHEPREFIX": str(self.task_root / "bytecode"),
            "C7N_DEBUG_EVENT": "no",
        }
        with runtime_api.started(commands[name], variables, ACCOUNT, self.task_root) as function:
            replies = [function.invoke(file_system.event(ACCOUNT)) for file_system in file_systems]

        for file_system in file_systems:
            [interface] = file_system.interfaces.values()
            groups, _ = network.interface(interface)
            require(groups == {network.base, network.nfs}, f"{name} left {interface} with the groups {sorted(groups)}")
        first, last = replies[0], replies[-1]
        return {FIRST: first.cpu_ms, LATER: (last.cpu_ms - first.cpu_ms) / later_events, MEMORY: last.peak_mib}


def run(python: Path, processes: int, later_events: int) -> list[Row]:
    samples: dict[str, list[dict[str, float]]] = {MOUNTLINK: [], BOTO3: [], CUSTODIAN: []}
    with (
        harness.moto() as moto,
        harness.serving(partial(keeping_open, moto)) as proxy,
        tempfile.TemporaryDirectory() as folder,
    ):
        bench = Bench(moto, python, Path(folder))
        shutil.copy(Path(__file__).with_name("boto3_function.py"), folder)
        # These are not measured: they fill the bytecode cache and the page cache.
        for name in samples:
            bench.process(name, 1, moto)
        require(any(Path(folder).glob("bytecode/**/botocore/client.*.pyc")), "Python cached no bytecode")
        for number in range(1, processes + 1):
            note(f"peers: process {number} of {processes}")
            for name, taken in samples.items():
                kept = bench.process(name, later_events, proxy)[LATER]
                taken.append(bench.process(name, later_events, moto) | {KEPT: kept})

    rows = []
    for measure, (unit, aim) in MEASURES.items():
        medians = {name: median(sample[measure] for sample in taken) for name, taken in samples.items()}
        rows += [Row(measure, name, value, unit) for name, value in medians.items()]
        for peer, at_least in ((BOTO3, aim), (CUSTODIAN, None)):
            rows.append(Row(measure, f"{peer} / {MOUNTLINK}", medians[peer] / medians[MOUNTLINK], "times", at_least))
    return rows
