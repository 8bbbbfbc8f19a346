"""The page of a file that is not read yet. It asks for what would settle that: an encoding, headings or a profile."""

from typing import NamedTuple
from urllib.parse import unquote

from msgspec import structs
from starlette.responses import Response

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import Trouble, Upload
from assay.data_gate.parsing.headers import Header
from assay.data_gate.partners import renamings
from assay.data_gate.partners.encodings import ENCODINGS
from assay.data_gate.profiles.profile import Renaming
from assay.data_gate.readers.grid import token_of
from assay.data_gate.uploads import partners, storage
from assay.data_gate.uploads.views import OpenedUpload
from assay.server.page_request import PageRequest
from assay.server.sheets import profile_pages, words
from assay.server.sheets.lookup import find_uploads
from assay.server.urls import redirect

_EXAMPLES = 3


class FreeColumn(NamedTuple):
    title: str
    examples: list[str]


def show(request: PageRequest, sheet: OpenedUpload) -> Response:
    upload = sheet.upload
    trouble = sheet.trouble
    asks = trouble.asks if trouble else ""
    if trouble and asks == "columns":
        try:
            return _ask_about_columns(request, upload, trouble.message)
        except AssayError as error:
            trouble = Trouble(trouble.message, f"{error.message}: {error.remedy}")
    with request.acting() as directory:
        previews = partners.previews(upload, directory) if asks == "encoding" or upload.options.encoding else []
    return request.render("sheets/trouble.html", upload=upload, trouble=trouble, encodings=ENCODINGS, previews=previews)


def _ask_about_columns(request: PageRequest, upload: Upload, why: str) -> Response:
    with request.acting() as directory:
        sample = partners.sample(upload, directory)
        suggestion = renamings.suggestion_in(sample.tabs, partners.catalog(directory).plans)
    if suggestion:
        return _match_page(request, upload, suggestion[0], "")
    if not sample.has_rows:
        raise AssayError("Assay finds no headings with rows below them", "check that it is the right file")
    return profile_pages.propose(request, upload, sample, why)


def match(request: PageRequest) -> Response:
    upload, header = _header(request)
    return _match_page(request, upload, header, "") if header else redirect("/sheets/files", upload.id)


def confirm(request: PageRequest) -> Response:
    upload, header = _header(request)
    if header is None:  # someone else has confirmed them
        return _read(request, upload)
    titles = {header.titles[at] for at in renamings.free_columns(header)}
    chosen = _chosen(request, header)
    if not titles.issuperset(chosen.values()):
        return _match_page(request, upload, header, "Choose a column of this file for each one that is missing.")
    if len(set(chosen.values())) < len(chosen):
        return _match_page(request, upload, header, "One column is chosen twice. Each can stand for only one.")
    with request.acting() as directory:
        given = [Renaming(header.plan.name, name, title) for name, title in chosen.items()]
        partners.remember_headings(given, directory, is_confirmed=True)
    return _read(request, upload)


def _read(request: PageRequest, upload: Upload) -> Response:
    with request.acting() as directory:
        storage.read_again(upload, structs.replace(upload.options, profile=request.param("profile")), directory)
    return redirect("/sheets/files", upload.id)


def _header(request: PageRequest) -> tuple[Upload, Header | None]:
    """Finds the header to match with the profile that the request names, or else with the nearest."""
    with request.acting() as directory:
        upload = find_uploads(request, directory)[0].upload
        sample = partners.sample(upload, directory)
        plans = partners.catalog(directory).plans
    wanted = request.param("profile") or ("" if upload.trouble else upload.profile)
    headers = renamings.unmatched_headers(sample.tabs, [plan for plan in plans if wanted in ("", plan.name)])
    if headers and headers[0].columns:
        return upload, headers[0]
    header = sample.header_for(headers[0].plan) if headers else None
    return upload, None if header is None or header.is_whole else header


def _absent(header: Header) -> list[str]:
    return [name for name in header.plan.columns if name not in header.columns]


def _chosen(request: PageRequest, header: Header) -> dict[str, str]:
    return {name: unquote(request.param(f"column:{name}")) for name in _absent(header)}


def _match_page(request: PageRequest, upload: Upload, header: Header, problem: str) -> Response:
    plan = header.plan
    cells = renamings.cells_below(header)
    suggested = {name: header.titles[at] for name, at in renamings.likely_columns(header).items()}
    absent = _absent(header)
    return request.render(
        "sheets/match.html",
        422 if problem else 200,
        upload=upload,
        plan=plan,
        tab=header.tab.name,
        absent={name: words.title_of(name, plan.fields[name]) for name in absent},
        found=[header.titles[places[0]] for places in header.columns.values()],
        free=[
            FreeColumn(header.titles[at], list(dict.fromkeys(map(token_of, cells[at])))[:_EXAMPLES])
            for at in renamings.free_columns(header)
        ],
        suggested=suggested,
        chosen=_chosen(request, header) if problem else suggested,
        problem=problem,
    )
