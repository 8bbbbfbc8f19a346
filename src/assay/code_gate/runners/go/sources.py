"""Says which files go into a package's build, and whether its code can reach others unseen."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners.go.graph import Listed
from assay.code_gate.runners.go.reads import UnknownReachError, named, require_surveyed
from assay.code_gate.suite.reach import EVERYTHING_BELOW

# In a record, these stand for a folder's files of that kind, whichever there are. `effect_of` names them.
SOURCE = "*.go"
TESTS = "*_test.go"

_RAW_LIBRARIES = ("syscall", "golang.org/x/sys/unix")
_RAW_IMPORT = re.compile(rf'(?:([\w.]+)[ \t]+)?"({"|".join(map(re.escape, _RAW_LIBRARIES))})"')
_RAW_CALL = (
    r"(?i:(?:sys_)?(?:open|l?stat|(?:new)?fstatat|f?access|readlink|(?:sym)?link|f?chdir)(?:at2?|x|64)?"
    r"|(?:sys_)?(?:(?:fork)?exec(?:ve(?:at)?)?|startprocess|connect|sendto))\b"
)
_UNLOGGED = re.compile(r"\bos\.(?:Link|Readlink)\b")
_INCLUDE = re.compile(r'#\s*include\s*"[^"]*(?<!\.h)"')


def is_in_the_worktree(package: Listed, location: RunLocation) -> bool:
    return not package.standard and Path(package.dir).resolve().is_relative_to(location.top)


def installed_files(package: Listed) -> Iterator[str]:
    """Yields the files of a package outside the worktree, such as one in the module cache."""
    folder = os.path.realpath(package.dir)
    yield f"{folder}/"
    yield from (entry.path for entry in os.scandir(folder) if entry.is_file() and not entry.name.endswith("_test.go"))
    yield from (os.path.join(folder, name) for name in package.embed_files)


def build_inputs(package: Listed, location: RunLocation) -> Iterator[str]:
    """Yields those in the worktree as `Reached.paths` has them, without those of the package's own tests."""
    _require_visible_reads(package, location)
    if not is_in_the_worktree(package, location):
        return
    folder = Path(package.dir).resolve()
    require_surveyed(folder / SOURCE, location)
    yield named(folder / SOURCE, location)
    yield from embedded(package, package.embed_patterns, location)
    links = (Path(entry) for entry in os.scandir(folder) if entry.is_symlink())
    yield from (named(link.resolve(), location) for link in links)


def own_test_inputs(package: Listed, location: RunLocation) -> Iterator[str]:
    folder = Path(package.dir).resolve()
    yield named(folder / TESTS, location)
    yield named(folder / "testdata" / EVERYTHING_BELOW, location)
    yield from embedded(package, [*package.test_embed_patterns, *package.x_test_embed_patterns], location)


def embedded(package: Listed, patterns: list[str], location: RunLocation) -> Iterator[str]:
    """A pattern may name a folder. One with a wildcard stands for the whole folder in which that appears."""
    for pattern in patterns:
        steps = takewhile(lambda step: not re.search(r"[*?[\\]", step), pattern.removeprefix("all:").split("/"))
        path = Path(package.dir).resolve().joinpath(*steps)
        require_surveyed(path / "file", location)
        yield from (named(path, location), named(path / EVERYTHING_BELOW, location))


def _require_visible_reads(package: Listed, location: RunLocation) -> None:
    """The log has only what goes through package os. The rest of the standard library reads no file of a project."""
    name = package.import_path.partition(" ")[0]
    if name == "plugin":
        raise UnknownReachError("may load a plugin")
    if package.standard or name in _RAW_LIBRARIES:
        return
    if package.cgo_files or package.syso_files or package.swig_files or package.swig_cxx_files:
        raise UnknownReachError(f"is built with C code, in {name}")
    folder = Path(package.dir)
    is_own = folder.is_relative_to(location.top) and "vendor" not in folder.relative_to(location.top).parts
    if is_own and any(_INCLUDE.search(_text(folder / file)) for file in package.s_files):
        raise UnknownReachError(f"is built with assembly that includes other files, in {name}")
    if is_own or not set(_RAW_LIBRARIES).isdisjoint(each.partition(" ")[0] for each in package.imports):
        for code in (_text(folder / file) for file in package.go_files):
            if _makes_raw_calls(code) or (is_own and _UNLOGGED.search(code)):
                raise UnknownReachError(f"may use files through system calls of its own, in {name}")


def _makes_raw_calls(code: str) -> bool:
    for alias, library in _RAW_IMPORT.findall(code):
        qualifier = library.rpartition("/")[2] if alias in ("", "import") else alias
        if alias == "." or re.search(rf"\b{re.escape(qualifier)}\.{_RAW_CALL}", code):
            return True
    return False


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace")
