import struct
from datetime import date, datetime, time, timedelta

import pytest

from assay import AssayError
from assay.data_gate.readers import workbook
from data_gate import binary_workbooks as binary
from data_gate.binary_workbooks import Record, partly_struck, styled, text, xlsb
from data_gate.sheet_project import column, flagged, profile_of

ORDERS = profile_of(item="text", qty="integer")
HEADER = ["item", "qty"]


def packed(bits, style=binary.PLAIN):
    return Record(2, struct.pack("<i", bits), style)


def cells_of(contents):
    return list(workbook.tabs(contents, "a.xlsb", None)[0].grid(0).rows)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("豪华" * 99, "豪华" * 99),
        (packed(-7 << 2 | 2), -7),
        (packed(1234 << 2 | 3), 12.34),
        (packed(0x3FF80000), 1.5),
        (packed(46244 << 2 | 2, binary.DATE), date(2026, 8, 10)),
        (styled(46244.75, binary.CLOCK), datetime.fromisoformat("2026-08-10T18:00")),
        (styled(0.25, binary.CLOCK), time(6)),
        (styled(1.5, binary.ELAPSED), timedelta(hours=36)),
        (styled(1e300, binary.DATE), 1e300),
        (Record(4, b"\1"), True),
        (Record(9, struct.pack("<d", 6) + bytes(10)), 6),
        (Record(62, b"\0" + text("rich")), "rich"),
        (Record(17, text("short")), "short"),
    ],
)
def test_each_kind_of_cell(cell, value):
    assert cells_of(xlsb([["first", cell]])) == [["first", value]]


def test_dates_from_1904():
    assert cells_of(xlsb([[styled(44782, binary.DATE)]], from_1904=True)) == [[date(2026, 8, 10)]]


def test_what_a_value_does_not_show_goes_to_review(sheet_project):
    rows = [
        HEADER,
        ["error", Record(3, b"\x2a")],
        ["failed formula", Record(11, b"\x07" + bytes(10))],
        ["struck", styled(2, binary.STRUCK)],
        [Record(7, bytes(4)), 3],
        [Record(62, partly_struck("2 3")), 4],
        ["hidden", 5],
        ["never calculated", Record(9, bytes(18))],
    ]
    contents = xlsb(rows, hidden=[6], shared=[partly_struck("2 3")], uncalculated=True)
    answer = sheet_project.read_as(ORDERS, contents, "a.xlsb")
    assert flagged(answer) == [
        ("B2", "ERROR_CELL"),
        ("B3", "ERROR_CELL"),
        ("B4", "STRUCK_OUT"),
        ("A5", "STRUCK_OUT"),
        ("A6", "STRUCK_OUT"),
        (7, "HIDDEN_ROW"),
        ("B8", "UNCALCULATED_FORMULA"),
    ]
    assert column(answer, "qty", "token")[:2] == ["#N/A", "#DIV/0!"]


def test_merged_cells_and_number_formats(sheet_project):
    rows = [HEADER, [styled(2134, binary.CODE), 1], ["", 2], [styled(5, binary.DOLLARS), 4]]
    answer = sheet_project.read_as(ORDERS, xlsb(rows, merged=[(1, 2, 0, 0)]), "a.xlsb")
    assert answer.code == 0
    assert column(answer, "item") == ["02134", "02134", "$5.00"]


def test_a_result_of_zero_counts_where_other_formulas_have_results():
    formulas = [Record(9, struct.pack("<d", result) + bytes(10)) for result in (0, 6)]
    assert cells_of(xlsb([formulas], uncalculated=True)) == [[0, 6]]


def test_a_cut_record_is_damage():
    with pytest.raises(AssayError, match="damaged"):
        cells_of(xlsb([HEADER], cut=-9))


def test_a_far_cell_is_refused_before_memory_is_spent():
    with pytest.raises(AssayError, match="the limit is"):
        cells_of(xlsb([["a"] * 99], first_row=1_000_000))
    with pytest.raises(AssayError, match="damaged"):
        cells_of(xlsb([["a"]], first_row=29_000_000))
