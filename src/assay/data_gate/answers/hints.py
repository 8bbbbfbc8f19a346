"""What a group's token may mean, by the token alone. These are offered to a person, and never applied."""

from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.spelling import plain
from assay.data_gate.values import numbers
from assay.data_gate.values.dates import Dates, in_digits
from assay.data_gate.values.parser import CellParser
from assay.data_gate.vocabulary import Reason, Value


def rival_values(group: ReviewGroup) -> list[Value]:
    """Each way to read 03/04/26 or 1,234 that the field allows."""
    if group.field is None:
        return []
    parser = CellParser(group.field)
    text = plain(group.first.token)
    found = list[Value]()
    if group.first.reason is Reason.AMBIGUOUS_DATE:
        for order in ("DMY", "MDY", "YMD"):
            found += (day for days, _ in Dates((), order).within(in_digits(text)) for day in sorted(days))
    elif group.first.reason is Reason.AMBIGUOUS_CENTURY:
        dates = Dates([text], group.field.date_order, years_ahead=0)
        found += (day for days, _ in dates.within(in_digits(text)) for day in sorted(days))
    elif group.first.reason is Reason.AMBIGUOUS_NUMBER:
        found += map(parser.numbers.typed, sorted(numbers.readings(text).values()))
    return [one for one in dict.fromkeys(found) if not isinstance(one, Reason) and parser.is_in_range(one)]
