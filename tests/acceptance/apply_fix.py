"""Carries out a fix that `explain` printed on a world, as Terraform, a shell or kubectl would on a cloud.

It reads only the printed text, and fails on anything that it does not know.
"""

import json
import re
import shlex
from dataclasses import dataclass, field
from typing import Any

import hcl2
import yaml
from hcl2.utils import SerializationOptions


@dataclass
class Situation:
    world: dict[str, Any]
    """As the sandbox gives it, with every key."""
    id: str
    mount_options: str | None
    resource: str
    needs_apply: bool = False
    new_groups: dict[str, str] = field(default_factory=dict)

    @property
    def aws(self) -> Any:
        return self.world["aws"]

    @property
    def file_system(self) -> Any:
        return self.aws["file_systems"][self.resource]


def is_hcl(fix: str) -> bool:
    return bool(re.search(r"^resource ", fix, re.MULTILINE))


def carry_out(situation: Situation, fix: str) -> None:
    said = " ".join(line[2:] for line in fix.splitlines() if line.startswith("# "))
    situation.needs_apply |= f"mountlink apply {situation.resource}" in said
    if tagging := re.search(r"add (\S+) to its tag (\S+),", said):
        stored = situation.aws["file_systems"] | situation.world["oci"]["mount_targets"]
        stored[situation.resource]["tags"][tagging[2]] = tagging[1]

    if is_hcl(fix):
        for block in hcl2.loads(fix, serialization_options=SerializationOptions(strip_string_quotes=True))["resource"]:
            [(kind, named)] = block.items()
            [(name, body)] = named.items()
            create(situation, kind, name, body)
    elif "mountOptions" in fix:
        situation.mount_options = ",".join(yaml.safe_load(fix)["mountOptions"])
    else:
        for line in filter(None, fix.splitlines()):
            run(situation, shlex.split(line))


def create(situation: Situation, kind: str, name: str, body: Any) -> None:
    aws, oci = situation.aws, situation.world["oci"]

    def group(reference: str) -> str:
        return situation.new_groups.get(reference, reference)

    if kind == "aws_security_group":
        new = situation.new_groups[f"${{{kind}.{name}.id}}"] = "sg-0new"
        # Terraform gives a new group no rule at all.
        aws["groups"][new] = {"name": body["name"], "vpc": body["vpc_id"], "tags": body["tags"]}
        aws["groups"][new] |= {"ingress": [], "egress": []}
    elif kind == "oci_core_network_security_group":
        new = situation.new_groups[f"${{{kind}.{name}.id}}"] = "ocid1.networksecuritygroup.oc1.iad.new"
        oci["groups"][new] = {"name": body["display_name"], "vcn": body["vcn_id"], "tags": body["freeform_tags"]}
        oci["groups"][new] |= {"compartment": body["compartment_id"], "ingress": [], "egress": []}
    elif direction := re.fullmatch(r"aws_vpc_security_group_(ingress|egress)_rule", kind):
        peer = body.get("referenced_security_group_id") or body.get("cidr_ipv4") or body["cidr_ipv6"]
        traffic = "all" if body["ip_protocol"] == "-1" else "{ip_protocol} {from_port}-{to_port}".format(**body)
        aws["groups"][group(body["security_group_id"])][direction[1]].append(f"{traffic} {group(peer)}")
    elif kind == "oci_core_network_security_group_security_rule":
        protocol = {"6": "tcp", "17": "udp"}[body["protocol"]]
        [options] = body[f"{protocol}_options"]
        [ports] = options.get("destination_port_range") or options["source_port_range"]
        rule = f"{protocol} {ports['min']}-{ports['max']} {group(body.get('source') or body['destination'])}"
        rule += " stateless" * body["stateless"] + " replies" * ("source_port_range" in options)
        oci["groups"][group(body["network_security_group_id"])][body["direction"].lower()].append(rule)
    elif kind == "aws_network_acl_rule":
        entries = aws["acls"][body["network_acl_id"]]["egress" if body["egress"] else "ingress"]
        assert not any(entry.startswith(f"{body['rule_number']} ") for entry in entries)
        entries.append("{rule_number} {rule_action} {protocol} {from_port}-{to_port} {cidr_block}".format(**body))
    elif kind in ("aws_route", "aws_ec2_transit_gateway_route"):
        set_route(situation, body, replaces=False)
    elif kind.endswith("_mount_target"):
        groups = body.get("security_groups") or ["sg-0default"]
        aws["groups"].setdefault("sg-0default", {"name": "default"})
        situation.file_system["endpoints"][f"fsmt-0{len(name)}"] = {"groups": groups, "subnet": body["subnet_id"]}
    elif kind.endswith("_file_system_policy"):
        situation.file_system["policy"] = json.loads(body["policy"])
    elif kind.endswith("_access_point"):
        [root] = body["root_directory"]
        created = any(key.startswith("creation_") for key in root)
        situation.file_system["access_points"]["fsap-0new"] = {}
        situation.file_system["directories"]["fsap-0new"] = {"path": root["path"], "created": created}
        situation.id = re.sub(r"fsap-\w+", "fsap-0new", situation.id)
    else:
        raise NotImplementedError(kind)


def set_route(situation: Situation, arguments: dict[str, str], replaces: bool) -> None:
    if table := arguments.get("transit_gateway_route_table_id"):
        [gateway] = situation.aws["transit_gateways"].values()
        routes, target = gateway["route_tables"][table], arguments["transit_gateway_attachment_id"]
    else:
        routes = situation.aws["route_tables"][arguments["route_table_id"]]["routes"]
        target = arguments.get("vpc_peering_connection_id") or arguments["transit_gateway_id"]
    assert (arguments["destination_cidr_block"] in routes) == replaces
    routes[arguments["destination_cidr_block"]] = target


def run(situation: Situation, words: list[str]) -> None:
    first_flag = next((n for n, word in enumerate(words) if word.startswith("--")), len(words))
    command = " ".join(words[:first_flag])
    flags = {
        word[2:].replace("-", "_"): value
        for word, value in zip(words, [*words[1:], ""], strict=True)
        if word[:2] == "--"
    }
    oci = situation.world["oci"]

    if command == f"mountlink apply {situation.resource}":
        situation.needs_apply = True
    elif command == "aws ec2 modify-vpc-attribute":
        [attribute] = [flag.removeprefix("enable_") for flag in flags if flag.startswith("enable_")]
        situation.aws["vpcs"][flags["vpc_id"]][attribute] = True
    elif command in ("aws ec2 replace-route", "aws ec2 replace-transit-gateway-route"):
        set_route(situation, flags, replaces=True)
    elif command == "aws fsx update-file-system":
        added = flags["ontap_configuration"].removeprefix("AddRouteTableIds=")
        situation.file_system["api"]["OntapConfiguration"]["RouteTableIds"].append(added)
    elif command == "aws fsx update-volume":
        [export] = json.loads(flags["open_zfs_configuration"])["NfsExports"]
        exports = [f"{it['Clients']} {','.join(it['Options'])}" for it in export["ClientConfigurations"]]
        situation.file_system["volumes"][flags["volume_id"]]["exports"] = exports
    elif command == "oci fs export update":
        oci["exports"][flags["export_id"]]["api"]["exportOptions"] = json.loads(flags["export_options"])
    elif command == "oci network route-table update":
        routes = {rule["destination"]: rule["networkEntityId"] for rule in json.loads(flags["route_rules"])}
        oci["subnets"][flags["rt_id"].replace("routetable", "subnet")]["routes"] = routes
    else:
        raise NotImplementedError(command)
