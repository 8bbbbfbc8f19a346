"""Reads places along a beam or a member."""

from assay.construction.fields import Fields
from assay.construction.structure import SAME_PLACE

# In metres.
SHORTEST = 1e-3
FARTHEST = 1e4


def position(fields: Fields, name: str, length: float, default: float | None = None) -> float:
    at = fields.quantity(name, default)
    if not -SAME_PLACE <= at <= length + SAME_PLACE:
        raise fields.problem(name, f"{at:.9g} m is outside 0 to {length:.9g} m", "measure it from the start")
    return 0.0 if at <= SAME_PLACE else length if at >= length - SAME_PLACE else at


def stretch(fields: Fields, length: float) -> tuple[float, float]:
    """What a uniform load covers: by default, everything."""
    start = position(fields, "from", length, 0.0)
    end = position(fields, "to", length, length)
    if end - start <= SAME_PLACE:
        raise fields.problem("to", "must lie beyond `from`", "measure both from the start")
    return start, end
