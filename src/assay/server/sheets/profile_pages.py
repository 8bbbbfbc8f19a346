"""The pages that make, list, correct and remove profiles."""

import contextlib
from pathlib import Path

from msgspec import structs
from starlette.responses import Response

from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.data_gate.answers.stored import Upload
from assay.data_gate.partners.draft import draft
from assay.data_gate.partners.encodings import ENCODINGS
from assay.data_gate.partners.form import ProfileForm, form_of
from assay.data_gate.partners.renamings import group_of
from assay.data_gate.partners.sample import MAX_ROWS, Sample
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.spelling import heading
from assay.data_gate.uploads import partners, storage
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest
from assay.server.sheets.download import attachment
from assay.server.sheets.lookup import find_uploads, number_or_zero
from assay.server.sheets.profile_form import KINDS, MAX_COLUMNS, form_in, named, try_out
from assay.server.urls import redirect


def set_up(request: PageRequest) -> Response:
    with request.acting() as directory:
        upload = find_uploads(request, directory)[0].upload
        sample = partners.sample(upload, directory)
    return propose(request, upload, sample, "")


def propose(request: PageRequest, upload: Upload, sample: Sample, why: str) -> Response:
    if len(sample.titles) > MAX_COLUMNS:
        remedy = "ask an administrator to write its profile, or delete the columns that you do not need"
        raise HttpError(422, f"this sheet has more than {MAX_COLUMNS} columns, too many to set up here", remedy)
    return _page(request, draft(sample), upload, sample, why=why)


def create(request: PageRequest) -> Response:
    form = form_in(request)
    with request.acting() as directory:
        upload = find_uploads(request, directory)[0].upload
        sample = partners.sample(upload, directory)
        problem = _save(request, form, sample, 0, directory)
        if problem is None:
            storage.read_again(upload, structs.replace(upload.options, profile=form.name), directory)
            return redirect("/sheets/files", upload.id)
    return _page(request, form, upload, sample, problem=problem)


def listing(request: PageRequest) -> Response:
    with request.acting() as directory:
        catalog = partners.catalog(directory)
    return request.render("sheets/profiles.html", catalog=catalog, group_of=group_of, saved=request.param("saved"))


def edit(request: PageRequest) -> Response:
    with request.acting() as directory:
        plan, revision = _saved(request, directory)
        upload, sample = _latest(plan, directory)
    form = form_of(plan)
    columns = list(form.columns)
    if sample:  # a column that is left out starts from its proposal, and a new one is offered
        kept = {heading(column.title) for column in columns if column.is_kept}
        kept |= {heading(renaming.title) for renaming in plan.renamed}
        others = {heading(column.title): column for column in columns if not column.is_kept}
        others |= {heading(column.title): column for column in draft(sample).columns}
        columns = [column for column in columns if column.is_kept]
        columns += [structs.replace(each, name="", is_kept=False) for key, each in others.items() if key not in kept]
    form = structs.replace(form, columns=named(columns[:MAX_COLUMNS]))
    return _page(request, form, upload, sample, plan=plan, revision=revision)


def update(request: PageRequest) -> Response:
    revision = max(1, number_or_zero(request, "revision"))
    with request.acting() as directory:
        plan, _ = _saved(request, directory)
        form = structs.replace(form_in(request), name=plan.name)
        if (problem := _save(request, form, None, revision, directory)) is None:
            return redirect("/sheets/profiles", saved=plan.name)
        upload, sample = _latest(plan, directory)
    return _page(request, form, upload, sample, plan=plan, revision=revision, problem=problem)


def download(request: PageRequest) -> Response:
    with request.acting() as directory:
        plan, _ = _saved(request, directory)
    return Response(plan.text, 200, {"content-disposition": attachment(f"{plan.name}.toml")}, "application/toml")


def remove(request: PageRequest) -> Response:
    with request.acting() as directory:
        partners.remove_profile(request.param("profile"), directory)
    return redirect("/sheets/profiles")


def forget(request: PageRequest) -> Response:
    with request.acting() as directory:
        every = (renaming for plan in partners.catalog(directory).plans for renaming in plan.renamed)
        given = [renaming for renaming in every if group_of(renaming) == request.param("group")]
        partners.remember_headings(given, directory, is_confirmed=False)
    return redirect("/sheets/profiles")


def _saved(request: PageRequest, directory: Path) -> tuple[ProfilePlan, int]:
    catalog = partners.catalog(directory)
    plan = catalog.named(request.param("profile"))
    if plan is None or plan.name not in catalog.saved:
        raise HttpError(404, "no profile of that name was made here", "see Profiles, under Sheets")
    return plan, catalog.saved[plan.name].revision


def _latest(plan: ProfilePlan, directory: Path) -> tuple[Upload | None, Sample | None]:
    if upload := partners.latest_upload(plan.name, directory):
        with contextlib.suppress(AssayError):
            return upload, partners.sample(upload, directory)
    return None, None


def _save(request: PageRequest, form: ProfileForm, sample: Sample | None, revision: int, directory: Path) -> str | None:
    """Returns None once it is saved. Otherwise it returns why not, or "" if the person only asked for a count."""
    if request.param("do") == "count":
        return ""
    mistaken = ["the name"] if form.name_problem else []
    mistaken += (f"“{column.title}”" for column in form.columns if column.is_kept and column.problem)
    if mistaken:
        return f"check {listed(mistaken, 5)} below"
    try:
        plan = form.plan()
        if sample:
            sample.tables(plan)
        partners.save_profile(plan, revision, directory)
    except AssayError as error:
        return "; ".join(filter(None, (error.message, error.remedy)))
    return None


def _page(
    request: PageRequest,
    form: ProfileForm,
    upload: Upload | None,
    sample: Sample | None,
    *,
    plan: ProfilePlan | None = None,
    revision: int = 0,
    problem: str = "",
    why: str = "",
) -> Response:
    with request.acting() as directory:
        profiles = [] if plan else [other.name for other in partners.catalog(directory).plans]
        previews = partners.previews(upload, directory) if upload and upload.options.encoding and not plan else []
    return request.render(
        "sheets/profile.html",
        422 if problem else 200,
        form=form,
        trial=try_out(form, sample, plan.renamed if plan else ()),
        upload=upload,
        tabs=[tab.name for tab in sample.tabs if tab.name] if sample else [],
        revision=revision,
        problem=problem,
        why=why,
        profiles=profiles,
        previews=previews,
        encodings=ENCODINGS,
        kinds=KINDS,
        max_rows=MAX_ROWS,
    )
