"""Reads CSV files and workbooks into grids of cells. No reader writes to its file."""

from pathlib import Path

from assay.core.errors import AssayError
from assay.data_gate.readers.grid import MAX_FILE, UTF16_MARKS, Tab
from assay.data_gate.readers.other_kinds import COMPOUND, ZIP, refuse_by_start
from assay.project.documents import contents_of

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*WORKBOOKS, ".csv", ".tsv")


def tabs_of(file: Path, sheet: str | None, encoding: str | None) -> list[Tab]:
    """Returns every tab, or just `sheet`. The contents decide the kind of file: programs call any kind .xls."""
    if file.is_file() and file.stat().st_size > MAX_FILE:
        raise AssayError(f"{file.name} is larger than {MAX_FILE >> 20} MiB", "split it")
    contents = contents_of(file, MAX_FILE)
    if not contents.strip():
        raise AssayError(f"{file.name} is empty", "get it again")
    start = contents[:1000]
    refuse_by_start(start, file.name, has_encoding=bool(encoding))
    is_text = b"\0" not in start or start.startswith(UTF16_MARKS) or encoding
    if start.startswith((ZIP, COMPOUND)) or (file.suffix.lower() in WORKBOOKS and not is_text):
        from assay.data_gate.readers import workbook

        return workbook.tabs(contents, file.name, sheet)
    from assay.data_gate.readers import delimited

    return delimited.tabs(contents, file.name, encoding)
