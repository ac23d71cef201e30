"""Runs `mountlink-fn` as OCI Functions does, with a resource principal that a sandbox can be made to trust."""

import base64
import http.client
import json
import socket
import tempfile
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import harness
from test_oci_sdk import PKCS8, TENANCY

RPST = "e30.{}.c2ln".format(base64.urlsafe_b64encode(json.dumps({"res_tenant": TENANCY}).encode()).decode().rstrip("="))


class Container:
    """One process of the function."""

    def __init__(self, stack: ExitStack, variables: dict[str, str]) -> None:
        # A socket's path may have only 107 bytes, which pytest's folders can exceed.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "rpst").write_text(RPST)
        (folder / "private.pem").write_text(PKCS8)
        self._socket = folder / "lsnr.sock"
        own = {
            "FN_LISTENER": f"unix:{self._socket}",
            "OCI_RESOURCE_PRINCIPAL_VERSION": "2.2",
            "OCI_RESOURCE_PRINCIPAL_REGION": "us-ashburn-1",
            "OCI_RESOURCE_PRINCIPAL_RPST": str(folder / "rpst"),
            "OCI_RESOURCE_PRINCIPAL_PRIVATE_PEM": str(folder / "private.pem"),
            "OCI_CONFIG_FILE": "",
        }
        output = stack.enter_context((folder / "output").open("wb"))
        self.output = stack.enter_context((folder / "output").open(encoding="utf-8"))
        command = [harness.binary("mountlink-fn")]
        self.process = stack.enter_context(harness.running(command, variables | own, stdout=output, stderr=output))
        harness.eventually("the function to listen", lambda: self._socket.exists() or self.process.poll() is not None)

    def call(self, body: str) -> int:
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(120)
            connection.sock.connect(str(self._socket))
            connection.request(
                "POST", "/call", body, {"fn-deadline": (datetime.now(UTC) + timedelta(seconds=100)).isoformat()}
            )
            return connection.getresponse().status
