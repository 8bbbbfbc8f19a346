"""The `integer` type: a whole number."""

from assay.data_gate.column_types.decimal import DecimalType
from assay.data_gate.vocabulary import Value


class IntegerType(DecimalType):
    description = "a whole number"
    settings = ("min", "max", "unit")
    is_whole = True

    def from_text(self, text: str) -> Value:
        return int(text)


COLUMN_TYPE = IntegerType
