"""As much of the Lambda Runtime API as it takes to give one function its events, one at a time."""

import json
import queue
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from harness import Request, Response
from usage import cpu_ms, peak_mib

TIMEOUT_SECONDS = 60


class NoReplyError(Exception):
    """The function ended, took too long or reported an error."""


@dataclass(frozen=True)
class Reply:
    wall_ms: float
    """From handing over the event."""
    cpu_ms: float
    """Since the process started."""
    peak_mib: float
    body: bytes


class Function:
    process: subprocess.Popen[bytes]

    def __init__(self, account: str, log: Path) -> None:
        self._arn = f"arn:aws:lambda:{harness.REGION}:{account}:function:bench"
        self._log = log
        self._events: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Reply | str] = queue.SimpleQueue()
        self._handed_over = 0.0

    def answer(self, request: Request) -> Response:
        if request.target.endswith("/invocation/next"):
            if (event := self._events.get()) is None:
                return Response(410, {}, b"")
            headers = {
                "Content-Type": "application/json",
                "Lambda-Runtime-Aws-Request-Id": str(uuid.uuid4()),
                "Lambda-Runtime-Deadline-Ms": str(int((time.time() + TIMEOUT_SECONDS) * 1000)),
                "Lambda-Runtime-Invoked-Function-Arn": self._arn,
            }
            self._handed_over = time.perf_counter()
            return Response(200, headers, event)
        if request.target.endswith("/response"):
            wall_ms = (time.perf_counter() - self._handed_over) * 1000
            time.sleep(0.005)  # for the function to start waiting for this answer
            self._replies.put(Reply(wall_ms, cpu_ms(self.process.pid), peak_mib(self.process.pid), request.body))
        else:
            self._replies.put(f"it reported {request.body.decode()}")
        return Response(202, {}, b"")

    def invoke(self, event: Any) -> Reply:
        self._events.put(json.dumps(event).encode())
        deadline = time.monotonic() + TIMEOUT_SECONDS
        reply: Reply | str = "it ended, or gave no reply in time"
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                reply = self._replies.get(timeout=1)
                break
            except queue.Empty:
                continue
        if isinstance(reply, str):
            raise NoReplyError(f"{self.process.args!r}: {reply}\n{self.log()[-4000:]}")
        return reply

    def deliver(self, sandbox: harness.Sandbox, events: Sequence[Any]) -> None:
        """Plays SQS's part: delivers each event once, and then whatever the function sends itself."""
        bodies = [json.dumps(event) for event in events]
        while bodies:
            message = {"eventSource": "aws:sqs", "messageId": "1", "receiptHandle": "1", "body": bodies.pop(0)}
            self.invoke({"Records": [message]})
            bodies += [it["MessageBody"] for it in sandbox.control("POST", "queue") if "MessageBody" in it]

    def log(self) -> str:
        return self._log.read_text()

    def close(self) -> None:
        self._events.put(None)


@contextmanager
def started(
    command: Sequence[str | Path], variables: Mapping[str, str], account: str, task_root: Path | None = None
) -> Iterator[Function]:
    with tempfile.NamedTemporaryFile() as log:
        function = Function(account, Path(log.name))
        with harness.serving(function.answer) as url:
            variables = {
                **variables,
                "AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://"),
                "AWS_LAMBDA_FUNCTION_NAME": "bench",
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
                "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            }
            try:
                with harness.running(command, variables, cwd=task_root, stdout=log, stderr=log) as function.process:
                    yield function
            finally:
                function.close()
