"""Sweeps of a sandbox in which every file system is right already, at mountlink's default pace."""

import json
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any

import harness
import runtime_api
import worlds
from measure import Row, note, require, run_to_end, writes

MOUNT_TARGETS = 3
RULE, EVENT_QUEUE, SWEEP_QUEUE = "bench-sweep", "bench", "bench-sweep"
# Lambda ends a longer chain of invocations that feed each other.
LONGEST_CHAIN = 16


def require_unchanged(subject: str, outcomes: Sequence[Any], calls: Sequence[str], size: int) -> None:
    """Work that waits for a later invocation is allowed, as long as that one finds it right."""
    statuses = Counter(outcome["status"] for outcome in outcomes)
    unchanged = {outcome["resource"] for outcome in outcomes if outcome["status"] == "unchanged"}
    require(
        unchanged == set(map(worlds.file_system, range(size))) and statuses.keys() <= {"unchanged", "waiting"},
        f"{subject} found {len(unchanged):,} unchanged, with the outcomes {dict(statuses)}",
    )
    require(writes(calls) == 0, f"{subject} made {writes(calls):,} writes")


def rows(subject: str, size: int, calls: Sequence[str], peak_mib: float, seconds: float) -> list[Row]:
    return [
        Row("Right sweep: calls per 100", subject, len(calls) * 100 / size, at_most=5),
        Row("Right sweep: peak memory", subject, peak_mib, "MiB", at_most=64),
        Row("Right sweep: time", subject, seconds, "s"),
    ]


def command_line(sandbox: harness.Sandbox, size: int, *arguments: str) -> list[Row]:
    subject = f"{arguments[0]}, {size:,} file systems"
    note(f"right: {subject}")
    ended = run_to_end([harness.binary("mountlink"), *arguments, "--output", "json"], sandbox.variables)
    calls = sandbox.take_calls()
    require_unchanged(subject, ended.json_lines(), calls, size)
    return rows(subject, size, calls, ended.peak_mib, ended.seconds)


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:{harness.REGION}:{worlds.ACCOUNT}:{resource}"


def scheduled_event() -> dict[str, Any]:
    return {
        "id": str(uuid.uuid4()),
        "source": "aws.events",
        "detail-type": "Scheduled Event",
        "account": worlds.ACCOUNT,
        "region": harness.REGION,
        "resources": [arn("events", f"rule/{RULE}")],
        "detail": {},
    }


def batch_of_one(queue: str, body: str) -> dict[str, Any]:
    """As the sweep queue's mapping delivers them."""
    source = {"eventSource": "aws:sqs", "eventSourceARN": arn("sqs", queue)}
    return {"Records": [source | {"messageId": str(uuid.uuid4()), "receiptHandle": "handle", "body": body}]}


def take_messages(sandbox: harness.Sandbox) -> list[tuple[str, str]]:
    """The queue and the body of each that was sent since it was last asked."""
    return [
        (request["QueueUrl"].rpartition("/")[2], message["MessageBody"])
        for request in sandbox.control("POST", "queue")
        for message in request.get("Entries", [request])
        if "MessageBody" in message
    ]


def swept_by_lambda(sandbox: harness.Sandbox, mode: str) -> tuple[list[Any], list[str], float, float]:
    """The outcomes, calls, peak memory and seconds. One process takes every message, where a deployment has two."""
    variables = sandbox.variables | {
        "MOUNTLINK_CONFIG": f"mode: {mode}",
        "MOUNTLINK_QUEUE_URL": f"{sandbox.url}/{worlds.ACCOUNT}/{EVENT_QUEUE}",
        "MOUNTLINK_SWEEP_QUEUE_URL": f"{sandbox.url}/{worlds.ACCOUNT}/{SWEEP_QUEUE}",
        "MOUNTLINK_SWEEP_RULE": RULE,
    }
    with runtime_api.started([harness.binary("mountlink-lambda")], variables, worlds.ACCOUNT) as running:
        start, messages, peak_mib = time.perf_counter(), [(SWEEP_QUEUE, json.dumps(scheduled_event()))], 0.0
        for _ in range(LONGEST_CHAIN):
            again = []
            for message in messages:
                reply = running.invoke(batch_of_one(*message))
                peak_mib = max(peak_mib, reply.peak_mib)
                if json.loads(reply.body)["batchItemFailures"]:
                    again.append(message)
            if not (messages := take_messages(sandbox) + again):
                break
        seconds, log = time.perf_counter() - start, running.log()
    require(not messages, f"the sweep left {len(messages):,} messages after {LONGEST_CHAIN} rounds\n{log[-4000:]}")

    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    calls = [call for call in sandbox.take_calls() if not call.startswith("sqs:")]
    return [entry for entry in entries if "status" in entry], calls, peak_mib, seconds


def function(sandbox: harness.Sandbox, size: int) -> list[Row]:
    subject = f"Lambda, {size:,} file systems"
    note(f"right: {subject}")
    outcomes, calls, peak_mib, seconds = swept_by_lambda(sandbox, "enforce")
    require_unchanged(subject, outcomes, calls, size)
    return rows(subject, size, calls, peak_mib, seconds)


def run(sizes: Sequence[int]) -> list[Row]:
    found = []
    for size in sorted(sizes):
        with harness.sandbox(worlds.world([MOUNT_TARGETS] * size, {}, right=True)) as sandbox:
            found += command_line(sandbox, size, "plan")
            found += command_line(sandbox, size, "apply", "--yes")
            found += function(sandbox, size)
    return found
