"""Diffs that show a person how a frozen file changed."""

import difflib

from assay.code_gate.files.seal import Difference
from assay.guard.boundary import Role
from assay.guard.shared_files import settings

_MAX_DIFF_LINES = 5000


def text_diff(path: str, before: bytes, after: bytes) -> str:
    old, new = (side.decode(errors="replace").splitlines() for side in (before, after))
    if b"\0" in before + after or len(old) + len(new) > 2 * _MAX_DIFF_LINES:
        return f"--- a/{path}\n+++ b/{path}\n(binary, or too long to show)\n"
    return "".join(f"{line}\n" for line in difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))


def frozen_diff(change: Difference, before: bytes, after: bytes) -> str:
    """Shows only the test settings of a shared file. The rest may hold a key, as an agent's local settings do."""
    if change.role is Role.SHARED:
        return f"--- a/{change.path}\n+++ b/{change.path}\n{changed_settings(change.path, before, after)}\n"
    return text_diff(change.path, before, after)


def changed_settings(path: str, before: bytes, after: bytes) -> str:
    old, new = (settings(path, side) if side else {} for side in (before, after))
    return "\n".join(
        f"{sign} {key} = {side[key]!r}"
        for key in sorted(old | new)
        for sign, side in (("-", old), ("+", new))
        if key in side and old.get(key) != new.get(key)
    )


def changed_lines(path: str, before: bytes, after: bytes) -> str:
    lines = text_diff(path, before, after).splitlines()[2:]
    return "\n".join(f"{line[0]} {line[1:].strip()}" for line in lines if line[:1] in "+-" and line[1:].strip())
