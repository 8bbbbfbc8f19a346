"""Guesses a project's domain from its README and its files."""

from pathlib import Path

from assay.claim_gate.agents.matching import BETWEEN, construction_phrases
from assay.claim_gate.capabilities.capability import CONSTRUCTION
from assay.core.wording import listed
from assay.project.tree import survey

_CONTEXT_FILE = ".ai/project-context.md"
_MAX_CHARACTERS = 20_000  # read from each page
_MIN_PHRASES = 2  # clear phrases in a README, where one may be an aside


def suggested_domain(root: Path) -> tuple[str, str] | None:
    """Returns the domain and the evidence for it, or None if nothing suggests one."""
    files = sorted(survey(root).files)
    for page in (
        file for file in files if file == _CONTEXT_FILE or ("/" not in file and file.lower().startswith("readme"))
    ):
        phrases = construction_phrases(_read_start(root, page))
        signs = [f'"{phrase}"' for phrase in phrases if BETWEEN not in phrase]  # in a long page, pairs meet by chance
        if len(signs) >= (1 if page == _CONTEXT_FILE else _MIN_PHRASES):
            return CONSTRUCTION, f"{page} speaks of {listed(signs, most=3)}"
    models = (file for file in files if file.lower().endswith((".ifc", ".ifczip", ".ifcxml")))
    return next(((CONSTRUCTION, f"{file} is an IFC model") for file in models), None)


def _read_start(root: Path, page: str) -> str:
    file = root / page
    try:
        if file.is_file() and file.resolve().is_relative_to(root.resolve()):
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(_MAX_CHARACTERS)
    except OSError:
        pass  # a suggestion is not worth failing for
    return ""
