"""`mountlink apply` with no target, on a sandbox that throttles.

The sandbox lists a throttled call like any other, so the calls that throttling costs are those beyond a sweep of the
smallest size with no throttling, scaled. The second sweep is not throttled either, so that no retry is counted in it.
"""

import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import harness
import worlds
from measure import Row, note, require, run_to_end, writes

PAGE = 100
# As for any storage that is right. S3 Files, FSx and File Cache each cost an empty list.
CALLS_PER_PAGE, EMPTY_LISTS = 5, 3


@dataclass(frozen=True)
class Sweep:
    seconds: float
    peak_mib: float
    calls: list[str]


def sweep(sandbox: harness.Sandbox, pace: int, size: int, status: str) -> Sweep:
    """Runs one, whose every outcome must have `status`."""
    command = [str(harness.binary("mountlink")), "apply", "--yes", "--output", "json"]
    variables = sandbox.variables | {"MOUNTLINK_CONFIG": json.dumps({"sweep_calls_per_second": pace})}
    ended = run_to_end(command, variables)
    outcomes = Counter(" ".join(filter(None, (it["status"], it["reason"]))) for it in ended.json_lines())
    require(outcomes == {status: size}, f"a sweep of {size:,} ended with {dict(outcomes)}")
    worlds.require_all_attached(sandbox, size)
    return Sweep(ended.seconds, ended.peak_mib, sandbox.take_calls())


def run(sizes: Sequence[int], pace: int, limit: int) -> list[Row]:
    smallest, largest = min(sizes), max(sizes)
    note(f"sweep: {smallest:,} file systems, not throttled")
    with harness.sandbox(worlds.world([1] * smallest, {})) as sandbox:
        needed = len(sweep(sandbox, pace, smallest, "changed").calls)

    rows, firsts = [], {}
    for size in sorted(sizes):
        note(f"sweep: {size:,} file systems, paced at {pace:,} calls a second, each kind of call limited to {limit:,}")
        with harness.sandbox(worlds.world([1] * size, {"calls_per_second": limit})) as sandbox:
            first = firsts[size] = sweep(sandbox, pace, size, "changed")
            sandbox.control("POST", "patch", {"faults": {"calls_per_second": None}})
            second = sweep(sandbox, pace, size, "unchanged")
        repeated = len(first.calls) - needed * size // smallest
        require(repeated > 0, f"the sweep of {size:,} was too slow to be throttled: lower --limit")
        require(writes(second.calls) == 0, f"the second sweep of {size:,} made {writes(second.calls):,} writes")

        subject = f"{size:,} file systems"
        most_calls = CALLS_PER_PAGE * math.ceil(size / PAGE) + EMPTY_LISTS
        rows += [
            Row("Sweep: calls", subject, len(first.calls)),
            Row("Sweep: of those, due to throttling", subject, repeated),
            Row("Sweep: time", subject, first.seconds, "s"),
            Row("Sweep: peak memory", subject, first.peak_mib, "MiB", at_most=64),
            Row("Second sweep: writes", subject, writes(second.calls), at_most=0),
            Row("Second sweep: calls", subject, len(second.calls), at_most=most_calls),
            Row("Second sweep: time", subject, second.seconds, "s"),
        ]
    if largest > smallest:
        small, large, scale = firsts[smallest], firsts[largest], largest / smallest
        subject = f"{largest:,} / {smallest:,}"
        rows += [
            Row("Sweep: calls per file system", subject, len(large.calls) / len(small.calls) / scale, "times"),
            Row("Sweep: time per file system", subject, large.seconds / small.seconds / scale, "times"),
        ]
    return rows
