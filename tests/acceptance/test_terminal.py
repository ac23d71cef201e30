"""What a command shows on a terminal while it waits."""

import json
import os
import pty
import select
import threading
from pathlib import Path

import harness
import pytest

FRAME = "working for"


# With half of the keys in the environment, the SDK's own chain goes on to the profile.
@pytest.mark.parametrize("flags", [["--profile", "prod"], []], ids=["named", "by-the-chain"])
def test_a_call_that_hangs_shows_progress_but_not_over_a_helpers_question(tmp_path: Path, flags: list[str]) -> None:
    screen, terminal = pty.openpty()
    keys = json.dumps({"Version": 1, "AccessKeyId": "testing", "SecretAccessKey": "testing"})
    helper = tmp_path / "helper"
    helper.write_text(f"exec 3>{os.ttyname(terminal)}; echo question >&3; sleep 2; echo answer >&3; echo '{keys}'")
    shown, ended = "", threading.Event()
    requests = []

    def hang(request: harness.Request) -> harness.Response:
        requests.append(request.target + request.body.decode())
        ended.wait()
        return harness.Response(500, {}, b"")

    def has_moved_thrice() -> bool:
        nonlocal shown
        if select.select([screen], [], [], 0)[0]:
            shown += os.read(screen, 65536).decode(errors="replace")
        return bool(requests) and shown.partition("answer")[2].count(FRAME) >= 3

    with harness.serving(hang) as url:
        profile = {"endpoint_url": url, "credential_process": f"sh {helper}"}
        own = {"TERM": "xterm", "AWS_PROFILE": "prod", "AWS_SECRET_ACCESS_KEY": harness.UNSET}
        variables = harness.profiles(tmp_path, {"prod": profile}) | own
        command = [str(harness.binary("mountlink")), "plan", "fs-0a1b2c3d", *flags]
        try:
            with harness.running(command, variables, stdout=terminal, stderr=terminal):
                harness.eventually("the spinner to move", has_moved_thrice, 60)
        finally:
            ended.set()
            os.close(screen)
            os.close(terminal)
    assert len(requests) == len(set(requests)), "it moved only once a call had been given up and sent again"
    assert FRAME not in shown.partition("question")[2].partition("answer")[0]
