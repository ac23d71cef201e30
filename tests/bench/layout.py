"""Prints infra/aws/function-layout.ld: the code that the Lambda function really runs, for the linker to put together.

Linux maps a program in pieces of 64 KB, and a piece counts whole if one function in it runs. A fifth of the code runs,
but it is spread over most of the pieces. This runs some scenarios under callgrind to see which fifth it is.

The layout changes no behaviour, and a name in it that no longer exists is ignored. Make it again when the benchmark's
memory has grown. It needs valgrind, and the debug build of the command line:

    cargo rustc --release --config infra/aws/function-profile.toml --no-default-features --features aws \\
        --bin mountlink-lambda -- -C strip=none
    . tests/acceptance/tools.sh
    PYTHONPATH=tests/acceptance MOUNTLINK_BIN_DIR=target/debug python tests/bench/layout.py \\
        target/release/mountlink-lambda > infra/aws/function-layout.ld
"""

import re
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

import harness
import runtime_api
from tls import make_certificate
from worlds import ACCOUNT

SCENARIOS = ["efs-three-mount-targets", "efs-duplicate-event", "s3files", "lustre-csi-driver", "scheduled-sweep"]


def functions_run(binary: str, scenario: str, folder: Path) -> set[str]:
    """Over TLS and through the queue, as on Lambda."""
    source, profile = harness.ROOT / "events" / scenario, folder / "profile"
    command = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}", binary]
    with (
        harness.sandbox(source / "world.yaml") as sandbox,
        harness.serving(lambda request: harness.send(sandbox.url, request), make_certificate(folder)) as url,
    ):
        variables = {"AWS_ENDPOINT_URL": url, "SSL_CERT_DIR": str(folder / "certs"), "MOUNTLINK_QUEUE_URL": f"{url}/q"}
        with runtime_api.started(command, variables, ACCOUNT) as function:
            function.deliver(sandbox, list(harness.documents(source / "events.json")))
            function.process.send_signal(signal.SIGINT)
            function.process.wait()
    return set(re.findall(r"(?m)^c?fn=\(\d+\) (_(?:ZN|R)[\w$.]+)", profile.read_text()))


def pattern(symbol: str) -> str:
    """Without the hashes, which change with every build. The start of a long name is enough."""
    return re.sub(r"17h[0-9a-f]{16}E.*|Cs[0-9A-Za-z]{9,11}_", "*", symbol)[:70].rstrip("*") + "*"


def main() -> None:
    uses: Counter[str] = Counter()
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            uses.update(set(map(pattern, functions_run(sys.argv[1], scenario, Path(folder)))))
    print("/* Made by tests/bench/layout.py, which says why and how. What most events run comes first. */")
    print("SECTIONS { .text.busy : {")
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        print(f"*(.text.*{name})")
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main()
