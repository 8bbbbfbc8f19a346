"""Names for uploaded files. A name is only ever shown: on disk, a file goes by its id."""

import re
import unicodedata
from collections.abc import Container
from itertools import chain, count

MAX_NAME = 100
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, and marks that reorder or hide what follows


def shown_name(sent: str, taken: Container[str]) -> str:
    """Returns a name that no other file has, since decisions and the review queue know a sheet by it."""
    last = unicodedata.normalize("NFC", re.split(r"[/\\]", sent)[-1])
    stem, suffix = split(
        "".join(character for character in last if unicodedata.category(character) not in _UNSEEN).strip()
    )
    stem = stem.strip(". ") or "sheet"
    if len(stem) > MAX_NAME:  # the end often has the date
        stem = f"{stem[: MAX_NAME - 21]}…{stem[-20:]}"
    names = chain([stem + suffix], (f"{stem} ({number}){suffix}" for number in count(2)))
    return next(name for name in names if name not in taken)


def unnumbered(name: str) -> str:
    """Removes the number that tells an upload from an earlier one of that name."""
    stem, suffix = split(name)
    return re.sub(r" \(\d+\)$", "", stem) + suffix


def split(name: str) -> tuple[str, str]:
    """Returns the stem, and the ending with its dot."""
    ending = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
    return (name[: ending.start()], ending[0]) if ending else (name, "")
