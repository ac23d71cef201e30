"""`mountlink plan` and Cloud Custodian check the same right file systems, on the moto of moto_efs.py.

Both run as commands with their default settings, through one proxy that counts their calls. moto cannot list S3 Files
or File Cache, so the proxy answers those lists as empty, and they count as calls of mountlink's.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import harness
from harness import Request, Response
from measure import Row, note, require, run_to_end
from peers import CUSTODIAN, MOUNTLINK
from right import MOUNT_TARGETS
from storage import CLUSTER, FileSystem, Network, tag_list

RESULT = "mountlink:result:"
POLICY = {
    "name": "lacks-its-group",
    "resource": "aws.efs-mount-target",
    "filters": [{"not": [{"type": "security-group", "key": "tag:mountlink:storage-for", "value": CLUSTER}]}],
}


@dataclass
class Wire:
    moto: str
    requests: list[Request] = field(default_factory=list)

    def answer(self, request: Request) -> Response:
        self.requests.append(request)
        if "/s3files/aws4_request" in request.headers.get("authorization", ""):
            return Response(200, {"content-type": "application/json"}, b'{"fileSystems": []}')
        if request.headers.get("x-amz-target", "").endswith(".DescribeFileCaches"):
            return Response(200, {"content-type": "application/x-amz-json-1.1"}, b'{"FileCaches": []}')
        return harness.send(self.moto, request)


@dataclass(frozen=True)
class Check:
    wrong: list[str]
    """The mount targets that it found to lack their group."""
    calls: int
    seconds: float


def mountlink(moto: str, file_systems: Sequence[FileSystem]) -> Check:
    wire = Wire(moto)
    with harness.serving(wire.answer) as url:
        ended = run_to_end([harness.binary("mountlink"), "plan", "--output", "json"], {"AWS_ENDPOINT_URL": url})
    outcomes = ended.json_lines()
    require(
        sorted(it["resource"] or "" for it in outcomes) == sorted(it.id for it in file_systems)
        and all(it["status"] == ("planned" if it["changes"] else "unchanged") for it in outcomes),
        f"{MOUNTLINK} did not judge each file system once:\n{ended.output[-4000:]}",
    )
    return Check([change["target"] for it in outcomes for change in it["changes"]], len(wire.requests), ended.seconds)


def custodian(moto: str, python: Path) -> Check:
    wire = Wire(moto)
    # A new home, or it would answer from its cache of the last run.
    with harness.serving(wire.answer) as url, tempfile.TemporaryDirectory() as home:
        policies = Path(home) / "policies.json"
        policies.write_text(json.dumps({"policies": [POLICY]}))
        command: list[str | Path] = [python.with_name("custodian"), "run", "--output-dir", home, policies]
        ended = run_to_end(command, {"AWS_ENDPOINT_URL": url, "HOME": home})
        [found] = Path(home).glob("*/resources.json")
        wrong = [mount_target["MountTargetId"] for mount_target in json.loads(found.read_text())]
    return Check(wrong, len(wire.requests), ended.seconds)


def make_right(network: Network, file_system: FileSystem, mount_targets: Sequence[str]) -> None:
    """As mountlink leaves them."""
    groups = sorted([network.base, network.nfs])
    for mount_target in mount_targets:
        network.efs.modify_mount_target_security_groups(MountTargetId=mount_target, SecurityGroups=groups)
    interfaces = [file_system.interfaces[mount_target] for mount_target in mount_targets]
    network.ec2.create_tags(Resources=interfaces, Tags=tag_list({RESULT + network.nfs: f"held {CLUSTER}"}))
    summary = {RESULT + "owners": CLUSTER, RESULT + "groups": " ".join(groups)}
    network.efs.tag_resource(ResourceId=file_system.id, Tags=tag_list(summary))


def require_filters_as_on_ec2(network: Network, file_systems: Sequence[FileSystem]) -> None:
    """If moto got the bulk read wrong, mountlink would fall back to its exact calls and the figures would lie."""

    def read(vpc: str, page: Sequence[FileSystem]) -> dict[str, str]:
        descriptions = [f"EFS mount target for {it.id} (*" for it in page]
        filters = {"vpc-id": [vpc], "interface-type": ["efs"], "description": descriptions}
        reply = network.ec2.describe_network_interfaces(
            Filters=[{"Name": name, "Values": values} for name, values in filters.items()], MaxResults=1000
        )
        return {it["NetworkInterfaceId"]: it["Description"] for it in reply["NetworkInterfaces"]}

    lookalike = network.ec2.create_network_interface(
        SubnetId=network.subnets[0], Description=f"EFS mount target for {file_systems[0].id} (fsmt-0)"
    )["NetworkInterface"]["NetworkInterfaceId"]
    for page in (file_systems[:100], file_systems[:1]):
        expected = {
            interface: f"EFS mount target for {it.id} ({mount_target})"
            for it in page
            for mount_target, interface in it.interfaces.items()
        }
        require(read(network.vpc, page) == expected, "moto does not filter interfaces by type and description")
    require(not read("vpc-0", file_systems[:1]), "moto does not filter interfaces by VPC")
    network.ec2.delete_network_interface(NetworkInterfaceId=lookalike)

    counts = [it["NumberOfMountTargets"] for it in network.efs.describe_file_systems()["FileSystems"]]
    require(counts == [MOUNT_TARGETS] * len(file_systems[:100]), f"moto's first page has the mount targets {counts}")


def run(python: Path, size: int, processes: int) -> list[Row]:
    note(f"right: making {size:,} file systems on moto")
    with harness.moto([sys.executable, str(Path(__file__).with_name("moto_efs.py"))]) as moto:
        network = Network(moto)
        file_systems = [network.file_system(MOUNT_TARGETS) for _ in range(size)]
        require_filters_as_on_ec2(network, file_systems)
        tools: dict[str, Callable[[], Check]] = {
            MOUNTLINK: lambda: mountlink(moto, file_systems),
            CUSTODIAN: lambda: custodian(moto, python),
        }

        # These runs are not measured. They show that each can find a fault, and they fill the page cache.
        *_, planted = file_systems[-1].interfaces
        for file_system in file_systems:
            make_right(network, file_system, [it for it in file_system.interfaces if it != planted])
        for name, check in tools.items():
            require((wrong := check().wrong) == [planted], f"{name} found {wrong} wrong, where {planted} is")
        make_right(network, file_systems[-1], [planted])

        samples: dict[str, list[Check]] = {name: [] for name in tools}
        for number in range(1, processes + 1):
            note(f"right: beside {CUSTODIAN}, run {number} of {processes}")
            for name, check in tools.items():
                samples[name].append(taken := check())
                require(not taken.wrong, f"{name} found {taken.wrong} wrong, where all is right")

    calls = {name: median(it.calls for it in checks) for name, checks in samples.items()}
    seconds = {name: median(it.seconds for it in checks) for name, checks in samples.items()}
    rows = []
    for what, medians, unit, aim in (("calls", calls, "", 20), ("time", seconds, "s", 1)):
        measure = f"Check of {size:,} right file systems: {what}"
        rows += [Row(measure, name, value, unit) for name, value in medians.items()]
        rows.append(Row(measure, f"{CUSTODIAN} / {MOUNTLINK}", medians[CUSTODIAN] / medians[MOUNTLINK], "times", aim))
    return rows
