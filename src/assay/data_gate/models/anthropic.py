"""Anthropic's Messages API."""

from typing import Any

import msgspec
from msgspec import Struct

from assay.data_gate.models import Model
from assay.data_gate.models.connection import MAX_TOKENS, Completion, Stop
from assay.data_gate.models.prompt import SCHEMA, Prompt

PATH = "/messages"

_STOPS = {"end_turn": Stop.FINISHED, "refusal": Stop.REFUSED}


class _ContentBlock(Struct):
    type: str
    text: str = ""


class _AnthropicResponse(Struct):
    content: list[_ContentBlock]
    stop_reason: str | None = None


def headers(key: str) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(model: Model, prompt: Prompt) -> dict[str, Any]:
    return {
        "model": model.name,
        "max_tokens": MAX_TOKENS,
        "system": prompt.system,
        "messages": [{"role": "user", "content": prompt.user}],
        # Not the narrow one: here an array may not be bounded, and each new schema is compiled and kept for a day.
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }


def completion(body: bytes) -> Completion:
    response = msgspec.json.decode(body, type=_AnthropicResponse)
    text = "".join(block.text for block in response.content if block.type == "text")
    return Completion(_STOPS.get(response.stop_reason or "", Stop.CUT_OFF), text)
