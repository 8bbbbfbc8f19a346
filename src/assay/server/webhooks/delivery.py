"""Delivers one notice to one receiver, with retries."""

import contextlib
import logging
import os
import re
import threading
import time

import httpx
import msgspec
from msgspec import Struct

from assay.core.errors import AssayError
from assay.project.addresses import is_loopback
from assay.project.server_config import Webhook
from assay.server.webhooks.messages import SHAPES, Notice

LONGEST_PAUSE = 300.0
_GIVE_UP_AFTER = 24 * 3600.0
_TRIES_IF_REFUSED = 3  # an answer such as 404 is unlikely to change, and must not hold up the notices behind it
_FEISHU_TOO_FAST = 11232
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_LOG = logging.getLogger("assay")


class _DeliveryFailure(Struct, frozen=True):
    cause: str
    is_temporary: bool = True
    retry_after: float = 0.0


class _FeishuAnswer(Struct):
    code: int = 0
    msg: str = ""


class Receiver:
    def __init__(self, hook: Webhook) -> None:
        self.hook = hook
        self._secret = _variable(hook.secret_env) if hook.secret_env else None
        try:
            self._url = httpx.URL(_variable(hook.url_env))
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise AssayError(f"{hook.url_env} does not hold a webhook's address", "it starts with https://")

    def deliver(self, notice: Notice, stopping: threading.Event) -> bool:
        """Returns False if the server stopped first. A notice that was given up counts as delivered."""
        started = time.monotonic()
        pause = 1.0
        tries = 0
        while failure := self._send(notice):
            tries += 1
            is_last = time.monotonic() - started > _GIVE_UP_AFTER or (
                not failure.is_temporary and tries >= _TRIES_IF_REFUSED
            )
            # Its address is a secret, so the log names the variable.
            what = "giving up" if is_last else "trying again"
            _LOG.warning("%s did not take decision %s: %a; %s", self.hook.url_env, notice.id, failure.cause, what)
            if is_last:
                return True
            if stopping.wait(min(max(pause, failure.retry_after), LONGEST_PAUSE)):
                return False
            pause *= 2
        return True

    def _send(self, notice: Notice) -> _DeliveryFailure | None:
        try:
            message = SHAPES[self.hook.format](notice, self._secret, int(time.time()))
            headers = message.headers | {"content-type": "application/json"}
            is_remote = not is_loopback(self._url.host)
            response = httpx.post(self._url, content=message.body, headers=headers, timeout=15, trust_env=is_remote)
        except httpx.HTTPError as error:
            return _DeliveryFailure(type(error).__name__)
        if not response.is_success:
            wait = response.headers.get("retry-after", "")
            is_temporary = response.is_server_error or response.status_code in (408, 429)
            return _DeliveryFailure(
                f"HTTP {response.status_code}", is_temporary, float(wait) if wait.isdecimal() else 0.0
            )
        if self.hook.format == "feishu":  # it refuses with status 200, and a code
            with contextlib.suppress(msgspec.DecodeError):
                if (reply := msgspec.json.decode(response.content, type=_FeishuAnswer)).code:
                    return _DeliveryFailure(f"{reply.code} {reply.msg[:100]}", reply.code == _FEISHU_TOO_FAST)
        return None


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise AssayError(f"assay.toml: server.webhooks names the variable {name}, which is not set", "set it")
    if value.startswith("whsec_") and not _BASE64.fullmatch(value.removeprefix("whsec_")):
        raise AssayError(f"{name} starts with whsec_, and what follows is not base64", "copy it again")
    return value
