"""Reads the files of a folder that make up its skill."""

import codecs
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from assay.project.documents import contents_of
from assay.project.names import CACHE_FOLDERS, DEPENDENCY_FOLDERS, is_litter
from assay.skills.archive import MANIFEST, path_faults
from assay.skills.findings import ReadBudget, SkillFinding, bad_member
from assay.skills.front_matter import ENTRY_FILES

SUFFIX = ".skill"
_LEFT_OUT = CACHE_FOLDERS | DEPENDENCY_FOLDERS | {"__MACOSX", "desktop.ini", MANIFEST}


def is_left_out(path: Path) -> bool:
    is_output = path.suffix == SUFFIX and not path.is_dir()
    return is_output or path.name in _LEFT_OUT or is_litter(path.name) or path.name.startswith("._")


def read_folder(folder: Path) -> tuple[dict[str, bytes], list[SkillFinding]]:
    files = {}
    names = []
    findings = []
    budget = ReadBudget()
    for path in _below(folder):
        name = unicodedata.normalize("NFC", path.relative_to(folder).as_posix())  # macOS may decompose it
        names.append(name)
        if not (os.path.isfile(path) and path.resolve().is_relative_to(folder.resolve())):
            findings.append(bad_member(name, "it is neither a plain file nor a link to one of the skill's"))
            continue
        contents = contents_of(path, budget.bytes)
        budget.spend(name, len(contents))
        # Agents look for the front matter at the very first byte.
        files[name] = contents.removeprefix(codecs.BOM_UTF8) if name in ENTRY_FILES else contents
    return files, [*findings, *path_faults([MANIFEST, *names])]


def _below(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not is_left_out(path):
            yield from _below(path) if not path.is_symlink() and path.is_dir() else [path]
