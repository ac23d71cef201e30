"""How long `explain` and `doctor` wait for a cloud, on a sandbox that delays every reply."""

import subprocess
import time
from statistics import median

import harness
import scenarios
from measure import Row, note, require

DELAY_MS = 100
RUNS = 3
EXPLAINED = {
    "EFS that mounts": ("efs-three-mount-targets", "fs-0a1b"),
    "EFS with a missing rule": ("mount-rule-for-old-vpc", "fs-0a1b"),
    "EFS with custom DNS": ("explain-own-dns-servers", "fs-0a1b"),
    "Lustre": ("mount-lustre-ports", "fs-0a1b"),
    "across a peering": ("explain-no-route-back", "fs-0a1b"),
    "across a transit gateway": ("explain-transit-gateway-table", "fs-0a1b"),
    "an OCI mount target": ("explain-oke-security-list", "ocid1.mounttarget.oc1.iad.one"),
}


def measured(scenario: str, *arguments: str) -> tuple[float, float, int]:
    """The seconds that a command takes, the round trips that it waits for one after another, and its calls."""
    seconds = {}
    with harness.sandbox(scenarios.folder(scenario) / "world.yaml") as sandbox:
        command = [str(harness.binary("mountlink")), *arguments]
        for delay in (0, DELAY_MS):
            sandbox.control("POST", "patch", {"faults": {"latency_ms": delay}})
            times = []
            for _ in range(RUNS):
                sandbox.take_calls()
                start = time.perf_counter()
                ended = subprocess.run(command, env=harness.environment(sandbox.variables), capture_output=True)
                times.append(time.perf_counter() - start)
                require(ended.returncode in (0, 1) and bool(ended.stdout), f"{scenario}: {ended.stderr!r}")
            seconds[delay] = median(times)
        calls = len(sandbox.take_calls())
    return seconds[DELAY_MS], (seconds[DELAY_MS] - seconds[0]) * 1000 / DELAY_MS, calls


def run() -> list[Row]:
    rows = []
    for subject, (scenario, id_) in EXPLAINED.items():
        note(f"round trips: {subject}")
        _, depth, calls = measured(scenario, "explain", id_)
        rows += [Row("Explain: round trips", subject, round(depth), at_most=6), Row("Explain: calls", subject, calls)]
    seconds, _, calls = measured("audit-fleet", "doctor")
    return [
        *rows,
        Row(f"Doctor, at {DELAY_MS} ms a call", "audit-fleet", seconds, "s", at_most=1.5),
        Row("Doctor: calls", "audit-fleet", calls),
    ]
