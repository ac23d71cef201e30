"""The OCI and Google Cloud Terraform modules, against their real providers' schemas. Needs tools.sh."""

import re
import shutil
from pathlib import Path

import pytest
from tofu import check, init

INFRA = Path(__file__).resolve().parents[2] / "infra"


def copy(cloud: str, destination: Path) -> Path:
    ignore = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
    return Path(shutil.copytree(INFRA / cloud, destination / cloud, ignore=ignore))


@pytest.fixture(scope="module", params=["oci", "gcp"])
def module(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = copy(request.param, tmp_path_factory.mktemp("module"))
    init(directory)
    return directory


def test_is_formatted(module: Path) -> None:
    check(module, "tofu", "fmt", "-no-color", "-check", "-diff", "-recursive")


def test_is_valid(module: Path) -> None:
    assert "Warning" not in check(module, "tofu", "validate", "-no-color", "-no-tests")


def test_passes_tflint(module: Path) -> None:
    check(module, "tflint", "--no-color", "--recursive", "--call-module-type=none")


def test_passes_its_own_tests(module: Path) -> None:
    # `tofu test` also succeeds when it finds no tests.
    assert re.search(r"\b[1-9]\d* passed, 0 failed", check(module, "tofu", "test", "-no-color"))


def oci_statements_for_people() -> list[str]:
    page = (INFRA.parent / "docs" / "reference/security.md").read_text()
    return re.findall(r"(?m)^Allow group G to (.*)$", page)


def test_oci_statements_for_people_grant_all_that_the_function_has() -> None:
    """The command line makes every call that the function does."""
    statements = oci_statements_for_people()
    grants = re.findall(r'access = "(.+?)"(?:, where = "(.+?)")?', (INFRA / "oci" / "identity.tf").read_text())
    assert grants
    for access, condition in grants:
        alike = [it for it in statements if it.startswith((f"{access} in compartment C", f"{access} in tenancy"))]
        assert any(condition in it if condition else " where " not in it for it in alike), (access, condition)


def test_oci_statements_for_people_can_detach_a_group() -> None:
    [vnics] = [it for it in oci_statements_for_people() if it.startswith("use vnics ")]
    assert "'VNIC_DISASSOCIATE_NETWORK_SECURITY_GROUP'" in vnics
