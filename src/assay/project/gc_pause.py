"""Holds the garbage collector back while very many objects are made."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def gc_paused() -> Iterator[None]:
    """A sheet or a suite is millions of objects that stay, which the collector would walk again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """A server calls it once its imports are done. Nearly all that a request makes is freed without the collector."""
    gc.freeze()
    gc.set_threshold(20_000)
