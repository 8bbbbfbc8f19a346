"""Finds exact extremes along a member. PyNite's own `max_deflection` takes samples, and can step over the peak."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.polynomial import chebyshev

from assay.construction.results import Peak

Curve = Callable[[float], float]


def turning_points(curve: Curve, degree: int, pieces: Iterable[tuple[float, float]]) -> list[Peak]:
    """Returns the ends and stationary points of a curve that is a polynomial on each piece.

    Only the inside of a piece is sampled, so a jump is seen from both sides.
    """
    peaks = []
    grid = chebyshev.chebpts1(degree + 1)
    for start, end in pieces:
        middle = (start + end) / 2
        half = (end - start) / 2
        series = chebyshev.chebfit(grid, [curve(middle + half * float(t)) for t in grid], degree)
        slope = chebyshev.chebder(series)
        # Rounding noise in the leading terms would spoil the roots.
        roots = chebyshev.chebroots(chebyshev.chebtrim(slope, 1e-10 * float(np.abs(slope).max())))
        for t in (-1.0, *(float(root.real) for root in roots if abs(root.real) < 1), 1.0):
            peaks.append(Peak(float(chebyshev.chebval(t, series)), middle + half * t))
    return peaks
