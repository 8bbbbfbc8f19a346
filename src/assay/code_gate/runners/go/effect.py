"""Says which of the recorded paths a change of files bears on."""

import os
import posixpath
import re
from pathlib import Path

from assay.code_gate.runners.go.sources import SOURCE, TESTS
from assay.code_gate.suite.reach import EVERYTHING_BELOW, Effect, FileChanges
from assay.project import process

# These steer or join a build in ways that no record shows, even if a test has read them as well.
_PART_OF_THE_BUILD = re.compile(
    r"(?:^|/)(?:go\.(?:mod|sum|work|work\.sum)|modules\.txt)$"
    r"|\.(?:[sSchmfF]|sx|cc|cpp|cxx|hh|hpp|hxx|for|f90|syso|swig|swigcxx|pgo)$"
)
_TIMEOUT = 60  # seconds


def effect_of(changes: FileChanges) -> Effect:
    recorded = {path for record in changes.reached for path in record.paths}
    if build := next(filter(_PART_OF_THE_BUILD.search, sorted(changes.paths)), None):
        return Effect(everything=f"{build} may change how any package is built")
    if link := next((path for path in sorted(changes.paths) if (changes.root / path).is_symlink()), None):
        return Effect(everything=f"{link} is a link")
    if recorded and not _is_the_same_go(changes.root, recorded):
        return Effect(everything="another Go is in use")
    folders = tuple(path.removesuffix(EVERYTHING_BELOW) for path in recorded if path.endswith(EVERYTHING_BELOW))
    code = {path for path in changes.paths if path.endswith(".go")}
    data = {path for path in changes.paths if path in recorded or path.startswith(folders)}
    kinds = (posixpath.join(posixpath.dirname(path), TESTS if path.endswith("_test.go") else SOURCE) for path in code)
    return Effect(explained=frozenset(code | data), paths=frozenset(kinds))


def _is_the_same_go(root: Path, recorded: set[str]) -> bool:
    """A version manager's `go` can start another version, while no file that was recorded changes."""
    finished = process.run(("go", "env", "GOROOT"), root, process.own_environment(), _TIMEOUT, stdin=b"")
    return os.path.realpath(os.path.join(os.fsdecode(finished.stdout).strip(), "VERSION")) in recorded
