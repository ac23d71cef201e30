"""Instance principals and Cloud Shell's token, against loopback mocks and beside Oracle's SDK. Needs tools.sh.

The mocks stand for the instance's metadata service and for OCI's authentication service. The second checks the
request's signature, and has the sandbox trust the key in it. Oracle's SDK goes through the same mocks.

Oracle's Python SDK names the certificate by its SHA-1 fingerprint. mountlink follows the Go SDK, which uses SHA-256.
"""

import base64
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import harness
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from harness import Request, Response

import oci

TENANCY, ORACLES_TENANCY = "ocid1.tenancy.oc1..sandbox", "ocid1.tenancy.oc1..cloudshell"
MOUNT_TARGET, SUBNET = "ocid1.mounttarget.oc1.iad.data", "ocid1.subnet.oc1.iad.fss"
GROUP = "ocid1.networksecuritygroup.oc1.iad.fss"
DELEGATION = "the.users.delegation"
WORLD = {
    "clusters": {"ocid1.cluster.oc1.iad.oke": {"name": "oke", "tags": {"state_id": "abcxyz"}}},
    "subnets": {SUBNET: {"name": "fss-abcxyz"}},
    "groups": {GROUP: {"name": "fss-abcxyz"}},
    "mount_targets": {MOUNT_TARGET: {"name": "csi-fss-data", "subnet": SUBNET}},
}
KEY = rsa.generate_private_key(65537, 2048)
KEY_PEM = KEY.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())


def certificate(*units: str) -> bytes:
    name = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATIONAL_UNIT_NAME, unit) for unit in units])
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, KEY.public_key(), 1, now, now + timedelta(hours=2))
    return builder.sign(KEY, hashes.SHA256()).public_bytes(Encoding.PEM)


def signature(request: Request) -> dict[str, str]:
    return dict(re.findall(r'(\w+)="([^"]*)"', request.headers["authorization"]))


@dataclass
class Instance:
    sandbox: harness.Sandbox
    leaf: bytes = field(default_factory=lambda: certificate("opc-certtype:instance", f"opc-tenant:{TENANCY}"))
    intermediate: bytes = field(default_factory=lambda: certificate("intermediate"))
    token_seconds: int = 1200
    refusals: list[int] = field(default_factory=list)
    exchanges: list[Request] = field(default_factory=list)
    calls: list[Request] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def metadata(self, request: Request) -> Response:
        files = {"instance/region": b"iad", "identity/cert.pem": self.leaf, "identity/key.pem": KEY_PEM}
        files["identity/intermediate.pem"] = self.intermediate
        if request.headers.get("authorization") != "Bearer Oracle":
            return Response(401, {}, b"")
        return Response(200, {}, files[request.target.removeprefix("/opc/v2/")])

    def cloud(self, request: Request) -> Response:
        if request.target != "/v1/x509":
            self.calls.append(request)
            return harness.send(self.sandbox.url, request)
        self.exchanges.append(request)
        if self.refusals:
            return Response(self.refusals.pop(0), {}, b'{"code": "NotAuthenticated"}')
        signed, fields = signature(request), request.headers | {"(request-target)": "post /v1/x509"}
        text = "\n".join(f"{name}: {fields[name]}" for name in signed["headers"].split())
        KEY.public_key().verify(
            base64.b64decode(signed["signature"]), text.encode(), padding.PKCS1v15(), hashes.SHA256()
        )

        claims = {"exp": int(time.time()) + self.token_seconds, "jti": str(len(self.tokens))}
        parts = [base64.urlsafe_b64encode(json.dumps(it).encode()).rstrip(b"=") for it in ({"alg": "RS256"}, claims, 0)]
        self.tokens.append(b".".join(parts).decode())
        trusted = {f"ST${self.tokens[-1]}": json.loads(request.body)["publicKey"]}
        self.sandbox.control("POST", "patch", {"oci": {"keys": trusted}})
        return Response(200, {}, json.dumps({"token": self.tokens[-1]}).encode())

    def apply(self, *arguments: str, **variables: str) -> Any:
        result = harness.mountlink(self.variables | variables, "apply", "--yes", "--verbose", MOUNT_TARGET, *arguments)
        for secret in [DELEGATION, KEY_PEM.decode().splitlines()[1], *self.tokens]:
            assert secret not in result.stdout + result.stderr
        return result

    def has_group(self) -> bool:
        return GROUP in json.dumps(self.sandbox.control("GET", "world")["oci"]["mount_targets"][MOUNT_TARGET]["groups"])


@pytest.fixture
def instance(monkeypatch: pytest.MonkeyPatch) -> Iterator[Instance]:
    with harness.sandbox({"oci": WORLD}) as sandbox:
        made = Instance(sandbox)
        with harness.serving(made.metadata) as metadata, harness.serving(made.cloud) as cloud:
            monkeypatch.setenv("OCI_METADATA_BASE_URL", f"{metadata}/opc/v2")
            made.variables = {
                "OCI_CLI_AUTH": "instance_principal",
                "OCI_METADATA_BASE_URL": f"{metadata}/opc/v2",
                "MOUNTLINK_OCI_ENDPOINT": cloud,
            }
            yield made


@pytest.fixture
def cloud_shell(instance: Instance, tmp_path: Path) -> Instance:
    instance.leaf = certificate(f"opc-identity:{ORACLES_TENANCY}")
    (tmp_path / "delegation_token").write_text(DELEGATION + "\n")
    (tmp_path / "config").write_text(
        "".join(
            f"[{region}]\ntenancy={TENANCY}\nregion={region}\ndelegation_token_file={tmp_path}/delegation_token\n"
            for region in ("DEFAULT", "us-ashburn-1", "eu-frankfurt-1")
        )
    )
    instance.variables |= {
        "OCI_CLI_AUTH": "instance_obo_user",
        "OCI_CONFIG_FILE": "",
        "OCI_CLI_CONFIG_FILE": str(tmp_path / "config"),
        "OCI_CLI_PROFILE": "us-ashburn-1",
    }
    return instance


def through_the_sdk(instance: Instance, signer: Any, **more: str) -> None:
    url = instance.variables["MOUNTLINK_OCI_ENDPOINT"]
    made = signer(federation_endpoint=f"{url}/v1/x509", **more)
    oci.file_storage.FileStorageClient({}, signer=made, service_endpoint=url).get_mount_target(MOUNT_TARGET)


def assert_same_exchange_but_for_sha256(instance: Instance) -> None:
    ours, theirs = instance.exchanges
    leaf = x509.load_pem_x509_certificate(instance.leaf)
    tenancy, scheme, fingerprint = signature(theirs)["keyId"].split("/")
    assert (scheme, fingerprint) == ("fed-x509", leaf.fingerprint(hashes.SHA1()).hex(":").upper())
    assert signature(ours)["keyId"] == f"{tenancy}/fed-x509-sha256/{leaf.fingerprint(hashes.SHA256()).hex(':')}"
    for part in ("headers", "algorithm"):
        assert signature(ours)[part] == signature(theirs)[part]
    expected = json.loads(theirs.body) | {"publicKey": "", "fingerprintAlgorithm": "SHA256"}
    assert json.loads(ours.body) | {"publicKey": ""} == expected


def test_instance_asks_for_one_token_as_the_sdk_does(instance: Instance) -> None:
    assert instance.apply().returncode == 0
    assert instance.has_group()
    through_the_sdk(instance, oci.auth.signers.InstancePrincipalsSecurityTokenSigner)
    assert_same_exchange_but_for_sha256(instance)


def test_token_that_is_about_to_expire_is_renewed(instance: Instance) -> None:
    instance.token_seconds = 30
    assert instance.apply().returncode == 0
    assert len({signature(call)["keyId"] for call in instance.calls}) == len(instance.calls) > 1


def test_metadata_is_not_read_through_a_proxy(instance: Instance) -> None:
    with harness.recording(instance.sandbox.url) as (proxy, seen):
        assert instance.apply(HTTP_PROXY=proxy, ALL_PROXY=proxy).returncode == 0
    assert seen == []


def test_passing_failure_of_the_exchange_is_tried_again(instance: Instance) -> None:
    instance.refusals = [503]
    assert instance.apply().returncode == 0
    assert instance.has_group()


def test_refused_certificate_is_named_and_not_tried_again(instance: Instance) -> None:
    instance.refusals = [401] * 20
    result = instance.apply()
    assert result.returncode == 1
    assert "the authentication service gave 401 NotAuthenticated" in result.stdout + result.stderr
    assert (len(instance.exchanges), instance.calls) == (1, [])


@pytest.mark.parametrize(
    ("leaf", "cause"), [(certificate("other"), "names no tenancy"), (b"<html>", "in PEM")], ids=["no tenancy", "no PEM"]
)
def test_unusable_certificate_is_named(instance: Instance, leaf: bytes, cause: str) -> None:
    instance.leaf = leaf
    assert cause in instance.apply().stderr


def test_machine_that_is_no_instance_is_told_so(instance: Instance) -> None:
    result = instance.apply(OCI_METADATA_BASE_URL=f"http://127.0.0.1:{harness.free_port()}/opc/v2")
    assert result.returncode != 0
    assert "works only on an OCI instance or in Cloud Shell" in result.stderr


def test_profile_that_is_asked_for_outranks_the_instance(instance: Instance) -> None:
    result = instance.apply("--profile", "DEFAULT", OCI_CONFIG_FILE=instance.sandbox.variables["OCI_CONFIG_FILE"])
    assert (result.returncode, instance.exchanges) == (0, [])


def test_cloud_shell_signs_the_delegation_token_as_the_sdk_does(cloud_shell: Instance) -> None:
    assert cloud_shell.apply().returncode == 0
    assert cloud_shell.has_group()
    assert {call.headers["opc-obo-token"] for call in cloud_shell.calls} == {DELEGATION}
    assert all("opc-obo-token" in signature(call)["headers"] for call in cloud_shell.calls)
    through_the_sdk(cloud_shell, oci.auth.signers.InstancePrincipalsDelegationTokenSigner, delegation_token=DELEGATION)

    assert signature(cloud_shell.calls[0])["headers"] == signature(cloud_shell.calls[-1])["headers"]
    assert_same_exchange_but_for_sha256(cloud_shell)
    assert "opc-obo-token" not in cloud_shell.exchanges[0].headers


def test_cloud_shell_takes_the_tenancy_and_the_region_from_its_profile(cloud_shell: Instance) -> None:
    [outcome] = harness.outcomes(cloud_shell.variables, "plan", MOUNT_TARGET)
    assert (outcome["account"], outcome["region"]) == (TENANCY, "us-ashburn-1")
    scope = ["--compartment", "ocid1.compartment.oc1..sandbox", "--profile", "eu-frankfurt-1"]
    assert f"{TENANCY} in eu-frankfurt-1" in harness.mountlink(cloud_shell.variables, "doctor", *scope).stdout


def test_sandboxs_variables_outrank_those_of_cloud_shell(cloud_shell: Instance) -> None:
    result = cloud_shell.apply(**cloud_shell.sandbox.variables)
    assert (result.returncode, cloud_shell.exchanges) == (0, [])
