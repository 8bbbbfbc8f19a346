"""The types that a profile's field can have, one module each.

To add a type:
1. Add a row to `Type` below.
2. Write the module of that name in this package. It subclasses `base.ColumnType`, or the nearest existing type, and
   names its class `COLUMN_TYPE`. `boolean.py` is a short example.

A module is imported only when a profile uses its type.
"""

from enum import StrEnum


class Type(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    DATE = "date"
    BOOLEAN = "boolean"
    CHOICE = "choice"
    DATETIME = "datetime"
    TIME = "time"
    PERCENT = "percent"
