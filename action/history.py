"""Finds the commit that a GitHub event's change is judged against, fetching as much history as that takes."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.project import git

_DEEPER = ("--deepen=64", "--deepen=1024", "--unshallow")
_CHECK_OUT = "run actions/checkout first"
_REMEDY = "give actions/checkout fetch-depth: 0, or name the base in the input 'base'"
_credentials: dict[str, str] = {}  # variables for git fetch alone


def trust_workspace(folder: Path) -> None:
    """In a container job the workspace belongs to another user, and actions/checkout trusts it only for itself."""
    if git.commit_of(folder, "HEAD"):
        return
    config = str(Path(tempfile.mkdtemp(prefix="assay-git-", dir=os.environ["RUNNER_TEMP"])) / "config")
    usual = (f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig")
    own = os.environ.get("GIT_CONFIG_GLOBAL")
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    places = (place for place in (folder.resolve(), *folder.resolve().parents) if place.is_relative_to(workspace))
    settings = [("include.path", path) for path in ((own,) if own else usual)]
    for name, value in (*settings, *(("safe.directory", place.as_posix()) for place in places)):
        git.git(Path(config).parent, "config", "--file", config, "--add", name, value)
    os.environ["GIT_CONFIG_GLOBAL"] = config


def fetch_with(folder: Path, credentials: str) -> None:
    """Lets git fetch from a private repository whose checkout kept no credentials."""
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    name = f"http.{server}/.extraheader"
    if "authorization" not in (git.ask(folder, "config", "--get-urlmatch", "http.extraheader", server) or "").lower():
        count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        _credentials["GIT_CONFIG_COUNT"] = str(count + 1)
        _credentials[f"GIT_CONFIG_KEY_{count}"] = name
        _credentials[f"GIT_CONFIG_VALUE_{count}"] = f"AUTHORIZATION: basic {credentials}"


def fetch_files(folder: Path, base: str) -> None:
    """A partial clone and LFS fetch a file when it is first read. Later there are no credentials for that."""
    if git.ask(folder, "config", "--local", "--get-regexp", r"promisor$|^lfs\."):
        with tempfile.TemporaryDirectory() as scratch:
            env = _credentials | {"GIT_INDEX_FILE": f"{scratch}/index"}
            os.mkdir(f"{scratch}/files")
            checkout = ("-c", "core.sparseCheckout=false", f"--work-tree={scratch}/files", "read-tree", "--reset", "-u")
            git.git(folder, *checkout, base, env=env)


def base_for(folder: Path, name: str, event: dict[str, Any], named: str) -> str | None:
    """Returns None for a repository's first push, which has no base."""
    if name == "pull_request_target":
        raise AssayError(
            "pull_request_target would run a stranger's tests with this repository's secrets", "use pull_request"
        )
    if not (head := git.commit_of(folder, "HEAD")):
        try:
            git.git(folder, "rev-parse", "--git-dir")
        except git.GitError as error:
            raise AssayError(f"the repository is not checked out: {error.message}", _CHECK_OUT) from None
        raise AssayError("the repository is not checked out", _CHECK_OUT)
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


def parents_of(folder: Path, commit: str) -> list[str]:
    """Reads them from the object itself, since a shallow clone shows its commit as having no parents."""
    header = git.git(folder, "cat-file", "commit", commit).decode(errors="replace").partition("\n\n")[0]
    return re.findall(r"(?m)^parent ([0-9a-f]+)$", header)


def is_merge_of(folder: Path, head: str, base: str, tip: str) -> bool:
    """Says whether `head` has exactly the files of `tip` merged into `base`, as a squash or a rebase has too."""
    tip = _resolve(folder, tip)
    _merge_base(folder, tip, base)
    merged = git.ask(folder, "merge-tree", "--write-tree", base, tip)
    return merged is not None and merged == git.ask(folder, "rev-parse", f"{head}^{{tree}}")


def _base_of_pull_request(folder: Path, head: str, base: str, tip: str) -> str:
    parents = parents_of(folder, head)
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
        git.git(folder, "fetch", "-q", "--no-tags", "--no-recurse-submodules", *arguments, env=env | _credentials)
    except git.GitError as error:
        raise AssayError(f"cannot fetch the base: {error.message}", _REMEDY) from None


def _shallow_commits(folder: Path) -> set[str]:
    file = folder / (git.ask(folder, "rev-parse", "--git-path", "shallow") or "")
    return set(file.read_text(encoding="ascii").split()) if file.is_file() else set()
