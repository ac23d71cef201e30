"""Gives a real kubelet the pods of all cases at once, and prints what `explain` said and what happened, as JSON.

Run it as root, as `unshare --net --mount --pid --fork --mount-proc python kubelet_trial.py FOLDER`. The logs go to the
folder. It sends packets only inside namespaces that it makes, and whatever it starts ends with it.
"""

import json
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import harness
import kube_cluster
import kubelet_cases
import kubelet_guest
import kubelet_network
import kubelet_nfs
from kernel_network import run
from kube_cluster import Cluster
from kubelet_cases import CASES, NODE, NODE_ID, Case

PATIENCE = 600
SETTLING = 5


def items(cluster: Cluster, resource: str) -> list[Any]:
    with cluster.connection() as connection:
        return list(kube_cluster.call(connection, "GET", f"/api/v1/{resource}")["items"])


@contextmanager
def controllers(cluster: Cluster) -> Iterator[None]:
    """The scheduler, and what binds claims."""
    flags = [f"--kubeconfig={cluster.kubeconfig('admin')}", "--leader-elect=false", "--secure-port=0"]
    binder = ["kube-controller-manager", "--controllers=persistentvolume-binder-controller", "--kube-api-qps=500"]
    with (
        (cluster.folder / "controllers.log").open("wb") as log,
        harness.running(["kube-scheduler", *flags], {}, stdout=log, stderr=log),
        harness.running([*binder, *flags], {}, stdout=log, stderr=log),
    ):
        yield


def wait_for_node_and_claims(cluster: Cluster) -> None:
    def is_ready() -> bool:
        time.sleep(0.5)
        conditions = [condition for node in items(cluster, "nodes") for condition in node["status"]["conditions"]]
        is_bound = all(claim["status"]["phase"] == "Bound" for claim in items(cluster, "persistentvolumeclaims"))
        return is_bound and any((it["type"], it["status"]) == ("Ready", "True") for it in conditions)

    harness.eventually("a ready node and bound claims", is_ready, PATIENCE)
    # The controller that lifts this taint would also put it back whenever the machine is busy.
    cluster.kubectl("taint", "node", NODE, "node.kubernetes.io/not-ready-")


def explain(variables: dict[str, str], questions: list[list[str]]) -> list[Any]:
    def answer(question: list[str]) -> Any:
        result = harness.mountlink(variables, "explain", *question, "--output", "json")
        assert result.stdout, f"{question}: {result.stderr}"
        return json.loads(result.stdout)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(answer, questions))


def question_without_pod(case: Case) -> list[str]:
    if case.is_inline:
        return [f"{case.address}:{case.mounted_path}", "--node", NODE_ID]
    return [f"pv/{case.name}", "--node", NODE]


def observe(cluster: Cluster, reports: dict[str, str]) -> list[dict[str, Any]]:
    statuses = {pod["metadata"]["name"]: pod["status"] for pod in items(cluster, "pods")}
    warnings = items(cluster, "namespaces/shop/events?fieldSelector=type=Warning,involvedObject.kind=Pod")
    blocked = kubelet_network.blocked_addresses()
    # A volume that the kubelet cannot even begin to mount gets no event.
    log = (cluster.folder / kubelet_guest.LOG).read_text(errors="replace")
    refused = set(re.findall(r'failed to find \w+ plugin.* pod="shop/(.*)"', log))
    return [
        {
            "status": statuses[case.name],
            "read": reports.get(case.name),
            "is_blocked": case.address in blocked,
            "is_refused": case.name in refused,
            "warnings": [
                {"reason": event["reason"], "message": event["message"], "count": event.get("count", 1)}
                for event in warnings
                if event["involvedObject"]["name"] == case.name and event["reason"] != "MissingClusterDNS"
            ],
        }
        for case in CASES
    ]


def outcome(seen: dict[str, Any]) -> str:
    """Waiting is not enough to count as stuck: something must have been seen to stop the pod."""
    if seen["read"] is not None:
        return "running" if seen["status"]["phase"] == "Running" else "undecided"
    # One failed mount could be the fault of a busy machine. The scheduler does not try again.
    has_failed = any(
        warning["reason"] == "FailedScheduling"
        or (warning["reason"] in ("FailedMount", "FailedMapVolume", "Failed") and warning["count"] > 1)
        for warning in seen["warnings"]
    )
    return "stuck" if has_failed or seen["is_blocked"] or seen["is_refused"] else "undecided"


def wait_for_outcomes(cluster: Cluster, reports: dict[str, str]) -> None:
    """Until every pod has one, and none has changed for a while. Some stay undecided only if the node stalls.

    The patience counts from the last change, since the emulated node takes several times as long on a busy machine.
    """
    outcomes = ["undecided"]
    changed = time.monotonic()
    while time.monotonic() < changed + (PATIENCE if "undecided" in outcomes else SETTLING):
        time.sleep(1)
        if outcomes != (now := [outcome(seen) for seen in observe(cluster, reports)]):
            outcomes, changed = now, time.monotonic()


def trial(folder: Path) -> dict[str, Any]:
    world = kubelet_cases.world()
    reports: dict[str, str] = {}

    def note(request: harness.Request) -> harness.Response:
        _, name, marker = request.target.split("/")
        reports[name] = marker
        return harness.Response(200, {}, b"")

    run("mount", "-t", "tmpfs", "tmpfs", "/run")
    kubelet_network.wire(world["aws"])
    with ExitStack() as stack:
        cluster = stack.enter_context(kube_cluster.cluster(folder))
        stack.enter_context(kubelet_guest.node(cluster, folder))
        stack.enter_context(controllers(cluster))
        markers = stack.enter_context(kubelet_nfs.servers(world["aws"], folder))
        report_url = stack.enter_context(harness.serving(note)).replace("127.0.0.1", kubelet_guest.LOOPBACK)
        sandbox = stack.enter_context(harness.sandbox(world))
        variables = sandbox.variables | {"KUBECONFIG": str(cluster.kubeconfig("reader"))}
        cluster.create([made for case in CASES for made in kubelet_cases.volume_and_claim(case)])
        wait_for_node_and_claims(cluster)

        predictions = explain(variables, [question_without_pod(case) for case in CASES])
        cluster.create([kubelet_cases.pod(case, report_url) for case in CASES])
        wait_for_outcomes(cluster, reports)
        answers = explain(variables, [[f"pod/{case.name}"] for case in CASES])
        observations = observe(cluster, reports)

    return {
        case.name: seen
        | {
            "outcome": outcome(seen),
            "written": markers[case.address].get(str(Path(case.mounted_path, case.sub_path or ""))),
            "prediction": prediction,
            "answer": answer,
        }
        for case, seen, prediction, answer in zip(CASES, observations, predictions, answers, strict=True)
    }


if __name__ == "__main__":
    print(json.dumps(trial(Path(sys.argv[1]))))
