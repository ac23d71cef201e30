"""What `audit --terraform-plan` predicts is what `audit` finds once OpenTofu has applied that plan. Needs tools.sh.

It runs on moto, with the mends of plan_moto.py. Left out:
- Transit gateways, for which moto works out no route, and node groups, for which it starts no node of their own.
- S3 buckets, whose tags the provider reads at a host name that it makes from the account's id.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

import harness
import plan_moto
import pytest
from manual import DOCS
from plan_changes import CHANGES, Change
from plan_stack import Stack, swap

WORSE = {"breaks_mount", "open_to_others", "plan_unclear"}


def verdicts(line: Any, key: str = "reachable") -> dict[str, str]:
    """Those that are not `no`, since such a cluster need not be listed. Storage that is gone has no line."""
    return {it["cluster"]: it[key] for it in (line["clusters"] if line else []) if it[key] != "no"}


def codes(line: Any) -> set[str]:
    return {it["code"] for it in line["findings"]} if line else set()


def owners(line: Any) -> set[str]:
    return {it["cluster"] for it in line["owners"]}


def predict(stack: Stack, plan: Path, *flags: str) -> CompletedProcess[str]:
    return harness.mountlink(stack.variables, "audit", "--terraform-plan", plan, "--check", *flags)


@dataclass(frozen=True)
class Trial:
    """The audits around an apply, by the storage's name, and the prediction that came before it."""

    before: dict[str, Any]
    prediction: CompletedProcess[str]
    after: dict[str, Any]
    worsened: frozenset[str] = frozenset()

    def predicted(self) -> dict[str, Any]:
        assert self.prediction.returncode in (0, 3), self.prediction.stderr
        return {line["name"]: line for line in map(json.loads, self.prediction.stdout.splitlines())}

    def predicted_with(self, code: str) -> set[str]:
        return {name for name, line in self.predicted().items() if code in codes(line)}

    def broken(self) -> set[str]:
        def is_broken(before: Any, after: Any) -> bool:
            served = owners(before)
            lost = set(verdicts(before)) - set(verdicts(after))
            return bool(lost & served if served else lost)

        return {name for name, line in self.before.items() if is_broken(line, self.after.get(name))}

    def opened(self) -> set[str]:
        return {name for name, it in self.before.items() if "open_to_others" in codes(self.after.get(name)) - codes(it)}


def failing_nodes(stack: Stack, line: Any) -> set[str]:
    explained = json.loads(harness.mountlink(stack.variables, "explain", line["resource"], "--output", "json").stdout)
    return {node for check in explained["checks"] if check["verdict"] == "no" for node in check["clients"]}


def tried(stack: Stack) -> Iterator[Trial]:
    before = stack.audit()
    for change in CHANGES:
        if change.attach_first:
            harness.outcomes(stack.variables, "apply", "--yes", before[change.attach_first]["resource"])
            before = stack.audit()
        prediction = predict(stack, stack.plan(*change.edits), "--output", "json")
        failing = {name: failing_nodes(stack, before[name]) for name in change.worsens.split()}
        stack.apply()
        after = stack.audit()
        worsened = frozenset(name for name, nodes in failing.items() if nodes < failing_nodes(stack, after[name]))
        yield Trial(before, prediction, after, worsened)
        before = after


@pytest.fixture(scope="module")
def stack(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stack]:
    with harness.moto([sys.executable, plan_moto.__file__]) as url:
        yield Stack(url, tmp_path_factory.mktemp("stack"))


@pytest.fixture(scope="module")
def trials(stack: Stack) -> dict[str, Trial]:
    return {change.name: trial for change, trial in zip(CHANGES, tried(stack), strict=True)}


@pytest.mark.parametrize("change", CHANGES, ids=lambda it: it.name)
def test_the_prediction_comes_true(trials: dict[str, Trial], change: Change) -> None:
    trial = trials[change.name]
    assert (trial.broken(), trial.opened()) == (set(change.breaks.split()), set(change.opens.split()))
    assert trial.worsened == set(change.worsens.split())

    predicted, unclear = trial.predicted(), trial.predicted_with("plan_unclear")
    assert set(predicted) == set(trial.before)
    assert unclear == set(change.unclear.split())
    for code, came_true in [("breaks_mount", trial.broken() | trial.worsened), ("open_to_others", trial.opened())]:
        assert came_true - unclear <= trial.predicted_with(code) <= came_true, code

    for name, line in predicted.items():
        before, foreseen, after = verdicts(line), verdicts(line, "reachable_after"), verdicts(trial.after.get(name))
        assert before == verdicts(trial.before[name]), name
        if name not in unclear:
            # A repair may be in doubt, and so may the end of another cluster's access. Neither makes anything worse.
            improving = owners(line) ^ set(before) if owners(line) else set()
            in_doubt = {it: "unknown" for it in improving if foreseen.get(it) == "unknown"}
            assert foreseen == after | in_doubt, name

    findings = [it for line in predicted.values() for it in line["findings"]]
    for finding in findings:
        assert finding["code"] in WORSE
        assert any(it == change.cause or it.startswith(f"{change.cause}[") for it in finding["causes"]), finding
        assert all(it in finding["message"] for it in finding["causes"]), finding
    assert trial.prediction.returncode == (3 if findings else 0)


def test_the_changes_are_varied_and_most_are_clear(trials: dict[str, Trial]) -> None:
    counts = Counter(changes=len(trials))
    for trial in trials.values():
        counts["harmless"] += not (trial.broken() or trial.opened())
        counts["breaking"] += bool(trial.broken())
        counts["opening"] += bool(trial.opened())
        counts["plan_unclear"] += bool(trial.predicted_with("plan_unclear"))
    print(", ".join(f"{count} {kind}" for kind, count in counts.items()))
    assert counts["changes"] >= 32
    assert min(counts["harmless"], counts["breaking"]) >= 12
    assert counts["plan_unclear"] <= counts["changes"] / 5


@pytest.fixture(scope="module")
def plan(stack: Stack, trials: dict[str, Trial]) -> Path:
    """One more plan that breaks a mount. It follows the others, and is never applied."""
    return stack.plan(swap("aws_default_security_group.main", "10.0.0.0/22", "192.168.0.0/24"))


def test_a_plan_is_read_as_any_shell_or_editor_saves_it(stack: Stack, plan: Path, tmp_path: Path) -> None:
    plain = predict(stack, plan, "--output", "json")
    assert (plain.returncode, "breaks_mount" in plain.stdout) == (3, True), plain.stderr
    pretty = json.dumps(json.loads(plan.read_text()), indent=2) + "\n"
    for content in [
        ("\ufeff" + pretty.replace("\n", "\r\n")).encode("utf-16-le"),
        plan.read_text().encode("utf-8-sig"),
        pretty.encode(),
    ]:
        (tmp_path / "saved.json").write_bytes(content)
        saved = predict(stack, tmp_path / "saved.json", "--output", "json")
        assert (saved.returncode, saved.stdout) == (3, plain.stdout), saved.stderr


def test_the_manuals_example_breaks_a_mount() -> None:
    [shown] = [it for it in (DOCS / "tasks/terraform-plan.md").read_text().split("```") if it.startswith("console")]
    _, command, *printed = shown.removesuffix("...\n").splitlines()
    words = [harness.ROOT / it if "/" in it else it for it in command.split()[2:]]
    assert harness.mountlink({}, *words).stdout.splitlines()[: len(printed)] == printed


def test_the_comment_names_the_storage_and_the_cause(stack: Stack, plan: Path) -> None:
    comment = predict(stack, plan, "--output", "markdown")
    assert comment.returncode == 3, comment.stderr
    assert stack.audit()["scratch"]["resource"] in comment.stdout
    assert "aws_default_security_group.main" in comment.stdout


def test_other_files_of_opentofu_are_refused_by_what_they_are(stack: Stack, plan: Path, tmp_path: Path) -> None:
    for cause, content in [
        ("binary", plan.with_suffix(".bin").read_bytes()),
        ("state", (stack.directory / "terraform.tfstate").read_bytes()),
        ("state", stack.tofu("show", "-json").encode()),
    ]:
        (file := tmp_path / "file").write_bytes(content)
        refusal = predict(stack, file)
        assert (refusal.returncode, refusal.stdout) == (2, "")
        assert cause in refusal.stderr.replace(str(file), "")
