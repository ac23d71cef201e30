"""Runs mountlink's binaries and the servers that they talk to. Everything listens on loopback and gets dummy keys."""

import configparser
import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

import boto3

ROOT = Path(__file__).resolve().parents[2]
REGION = "us-east-1"
IS_FULL = os.environ.get("MOUNTLINK_FULL") == "1"
"""Whether the random checks run all their cases, or a fixed sample."""

DUMMY_KEYS = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
UNSET = "\0"
"""As a variable's value, it keeps that variable out of a child's environment."""

T = TypeVar("T")


def binary(name: str) -> Path:
    directory = os.environ.get("MOUNTLINK_BIN_DIR")
    if not directory or not (Path(directory) / name).is_file():
        raise RuntimeError(f"MOUNTLINK_BIN_DIR must name a directory that has {name}: tests/acceptance/run builds it")
    return Path(directory).resolve() / name


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """A child's whole environment. Only PATH is inherited, and the defaults lead to no cloud, as in tools.sh."""
    defaults = {
        "PATH": os.environ["PATH"],
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ENDPOINT_URL": "unset://127.0.0.1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "OCI_CONFIG_FILE": os.devnull,
        "GOOGLE_APPLICATION_CREDENTIALS": os.devnull,
    }
    return {name: value for name, value in {**defaults, **variables}.items() if value != UNSET}


def profiles(folder: Path, settings: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Writes an AWS configuration file, and returns the variables with which each profile has its own `endpoint_url`.

    AWS_ENDPOINT_URL would override those. In its place, a proxy that refuses keeps a stray call from a real cloud.
    """
    assert all(it["endpoint_url"].startswith("http://127.0.0.1:") for it in settings.values())
    file = configparser.ConfigParser(interpolation=None)
    file.read_dict({"default": {"endpoint_url": "unset://127.0.0.1"}})
    file.read_dict({f"profile {name}": it for name, it in settings.items()})
    with (folder / "aws-config").open("w") as output:
        file.write(output)
    return {
        "AWS_CONFIG_FILE": str(folder / "aws-config"),
        "AWS_ENDPOINT_URL": UNSET,
        "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}",
        "NO_PROXY": "127.0.0.1",
    }


def mountlink(variables: Mapping[str, str], *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [binary("mountlink"), *arguments]
    return subprocess.run(
        command, env=environment(variables), input="", capture_output=True, text=True, timeout=120, check=False
    )


def outcomes(variables: Mapping[str, str], *arguments: str | Path, exit_status: int = 0) -> list[Any]:
    result = mountlink(variables, *arguments, "--output", "json")
    assert result.returncode == exit_status, result.stdout + result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def documents(file: Path) -> Iterator[Any]:
    """Each event of a file that holds JSON values, or lists of them, one after the other."""
    text = file.read_text(encoding="utf-8").strip()
    while text:
        document, end = json.JSONDecoder().raw_decode(text)
        yield from document if isinstance(document, list) else [document]
        text = text[end:].lstrip()


def client(service: Any, url: str, keys: Mapping[str, Any] = DUMMY_KEYS) -> Any:
    return boto3.client(service, endpoint_url=url, region_name=REGION, **keys)


def eventually(what: str, look: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return found


@contextmanager
def running(
    command: Sequence[str | Path], variables: Mapping[str, str], **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is ended on the way out, with its children."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen(command, env=environment(variables), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def seeing(folder: Path, at: str, command: Sequence[str | Path]) -> list[str]:
    """A command that finds `folder` at another path, in a mount namespace of its own."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    script = 'mount --bind "$0" "$1" && shift && exec "$@"'
    return ["unshare", *as_root, "--mount", "sh", "-c", script, str(folder), at, *map(str, command)]


# HTTP


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    body: bytes


def send(url: str, request: Request) -> Response:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)) as connection:
        connection.request(request.method, request.target, request.body or None, request.headers)
        response = connection.getresponse()
        return Response(response.status, dict(response.getheaders()), response.read())


@contextmanager
def serving(answer: Callable[[Request], Response], tls: ssl.SSLContext | None = None) -> Iterator[str]:
    """An HTTP server's URL. Header names reach `answer` in lower case."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            response = answer(Request(self.command, self.path, headers, body))
            self.send_response_only(response.status)
            for name, value in response.headers.items():
                if name.lower() not in ("content-length", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("content-length", str(len(response.body)))
            self.end_headers()
            self.wfile.write(response.body)

        do_GET = do_POST = do_PUT = do_DELETE = respond

        def handle(self) -> None:
            with suppress(ConnectionError):  # a client may be ended at any time
                super().handle()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def recording(url: str) -> Iterator[tuple[str, list[Request]]]:
    """A proxy in front of `url`, and the requests that have gone through it."""
    requests: list[Request] = []

    def forward(request: Request) -> Response:
        requests.append(request)
        return send(url, request)

    with serving(forward) as proxy:
        yield proxy, requests


# Clouds


_held_ports: list[socket.socket] = []


def free_port() -> int:
    """A port that refuses connections until a server takes it, which it can with SO_REUSEADDR.

    It stays bound, so that Linux gives it to nobody else in the meantime.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held_ports.append(holder)
    return int(holder.getsockname()[1])


@contextmanager
def _emulator(command: Sequence[str], port: int, variables: Mapping[str, str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("wb") as log:
        variables = {**variables, "TMPDIR": folder, "HOME": folder}
        with running(command, variables, cwd=folder, stdout=log, stderr=log) as process:

            def listens() -> bool:
                if process.poll() is not None:
                    raise RuntimeError(f"{command[0]} has ended:\n{Path(log.name).read_text()}")
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            eventually(f"{command[0]} to listen", listens)
            yield f"http://127.0.0.1:{port}"


@contextmanager
def moto(server: Sequence[str] = ("moto_server",)) -> Iterator[str]:
    port = free_port()
    with _emulator([*server, "-H", "127.0.0.1", "-p", str(port)], port, {}) as url:
        yield url


@contextmanager
def ministack(variables: Mapping[str, str]) -> Iterator[str]:
    """The functions that it runs inherit `variables`."""
    port = free_port()
    own = {
        "BIND_HOST": "127.0.0.1",
        "MINISTACK_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": "unix:///nonexistent",
    }
    with _emulator(["ministack"], port, own | dict(variables)) as url:
        yield url


@dataclass(frozen=True)
class Sandbox:
    variables: dict[str, str]
    pid: int

    @property
    def url(self) -> str:
        return self.variables["AWS_ENDPOINT_URL"]

    def control(self, method: str, call: str, body: Any = None) -> Any:
        content = b"" if body is None else json.dumps(body).encode()
        response = send(self.url, Request(method, f"/_sandbox/{call}", {"content-type": "application/json"}, content))
        if response.status != 200:
            raise RuntimeError(f"the sandbox refuses {call}: {response.body.decode()}")
        return json.loads(response.body)

    def take_calls(self) -> list[str]:
        """The names of the calls since it was last asked."""
        return list(self.control("POST", "calls"))


@contextmanager
def sandbox(world: Mapping[str, Any] | Path) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "world.yaml"
        file.write_text(world.read_text() if isinstance(world, Path) else json.dumps(world))
        command = [str(binary("mountlink")), "sandbox", "--world", str(file), "--output", "json"]
        with running(command, {"TMPDIR": folder}, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout
            assert process.stderr
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"the sandbox did not start: {process.stderr.read().decode()}")
            yield Sandbox(json.loads(line), process.pid)
