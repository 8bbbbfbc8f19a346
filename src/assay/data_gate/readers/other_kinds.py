"""Recognises the files that people send in place of a sheet, so that a message can say what they are."""

import codecs
import re
from collections.abc import Collection
from zipfile import ZipFile

from assay.core.errors import AssayError
from assay.data_gate.readers.grid import UTF16_MARKS

ZIP = b"PK\x03\x04"
COMPOUND = b"\xd0\xcf\x11\xe0"  # the container of xls, of older Office files, and of encrypted ones
_ASK = "ask the sender for the table as .xlsx or .csv"
_UNPACK = "unpack it, and use the sheets in it"
_SAVE = "open it in a spreadsheet program, and save it as .xlsx"
_BY_START = (
    (rb"\s*%PDF-", "a PDF", _ASK),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", "an image", _ASK),
    (
        rb"RIFF....WEBP|BM....\0{4}|\0...ftyp(?:hei|mif|avif)",
        "an image",
        _ASK,
    ),
    (rb"\{\\rtf", "a Word document", _ASK),
    (rb"PK\x05\x06", "a zip archive", _UNPACK),
    (rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY&SY", "a compressed archive", _UNPACK),
    (rb"PAR1\x15|ARROW1\0", "a Parquet or Arrow file", _ASK),
)
_BY_STREAM = {
    "WordDocument": ("a Word document", _ASK),
    "PowerPoint Document": ("a presentation", _ASK),
    "__properties_version1.0": ("an Outlook message", "save its attachment, and use that"),
}
_BY_MEMBER = {
    "word/document.xml": ("a Word document", _ASK),
    "ppt/presentation.xml": ("a presentation", _ASK),
    "index/document.iwa": ("a file of Apple's Numbers or Pages", "export it as .xlsx"),
}
_MARKUP = re.compile(
    rb"\s*(?:<(?:!doctype|!--|\?xml|html|head|meta|style|body|div|table)|mime-version:)", re.IGNORECASE
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_CONTROLS_IN_TEXT = 0.03  # at most; of random bytes, 8% are such


def refuse_by_start(start: bytes, name: str, *, has_encoding: bool) -> None:
    if _MARKUP.match(start.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16).replace(b"\0", b"")):
        raise AssayError(f"{name} is a web page (HTML) or XML, whatever its name says", _SAVE)
    for pattern, kind, remedy in _BY_START:
        if re.match(pattern, start, re.DOTALL):
            raise _no_sheet(name, kind, remedy)
    if not has_encoding and not start.startswith((ZIP, COMPOUND, *UTF16_MARKS)) and _is_binary(start):
        raise AssayError(f"{name} is binary data: it is damaged, or not a workbook or text", "get it again")


def refuse_compound(contents: bytes, name: str) -> None:
    """This is for a file that could not be read: a workbook may well have a document embedded in it."""
    for stream, (kind, remedy) in _BY_STREAM.items():
        if stream.encode("utf-16-le") in contents:
            raise _no_sheet(name, kind, remedy)


def refuse_archive(archive: ZipFile, name: str) -> None:
    members = {member.lower().replace("\\", "/") for member in archive.namelist()}
    for member in members & _BY_MEMBER.keys():
        raise _no_sheet(name, *_BY_MEMBER[member])
    if not _has_a_workbook(members):
        raise _no_sheet(name, "a zip archive", _UNPACK)
    if "mimetype" in archive.namelist() and not archive.getinfo("mimetype").flag_bits & 1:
        with archive.open("mimetype") as stream:
            if b"spreadsheet" not in stream.read(100):
                raise _no_sheet(name, "a text document or a presentation", _ASK)


def _has_a_workbook(members: Collection[str]) -> bool:
    return any(member in ("_rels/.rels", "content.xml", "mimetype") or member.startswith("xl/") for member in members)


def _is_binary(start: bytes) -> bool:
    texts = (start.decode(encoding, "replace") for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"))
    if any("\n" in text and "\ufffd" not in text[:-1] and not _CONTROL.search(text) for text in texts):
        return False  # it is text in a wide encoding, and another message says how to name that
    return len(_CONTROL.findall(start.decode("latin-1"))) > max(2, _CONTROLS_IN_TEXT * len(start))


def _no_sheet(name: str, kind: str, remedy: str) -> AssayError:
    return AssayError(f"{name} is {kind}, not a spreadsheet", remedy)
