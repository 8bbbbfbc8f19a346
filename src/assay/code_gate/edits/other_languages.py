"""Compares test files in the languages that have no outline. Their tests may grow, and may not change."""

import re
from collections import Counter
from collections.abc import Iterator

from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.diffs import changed_lines
from assay.code_gate.files.line_diff import shared_lines
from assay.code_gate.inline_tests import changed_tests
from assay.core.evidence import Finding
from assay.project.test_syntax.languages import SUFFIXES

_WITH_BRACES = (".rs", ".java", ".kt", ".groovy", ".scala")
_REMARK = re.compile(rb"(?m)^[ \t]*(?://(?![/!]).*|/\*\*(?s:.*?)\*/)")
_IMPORT = re.compile(rb"(?m)^[ \t]*use [^;]*;")
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*"|//.*')


def changed_test_code(file: ChangedFile) -> Iterator[Finding]:
    edited = list(changed_tests(file)) if file.path.endswith(SUFFIXES) else []
    yield from edited
    why = ""
    if not edited and _lines(file.path, file.before) - _lines(file.path, file.after):
        why = "has lost some of its contents"
    elif file.path.endswith(_WITH_BRACES) and not file.path.endswith(SUFFIXES) and _goes_around_old_code(file):
        why = "some of its old code may no longer run"
    if why:
        detail = changed_lines(file.path, file.before, file.after)
        yield Finding(code="edited", message=f"was edited, and {why}", path=file.path, detail=detail)


def _lines(path: str, contents: bytes) -> Counter[bytes]:
    """Leaves out layout and comments. Rust's `use` counts by its words, since it gains names on the same line."""
    words = []
    if path.endswith(_WITH_BRACES):
        contents = _REMARK.sub(b"", contents)
        words = re.findall(rb"\w+", b" ".join(_IMPORT.findall(contents)))
        contents = _IMPORT.sub(b"", contents)
    elif path.endswith(".rb"):
        contents = re.sub(rb"(?m)^[ \t]*# .*", b"", contents)
    return Counter(filter(None, (*words, *(b"".join(line.split()) for line in contents.splitlines()))))


def _goes_around_old_code(file: ChangedFile) -> bool:
    """With no grammar, each run of added lines must close what it opens, and must not return from what it is in."""
    before, after = (side.splitlines() for side in (file.before, file.after))
    end = 0
    for _, start, length in (*shared_lines(before, after), (0, len(after), 0)):
        added = _STRING.sub(b"", b"\n".join(after[end:start]))
        returns = re.search(rb"\breturn\b", added.partition(b"{")[0])
        if returns or added.count(b"{") != added.count(b"}") or added.count(b"/*") != added.count(b"*/"):
            return True
        end = start + length
    return False
