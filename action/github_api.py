"""A small client for GitHub's API. It sends the token to one origin only, and checks the shape of every answer."""

import os
import time
from typing import Any, TypeVar

import httpx
import msgspec
from msgspec import Struct

from assay.core.errors import AssayError

T = TypeVar("T")

_TRIES = 3
_LONGEST_WAIT = 60  # seconds
_MAX_PAGES = 50
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "assay"}


class GitHubError(AssayError):
    """GitHub gave no usable answer. The message never quotes one."""

    status = 0


class User(Struct, frozen=True):
    id: int
    login: str
    type: str


class Side(Struct, frozen=True):
    sha: str
    ref: str


class PullRequest(Struct, frozen=True):
    number: int
    user: User | None
    head: Side
    base: Side
    commits: int = -1  # a list of pull requests leaves it out
    merged_at: str | None = None
    merge_commit_sha: str | None = None


class GitHub:
    def __init__(self, token: str) -> None:
        api = os.environ["GITHUB_API_URL"].rstrip("/")
        self._repository = f"{api}/repos/{os.environ['GITHUB_REPOSITORY']}"
        self._graphql = os.environ.get("GITHUB_GRAPHQL_URL") or f"{api}/graphql"
        self._client = httpx.Client(headers=_HEADERS | {"Authorization": f"Bearer {token}"}, timeout=20)

    def get(self, path: str, shape: type[T]) -> T:
        return _decode(self._request("GET", f"{self._repository}/{path}"), shape)

    def get_all(self, path: str, shape: type[list[T]]) -> list[T]:
        items: list[T] = []
        url = f"{self._repository}/{path}?per_page=100"
        for _ in range(_MAX_PAGES):
            response = self._request("GET", url)
            items += _decode(response, shape)
            if "next" not in response.links:
                return items
            url = response.links["next"]["url"]
        raise GitHubError(f"GitHub's list has more than {_MAX_PAGES} pages")

    def write(self, method: str, path: str, body: dict[str, str]) -> None:
        # A POST that failed may still have been carried out.
        self._request(method, f"{self._repository}/{path}", body, tries=1 if method == "POST" else _TRIES)

    def own_login(self) -> str:
        """Asks through GraphQL, because the REST API does not tell a job's or an app's token who it is."""
        response = self._request("POST", self._graphql, {"query": "{ viewer { login } }"})
        try:
            return str(_decode(response, dict[str, Any])["data"]["viewer"]["login"])
        except (KeyError, TypeError):
            raise GitHubError("GitHub did not say whose token this is") from None

    def _request(self, method: str, url: str, body: object = None, tries: int = _TRIES) -> httpx.Response:
        try:
            if _origin(url) != _origin(self._repository):
                raise GitHubError("GitHub's answer leads to another server")
            response = self._client.request(method, url, json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as cause:
            error = GitHubError(f"GitHub could not be reached ({type(cause).__name__})")
            wait: float | None = 1
        else:
            if response.is_success:
                return response
            error, wait = _failure(response)
        if tries == 1 or wait is None or wait > _LONGEST_WAIT:
            raise error
        time.sleep(wait)
        return self._request(method, url, body, tries - 1)


def _failure(response: httpx.Response) -> tuple[GitHubError, float | None]:
    """Returns the error, and the seconds after which another try may succeed."""
    status = response.status_code
    after = response.headers.get("retry-after", "")
    wait = int(after) if after.isdecimal() else None
    if status == 429 or (status == 403 and (after or response.headers.get("x-ratelimit-remaining") == "0")):
        return GitHubError("GitHub's rate limit is reached"), wait
    hint = "; check the job's pull-requests permission" if status in (403, 404) else ""
    error = GitHubError(f"GitHub answered with HTTP {status}{hint}")
    error.status = status
    return error, (1 if wait is None else wait) if response.is_server_error else None


def _origin(address: str) -> tuple[str, bytes, bytes]:
    url = httpx.URL(address)
    return url.scheme, url.userinfo, url.netloc


def _decode(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise GitHubError("GitHub's answer is malformed") from None
