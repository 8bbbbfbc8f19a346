"""Parses an uploaded file, and applies the local rules and stored answers. Nothing here writes."""

import threading
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import (
    Aliases,
    AnswerStore,
    SheetAnswers,
    Trouble,
    Upload,
    UploadedTab,
    UploadOptions,
)
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.summaries import observe
from assay.data_gate.parsing.table import tables_in, tabs_to_read
from assay.data_gate.partners.catalog import catalog_of
from assay.data_gate.partners.encodings import ENCODINGS
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers import SUFFIXES, tabs_of
from assay.data_gate.readers.grid import UTF16_MARKS, SheetError, Tab, titles_in
from assay.data_gate.results.result import SheetResult
from assay.data_gate.results.shared_keys import with_shared_keys
from assay.data_gate.review_queue import of_upload
from assay.data_gate.sheet import Sheet
from assay.data_gate.uploads import contents
from assay.judge.workspace import Workspace
from assay.project.gc_pause import gc_paused

READABLE = (*SUFFIXES, ".txt")
MAX_SIZE = 100 << 20  # of one file
MAX_CACHED = 4  # parses; one of 100,000 rows takes tens of megabytes
_SET_IT_UP = "say what its columns hold"
_GONE = Trouble("the file is not on this server", "upload it again")


class TroubleError(AssayError):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.message, trouble.remedy)
        self.trouble = trouble


class ParsedUpload:
    """Requests share a parsed upload, so that turning a page does not read the file again."""

    def __init__(self, sheets: Sequence[Sheet], tabs: tuple[UploadedTab, ...]) -> None:
        self._sheets = sheets
        self._tabs = tabs
        self._lock = threading.Lock()
        self._last: tuple[list[SheetResult], list[SheetResult]] = ([], [])

    def results(self, store: AnswerStore) -> list[SheetResult]:
        """Returns one for each tab that is read."""
        observed = [sheet.observations for sheet in self._sheets]
        records = [store.get(SheetAnswers, observations.hash) for observations in observed]
        aliases = {name: store.get(Aliases, name).by_id for name in {each.plan.name for each in observed}}
        with self._lock, gc_paused():
            for sheet, record in zip(self._sheets, records, strict=True):
                sheet.set_answers(record, aliases[sheet.observations.plan.name])
            apart = [sheet.result() for sheet in self._sheets]
            if apart != self._last[0]:
                together = with_shared_keys(apart, [sheet.answers for sheet in self._sheets]) if apart[1:] else apart
                self._last = (apart, together)
            return self._last[1]

    def tabs(self, results: Sequence[SheetResult]) -> tuple[UploadedTab, ...]:
        """Says what became of each tab, in the file's order."""
        rows = {result.observations.hash: len(result.view.units(0)) for result in results}
        return tuple(structs.replace(tab, rows=rows.get(tab.observation_hash, tab.rows)) for tab in self._tabs)


_cache: dict[tuple[object, ...], ParsedUpload] = {}  # the one used last is last
_cache_lock = threading.Lock()


def forget_parses(upload: Upload) -> None:
    with _cache_lock:
        for key in [key for key in _cache if key[0] == upload.id]:
            del _cache[key]


def parse_upload(workspace: Workspace, upload: Upload) -> ParsedUpload:
    if upload.suffix not in READABLE:
        raise TroubleError(Trouble("this is not a spreadsheet", "save it as .xlsx or .csv, and upload that"))
    if upload.size > MAX_SIZE and not contents.is_here(workspace, upload):
        raise TroubleError(Trouble(f"it is larger than {MAX_SIZE >> 20} MB", "split it, and upload the parts"))
    if not contents.is_here(workspace, upload):
        raise TroubleError(_GONE)
    plans = catalog_of(workspace).plans
    plans = [plan for plan in plans if plan.name == upload.options.profile] or plans
    key = (upload.id, upload.options, *((plan.digest, plan.renamed) for plan in plans))
    if (parsed := _cache.get(key)) is None:
        with contents.as_a_file(workspace, upload) as file:
            parsed = _parse(file, upload, plans)
    with _cache_lock:
        _cache.pop(key, None)
        _cache[key] = parsed
        for old in list(_cache)[:-MAX_CACHED]:
            del _cache[old]
    return parsed


def _parse(file: Path, upload: Upload, plans: list[ProfilePlan]) -> ParsedUpload:
    if not file.is_file():
        raise TroubleError(_GONE)
    try:
        with gc_paused():
            tabs = tabs_to_read(file, plans, upload.options.tab or None, encoding_of(file, upload))
            if not plans:
                raise TroubleError(Trouble("it is a new kind of sheet", _SET_IT_UP, "columns"))
            observed = observe(tables_in(tabs, plans, file.name, is_chosen=bool(upload.options.tab)))
    except TroubleError:
        raise
    except AssayError as error:
        raise TroubleError(_trouble_of(error, file, upload.options, plans)) from None
    if not any(observations.lines[0] or observations.unread for observations in observed):
        raise TroubleError(Trouble("there are no rows below the headings", "check that it is the right file"))
    names = [f"{upload.name}[{each.tab}]" for each in observed] if observed[1:] else [upload.name]
    sheets = [
        Sheet(name, each, rules=True, batch=upload.batch, place=of_upload(upload.id, at))
        for at, (name, each) in enumerate(zip(names, observed, strict=True))
    ]
    return ParsedUpload(sheets, tuple({tab.name: _fate_of(tab, observed) for tab in tabs}.values()))


def _fate_of(tab: Tab, observed: Sequence[Observations]) -> UploadedTab:
    name = tab.name or ""
    for observations in (each for each in observed if each.tab == tab.name):
        return UploadedTab(name=name, fate="read", observation_hash=observations.hash)
    if rows := sum(len(table.rows) for table in observed[0].unread if table.tab == tab.name):
        return UploadedTab(name=name, fate="unread", rows=rows)
    return UploadedTab(name=name, fate="other" if any(titles_in(tab.head())) else "empty")


def encoding_of(file: Path, upload: Upload) -> str | None:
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
        case SheetError(cause="missing_columns"):
            message = "it fits no profile in that encoding" if options.encoding else "it fits no profile"
            return Trouble(f"{message}: it lacks the {error.missing}", _SET_IT_UP, "columns")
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
