"""Explains a missing module that only an extra installs."""

import contextlib
from collections.abc import Iterator

from assay.core.errors import AssayError


def how_to_install(extra: str) -> str:
    """The command never uses Assay's name, which on PyPI belongs to another project."""
    return f"pip install '.[{extra}]' in Assay's checkout"


@contextlib.contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise AssayError(
            f"{what} needs the {extra} extra, and {error.name} is not installed", how_to_install(extra)
        ) from None
