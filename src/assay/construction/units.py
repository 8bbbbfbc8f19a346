"""Reads units as engineers type them, and gives their size in newtons and metres."""

import re
import unicodedata
from enum import Enum


class Dimension(Enum):
    """Each value is a unit to suggest."""

    LENGTH = "m"
    AREA = "cm^2"
    SECOND_MOMENT = "cm^4"
    FORCE = "kN"
    LINE_LOAD = "kN/m"
    MOMENT = "kN*m"
    STRESS = "GPa"

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


_INCH = 0.0254
_FOOT = 0.3048
_POUND = 4.4482216152605
_LENGTHS = {
    "mm": 1e-3,
    "cm": 1e-2,
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("in", "inch", "inches", '"'), _INCH),
    **dict.fromkeys(("ft", "foot", "feet", "'"), _FOOT),
}
# No ton: it has three sizes.
_FORCES = {
    "n": 1.0,
    "kn": 1e3,
    "mn": 1e6,
    "kgf": 9.80665,
    "tf": 9806.65,
    **dict.fromkeys(("lb", "lbs", "lbf"), _POUND),
    **dict.fromkeys(("k", "kip", "kips"), 1e3 * _POUND),
}
_PAIRS = [(f, force, m, length) for f, force in _FORCES.items() for m, length in _LENGTHS.items()]

UNITS: dict[Dimension, dict[str, float]] = {
    Dimension.LENGTH: _LENGTHS,
    Dimension.AREA: {name: size**2 for m, size in _LENGTHS.items() for name in (f"{m}2", f"sq{m}")},
    Dimension.SECOND_MOMENT: {f"{m}4": size**4 for m, size in _LENGTHS.items()},
    Dimension.FORCE: _FORCES,
    Dimension.LINE_LOAD: {
        **{f"{f}/{m}": force / length for f, force, m, length in _PAIRS},
        "plf": _POUND / _FOOT,
        "klf": 1e3 * _POUND / _FOOT,
    },
    Dimension.MOMENT: {
        **{f + m: force * length for f, force, m, length in _PAIRS},
        # Only US units put the length first: "m N" would read as meganewtons.
        **{m + f: force * length for f, force, m, length in _PAIRS if m in ("ft", "in")},
    },
    Dimension.STRESS: {
        **{f"{f}/{m}2": force / length**2 for f, force, m, length in _PAIRS},
        "pa": 1.0,
        "kpa": 1e3,
        "mpa": 1e6,
        "gpa": 1e9,
        "psi": _POUND / _INCH**2,
        "ksi": 1e3 * _POUND / _INCH**2,
        "psf": _POUND / _FOOT**2,
        "ksf": 1e3 * _POUND / _FOOT**2,
    },
}

# Case is forgiven ("KN", "Mpa"), except where the spelling properly means a unit 10^9 away.
_OTHER_PREFIX = re.compile(r"mN|mPa|Mm")
_POWER_OF_TEN = re.compile(r"\s*[x*\u00d7]\s*10\^([+-]?\d+)")
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(.*?)\s*", re.ASCII | re.DOTALL)


def split(text: str) -> tuple[float, str] | None:
    """Returns the number and the unit of "12 kN/m" or "83.56 x 10^6 mm^4"."""
    match = _QUANTITY.fullmatch(_POWER_OF_TEN.sub(r"e\1", text.replace("\u2212", "-")))
    return (float(match[1]), match[2]) if match else None


def recognise(unit: str) -> tuple[Dimension, float] | None:
    """Returns a unit's dimension, and its size in newtons and metres."""
    if _OTHER_PREFIX.search(unit):
        return None
    name = re.sub(r"[ _]per[ _]", "/", unicodedata.normalize("NFKC", unit).lower())
    name = re.sub(r"[\s_*^.\u00b7\u22c5]|-(?!\d)", "", name)
    return next(((dimension, sizes[name]) for dimension, sizes in UNITS.items() if name in sizes), None)
