"""What the benchmark's parts share: a process's CPU time and memory, and the rows of the table."""

import json
import re
import resource
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness


class NotDoneError(Exception):
    """Something that was measured did not do its job, so its figures mean nothing."""


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise NotDoneError(otherwise)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cpu_ms(pid: int) -> float:
    """The scheduler's count in nanoseconds, as in /proc/PID/task/*/schedstat, but with the threads that have ended.

    The kernel brings it up to date when a thread stops running, so read it while the process waits.
    """
    clock = ~pid << 3 | 2  # what clock_getcpuclockid(3) returns, which Python does not offer
    return time.clock_gettime_ns(clock) / 1e6


def cpu_of_children() -> float:
    """It counts only those that have ended, and so not the sandbox."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def peak_mib(pid: int) -> float:
    """Zero once the process has ended. ru_maxrss would not do: it starts at the size of the parent."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


@dataclass(frozen=True)
class Ended:
    seconds: float
    peak_mib: float
    output: str

    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]


def run_to_end(command: Sequence[str | Path], variables: Mapping[str, str]) -> Ended:
    """Runs a command, which must succeed."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0.0
        with harness.running(command, variables, stdout=output, stderr=errors) as process:
            while process.poll() is None:
                peak = max(peak, peak_mib(process.pid))
                time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        ended = Ended(seconds, peak, output.read())
        said = f"{ended.output[-2000:]}{errors.read()[-4000:]}"
    require(process.returncode == 0, f"{' '.join(map(str, command))} exited {process.returncode}\n{said}")
    return ended


def writes(calls: Sequence[str]) -> int:
    """How many of the sandbox's calls are no reads."""
    return sum(not call.partition(":")[2].startswith(("Describe", "List", "Get")) for call in calls)


@dataclass(frozen=True)
class Row:
    measure: str
    subject: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def shown(self, number: float) -> str:
        digits = 0 if number == int(number) or number >= 100 else 1 if number >= 10 else 2
        return f"{number:,.{digits}f} {self.unit}".strip()

    def target(self) -> str:
        if self.at_least is not None:
            return f"at least {self.shown(self.at_least)}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"at most {self.shown(self.at_most)}: {'met' if self.value <= self.at_most else 'MISSED'}"
        return ""


def table(rows: list[Row]) -> str:
    """In Markdown."""
    lines = [["Measure", "Of", "Result", "Target"]]
    lines += [[row.measure, row.subject, row.shown(row.value), row.target()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
