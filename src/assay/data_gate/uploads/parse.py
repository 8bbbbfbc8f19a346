"""Parses an uploaded file, and applies the local rules and stored answers. Nothing here writes."""

import threading
from pathlib import Path

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import Aliases, AnswerStore, SheetAnswers, Trouble, Upload, UploadOptions
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import read_tables
from assay.data_gate.profiles.plan import ProfilePlan, load_plans
from assay.data_gate.readers import SUFFIXES, tabs_of
from assay.data_gate.readers.grid import UTF16_MARKS, SheetError
from assay.data_gate.results.result import SheetResult
from assay.data_gate.sheet import Sheet
from assay.project.config import read_config
from assay.project.gc_pause import gc_paused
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
MAX_CACHED = 4  # parses; one of 100,000 rows takes tens of megabytes


class TroubleError(AssayError):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.message, trouble.remedy)
        self.trouble = trouble


class ParsedUpload:
    """Requests share a parsed upload, so that turning a page does not read the file again."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._lock = threading.Lock()

    def result(self, store: AnswerStore) -> SheetResult:
        observations = self._sheet.observations
        record = store.get(SheetAnswers, observations.hash)
        aliases = store.get(Aliases, observations.plan.name)
        with self._lock, gc_paused():
            self._sheet.set_answers(record, aliases.by_id)
            return self._sheet.result()


_cache: dict[object, ParsedUpload] = {}  # the one used last is last
_cache_lock = threading.Lock()


def file_of(project: Project, upload: Upload) -> Path:
    return project.state / "uploads" / f"{upload.id}{upload.suffix}"


def plans_of(project: Project) -> list[ProfilePlan]:
    setting = read_config(project.root, TeamConfig).server.profiles
    place = project.root / setting
    if not (any(place.glob("*.toml")) if place.is_dir() else place.exists()):
        remedy = f"put a profile for each kind of sheet in “{setting}” in {project.root}"
        raise AssayError("this project has no profile yet", f"{remedy}, or name their place in assay.toml")
    return load_plans(place)


def parse_upload(project: Project, upload: Upload) -> ParsedUpload:
    file = file_of(project, upload)
    if upload.suffix not in READABLE:
        raise TroubleError(Trouble("this is not a spreadsheet", "save it as .xlsx or .csv, and upload that"))
    if not file.is_file():
        raise TroubleError(Trouble("the file is not on this server", "upload it again"))
    try:
        plans = plans_of(project)
    except AssayError as error:
        raise TroubleError(Trouble(error.message, "ask an administrator to put the profiles right")) from None
    plans = [plan for plan in plans if plan.name == upload.options.profile] or plans
    key = (file, upload.options, *(plan.digest for plan in plans))
    sheet = _cache.get(key) or _parse(file, upload, plans)
    with _cache_lock:
        _cache.pop(key, None)
        _cache[key] = sheet
        for old in list(_cache)[:-MAX_CACHED]:
            del _cache[old]
    return sheet


def _parse(file: Path, upload: Upload, plans: list[ProfilePlan]) -> ParsedUpload:
    try:
        with gc_paused():
            table, *others = read_tables(file, plans, upload.options.tab or None, _encoding(file, upload))
            observations = Observations(table)
    except AssayError as error:
        raise TroubleError(_trouble_of(error, file, upload.options, plans)) from None
    if others:
        advice = "choose the worksheet to read, and upload the file again for each of the others"
        raise TroubleError(Trouble("several of its worksheets fit", advice, "tab", _tabs_in(file)))
    if not observations.lines[0] and not observations.unread:
        raise TroubleError(Trouble("there are no rows below the headings", "check that it is the right file"))
    return ParsedUpload(Sheet(upload.name, observations, rules=True, batch=upload.batch))


def _encoding(file: Path, upload: Upload) -> str | None:
    """Excel's "Unicode Text" names its own in its first bytes. Any other is asked for, never guessed."""
    with file.open("rb") as stream:
        is_marked = stream.read(2) in UTF16_MARKS
    return upload.options.encoding or ("utf-16" if is_marked else None)


def _trouble_of(error: AssayError, file: Path, options: UploadOptions, plans: list[ProfilePlan]) -> Trouble:
    """Rewords an error for the page. Where its remedy is a flag, the page asks for the flag's value."""
    message = error.message.replace(str(file), file.name).replace(file.name, "the file")
    match error:
        case SheetError(cause="encoding"):
            which = "that encoding" if options.encoding else "the usual encoding, UTF-8"
            message = f"the file is not text in {which}"
            return Trouble(message, "choose the language that it was saved in", "encoding", tuple(ENCODINGS))
        case SheetError(cause="missing_columns") if options.encoding:  # the wrong one garbles the headings
            message = f"it fits no profile in that encoding: it lacks the {error.missing}"
            return Trouble(message, "if it is the right file, choose another language", "encoding", tuple(ENCODINGS))
        case SheetError(cause="missing_columns"):
            message = f"it fits no profile: it lacks the {error.missing}"
            advice = "check that it is the right file, and its headings; for a new kind of sheet, ask an administrator"
            return _ask_for_a_tab(message, _tabs_in(file) if options.tab else ()) or Trouble(message, advice)
        case SheetError(cause="several_profiles"):
            names = tuple(plan.name for plan in plans)
            return Trouble(message, "choose the kind of sheet that it is", "profile", names)
        case SheetError(cause="tab"):
            return _ask_for_a_tab(message, _tabs_in(file)) or Trouble(message, "open it, and check its worksheets")
        case SheetError(cause="ignored_column"):
            return Trouble(message, "ask an administrator")
    return Trouble(message, f"{error.remedy}; then upload it again")


def _ask_for_a_tab(message: str, tabs: tuple[str, ...]) -> Trouble | None:
    return Trouble(message, "choose the worksheet to read", "tab", tabs) if tabs else None


def _tabs_in(file: Path) -> tuple[str, ...]:
    try:
        return tuple(tab.name for tab in tabs_of(file, None, None) if tab.name and not tab.is_hidden)
    except AssayError:
        return ()
