"""The scenarios in `events/` and `tests/scenarios/`."""

import subprocess
from pathlib import Path

import harness

_COLLECTIONS = (harness.ROOT / "events", harness.ROOT / "tests/scenarios")


def glob(pattern: str) -> list[Path]:
    return sorted(path for collection in _COLLECTIONS for path in collection.glob(pattern))


def folder(name: str) -> Path:
    [found] = glob(name)
    return found


def world(name: str) -> str:
    """Its world file. `NAME-repaired` is the scenario `NAME` with its `repair.patch` applied."""
    faulty = folder(name.removesuffix("-repaired"))
    if faulty.name == name:
        return (faulty / "world.yaml").read_text()
    parts = (faulty / "repair.patch").read_text().split("--- a/")
    [part] = [part for part in parts if part.startswith("world.yaml")]
    command = ["patch", "--silent", "--fuzz=0", "--output=-", str(faulty / "world.yaml")]
    return subprocess.run(command, input=f"--- a/{part}", stdout=subprocess.PIPE, text=True, check=True).stdout
