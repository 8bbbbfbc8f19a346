"""Finds the file of a test, since a report gives only its class."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path

from assay.code_gate.suite.run import Result, ResultStatus
from assay.project.junit import JUnitCase
from assay.project.tree import Tree

SUFFIXES = (".java", ".kt", ".groovy", ".scala")
_IN_TESTS = re.compile(r"(?:^|/)(?:tests?|src/\w+Test)/")


def has_tests(tree: Tree) -> bool:
    return any(path.endswith(SUFFIXES) and _IN_TESTS.search(path) for path in tree.files)


class TestSources:
    def __init__(self, tree: Tree) -> None:
        self.root = tree.root
        self.files = sorted(path for path in tree.files if path.endswith(SUFFIXES))
        self._by_class = defaultdict(list)
        for path in self.files:
            self._by_class[posixpath.basename(path).rpartition(".")[0]].append(path)

    def result(self, case: JUnitCase, module: Path) -> Result:
        """A class that has no file of its name, or goes by a display name, is reported under its module."""
        folder = module.relative_to(self.root).as_posix() if module.is_relative_to(self.root) else "."
        prefix = "" if folder == "." else f"{folder}/"
        holder = case.holder or case.suite
        outer, *nested = holder.split("$")
        file = self._file_of(outer, prefix)
        if not file and (file := self._file_of(case.suite.partition("$")[0], prefix)):
            nested = [holder]
        test_id = "::".join((*((file, *nested) if file else (prefix + holder,)), case.name.removesuffix("()")))
        detail = case.detail.replace(f"{self.root}/", "")[:2000]
        return Result(id=test_id, file=file, status=ResultStatus(case.outcome), detail=detail)

    def _file_of(self, name: str, prefix: str) -> str:
        ending = f"/{name.replace('.', '/')}."
        files = [path for path in self._by_class[name.rpartition(".")[2]] if path.startswith(prefix)]
        files = [path for path in files if "/src/main/" not in f"/{path}"]
        return min(files, key=lambda path: (ending not in f"/{path}", not path.startswith(f"{prefix}src/")), default="")
