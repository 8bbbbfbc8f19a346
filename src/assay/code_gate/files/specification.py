"""Finds the files that hold a project's specification."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from assay.core.errors import AssayError
from assay.project.globs import matching
from assay.project.tree import Tree

_USUAL = (
    r"(?:[^/]+/)?specification\.ya?ml",
    r"specs/[^/]+/spec\.md|\.kiro/specs/[^/]+/requirements\.md|openspec/specs/.+/spec\.md",
    r"(?i)(?:docs?/)?(?:spec|specification|requirements)\.(?:md|csv)",
)
_BY_NAME = re.compile(r"(?i)(?:^|/)(?:spec\.md|requirements\.md|specification\.ya?ml)$")
_NO_SPECIFICATION = re.compile(r"(?:^|/)(?:checklists|archive|templates)/|(?i:readme\.md)$")
_ENDINGS = (".md", ".markdown", ".yaml", ".yml", ".csv", ".tsv")


def specification_files(tree: Tree, places: Sequence[str]) -> list[str]:
    """Each place is a file, a folder or a glob. With no places, it looks in the usual ones."""
    if not places:
        candidates = (sorted(filter(re.compile(usual).fullmatch, tree.files)) for usual in _USUAL)
        return next(filter(None, candidates), [])
    return list(dict.fromkeys(file for place in places for file in _files_at(tree, place)))


def _files_at(tree: Tree, place: str) -> Iterator[str]:
    path = tree.root / place.replace("\\", "/")
    name = path.relative_to(tree.root).as_posix() if path.is_relative_to(tree.root) else path.as_posix()
    if path.is_dir():
        prefix = "" if name == "." else f"{os.path.normpath(name)}/"
        inside = [
            file for file in tree.files if file.startswith(prefix) and not _NO_SPECIFICATION.search(file[len(prefix) :])
        ]
        # Beside a feature's specification stand its plan and its tasks.
        files = [file for file in inside if _BY_NAME.search(file)] or [
            file for file in inside if file.lower().endswith(_ENDINGS)
        ]
    elif path.exists() or not re.search(r"[*?\[]", place):
        files = [name]
    else:
        files = matching([place], tree.files, "alignment.spec")
    yield from sorted(files) or [name]


def require_specification(files: Collection[str]) -> None:
    if not files:
        raise AssayError(
            "found no specification: no specification.yaml, and none of spec-kit, Kiro or OpenSpec",
            'name it: assay align SPEC, or spec = ["…"] under [alignment] in assay.toml',
        )
