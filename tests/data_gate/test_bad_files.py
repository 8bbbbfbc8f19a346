import random
import struct

import pytest

from data_gate.sheet_project import column, profile_of
from data_gate.test_sheets import OLE
from data_gate.workbooks import xls, xlsx_with_the_last_cell, zipped

ORDERS = profile_of(item="text", qty="integer")
GOOD = "item,qty\nBolts,10\n"


def locked_xls():
    """Puts a FilePass record in place of the second one, which is as long."""
    second = struct.pack("<HHH", 0xE1, 2, 0x4B0)
    return xls([["item", "qty"]]).replace(second, struct.pack("<HHH", 0x2F, 2, 1), 1)


def open_document(kind, manifest="<manifest/>"):
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mimetype, "META-INF/manifest.xml": manifest, "content.xml": b"\x93\0"})


BAD = {
    "scan.csv": (b"%PDF-1.7\n1 0 obj\n", "is a PDF"),
    "scan.xlsx": (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "is a PDF"),
    "photo.xls": (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "is an image"),
    "shot.csv": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is an image"),
    "letter.xlsx": (zipped({"_rels/.rels": "", "word/document.xml": ""}), "is a Word document"),
    "letter.xls": (OLE + "WordDocument".encode("utf-16-le"), "is a Word document"),
    "letter.ods": (open_document("text"), "is a text document"),
    "packed.xlsx": (zipped({"a.csv": GOOD}), "is a zip archive"),
    "packed.csv": (b"\x1f\x8b\x08\0", "is a compressed archive"),
    "junk.csv": (random.Random(1).randbytes(2000), "is binary data"),
    "junk.xlsb": (random.Random(2).randbytes(2000), "is binary data"),
    "locked.xlsx": (OLE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "locked.xlsb": (OLE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "locked.xls": (locked_xls(), "password"),
    "locked.ods": (open_document("spreadsheet", "<manifest><manifest:encryption-data/></manifest>"), "password"),
    "huge.xlsx": (xlsx_with_the_last_cell([["item", "qty"]]), "the limit is 30,000,000 cells"),
}


def test_each_bad_file_is_named_with_its_cause_and_the_rest_are_read(sheet_project):
    sheet_project.write({f"in/{name}": contents for name, (contents, _) in BAD.items()})
    sheet_project.write({"in/good.csv": GOOD, "p.toml": ORDERS})
    sheet_project.sheet = "in"
    answer = sheet_project.recover()
    assert answer.code == 3
    assert column(answer, "item") == ["Bolts"]
    messages = {flag["sheet"]: flag["message"] for flag in answer.json["review_flags"]}
    for name, (_, cause) in BAD.items():
        assert cause in messages[f"in/{name}"]


def test_a_file_without_a_sheets_name_is_listed_and_holds_nothing_up(sheet_project):
    sheet_project.write({"in/good.csv": GOOD, "in/scan.pdf": "%PDF-", "in/p.toml": ORDERS, "in/.hidden": ""})
    answer = sheet_project.run("recover", "in", "--profile", "in/p.toml")
    assert answer.code == 0
    assert answer.out.count("is not a spreadsheet") == 1
    assert "in/scan.pdf" in answer.out


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "cp1251"])
def test_text_in_another_encoding_is_not_called_binary(sheet_project, encoding):
    assert "--encoding" in sheet_project.read_as(ORDERS, "item,qty\nШиши,10\n".encode(encoding)).err


@pytest.mark.parametrize("title", ["BMW", "PAR1", "PK", "MM", "GIF"])
def test_a_sheet_that_starts_like_another_kind_is_read(sheet_project, title):
    assert sheet_project.read_as(ORDERS, f"{title} orders\n{GOOD}").code == 0
