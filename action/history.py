"""Finds the commit that a GitHub event's change is judged against, fetching as much history as that takes."""

import os
import re
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.project import git

_DEEPER = ("--deepen=64", "--deepen=1024", "--unshallow")
_REMEDY = "give actions/checkout fetch-depth: 0, or name the base in the input 'base'"


def base_for(folder: Path, name: str, event: dict[str, Any], named: str) -> str | None:
    """Returns None for a repository's first push, which has no base."""
    if name == "pull_request_target":
        raise AssayError(
            "pull_request_target would run a stranger's tests with this repository's secrets", "use pull_request"
        )
    if not (head := git.commit_of(folder, "HEAD")):
        raise AssayError("the repository is not checked out", "run actions/checkout first")
    if named:
        return _resolve(folder, named)
    if request := event.get("pull_request"):
        return _base_of_pull_request(folder, head, request["base"]["sha"], request["head"]["sha"])
    if name == "merge_group":
        return _resolve(folder, event["merge_group"]["base_sha"])
    default = f"refs/heads/{event.get('repository', {}).get('default_branch', 'main')}"
    is_default = os.environ.get("GITHUB_REF") == default
    # On any other branch the commit before is not trusted: a second push would clear the first.
    if name == "push" and (is_default or os.environ.get("GITHUB_REF_PROTECTED") == "true"):
        if event.get("before", "").strip("0"):
            return _resolve(folder, event["before"])
        if is_default:
            return None
    return _merge_base(folder, head, _resolve(folder, default, even_if_known=True))


def _base_of_pull_request(folder: Path, head: str, base: str, tip: str) -> str:
    # The parents are read from the object itself, since a shallow clone shows its commit as having no parents.
    header = git.git(folder, "cat-file", "commit", head).decode(errors="replace").partition("\n\n")[0]
    parents = re.findall(r"(?m)^parent ([0-9a-f]+)$", header)
    if parents[1:] == [tip]:  # GitHub's trial merge, whose base may be newer than the event's
        return _resolve(folder, parents[0])
    if head != tip and git.ask(folder, "merge-base", "--is-ancestor", "--end-of-options", tip, head) is None:
        raise AssayError("what is checked out is not this pull request", "leave out the ref of actions/checkout")
    return _merge_base(folder, head, _resolve(folder, base))


def _resolve(folder: Path, revision: str, even_if_known: bool = False) -> str:
    if not even_if_known and (commit := git.commit_of(folder, revision)):
        return commit
    if re.search(r"^[-+]|[:*]", revision):
        raise AssayError(f"{revision} is not a revision", _REMEDY)
    try:
        depth = ["--depth=1"] if _shallow_commits(folder) else []
        _fetch(folder, *depth, "origin", revision.removeprefix("origin/"))
    except AssayError:  # a whole clone that kept no credentials
        if commit := git.commit_of(folder, revision.replace("refs/heads/", "refs/remotes/origin/", 1)):
            return commit
        raise
    return git.git(folder, "rev-parse", "FETCH_HEAD^{commit}").decode().strip()


def _merge_base(folder: Path, head: str, base: str) -> str:
    for deeper in (*_DEEPER, None):
        fork = git.ask(folder, "merge-base", head, base)
        boundary = _shallow_commits(folder)
        # Where the history above it is cut off, a nearer common commit may be out of sight.
        if fork and boundary.isdisjoint(git.git(folder, "rev-list", head, base, f"^{fork}").decode().split()):
            return fork
        if not (boundary and deeper):
            break
        _fetch(folder, deeper, "origin", head, base)
    raise AssayError("this change has no history in common with its base", _REMEDY)


def _fetch(folder: Path, *arguments: str) -> None:
    # The job's credentials may be among its GIT_ variables, which Assay otherwise clears.
    env = {name: value for name, value in os.environ.items() if name.startswith(("GIT_CONFIG", "GIT_SS", "GIT_ASK"))}
    try:
        git.git(folder, "fetch", "-q", "--no-tags", "--no-recurse-submodules", *arguments, env=env)
    except git.GitError as error:
        raise AssayError(f"cannot fetch the base: {error.message}", _REMEDY) from None


def _shallow_commits(folder: Path) -> set[str]:
    file = folder / (git.ask(folder, "rev-parse", "--git-path", "shallow") or "")
    return set(file.read_text(encoding="ascii").split()) if file.is_file() else set()
