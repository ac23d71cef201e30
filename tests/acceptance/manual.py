"""Reads the manual, for the checks that run its commands."""

import re
import textwrap

import harness

DOCS = harness.ROOT / "docs"


def code_blocks(page: str, heading: str) -> list[str]:
    section = (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [textwrap.dedent(block) for block in re.findall(r"(?ms)^ *```\w*\n(.*?)^ *```$", section)]
