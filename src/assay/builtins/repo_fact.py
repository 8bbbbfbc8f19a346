"""`repo.fact` checks that a file of the project has a given text."""

from pathlib import Path
from typing import Any

from assay.claim_gate.facts import check_quote


def find_quote(given: dict[str, Any]) -> dict[str, Any]:
    evidence = check_quote(Path.cwd(), given["file"], given["quote"])
    return {"found": not evidence.need_verify, "file": evidence.source}
