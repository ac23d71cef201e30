"""A network on moto, built with boto3, for `explain` to read."""

import json
from collections.abc import Mapping
from typing import Any
from unittest.mock import patch

import harness
from storage import tag_list

ALLOW_ALL = {"Protocol": "-1", "RuleAction": "allow", "CidrBlock": "0.0.0.0/0"}


class Builder:
    """Makes things for one cluster, in the account of `keys`."""

    node_group: str

    def __init__(self, url: str, cluster: str, keys: Mapping[str, str] = harness.DUMMY_KEYS) -> None:
        self.url, self.cluster, self.keys = url, cluster, keys
        self.ec2, self.efs, self.eks = (harness.client(service, url, keys) for service in ("ec2", "efs", "eks"))

    def new_vpc(self, cidr: str) -> str:
        vpc = str(self.ec2.create_vpc(CidrBlock=cidr)["Vpc"]["VpcId"])
        self.ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
        return vpc

    def new_subnet(self, vpc: str, cidr: str, zone: str = "a") -> str:
        made = self.ec2.create_subnet(VpcId=vpc, CidrBlock=cidr, AvailabilityZone=harness.REGION + zone)
        return str(made["Subnet"]["SubnetId"])

    def new_group(self, vpc: str, name: str, tags: dict[str, str] | None = None) -> str:
        group = str(self.ec2.create_security_group(VpcId=vpc, GroupName=name, Description=name)["GroupId"])
        self.ec2.create_tags(Resources=[group], Tags=tag_list(tags or {"Name": name}))
        return group

    def launch(self, subnet: str) -> str:
        tags = [{"ResourceType": "instance", "Tags": tag_list({f"kubernetes.io/cluster/{self.cluster}": "owned"})}]
        made = self.ec2.run_instances(
            ImageId="ami-12c6146b",
            MinCount=1,
            MaxCount=1,
            SubnetId=subnet,
            SecurityGroupIds=[self.node_group],
            TagSpecifications=tags,
        )
        return str(made["Instances"][0]["InstanceId"])

    def route(self, vpc: str, destination: str, **target: str) -> None:
        [table] = self.ec2.describe_route_tables(Filters=[{"Name": "vpc-id", "Values": [vpc]}])["RouteTables"]
        self.ec2.create_route(RouteTableId=table["RouteTableId"], DestinationCidrBlock=destination, **target)


class Site(Builder):
    """A file system in one VPC, and a node of its cluster in the same VPC or in another."""

    def __init__(self, url: str, cluster: str, apart: bool = False) -> None:
        super().__init__(url, cluster)
        self.vpc = self.new_vpc("10.0.0.0/16")
        self.node_vpc = self.new_vpc("10.1.0.0/16") if apart else self.vpc
        self.subnet = self.new_subnet(self.vpc, "10.0.1.0/24")
        self.node_subnet = self.new_subnet(self.node_vpc, "10.1.2.0/24" if apart else "10.0.2.0/24")
        self.group, self.node_group = self.new_group(self.vpc, "nfs"), self.new_group(self.node_vpc, "nodes")
        entries = [{"Cidr": "10.0.2.0/24"}, {"Cidr": "10.1.2.0/24"}]
        self.prefix_list = self.ec2.create_managed_prefix_list(
            PrefixListName=cluster, AddressFamily="IPv4", MaxEntries=5, Entries=entries
        )["PrefixList"]["PrefixListId"]
        rule = {
            "IpProtocol": "tcp",
            "FromPort": 2049,
            "ToPort": 2049,
            "PrefixListIds": [{"PrefixListId": self.prefix_list}],
        }
        self.ec2.authorize_security_group_ingress(GroupId=self.group, IpPermissions=[rule])

        tags = tag_list({"mountlink:cluster": cluster})
        self.id = self.efs.create_file_system(CreationToken=cluster, Tags=tags)["FileSystemId"]
        target = self.efs.create_mount_target(FileSystemId=self.id, SubnetId=self.subnet, SecurityGroups=[self.group])
        self.address = target["IpAddress"]
        self.by_address = f"tls,mounttargetip={self.address}"
        self.node = self.launch(self.node_subnet)

    def failures(self, options: str | None = None, id_: str | None = None) -> list[Any]:
        flags = ["--mount-options", options] if options else []
        result = harness.mountlink(
            {"AWS_ENDPOINT_URL": self.url}, "explain", id_ or self.id, *flags, "--output", "json"
        )
        assert result.stdout, result.stderr
        failures = [check for check in json.loads(result.stdout)["checks"] if check["verdict"] != "yes"]
        assert "could not be" not in json.dumps(failures)
        return failures

    def verdicts(self, options: str | None = None, id_: str | None = None) -> list[str]:
        return [f"{check['check']}:{check['verdict']}" for check in self.failures(options, id_)]


def serve_with_foreign_groups() -> None:
    """`moto_server`, in which a rule may name a group of another account across an active peering, as on EC2."""
    from moto import server
    from moto.ec2.exceptions import InvalidSecurityGroupNotFoundError
    from moto.ec2.models import ec2_backends
    from moto.ec2.models.security_groups import SecurityGroupBackend

    of_own_account = SecurityGroupBackend._add_source_group

    def described(backend: Any, pair: dict[str, Any], vpc: str) -> dict[str, Any]:
        if pair.get("UserId", backend.account_id) == backend.account_id:
            return of_own_account(backend, [pair], vpc)[0]
        group = ec2_backends[pair["UserId"]][backend.region_name].get_security_group_from_id(pair["GroupId"])
        for peering in backend.vpc_pcxs.values():
            if group and group.vpc_id in (peering.vpc.id, peering.peer_vpc.id) and peering.status["Code"] == "active":
                return pair | {"VpcId": group.vpc_id, "VpcPeeringConnectionId": peering.id, "PeeringStatus": "active"}
        raise InvalidSecurityGroupNotFoundError(pair["GroupId"])

    def add_source_group(backend: Any, pairs: list[dict[str, Any]] | None, vpc: str) -> list[dict[str, Any]]:
        return [described(backend, pair, vpc) for pair in pairs or []]

    with patch.object(SecurityGroupBackend, "_add_source_group", add_source_group):
        server.main()


if __name__ == "__main__":
    serve_with_foreign_groups()
