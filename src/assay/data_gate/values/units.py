"""Converts between units of measurement, exactly, through Pint."""

import re
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

# Pint reads nearly any short word as a unit: pcs as parsecs, gr as grains, mt as millitonnes. It also takes tons,
# gallons and ounces to be American. So only these are converted, and names that say which is meant (short_ton).
_METRIC = "meter gram liter second watt watt_hour joule pascal bar newton volt ampere ampere_hour hertz mole"
_OTHERS = (
    "metric_ton minute hour day week inch foot yard mile pound hectare acre kelvin degree_Celsius degree_Fahrenheit"
    " cubic_centimeter square_foot cubic_foot mile_per_hour kilometer_per_hour pound_force_per_square_inch"
)
_PREFIXES = ("", "micro", "milli", "centi", "deci", "hecto", "kilo", "mega", "giga")
_CLEAR = {*_OTHERS.split(), *(prefix + name for name in _METRIC.split() for prefix in _PREFIXES)}
_QUALIFIED = re.compile(r"(?:US|UK|imperial|short|long|troy|nautical|avoirdupois|avdp)_\w+")
_FACTOR = re.compile(r"(°?[^\W\d]+)(?:\^?([23]))?")
_MILLI_OR_MEGA = re.compile("M(?:[a-z]?|[GLMS])")  # MG and Ml are more often sloppy than mega
EVERYDAY = re.compile(r"[mk]?g|t|lbs?|oz|[mck]?m[23²³]?|mi|ft|[mc]?[lL]|gal|h|min|k?Wh?|°[CF]|mg/[lL]")
# 斤 and Pfund are not here, since their weights differ from place to place.
_OTHER_NAMES = {
    "kg": "kilo kilos kilogramm kilogramme kilogrammes 公斤 千克 кг",
    "g": "gramm gramme grammes 克",
    "t": "tonnen 吨",
    "km": "公里 千米 км",
    "m": "mètre mètres 米",
    "cm": "厘米 см",
    "ml": "毫升 мл",
}
_IN_OTHER_WORDS = {name: symbol for symbol, names in _OTHER_NAMES.items() for name in names.split()}
_LONGEST = 40


class Conversion(NamedTuple):
    factor: Fraction
    offset: Fraction = Fraction(0)
    power_of_ten: int | None = None  # if it only moves the decimal point, which is far quicker


SAME = Conversion(Fraction(1))


@cache
def conversion(written: str, wanted: str) -> Conversion | None:
    """Returns None unless both units have one meaning, and measure the same kind of thing."""
    written = _IN_OTHER_WORDS.get(written.lower(), written) if written != wanted else written
    if written == wanted or (written.lower() == wanted.lower() and wanted[0] not in "mMp" and wanted[-1] != "m"):
        return SAME
    if len(wanted) > 1 and wanted in (written.removesuffix("s"), f"{written}s") and min(len(written), len(wanted)) > 1:
        return SAME
    if (target := _unit(wanted)) is None:
        return None
    is_case_lost = len(written) > 1 and (written[0] not in "MP" or len(written) > 3)
    for spelling in (written, written.lower()) if is_case_lost else (written,):
        source = None if _MILLI_OR_MEGA.fullmatch(spelling.partition("/")[0]) else _unit(spelling)
        if source is not None and source.dimensionality == target.dimensionality:
            zero, one = (Fraction(_registry().convert(Fraction(number), source, target)) for number in (0, 1))
            powers = (power for power in range(-18, 19) if not zero and one == Fraction(10) ** power)
            return Conversion(one - zero, zero, next(powers, None))
    return None


def is_known(unit: str) -> bool:
    """Says whether a field can have this unit. The everyday ones do not wait for Pint to load."""
    if unit == "%" or EVERYDAY.fullmatch(unit):
        return True
    names = [part.strip().rstrip("^23²³").replace(" ", "_").replace("°", "deg") for part in unit.split("/")]
    return len(unit) <= _LONGEST and all(name and _registry().parse_unit_name(name) for name in names)


@cache
def is_a_unit(word: str) -> bool:
    return len(word) < _LONGEST and word.isalpha() and bool(_registry().parse_unit_name(word))


@cache
def _unit(text: str) -> Any:
    """Reads the likes of kg, m² and mg/l. Pint's own parser would work out any sum that it is given."""
    parts = text.replace("²", "2").replace("³", "3").split("/")
    if len(text) > _LONGEST or len(parts) > 2:
        return None
    names = []
    for part in parts:
        if not (factor := _FACTOR.fullmatch(part.strip().replace(" ", "_"))):
            return None
        meanings = [prefix + name for prefix, name, _ in _registry().parse_unit_name(factor[1].replace("°", "deg"))]
        if not meanings or not (meanings[0] in _CLEAR or _QUALIFIED.fullmatch(factor[1])):
            return None
        names.append(f"{meanings[0]}**{factor[2]}" if factor[2] else meanings[0])
    return _registry().parse_units("/".join(names))


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry(non_int_type=Fraction)
