"""What a Terraform plan adds to the `audit` of an account on the sandbox.

The plans are synthetic, in the form that `tofu show -json` writes. Each file system is a call of one module, and
mountlink models every resource in it, so that none can be passed over.
"""

import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from measure import Row, cpu_of_children, note, require, run_to_end
from worlds import ACCOUNT, file_system, mount_target

FILE_SYSTEMS, CLUSTERS, NODES, ZONES = 200, 10, 500, "abc"
SIZES = SMALL, LARGE = 500, 5000
PORTS = [2049, *range(9000, 9019)]
RESOURCES_OF_MODULE = 2 + len(ZONES) + len(PORTS)
BROKEN = [3, 9, 16]
"""The modules whose rule for NFS the plan deletes."""
SHAPES = {"2% changed": 50, "all changed": 1}
"""One in so many resources is changed."""
RUNS = 3
RULE = "aws_vpc_security_group_ingress_rule"
PROVIDER = "registry.opentofu.org/hashicorp/aws"
# They bring the plan to about 10 KB for each resource.
DEFAULT_TAGS = {f"example.com/label-{n}": f"a value that the provider sets {n}" for n in range(30)}


def cluster(number: int) -> str:
    return f"c{number % CLUSTERS}"


def group(number: int) -> str:
    return f"sg-{number:017x}"


def node_group(number: int) -> str:
    return group(FILE_SYSTEMS + number % CLUSTERS)


SPARE_GROUP = group(FILE_SYSTEMS + CLUSTERS)


def address(zone: int, number: int) -> str:
    return f"10.0.{zone * 64 + number // 250}.{number % 250 + 4}"


def own_tags(number: int) -> dict[str, str]:
    return {"Name": f"data-{number}", "mountlink:cluster": cluster(number)}


def world() -> dict[str, Any]:
    def interface(zone: int, number: int, its_group: str) -> dict[str, Any]:
        return {"groups": [its_group], "subnet": f"subnet-{zone}", "address": address(zone, number)}

    def node(n: int) -> dict[str, Any]:
        place = interface(n % len(ZONES), FILE_SYSTEMS + n, node_group(n))
        return {"tags": {"eks:cluster-name": cluster(n)}, "interface": place}

    def storage(n: int) -> dict[str, Any]:
        endpoints = {mount_target(n, zone): interface(zone, n, group(n)) for zone in range(len(ZONES))}
        return {"kind": "efs", "tags": own_tags(n), "endpoints": endpoints}

    groups: dict[str, Any] = {SPARE_GROUP: {"name": "spare"}}
    groups |= {node_group(n): {"name": f"{cluster(n)}-nodes"} for n in range(CLUSTERS)}
    for n in range(FILE_SYSTEMS):
        groups[group(n)] = {"name": f"data-{n}", "ingress": [f"tcp {port} {node_group(n)}" for port in PORTS]}
    account = {
        "groups": groups,
        "subnets": {
            f"subnet-{n}": {"zone": harness.REGION + zone, "cidr": f"10.0.{n * 64}.0/18"}
            for n, zone in enumerate(ZONES)
        },
        "clusters": {cluster(n): {"vpc": "vpc-1"} for n in range(CLUSTERS)},
        "nodes": {f"i-{n}": node(n) for n in range(NODES)},
        "file_systems": {file_system(n): storage(n) for n in range(FILE_SYSTEMS)},
    }
    return {"aws": account}


@dataclass(frozen=True)
class Resource:
    module: int
    type: str
    key: str | None
    values: dict[str, Any]
    update: dict[str, Any]
    """What differs if the plan changes it. That breaks no mount."""

    @property
    def address(self) -> str:
        return f"module.data_{self.module}.{self.type}.this" + (f'["{self.key}"]' if self.key else "")

    def heading(self) -> dict[str, Any]:
        names = {"address": self.address, "mode": "managed", "type": self.type, "name": "this"}
        return names | ({"index": self.key} if self.key else {}) | {"provider_name": PROVIDER}


def resources(n: int) -> Iterator[Resource]:
    def identity(service: str, kind: str, id_: str) -> dict[str, Any]:
        return {
            "arn": f"arn:aws:{service}:{harness.REGION}:{ACCOUNT}:{kind}/{id_}",
            "id": id_,
            "region": harness.REGION,
        }

    def tagged(tags: dict[str, str]) -> dict[str, Any]:
        return {"tags": tags, "tags_all": DEFAULT_TAGS | tags}

    name = f"{file_system(n)}.efs.{harness.REGION}.amazonaws.com"
    values = identity("elasticfilesystem", "file-system", file_system(n)) | tagged(own_tags(n))
    values |= {"dns_name": name, "encrypted": True, "lifecycle_policy": [], "performance_mode": "generalPurpose"}
    yield Resource(n, "aws_efs_file_system", None, values, tagged(own_tags(n) | {"team": "data"}))

    for number, zone in enumerate(ZONES):
        values = {
            "availability_zone_name": harness.REGION + zone,
            "dns_name": name,
            "file_system_id": file_system(n),
            "id": mount_target(n, number),
            "ip_address": address(number, n),
            "owner_id": ACCOUNT,
            "region": harness.REGION,
            "security_groups": [group(n)],
            "subnet_id": f"subnet-{number}",
        }
        yield Resource(n, "aws_efs_mount_target", zone, values, {"security_groups": [group(n), SPARE_GROUP]})

    # The group has a copy of each rule, which stays as it is when the rule changes.
    peers = {"cidr_blocks": [], "ipv6_cidr_blocks": [], "prefix_list_ids": [], "security_groups": [node_group(n)]}
    copies = [
        peers | {"description": "", "from_port": it, "protocol": "tcp", "self": False, "to_port": it} for it in PORTS
    ]
    values = identity("ec2", "security-group", group(n)) | tagged({})
    values |= {"egress": [], "ingress": copies, "name": f"data-{n}", "owner_id": ACCOUNT, "vpc_id": "vpc-1"}
    yield Resource(n, "aws_security_group", None, values, tagged({"team": "data"}))

    for port in PORTS:
        values = identity("ec2", "security-group-rule", f"sgr-{n:012x}{port:05}") | tagged({})
        values |= dict.fromkeys(["cidr_ipv4", "cidr_ipv6", "description", "prefix_list_id"])
        values |= {"from_port": port, "ip_protocol": "tcp", "to_port": port}
        values |= {"referenced_security_group_id": node_group(n), "security_group_id": group(n)}
        update = {"description": "NFS"} if port == 2049 else {"from_port": port + 100, "to_port": port + 100}
        yield Resource(n, RULE, str(port), values, update)


def module_call(n: int) -> dict[str, Any]:
    def refers(*names: str) -> dict[str, Any]:
        return {"references": list(names)}

    def id_of(type_: str) -> dict[str, Any]:
        return refers(f"{type_}.this.id", f"{type_}.this")

    def declared(type_: str, for_each: str | None, **expressions: Any) -> dict[str, Any]:
        names = {"address": f"{type_}.this", "mode": "managed", "type": type_, "name": "this"}
        more = {"for_each_expression": refers(for_each)} if for_each else {}
        return names | {"provider_config_key": "aws", "expressions": expressions, "schema_version": 0} | more

    each = refers("each.value")
    inputs = {
        "name": f"data-{n}",
        "nodes": node_group(n),
        "ports": {str(it): it for it in PORTS},
        "subnets": {zone: f"subnet-{number}" for number, zone in enumerate(ZONES)},
        "vpc": "vpc-1",
    }
    declarations = [
        declared("aws_efs_file_system", None, tags=refers("local.tags")),
        declared(
            "aws_efs_mount_target",
            "var.subnets",
            file_system_id=id_of("aws_efs_file_system"),
            security_groups=id_of("aws_security_group"),
            subnet_id=each,
        ),
        declared("aws_security_group", None, name=refers("var.name"), vpc_id=refers("var.vpc")),
        declared(
            RULE,
            "var.ports",
            from_port=each,
            ip_protocol={"constant_value": "tcp"},
            referenced_security_group_id=refers("var.nodes"),
            security_group_id=id_of("aws_security_group"),
            to_port=each,
        ),
    ]
    return {
        "source": "./storage",
        "expressions": {name: {"constant_value": it} for name, it in inputs.items()},
        "module": {"resources": declarations, "variables": {name: {"required": True} for name in inputs}},
    }


def sensitive(values: Any) -> Any:
    """Nothing is, which leaves the lists and maps without their plain values."""
    if isinstance(values, list):
        return [sensitive(it) for it in values]
    if isinstance(values, dict):
        return {key: sensitive(it) for key, it in values.items() if isinstance(it, list | dict)}
    return False


def is_deleted(resource: Resource) -> bool:
    return resource.module in BROKEN and resource.key == "2049"


def plan(size: int, one_in: int) -> dict[str, Any]:
    modules = range(size // RESOURCES_OF_MODULE)
    prior: dict[int, list[Any]] = {n: [] for n in modules}
    planned: dict[int, list[Any]] = {n: [] for n in modules}
    changes = []
    for number, it in enumerate(it for n in modules for it in resources(n)):
        # The step shifts from module to module, so that every type gets its share.
        is_changed = (number + it.module) % one_in == 0
        action, after = ("update", it.values | it.update) if is_changed else ("no-op", it.values)
        change: dict[str, Any] = {"actions": [action], "before": it.values, "after": after, "after_unknown": {}}
        if is_deleted(it):
            change |= {"actions": ["delete"], "after": None}
        change |= {f"{side}_sensitive": sensitive(change[side]) for side in ("before", "after")}
        changes.append(it.heading() | {"module_address": f"module.data_{it.module}", "change": change})
        for state, values in [(prior, change["before"]), (planned, change["after"])]:
            if values:
                entry = {"schema_version": 0, "values": values, "sensitive_values": sensitive(values)}
                state[it.module].append(it.heading() | entry)

    def root(state: Mapping[int, list[Any]]) -> dict[str, Any]:
        children = [{"resources": its, "address": f"module.data_{n}"} for n, its in state.items()]
        return {"root_module": {"child_modules": children}}

    return {
        "format_version": "1.2",
        "terraform_version": "1.11.5",
        "planned_values": root(planned),
        "resource_changes": changes,
        "prior_state": {"format_version": "1.0", "terraform_version": "1.11.5", "values": root(prior)},
        "configuration": {
            "provider_config": {"aws": {"name": "aws", "full_name": PROVIDER}},
            "root_module": {"module_calls": {f"data_{n}": module_call(n) for n in modules}},
        },
        "timestamp": "2026-01-01T00:00:00Z",
        "errored": False,
    }


def audited(variables: Mapping[str, str], *flags: str | Path) -> tuple[float, float, list[Any]]:
    """The least CPU time and the highest peak of some runs, and the lines of the last."""
    seconds, peaks = [], []
    for _ in range(RUNS):
        before = cpu_of_children()
        ended = run_to_end([harness.binary("mountlink"), "audit", "--output", "json", *flags], variables)
        seconds.append(cpu_of_children() - before)
        peaks.append(ended.peak_mib)
    lines = ended.json_lines()
    require(len(lines) == FILE_SYSTEMS, f"the audit listed {len(lines)} file systems")
    return min(seconds), max(peaks), lines


def require_right(lines: list[Any]) -> None:
    deleted = {file_system(n): it.address for n in BROKEN for it in resources(n) if is_deleted(it)}
    for line in lines:
        cause = deleted.get(line["resource"])
        findings = [(it["code"], it["causes"]) for it in line["findings"]]
        verdicts = {(it["reachable"], it["reachable_after"]) for it in line["clusters"]} - {("no", "no")}
        if cause:
            is_right = verdicts == {("yes", "no")} and [(code, cause in it) for code, it in findings] == [
                ("breaks_mount", True)
            ]
        else:
            is_right = verdicts == {("yes", "yes")} and not findings
        require(is_right, f"the plan deletes {cause or 'nothing'} here, and the audit said {line}")


def run() -> list[Row]:
    with harness.sandbox(world()) as sandbox, tempfile.TemporaryDirectory() as folder:
        variables = {**sandbox.variables, "MOUNTLINK_CONFIG": "sweep_calls_per_second: 1000"}
        plain_cpu, plain_peak, _ = audited(variables)
        rows = [
            Row("Terraform plan: CPU without one", f"{FILE_SYSTEMS} file systems", plain_cpu, "s"),
            Row("Terraform plan: peak memory without one", f"{FILE_SYSTEMS} file systems", plain_peak, "MiB"),
        ]
        file = Path(folder) / "plan.json"
        for shape, one_in in SHAPES.items():
            added = {}
            for size in SIZES:
                file.write_text(json.dumps(plan(size, one_in), separators=(",", ":")))
                subject = f"{size:,} resources, {file.stat().st_size / 1e6:.0f} MB, {shape}"
                note(f"terraform-plan: {subject}")
                cpu, peak, lines = audited(variables, "--terraform-plan", file)
                require_right(lines)
                added[size] = cpu - plain_cpu
                rows += [
                    Row("Terraform plan: added CPU", subject, added[size], "s", at_most=2),
                    Row("Terraform plan: added peak memory", subject, peak - plain_peak, "MiB", at_most=150),
                ]
            # Less than this is lost in the differences between runs.
            growth = added[LARGE] / max(added[SMALL], 0.02)
            rows.append(Row("Terraform plan: added CPU at ten times the size", shape, growth, "times", at_most=12))
    return rows
