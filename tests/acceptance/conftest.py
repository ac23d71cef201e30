from collections.abc import Generator, Iterator

import pytest

pytest.register_assert_rewrite("harness", "iam_mock", "kube_objects", "tofu")

import harness  # noqa: E402
from storage import Network  # noqa: E402

LONGEST_FILES = [
    *("test_kubelet", "test_terraform_plan"),
    *("test_moto_life_cycle", "test_permissions", "test_terraform", "test_kubernetes", "test_fixes", "test_kernel"),
    *("test_deployed_stack", "test_aws_deployment", "test_trial_example", "test_oci_gcp_modules", "test_suggest"),
    *("test_whole_cluster", "test_ministack", "test_audit_page", "test_moto_accounts"),
]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The longest files start first, so that the workers finish together."""
    places = {name: place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> Generator[None, int, int]:
    """One more than the cores, since much of the time is spent waiting. None with `-s`, which a worker ignores."""
    cores = yield
    return 0 if config.getoption("capture") == "no" else cores + 1


@pytest.fixture(scope="session")
def moto() -> Iterator[str]:
    with harness.moto() as url:
        yield url


@pytest.fixture
def network(moto: str) -> Network:
    return Network(moto)
