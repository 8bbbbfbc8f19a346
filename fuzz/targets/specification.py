"""Specifications in each format, and the YAML and JSON documents of the claim gate."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from assay.alignment.formats import read_specification
from assay.claim_gate.case_file import CaseFile
from assay.core.errors import AssayError
from assay.project.documents import Document
from targets import ROOT, strings_in

WORDS = [
    *(
        "# ",
        "## ",
        "### Requirement: ",
        "#### Scenario: ",
        "### Requirement 1",
        "#### Acceptance Criteria",
        "- ",
        "1. ",
    ),
    *("**FR-001**: ", "REQ-1", "AC-1.1", " MUST ", " SHALL ", "**Given** ", "WHEN ", "### User Story 1", "Edge Cases"),
    *("## ADDED Requirements", "| ID | Requirement |\n|-|-|\n", "```", "<!--", "-->", "---\n", "[NEEDS CLARIFICATION"),
    *(
        "requirements:\n",
        "- id: ",
        "acceptance_criteria:",
        "priority: ",
        "&a ",
        "*a",
        "<<: ",
        "!!str ",
        "? ",
        "\\ud800",
    ),
    *("claims:", "²", "需求", "9" * 30),
]


def seeds() -> Iterator[str]:
    yield from (text for text in strings_in("alignment/test_specifications.py") if "\n" in text)
    for pattern in ("*/*.md", "*/*.yaml"):
        yield from (path.read_text(encoding="utf-8") for path in (ROOT / "examples").glob(pattern))


def prepare(scratch: Path) -> Callable[[bytes], None]:
    (scratch / "spec").touch()
    names = ("spec.md", "spec.yaml", "spec.csv")
    for name in names:
        (scratch / name).symlink_to("spec")

    def parse(data: bytes) -> None:
        with (scratch / "spec").open("r+b") as file:
            file.truncate(file.write(data))
        for name in names:
            with contextlib.suppress(AssayError):
                read_specification(scratch, [name])
        with contextlib.suppress(AssayError):
            document = Document(data, "case.yaml")
            msgspec.json.encode(document.plain())
            document.read(CaseFile)

    return parse
