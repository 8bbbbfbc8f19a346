"""Says whether a review of the pull request accepts an escalation. Anything unclear is no approval."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from msgspec import Struct, structs

from assay.code_gate.check_table import CHECKS
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.core.wording import listed
from assay.judge.config import SharedConfig
from assay.judge.receipts import MAX_FINDINGS
from assay.project import git
from assay.project.config import CONFIG_FILE, parse_config
from github_api import GitHub, GitHubError, PullRequest, User
from history import base_for, is_merge_of, parents_of

SIGNERS_ONLY = "the base lists signers, so only a signature counts"
_DELETED = "ghost"  # the account that GitHub shows in place of a deleted one


class Subject(Struct, frozen=True):
    """The pull request that is judged. It is read before the tests run, since they can rewrite the repository."""

    number: int = 0
    tip: str = ""
    edited: frozenset[str] = frozenset()  # the files that earlier steps changed
    obstacle: str = ""  # why no review can count


class ReviewResult(Struct, frozen=True):
    approver: str = ""
    notes: tuple[str, ...] = ()  # why reviews did not count


class _Review(Struct, frozen=True):
    user: User | None
    state: Literal["APPROVED", "CHANGES_REQUESTED", "DISMISSED", "COMMENTED", "PENDING"]
    commit_id: str | None
    submitted_at: datetime | None = None


class _Account(Struct, frozen=True):
    id: int | None = None  # GitHub gives null or {} for an address that belongs to no account


class _Commit(Struct, frozen=True):
    author: _Account | None
    committer: _Account | None


class _Event(Struct, frozen=True):
    event: str
    created_at: datetime


class _Access(Struct, frozen=True):
    permission: str  # the role "maintain" is given as "write", and "triage" as "read"
    user: _Account | None


def subject_of(github: GitHub, folder: Path, name: str, event: dict[str, Any], base: str) -> Subject | None:
    """Returns None if the event has no pull request behind it."""
    try:
        head = git.commit_of(folder, "HEAD") or ""
        if not (subject := _find_pull_request(github, name, event, head)):
            return None
        is_trial_merge = head == os.environ.get("GITHUB_SHA") and parents_of(folder, head) == [base, subject.tip]
        if _lists_signers(folder, base):
            return Subject(obstacle=SIGNERS_ONLY)
        if base != base_for(folder, name, event, ""):
            return Subject(obstacle="the input 'base' names another commit than the pull request's base")
        is_as_reviewed = "pull_request" in event and (head == subject.tip or is_trial_merge)
        if not (is_as_reviewed or is_merge_of(folder, head, base, subject.tip)):
            return Subject(obstacle="what is checked out is neither the pull request's head nor its merge")
        return structs.replace(subject, edited=frozenset(git.changed_since(folder, head)))
    except AssayError as error:
        return Subject(obstacle=error.message)


def _find_pull_request(github: GitHub, name: str, event: dict[str, Any], head: str) -> Subject | None:
    if request := event.get("pull_request"):
        return Subject(request["number"], request["head"]["sha"])
    if name == "merge_group" and (queued := re.search(r"/pr-(\d+)-\w+$", event["merge_group"].get("head_ref", ""))):
        return Subject(int(queued[1]), github.get(f"pulls/{queued[1]}", PullRequest).head.sha)
    if name == "push":
        for pull in github.get_all(f"commits/{head}/pulls", list[PullRequest]):
            is_into_this_branch = os.environ.get("GITHUB_REF") == f"refs/heads/{pull.base.ref}"
            if pull.merged_at and pull.merge_commit_sha == head and is_into_this_branch:
                return Subject(pull.number, pull.head.sha)
    return None


def _lists_signers(folder: Path, base: str) -> bool:
    config = parse_config(git.contents_at(folder, base, CONFIG_FILE) or b"", SharedConfig)
    return config.people.allowed_signers is not None


def find_approval(github: GitHub, subject: Subject, decision: Decision) -> ReviewResult:
    try:
        obstacle = subject.obstacle or _beyond_a_review(decision, subject.edited)
        return _no_review_counts(obstacle) if obstacle else _read_reviews(github, subject)
    except GitHubError as error:
        return _no_review_counts(f"{error.message}. Run the job again")


def _no_review_counts(why: str) -> ReviewResult:
    return ReviewResult(notes=(f"No review counts, because {why}.",))


def _beyond_a_review(decision: Decision, edited: frozenset[str]) -> str:
    required = {item.id for item in decision.evidence if item.required}
    # One of the project's checkers escalates only what its changed settings hide.
    changes = {
        receipt.id: receipt.findings
        for receipt in decision.tool_results
        if receipt.asks_a_person
        and receipt.id not in required
        and (receipt.capability in ("seal", "settings") or receipt.capability not in CHECKS)
    }
    for ground in decision.grounds:
        is_a_change = ground.outcome is Outcome.ESCALATE and ground.evidence and set(ground.evidence) <= set(changes)
        if ground.outcome is not Outcome.PROCEED and not is_a_change:
            return f"a review accepts only changes to tests or settings, and there is more: {ground.reason}"
    paths = {finding.path for findings in changes.values() for finding in findings}
    names_every_file = "" not in paths and all(0 < len(findings) < MAX_FINDINGS for findings in changes.values())
    # A checker's findings name the source, and not the settings that hide them.
    has_a_checker = any(item.id in changes and item.capability not in CHECKS for item in decision.tool_results)
    unseen = edited & paths if names_every_file and not has_a_checker else edited
    return f"an earlier step of the job changed {listed(sorted(unseen))}" if unseen else ""


def _read_reviews(github: GitHub, subject: Subject) -> ReviewResult:
    path = f"pulls/{subject.number}"
    pull = github.get(path, PullRequest)
    if pull.head.sha != subject.tip:
        return _no_review_counts("the pull request has a newer commit than the one that was judged")
    newest: dict[int, tuple[User, _Review]] = {}
    notes = []
    for review in github.get_all(f"{path}/reviews", list[_Review]):  # the oldest first
        if review.user is None or review.user.login == _DELETED:
            notes = ["A review does not count, because its account was deleted."]
        elif review.state not in ("COMMENTED", "PENDING"):
            newest[review.user.id] = (review.user, review)
    for user, review in newest.values():
        if review.state == "CHANGES_REQUESTED" and _may_write(github, user):
            return _no_review_counts(f"{user.login} has requested changes")
    if newest:
        authors = set(_authors(github, pull))
        events = github.get_all(f"issues/{pull.number}/events", list[_Event])
        retargeted = [event.created_at.timestamp() for event in events if event.event == "base_ref_changed"]
        for user, review in newest.values():
            why = _flaw(user, review, subject.tip, authors, max(retargeted, default=0))
            if not why and _may_write(github, user):
                return ReviewResult(approver=user.login)
            notes.append(f"The review by {user.login} does not count, because {why or 'they have no write access'}.")
    advice = "To accept this change, someone with write access who did not write it approves the pull request."
    return ReviewResult(notes=(advice, *notes))


def _flaw(user: User, review: _Review, tip: str, authors: set[int], retargeted: float) -> str:
    if review.state != "APPROVED":
        return "it was dismissed" if review.state == "DISMISSED" else "it requests changes"
    if user.type != "User":
        return "it is a bot's"
    if user.id in authors:
        return "they opened the pull request, or made one of its commits"
    if review.commit_id != tip:
        return "it is of another commit"
    if review.submitted_at is None or review.submitted_at.timestamp() <= retargeted:
        return "it is not known to be newer than the choice of the base branch"
    return ""


def _authors(github: GitHub, pull: PullRequest) -> Iterator[int]:
    commits = github.get_all(f"pulls/{pull.number}/commits", list[_Commit])  # 250 at most
    if pull.user is None or len(commits) != pull.commits:
        raise GitHubError("GitHub does not name all of the pull request's authors")
    yield pull.user.id
    for commit in commits:
        yield from (account.id for account in (commit.author, commit.committer) if account and account.id)


def _may_write(github: GitHub, user: User) -> bool:
    try:
        access = github.get(f"collaborators/{quote(user.login, safe='')}/permission", _Access)
    except GitHubError as error:
        if error.status == 404:
            return False
        raise
    if access.permission not in ("admin", "write"):
        return False
    if access.user is None or access.user.id != user.id:
        raise GitHubError("GitHub gave the permission of another account")
    return True
