"""Checks and writes the files for results and requests, which never replace an input."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from assay.core.errors import AssayError
from assay.data_gate.answers.protocol import RecoveryRequest
from assay.data_gate.readers import SUFFIXES
from assay.data_gate.results.exports import WRITERS, export
from assay.data_gate.results.result import SheetResult
from assay.project.files import check_writable, put


def check_apart(target: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        if target.resolve() == source.resolve() or (target.exists() and source.exists() and target.samefile(source)):
            raise AssayError(f"{target} is also {source.name}, and Assay never writes an input", "choose another name")


def check_export(target: Path, place: Path, inputs: Iterable[Path]) -> None:
    """For a folder of sheets, a name with no ending is a folder of CSV files."""
    check_apart(target, [place, *inputs])
    if target.suffix.lower() not in WRITERS and not (place.is_dir() and (target.is_dir() or not target.suffix)):
        raise AssayError(f"-o {target.name}: Assay does not write that kind of file", f"end it in {', '.join(WRITERS)}")
    check_writable(target if target.suffix.lower() in WRITERS else target / "result.csv")


def write_export(results: Sequence[SheetResult], target: Path, *, is_folder: bool) -> None:
    if target.suffix.lower() in WRITERS:
        export(results, target, name_sheets=is_folder or len(results) > 1)
    else:
        for result in results:
            export([result], target / f"{Path(result.sheet).name}.csv", name_sheets=False)


def check_requests(target: Path, place: Path, inputs: Iterable[Path]) -> None:
    check_apart(target, [place, *inputs])
    if target.suffix.lower() in (*SUFFIXES, ".toml"):
        raise AssayError(f"--tasks-out {target.name}: a request is JSON", "choose another name")
    check_writable(target / "request.json" if place.is_dir() else target)


def write_requests(requests: Sequence[RecoveryRequest], target: Path, *, is_folder: bool) -> list[Path]:
    """In a folder, each is named after its observations: a sheet's own name is not for the agent.

    A file takes the first. The next tab's request is written once that one is answered.
    """
    files = [target / f"{request.observation_hash[:16]}.json" for request in requests]
    if files and not is_folder:
        files = [target]
    for file, request in zip(files, requests, strict=False):
        put(file, msgspec.json.format(msgspec.json.encode(request)) + b"\n")
    return files
