"""Makes text safe to show: it must not act on a terminal, nor give away a secret."""

import re

from assay.project.redaction import hide_secrets

# Control characters move the cursor, and the bidirectional ones reorder what is shown.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], hide_secrets(text).replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    line = inert(text).replace("\n", "\\n").replace("\t", " ")
    return line if width is None or len(line) <= width else f"{line[: width - 1]}…"
