"""Keeps one comment on the pull request for each project folder."""

import hashlib
import os
from pathlib import Path

from msgspec import Struct

from github_api import GitHub, GitHubError, PullRequest, User

_LIMIT = 65_000  # bytes; GitHub takes 65,536 characters


class _Comment(Struct, frozen=True):
    id: int
    user: User | None
    body: str | None = None


def keep_comment(github: GitHub, number: int, tip: str, folder: Path, report: str, *, is_news: bool) -> None:
    """A report that is no news replaces an earlier one, but starts no comment."""
    name = Path(os.path.relpath(folder)).as_posix()
    marker = f"<!-- assay {hashlib.sha256(os.fsencode(name)).hexdigest()[:16]} -->\n"
    body = {"body": (marker + report).encode(errors="replace")[:_LIMIT].decode(errors="ignore")}
    if github.get(f"pulls/{number}", PullRequest).head.sha != tip:
        raise GitHubError("the pull request has a newer commit")
    login = github.own_login()
    for comment in github.get_all(f"issues/{number}/comments", list[_Comment]):
        if comment.user and comment.user.login == login and (comment.body or "").startswith(marker.strip()):
            github.write("PATCH", f"issues/comments/{comment.id}", body)
            return
    if is_news:
        github.write("POST", f"issues/{number}/comments", body)
