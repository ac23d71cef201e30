"""`doctor --deployment` and the real `mountlink-fn` on OCI, in a deployment that is played around the sandbox.

A proxy answers for Functions, Events, Logging Search, Connector Hub and Notifications. Oracle's Python SDK supplies its
paths, query names and replies, and checks each signature. Every event is synthetic. Needs tools.sh.
"""

import fnmatch
import json
import re
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import harness
import pytest
from harness import Request, Response
from oci_function import RPST, Container
from test_oci_sdk import API_KEY_ID, COMPARTMENT, KEY, PUBLIC, Home, parameters, sdk_signer

import oci

NAME = "storage-links"
FUNCTION, TOPIC = "ocid1.fnfunc.oc1.iad.links", "ocid1.onstopic.oc1.iad.links"
FSS, WORKERS, BACKUP = (f"ocid1.networksecuritygroup.oc1.iad.{name}" for name in ("fss", "workers", "backup"))
MOUNT_TARGET = "ocid1.mounttarget.oc1.iad.shared"
NFS_RULES = [f"{ports} {WORKERS}" for ports in ("tcp 111", "tcp 2048-2050", "udp 111", "udp 2048")]
HOPS = ["rules", "function", "sweep", "notifications"]
PROBE_TAG = "mountlink:probe"
RESULTS_PER_PAGE = 2


def world() -> dict[str, Any]:
    """A cluster as the OKE Terraform module makes it, and a mount target that lacks the cluster's group."""
    cluster, storage, workers = "ocid1.cluster.oc1.iad.oke", "ocid1.subnet.oc1.iad.fss", "ocid1.subnet.oc1.iad.workers"
    mount_target = {"name": "csi-fss-shared", "subnet": storage, "groups": [BACKUP], "tags": {"team": "données"}}
    file_system = "ocid1.filesystem.oc1.iad.data"
    tenancy = {
        "keys": {API_KEY_ID: PUBLIC, f"ST${RPST}": PUBLIC},
        "clusters": {cluster: {"name": "oke", "tags": {"state_id": "abcxyz"}}},
        "subnets": {
            storage: {"name": "fss-abcxyz", "cidr": "10.0.1.0/24"},
            workers: {"name": "workers-abcxyz", "cidr": "10.0.2.0/24"},
        },
        "groups": {
            FSS: {"name": "fss-abcxyz", "ingress": NFS_RULES},
            WORKERS: {"name": "workers-abcxyz", "egress": ["all 0.0.0.0/0"]},
            BACKUP: {"name": "backup"},
        },
        "node_pools": {"ocid1.nodepool.oc1.iad.main": {"cluster": cluster, "subnet": workers, "groups": [WORKERS]}},
        "mount_targets": {MOUNT_TARGET: mount_target | {"defined_tags": {"finance": {"centre": "42"}}}},
        "file_systems": {file_system: {"name": "data"}},
        "exports": {"ocid1.export.oc1.iad.data": {"mount_target": MOUNT_TARGET, "file_system": file_system}},
    }
    return {"oci": tenancy}


def module_event_types(local: str) -> list[str]:
    text = (harness.ROOT / "infra/oci/triggers.tf").read_text()
    [listed] = re.findall(rf"^  {local} = \[(.*?)\]", text, re.MULTILINE | re.DOTALL)
    return re.findall(r'"(.+?)"', listed)


def now() -> datetime:
    """To the millisecond, as OCI's times are."""
    time = datetime.now(UTC)
    return time.replace(microsecond=time.microsecond // 1000 * 1000)


def event(kind: str, resource: str, age: timedelta = timedelta(), **data: Any) -> dict[str, Any]:
    """A synthetic event, with the fields that a rule delivers."""
    return {
        "synthetic": True,
        "cloudEventsVersion": "0.1",
        "eventID": str(uuid.uuid4()),
        "eventType": f"com.oraclecloud.{kind}",
        "eventTime": (now() - age).isoformat(),
        "data": {"compartmentId": COMPARTMENT, "resourceId": resource, **data},
    }


# What Oracle's SDK says of the APIs


SIGNERS = {API_KEY_ID: sdk_signer(), f"ST${RPST}": oci.auth.signers.SecurityTokenSigner(RPST, KEY)}


def sdk_client(kind: Any) -> Any:
    client = kind({}, signer=SIGNERS[f"ST${RPST}"], service_endpoint="http://127.0.0.1")
    client.retry_strategy = oci.retry.NoneRetryStrategy()
    return client


FUNCTIONS, EVENTS = sdk_client(oci.functions.FunctionsManagementClient), sdk_client(oci.events.EventsClient)
SEARCH, CONNECTORS = sdk_client(oci.loggingsearch.LogSearchClient), sdk_client(oci.sch.ServiceConnectorClient)
NOTIFICATIONS = sdk_client(oci.ons.NotificationDataPlaneClient)


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    query: frozenset[tuple[str, str]]

    @staticmethod
    def of(request: Request) -> "Route":
        target = urlsplit(request.target)
        return Route(request.method, target.path, frozenset(parse_qsl(target.query)))

    @staticmethod
    def of_sdk(operation: Any, *arguments: Any, **options: Any) -> "Route":
        """Where the SDK would send a call. Nothing is sent."""
        base = operation.__self__.base_client
        with mock.patch.object(base, "call_api") as call_api:
            operation(*arguments, **options)
        call = call_api.call_args.kwargs
        path = urlsplit(base.endpoint).path + call["resource_path"].format(**call.get("path_params", {}))
        return Route(call["method"], path, frozenset(call.get("query_params", {}).items()))


SEARCH_ROUTE = Route.of_sdk(SEARCH.search_logs, oci.loggingsearch.models.SearchLogsDetails(), limit=1, page="0")


def reply(model: Any, headers: dict[str, str] | None = None, status: int = 200) -> Response:
    body = json.dumps(SEARCH.base_client.sanitize_for_serialization(model)).encode()
    return Response(status, {"content-type": "application/json", "opc-request-id": "proxy", **(headers or {})}, body)


def summary(kind: Any, whole: Any) -> Any:
    return kind(**{field: getattr(whole, field) for field in kind().swagger_types})


def rule(name: str, local: str) -> Any:
    action = oci.events.models.FaaSAction(function_id=FUNCTION, is_enabled=True, lifecycle_state="ACTIVE")
    return oci.events.models.Rule(
        id=f"ocid1.eventrule.oc1.iad.{name}",
        display_name=name,
        compartment_id=COMPARTMENT,
        is_enabled=True,
        lifecycle_state="ACTIVE",
        condition=json.dumps({"eventType": module_event_types(local)}, separators=(",", ":")),
        actions=oci.events.models.ActionList(actions=[action]),
    )


def assert_signed_as_by_the_sdk(url: str, request: Request) -> None:
    """RSA's PKCS#1 v1.5 signatures are deterministic. The SDK gets the date, and works out the other headers itself."""
    own = parameters(request.headers["authorization"])
    unsigned = oci._vendor.requests.Request(
        request.method, url + request.target, headers={"date": request.headers["date"]}, data=request.body
    )
    assert own == parameters(SIGNERS[own["keyId"]](unsigned.prepare()).headers["authorization"])


# The deployment


class Deployment:
    """What infra/oci makes, a day ago and with `verify` on. A test may change any part of it."""

    def __init__(self, stack: ExitStack, home: Path) -> None:
        self.function = oci.functions.models.Function(
            id=FUNCTION,
            display_name=NAME,
            compartment_id=COMPARTMENT,
            lifecycle_state="ACTIVE",
            time_updated=now() - timedelta(days=1),
            config={
                "MOUNTLINK_CONFIG": json.dumps({"sweep_calls_per_second": 1000}),
                "MOUNTLINK_OCI_COMPARTMENT": COMPARTMENT,
                "MOUNTLINK_VERIFY": "true",
            },
        )
        self.rules = [rule(NAME, "event_types"), rule(f"{NAME}-changes", "change_event_types")]
        self.connector = oci.sch.models.ServiceConnector(
            id="ocid1.serviceconnector.oc1.iad.notify",
            display_name=f"{NAME}-notify",
            lifecycle_state="ACTIVE",
            target=oci.sch.models.NotificationsTargetDetailsResponse(topic_id=TOPIC),
        )
        self.subscription = oci.ons.models.SubscriptionSummary(
            topic_id=TOPIC, protocol="EMAIL", endpoint="storage@example.com", lifecycle_state="ACTIVE"
        )
        self.log: list[tuple[datetime, str]] = []
        self.loses_events = self.denies_search = False
        self.requests: list[Request] = []
        self.objections: list[str] = []

        self._stack = stack
        self._resources: dict[Route, Any] = {}
        self._container: Container | None = None
        self._deliveries: list[Future[Any]] = []
        self.sandbox = stack.enter_context(harness.sandbox(world()))
        self.url = stack.enter_context(harness.serving(self._answer))
        self._events = stack.enter_context(ThreadPoolExecutor(1))
        self._variables = Home().install(home, self.url)

    def _answer(self, request: Request) -> Response:
        self.requests.append(request)
        try:
            if response := self._answer_itself(request):
                assert_signed_as_by_the_sdk(self.url, request)
                return response
        except Exception as error:
            self.objections.append(f"{request.method} {request.target} {request.body!r}: {error!r}")
            return reply({"code": "InvalidParameter", "message": repr(error)}, status=400)
        response = harness.send(self.sandbox.url, request)
        if response.status == 501:
            self.objections.append(f"neither the SDK nor the sandbox knows {request.method} {request.target}")
        is_update = request.method == "PUT" and "/mountTargets/" in request.target and response.status == 200
        if is_update and not self.loses_events:
            updated = event("filestorage.updatemounttarget", request.target.rpartition("/")[2])
            self._deliveries.append(self._events.submit(self._call, json.dumps(updated)))
        return response

    def _answer_itself(self, request: Request) -> Response | None:
        route = Route.of(request)
        if (route.method, route.path) == (SEARCH_ROUTE.method, SEARCH_ROUTE.path):
            return self._search(dict(route.query), request.body)
        return reply(self._resources[route]) if route in self._resources else None

    def _describe(self) -> dict[Route, Any]:
        connectors = [summary(oci.sch.models.ServiceConnectorSummary, self.connector)]
        resources = {
            Route.of_sdk(FUNCTIONS.get_function, FUNCTION): self.function,
            Route.of_sdk(CONNECTORS.list_service_connectors, COMPARTMENT, display_name=self.connector.display_name): (
                oci.sch.models.ServiceConnectorCollection(items=connectors)
            ),
            Route.of_sdk(CONNECTORS.get_service_connector, self.connector.id): self.connector,
            Route.of_sdk(NOTIFICATIONS.list_subscriptions, COMPARTMENT, topic_id=TOPIC): [self.subscription],
        }
        for name in (NAME, f"{NAME}-changes", f"{NAME}-life"):
            named = [summary(oci.events.models.RuleSummary, one) for one in self.rules if one.display_name == name]
            resources[Route.of_sdk(EVENTS.list_rules, COMPARTMENT, display_name=name)] = named
        return resources | {Route.of_sdk(EVENTS.get_rule, one.id): one for one in self.rules}

    def _search(self, query: dict[str, str], body: bytes) -> Response:
        """The newest line comes first, since a query with no `sort` is promised no order."""
        models = oci.loggingsearch.models
        details = SEARCH.base_client.deserialize_response_data(body, "SearchLogsDetails")
        assert query.keys() <= dict(SEARCH_ROUTE.query).keys()
        assert json.loads(body).keys() <= set(details.attribute_map.values())
        assert timedelta() < details.time_end - details.time_start <= timedelta(days=14)
        asked = re.fullmatch(r"""search "(.+)" \| where data\.message = '([^']+)'""", details.search_query)
        assert asked
        assert asked[1] == f"{COMPARTMENT}/{NAME}"
        if self.denies_search:
            return reply({"code": "NotAuthorizedOrNotFound", "message": "Authorization failed"}, status=404)

        def result(time: datetime, line: str) -> Any:
            content = {"time": time, "subject": NAME, "data": {"functionId": FUNCTION, "message": line}}
            return models.SearchResult(data={"datetime": int(time.timestamp() * 1000), "logContent": content})

        found = [
            result(time, line)
            for time, line in reversed(self.log)
            if details.time_start <= time <= details.time_end and fnmatch.fnmatchcase(line, asked[2])
        ]
        start = int(query.get("page", 0))
        end = start + RESULTS_PER_PAGE
        page = found[start:end]
        response = models.SearchResponse(results=page, summary=models.SearchResultSummary(result_count=len(page)))
        return reply(response, {"opc-next-page": str(end)} if end < len(found) else {})

    def _collect(self) -> list[Any]:
        assert self._container
        lines = self._container.output.read().splitlines()
        self.log += [(now(), line) for line in lines]
        return [json.loads(line) for line in lines]

    def _call(self, body: str) -> list[Any]:
        assert self._container
        status, lines = self._container.call(body), self._collect()
        assert status == 200, lines
        return lines

    def _settle(self) -> None:
        """Waits for the events of every update so far, and of the updates that those lead to."""
        while self._deliveries:
            self._deliveries.pop(0).result()

    def start(self, **settings: str) -> None:
        """Starts a new process of the function, which takes the calls from now on."""
        self.function.config |= settings
        self._container = Container(
            self._stack, self.function.config | {"MOUNTLINK_OCI_ENDPOINT": self.url, "FN_FN_NAME": NAME}
        )
        self._collect()

    def invoke(self, payload: Any = None) -> list[Any]:
        """The lines that the function logs for an event, or for a sweep."""
        lines = self._events.submit(self._call, "" if payload is None else json.dumps(payload)).result()
        self._settle()
        return lines

    def run(self, *arguments: str) -> tuple[int, str]:
        self._resources = self._describe()
        self.requests.clear()
        result = harness.mountlink(self._variables, "doctor", "--deployment", FUNCTION, *arguments)
        self._settle()
        assert self.objections == []
        assert result.stdout, result.stderr
        return result.returncode, result.stdout

    def doctor(self, *arguments: str, exit_status: int) -> dict[str, Any]:
        status, printed = self.run("--output", "json", *arguments)
        assert status == exit_status, printed
        lines = [json.loads(line) for line in printed.splitlines()]
        checks = {check["check"]: check for check in lines}
        assert len(checks) == len(lines), printed
        return checks

    def mount_target(self) -> Any:
        found = self.sandbox.control("GET", "world")["oci"]["mount_targets"][MOUNT_TARGET]
        return {key: found[key] for key in ("name", "groups", "tags", "defined_tags")}

    def updates(self) -> list[Any]:
        """The bodies of the updates since `doctor` last started, the function's too."""
        return [json.loads(request.body) for request in self.requests if request.method == "PUT"]

    def set_rules(self, rules: list[str]) -> None:
        self.sandbox.control("POST", "patch", {"oci": {"groups": {FSS: {"ingress": rules}}}})


@pytest.fixture
def deployment(tmp_path: Path) -> Iterator[Deployment]:
    """Its function has not run yet."""
    with ExitStack() as stack:
        made = Deployment(stack, tmp_path)
        yield made
        assert made.objections == []


@pytest.fixture
def swept(deployment: Deployment) -> Deployment:
    deployment.start()
    deployment.invoke()
    assert set(deployment.mount_target()["groups"]) == {BACKUP, FSS}
    return deployment


def not_ok(checks: dict[str, Any]) -> dict[str, str]:
    return {name: check["status"] for name, check in checks.items() if check["status"] != "ok"}


def flagged(lines: list[Any]) -> list[Any]:
    return [line for line in lines if line.get("notify")]


# doctor


def test_healthy_deployment_passes_and_is_only_read(swept: Deployment) -> None:
    checks = swept.doctor(exit_status=0)
    assert (list(checks), not_ok(checks)) == (HOPS, {})
    assert re.search(r"version \d.*mode enforce, verify on", checks["function"]["message"])
    assert swept.updates() == []


@pytest.mark.parametrize(
    ("mode", "is_attached", "verdict", "warnings"),
    [
        ("enforce", True, "unchanged", []),
        ("report", True, "unchanged", []),
        ("report", False, "planned", ["unreachable"]),
    ],
)
def test_probe_is_answered_and_leaves_the_storage_as_it_was(
    mode: str, is_attached: bool, verdict: str, warnings: list[str], deployment: Deployment
) -> None:
    if is_attached:
        deployment.start()
        deployment.invoke()
    if mode == "report":
        deployment.start(MOUNTLINK_MODE=mode)
        deployment.invoke()
    before, logged = deployment.mount_target(), len(deployment.log)
    assert (FSS in before["groups"]) == is_attached

    checks = deployment.doctor("--probe", MOUNT_TARGET, exit_status=0)
    assert list(checks) == [*HOPS, "probe", MOUNT_TARGET, *warnings]
    assert not_ok(checks) == dict.fromkeys(warnings, "warning")
    assert f"mode {mode}" in checks["probe"]["message"]
    assert checks[MOUNT_TARGET]["message"].startswith(verdict)

    tagging, untagging = deployment.updates()
    assert tagging == {"freeformTags": before["tags"] | {PROBE_TAG: mock.ANY}}
    assert untagging == {"freeformTags": before["tags"]}
    assert deployment.mount_target() == before
    assert flagged([json.loads(line) for _, line in deployment.log[logged:]]) == []


def test_probe_is_not_sent_to_storage_that_is_due_a_change(swept: Deployment) -> None:
    new = {"groups": [BACKUP], "tags": dict.fromkeys(swept.mount_target()["tags"].keys() - {"team"})}
    swept.sandbox.control("POST", "patch", {"oci": {"mount_targets": {MOUNT_TARGET: new}}})
    before = swept.mount_target()

    checks = swept.doctor("--probe", MOUNT_TARGET, exit_status=1)
    assert not_ok(checks) == {"probe": "failed"}
    assert f"not sent: {MOUNT_TARGET} is due a change" in checks["probe"]["message"]
    assert (swept.updates(), swept.mount_target()) == ([], before)


def test_lost_probe_says_so_and_removes_its_tag(swept: Deployment) -> None:
    """The answer to an earlier probe is in the log, and must not count."""
    before = swept.mount_target()
    swept.doctor("--probe", MOUNT_TARGET, exit_status=0)
    swept.loses_events = True

    checks = swept.doctor("--probe", MOUNT_TARGET, "--wait", "1", exit_status=1)
    assert not_ok(checks) == {"probe": "failed"}
    assert "no answer in 1 s: lost at the rule or the function" in checks["probe"]["message"]
    assert [PROBE_TAG in update["freeformTags"] for update in swept.updates()] == [True, False]
    assert swept.mount_target() == before


def age_log(deployment: Deployment, hours: int) -> None:
    deployment.log = [(time - timedelta(hours=hours), line) for time, line in deployment.log]


def change(part: Callable[[Deployment], Any], **fields: Any) -> Callable[[Deployment], None]:
    def apply(deployment: Deployment) -> None:
        for field, value in fields.items():
            assert field in part(deployment).swagger_types
            setattr(part(deployment), field, value)

    return apply


BREAKS: dict[str, tuple[Callable[[Deployment], Any], str, str]] = {
    "rule disabled": (
        change(lambda it: it.rules[0], is_enabled=False, lifecycle_state="INACTIVE"),
        "rules",
        f"the rule {NAME} in {COMPARTMENT} is disabled",
    ),
    "rule missing": (lambda it: it.rules.pop(0), "rules", f"the rule {NAME} in {COMPARTMENT} is missing"),
    "rule deleted": (change(lambda it: it.rules[0], lifecycle_state="DELETED"), "rules", "is missing"),
    "rule for changes missing": (lambda it: it.rules.pop(1), "rules", f"{NAME}-changes in {COMPARTMENT} is missing"),
    "rule calls another function": (
        change(lambda it: it.rules[0].actions.actions[0], function_id="ocid1.fnfunc.oc1.iad.other"),
        "rules",
        "does not call the function",
    ),
    "action disabled": (
        change(lambda it: it.rules[0].actions.actions[0], is_enabled=False),
        "rules",
        "does not call the function",
    ),
    "rule lacks a type": (
        change(lambda it: it.rules[0], condition='{"eventType":["com.oraclecloud.filestorage.createmounttarget"]}'),
        "rules",
        "does not match filestorage.",
    ),
    "function not active": (change(lambda it: it.function, lifecycle_state="INACTIVE"), "function", "is inactive"),
    "function cannot start": (lambda it: it.start(MOUNTLINK_CONFIG='{"mood": "report"}'), "function", "mood"),
    "no sweep of late": (lambda it: age_log(it, 4), "sweep", "none in the last 3 hours"),
    "connector inactive": (
        change(lambda it: it.connector, lifecycle_state="INACTIVE"),
        "notifications",
        f"the connector {NAME}-notify",
    ),
    "subscription pending": (
        change(lambda it: it.subscription, lifecycle_state="PENDING"),
        "notifications",
        "confirmed subscription",
    ),
}


@pytest.mark.parametrize("case", BREAKS)
def test_broken_hop_is_named_alone(case: str, swept: Deployment) -> None:
    break_it, hop, words = BREAKS[case]
    break_it(swept)
    checks = swept.doctor(exit_status=1)
    assert (list(checks), not_ok(checks)) == (HOPS, {hop: "failed"})
    assert words in checks[hop]["message"]
    assert checks[hop]["remedy"]


def test_probe_is_not_sent_through_a_broken_rule(swept: Deployment) -> None:
    swept.rules[0].is_enabled = False
    checks = swept.doctor("--probe", MOUNT_TARGET, exit_status=1)
    assert (not_ok(checks), swept.updates()) == ({"rules": "failed", "probe": "untried"}, [])


def test_new_deployment_need_not_have_swept(deployment: Deployment) -> None:
    deployment.function.time_updated = now()
    checks = deployment.doctor(exit_status=0)
    assert not_ok(checks) == {"sweep": "warning"}
    assert f"oci fn function invoke --function-id {FUNCTION}" in checks["sweep"]["message"]


def test_denied_search_is_not_taken_for_a_missing_sweep(swept: Deployment) -> None:
    swept.denies_search = True
    checks = swept.doctor(exit_status=3)
    assert not_ok(checks) == {"function": "untried", "sweep": "untried"}
    assert "read log-content" in checks["sweep"]["message"]


def test_searches_are_signed_as_the_sdk_signs_them(swept: Deployment) -> None:
    swept.doctor(exit_status=0)
    swept.invoke()
    searches = [request for request in swept.requests if request.method == "POST"]
    assert {parameters(search.headers["authorization"])["keyId"] for search in searches} == SIGNERS.keys()
    for search in searches:
        assert "x-content-sha256" in parameters(search.headers["authorization"])["headers"]
        assert_signed_as_by_the_sdk(swept.url, search)


# Findings


def rule_removed(**data: Any) -> dict[str, Any]:
    """Old enough that the function does not wait for a next step of the change."""
    return event("virtualnetwork.removenetworksecuritygroupsecurityrules", FSS, timedelta(minutes=2), **data)


def sweep_in_new_process(deployment: Deployment) -> list[Any]:
    """Its log, which must show the finding whether or not that is flagged."""
    deployment.start()
    lines = deployment.invoke()
    [outcome] = [line for line in lines if line.get("resource") == MOUNT_TARGET]
    assert "unreachable" in [warning["code"] for warning in outcome["warnings"]]
    return lines


@pytest.fixture
def told(swept: Deployment) -> Deployment:
    swept.set_rules([])
    [line] = flagged(swept.invoke())
    assert MOUNT_TARGET in line["text"]
    return swept


def test_second_process_does_not_tell_again(told: Deployment) -> None:
    assert flagged(sweep_in_new_process(told)) == []


def test_second_process_tells_again_if_the_search_is_denied(told: Deployment) -> None:
    told.denies_search = True
    lines = sweep_in_new_process(told)
    [line] = flagged(lines)
    assert MOUNT_TARGET in line["text"]
    [notice] = [line["notice"] for line in lines if "notice" in line]
    assert "read log-content" in notice


def test_second_process_tells_again_after_a_day(told: Deployment) -> None:
    age_log(told, 25)
    assert len(flagged(sweep_in_new_process(told))) == 1


def test_finding_that_ends_and_returns_is_told_each_time(told: Deployment) -> None:
    """Each step has its own process, and the notes come to fill more than a page of the search."""
    for _ in range(2):
        told.set_rules(NFS_RULES)
        told.start()
        assert flagged(told.invoke(event("virtualnetwork.addnetworksecuritygroupsecurityrules", FSS))) == []
        told.set_rules([])
        assert len(flagged(sweep_in_new_process(told))) == 1
    assert flagged(sweep_in_new_process(told)) == []
    assert any("page=" in request.target for request in told.requests if request.method == "POST")


@pytest.mark.parametrize("caller", ["alice", None])
def test_removed_rule_is_flagged_with_its_call(caller: str | None, swept: Deployment) -> None:
    """Oracle documents `identity` for Audit's records, and not for what a rule delivers."""
    before = swept.mount_target()
    swept.set_rules([])
    [line] = flagged(swept.invoke(rule_removed(**({"identity": {"principalName": caller}} if caller else {}))))
    call = "RemoveNetworkSecurityGroupSecurityRules"
    assert (line["resource"], line["changed_by"]["call"]) == (MOUNT_TARGET, call)
    assert line["changed_by"].get("caller") == caller
    assert f"{call} on {FSS}" + (f" by {caller}" if caller else "") in line["text"]
    assert swept.mount_target() == before

    [condition] = re.findall(r"data\.message = '(.+)'", (harness.ROOT / "infra/oci/notifications.tf").read_text())
    carried = [text for _, text in swept.log if fnmatch.fnmatchcase(text, condition.replace('\\"', '"'))]
    assert [json.loads(text) for text in carried] == [line]


def test_module_forwards_the_changes_that_the_function_reads() -> None:
    source = (harness.ROOT / "src/oci/event.rs").read_text()
    [(count, table)] = re.findall(r"pub const CHANGES: [^=]*; (\d+)\] = \[(.*?)\n\];", source, re.DOTALL)
    read = [f"com.oraclecloud.{name}" for name in re.findall(r'\(\s*"([a-z.]+)"', table)]
    assert len(read) == int(count)
    assert sorted(module_event_types("change_event_types")) == sorted(read)
