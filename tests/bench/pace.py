"""`audit`, `snapshot` and `import` at the pace that they find: where nothing throttles, and where every call does."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import estates
import harness
from measure import Row, note, require, run_to_end

SIZE, LIMIT = 200, 8
CALLS_OF_EACH = {"audit": 2, "snapshot": 3, "import": 2}


def measured(binary: Path, faults: dict[str, Any], command: str) -> tuple[float, list[str], str]:
    with harness.sandbox(estates.on_aws(SIZE, ["efs"]) | {"faults": {"latency_ms": 30} | faults}) as sandbox:
        ended = run_to_end([binary, command], sandbox.variables)
        require(ended.output.count("fs-00") >= SIZE, f"{command} left out some file systems")
        return ended.seconds, sandbox.take_calls(), ended.output


def run(earlier: Path | None) -> list[Row]:
    note(f"pace: {SIZE} file systems")
    own, rows = harness.binary("mountlink"), []
    free = [measured(own, {}, command) for command in CALLS_OF_EACH]
    # These only wait, so they run side by side.
    with ThreadPoolExecutor(2 * len(CALLS_OF_EACH)) as pool:
        limited = pool.map(partial(measured, own, {"calls_per_second": LIMIT}), CALLS_OF_EACH)
        before = pool.map(partial(measured, earlier, {}), CALLS_OF_EACH) if earlier else None
        for (command, most), (seconds, calls, output) in zip(CALLS_OF_EACH.items(), free, strict=True):
            slow_seconds, slow_calls, slow_output = next(limited)
            require(slow_output == output, f"{command} printed something else when it was throttled")
            of_efs = sum(call.startswith("elasticfilesystem:") for call in calls)
            throttled = 100 * (1 - len(calls) / len(slow_calls))
            rows += [
                Row("Pace: time", command, seconds, "s"),
                Row("Pace: calls to EFS for each file system", command, of_efs // SIZE, at_most=most),
                Row(f"Pace: time at {LIMIT} calls a second", command, slow_seconds, "s"),
                Row(f"Pace: throttled at {LIMIT} calls a second", command, throttled, "%", at_most=20),
            ]
            if before:
                old_seconds = next(before)[0]
                rows.append(Row("Pace: time of the earlier release", command, old_seconds, "s"))
                rows.append(Row("Pace: sooner than that", command, old_seconds / seconds, "times", at_least=4))
    return rows
