"""Judging a change against its base with a scanner, which must read the change. Only new findings fail."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import structs

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities import adapters
from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.tooling import Tooling
from assay.claim_gate.capabilities.tooling.suppressions import PROSE
from assay.claim_gate.capabilities.watched import CODE
from assay.core.claims import ClaimType
from assay.core.errors import NoResultError
from assay.core.evidence import Finding
from assay.core.wording import counted, listed
from assay.project.globs import matching

_PROGRAM = re.compile(
    r"\.(?:pyw|pyx|ipynb|[cm]ts|vue|svelte|astro|php|pl|pm|lua|r|jl|cs|fs|vb|kts?|scala|groovy|clj|swift|mm?|dart|exs?"
    r"|erl|hs|cc|cxx|hpp|zig|sol|bash|zsh|ps1|bat|cmd|sql|tf|html?|jinja2?|j2|erb|jsp|ejs|hbs)$|(?:^|/)Dockerfile[^/]*$",
    re.IGNORECASE,
)
_INERT = (*PROSE, ".png", ".jpg", ".jpeg", ".gif", ".pdf", ".log", ".gitignore", "LICENSE")
_UNPARSED = ("invalid-syntax", "E999", "E902")  # the scanner gave up on the file
_LONGEST_STATEMENT = 50  # lines
NOT_READ_REMEDY = "cite a scanner that reads those files, or ask a person"


def unread(capability: Capability, tooling: Tooling, baseline: CaseBaseline, examined: Collection[str]) -> str:
    """Why a pass would say nothing about the change, or "" if it would.

    A security scan must read all the code that changed. Any scanner must read some of the change.
    """
    if not capability.against_base:
        return ""
    changed = sorted(path for path in baseline.changed if (baseline.root / path).is_file() and not _is_inert(path))
    given = set(matching(capability.with_files, changed, "with_files") if capability.with_files else changed)
    missed = [path for path in changed if not (path in given and path in examined and tooling.reads(path))]
    code = [path for path in missed if _is_code(path, baseline)]
    if ClaimType.SECURITY in capability.claim_types:
        missed = code or (missed if missed == changed else [])
    else:
        missed = code if missed == changed else []
    return f"it did not read {listed([ascii(path)[1:-1] for path in missed], 5)}, which changed" if missed else ""


def without_old_findings(
    report: adapters.AdapterResult, request: adapters.AdapterRequest, baseline: CaseBaseline
) -> adapters.AdapterResult:
    """Runs the scanner on the base too. With no change to judge, or no result there, every finding stands."""
    capability = request.capability
    if not (capability.against_base and capability.sarif and report.findings and baseline.commit and baseline.changed):
        return report
    if capability.pass_when:  # which judges the totals
        return report
    files = [path for path in request.files if path in baseline.files]
    gone = [path for path in baseline.changed if path in baseline.files and not (baseline.root / path).exists()]
    files += matching(capability.with_files, gone, "with_files")
    if capability.with_files and not files:
        return report
    with baseline.checked_out() as root:
        try:
            old = adapters.call(structs.replace(request, root=root, files=files)).findings
        except NoResultError:
            return report
        # A finding of a file that is gone may have moved to any other.
        allowed = Counter(
            ("" if finding.path in gone else finding.path, mark)
            for finding, mark in zip(old, _fingerprints(old, root), strict=True)
        )
    new = []
    for finding, mark in zip(report.findings, _fingerprints(report.findings, baseline.root), strict=True):
        key = (finding.path, mark) if allowed[finding.path, mark] else ("", mark)
        if allowed[key] and finding.path and not (finding.code in _UNPARSED and finding.path in baseline.changed):
            allowed[key] -= 1
        else:
            new.append(finding)
    if len(new) == len(report.findings):
        return report
    summary = f"{counted(len(new), 'new finding')}; the base already had {len(report.findings) - len(new):,}"
    return structs.replace(report, passed=not new, findings=tuple(new), summary=summary)


def _fingerprints(findings: Sequence[Finding], root: Path) -> list[tuple[str, str, str]]:
    """A finding stays the same when lines move, and changes with the statement that it is about."""
    sources = {path: _lines(root, path) for path in {finding.path for finding in findings}}
    return [
        (finding.code, re.sub(r"\d+", "", finding.message), _statement(sources[finding.path], finding.line))
        for finding in findings
    ]


def _lines(root: Path, path: str) -> list[str]:
    try:
        is_inside = (root / path).resolve().is_relative_to(root) and (root / path).is_file()
        return (root / path).read_bytes().decode(errors="replace").split("\n") if is_inside else []
    except (OSError, ValueError):
        return []


def _statement(lines: Sequence[str], number: int) -> str:
    """From that line until its brackets close; the whole file, for a finding that names no line."""
    text = "" if number > 0 else "".join(lines)
    for line in lines[number - 1 : number - 1 + _LONGEST_STATEMENT] if number > 0 else ():
        text += line
        if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")) and not line.rstrip().endswith("\\"):
            break
    return "".join(text.split())


def _is_inert(path: str) -> bool:
    return path.endswith(_INERT) and "requirements" not in path


def _is_code(path: str, baseline: CaseBaseline) -> bool:
    return path.endswith(CODE) or bool(_PROGRAM.search(path)) or baseline.now(path).startswith(b"#!")
