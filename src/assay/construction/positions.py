"""Reads places along a beam or a member."""

from assay.construction.fields import Fields
from assay.construction.structure import SAME_PLACE

# In metres.
SHORTEST = 1e-3
FARTHEST = 1e4


def read_position(fields: Fields, name: str, length: float, default: float | None = None) -> float:
    at = fields.quantity(name, default)
    if not -SAME_PLACE <= at <= length + SAME_PLACE:
        raise fields.error(name, f"{at:.9g} m is outside 0 to {length:.9g} m", "measure it from the start")
    if at <= SAME_PLACE:
        return 0.0
    return length if at >= length - SAME_PLACE else at


def read_extent(fields: Fields, length: float) -> tuple[float, float]:
    """Returns the start and end of a uniform load. By default it covers the whole length."""
    start = read_position(fields, "from", length, 0.0)
    end = read_position(fields, "to", length, length)
    if end - start <= SAME_PLACE:
        raise fields.error("to", "must lie beyond `from`", "measure both from the start")
    return start, end
