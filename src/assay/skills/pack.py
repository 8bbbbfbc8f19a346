"""`assay skill`: packs a skill, verifies an archive, and writes out Assay's recovery skill."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.project.documents import contents_of
from assay.project.files import put
from assay.project.root import choose_project, enclosing_projects
from assay.skills import archive, recovery
from assay.skills.catalogues import Catalogues
from assay.skills.findings import SkillFinding, SkillFindingKind, UnreadableSkillError
from assay.skills.folder import SUFFIX, is_left_out, read_folder
from assay.skills.front_matter import ENTRY_FILES, skill_name
from assay.skills.scan import mask_file_name, scan


class SkillReport(Struct, frozen=True, kw_only=True):
    """The report on a refused skill has only the findings: a name or a path may be what was found."""

    ok: bool
    name: str | None = None
    sha256: str | None = None
    files: dict[str, str] = {}
    findings: tuple[SkillFinding, ...] = ()


def pack(folder: Path, output: Path, directory: Path) -> SkillReport:
    if not any(os.path.isfile(folder / name) for name in ENTRY_FILES):
        raise AssayError(f"{folder} is not a folder with a {ENTRY_FILES[0]} in it", "name the skill's own folder")
    if output.suffix != SUFFIX and Path(os.path.realpath(output)).is_relative_to(folder.resolve()):
        raise AssayError(f"{output} would be part of the skill", f"end its name in {SUFFIX}, or put it elsewhere")
    findings: list[SkillFinding] = []
    try:
        files, findings = read_folder(folder)
        findings += scan(files, _catalogues(directory, folder))
        name = skill_name(files)
    except UnreadableSkillError as error:
        findings.append(error.finding)
    except OSError as error:
        raise AssayError(f"cannot read {error.filename}: {error.strerror}", "correct that") from None
    if findings:
        return _refusal(findings)
    contents = archive.build(name, files)
    put(output, contents)
    return SkillReport(ok=True, name=name, sha256=sha256(contents).hexdigest(), files=archive.hashes(files))


def verify(file: Path, directory: Path) -> SkillReport:
    contents = contents_of(file, archive.MAX_ARCHIVE)
    findings: list[SkillFinding] = []
    try:
        name, files, findings = archive.unpack(contents)
        findings += scan(files, _catalogues(directory))
        if not findings and skill_name(files) != name:
            findings.append(
                SkillFinding(ENTRY_FILES[0], 0, SkillFindingKind.FORMAT, "its name is not that of its folder")
            )
    except UnreadableSkillError as error:
        findings.append(error.finding)
    if findings:
        return _refusal(findings)
    return SkillReport(ok=True, name=name, sha256=sha256(contents).hexdigest(), files=archive.hashes(files))


def write_recovery_skill(folder: Path) -> list[str]:
    files = {name: text.encode() for name, text in recovery.files().items()}
    try:
        there = [path for path in folder.iterdir() if not is_left_out(path)] if folder.exists() else []
    except OSError as error:
        raise AssayError(f"cannot write into {folder}: {error.strerror}", "name a new or empty folder") from None
    for path in sorted(there):
        if not (path.name in files and path.is_file() and contents_of(path) == files[path.name]):
            raise AssayError(f"{folder} has other contents: {path.name}", "name a new or empty folder")
    for name, contents in files.items():
        put(folder / name, contents)
    return list(files)


def _catalogues(*places: Path) -> Catalogues:
    roots = dict.fromkeys(choose_project(enclosing_projects(place)).worktree for place in places)
    return Catalogues(root for root in roots if roots.keys().isdisjoint(root.parents))


def _refusal(findings: Iterable[SkillFinding]) -> SkillReport:
    return SkillReport(ok=False, findings=tuple(sorted(map(mask_file_name, set(findings)))))
