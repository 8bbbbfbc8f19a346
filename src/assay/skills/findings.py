"""Why a skill is refused, and how large one may be."""

from enum import StrEnum

from msgspec import Struct

MAX_BYTES = 32 << 20
MAX_FILES = 2_000
MAX_DEPTH = 3  # of archives within a skill
LIMITS = f"{MAX_FILES:,} files or {MAX_BYTES >> 20} MiB"


class SkillFindingKind(StrEnum):
    SECRET = "secret"
    PERSONAL_DATA = "personal_data"
    PRODUCTION_URL = "production_url"
    CATALOGUE = "catalogue"
    UNREADABLE = "unreadable"
    FORMAT = "format"
    MEMBER = "member"
    ARCHIVE = "archive"
    TOO_LARGE = "too_large"


REMEDIES = {
    SkillFindingKind.SECRET: "take the secret out, or write a placeholder such as <your key>",
    SkillFindingKind.PERSONAL_DATA: "write a placeholder such as <phone>, or an address at example.com",
    SkillFindingKind.PRODUCTION_URL: "use example.com, a .test name, or a placeholder such as https://<host>/",
    SkillFindingKind.CATALOGUE: "invent the examples; a request carries the real candidates",
    SkillFindingKind.UNREADABLE: "unpack that file into the skill's folder, or leave it out",
    SkillFindingKind.FORMAT: "correct SKILL.md, following the Agent Skills specification",
    SkillFindingKind.MEMBER: "pack the skill again from its source, with plain files under portable names",
    SkillFindingKind.ARCHIVE: "get the archive again, or rebuild it with assay skill pack",
    SkillFindingKind.TOO_LARGE: "leave the large files out",
}


class SkillFinding(Struct, frozen=True, order=True):
    """A finding never holds the value that was found."""

    file: str  # empty for the whole; OUTER!INNER within an archive
    line: int  # 0 where there are no lines
    kind: SkillFindingKind
    what: str


def bad_member(path: str, what: str) -> SkillFinding:
    return SkillFinding(path, 0, SkillFindingKind.MEMBER, what)


class UnreadableSkillError(Exception):
    """A finding after which the file cannot be read any further."""

    def __init__(self, file: str, kind: SkillFindingKind, what: str, line: int = 0) -> None:
        self.finding = SkillFinding(file, line, kind, what)


class ReadBudget:
    """Counts what may still be read. It is spent before the reading, so a zip bomb is never unpacked."""

    def __init__(self) -> None:
        self.bytes = MAX_BYTES
        self.files = MAX_FILES

    def spend(self, file: str, size: int, files: int = 1) -> None:
        self.bytes -= size
        self.files -= files
        if self.bytes < 0 or self.files < 0:
            raise UnreadableSkillError(file, SkillFindingKind.TOO_LARGE, f"unpacked, the skill has more than {LIMITS}")
