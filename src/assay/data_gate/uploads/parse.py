"""From an uploaded file to its result, with local rules and what is on record. Nothing here writes."""

import threading
from pathlib import Path

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import Aliases, AnswerStore, SheetAnswers, Trouble, Upload
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import read_tables
from assay.data_gate.profiles.plan import ProfilePlan, load_plans
from assay.data_gate.readers import SUFFIXES, tabs_of
from assay.data_gate.readers.grid import UTF16_MARKS
from assay.data_gate.results.result import SheetResult
from assay.data_gate.sheet import Sheet
from assay.project.bulk import in_bulk
from assay.project.config import read_config
from assay.project.root import Project
from assay.project.server_config import TeamConfig

READABLE = (*SUFFIXES, ".txt")
ENCODINGS = {
    "gb18030": "Simplified Chinese (GBK, GB18030)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (EUC-KR)",
    "utf-16": "Unicode Text (UTF-16)",
}
MOST_KEPT = 4  # parses; one of 100,000 rows takes tens of megabytes


class TroubleError(AssayError):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.message, trouble.remedy)
        self.trouble = trouble


class Parsed:
    """Requests share it, so that turning a page does not read the file again."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._lock = threading.Lock()
        self._latest: tuple[tuple[SheetAnswers, Aliases], SheetResult] | None = None

    def result(self, store: AnswerStore) -> SheetResult:
        seen = self._sheet.seen
        said = record, aliases = store.get(SheetAnswers, seen.hash), store.get(Aliases, seen.plan.name)
        with self._lock, in_bulk():
            if self._latest is None or self._latest[0] != said:
                self._sheet.set_answers(record, aliases.by_id)
                self._latest = said, self._sheet.result()
            return self._latest[1]


_kept: dict[object, Parsed] = {}  # the one used last is last
_keeping = threading.Lock()


def file_of(project: Project, upload: Upload) -> Path:
    return project.state / "uploads" / f"{upload.id}{upload.suffix}"


def plans_of(project: Project) -> list[ProfilePlan]:
    setting = read_config(project.root, TeamConfig).server.profiles
    place = project.root / setting
    if not (any(place.glob("*.toml")) if place.is_dir() else place.exists()):
        remedy = f"put a profile for each kind of sheet in “{setting}” in {project.root}"
        raise AssayError("this project has no profile yet", f"{remedy}, or name their place in assay.toml")
    return load_plans(place)


def parsed(project: Project, upload: Upload) -> Parsed:
    file = file_of(project, upload)
    if upload.suffix not in READABLE:
        raise TroubleError(Trouble("this is not a spreadsheet", "save it as .xlsx or .csv, and upload that"))
    if not file.is_file():
        raise TroubleError(Trouble("the file is not on this server", "upload it again"))
    try:
        plans = plans_of(project)
    except AssayError as error:
        raise TroubleError(Trouble(error.message, "ask an administrator to put the profiles right")) from None
    plans = [one for one in plans if one.name == upload.manner.profile] or plans
    key = (file, upload.manner, *(one.digest for one in plans))
    found = _kept.get(key) or _parse(file, upload, plans)
    with _keeping:
        _kept.pop(key, None)
        _kept[key] = found
        for old in list(_kept)[:-MOST_KEPT]:
            del _kept[old]
    return found


def _parse(file: Path, upload: Upload, plans: list[ProfilePlan]) -> Parsed:
    try:
        with in_bulk():
            table, *others = read_tables(file, plans, upload.manner.tab or None, _encoding(file, upload))
            seen = Observations(table)
    except AssayError as error:
        raise TroubleError(_for_a_clerk(error, file, upload, plans)) from None
    if others:
        advice = "choose the worksheet to read, and upload the file again for each of the others"
        raise TroubleError(Trouble("several of its worksheets fit", advice, "tab", tabs_in(file)))
    if not seen.lines[0] and not seen.unread:
        raise TroubleError(Trouble("there are no rows below the headings", "check that it is the right file"))
    return Parsed(Sheet(upload.name, seen, rules=True, batch=upload.batch))


def _encoding(file: Path, upload: Upload) -> str | None:
    """Excel's "Unicode Text" names its own in its first bytes. Any other is asked for, never guessed."""
    with file.open("rb") as stream:
        is_marked = stream.read(2) in UTF16_MARKS
    return upload.manner.encoding or ("utf-16" if is_marked else None)


def _for_a_clerk(error: AssayError, file: Path, upload: Upload, plans: list[ProfilePlan]) -> Trouble:
    """Where the remedy is a flag, the page asks for the flag's value."""
    message = error.message.replace(str(file), file.name).replace(file.name, "the file")
    remedy = error.remedy
    if "--encoding" in remedy:
        message = "the file is not text in " + (
            "that encoding" if upload.manner.encoding else "the usual encoding, UTF-8"
        )
        return Trouble(message, "choose the language that it was saved in", "encoding", tuple(ENCODINGS))
    if ": missing column" in message:
        advice = "check that it is the right file, and its headings; for a new kind of sheet, ask an administrator"
        nearest = message.partition(": missing ")[2]
        if upload.manner.encoding:  # the wrong one garbles the headings
            message = f"it fits no profile in that encoding: it lacks the {nearest}"
            return Trouble(message, "if it is the right file, choose another language", "encoding", tuple(ENCODINGS))
        return _or_another_tab(Trouble(f"it fits no profile: it lacks the {nearest}", advice), file, upload)
    if "--profile" in remedy:
        names = tuple(one.name for one in plans)
        return Trouble(message, "choose the kind of sheet that it is", "profile", names)
    if "--sheet" in remedy:
        return _or_another_tab(Trouble(message, "open it, and check its worksheets"), file, upload, is_the_cause=True)
    return Trouble(message, f"{remedy}; then upload it again" if "profile" not in remedy else "ask an administrator")


def _or_another_tab(trouble: Trouble, file: Path, upload: Upload, *, is_the_cause: bool = False) -> Trouble:
    if tabs := tabs_in(file) if is_the_cause or upload.manner.tab else ():
        return Trouble(trouble.message, "choose the worksheet to read", "tab", tabs)
    return trouble


def tabs_in(file: Path) -> tuple[str, ...]:
    try:
        return tuple(one.name for one in tabs_of(file, None, None) if one.name and not one.is_hidden)
    except AssayError:
        return ()
