"""Showing a long list one page at a time."""

import math
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def paginate(items: Sequence[T], page: int, length: int) -> tuple[Sequence[T], int, int]:
    """Returns the items of the nearest page that exists, its number from 1, and the number of pages."""
    pages = max(1, math.ceil(len(items) / length))
    page = min(max(1, page), pages)
    return items[(page - 1) * length : page * length], page, pages
