"""The configuration's JSON Schema, judged by Python's jsonschema. Needs tools.sh."""

import json
from typing import Any

import harness
import pytest
import scenarios
import yaml
from jsonschema.validators import validator_for  # type: ignore[import-untyped]


@pytest.fixture(scope="module")
def validator() -> Any:
    result = harness.mountlink({}, "schema")
    assert result.returncode == 0, result.stderr
    schema = json.loads(result.stdout)
    dialect = validator_for(schema)
    dialect.check_schema(schema)
    return dialect(schema)


def test_schema_accepts_every_scenarios_configuration(validator: Any) -> None:
    files = scenarios.glob("*/config.yaml")
    assert files
    errors = [
        f"{file.parent.name}: {error.message}"
        for file in files
        for error in validator.iter_errors(yaml.safe_load(file.read_text(encoding="utf-8")))
    ]
    assert errors == []


@pytest.mark.parametrize(
    "config",
    [
        "{typo: 1}",
        "{clusters: [{name: a, typo: 1}]}",
        "{clusters: [{name: a, storage_groups: [{name: b, typo: 1}]}]}",
        "{clusters: [{name: a, node_groups: [{name: b, associated_security_groups: [{name: c}], typo: 1}]}]}",
    ],
)
def test_schema_rejects_an_unknown_key(config: str, validator: Any) -> None:
    [error] = validator.iter_errors(yaml.safe_load(config))
    assert "'typo' was unexpected" in error.message
