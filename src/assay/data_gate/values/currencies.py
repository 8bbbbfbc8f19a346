"""The signs and names of currencies, from the Unicode CLDR through Babel. The texts here are plain."""

import unicodedata
from collections.abc import Iterator
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from assay.data_gate.spelling import plain

# Usual on invoices, but not in the CLDR.
_INFORMAL = {"CNY": ("rmb", "元", "¥"), "JPY": ("円",), "CHF": ("fr", "sfr"), "TRY": ("tl",), "INR": ("rs",)}


def is_a_code(code: str) -> bool:
    return code in get_global("all_currencies")


@cache
def stands_for(mark: str, code: str) -> bool:
    """Says whether a sign or a name can mean this currency. `$` and `kr` can mean several."""
    mark = mark.rstrip(".")
    return mark == code.lower() or mark in _marks(code)


@cache
def currencies_of(mark: str) -> frozenset[str]:
    """Returns the currencies that a sign or a name can mean."""
    if is_a_code(mark.upper()):
        return frozenset([mark.upper()])
    codes = {code for code in _homes() if stands_for(mark, code)}
    return frozenset(codes or (sign for sign in mark if unicodedata.category(sign) == "Sc"))


@cache
def share_a_mark(mark: str, other: str) -> bool:
    """Says whether `mark` can also mean the currency that `other` names, as `$` beside `CAD`."""
    return any(stands_for(mark, code) for code in currencies_of(other) if is_a_code(code))


@cache
def _marks(code: str) -> frozenset[str]:
    english = Locale("en")
    names = [english.currencies.get(code, code), *english._data["currency_names_plural"].get(code, {}).values()]
    marks = {*names, *(name.split()[-1] for name in names), *_INFORMAL.get(code, ())}
    for locale in (english, *_home_locales(code)):
        marks |= {locale.currency_symbols.get(code, code), locale.currencies.get(code, code)}
    if any("$" in mark for mark in marks):
        marks |= {"$", f"{code[:2]}$", f"{code[0]}$", f"${code[:2]}", f"{code}$", f"${code}"}
    return frozenset(plain(mark).rstrip(".") for mark in marks) - {"", "k", "m"}  # 5k is 5,000


def _home_locales(code: str) -> Iterator[Locale]:
    for territory in _homes().get(code, ()):
        try:
            yield Locale.parse(f"und_{territory}")
        except UnknownLocaleError:
            continue


@cache
def _homes() -> dict[str, list[str]]:
    """Returns the territories in which each currency is in use."""
    homes: dict[str, list[str]] = {}
    for territory, currencies in get_global("territory_currencies").items():
        for code, _, end, is_tender in currencies:
            if is_tender and (end is None or end[0] > 2020):
                homes.setdefault(code, []).append(territory)
    return homes
