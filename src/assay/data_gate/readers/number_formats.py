"""What a cell's number format adds to its number: a unit, or the zeros and signs of a code."""

import re
from functools import lru_cache
from typing import NamedTuple

# The built-in formats of xlsx that add something. Their currency is that of whoever opens the file.
BUILT_IN = {2: "0.00", 9: "0%", 10: "0.00%"} | dict.fromkeys((5, 6, 7, 8, 42, 44), '"$"#,##0')

_PIECE = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(general|e[-+]|.)', re.IGNORECASE)
_NO_NUMBER = frozenset("dmyhs@")
_PUNCTUATION = " \u00a0\u202f()+-/.,'"


class NumberFormat(NamedTuple):
    unit: str  # a currency sign, "%", or words such as kg
    mask: tuple[str, ...]  # "0" and "#" for digits, and other text after a quote; empty where digits are grouped
    decimals: int

    def shown(self, number: str) -> str:
        """Returns the number as the sheet shows it, but never rounded."""
        if self.unit == "%":
            return f"{float(number) * 100:.15g}%"
        whole, _, fraction = number.partition(".")
        if not self.mask or not whole.isdecimal():
            return f"{number} {self.unit}".rstrip()
        places = [at for at, piece in enumerate(self.mask) if piece in "0#"]
        pieces = [piece.removeprefix('"') for piece in self.mask]
        digits = list(whole)
        for at in reversed(places):
            pieces[at] = digits.pop() if digits else pieces[at].replace("#", "")
        pieces[places[0]] = "".join(digits) + pieces[places[0]]
        if fraction := fraction.ljust(self.decimals, "0"):
            pieces[places[-1]] += f".{fraction}"
        return "".join(pieces).strip()


@lru_cache(1024)
def number_format(code: str) -> NumberFormat | None:
    """Reads a format's section for positive numbers. Returns None if it shows just the number, or a date."""
    pieces: list[str] = []
    for quoted, escaped, currency, symbol in _PIECE.findall(code):
        if symbol == ";":
            break
        if symbol.lower() in _NO_NUMBER:
            return None
        if symbol.lower() in ("0", "#", "?", ".", ",", "general", "e+", "e-"):
            pieces.append("#" if symbol.lower() in ("?", "general") else symbol)
        elif text := quoted or escaped or currency or symbol:
            # A quoted percent sign does not multiply the number.
            pieces.append('"' + (text if symbol else text.replace("%", "\uff05")))
    unit = "".join(piece[1:] for piece in pieces if piece[0] == '"').strip(_PUNCTUATION)
    point = pieces.index(".") if "." in pieces else len(pieces)
    mask = (*pieces[:point], *(piece for piece in pieces[point:] if piece[0] == '"'))
    if not {"0", "#"} & set(mask) or {",", "e+", "e-", "E+", "E-"} & set(pieces):
        mask = ()
    decimals = pieces[point:].count("0")
    return NumberFormat(unit, mask, decimals) if unit or len(mask) > 1 or (mask and decimals) else None
