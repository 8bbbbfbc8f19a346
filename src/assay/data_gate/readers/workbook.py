"""Reads xlsx, xls and ods through calamine, and xlsb with its help."""

import contextlib
import copy
import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache, partial
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from msgspec import structs
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.data_gate.readers import ods, other_kinds, xlsb, xlsx
from assay.data_gate.readers.grid import Grid, Rows, SheetError, Tab, check_area
from assay.data_gate.spelling import heading

MAX_UNPACKED = 2 << 30
MAX_RATIO = 100  # real workbooks unpack to 5 to 30 times their size
_SMALL = 32 << 20  # below this, the ratio does not matter
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_MANIFEST = "META-INF/manifest.xml"
_LOCKED_XLS = re.compile(rb"\x09\x08\x10\0\0\x06\x05\0.{12}(?:\x86\0\0\0)?\x2f\0", re.DOTALL)  # BOF, then FilePass
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    ExpatError,
    EOFError,
    LookupError,
    ValueError,
    struct.error,
    NotImplementedError,
)


def tabs(contents: bytes, name: str, wanted: str | None) -> list[Tab]:
    with _explaining(contents, name):
        archive = zipfile.ZipFile(io.BytesIO(contents)) if contents.startswith(b"PK") else None
        if archive:
            other_kinds.refuse_archive(archive, name)
            _refuse_a_bomb(archive, name, len(contents))
            _refuse_a_locked_ods(archive)
        book = CalamineWorkbook.from_filelike(io.BytesIO(contents))
        binary = xlsb.Book(archive, name) if archive and _is_xlsb(archive) else None
    sheets = {sheet.name: sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
    hidden = {title for title, sheet in sheets.items() if sheet.visible != SheetVisibleEnum.Visible and wanted is None}
    if wanted is not None and wanted in book.sheet_names:
        names = [wanted]
    else:
        names = [title for title in sheets if wanted is None or heading(title) == heading(wanted)]
    if hidden.issuperset(names):
        problem = "no visible sheet" if wanted is None else f"no sheet called {wanted!r}"
        raise SheetError(f"{name} has {problem}", f"choose with --sheet: {listed([*sheets], 20)}", "tab")

    @cache
    def grid(sheet: str) -> Grid:
        with _explaining(contents, name):
            if binary:
                return binary.grid(sheet)
            return _grid(book, _read_marks(contents, archive, name, sheet), name, sheet)

    def tab(sheet: str) -> Tab:
        return Tab(sheet, lambda: list(grid(sheet).rows), lambda _: grid(sheet), sheet in hidden)

    return list(map(tab, names))


def _is_xlsb(archive: zipfile.ZipFile) -> bool:
    return "content.xml" not in archive.namelist() and xlsx.workbook_part(archive).lower().endswith(".bin")


def _refuse_a_locked_ods(archive: zipfile.ZipFile) -> None:
    if _MANIFEST in archive.namelist() and b"encryption-data" in archive.read(_MANIFEST):
        raise PasswordError


def _read_marks(contents: bytes, archive: zipfile.ZipFile | None, name: str, sheet: str) -> Grid:
    if archive:
        read = ods.read_marks if "content.xml" in archive.namelist() else xlsx.read_marks
        return read(archive, sheet, name)
    from assay.data_gate.readers import xls

    return xls.read_marks(contents, sheet)


def _grid(book: CalamineWorkbook, marked: Grid, name: str, sheet: str) -> Grid:
    table = book.get_sheet_by_name(sheet)
    height, width = (last + 1 for last in table.end or (0, 0))
    check_area(name, height, width)
    rows: Rows = table.to_python(skip_empty_area=False)
    for (row, column), text in marked.texts.items():
        check_area(name, height := max(height, row + 1), width := max(width, column + 1))
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text
    return structs.replace(marked, rows=rows, merged=table.merged_cell_ranges or marked.merged)


def _refuse_a_bomb(archive: zipfile.ZipFile, name: str, packed: int) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > min(MAX_UNPACKED, max(_SMALL, MAX_RATIO * packed)):
        raise AssayError(
            f"{name} would unpack to {size >> 20:,} MiB, {size // packed:,} times its size: a zip bomb, or too large",
            f"the limits are {MAX_RATIO} times and {MAX_UNPACKED >> 30} GiB; save the table as CSV",
        )
    for member in archive.infolist():
        if member.flag_bits & 1:
            raise PasswordError
        # calamine does not stop at the declared size. Python does, and then finds that the checksum is wrong.
        with archive.open(_with_room(member)) as stream:
            unpacked = sum(map(len, iter(partial(stream.read, 1 << 20), b"")))
        if unpacked != member.file_size:
            raise zipfile.BadZipFile("a part is not of the size that it declares, as in a zip bomb")


def _with_room(member: zipfile.ZipInfo) -> zipfile.ZipInfo:
    """Lets one byte more through, so that a checksum which was made to fit the declared size fails too."""
    roomy = copy.copy(member)
    roomy.file_size += 1
    return roomy


@contextlib.contextmanager
def _explaining(contents: bytes, name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # calamine's panics and zipfile's unknown methods are damage too.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        if isinstance(error, PasswordError) or _ENCRYPTED in contents or _LOCKED_XLS.search(contents):
            raise AssayError(f"{name} is encrypted with a password", "save a copy without it") from None
        if contents.startswith(other_kinds.COMPOUND):
            other_kinds.refuse_compound(contents, name)
        raise AssayError(
            f"{name} is truncated, damaged or not a workbook: {str(error)[:200]}", "get it again"
        ) from None
