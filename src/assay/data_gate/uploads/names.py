"""What an uploaded file is called. The name is only ever shown: on disk, a file goes by its id."""

import re
import unicodedata
from collections.abc import Container
from itertools import count

MAX_NAME = 100
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, and marks that reorder or hide what follows


def shown_name(sent: str, taken: Container[str]) -> str:
    """Two files never share one, since decisions and the review queue know a sheet by it."""
    last = unicodedata.normalize("NFC", re.split(r"[/\\]", sent)[-1])
    stem, suffix = split("".join(one for one in last if unicodedata.category(one) not in _UNSEEN).strip())
    stem = stem.strip(". ") or "sheet"
    if len(stem) > MAX_NAME:  # the end often has the date
        stem = f"{stem[: MAX_NAME - 21]}…{stem[-20:]}"
    names = (f"{stem}{f' ({number})' * (number > 1)}{suffix}" for number in count(1))
    return next(name for name in names if name not in taken)


def unnumbered(name: str) -> str:
    """Without the number that tells it from an earlier upload of that name."""
    stem, suffix = split(name)
    return re.sub(r" \(\d+\)$", "", stem) + suffix


def split(name: str) -> tuple[str, str]:
    """Its stem, and its ending with the dot."""
    found = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
    return (name[: found.start()], found[0]) if found else (name, "")
