import json
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pytest
from arro3.core import DataType, Table
from arro3.io import read_ipc, read_parquet
from python_calamine import CalamineWorkbook

import assay
from data_gate.sheet_project import as_csv, profile_of

TEXTS = ["00123", "12345678901234567890123", "=1+1", "1e5", "TRUE", "2026-08-10", "-5", "@a", "http://a.example"]
PROFILE = profile_of(code="text", day="date", count="integer", price="decimal", paid="boolean")
SHEET = """code,day,count,price,paid
007,2026-08-10,9007199254740993,0.1,yes
=A1,,,12345678901234567890.12,
x,soon,3,,no
"""
VALUES = {
    "row": [2, 3, 4],
    "code": ["007", "=A1", "x"],
    "day": [date(2026, 8, 10), None, None],
    "count": [9007199254740993, None, 3],
    "price": [Decimal("0.1"), Decimal("12345678901234567890.12"), None],
    "paid": [True, None, False],
    "row_status": ["BASELINE", "BASELINE", "BASELINE_WITH_REVIEW"],
    "unread_tokens": [None, None, "day: soon"],
}
READERS = {"parquet": read_parquet, "arrow": read_ipc}


def written(project, profile, sheet, kind):
    assert project.read_as(profile, sheet, "a.csv", "-o", f"out.{kind}").code in (0, 3)
    return project.root / f"out.{kind}"


def values_in(stream):
    table = Table.from_arrow(stream)
    return {name: table[name].to_pylist() for name in table.column_names}


@pytest.mark.parametrize("kind", READERS)
def test_values_are_exact(sheet_project, kind):
    assert values_in(READERS[kind](written(sheet_project, PROFILE, SHEET, kind))) == VALUES


def test_a_recovery_is_an_arrow_stream_that_can_be_read_again(sheet_project):
    sheet_project.write({"a.csv": SHEET, "p.toml": PROFILE})
    recovery = assay.recover("a.csv", sheet_project.root, profile="p.toml")
    assert values_in(recovery) == VALUES
    assert values_in(recovery) == VALUES


@pytest.mark.parametrize("kind", ["parquet", "arrow", "xlsx", "jsonl"])
def test_text_stays_text(sheet_project, kind):
    file = written(sheet_project, profile_of(code="text"), as_csv(zip(["code", *TEXTS])), kind)
    if kind == "xlsx":
        texts = [row[1] for row in CalamineWorkbook.from_path(file).get_sheet_by_index(0).to_python()[1:]]
    elif kind == "jsonl":
        texts = [json.loads(line)["fields"]["code"]["value"] for line in file.read_text().splitlines()]
    else:
        texts = values_in(READERS[kind](file))["code"]
    assert texts == TEXTS


@pytest.mark.parametrize("rows", ["", "a,,,,\n"])
def test_a_column_without_values_keeps_its_type(sheet_project, rows):
    sheet_project.write({"a.csv": f"code,day,count,price,paid\n{rows}", "p.toml": PROFILE})
    schema = Table.from_arrow(assay.recover("a.csv", sheet_project.root, profile="p.toml")).schema
    assert schema.types[2:6] == [DataType.date32(), DataType.int64(), DataType.decimal128(38, 0), DataType.bool()]


MOMENTS = profile_of(at="datetime", zoned="datetime", clock="time", share="percent", fee='decimal, currency = "EUR"')
MOMENTS_SHEET = "at,zoned,clock,share,fee\n2026-08-10 14:30,2026-08-10T14:30+02:00,2:30 pm,12.5%,€12.10\n"
MOMENT_VALUES = [
    datetime.fromisoformat("2026-08-10T14:30"),
    datetime.fromisoformat("2026-08-10T12:30Z"),
    time(14, 30),
    Decimal("0.125"),
    Decimal("12.1"),
]


def test_times_and_percentages_in_parquet(sheet_project):
    columns = values_in(read_parquet(written(sheet_project, MOMENTS, MOMENTS_SHEET, "parquet")))
    assert [values[0] for values in columns.values()][1:6] == MOMENT_VALUES


def test_times_and_percentages_in_xlsx(sheet_project):
    cells = openpyxl.load_workbook(written(sheet_project, MOMENTS, MOMENTS_SHEET, "xlsx"))["Result"][2][1:6]
    assert [cell.value for cell in cells] == [MOMENT_VALUES[0], "2026-08-10T14:30:00+02:00", time(14, 30), 0.125, 12.1]
    assert cells[3].number_format == "0.00%"


@pytest.mark.scenarios
def test_times_and_percentages_in_pandas_and_polars(sheet_project):
    import pandas
    import polars

    file = written(sheet_project, MOMENTS, MOMENTS_SHEET, "parquet")
    assert list(polars.read_parquet(file).row(0)[1:6]) == MOMENT_VALUES
    frame = pandas.read_parquet(file)
    assert list(frame.iloc[0, 1:6]) == MOMENT_VALUES
    assert list(map(str, frame.dtypes[1:3])) == ["datetime64[us]", "datetime64[us, UTC]"]


def test_an_integer_past_64_bits_is_kept(sheet_project):
    file = written(sheet_project, profile_of(count="integer"), f"count\n{2**63}\n1\n", "parquet")
    assert values_in(read_parquet(file))["count"] == [2**63, 1]


def test_sheets_of_different_profiles_share_one_table(sheet_project):
    sheet_project.write(
        {
            "profiles/a.toml": profile_of(a="date", size="integer", code="integer"),
            "profiles/b.toml": profile_of(b="text", size="decimal", code="text").replace('"p"', '"q"'),
            "in/a.csv": "a,size,code\n2026-08-10,1,7\n",
            "in/b.csv": "b,size,code\nx,2.5,007\n",
        }
    )
    values = values_in(assay.recover("in", sheet_project.root, profile="profiles"))
    assert values["sheet"] == ["in/a.csv", "in/b.csv"]
    assert values["row"] == [2, 2]
    assert values["a"] == [date(2026, 8, 10), None]
    assert values["size"] == [1, Decimal("2.5")]
    assert values["code"] == ["7", "007"]


@pytest.mark.scenarios
@pytest.mark.parametrize("kind", ["parquet", "arrow", "stream"])
def test_pandas_and_polars_take_it_as_it_is(sheet_project, kind):
    import pandas
    import polars

    if kind == "stream":
        sheet_project.write({"a.csv": SHEET, "p.toml": PROFILE})
        source = assay.recover("a.csv", sheet_project.root, profile="p.toml")
    else:
        source = written(sheet_project, PROFILE, SHEET, kind)
    in_polars = {"parquet": polars.read_parquet, "arrow": polars.read_ipc, "stream": polars.DataFrame}[kind](source)
    assert in_polars.to_dict(as_series=False) == VALUES
    assert in_polars.dtypes[1:6] == [polars.String, polars.Date, polars.Int64, polars.Decimal(38, 2), polars.Boolean]

    readers = {"parquet": pandas.read_parquet, "arrow": pandas.read_feather, "stream": pandas.DataFrame.from_arrow}
    in_pandas = readers[kind](source)
    assert {name: [None if pandas.isna(cell) else cell for cell in in_pandas[name]] for name in in_pandas} == VALUES
    assert in_pandas["count"].dtype == "Int64"
    assert in_pandas["paid"].dtype == "boolean"
