"""Extracts the text in a file, whatever its encoding and whatever it is packed in."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from assay.skills.archive import ZIP_ERRORS, open_zip, read_member
from assay.skills.findings import MAX_DEPTH, ReadBudget, SkillFindingKind, UnreadableSkillError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_COMPRESSED: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# 7z, RAR, Zstandard, LZ4, compress, Cabinet, Parquet.
_CLOSED = re.compile(rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|\x1f\x9d|MSCF\0|PAR1\x15")
_PDF_STREAM = re.compile(rb"(?<!end)stream\r?\n")
# Shorter runs turn up in any compressed image.
_RUN = re.compile(r"[^\x00-\x08\x0b-\x1f\x7f\ufffd]{10,}")
_WIDE_RUN = re.compile(rb"(?:[\t\n\r -~]\0){10,}")
_ESCAPE = re.compile(r"\\u(?!000[aA]|[dD][89a-fA-F])([0-9a-fA-F]{4})")


class SkillText(NamedTuple):
    file: str
    text: str
    has_lines: bool


def texts_in(file: str, contents: bytes, budget: ReadBudget, depth: int = 0) -> Iterator[SkillText]:
    """Yields at least one text for the file, and for every file within it."""
    try:
        inner = _inside(file, contents, budget)
    except (*ZIP_ERRORS, tarfile.TarError, lzma.LZMAError):
        raise UnreadableSkillError(file, SkillFindingKind.UNREADABLE, "it is a damaged archive") from None
    if inner and depth == MAX_DEPTH:
        raise UnreadableSkillError(file, SkillFindingKind.UNREADABLE, f"archives nest more than {MAX_DEPTH} deep")
    for name, data in inner:
        yield from texts_in(f"{file}!{name}" if name else file, data, budget, depth + 1)
    decodings = [("", False)] if _is_tar(contents) else _decodings(contents)
    yield from (SkillText(file, text, has_lines) for text, has_lines in decodings)


def normalize(text: str) -> str:
    """Removes JSON's escapes, full-width forms and padding. The lines stay the same."""
    text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text).replace("\\/", "/").replace('\\"', '"')
    return re.sub(r"[ \t]{2,}|\t(?=[=:\"'])|(?<=[=:])\t", " ", unicodedata.normalize("NFKC", text))


def _is_tar(contents: bytes) -> bool:
    return contents[257:263] in (b"ustar\0", b"ustar ") and b"\0" in contents[:257]


def _inside(file: str, contents: bytes, budget: ReadBudget) -> list[tuple[str, bytes]]:
    if _CLOSED.match(contents):
        raise UnreadableSkillError(
            file, SkillFindingKind.UNREADABLE, "it is compressed in a format that cannot be searched"
        )
    for magic, open_ in _COMPRESSED.items():
        if re.match(magic, contents):
            data = open_(io.BytesIO(contents)).read(max(budget.bytes, 0) + 1)
            budget.spend(file, len(data))
            return [("", data)]
    if _is_tar(contents):
        return list(_tar_members(file, contents, budget))
    if contents.startswith(b"%PDF-"):
        return [("", b"\0".join(_pdf_streams(file, contents, budget)))]
    if contents.startswith(b"PK\x03\x04") or (b"PK\x03\x04" in contents and zipfile.is_zipfile(io.BytesIO(contents))):
        archive = open_zip(contents, file, budget)
        return [(info.filename, read_member(archive, info)) for info in archive.infolist()]
    return []


def _tar_members(file: str, contents: bytes, budget: ReadBudget) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(contents), mode="r:") as archive:
        for info in archive:
            budget.spend(file, max(info.size, 0))
            stream = archive.extractfile(info) if info.isfile() else None
            yield info.name, stream.read() if stream else b""


def _pdf_streams(file: str, contents: bytes, budget: ReadBudget) -> Iterator[bytes]:
    if re.search(rb"/Encrypt\s*(?:\d|<<)", contents):
        raise UnreadableSkillError(file, SkillFindingKind.UNREADABLE, "it is an encrypted PDF")
    for part in _PDF_STREAM.split(contents)[1:]:
        with contextlib.suppress(zlib.error):  # not deflated, so it is searched as it stands
            data = zlib.decompressobj().decompress(part, max(budget.bytes, 0) + 1)
            budget.spend(file, len(data), files=0)
            yield data


def _decodings(contents: bytes) -> Iterator[tuple[str, bool]]:
    encoding = next((name for mark, name in _MARKS.items() if contents.startswith(mark)), None)
    if encoding:
        yield contents.decode(encoding, "replace"), True
    text = contents.decode("utf-8-sig", "replace")
    if "\0" in text:
        yield "\n".join(_RUN.findall(text)), False
        if not encoding:  # UTF-16 with no mark, in either byte order
            yield b"\n".join(_WIDE_RUN.findall(contents + b"\0")).replace(b"\0", b"").decode(), False
        return
    yield text, True
    if "\ufffd" in text:
        yield contents.decode("gb18030", "replace"), True
