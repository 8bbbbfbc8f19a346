"""`assay recover`: parses a sheet or a folder of sheets, and recovers the cells that can be checked."""

from pathlib import Path
from typing import Any

from msgspec import structs

from assay.core.errors import AssayError
from assay.data_gate.inputs import ReadOptions, parse_files, read_inputs, read_patch_sets
from assay.data_gate.models import model_for
from assay.data_gate.profiles.plan import SCHEMAS
from assay.data_gate.recovery import Recovery, recovery_json
from assay.data_gate.recovery_run import RecoveryRun
from assay.data_gate.sheet import RawPatchSet
from assay.judge.caller import projects_at
from assay.judge.workspace import workspace_of
from assay.project.documents import contents_of
from assay.project.files import put, relative_name
from assay.project.gc_pause import gc_paused
from assay.project.process import Progress, silent
from assay.project.root import Directory, choose_project

_MAX_FLAGS = 100  # for an agent, whose context is small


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
    patches: RawPatchSet | Directory | None = None,
    model: str | None = None,
    base_url: str | None = None,
    send_key: bool = False,
    budget: int | None = None,
    timeout: float | None = None,
    progress: Progress = silent,
) -> Recovery:
    """Parse a sheet, or a folder of them, and recover what can be checked. Relative names start at `directory`."""
    if model is not None and patches is not None:
        raise AssayError("--model and --patches cannot be combined", "use one, and then the other")
    chosen_model = model_for(model, base_url, timeout, budget, sends_key=send_key)
    inputs = read_inputs(file, directory, profile, output, ReadOptions(sheet, encoding, rules))
    patch_sets = read_patch_sets(patches, directory)
    for line in inputs.unused:
        progress(line)

    with workspace_of(inputs.project) as workspace, gc_paused():
        parsed = parse_files(inputs.files, inputs.plans, inputs.options, progress, is_folder=bool(inputs.folder))
        run = RecoveryRun(workspace, parsed, folder=inputs.folder)

        # The model is asked first, so that no other writer has to wait for it.
        consultation = run.ask_model(chosen_model, progress) if chosen_model else None

        # One transaction, so that a request's key is used once, whoever else is at work and however this ends.
        with workspace.transaction() as transaction:
            run.apply_answers(transaction, patch_sets, consultation, request=request)
            decision = run.decide(transaction)
            run.queue_for_review(transaction, decision)

        run.export(inputs.output)
        return structs.replace(run.report(decision), skipped=(*inputs.skipped, *parsed.summaries))


def recover_for_an_agent(file: str, directory: Path, profile: str, **options: Any) -> dict[str, Any]:
    """Reads only the project's own files, and returns no cell's text beyond what a request may hold."""
    root = choose_project(projects_at(directory)).root
    start = directory.resolve()
    sheets, profiles = (root / relative_name(root, str(start / name)) for name in (file, profile))
    recovery = recover(sheets, directory, profile=profiles, request=True, **options)
    flags = [
        structs.replace(flag, token="", context={}, suggestion=None) for flag in recovery.review_flags[:_MAX_FLAGS]
    ]
    return recovery_json(recovery) | {"review_flags": flags, "request": next(iter(recovery.requests), None)}


def draft_profile(file: Path, output: Path | None, sheet: str | None, encoding: str | None) -> str:
    """Proposes a profile for a sheet or a Table Schema, and writes it to `output` if that is given."""
    from assay.data_gate.partners.draft import draft_from_sheet
    from assay.data_gate.profiles.table_schema import import_table_schema

    if output and output.exists():
        raise AssayError(f"{output} exists, and a draft replaces nothing", "choose another name")
    text = (
        import_table_schema(contents_of(file), file)
        if file.suffix.lower() in SCHEMAS
        else draft_from_sheet(file, sheet, encoding)
    )
    if output:
        put(output, text.encode())
    return text
