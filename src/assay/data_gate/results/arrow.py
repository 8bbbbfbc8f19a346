"""Builds a typed Arrow table. Each distinct value is spelt once, and Arrow parses that text exactly."""

import json
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

from arro3.core import Array, ChunkedArray, DataType, Table

from assay.data_gate.parsing.cells import factorize
from assay.data_gate.parsing.columns import Column
from assay.data_gate.vocabulary import as_text

_DIGITS = 38  # of the widest decimal that polars and DuckDB take
_NUMBERS = {"integer", "decimal", "percent"}
_PLAIN = {"date": DataType.date32(), "boolean": DataType.bool()}
# Without these, pandas turns whole numbers with a gap into floats, and booleans into objects.
_IN_PANDAS = {DataType.int64(): ("int64", "Int64"), DataType.bool(): ("bool", "boolean")}

Cells = Column | Sequence[str] | Sequence[int]


def table_of(header: Sequence[str], tables: Sequence[Sequence[Cells]], types: Mapping[str, Collection[str]]) -> Table:
    """`types` has each column's type in each profile. A column that it lacks is text."""
    columns = {
        name: _column([table[at] for table in tables], set(types.get(name, ()))) for at, name in enumerate(header)
    }
    described = [
        {"name": name, "field_name": name, "pandas_type": known[0], "numpy_type": known[1], "metadata": None}
        for name, column in columns.items()
        if (known := _IN_PANDAS.get(column.type))
    ]
    for_pandas = json.dumps({"index_columns": [], "column_indexes": [], "columns": described})
    return Table.from_arrays([*columns.values()], names=header, metadata={"pandas": for_pandas})


def _column(parts: Sequence[Cells], types: set[str]) -> ChunkedArray:
    distinct = [_distinct(cells) for cells in parts] or [([], [])]
    arrow_type = _arrow_type(types, [value for values, _ in distinct for value in values if value is not None])
    chunks = []
    for values, codes in distinct:
        texts = Array([None if value is None else as_text(value) for value in values], DataType.string())
        chunks.append(texts.cast(arrow_type).take(Array(codes, DataType.uint32())))
    return ChunkedArray(chunks)


def _distinct(cells: Cells) -> tuple[list[Any], list[int]]:
    if isinstance(cells, Column):
        return [reading.value for reading in cells.readings], cells.codes
    values, codes = factorize(cells)
    return [None if value == "" else value for value in values], codes


def _arrow_type(types: set[str], values: Sequence[Any]) -> DataType:
    """Values that no one type holds exactly are written as text."""
    if types == {"integer"} and max(map(abs, values), default=0) < 2**63:
        return DataType.int64()
    if types and types <= _NUMBERS:
        scale = max((len(as_text(value).partition(".")[2]) for value in values), default=0)
        whole = max((Decimal(value).adjusted() + 1 for value in values), default=0)
        return DataType.decimal128(_DIGITS, scale) if max(whole, 0) + scale <= _DIGITS else DataType.string()
    if types in ({"datetime"}, {"time"}):
        has_zones = {value.tzinfo is not None for value in values}
        if True not in has_zones:
            return DataType.time64("us") if types == {"time"} else DataType.timestamp("us")
        if False not in has_zones and types == {"datetime"}:
            return DataType.timestamp("us", tz="UTC")
    return _PLAIN.get(min(types), DataType.string()) if len(types) == 1 else DataType.string()
