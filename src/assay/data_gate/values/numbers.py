"""Numbers as spreadsheets and people write them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from decimal import Context, Decimal
from functools import cached_property
from itertools import filterfalse

from assay.data_gate.spelling import plain
from assay.data_gate.vocabulary import Reason

MAX_DIGITS = 38
_EXACT = Context(prec=MAX_DIGITS)
_MONEY = r"(?:us|hk|nt|[acsr])?\$|[€£¥₹₩元]"
_BARE = re.compile("[0-9]{1,18}")
_DOTTED = re.compile(r"[0-9]{1,18}(?:\.(?:[0-9][0-9]?|[0-9]{4,18}))?")
_CURRENCY = re.compile(_MONEY)
_SHAPE = re.compile(
    rf"(\()?([-+])? ?(?:(?:{_MONEY}) ?)?([-+])?([\d.,' ]*\d)(e[-+]\d\d?)? ?(?:{_MONEY})?(\))?", re.ASCII
)
# For each decimal mark: digits in no groups, in threes, or in India's twos and threes.
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{other}' ])\d{{3}}(?:\2\d{{3}})*|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})"
        rf"(?:[{mark}](\d+))?"
    )
    for mark, other in (".,", ",.")
}


def tidy(number: Decimal) -> Decimal:
    """Drops trailing zeros, so that 12.50 in a CSV file and 12.5 in a workbook are one value."""
    return Decimal(format(_EXACT.normalize(number), "f")) if number else Decimal(0)


def readings(text: str) -> dict[str, Decimal]:
    """Returns a number for each decimal mark under which all of `text` is one."""
    shape = _SHAPE.fullmatch(text) if len(text) <= MAX_DIGITS else None
    if not shape:
        return {}
    opening, sign, inner_sign, digits, exponent, closing = shape.groups("")
    if bool(opening) != bool(closing) or len(opening + sign + inner_sign) > 1 or (opening and text[1:-1].isdigit()):
        return {}  # an accountant's (12.50) is negative, but (2) may be a note
    minus = "-" if opening else sign + inner_sign
    by_mark = {}
    for mark, pattern in _DIGITS.items():
        # A number with an exponent has no groups of thousands.
        if (parts := pattern.fullmatch(digits)) and not (exponent and parts[1].strip("0123456789")):
            whole = parts[1].replace(parts[2] or {".": ",", ",": "."}[mark], "")
            by_mark[mark] = tidy(Decimal(f"{minus}{whole or 0}.{parts[3] or 0}{exponent}"))
    # Excel shortens a long whole number to 1.23457E+15, and its last digits are gone.
    return {} if exponent and any(abs(number) >= 10**11 for number in by_mark.values()) else by_mark


def is_contradicted(agreeing: int, opposing: int) -> bool:
    """Says whether a column's cells speak against what the profile says of it. A slip among many does not."""
    return opposing >= max(agreeing, 1) or (opposing > 1 and 10 * opposing >= agreeing)


def currency_in(text: str) -> str:
    match = _CURRENCY.search(plain(text))
    return match[0] if match else ""


class Numbers:
    """How one column writes its numbers."""

    def __init__(self, tokens: Collection[str], mark: str | None, is_whole: bool) -> None:
        self._is_whole = is_whole
        self._declared = mark
        self._is_evident = (_BARE if is_whole or mark == "," else _DOTTED).fullmatch
        others = set(filterfalse(self._is_evident, tokens))
        self._known = {text: readings(text) for text in map(plain, others)}
        # For each mark, the distinct cells that are a number under it alone.
        self._witnesses = Counter(next(iter(by_mark)) for by_mark in self._known.values() if len(by_mark) == 1)
        self._witnesses += Counter({".": "".join(filterfalse(others.__contains__, tokens)).count(".")})
        self.mark = mark or (next(iter(self._witnesses)) if len(self._witnesses) == 1 else None)
        self._ambiguous = sum(len(set(by_mark.values())) > 1 for by_mark in self._known.values())
        numbers = [text for text, by_mark in self._known.items() if by_mark]
        signs = [sign for text in numbers for sign in _CURRENCY.findall(text)]
        self.has_signs = bool(signs)
        # A sign on most cells is the column's format. On a few, it may be another currency.
        self._takes_money = len(set(signs)) == 1 and 2 * len(signs) > len(numbers) + len(tokens) - len(others)

    def evident(self, tokens: Iterable[str]) -> list[int | Decimal | None]:
        """Returns the value of each token that means the same in any column, and None for the others."""
        fits = self._is_evident
        if self._is_whole:
            return [int(token) if fits(token) else None for token in tokens]
        return [Decimal(token.rstrip("0") if "." in token else token) if fits(token) else None for token in tokens]

    def read(self, text: str) -> int | Decimal | Reason:
        if not self._takes_money and _CURRENCY.search(text):
            return Reason.NOT_A_NUMBER
        return self.choose(text, self._known.get(text) or readings(text))

    def choose(self, text: str, by_mark: dict[str, Decimal]) -> int | Decimal | Reason:
        mark = self.mark or ("." if self._is_whole and "," in text else None)  # nobody writes the count 1 as 1,000
        values = {by_mark[mark]} if mark in by_mark else set(() if self._declared else by_mark.values())
        if len(values) != 1:
            return Reason.AMBIGUOUS_NUMBER if values else Reason.NOT_A_NUMBER
        return self.typed(values.pop())

    def doubtful(self) -> set[str]:
        """Returns the column's texts that are in doubt."""
        return set(filter(self.is_in_doubt, self._known)) if self._ambiguous else set()

    def is_in_doubt(self, text: str) -> bool:
        """Says whether too little speaks for the mark by which 45,000 is read. One slip must not make it 45."""
        if self.mark is None or len(set((self._known.get(text) or readings(text)).values())) < 2:
            return False
        witnesses = self._witnesses[self.mark]
        is_grouped = self.mark not in text
        if self._declared:
            return is_contradicted(witnesses, self._witnesses.total() - witnesses)
        if is_grouped:
            return not (self._is_whole or witnesses > 1 or self._ambiguous <= 1 or self._shows_groups)
        if witnesses == 1:
            return not (self._ambiguous <= 1 and self._shows_groups)
        return 2 * witnesses < self._ambiguous and (witnesses < 5 or 20 * witnesses < self._ambiguous)

    @cached_property
    def _shows_groups(self) -> bool:
        """Says whether a cell is like 1,234.50 or 1,234,567, which no slip makes."""
        return any(len(by_mark) == 1 and text.count(".") + text.count(",") > 1 for text, by_mark in self._known.items())

    def typed(self, number: Decimal) -> int | Decimal | Reason:
        if not number.is_finite() or number.adjusted() >= MAX_DIGITS:
            return Reason.NOT_A_NUMBER
        if not self._is_whole:
            return number
        return int(number) if number == int(number) else Reason.NOT_A_WHOLE_NUMBER
