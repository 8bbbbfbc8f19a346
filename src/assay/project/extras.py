"""Explains a missing module that only an extra installs."""

import contextlib
from collections.abc import Iterator

from assay.core.errors import AssayError


def how_to_install(extra: str) -> str:
    """On PyPI, plain `assay` is another project. A name that nobody has published could be anybody's."""
    return f"install Assay with that extra, as by pip install '.[{extra}]' in its checkout"


@contextlib.contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise AssayError(
            f"{what} needs the {extra} extra, and {error.name} is not installed", how_to_install(extra)
        ) from None
