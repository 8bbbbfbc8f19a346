"""A small writer of xlsb, after [MS-XLSB]. A cell is a value, or a `Record` for what a value cannot say."""

import struct
from typing import NamedTuple

from data_gate.workbooks import zipped

PLAIN, STRUCK, DATE, CODE, DOLLARS, CLOCK, ELAPSED = range(7)
_STYLES = [(0, 0), (0, 1), (14, 0), (164, 0), (165, 0), (22, 0), (46, 0)]  # number format and font
_LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


class Record(NamedTuple):
    kind: int
    body: bytes
    style: int = PLAIN


def text(value):
    return struct.pack("<I", len(value)) + value.encode("utf-16-le")


def partly_struck(value):
    return b"\1" + text(value) + struct.pack("<I4H", 2, 0, 1, 2, 0)


def styled(value, style):
    return Record(6, text(value), style) if isinstance(value, str) else Record(5, struct.pack("<d", value), style)


def _record(kind, body=b""):
    def varying(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varying(number >> 7)

    return varying(kind) + varying(len(body)) + body


def _links(*links):
    tags = (f'<Relationship Id="{kind}" Type="{_LINK}/{kind}" Target="{target}"/>' for kind, target in links)
    return f"<Relationships>{''.join(tags)}</Relationships>"


def _cell(column, cell):
    kind, body, style = cell if isinstance(cell, Record) else styled(cell, PLAIN)
    place = b"" if 12 <= kind <= 18 else struct.pack("<I", column)
    return _record(kind, place + struct.pack("<I", style) + body)


def xlsb(rows, *, hidden=(), merged=(), shared=(), from_1904=False, uncalculated=False, first_row=0, cut=None):
    sheet = _record(129) + _record(148, bytes(16)) + _record(145)
    for at, row in enumerate(rows, first_row):
        sheet += _record(0, struct.pack("<IIHxB5x", at, 0, 300, 0x10 if at in hidden else 0))
        sheet += b"".join(_cell(column, cell) for column, cell in enumerate(row) if cell != "")
    sheet += _record(146) + b"".join(_record(176, struct.pack("<4I", *area)) for area in merged) + _record(130)
    book = _record(153, bytes([from_1904]) + bytes(11)) + _record(156, bytes(8) + text("worksheet") + text("August"))
    book += _record(144) + _record(157, bytes(24) + bytes([uncalculated, 0])) + _record(132)
    styles = _record(615, struct.pack("<I", 2))
    styles += _record(44, b"\xa4\0" + text("00000")) + _record(44, b"\xa5\0" + text('"$"0.00'))
    styles += _record(43, bytes(4)) + _record(43, b"\0\0\x08\0") + _record(47, bytes(16))
    styles += _record(617, struct.pack("<I", len(_STYLES)))
    styles += b"".join(_record(47, struct.pack("<2xHH10x", *style)) for style in _STYLES)
    strings = _record(159, struct.pack("<II", len(shared), len(shared)))
    strings += b"".join(_record(19, item) for item in shared)
    parts = [("worksheet", "worksheets/sheet1.bin"), ("styles", "styles.bin"), ("sharedStrings", "sharedStrings.bin")]
    return zipped(
        {
            "_rels/.rels": _links(("officeDocument", "xl/workbook.bin")),
            "xl/_rels/workbook.bin.rels": _links(*parts),
            "xl/workbook.bin": book,
            "xl/worksheets/sheet1.bin": sheet[:cut],
            "xl/styles.bin": styles,
            "xl/sharedStrings.bin": strings,
        }
    )
