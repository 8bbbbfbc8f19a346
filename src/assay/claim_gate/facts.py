"""A project fact is a quotation from one of the project's files."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from assay.core.digest import short_id
from assay.core.evidence import Evidence, EvidenceKind
from assay.ledger.blobs import redact
from assay.project.files import relative_name

MAX_FILE = 64 << 20


def check_quote(root: Path, name: str, quote: str, before: Callable[[str], bytes] = lambda _: b"") -> Evidence:
    """Line breaks and runs of spaces count as one space. `before` reads a file as it is at the base."""
    path = relative_name(root, name)
    is_there = os.path.isfile(root / path) and os.access(root / path, os.R_OK)
    contents = (root / path).read_bytes() if is_there and (root / path).stat().st_size <= MAX_FILE else None
    wanted = " ".join(quote.split())
    if contents is None:
        need_verify = f"it is larger than {MAX_FILE >> 20} MiB" if is_there else "there is no such file"
    else:
        need_verify = "" if wanted and wanted in _collapse_spaces(contents) else "the quoted text is not in that file"
    at_base = not need_verify and wanted in _collapse_spaces(before(path))
    return Evidence(
        id=short_id((path, wanted, sha256(contents or b"").hexdigest(), at_base)),
        kind=EvidenceKind.FACT,
        source=path,
        summary=f"“{redact(wanted[:1000])[:200]}”",
        need_verify=need_verify,
        remedy=f"quote text that is in {path}" if need_verify else "",
        at_base=at_base,
    )


def _collapse_spaces(contents: bytes) -> str:
    return " ".join(contents.decode(errors="replace").split())
