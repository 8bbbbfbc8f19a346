"""Says which of the recorded paths a change of files bears on."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from assay.code_gate.runners.go.sources import SOURCE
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
    patterns = {path: _regex(path) for path in recorded if "*" in path and not os.path.isabs(path)}
    affected: set[str] = set()
    explained = set()
    for path in changes.paths:
        matched = {pattern for pattern, regex in patterns.items() if regex.fullmatch(path)}
        if path.endswith("_test.go"):  # other packages are built without it
            matched.discard(posixpath.join(posixpath.dirname(path), SOURCE))
        if path.endswith(".go") or matched or path in recorded:
            explained.add(path)
        affected |= matched
    affected.update(_folders_that_came_or_went(changes))
    return Effect(explained=frozenset(explained), paths=frozenset(affected))


def _regex(pattern: str) -> re.Pattern[str]:
    steps = (
        ".+" if step == EVERYTHING_BELOW else "[^/]*".join(map(re.escape, step.split("*")))
        for step in pattern.split("/")
    )
    return re.compile("/".join(steps), re.DOTALL)


def _folders_that_came_or_went(changes: FileChanges) -> Iterator[str]:
    """A test may have looked for such a folder, or listed the one above it."""
    folders = {folder for path in changes.added | changes.removed for folder in PurePosixPath(path).parents[:-1]}
    for folder in folders:
        files = (os.path.join(parent, name) for parent, _, names in os.walk(changes.root / folder) for name in names)
        if all(os.path.relpath(file, changes.root) in changes.added for file in files):
            yield from (str(folder), f"{folder}/", f"{folder.parent}/")


def _is_the_same_go(root: Path, recorded: set[str]) -> bool:
    """A version manager's `go` can start another version, while no file that was recorded changes."""
    finished = process.run(("go", "env", "GOROOT"), root, process.own_environment(), _TIMEOUT, stdin=b"")
    return os.path.realpath(os.path.join(os.fsdecode(finished.stdout).strip(), "VERSION")) in recorded
