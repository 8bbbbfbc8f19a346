"""One call to a provider, and each way in which it can end."""

import asyncio
import contextlib
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from http import HTTPStatus
from importlib import import_module
from typing import Any, Protocol, cast
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec import Struct

from assay.data_gate.models import PROVIDERS, Model
from assay.data_gate.models.prompt import Prompt
from assay.project.addresses import is_loopback

MAX_TOKENS = 8192  # a reasoning model's thoughts count too
MAX_REPLY_BYTES = 1 << 20
LONGEST_WAIT = 60

# These come as 400, 403 or 429 too. Neither waiting nor a smaller request helps.
_NO_CREDIT = re.compile(
    rb"insufficient_quota|credit[ _]balance|spend_limit|billing_(?:error|hard_limit)"
    rb"|specified (?:\w+ )?API usage limits"
)


class Stop(Enum):
    FINISHED = auto()
    CUT_OFF = auto()
    REFUSED = auto()


class Completion(Struct, frozen=True):
    """What a model said."""

    stop: Stop
    text: str


class Retry(Enum):
    WAIT = auto()
    FEWER_TASKS = auto()  # the request may be too large, or one task may be at fault
    LESS_WORK = auto()  # the model may be too slow for so many
    NONE = auto()


class ModelFailure(Struct, frozen=True):
    """A call that no model answered."""

    cause: str
    retry: Retry
    retry_after: float | None = None


class ProviderApi(Protocol):
    PATH: str

    def headers(self, key: str) -> dict[str, str]:
        """The key is empty for a server that needs none."""

    def body(self, model: Model, prompt: Prompt) -> dict[str, Any]: ...

    def completion(self, body: bytes) -> Completion:
        """Raises msgspec.DecodeError for a body that is not this provider's."""


class ModelConnection:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._provider = PROVIDERS[model.provider]
        self._api = cast(ProviderApi, import_module(self._provider.module))
        self._url = (model.base_url or self._provider.url) + self._api.PATH
        self._key = self._provider.key if model.is_at_provider or model.sends_key else ""
        self._client: httpx.AsyncClient | None = None

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    def open(self) -> httpx.AsyncClient | None:
        with contextlib.suppress(ImportError, OSError, ValueError, httpx.InvalidURL):
            # What is meant for this machine must not leave it through a proxy.
            is_far = not is_loopback(urlsplit(self._url).hostname or "")
            self._client = self._client or httpx.AsyncClient(timeout=None, trust_env=is_far, follow_redirects=False)
        return self._client

    async def call(self, prompt: Prompt) -> Completion | ModelFailure:
        if (client := self.open()) is None:
            return ModelFailure("the environment's proxy or certificate settings cannot be used", Retry.NONE)
        try:
            # httpx times each read, which a server that trickles never exceeds.
            async with asyncio.timeout(self._model.timeout):
                return await self._post(client, prompt)
        except TimeoutError:
            return ModelFailure(f"the call timed out after {self._model.timeout:g} s (--timeout)", Retry.LESS_WORK)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.InvalidURL, UnicodeError):
            return ModelFailure(f"could not connect to {urlsplit(self._url).netloc}", Retry.NONE)
        except (httpx.HTTPError, OSError):
            return ModelFailure("the connection broke", Retry.WAIT)

    async def _post(self, client: httpx.AsyncClient, prompt: Prompt) -> Completion | ModelFailure:
        # Uncompressed, so that the cap on size is a cap on memory.
        headers = self._api.headers(self._key) | {"accept-encoding": "identity"}
        request = self._api.body(self._model, prompt)
        timeout = httpx.Timeout(None, connect=10)
        body = bytearray()
        async with client.stream("POST", self._url, headers=headers, json=request, timeout=timeout) as response:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    return ModelFailure(f"the reply was larger than {MAX_REPLY_BYTES >> 20} MiB", Retry.LESS_WORK)
        if response.status_code != HTTPStatus.OK:
            return self._failure(response.status_code, response.headers.get("retry-after", ""), bytes(body))
        try:
            return self._api.completion(bytes(body))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return ModelFailure(f"the reply was not in the format of the {self._model.provider} API", Retry.WAIT)

    def _failure(self, status: int, retry_after: str, body: bytes) -> ModelFailure:
        code = f"(HTTP {status})"
        variable = self._provider.key_variable
        if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(body)):
            return ModelFailure(f"the account has no credit left, or has reached its spend limit {code}", Retry.NONE)
        if status in (401, 403) and not (self._model.is_at_provider or self._model.sends_key):
            option = "start the workers with --send-key-to" if self._model.admit else f"--send-key sends it {variable}"
            return ModelFailure(f"the server needs a key {code}; {option}", Retry.NONE)
        if status in (401, 403):
            cause = f"the key in {variable} was refused" if self._key else f"the server needs {variable}"
            return ModelFailure(f"{cause} {code}", Retry.NONE)
        if status in (400, 413, 422):
            cause = f"the server rejected the request {code}, as it does for a model with no structured output"
            return ModelFailure(cause, Retry.FEWER_TASKS)
        if status in (408, 409, 429) or status >= 500:
            cause = f"the rate limit was reached {code}" if status == 429 else f"the server failed {code}"
            wait = _seconds(retry_after.strip())
            if wait is not None and wait > LONGEST_WAIT:
                return ModelFailure(f"{cause}, and the wait asked for is over {LONGEST_WAIT} s", Retry.NONE)
            return ModelFailure(cause, Retry.WAIT, wait)
        if 300 <= status < 400:
            return ModelFailure(f"the server redirects {code}; give the final address as --base-url", Retry.NONE)
        return ModelFailure(f"the server has no such model or API {code}; check --model and --base-url", Retry.NONE)


def _seconds(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
