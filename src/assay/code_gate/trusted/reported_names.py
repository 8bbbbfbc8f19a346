"""Finds where a test is written when its report gives only its name."""

import re
from collections.abc import Collection, Iterable

from assay.code_gate.files.seal import PackedSeal
from assay.code_gate.runners import parts_without_files
from assay.code_gate.suite.inventory import InventoryTest
from assay.code_gate.suite.run import Suite

# This finds a name after a word that defines something, or a quoted title after one that declares a test.
_DECLARED = re.compile(
    rb"""\b(?:def|fn|func|fun|function|void|Task|sub|proc)\s+`?(\w+)"""
    rb"""|\b(?:it|test|specify|scenario|TEST_CASE)\s*\(?\s*(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`)"""
)


def unplaced_tests(tests: Iterable[InventoryTest], suite: Suite, frozen: PackedSeal) -> set[str]:
    """Returns the names of the tests that are reported without a file, and that no frozen file declares."""
    unnamed = parts_without_files(suite)
    names = {_bare_name(test.id) for test in tests if test.suite in unnamed}
    for sealed in frozen.seal.values():
        if names and sealed.stored.size < 1 << 20:
            names -= names_in(frozen.pack.contents(sealed.stored), names)
    return names


def names_in(contents: bytes, names: Collection[str]) -> set[str]:
    """Returns the names that the code declares. A runner may put the titles of a test's groups before its own."""
    declared = _DECLARED.findall(contents) if names else ()
    words = {word.decode(errors="replace") for word, *_ in declared}
    titles = tuple(b"".join(title).decode(errors="replace") for word, *title in declared if not word)
    return {name for name in names if name in words or name.endswith(titles)}


def _bare_name(test_id: str) -> str:
    return re.sub(r"(?<=\w)[\[(].*", "", test_id.rpartition("::")[2]).strip()
