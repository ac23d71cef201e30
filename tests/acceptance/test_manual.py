"""The manual's rehearsals work as written, and its links lead somewhere. Needs tools.sh and curl."""

import re
import subprocess
from pathlib import Path

import harness
import pytest
import sam
from manual import DOCS, code_blocks

PAGES = [*harness.ROOT.glob("*.md"), *sorted(DOCS.rglob("*.md")), *harness.ROOT.glob("infra/*/examples/*/README.md")]


@pytest.mark.parametrize("page", ["getting-started/first-steps-aws.md", "getting-started/first-steps-oke.md"])
def test_rehearsal_works_as_written(page: str, tmp_path: Path) -> None:
    start, steps = code_blocks(page, "Rehearse with no account")
    [scenario] = re.findall(r"^mountlink sandbox --world (\S+)$", start)
    with harness.sandbox(harness.ROOT / scenario / "world.yaml") as sandbox:
        variables = harness.environment(sandbox.variables)
        variables["PATH"] = f"{harness.binary('mountlink').parent}:{variables['PATH']}"
        # Of the steps, only the first `explain` may fail.
        script = "trap 'echo \"failed: $BASH_COMMAND\"' ERR\n" + steps
        result = subprocess.run(
            ["bash", "-c", script], env=variables, cwd=tmp_path, input="", capture_output=True, text=True, timeout=120
        )
    assert re.findall(r"(?m)^failed: (\w+ \w+)", result.stdout) == ["mountlink explain"], result.stdout + result.stderr
    assert re.findall(r"can the nodes reach it\? (\w+)", result.stdout) == ["no", "yes"]


def test_rehearsal_for_terraform_works_as_written() -> None:
    [steps] = code_blocks("getting-started/first-steps-terraform.md", "Rehearse with no account")
    variables = harness.environment({})
    variables["PATH"] = f"{harness.binary('mountlink').parent}:{variables['PATH']}"
    result = subprocess.run(
        ["bash", "-ec", steps], env=variables, cwd=harness.ROOT, input="", capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 3, result.stdout + result.stderr
    for shown in ('"aws_security_group" "storage_prod_efs"', "contested", "planned", "breaks_mount"):
        assert shown in result.stdout


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(harness.ROOT)))
def test_links_lead_somewhere(page: Path) -> None:
    def leads_somewhere(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link)] == []


def test_every_parameter_of_the_deployment_is_in_the_manual() -> None:
    variables = re.findall(r'variable "(\w+)"', (harness.ROOT / "infra/aws/variables.tf").read_text())
    names = [*sam.load()["Parameters"], *sam.load(harness.ROOT / "infra/aws/stackset.yaml")["Parameters"], *variables]
    page = (DOCS / "reference/deployment.md").read_text()
    assert [name for name in names if not re.search(rf"\b{name}\b", page)] == []
