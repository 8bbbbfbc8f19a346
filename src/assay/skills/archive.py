"""The .skill format: one folder with a manifest, in a zip whose every byte follows from the files."""

import io
import json
import re
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError
from assay.skills.findings import (
    LIMITS,
    MAX_BYTES,
    MAX_FILES,
    ReadBudget,
    SkillFinding,
    SkillFindingKind,
    UnreadableSkillError,
    bad_member,
)

FORMAT = 1
MANIFEST = "assay-manifest.json"
MAX_PATH = 240
_OVERHEAD = 8 << 20  # the headers and the manifest of the most files with the longest names
MAX_ARCHIVE = MAX_BYTES + _OVERHEAD
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)

_LOCAL = b"PK\x03\x04"
_CENTRAL = b"PK\x01\x02"
_END = b"PK\x05\x06"
_UNPORTABLE = re.compile(r"[\x00-\x1f\x7f\\:\ud800-\udfff]")


class _ManifestVersion(Struct, frozen=True):
    format: int


class Manifest(_ManifestVersion, frozen=True):
    name: str
    files: dict[str, str]  # each path below the skill's folder, with its SHA-256


def hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: sha256(files[path]).hexdigest() for path in sorted(files)}


def build(name: str, files: Mapping[str, bytes]) -> bytes:
    manifest = json.dumps(msgspec.to_builtins(Manifest(FORMAT, name, hashes(files))), indent=2, ensure_ascii=False)
    members = {**files, MANIFEST: f"{manifest}\n".encode()}
    return _zip([(f"{name}/{path}".encode(), members[path]) for path in sorted(members)])


def _zip(members: list[tuple[bytes, bytes]]) -> bytes:
    """Writes its own headers, uncompressed: neither zipfile nor zlib promises the same bytes in its next release."""
    body = bytearray()
    index = bytearray()
    for path, contents in members:
        mode = stat.S_IFREG | (0o755 if contents.startswith(b"#!") else 0o644)
        size = len(contents)
        # Needs zip 2.0; UTF-8 names; stored; at midnight on 1980-01-01.
        header = struct.pack("<5H3I2H", 20, 0x800, 0, 0, 0x21, zlib.crc32(contents), size, size, len(path), 0)
        index += _CENTRAL + b"\x14\x03" + header + struct.pack("<3H2I", 0, 0, 0, mode << 16, len(body)) + path
        body += _LOCAL + header + path + contents
    return bytes(
        body + index + _END + struct.pack("<4H2IH", 0, 0, len(members), len(members), len(index), len(body), 0)
    )


def path_faults(paths: Iterable[str], most: int = MAX_PATH) -> Iterator[SkillFinding]:
    """Reports the paths that would unpack outside the folder, or onto each other, on some system."""
    folded = [(path, unicodedata.normalize("NFC", path).casefold()) for path in paths]
    taken = {key[: slash.start()] for _, key in folded for slash in re.finditer("/", key[:most])}
    for path, key in folded:
        if any(not part.strip(". ") for part in path.split("/")):
            yield bad_member(path, "its path names no file within the skill's folder")
        elif _UNPORTABLE.search(path) or len(path) > most:
            yield bad_member(path, "its path is too long, or has a character that is not portable")
        elif key in taken:
            yield bad_member(path, "its path is there twice, letter case aside")
        taken.add(key)


def open_zip(contents: bytes, name: str, budget: ReadBudget) -> zipfile.ZipFile:
    """Opens any zip that is safe to read. Raises one of ZIP_ERRORS for a damaged one."""
    if contents.count(_CENTRAL) > 2 * MAX_FILES:  # merely listing a million members takes seconds
        raise UnreadableSkillError(name, SkillFindingKind.TOO_LARGE, f"it has more than {LIMITS}")
    archive = zipfile.ZipFile(io.BytesIO(contents))
    members = archive.infolist()
    budget.spend(name, sum(max(info.file_size, info.compress_size) for info in members), len(members))
    # zipfile sets no bound on what the other methods put out.
    if any(
        info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in members
    ):
        raise UnreadableSkillError(
            name, SkillFindingKind.UNREADABLE, "it is encrypted, or compressed otherwise than by deflate"
        )
    return archive


def read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as stream:
        return stream.read(info.file_size + 1)  # with no size, it inflates everything before it looks at the header's


def unpack(contents: bytes) -> tuple[str, dict[str, bytes], list[SkillFinding]]:
    """Returns the skill's name, its files, and how the archive differs from one that `build` makes."""
    if len(contents) > MAX_ARCHIVE:
        raise UnreadableSkillError("", SkillFindingKind.TOO_LARGE, f"it has more than {LIMITS}")
    budget = ReadBudget()
    budget.spend("", -_OVERHEAD, -1)
    try:
        archive = open_zip(contents, "", budget)
    except ZIP_ERRORS:
        raise UnreadableSkillError("", SkillFindingKind.ARCHIVE, "it is not a zip, or is cut short") from None
    findings = list(path_faults((info.orig_filename for info in archive.infolist()), 2 * MAX_PATH))
    members = {}
    for info in archive.infolist():
        if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
            findings.append(bad_member(info.filename, "it is a link, or otherwise no plain file"))
        try:
            members[info.filename] = read_member(archive, info)
        except ZIP_ERRORS:
            findings.append(bad_member(info.filename, "it is changed or damaged: its zip checks fail"))
    if findings:
        return "", {}, findings
    manifest = _manifest(members)
    folder = f"{manifest.name}/"
    files = {path.removeprefix(folder): data for path, data in members.items() if path.startswith(folder)}
    del files[MANIFEST]
    findings += [bad_member(path, "it was added") for path in members if not path.startswith(folder)]
    findings += _differences(manifest.files, hashes(files))
    if not findings and build(manifest.name, files) != contents:
        findings.append(
            SkillFinding("", 0, SkillFindingKind.ARCHIVE, "its files match, but it has extra bytes or was zipped again")
        )
    return manifest.name, files, findings


def _manifest(members: Mapping[str, bytes]) -> Manifest:
    path = next((path for path in members if path.partition("/")[2] == MANIFEST), None)
    if path is None:
        raise UnreadableSkillError(MANIFEST, SkillFindingKind.ARCHIVE, "it is missing")
    try:
        if (version := msgspec.json.decode(members[path], type=_ManifestVersion).format) > FORMAT:
            raise AssayError(f"the archive has format {version}, and this Assay reads {FORMAT}", "upgrade Assay")
        manifest = msgspec.json.decode(members[path], type=Manifest)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        raise UnreadableSkillError(MANIFEST, SkillFindingKind.ARCHIVE, "it is not a manifest") from None
    if path != f"{manifest.name}/{MANIFEST}" or len(manifest.files) > MAX_FILES:
        raise UnreadableSkillError(MANIFEST, SkillFindingKind.ARCHIVE, "it is not this folder's manifest")
    return manifest


def _differences(listed: Mapping[str, str], actual: Mapping[str, str]) -> Iterator[SkillFinding]:
    for path in listed.keys() | actual.keys():
        if path not in actual:
            yield bad_member(path, "it is missing")
        elif path not in listed:
            yield bad_member(path, "it was added")
        elif listed[path] != actual[path]:
            yield bad_member(path, "it was changed: its hash is not the manifest's")
