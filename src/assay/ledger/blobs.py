"""Prepares quoted text for storage: it redacts secrets and caps the size."""

import os
import re
from typing import Any

from assay.project.redaction import MARK, SECRET_WORD, hide_weak_secrets, learn, secrets_in

MAX_BLOB = 256 << 10
_SECRET_NAME = re.compile(SECRET_WORD, re.IGNORECASE)


def redact(text: str) -> str:
    """Redacts a tool's output, where it is better to hide a placeholder than to miss a weak password."""
    learn(os.environ)
    return hide_weak_secrets(text)


def redact_values(value: Any, name: str = "") -> Any:
    """Redacts each string in a JSON value."""
    if isinstance(value, dict):
        return {key: redact_values(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [redact_values(inner, name) for inner in value]
    if isinstance(value, str) and len(value) >= 6:
        is_secret = _SECRET_NAME.search(name) or ("_" in name and value in secrets_in(name, value))
        return MARK if is_secret else redact(value)
    return value


def to_blob(text: str, is_redacted: bool = False) -> bytes:
    """A text that is too long keeps its start and its end: the command is in one, and the failure in the other."""
    blob = (text if is_redacted else redact(text)).encode(errors="replace")
    if len(blob) <= MAX_BLOB:
        return blob
    return blob[: MAX_BLOB // 4] + b"\n[cut]\n" + blob[-(MAX_BLOB * 3 // 4 - 7) :]
