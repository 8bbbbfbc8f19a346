"""Reads from a project's files where its Python tests are, and what they are written for."""

import posixpath
import re
from functools import cached_property
from pathlib import Path

from assay.project.tree import Tree

_TEST_FILE = re.compile(r"(?:^|/)(?:test\w*|\w+_test)\.py$")
_PYTEST_FILE = re.compile(r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml))$")
_PYTEST_SECTION = re.compile(rb"(?m)^\[(?:tool[.:])?pytest\b")
_PYTEST_DJANGO = re.compile(rb"(?i)pytest[-_]django")
_MANIFEST = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.(?:cfg|py)|tox\.ini|Pipfile|[^/]*requirements.*\.(?:txt|in))$"
)
IMPORTS_PYTEST = re.compile(rb"(?m)^\s*(?:import|from) +pytest\b")
# unittest would pass over these in silence.
ONLY_FOR_PYTEST = re.compile(rb"(?m)^(?:async )?def test_|^class Test\w*(?:\((?:object)?\))?:")
_HOLDS_TESTS = re.compile(rb"(?m)^\s+(?:async )?def test|^def load_tests|^class \w+\(.*Test|^from django\.test ")


class Layout:
    def __init__(self, tree: Tree) -> None:
        self.root = tree.root
        self.files = tree.files

    def read(self, path: str) -> bytes:
        return read(self.root / path)

    @cached_property
    def named_as_tests(self) -> dict[str, bytes]:
        return {path: self.read(path) for path in self.files if "test" in path and _TEST_FILE.search(path)}

    @cached_property
    def test_cases(self) -> list[str]:
        """Returns the files in which unittest could find tests."""
        return [path for path, text in self.named_as_tests.items() if _HOLDS_TESTS.search(text)]

    @cached_property
    def asks_for_pytest(self) -> bool:
        return (
            configures_pytest(self.root)
            or any(_PYTEST_FILE.search(path) for path in self.files if "test" in path)
            or any(map(IMPORTS_PYTEST.search, self.named_as_tests.values()))
            or any(_PYTEST_DJANGO.search(self.read(path)) for path in self.files if _MANIFEST.search(path))
        )

    def is_plain_unittest(self) -> bool:
        """Says whether unittest would find every test that pytest would."""
        return (
            not self.asks_for_pytest
            and bool(self.test_cases)
            and not any(map(ONLY_FOR_PYTEST.search, self.named_as_tests.values()))
        )

    def start_of(self, path: str) -> str:
        """Returns the folder from which discovery reaches a file, since it enters only packages."""
        folder = posixpath.dirname(path)
        while folder and (self.root / folder / "__init__.py").is_file():
            folder = posixpath.dirname(folder)
        return folder


def read(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError:
        return b""


def configures_pytest(root: Path) -> bool:
    return any(_PYTEST_SECTION.search(read(root / name)) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
