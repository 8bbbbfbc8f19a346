"""Reads an agent's closing message from the end of its transcript, a file of JSON lines."""

import json
import os
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

_TAIL = 1 << 20  # bytes; it holds the longest message that is read
_PATIENCE = 3.0  # seconds
_PAUSE = 0.02
_AGENT = ("assistant", "assistant.message", "gemini")
_OTHERS = ("user", "user.message", "assistant.turn_start")


def last_message(path: object) -> str:
    """Returns "" unless the agent spoke last. An earlier message may have been about other files."""
    for record in _records_from_the_end(path):
        speaker = record.get("type") or record.get("role")
        if speaker in _OTHERS:
            break
        if speaker in _AGENT and not record.get("isSidechain"):
            body = record.get("message") or record.get("data") or record
            return _text_of(body.get("content")) if isinstance(body, dict) and not body.get("toolRequests") else ""
    return ""


def wait_for_hook_record(path: object, started: object) -> None:
    """Copilot writes its transcript in batches. The closing message is there once the start of this hook is."""
    if not isinstance(path, str) or (since := _time_of(started)) is None:
        return
    give_up = time.monotonic() + _PATIENCE
    while time.monotonic() < give_up:
        start = next((record for record in _records_from_the_end(path) if record.get("type") == "hook.start"), {})
        if (_time_of(start.get("timestamp")) or 0) >= since:
            return
        time.sleep(_PAUSE)


def _time_of(stamp: object) -> int | None:
    """Returns milliseconds since 1970. Copilot gives those, or an ISO date."""
    if isinstance(stamp, int):
        return stamp
    try:
        return round(datetime.fromisoformat(str(stamp)).timestamp() * 1000)
    except ValueError:
        return None


def _text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    if any(part.get("type") == "tool_use" for part in parts):  # the work went on after these words
        return ""
    return "\n".join(part["text"] for part in parts if isinstance(part.get("text"), str))


def _records_from_the_end(path: object) -> Iterator[dict[str, Any]]:
    if not isinstance(path, str) or not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
            lines = file.read(_TAIL).split(b"\n")
    except OSError:
        return
    for line in reversed(lines):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):  # the first line may be cut, and the last unfinished
            continue
        if isinstance(record, dict):
            yield record
