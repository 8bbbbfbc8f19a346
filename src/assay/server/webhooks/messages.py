"""An escalation in the shape that each kind of receiver takes. What agents wrote stays plain text in all of them."""

import base64
import hmac
import html
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct


class Notice(Struct, frozen=True, kw_only=True):
    id: str
    date: datetime
    project: str
    origin: str
    severity: str
    conflict: str
    reason: str
    url: str

    @property
    def title(self) -> str:
        return f"{self.severity}: a decision in {self.project} waits for a person"


class WebhookMessage(Struct, frozen=True):
    body: bytes
    headers: dict[str, str] = {}


def _json(notice: Notice, secret: str | None, now: int) -> WebhookMessage:
    """Follows the Standard Webhooks specification. The id stays the same in every attempt."""
    body = msgspec.json.encode({"type": "decision.escalated", "timestamp": notice.date, "data": notice})
    headers = {"webhook-id": f"msg_{notice.id}", "webhook-timestamp": str(now)}
    if secret:
        key = base64.b64decode(secret.removeprefix("whsec_")) if secret.startswith("whsec_") else secret.encode()
        headers["webhook-signature"] = "v1," + _mac(key, f"msg_{notice.id}.{now}.".encode() + body)
    return WebhookMessage(body, headers)


def _slack(notice: Notice, _secret: str | None, _now: int) -> WebhookMessage:
    escaped = partial(html.escape, quote=False)

    def plain(text: str) -> dict[str, Any]:
        return {"type": "plain_text", "text": escaped(text) or "-", "emoji": False}

    link = {"type": "mrkdwn", "text": f"<{escaped(notice.url)}|Open decision {notice.id}>"}
    texts = (plain(notice.title), plain(notice.conflict), plain(notice.reason), link)
    blocks = [{"type": "section", "text": text} for text in texts]
    return WebhookMessage(msgspec.json.encode({"text": escaped(notice.title), "blocks": blocks, "unfurl_links": False}))


def _feishu(notice: Notice, secret: str | None, now: int) -> WebhookMessage:
    def plain(text: str) -> dict[str, str]:
        return {"tag": "plain_text", "content": text}

    button = {"tag": "button", "text": plain("Open the decision"), "type": "primary", "url": notice.url}
    elements: list[object] = [{"tag": "div", "text": plain(text)} for text in (notice.conflict, notice.reason)]
    card = {
        "header": {"title": plain(notice.title), "template": "orange"},
        "elements": [*elements, {"tag": "action", "actions": [button]}],
    }
    # Feishu takes the time and the secret as the key, and signs an empty message.
    signed = {"timestamp": str(now), "sign": _mac(f"{now}\n{secret}".encode(), b"")} if secret else {}
    return WebhookMessage(msgspec.json.encode(signed | {"msg_type": "interactive", "card": card}))


def _mac(key: bytes, message: bytes) -> str:
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()


SHAPES: dict[str, Callable[[Notice, str | None, int], WebhookMessage]] = {
    "json": _json,
    "slack": _slack,
    "feishu": _feishu,
}
