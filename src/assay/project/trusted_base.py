"""Works out which commit is trusted when nobody names one.

Without a remote, that is the local default branch, to which an agent can commit. So a commit that holds work which
was refused, or that a turn has not had accepted, is passed over for the one before that work.
"""

from enum import StrEnum
from pathlib import Path

from assay.core.digest import short_id
from assay.project import git
from assay.project.files import put
from assay.project.root import Project


class Mark(StrEnum):
    """Why the commits after a marked one are not trusted."""

    REFUSED = "refused"  # a check refused work on it, and none has passed since
    UNACCEPTED = "unaccepted"  # in check mode, a turn's work began on it and still waits


def trusted_base(project: Project) -> str | None:
    root = project.root
    fork = git.default_base(root)
    marked = [commit for mark in Mark if (commit := _marked_commit(project, mark))]
    if fork is None or not marked or git.has_a_remote_default_branch(root):
        return fork
    earlier = [commit for commit in marked if git.ask(root, "merge-base", commit, fork) == commit]
    return git.ask(root, "merge-base", "--octopus", fork, *earlier) if earlier else fork


def hold_base_if_refused(project: Project, base: str, passed: bool) -> None:
    """After a refusal, later commits are not trusted as a base. A pass lifts that."""
    root = project.root
    if (
        passed
        and (commit := _marked_commit(project, Mark.REFUSED))
        and git.ask(root, "merge-base", commit, base) == base
    ):
        set_mark(project, Mark.REFUSED, None)
    elif not passed and base == trusted_base(project) and git.default_base(root) == git.commit_of(root, "HEAD"):
        set_mark(project, Mark.REFUSED, base)


def set_mark(project: Project, mark: Mark, commit: str | None) -> None:
    if commit is None:
        mark_file(project, mark).unlink(missing_ok=True)
    elif commit != _marked_commit(project, mark):
        put(mark_file(project, mark), commit.encode())


def _marked_commit(project: Project, mark: Mark) -> str | None:
    file = mark_file(project, mark)
    return file.read_text(encoding="ascii", errors="replace") if file.is_file() else None


def mark_file(project: Project, mark: Mark) -> Path:
    return project.state / "refused" / f"{short_id(ascii(project.place))}.{mark}"
