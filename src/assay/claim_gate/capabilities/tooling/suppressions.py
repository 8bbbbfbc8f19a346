"""Finds the comments that a change adds to silence a scanner."""

import re
from collections import Counter
from itertools import pairwise

from assay.claim_gate.capabilities.tooling.scripts import Scripts
from assay.claim_gate.capabilities.tooling.settings import programs_of

PROSE_SUFFIXES = (".md", ".rst", ".txt", ".adoc")
# Each scanner's comments, and the option with which it disregards them.
_MARKERS = {
    "bandit": (r"\bnosec\b", "--ignore-nosec"),
    "ruff": (r"\bnoqa\b|\bruff: ?(?:ignore|disable|file-ignore)|\bisort: ?(?:skip|off)", "--ignore-noqa"),
    "flake8": (r"\bnoqa\b", "--disable-noqa"),
    "semgrep": (r"\bnosem(?:grep)?\b", "--disable-nosem"),
    "eslint": (r"\beslint-disable|/\* ?eslint ", "--no-inline-config"),
    "mypy": (r"\btype: ?ignore|# ?mypy:", None),
    "pyright": (r"\btype: ?ignore|# ?pyright:", None),
    "pylint": (r"\bpylint: ?(?:disable|skip)", None),
    "tsc": (r"@ts-(?:ignore|nocheck|expect-error)", None),
    "gosec": (r"\bnosec\b|\bgosec:disable", "-nosec"),
    "golangci": (r"\bnolint\b|\bnosec\b", None),
    "gitleaks": (r"\bgitleaks:allow", "--ignore-gitleaks-allow"),
}
# For a scanner that is not in the table.
_ANY_MARKER = (
    r"(?:#|//|/\*|--|<!--).*(?:\bno(?:sec|qa|sem|semgrep|lint|sonar|scan)\b|\b(?:lgtm|codeql) ?\["
    r"|\b(?!type:)\w+(?:: ?|-)(?:ignore|disable|skip|allow|suppress)|\b(?:shellcheck disable|hadolint ignore))"
    r"|@Suppress|#!?\[allow\("
)
_CUSTOM_MARKER = re.compile(
    r"""["']((?:#|//) ?[A-Za-z][\w :-]{2,40})["']|["'][^"'\n]{0,20}?\b(no(?:sec|qa|scan|lint))\b[^"'\n]{0,20}["']"""
)
_LONGEST_LINE = 2000


def silenced_files(scripts: Scripts) -> set[str]:
    """Returns the files in which the change silences this tool. A comment that moved with its line is not new."""
    if not (pattern := "|".join(_markers(scripts))):
        return set()
    baseline = scripts.baseline
    marker = re.compile(pattern, re.IGNORECASE)
    changed = sorted(path for path in baseline.changed if not path.endswith(PROSE_SUFFIXES) and path != "assay.toml")
    paths = scripts.capability.watched_among(changed)
    now = {path: _marked_lines(baseline.now(path), marker) for path in paths}
    if not any(now.values()):
        return set()
    before = Counter(line for contents in baseline.all_before(paths) for line in _marked_lines(contents, marker))
    new = Counter(line for lines in now.values() for line in lines) - before
    return {path for path, lines in now.items() if not new.keys().isdisjoint(lines)}


def _markers(scripts: Scripts) -> list[str]:
    capability = scripts.capability
    known = [_MARKERS[name] for name in sorted(programs_of(scripts) & _MARKERS.keys())]
    markers = [pattern for pattern, option in known if option not in scripts.arguments]
    custom = (quoted or bare for source in scripts.sources for quoted, bare in _CUSTOM_MARKER.findall(source))
    is_a_scanner = capability.sarif or (
        capability.run and not capability.junit and "security" in capability.claim_types
    )
    return [*markers, *map(re.escape, custom), *([_ANY_MARKER] if is_a_scanner and not known else [])]


def _marked_lines(contents: bytes, marker: re.Pattern[str]) -> list[str]:
    lines = contents.decode(errors="replace").splitlines() if b"\0" not in contents[:8000] else []
    # A comment on a line of its own is about the next line.
    return [
        "".join((line + following if line.lstrip().startswith(("#", "/", "@")) else line).split())
        for line, following in pairwise((*lines, ""))
        if marker.search(line[-_LONGEST_LINE:])
    ]
