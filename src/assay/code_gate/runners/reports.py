"""Finds the JUnit reports that a suite writes, and keeps old ones from speaking for a new run."""

import contextlib
import glob
import shutil
from collections.abc import Iterator
from pathlib import Path

from assay.code_gate.files.put_back import backup_folder
from assay.code_gate.suite.run import Job, Suite
from assay.core.digest import short_id
from assay.ledger.lock import locked
from assay.project.junit import starts_like_a_report


def reports_of(suite: Suite, root: Path) -> list[Path]:
    """`report` names a file; or a folder or glob, whose other XML files are left alone."""
    if not suite.report:
        return []
    if (root / suite.report).is_file():
        return [root / suite.report]
    named = [root / match for match in sorted(glob.glob(suite.report, root_dir=root, recursive=True))]
    files = (file for path in named for file in (sorted(path.glob("*.xml")) if path.is_dir() else [path]))
    return list(filter(starts_like_a_report, files))


@contextlib.contextmanager
def fresh_reports(suite: Suite, job: Job) -> Iterator[None]:
    """Old reports wait in the state folder, where the next run finds them if this one is killed.

    They cannot stay in place: Gradle skips its tests while their reports are there.
    """
    if not suite.report:
        yield
        return
    root = job.location.root
    state = job.state or job.location.top.parent  # a copy lies in a temporary folder
    aside = state / "reports" / short_id(ascii((root, suite.report)))
    aside.mkdir(parents=True, exist_ok=True)
    with locked(aside.with_suffix(".lock")):
        present = _folders_on_the_way(suite, root)
        for report in reports_of(suite, root):
            waiting = aside.joinpath(*report.parent.resolve().parts[1:], report.name)
            if waiting.exists():  # from a run that was killed
                _move(waiting, backup_folder(state) / report.name)
            _move(report, waiting)
        try:
            yield
        finally:
            for report in reports_of(suite, root):
                report.unlink()
            for waiting in [path for path in aside.rglob("*") if not path.is_dir()]:
                _move(waiting, Path(root.anchor, waiting.relative_to(aside)))
            for folder in sorted(_folders_on_the_way(suite, root) - present, reverse=True):
                with contextlib.suppress(OSError):
                    folder.rmdir()


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)


def _folders_on_the_way(suite: Suite, root: Path) -> set[Path]:
    patterns = (f"{step}/" for step in Path(suite.report or "", "x").parents)
    return {root / match for pattern in patterns for match in glob.glob(pattern, root_dir=root, recursive=True)}
