"""Builds random networks in the kernel, and prints which TCP connections each lets through, as a line of JSON.

Run it as `unshare --net --mount python kernel_network.py NUMBER...`, since it mounts a new /run. It sends packets only
inside namespaces that it makes.

    nodes -- nodes-router ==== storage-router -- storage        and nodes -- storage, for one subnet
                  `---- gateway ----'

A group is a stateful filter on its host. An ACL is a stateless one on its subnet's router, which also has its routes.
"""

import ctypes
import json
import select
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from random_network import GROUPS, NFS, PREFIX_LIST, Network, Rule, Subnet, make

CLONE_NEWNET = 0x40000000
SIDES = ("nodes", "storage")
LINKS = [
    ("nodes", "storage"),
    ("nodes", "nodes-router"),
    ("storage", "storage-router"),
    ("nodes-router", "storage-router"),
    ("nodes-router", "gateway"),
    ("storage-router", "gateway"),
]
NAMESPACES = sorted({name for link in LINKS for name in link})
# A handshake over these links ends within the call that begins it, unless a packet is dropped.
PATIENCE = 0.05


def run(*command: str, text: str = "") -> None:
    subprocess.run(command, input=text, text=True, check=True)


def ip(namespace: str, commands: list[str]) -> None:
    run("ip", "-n", namespace, "-batch", "-", text="\n".join(commands) + "\n")


@contextmanager
def inside(namespace: str) -> Iterator[None]:
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/self/ns/net").open() as home, Path(f"/run/netns/{namespace}").open() as there:
        if libc.setns(there.fileno(), CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), f"cannot enter {namespace}")
        try:
            yield
        finally:
            libc.setns(home.fileno(), CLONE_NEWNET)


def link_address(own: str, other: str) -> str:
    link = next(link for link in LINKS if {*link} == {own, other})
    return f"192.0.2.{LINKS.index(link) * 4 + 1 + link.index(own)}"


def wire() -> None:
    """Each link is named after the namespace at its other end."""
    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    for name in NAMESPACES:
        run("ip", "netns", "add", name)
        with inside(name):
            for setting, value in {"ip_forward": 1, "conf/all/rp_filter": 0, "conf/default/rp_filter": 0}.items():
                Path("/proc/sys/net/ipv4", setting).write_text(str(value))
        ip(name, ["link set lo up"])
    for one, other in LINKS:
        ip(one, [f"link add {other} type veth peer name {one} netns {other}"])
        for own, far in [(one, other), (other, one)]:
            ip(own, [f"address add {link_address(own, far)}/30 dev {far}", f"link set {far} up"])
    # The kernel takes up to a second to notice that a link is up.
    time.sleep(1.5)


def set_routes(namespace: str, routes: dict[str, str | None], addresses: list[str]) -> None:
    """Each route leads to a neighbouring namespace, or nowhere."""
    commands = ["route flush proto static", "address flush dev lo scope global"]
    commands += [f"address add {address}/32 dev lo" for address in addresses]
    for destination, to in routes.items():
        route = f"{destination} via {link_address(to, namespace)}" if to else f"blackhole {destination}"
        commands.append(f"route add {route} proto static")
    ip(namespace, commands)


def set_filter(namespace: str, chains: dict[str, list[str]]) -> None:
    body = "".join(
        f"chain on_{hook} {{\n type filter hook {hook} priority 0; policy drop;\n" + "\n".join(lines) + "\n}\n"
        for hook, lines in chains.items()
    )
    run("ip", "netns", "exec", namespace, "nft", "-f", "-", text=f"flush ruleset\ntable ip cloud {{\n{body}}}\n")


def matching(rule: Rule) -> str:
    return "" if rule.protocol == "all" else f"{rule.protocol} dport {rule.span()}"


def group_chain(network: Network, own: Subnet, other: Subnet, direction: str) -> list[str]:
    near, far = ("daddr", "saddr") if direction == "ingress" else ("saddr", "daddr")
    lines = ["ct state established accept"]
    for address, groups in own.hosts.items():
        for rule in (rule for group in groups for rule in network.groups[group][direction]):
            peers = network.prefix_list if rule.peer == PREFIX_LIST else [rule.peer]
            if rule.peer in GROUPS:
                # This gateway has the referencing of groups switched off.
                members = [host for host, its_groups in other.hosts.items() if rule.peer in its_groups]
                peers = [] if network.joined_by == "tgw-01" else members
            lines += [f"ip {near} {address} ip {far} {peer} {matching(rule)} accept" for peer in peers]
    return lines


def acl_chain(side: str, subnet: Subnet) -> list[str]:
    lines = []
    for direction, crossing in {"ingress": f"oifname {side} ip saddr", "egress": f"iifname {side} ip daddr"}.items():
        for entry in sorted(subnet.acl[direction], key=lambda entry: entry.number):
            lines.append(f"{crossing} {entry.rule.peer} {matching(entry.rule)} {'accept' if entry.allows else 'drop'}")
    return lines


def build(network: Network) -> None:
    subnets = {"nodes": network.nodes, "storage": network.storage}
    for side, far_side in (SIDES, SIDES[::-1]):
        own, other, router = subnets[side], subnets[far_side], f"{side}-router"
        set_routes(side, {"0.0.0.0/0": far_side if network.joined_by == "subnet" else router}, [*own.hosts])
        hooks = {"input": "ingress", "output": "egress"}
        set_filter(side, {hook: group_chain(network, own, other, direction) for hook, direction in hooks.items()})

        leads_to = {"tgw-01": "gateway", "pcx-01": f"{far_side}-router" if network.is_peering_active else None}
        routes = {destination: leads_to.get(target) for destination, target in own.routes.items()}
        routes[own.vpc_range] = f"{far_side}-router" if own.vpc == other.vpc else None
        set_routes(router, routes | {own.cidr: side}, [])
        set_filter(router, {"forward": acl_chain(side, own)})
    attached = {"tgw-attach-01": "storage-router", "tgw-attach-02": "nodes-router"}
    set_routes("gateway", {to: attached.get(target) for to, target in network.gateway_routes.items()}, [])


def source_ports(network: Network) -> list[int]:
    """Both ends of the client's range, and both sides of each place in it where an ACL's entry begins or ends."""
    first, last = network.source_ports
    acls = [*network.nodes.acl.values(), *network.storage.acl.values()]
    edges = {port + step for acl in acls for entry in acl for port in entry.rule.ports for step in (-1, 0, 1)}
    return sorted({first, last} | {port for port in edges if first <= port <= last})


def probe(network: Network) -> dict[str, list[bool]]:
    """For each node, whether each of its source ports connects."""
    with ExitStack() as stack:

        def new_socket() -> socket.socket:
            made = stack.enter_context(socket.socket())
            made.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            made.setblocking(False)
            return made

        with inside("storage"):
            server = new_socket()
        server.bind((network.server, NFS))
        server.listen(100)
        with inside("nodes"):
            clients = {(node, port): new_socket() for node in network.nodes.hosts for port in source_ports(network)}
        for source, client in clients.items():
            client.bind(source)
            client.connect_ex((network.server, NFS))
        time.sleep(PATIENCE)

        # The server accepts only a connection whose whole handshake got through.
        accepted = set()
        while select.select([server], [], [], 0)[0]:
            connection, source = server.accept()
            stack.enter_context(connection)
            accepted.add(source)
        return {node: [(node, port) in accepted for port in source_ports(network)] for node in network.nodes.hosts}


if __name__ == "__main__":
    wire()
    for number in map(int, sys.argv[1:]):
        network = make(number)
        build(network)
        print(json.dumps(probe(network)), flush=True)
