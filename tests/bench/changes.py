"""How long a burst of synthetic changes to security groups delays a new mount target's attachment.

The functions are warm, verify storage and have a topic, on a sandbox that delays every reply. This file plays SQS and
Lambda's pollers, with the batch sizes and workers of template.yaml. The queue of changes holds each one back for a
while; here that time is over just before the mount target's event comes, which is the worst moment.
"""

import itertools
import json
import threading
import time
import uuid
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import harness
import runtime_api
import sam
import worlds
from measure import Row, note, require, writes
from storage import mount_target_created

DELAY_MS = 30
CHANGES, FILE_SYSTEMS, ZONES, NODES = 1000, 300, 3, 300
GROUPS_PER_INSTANCE = 5
NODE_GROUP = "sg-0c1"
# Those of NFS, Lustre and SMB, so that no change can be dismissed by its ports.
STORAGE_PORTS = [2049, 988, 445]
ATTACHING = "elasticfilesystem:ModifyMountTargetSecurityGroups"
MOST_BYTES_IN_BATCH = 6 * 2**20


def unrelated_group(number: int) -> str:
    return f"sg-a{number:016x}"


def world(new: int) -> dict[str, Any]:
    """A cluster whose EFS is right, apart from the first `new` file systems, and other instances with other groups."""
    made = worlds.world([ZONES] * FILE_SYSTEMS, {"latency_ms": DELAY_MS}, right=True)
    account = made["aws"]
    account["file_systems"] |= worlds.world([1] * new, {})["aws"]["file_systems"]
    groups = [unrelated_group(number) for number in range(CHANGES)]
    account["groups"] |= {group: {"name": f"app-{group}"} for group in groups} | {NODE_GROUP: {"name": "prod-nodes"}}

    def instance(number: int, carried: list[str], tags: dict[str, str]) -> dict[str, Any]:
        address = f"10.0.{10 + number // 250}.{4 + number % 250}"
        return {"tags": tags, "interface": {"groups": carried, "subnet": "subnet-nodes", "address": address}}

    instances = [instance(number, [NODE_GROUP], {"eks:cluster-name": "prod"}) for number in range(NODES)]
    for start in range(0, CHANGES, GROUPS_PER_INSTANCE):
        instances.append(instance(len(instances), groups[start : start + GROUPS_PER_INSTANCE], {}))
    account["nodes"] = {f"i-{number:017x}": one for number, one in enumerate(instances)}
    account["subnets"] = {"subnet-nodes": {"cidr": "10.0.8.0/21"}}
    return made


def revoked(group: str, first: int, last: int, caller: str, age: int) -> dict[str, Any]:
    """A synthetic EventBridge event."""
    then = (datetime.now(UTC) - timedelta(seconds=age)).strftime("%Y-%m-%dT%H:%M:%SZ")
    rule = {"ipProtocol": "tcp", "fromPort": first, "toPort": last}
    return {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": "AWS API Call via CloudTrail",
        "source": "aws.ec2",
        "account": worlds.ACCOUNT,
        "time": then,
        "region": harness.REGION,
        "detail": {
            "eventID": str(uuid.uuid4()),
            "eventTime": then,
            "eventSource": "ec2.amazonaws.com",
            "eventName": "RevokeSecurityGroupIngress",
            "awsRegion": harness.REGION,
            "userIdentity": {"type": "AssumedRole", "arn": f"arn:aws:sts::{worlds.ACCOUNT}:assumed-role/{caller}/1"},
            "requestParameters": {"groupId": group, "ipPermissions": {"items": [rule]}},
            "responseElements": {"_return": True},
        },
    }


def created(number: int) -> dict[str, Any]:
    return mount_target_created(worlds.ACCOUNT, worlds.file_system(number), worlds.mount_target(number, 0))


@dataclass(frozen=True)
class Mapping:
    """A queue, and how Lambda reads it."""

    batch_size: int
    workers: int
    delay_seconds: int

    @staticmethod
    def of(queue: str) -> "Mapping":
        resources = sam.load()["Resources"]
        mapping = resources[f"{queue}Mapping"]["Properties"]
        delay = resources[queue]["Properties"].get("DelaySeconds", 0)
        return Mapping(mapping["BatchSize"], mapping["ScalingConfig"]["MaximumConcurrency"], delay)


def invoke(function: runtime_api.Function, events: Sequence[Any]) -> None:
    """Every event must be acknowledged."""
    records = [
        {"eventSource": "aws:sqs", "messageId": event["id"], "receiptHandle": event["id"], "body": json.dumps(event)}
        for event in events
    ]
    require(len(json.dumps(records)) < MOST_BYTES_IN_BATCH, "Lambda would split a batch of this size")
    failures = json.loads(function.invoke({"Records": records}).body)["batchItemFailures"]
    require(
        not failures, f"{len(failures):,} of {len(events):,} events were not acknowledged: {function.log()[-2000:]}"
    )


class Queue:
    """First in, first out. Each worker takes a full batch as soon as it is free."""

    def __init__(self, mapping: Mapping, events: Sequence[Any]) -> None:
        self._batch_size, self._events, self._lock = mapping.batch_size, deque(events), threading.Lock()

    def _take(self) -> list[Any]:
        with self._lock:
            return [self._events.popleft() for _ in range(min(self._batch_size, len(self._events)))]

    def work(self, function: runtime_api.Function) -> None:
        while batch := self._take():
            invoke(function, batch)


@dataclass(frozen=True)
class Drained:
    seconds: float
    calls: list[str]
    attached_after: float | None


def drain(queues: Sequence[tuple[Mapping, Sequence[Any]]], attachments: int) -> Drained:
    """Works through queues that fill at the same moment, in a new account. File system 0 is the one to attach."""
    workers = sum(mapping.workers for mapping, _ in queues)
    with ExitStack() as stack:
        sandbox = stack.enter_context(harness.sandbox(world(1 + workers)))
        variables = sandbox.variables | {
            "MOUNTLINK_VERIFY": "true",
            "MOUNTLINK_TOPIC_ARN": f"arn:aws:sns:{harness.REGION}:{worlds.ACCOUNT}:findings",
        }
        jobs = []
        for mapping, events in queues:
            queue = Queue(mapping, events)
            for _ in range(mapping.workers):
                started = runtime_api.started([harness.binary("mountlink-lambda")], variables, worlds.ACCOUNT)
                jobs.append((queue, stack.enter_context(started)))
                invoke(jobs[-1][1], [created(len(jobs))])
        sandbox.take_calls()

        calls: list[str] = []
        attached_after, is_done, start = None, False, time.perf_counter()
        with ThreadPoolExecutor(workers) as pool:
            working = [pool.submit(queue.work, function) for queue, function in jobs]
            while not is_done:
                time.sleep(0.01)
                is_done = all(worker.done() for worker in working)
                calls += sandbox.take_calls()
                seconds = time.perf_counter() - start
                if attached_after is None and ATTACHING in calls:
                    attached_after = seconds
        for worker in working:
            worker.result()
        require(calls.count(ATTACHING) == attachments, f"{calls.count(ATTACHING)} attachments, not {attachments}")
        require("sns:Publish" not in calls, "a finding was published, though every mount works")
        worlds.require_all_attached(sandbox, (FILE_SYSTEMS - 1 - workers) * ZONES + workers + attachments)
    return Drained(seconds, calls, attached_after)


def time_to_attach(queues: Sequence[tuple[Mapping, Sequence[Any]]]) -> float:
    seconds = drain(queues, attachments=1).attached_after
    assert seconds is not None
    return seconds


def run() -> list[Row]:
    of_events, of_changes = Mapping.of("Queue"), Mapping.of("ChangeQueue")
    ports = itertools.cycle(STORAGE_PORTS)
    bursts = {
        f"{CHANGES:,} unrelated groups": [
            (unrelated_group(number), port, port, "terraform")
            for number, port in zip(range(CHANGES), ports, strict=False)
        ],
        f"{CHANGES:,} by a load balancer controller": [(NODE_GROUP, 80, 8080, "load-balancer-controller")] * CHANGES,
    }
    note(f"changes: none, among {FILE_SYSTEMS} file systems and {NODES} nodes")
    attachment = f"Event to attachment, at {DELAY_MS} ms a call"
    quiet = time_to_attach([(of_events, [created(0)])])
    rows = [Row(attachment, "no changes", quiet, "s")]

    for burst, rules in bursts.items():
        for is_deployed in (True, False):
            subject = f"{burst}, {'own queue' if is_deployed else 'one queue'}"
            note(f"changes: {subject}")
            mapping = of_changes if is_deployed else of_events
            changes = [revoked(*rule, mapping.delay_seconds) for rule in rules]
            alone = drain([(mapping, changes)], attachments=0)
            require(bool(alone.calls), f"{subject}: nothing was looked up")
            require(writes(alone.calls) == 0, f"{subject}: {writes(alone.calls):,} calls were no reads")
            if is_deployed:
                busy = time_to_attach([(of_changes, changes), (of_events, [created(0)])])
            else:
                busy = time_to_attach([(of_events, [*changes, created(0)])])
            rows += [
                Row(attachment, subject, busy, "s"),
                Row("Changes: delay to the attachment", subject, busy - quiet, "s", at_most=5 if is_deployed else None),
                Row("Changes: calls", subject, len(alone.calls)),
                Row("Changes: time", subject, alone.seconds, "s"),
            ]
    return rows
