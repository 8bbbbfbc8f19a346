"""Globs, written as in .gitignore."""

import re
from collections.abc import Iterable, Sequence

from assay.core.errors import AssayError


def matching(globs: Sequence[str], paths: Iterable[str], key: str) -> list[str]:
    """`key` names the setting that the globs came from."""
    return list(filter(re.compile(globs_as_regex(globs, key) or "(?!)").match, paths))


def globs_as_regex(globs: Sequence[str], key: str) -> str:
    """Returns one regex for globs written as in .gitignore, where a later `!glob` takes paths back."""
    if not globs:
        return ""
    from pathspec import GitIgnoreSpec

    regex = ""
    for glob in globs:
        if re.search(r"\[:[a-z]+:\]", glob):  # pathspec would read it as a set of these very letters
            raise AssayError(f"assay.toml: {key}: {glob!r} has a named class", "write a range, such as [0-9]")
        try:
            patterns = GitIgnoreSpec.from_lines([glob.replace("\\", "/").removeprefix("./")]).patterns
        except (ValueError, re.error):
            raise AssayError(f"assay.toml: {key}: {glob!r} is not a glob", "write it as in .gitignore") from None
        for pattern in patterns:
            if compiled := getattr(pattern, "regex", None):
                # A group's name may not repeat, and an unanchored pattern is meant to be searched for.
                anchored = ".*?(?:" + compiled.pattern.replace("(?P<ps_d>", "(") + ")"
                regex = f"{regex or '(?!)'}|{anchored}" if pattern.include else f"(?!{anchored})(?:{regex or '(?!)'})"
    return regex
