"""Recovering a sheet, or a folder of them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.data_gate import intake
from assay.data_gate.models import Model, model_named
from assay.data_gate.models.consultation import Consultation
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.profiles.plan import SCHEMAS, ProfilePlan, load_plans
from assay.data_gate.recovery_run import Elsewhere, PatchSet, Recovery, RecoveryRun
from assay.data_gate.results import targets
from assay.data_gate.results.result import SheetResult
from assay.data_gate.sheet import Sheet
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import projects_at
from assay.judge.workspace import workspace_of
from assay.project.bulk import in_bulk
from assay.project.documents import Document, contents_of
from assay.project.files import put, relative_name
from assay.project.process import Progress, silent
from assay.project.root import Directory, Project, choose_project

_MOST_FLAGS = 100  # for an agent, whose context is small
_NOTHING = Elsewhere()


class ReadOptions(Struct, frozen=True):
    """How sheets are to be read."""

    sheet: str | None
    encoding: str | None
    rules: bool

    def sheets_of(self, found: intake.Intake) -> list[Sheet]:
        batch = digest_of([(name, seen.hash) for _, name, seen in found.observed])
        return [Sheet(name, seen, rules=self.rules, batch=batch) for _, name, seen in found.observed]


class RecoveryOptions(Struct, frozen=True):
    """What a run was asked to do, checked before any sheet is read."""

    project: Project
    files: dict[str, Path]  # by the names that the ledger knows them under
    folder: Path | None  # if they were given as one
    plans: list[ProfilePlan]
    manner: ReadOptions
    target: Path | None


def recover(
    file: Directory,
    directory: Directory = ".",
    *,
    profile: Directory,
    sheet: str | None = None,
    encoding: str | None = None,
    output: Directory | None = None,
    rules: bool = True,
    request: bool = False,
    patches: PatchSet | Directory | None = None,
    model: str | None = None,
    base_url: str | None = None,
    send_key: bool = False,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress = silent,
) -> Recovery:
    """Parse a sheet, or a folder of them, and recover what can be checked. Relative names start at `directory`."""
    if model is not None and patches is not None:
        raise AssayError("--model and --patches are two ports", "use one, and then the other")
    named = model_for(model, base_url, timeout, budget, sends_key=send_key)
    errand = errand_for(file, directory, profile, output, ReadOptions(sheet, encoding, rules))
    return carry_out(errand, progress, request=request, sets=_patch_sets(directory, patches), model=named)


def model_for(
    model: str | None,
    base_url: str | None,
    timeout: float | None,
    budget: int | None,
    *,
    sends_key: bool = False,
    is_called_here: bool = True,
) -> Model | None:
    if model is None and (base_url, budget, timeout) != (None, None, None):
        raise AssayError("--base-url, --budget and --timeout are a model's", "name one with --model")
    if sends_key and base_url is None:
        raise AssayError("--send-key is for the server that --base-url names", "leave it out, or name that server")
    if model is None:
        return None
    return model_named(model, base_url, timeout, budget, sends_key=sends_key, is_called_here=is_called_here)


def errand_for(
    file: Directory, directory: Directory, profile: Directory, output: Directory | None, manner: ReadOptions
) -> RecoveryOptions:
    place = Path(directory, file)
    profiles = Path(directory, profile)
    target = Path(directory, output) if output else None
    refuse_under_run(directory)
    plans = load_plans(profiles)
    files = intake.files_in(place, target)
    if target:
        targets.check_export(target, place, [*files, profiles, *(one for plan in plans for one in plan.files)])
    project = choose_project(projects_at(directory))
    names = {_name_of(one, project.root): one for one in files}
    return RecoveryOptions(project, names, place if place.is_dir() else None, plans, manner, target)


def carry_out(
    errand: RecoveryOptions,
    progress: Progress,
    *,
    request: bool,
    sets: Sequence[PatchSet] = (),
    model: Model | None = None,
    elsewhere: Elsewhere = _NOTHING,
) -> Recovery:
    manner = errand.manner
    is_folder = errand.folder is not None
    read = intake.observer(errand.plans, manner.sheet, manner.encoding)
    failures = {errand.files[name]: error for name, error in elsewhere.failures.items()}

    def observe(file: Path) -> list[Observations]:
        if file in failures:  # what ended a worker would end this process too
            raise failures[file]
        return read(file)

    with workspace_of(errand.project) as workspace, in_bulk():
        found = intake.take_in(errand.files, observe, is_folder=is_folder, progress=progress)
        run = RecoveryRun(workspace, [*errand.files], found, manner.sheets_of(found))
        run.count_in(elsewhere)
        consultation = Consultation(model, run.heard(), run.store, progress) if model else None
        recovery = run.settle([*sets], consultation, request, errand.folder)
        if errand.target and recovery._results and not any(one.refusal for one in run.taken):
            targets.write_export(recovery._results, errand.target, is_folder=is_folder)
    return recovery


def recover_for_an_agent(file: str, directory: Path, profile: str, **options: Any) -> dict[str, Any]:
    """Of the project's own files only, and with no cell's text but what a request may hold."""
    root = choose_project(projects_at(directory)).root
    start = directory.resolve()
    sheets, profiles = (root / relative_name(root, str(start / name)) for name in (file, profile))
    done = recover(sheets, directory, profile=profiles, request=True, **options)
    flags = [structs.replace(one, token="", context={}, suggestion=None) for one in done.review_flags[:_MOST_FLAGS]]
    return as_json(done) | {"review_flags": flags, "request": next(iter(done.requests), None)}


def as_json(recovery: Recovery) -> dict[str, Any]:
    """The Decision's keys and the recovery's own, but for its rows and requests."""
    own = {
        key: one
        for key, one in structs.asdict(recovery).items()
        if key[0] != "_" and key not in ("decision", "requests")
    }
    return (
        structs.asdict(recovery.decision) | own | {"attempt": max((one.attempt for one in recovery.sheets), default=0)}
    )


def results_of(recovery: Recovery) -> Sequence[SheetResult]:
    return recovery._results


def _patch_sets(directory: Directory, patches: PatchSet | Directory | None) -> list[PatchSet]:
    if patches is None:
        return []
    if isinstance(patches, Mapping):
        return [Document(msgspec.json.encode(patches), "the patch set").read(dict[str, Any])]
    place = Path(directory, patches)
    if not (files := sorted(place.glob("*.json")) if place.is_dir() else [place]):
        raise AssayError(f"{place} has no .json patch set in it", "check the name")
    return [Document(contents_of(file), file.name).read(dict[str, Any]) for file in files]


def _name_of(file: Path, root: Path) -> str:
    file = file.parent.resolve() / file.name
    return os.fsencode((file.relative_to(root) if file.is_relative_to(root) else file).as_posix()).decode(
        errors="replace"
    )


def draft_profile(file: Path, output: Path | None, sheet: str | None, encoding: str | None) -> str:
    """Proposes a profile for a sheet or a Table Schema, and writes it to `output` if that is given."""
    from assay.data_gate.profiles.draft import drafted
    from assay.data_gate.profiles.table_schema import imported

    if output and output.exists():
        raise AssayError(f"{output} exists, and a draft replaces nothing", "choose another name")
    text = imported(contents_of(file), file) if file.suffix.lower() in SCHEMAS else drafted(file, sheet, encoding)
    if output:
        put(output, text.encode())
    return text
