"""Which certificates the Lambda function trusts, with the sandbox behind TLS. Needs tools.sh."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import pytest
import runtime_api
from tls import make_certificate

SCENARIO = harness.ROOT / "events/efs-three-mount-targets"


@dataclass
class Cloud:
    sandbox: harness.Sandbox
    url: str
    certificates: Path

    def outcome(self, command: list[Any], **variables: str) -> Any:
        [event] = harness.documents(SCENARIO / "events.json")
        message = {"eventSource": "aws:sqs", "messageId": "1", "body": json.dumps(event)}
        with runtime_api.started(command, {"AWS_ENDPOINT_URL": self.url, **variables}, event["account"]) as function:
            function.invoke({"Records": [message]})
            return json.loads(function.log().splitlines()[0])


@pytest.fixture
def cloud(tmp_path: Path) -> Iterator[Cloud]:
    with (
        harness.sandbox(SCENARIO / "world.yaml") as sandbox,
        harness.serving(lambda request: harness.send(sandbox.url, request), make_certificate(tmp_path)) as url,
    ):
        yield Cloud(sandbox, url, tmp_path / "certs")


@pytest.mark.parametrize(("variable", "name"), [("SSL_CERT_FILE", "ca-certificates.crt"), ("SSL_CERT_DIR", "")])
def test_custom_bundle_is_trusted(cloud: Cloud, variable: str, name: str) -> None:
    outcome = cloud.outcome([harness.binary("mountlink-lambda")], **{variable: str(cloud.certificates / name)})
    assert outcome["status"] == "changed"


def test_systems_bundle_is_trusted(cloud: Cloud) -> None:
    command = harness.seeing(cloud.certificates, "/etc/ssl/certs", [harness.binary("mountlink-lambda")])
    assert cloud.outcome(command)["status"] == "changed"


def test_server_that_nobody_vouches_for_gets_no_request(cloud: Cloud) -> None:
    outcome = cloud.outcome([harness.binary("mountlink-lambda")])
    assert outcome["status"] == "failed"
    assert "certificate" in outcome["message"]
    assert cloud.sandbox.take_calls() == []
