"""The guard refuses an edit that keeps a test from running, or from having to pass."""

from assay.project.test_syntax.languages import SUFFIXES, read_source


def adds_a_skip(path: str, old: str, new: str | None) -> bool:
    if new is None or not path.endswith(SUFFIXES):
        return False
    before, after = (read_source(path, version.encode(errors="replace")).count_skips() for version in (old, new))
    return after > before
