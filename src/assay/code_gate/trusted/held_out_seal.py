"""A freeze records the digest of the held-out tests, and never copies them."""

from pathlib import Path

from assay.code_gate.files.contents import read_digest
from assay.code_gate.trusted.terms import HeldOut
from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.project.root import Project
from assay.project.tree import files_below


def seal_held_out(folder: Path, project: Project) -> HeldOut:
    folder = folder.resolve()
    if folder.is_relative_to(project.worktree) or project.worktree.is_relative_to(folder):
        raise AssayError(
            f"{folder} overlaps the project, where the agent would see it", "keep held-out tests elsewhere"
        )
    if not any(files_below(folder)):
        raise AssayError(f"there are no held-out tests in {folder}", "name a folder of test files")
    return HeldOut(str(folder), held_out_digest(folder))


def held_out_digest(folder: Path) -> str:
    return digest_of({ascii(name): read_digest(folder, name)[0] for name in files_below(folder)})
