from decimal import Decimal

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.decimal import DecimalType
from assay.data_gate.column_types.field import Field
from assay.data_gate.vocabulary import Reason


class Percent(DecimalType):
    def parse(self, cell, token, text):
        return Decimal(text[:-1]) / 100 if text.endswith("%") else Reason.NOT_A_NUMBER


def test_a_new_type_reads_nothing_that_its_own_parser_refuses():
    column = Percent(Field(type=Type.DECIMAL), ["12%", "12"])
    assert [reading.value for reading in column.readings()] == [Decimal("0.12"), None]
    assert column.find("12 (approved)") is None
