"""OpenAI's Chat Completions API, which most local servers speak too."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from assay.data_gate.models import Model
from assay.data_gate.models.connection import MAX_TOKENS, Completion, Stop
from assay.data_gate.models.prompt import Prompt

PATH = "/chat/completions"

_STOPS = {"stop": Stop.FINISHED, "content_filter": Stop.REFUSED}


class _OpenAIMessage(Struct):
    content: str | None = None
    refusal: str | None = None


class _OpenAIChoice(Struct):
    message: _OpenAIMessage
    finish_reason: str | None = None


class _OpenAIResponse(Struct):
    choices: Annotated[list[_OpenAIChoice], Meta(min_length=1)]


def headers(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(model: Model, prompt: Prompt) -> dict[str, Any]:
    # Reasoning models reject both a temperature and the older max_tokens.
    return {
        "model": model.name,
        # Without it, the account's settings decide whether OpenAI logs the cells. Other servers may refuse the field.
        **({"store": False} if model.is_at_provider else {}),
        "max_completion_tokens": MAX_TOKENS,
        "messages": [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answers", "strict": True, "schema": prompt.narrow_schema},
        },
    }


def completion(body: bytes) -> Completion:
    choice = msgspec.json.decode(body, type=_OpenAIResponse).choices[0]
    # A refusal has a field of its own, and finishes with "stop".
    stop = Stop.REFUSED if choice.message.refusal else _STOPS.get(choice.finish_reason or "", Stop.CUT_OFF)
    return Completion(stop, choice.message.content or "")
