"""The CPU time and the memory that a running process has used."""

import re
import time
from pathlib import Path


def cpu_ms(pid: int) -> float:
    """The scheduler's count in nanoseconds, as in /proc/PID/task/*/schedstat, but with the threads that have ended.

    The kernel brings it up to date when a thread stops running, so read it while the process waits.
    """
    clock = ~pid << 3 | 2  # what clock_getcpuclockid(3) returns, which Python does not offer
    return time.clock_gettime_ns(clock) / 1e6


def peak_mib(pid: int) -> float:
    """Zero once the process has ended. ru_maxrss would not do: it starts at the size of the parent."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0
