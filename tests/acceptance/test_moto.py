"""The command line against moto, read back with boto3. Needs tools.sh.

moto enforces no tag rules or group limits, accepts unknown groups, and never shows a `creating` state.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qs

import harness
import pytest
from storage import CLUSTER, Network, tag_list

RESULT = "mountlink:result:"


class Cli:
    """mountlink behind a proxy that shows what it writes."""

    def __init__(self, url: str, requests: list[harness.Request]) -> None:
        self.variables, self.requests = {"AWS_ENDPOINT_URL": url}, requests

    def __call__(self, *arguments: str | Path, exit_status: int = 0) -> list[tuple[str, str | None]]:
        """Each outcome's status and reason."""
        self.requests.clear()
        outcomes = harness.outcomes(self.variables, *arguments, exit_status=exit_status)
        assert [outcome["warnings"] for outcome in outcomes if outcome["warnings"]] == []
        return [(outcome["status"], outcome["reason"]) for outcome in outcomes]

    def writes(self) -> list[str]:
        """Those of the last command. EFS reads with GET, and EC2 posts an action."""
        calls = [
            parse_qs(request.body.decode()).get("Action", [request.target])[0]
            for request in self.requests
            if request.method != "GET"
        ]
        return [call for call in calls if not call.startswith(("Describe", "GetCallerIdentity"))]


@pytest.fixture
def cli(moto: str) -> Iterator[Cli]:
    with harness.recording(moto) as (url, requests):
        yield Cli(url, requests)


def released(group: str) -> dict[str, str]:
    return {RESULT + group: f"released {CLUSTER}", f"{RESULT}{group}:left": "all:done"}


def test_efs_is_attached_and_recorded_once(cli: Cli, network: Network) -> None:
    file_system = network.file_system(mount_targets=3)

    assert cli("plan", file_system.id) == [("planned", None)]
    assert cli.writes() == []

    assert cli("apply", "--yes", file_system.id) == [("changed", None)]
    assert cli.writes()
    wanted = {network.base, network.nfs}
    for mount_target, interface in file_system.interfaces.items():
        assert network.mount_target_groups(mount_target) == wanted
        assert network.interface(interface) == (wanted, {RESULT + network.nfs: f"held {CLUSTER}"})
    assert network.file_system_tags(file_system.id) == {
        f"kubernetes.io/cluster/{CLUSTER}": "owned",
        RESULT + "owners": CLUSTER,
        RESULT + "groups": " ".join(sorted(wanted)),
    }

    assert cli("apply", "--yes", file_system.id) == [("unchanged", None)]
    assert cli.writes() == []


def test_efs_release_removes_only_our_group_and_keeps_it_off(cli: Cli, network: Network, tmp_path: Path) -> None:
    file_system = network.file_system()
    [(mount_target, interface)] = file_system.interfaces.items()
    event = tmp_path / "event.json"
    event.write_text(json.dumps(file_system.event("123456789012")))
    assert cli("apply", "--yes", "--event", event) == [("changed", None)]
    foreign = {network.base, network.group("backup", {})}
    network.efs.modify_mount_target_security_groups(MountTargetId=mount_target, SecurityGroups=[*foreign, network.nfs])

    assert cli("release", "--yes", file_system.id) == [("changed", None)]
    assert network.mount_target_groups(mount_target) == foreign
    assert network.interface(interface) == (foreign, released(network.nfs))
    assert network.file_system_tags(file_system.id)[RESULT + "groups"] == " ".join(sorted(foreign))

    assert cli("apply", "--yes", "--event", event) == [("skipped", "released")]
    assert cli.writes() == []


def launch(network: Network, node_group: str) -> tuple[str, str]:
    """A node and its interface. moto's node groups start no instances, so this one is tagged as EKS would."""
    tags = tag_list({"eks:cluster-name": CLUSTER, "eks:nodegroup-name": node_group})
    [instance] = network.ec2.run_instances(
        ImageId="ami-12c6146b",
        MinCount=1,
        MaxCount=1,
        SubnetId=network.subnets[0],
        SecurityGroupIds=[network.nodes],
        TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
    )["Instances"]
    return instance["InstanceId"], instance["NetworkInterfaces"][0]["NetworkInterfaceId"]


def test_nodes_get_their_node_groups_associated_groups(cli: Cli, network: Network) -> None:
    clients = network.group("lustre-clients", {})
    node_group = {"name": "gpu-*", "associated_security_groups": [{"name": "lustre-clients"}]}
    cli.variables["MOUNTLINK_CONFIG"] = json.dumps({"clusters": [{"name": CLUSTER, "node_groups": [node_group]}]})
    (node, interface), (other, other_interface) = launch(network, "gpu-a"), launch(network, "web")

    assert sorted(cli("apply", "--yes", node, other)) == [("changed", None), ("skipped", "irrelevant_event")]
    assert network.interface(interface) == ({network.nodes, clients}, {RESULT + clients: f"held {CLUSTER}"})
    assert network.interface(other_interface) == ({network.nodes}, {})

    assert cli("apply", "--yes", node) == [("unchanged", None)]
    assert cli.writes() == []

    assert cli("release", "--yes", node) == [("changed", None)]
    assert network.interface(interface) == ({network.nodes}, released(clients))


def test_every_call_names_mountlink_for_cloudtrail(cli: Cli, network: Network) -> None:
    assert cli("apply", "--yes", network.file_system().id) == [("changed", None)]
    assert {request.headers["user-agent"].split("/")[0] for request in cli.requests} == {"mountlink"}
