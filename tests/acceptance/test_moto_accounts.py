"""A cluster in one account and its storage in another, on moto, joined by a peering. Needs tools.sh.

Where moto departs from AWS:
- It refuses a rule that names another account's group, so moto_site.py serves it with that added.
- It cannot share a transit gateway or a VPC, and a zone has one name in all accounts. test_kernel.py has those.
- It lacks S3 Files, where an id that EFS does not know is sought next, so an empty sandbox answers for that.
- It takes any keys, so a server of our own refuses a profile's.
"""

import itertools
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import hcl2
import kube_cluster
import kube_objects as objects
import moto_site
import pytest
from harness import REGION
from hcl2.utils import SerializationOptions
from storage import KINDS_BUT_EFS, tag_list

CLUSTER = "webshop"
APPS_RANGE, STORAGE_RANGE = "10.1.0.0/16", "10.0.0.0/16"
BOTH, APPS, STORAGE = ["--profiles", "apps,storage"], ["--profile", "apps"], ["--profile", "storage"]
CONFIG = {"MOUNTLINK_CONFIG": json.dumps({"ignore_kinds": KINDS_BUT_EFS, "sweep_calls_per_second": 1000})}
NFS = {"IpProtocol": "tcp", "FromPort": 2049, "ToPort": 2049}
ALL_OUT = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}
DRIVER_WITH_ADDRESS_MAPS = "registry.example/aws-efs-csi-driver:v3.1.0"
YES = ("yes", None)
ACCOUNT_IDS = map(str, itertools.count(444455556601))


@dataclass(frozen=True)
class Servers:
    moto: str
    s3files: str
    kubernetes: kube_cluster.Cluster


class Account(moto_site.Builder):
    """A new one, with a VPC, a subnet and a group that admits nothing."""

    def __init__(self, url: str, vpc_range: str) -> None:
        self.id = next(ACCOUNT_IDS)
        role = f"arn:aws:iam::{self.id}:role/reader"
        given = harness.client("sts", url).assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
        keys = {
            "aws_access_key_id": given["AccessKeyId"],
            "aws_secret_access_key": given["SecretAccessKey"],
            "aws_session_token": given["SessionToken"],
        }
        super().__init__(url, CLUSTER, keys)
        self.route53 = harness.client("route53", url, keys)
        self.vpc = self.new_vpc(vpc_range)
        self.subnet_range = vpc_range.replace("0.0/16", "1.0/24")
        self.subnet = self.new_subnet(self.vpc, self.subnet_range)
        self.group = self.node_group = self.new_group(self.vpc, "ledger")

    @property
    def profile(self) -> dict[str, str]:
        return {**self.keys, "endpoint_url": self.url}

    def create(self, kind: str, body: Any) -> None:
        """What Terraform's provider would send for a resource."""
        if kind == "aws_route":
            self.ec2.create_route(
                RouteTableId=body["route_table_id"],
                DestinationCidrBlock=body["destination_cidr_block"],
                VpcPeeringConnectionId=body["vpc_peering_connection_id"],
            )
        elif kind == "aws_route53_zone":
            self.zone = self.route53.create_hosted_zone(
                Name=body["name"],
                CallerReference=body["name"],
                VPC={"VPCRegion": REGION, "VPCId": body["vpc"][0]["vpc_id"]},
                HostedZoneConfig={"PrivateZone": True},
            )["HostedZone"]["Id"]
        elif kind == "aws_route53_record":
            values = [{"Value": it} for it in body["records"]]
            record = {"Name": body["name"], "Type": body["type"], "TTL": body["ttl"], "ResourceRecords": values}
            changes = {"Changes": [{"Action": "UPSERT", "ResourceRecordSet": record}]}
            self.route53.change_resource_record_sets(HostedZoneId=self.zone, ChangeBatch=changes)
        else:
            self.add_rule(kind, body)

    def add_rule(self, kind: str, body: Any) -> None:
        authorize = {
            "aws_vpc_security_group_ingress_rule": self.ec2.authorize_security_group_ingress,
            "aws_vpc_security_group_egress_rule": self.ec2.authorize_security_group_egress,
        }[kind]
        rule = {"IpProtocol": body["ip_protocol"], "FromPort": body["from_port"], "ToPort": body["to_port"]}
        if "cidr_ipv4" in body:
            rule["IpRanges"] = [{"CidrIp": body["cidr_ipv4"]}]
        else:
            account, _, group = body["referenced_security_group_id"].rpartition("/")
            rule["UserIdGroupPairs"] = [{"UserId": account or self.id, "GroupId": group}]
        authorize(GroupId=body["security_group_id"], IpPermissions=[rule])


class Estate:
    """The two accounts are peered, and have no route to each other."""

    def __init__(self, servers: Servers, folder: Path) -> None:
        self.servers, self.folder = servers, folder
        self.apps, self.storage = apps, storage = (
            Account(servers.moto, APPS_RANGE),
            Account(servers.moto, STORAGE_RANGE),
        )
        self.use_profiles()

        role = f"arn:aws:iam::{apps.id}:role/eks"
        apps.eks.create_cluster(name=CLUSTER, roleArn=role, resourcesVpcConfig={"subnetIds": [apps.subnet]})
        node = apps.launch(apps.subnet)
        [reservation] = apps.ec2.describe_instances(InstanceIds=[node])["Reservations"]
        self.machine = objects.Machine(node, f"{REGION}a", reservation["Instances"][0]["PrivateIpAddress"])

        tags = tag_list({"mountlink:cluster": CLUSTER})
        self.id = storage.efs.create_file_system(CreationToken="data", Tags=tags)["FileSystemId"]
        storage.ec2.create_tags(Resources=[storage.group], Tags=tag_list({"mountlink:storage-for": CLUSTER}))
        self.target = storage.efs.create_mount_target(
            FileSystemId=self.id, SubnetId=storage.subnet, SecurityGroups=[storage.group]
        )
        self.address = self.target["IpAddress"]

        made = apps.ec2.create_vpc_peering_connection(VpcId=apps.vpc, PeerVpcId=storage.vpc, PeerOwnerId=storage.id)
        self.peering = made["VpcPeeringConnection"]["VpcPeeringConnectionId"]
        storage.ec2.accept_vpc_peering_connection(VpcPeeringConnectionId=self.peering)

    def use_profiles(self, **instead: Mapping[str, str]) -> None:
        settings = {"apps": self.apps.profile, "storage": self.storage.profile, **instead}
        self.variables = {
            **CONFIG,
            **harness.profiles(self.folder, settings),
            "AWS_ENDPOINT_URL_S3FILES": self.servers.s3files,
            "KUBECONFIG": str(self.servers.kubernetes.kubeconfig("reader")),
        }

    def add_routes(self) -> None:
        self.apps.route(self.apps.vpc, STORAGE_RANGE, VpcPeeringConnectionId=self.peering)
        self.storage.route(self.storage.vpc, APPS_RANGE, VpcPeeringConnectionId=self.peering)

    def admit(self, **peers: Any) -> None:
        self.storage.ec2.authorize_security_group_ingress(GroupId=self.storage.group, IpPermissions=[NFS | peers])

    def connect(self) -> None:
        self.add_routes()
        self.admit(UserIdGroupPairs=[{"UserId": self.apps.id, "GroupId": self.apps.group}])

    def close_egress(self) -> None:
        self.apps.ec2.revoke_security_group_egress(GroupId=self.apps.group, IpPermissions=[ALL_OUT])

    def pod(self, state: str = "Running", **attributes: str) -> list[str]:
        """The arguments that ask about a pod whose volume has these attributes."""
        name = f"web-{objects.suffix(f'{self.id} {state} {attributes}')}"
        claim, volume = objects.bound_claim("shop", name, self.id)
        volume["spec"]["csi"]["volumeAttributes"] = attributes
        pod = objects.pod("shop", name, [objects.using(name)], self.machine, state)
        plugin = objects.plugin(self.machine, None)
        plugin["spec"]["containers"][0]["image"] = DRIVER_WITH_ADDRESS_MAPS
        plugin["status"] = objects.pod_status(plugin["spec"]["containers"], "Running")
        self.servers.kubernetes.restore([*objects.node(self.machine), plugin, pod, claim, volume])
        return [f"pod/{name}", "-n", "shop"]

    def pod_by_address(self) -> list[str]:
        return self.pod(mounttargetip=self.address)

    def explain(self, *arguments: str) -> Any:
        return answer(self.variables, "explain", *arguments)

    def snapshot(self, *arguments: str) -> tuple[Path, str]:
        """The world of both accounts, and the notes on standard error."""
        result = harness.mountlink(self.variables, "snapshot", *arguments, *BOTH)
        assert result.returncode == 0, result.stderr
        (self.folder / "world.yaml").write_text(result.stdout)
        return self.folder / "world.yaml", result.stderr

    def explain_with_snapshots(self, question: Sequence[str]) -> Any:
        """The answer of both accounts, which a plain and a redacted snapshot of them must repeat."""
        live = self.explain(*question, *BOTH)
        world, _ = self.snapshot(*question)
        assert answer(CONFIG, "explain", *question, "--world", world) == live

        world, notes = self.snapshot(*question, "--redact")
        renamed = re.search(r"run mountlink explain (.+) --world FILE", notes)
        assert renamed, notes
        assert codes(answer({}, "explain", *renamed[1].split(), "--world", world)) == codes(live)
        ids = [self.id, self.peering, self.apps.group, self.apps.vpc, self.storage.group, self.machine.instance]
        private = [self.apps.id, self.storage.id, CLUSTER, "ledger", *(it.partition("-")[2] for it in ids)]
        assert [text for text in private if text in world.read_text()] == []
        return live

    def carry_out(self, fix: str) -> tuple[Account, Any]:
        """In the account that its first line names. Returns that account, and the last resource's arguments."""
        comment = fix.splitlines()[0]
        named = [it for it in (self.apps, self.storage) if comment.startswith("#") and it.id in comment]
        assert len(named) == 1, fix
        for block in hcl2.loads(fix, serialization_options=SerializationOptions(strip_string_quotes=True))["resource"]:
            [(kind, by_name)] = block.items()
            [body] = by_name.values()
            named[0].create(kind, body)
        return named[0], body


def answer(variables: Mapping[str, str], *arguments: str | Path) -> Any:
    result = harness.mountlink(variables, *arguments, "--output", "json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def verdict(explained: Any) -> tuple[str, str | None]:
    return explained["reachable"], explained["code"]


def codes(explained: Any) -> list[Any]:
    return [verdict(explained), *((it["check"], it["verdict"], it["code"]) for it in explained["checks"])]


def first_fix(explained: Any) -> str:
    fix = next(it["fix"] for it in explained["checks"] if it["verdict"] == explained["reachable"])
    assert isinstance(fix, str), explained["checks"]
    return fix


@pytest.fixture(scope="module")
def servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Servers]:
    with (
        harness.moto([sys.executable, moto_site.__file__]) as url,
        harness.sandbox({}) as empty,
        kube_cluster.cluster(tmp_path_factory.mktemp("kubernetes")) as kubernetes,
    ):
        yield Servers(url, empty.url, kubernetes)


@pytest.fixture
def estate(servers: Servers, tmp_path: Path) -> Estate:
    return Estate(servers, tmp_path)


@pytest.mark.parametrize("start", ["storage", "pod"])
def test_the_printed_fixes_lead_from_no_to_yes(estate: Estate, start: str) -> None:
    apps, storage = estate.apps, estate.storage
    question = [estate.id] if start == "storage" else estate.pod_by_address()
    estate.close_egress()
    by_peering = {"vpc_peering_connection_id": estate.peering}

    def rule(on: Account, peer: Account) -> dict[str, str]:
        return {"security_group_id": on.group, "referenced_security_group_id": f"{peer.id}/{peer.group}"}

    for code, account, arguments in [
        ("no_route", apps, by_peering),
        ("no_route", storage, by_peering),
        ("storage_ingress_missing", storage, rule(storage, apps)),
        ("node_egress_missing", apps, rule(apps, storage)),
    ]:
        explained = estate.explain_with_snapshots(question)
        assert verdict(explained) == ("no", code)
        mended_in, body = estate.carry_out(first_fix(explained))
        assert (mended_in.id, {key: body.get(key) for key in arguments}) == (account.id, arguments)

    explained = estate.explain_with_snapshots(question)
    assert (verdict(explained), explained["clusters"]) == (YES, [f"apps/{CLUSTER}"])
    assert verdict(estate.explain(*question, "--profiles", "storage,apps")) == YES


def test_a_volume_needs_an_address_or_a_hosted_zone(estate: Estate) -> None:
    estate.connect()
    by_zone = json.dumps({f"{REGION}a": estate.address})
    assert verdict(estate.explain(*estate.pod(mounttargetipmap=by_zone), *BOTH)) == YES
    assert verdict(estate.explain(*estate.pod(), *BOTH)) == ("unknown", "name_in_other_vpc")

    # A running pod would prove that the name resolves.
    question = estate.pod("ContainerCreating", crossaccount="true")
    explained = estate.explain_with_snapshots(question)
    assert (explained["reachable"], explained["cause"]) == ("unknown", "dns")
    mended_in, record = estate.carry_out(first_fix(explained))
    name = f"{estate.target['AvailabilityZoneId']}.{estate.id}.efs.{REGION}.amazonaws.com"
    assert (mended_in.id, record["name"]) == (estate.apps.id, name)
    checks = estate.explain_with_snapshots(question)["checks"]
    assert [it["code"] for it in checks if it["verdict"] != "yes"] == ["pod_waiting"]
    assert verdict(estate.explain(*estate.pod(crossaccount="true"), *BOTH)) == YES
    estate.apps.create("aws_route53_record", record | {"records": ["10.0.9.9"]})
    assert verdict(estate.explain(*question, *BOTH)) == ("no", "name_leads_elsewhere")


def test_audit_finds_the_owner_in_the_other_account(estate: Estate) -> None:
    def summary(line: Any) -> tuple[list[str], list[Any]]:
        clusters = [(it["cluster"], it["account"], it["reachable"]) for it in line["clusters"]]
        return [it["code"] for it in line["findings"]], clusters

    assert summary(answer(estate.variables, "audit", *STORAGE))[0] == ["owner_absent"]
    assert summary(answer(estate.variables, "audit", *BOTH)) == (["unreachable"], [(CLUSTER, estate.apps.id, "no")])

    estate.connect()
    line = answer(estate.variables, "audit", *BOTH)
    assert (line["account"], line["status"]) == (estate.storage.id, "fine")
    assert summary(line) == ([], [(CLUSTER, estate.apps.id, "yes")])
    table = harness.mountlink(estate.variables, "audit", *BOTH, "--check")
    assert (table.returncode, f"apps/{CLUSTER}" in table.stdout) == (0, True), table.stdout
    assert answer(CONFIG, "audit", "--world", estate.snapshot()[0]) == line
    assert answer({}, "audit", "--world", estate.snapshot("--redact")[0])["status"] == "fine"


def test_the_storages_keys_alone_judge_its_side(estate: Estate) -> None:
    by_node = [[estate.id, "--node", it] for it in (estate.machine.address, estate.apps.subnet_range)]
    questions = [*by_node, estate.pod_by_address()]

    def verdicts() -> list[tuple[str, str | None]]:
        return [verdict(estate.explain(*question, *STORAGE)) for question in questions]

    assert verdicts() == [("no", "no_route_to_address")] * 3
    estate.add_routes()
    assert verdicts() == [("no", "storage_ingress_missing")] * 3
    estate.admit(IpRanges=[{"CidrIp": "10.1.2.0/24"}])
    assert verdicts() == [("no", "storage_ingress_missing")] * 3

    estate.admit(UserIdGroupPairs=[{"UserId": estate.apps.id, "GroupId": estate.apps.group}])
    assert [reachable for reachable, _ in verdicts()] == ["unknown"] * 3
    estate.admit(IpRanges=[{"CidrIp": APPS_RANGE}])
    assert [reachable for reachable, _ in verdicts()] == ["unknown"] * 3
    assert verdict(estate.explain(estate.id, *BOTH)) == YES


def test_the_clusters_keys_alone_judge_its_side(estate: Estate) -> None:
    question = [*estate.pod_by_address(), *APPS]
    estate.close_egress()
    assert verdict(estate.explain(*question)) == ("no", "no_route_to_address")
    estate.connect()
    assert verdict(estate.explain(*question)) == ("no", "node_egress_missing")
    estate.apps.ec2.authorize_security_group_egress(GroupId=estate.apps.group, IpPermissions=[ALL_OUT])
    assert estate.explain(*question)["reachable"] == "unknown"
    assert verdict(estate.explain(*estate.pod_by_address(), *BOTH)) == YES


def refuse(_: harness.Request) -> harness.Response:
    error = "<Error><Code>ExpiredToken</Code><Message>The security token is expired</Message></Error>"
    return harness.Response(403, {"content-type": "text/xml"}, f"<ErrorResponse>{error}</ErrorResponse>".encode())


@pytest.mark.parametrize("fault", ["expired keys", "no keys"])
def test_a_profile_that_fails_is_named_and_leaves_a_doubt(estate: Estate, fault: str) -> None:
    def run(failing: str, *arguments: str) -> Any:
        result = harness.mountlink(estate.variables, *arguments, *BOTH, "--output", "json")
        assert re.search(rf"\b{failing}\b", result.stderr), result.stderr
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    estate.connect()
    with harness.serving(refuse) as refusing:
        broken = {
            "expired keys": harness.DUMMY_KEYS | {"endpoint_url": refusing},
            "no keys": {"credential_process": "false", "endpoint_url": estate.apps.url},
        }[fault]
        estate.use_profiles(apps=broken)
        assert run("apps", "explain", estate.id)["reachable"] == "unknown"
        assert run("apps", "explain", *estate.pod_by_address())["reachable"] == "unknown"
        audited = run("apps", "audit")
        assert audited["status"] != "fine"
        assert {it["code"] for it in audited["findings"]} <= {"unverified"}

        estate.use_profiles(storage=broken)
        assert run("storage", "explain", *estate.pod_by_address())["reachable"] == "unknown"

        estate.use_profiles(spare=broken)
        result = harness.mountlink(
            estate.variables,
            "explain",
            *estate.pod_by_address(),
            "--profiles",
            "spare,apps,storage",
            "--output",
            "json",
        )
        assert ("spare" in result.stderr, verdict(json.loads(result.stdout))) == (True, YES)
