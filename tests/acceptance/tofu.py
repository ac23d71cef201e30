"""Runs OpenTofu and the linters in a directory."""

import re
import subprocess
from pathlib import Path


def check(directory: Path, *command: str | Path) -> str:
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=900, check=False)
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr
    return result.stdout


def init(directory: Path) -> None:
    """With checksums in the lock file, every later command would read the whole provider: 1.3 GB for AWS."""
    check(directory, "tofu", "init", "-no-color", "-backend=false")
    lock = directory / ".terraform.lock.hcl"
    lock.write_text(re.sub(r"(?s)  hashes = \[.*?\]\n", "", lock.read_text()))
