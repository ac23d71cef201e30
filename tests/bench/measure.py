"""What the benchmark's parts share: running a command to its end, and the rows of the table."""

import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from usage import peak_mib


class NotDoneError(Exception):
    """Something that was measured did not do its job, so its figures mean nothing."""


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise NotDoneError(otherwise)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cpu_of_children() -> float:
    """It counts only those that have ended, and so not the sandbox."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Ended:
    seconds: float
    peak_mib: float
    output: str

    def json_lines(self) -> list[Any]:
        return [json.loads(line) for line in self.output.splitlines()]


def run_to_end(
    command: Sequence[str | Path], variables: Mapping[str, str], exit_status: int = 0, stdin: Path | None = None
) -> Ended:
    """Runs a command, which must end with this status."""
    with (
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
        (stdin or Path(os.devnull)).open() as source,
    ):
        start, peak = time.perf_counter(), 0.0
        with harness.running(command, variables, stdin=source, stdout=output, stderr=errors) as process:
            while process.poll() is None:
                peak = max(peak, peak_mib(process.pid))
                time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        ended = Ended(seconds, peak, output.read())
        said = f"{ended.output[-2000:]}{errors.read()[-4000:]}"
    require(process.returncode == exit_status, f"{' '.join(map(str, command))} exited {process.returncode}\n{said}")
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
    lines = [[row.measure, row.subject, row.shown(row.value), row.target()] for row in rows]
    return markdown([["Measure", "Of", "Result", "Target"], *lines])


def markdown(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
