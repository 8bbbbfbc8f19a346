"""Which commit is trusted when nobody names one.

Without a remote, that is the local default branch, to which an agent can commit. So a commit that holds work which
was refused, or that a turn has not had accepted, is passed over for the one before that work.
"""

from pathlib import Path

from assay.code_gate.history import TurnFiles
from assay.core.digest import short_id
from assay.guard.spool import write_whole
from assay.project import git
from assay.project.root import Project


def trusted_base(project: Project) -> str | None:
    root, fork = project.root, git.default_base(project.root)
    if fork is None or git.has_a_remote_default_branch(root):
        return fork
    turns = TurnFiles(project)
    history = turns.history()
    waits = history is not None and (not history.is_settled or turns.has_open_turns())
    marks = (refused_on(project), history.commit if history and waits else None)
    earlier = [mark for mark in marks if mark and git.ask(root, "merge-base", mark, fork) == mark]
    return git.ask(root, "merge-base", "--octopus", fork, *earlier) if earlier else fork


def refused_on(project: Project) -> str | None:
    """The commit on which work was refused, if none has passed against it since."""
    return _file(project).read_text(encoding="ascii", errors="replace") if _file(project).is_file() else None


def note_verdict(project: Project, base: str, passed: bool) -> None:
    root = project.root
    if passed and (mark := refused_on(project)) and git.ask(root, "merge-base", mark, base) == base:
        _file(project).unlink(missing_ok=True)
    elif not passed and base == trusted_base(project) and git.default_base(root) == git.commit_of(root, "HEAD"):
        _file(project).parent.mkdir(parents=True, exist_ok=True)
        write_whole(str(_file(project)), base.encode())


def _file(project: Project) -> Path:
    return project.state / "refused" / short_id(ascii(project.place))
