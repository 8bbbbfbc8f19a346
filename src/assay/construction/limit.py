"""Reads the deflection limit, which is a length or a fraction of the span."""

import re
from typing import NamedTuple

from assay.construction.fields import Fields

_FRACTION = re.compile(r"\s*(?:l|span)\s*/\s*(\d{1,6}(?:\.\d{1,6})?)\s*", re.IGNORECASE)


class Limit(NamedTuple):
    length: float = 0.0
    divisor: float = 0.0

    def over(self, span: float) -> float:
        return span / self.divisor if self.divisor else self.length


def read_limit(fields: Fields) -> Limit | None:
    if "limit" not in fields:
        return None
    remedy = 'write limit: "L/250" or limit: "20 mm"'
    value = fields.value("limit", remedy)
    if not (isinstance(value, str) and "/" in value and fields.path("limit") == "limit"):
        return Limit(length=fields.positive("limit"))
    match = _FRACTION.fullmatch(value)
    if not match or float(match[1]) < 1:
        raise fields.error("limit", "expected a length, or L over a number of at least 1", remedy)
    return Limit(divisor=float(match[1]))
