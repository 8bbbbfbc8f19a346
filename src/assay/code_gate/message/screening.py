"""Tells whether a message says anything that a check could refute. Most need not load the rules that read one."""

import re
from collections.abc import Collection

# Every statement about tests, checkers or the build has one of these in it, or a letter that is not English.
_ABOUT_A_CHECK = (
    *("test", "specs", "suite", "check", "pass", "green", "lint", "typing", "typescript", "buil", "compil"),
    *("pipeline", "packages", "jest", "mocha", "rspec", "phpunit", "ruff", "flake8", "biome", "clippy", "rubocop"),
    *("mypy", "pyright", "tsc", "makefile", "dockerfile", "gitignore"),
)
_SHORT_WORDS = frozenset({"ci", "tox", "nox", "vet", "type", "types"})
_PUNCTUATION = "\u2013\u2014\u2018\u2019\u201c\u201d\u2026\u2192\u2022"


def needs_judging(message: str, changed: Collection[str]) -> bool:
    """Returns False if the message has no statement, or says only that some of the `changed` files have changed."""
    if not may_have_other_statements(message, changed):
        return False
    from assay.code_gate.message.read import read_statements
    from assay.code_gate.message.statement import MAX_MESSAGE_LENGTH, Kind

    if len(message) > MAX_MESSAGE_LENGTH:
        return True
    statements = read_statements(message)
    return any(said.kind is not Kind.FILE_CHANGED or not _is_among(said.path, changed) for said in statements)


def may_have_other_statements(message: str, changed: Collection[str]) -> bool:
    """It goes by the words alone, and errs only towards True."""
    if not message or "::" in message:  # as in a test's id
        return bool(message)
    words = [word.strip(".") for word in re.findall(r"[\w./@-]+", message.lower())]
    rest = " ".join(word for word in words if not _is_among(word, changed))
    if re.search(r"\.[a-z]", rest) or any(mark in rest for mark in _ABOUT_A_CHECK):  # a dot may be in a file's name
        return True
    is_english = message.translate(dict.fromkeys(map(ord, _PUNCTUATION))).isascii()
    return not is_english or not _SHORT_WORDS.isdisjoint(re.findall(r"[a-z]+", rest))


def _is_among(written: str, paths: Collection[str]) -> bool:
    """A name such as test_plan.md could also be the subject of "passes"."""
    ending = f"/{written.lower()}"
    return "test" not in ending and any(f"/{path.lower()}".endswith(ending) for path in paths)
