"""What tests depended on in one run, and what a runner makes of the files that have changed since."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

EVERYTHING_BELOW = "**"


class Reached(Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    """One test depended on these things. With no `test`, every test of `file` did; with neither, the whole suite.

    A test may have several records. A test for which no record names it or its file always runs again.
    """

    test: str = ""  # as in `Result.id`
    file: str = ""  # as in `Result.file`
    # Each is a file that it loaded, read or looked for; a folder that it listed, with a slash at its end ("./" is the
    # root); or "folder/**". The project's own are relative to the run's root. Others, such as installed packages and
    # the runner's program, are absolute: when one of those changes, no result stands.
    paths: list[str] = []
    unknown: str = ""  # why it may depend on anything, as in "starts a process"
    # Only a runner that follows functions fills these.
    modules: list[str] = []  # the source files that it loaded, of which only the functions that it entered matter
    functions: bytes = b""  # their numbers, four bytes each
    leaves: list[str] = []  # the state that it changed, which later tests may find


def numbers_in(record: Reached) -> Sequence[int]:
    return memoryview(record.functions).cast("I")


class FileChanges(Struct, frozen=True, kw_only=True):
    """These files differ from those of an earlier run. None of them is a runner's settings, or pins packages."""

    root: Path  # it holds the new versions
    added: frozenset[str] = frozenset()
    removed: frozenset[str] = frozenset()
    edited: frozenset[str] = frozenset()
    frozen: frozenset[str] = frozenset()  # the code of the tests, whether it changed or not
    reached: Sequence[Reached] = ()  # in the earlier run
    modules: Mapping[str, bytes] = {}  # what the files of `Reached.modules` held then

    @property
    def paths(self) -> frozenset[str]:
        return self.added | self.removed | self.edited


class Effect(Struct, frozen=True, kw_only=True):
    """A test runs again if it reached a changed path, or one of `paths`, or if it is one of `tests`."""

    # The changed files that can bear on no other tests. Any other change runs every test, except prose that none read.
    explained: frozenset[str] = frozenset()
    paths: frozenset[str] = frozenset()
    tests: frozenset[str] = frozenset()
    everything: str = ""  # why every test must run, as in "src/app.ts is new, and may hide another module"
    # Given what those tests then reached, it returns why every test must run after all, or an empty string.
    surprise_in: Callable[[Sequence[Reached]], str] = lambda fresh: ""


def named_in(modules: Mapping[str, bytes], paths: Collection[str]) -> set[str]:
    """Returns the files whose names end a string in the code. It may look at one without opening it."""
    names = {posixpath.basename(path).encode(errors="replace") for path in paths}
    endings = {name[name.rfind(b".") :] if b"." in name else name for name in names}
    quoted = re.compile(rb"(?:%s)['\"]" % b"|".join(map(re.escape, endings)))
    lines = (line for source in modules.values() if names and quoted.search(source) for line in source.splitlines())
    found = {name for line in filter(quoted.search, lines) for name in re.findall(rb"['\"/]([^'\"/]+)(?=['\"])", line)}
    return {path for path in paths if posixpath.basename(path).encode(errors="replace") in found}
