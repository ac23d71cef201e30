"""Sandbox worlds of owned EFS file systems that lack their group, or that are right."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness import Sandbox
from measure import require

ACCOUNT = "111122223333"  # the sandbox's
BASE, NFS = "sg-0ba5e", "sg-0f5"
RECORD = {f"mountlink:result:{NFS}": "held prod"}


def file_system(number: int) -> str:
    return f"fs-{number:017x}"


def mount_target(number: int, zone: int) -> str:
    return f"fsmt-{number:016x}{zone}"


def world(mount_targets: Sequence[int], faults: Mapping[str, float], *, right: bool = False) -> dict[str, Any]:
    """One file system for each entry of `mount_targets`, with that many. A right one is as mountlink leaves it."""
    summary = {"mountlink:result:owners": "prod", "mountlink:result:groups": f"{BASE} {NFS}"} if right else {}
    endpoint: dict[str, Any] = {"groups": [BASE, NFS], "tags": RECORD} if right else {"groups": [BASE]}
    groups = {
        BASE: {"name": "default"},
        NFS: {"name": "prod-nfs", "tags": {"mountlink:storage-for": "prod"}, "ingress": ["tcp 2049 10.0.0.0/16"]},
    }
    file_systems = {
        file_system(number): {
            "kind": "efs",
            "tags": {"kubernetes.io/cluster/prod": "owned"} | summary,
            "endpoints": {mount_target(number, zone): {"subnet": f"subnet-{zone}"} | endpoint for zone in range(count)},
        }
        for number, count in enumerate(mount_targets)
    }
    return {"aws": {"groups": groups, "file_systems": file_systems}, "faults": faults}


def require_all_attached(sandbox: Sandbox, mount_targets: int) -> None:
    done = sum(
        set(endpoint["groups"]) == {BASE, NFS} and endpoint["tags"] == RECORD
        for found in sandbox.control("GET", "world")["aws"]["file_systems"].values()
        for endpoint in found["endpoints"].values()
    )
    require(done == mount_targets, f"{done:,} of {mount_targets:,} mount targets have their group and its record")
