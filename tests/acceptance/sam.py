"""template.yaml as CloudFormation sees it: after the SAM transform, and with its parameters applied."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from samtranslator.parser.parser import Parser  # type: ignore[import-untyped]
from samtranslator.translator.translator import Translator  # type: ignore[import-untyped]

TEMPLATE = Path(__file__).resolve().parents[2] / "template.yaml"

Template = dict[str, Any]

_NO_VALUE = object()


def load(path: Path = TEMPLATE) -> Template:
    template: Template = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
    return template


def transform(code_uri: str = "s3://code/mountlink-lambda.zip") -> Template:
    """Plain CloudFormation, with the function's zip at `code_uri`."""
    template = load()
    template["Resources"]["Function"]["Properties"]["CodeUri"] = code_uri
    transformed: Template = Translator(None, Parser()).translate(template, parameter_values={})
    return transformed


def resolve(template: Template, parameters: Mapping[str, Any], known: Mapping[str, str]) -> Template:
    """The resources that these parameters deploy, with no intrinsic function left in them.

    `known` has what only a deployment can tell, under the names that Fn::Sub uses: `AWS::Region`, `Queue.Arn`.
    """
    values: dict[str, Any] = {"AWS::NoValue": _NO_VALUE, **known}
    for name, declared in template["Parameters"].items():
        value = parameters[name] if name in parameters else declared["Default"]
        values[name] = value.split(",") if declared["Type"] == "CommaDelimitedList" else value

    def call(function: str, argument: Any) -> Any:
        match function, argument:
            case "Ref", name:
                return values[name]
            case "Fn::GetAtt", [resource, attribute]:
                return values[f"{resource}.{attribute}"]
            case "Fn::Sub", str(text):
                return re.sub(r"\$\{(.+?)\}", lambda found: values[found[1]], text)
            case "Fn::Sub", [text, own]:
                return re.sub(r"\$\{(.+?)\}", lambda found: (values | own)[found[1]], text)
            case "Fn::Split", [separator, text]:
                return text.split(separator)
            case "Fn::Select", [index, items]:
                return items[index]
            case "Fn::Or", operands:
                return any(operands)
            case "Fn::Join", [separator, parts]:
                return separator.join(parts)
            case "Fn::If", [condition, then, otherwise]:
                return then if holds(condition) else otherwise
            case "Fn::Equals", [left, right]:
                return left == right
            case "Fn::And", operands:
                return all(operands)
            case "Fn::Not", [operand]:
                return not operand
            case "Condition", str(condition):
                return holds(condition)
        raise ValueError(f"cannot evaluate {function}: {argument}")

    def evaluate(node: Any) -> Any:
        if isinstance(node, list):
            return [evaluate(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: evaluate(value) for key, value in node.items()}
        if len(node) == 1:
            [(key, argument)] = node.items()
            if key in ("Ref", "Condition") or key.startswith("Fn::"):
                return call(key, argument)
        return {
            key: [item for item in value if item is not _NO_VALUE] if isinstance(value, list) else value
            for key, value in node.items()
            if value is not _NO_VALUE
        }

    @functools.cache
    def holds(condition: str) -> bool:
        return bool(evaluate(template["Conditions"][condition]))

    for rule in template.get("Rules", {}).values():
        for assertion in rule["Assertions"]:
            if not evaluate(assertion["Assert"]):
                raise ValueError(assertion["AssertDescription"])

    return {
        name: evaluate(resource)
        for name, resource in template["Resources"].items()
        if "Condition" not in resource or holds(resource["Condition"])
    }
