from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from assay.cli.output import PATH, common_options, existing_file, print_json, print_result, progress
from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.project.gc_pause import gc_paused
from assay.report.terminal import inert, one_line

if TYPE_CHECKING:
    from assay.data_gate.recovery import Recovery
    from assay.server.workers.submit import QueuedRun


@click.command("recover", epilog="Example: assay recover bookings.xlsx --profile bookings.toml -o clean.csv")
@click.argument("file", metavar="SHEET", type=PATH)
@click.option("--profile", metavar="P", type=PATH, help="A profile's file or saved name, a Table Schema, or a folder.")
@click.option("--sheet", metavar="NAME", help="Read this worksheet alone.")
@click.option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8.")
@click.option("-o", "--output", metavar="OUT", type=PATH, help="Write .csv, .xlsx, .jsonl, .parquet or .arrow.")
@click.option("--no-rules", is_flag=True, help="Neither apply nor suggest anything by local rules.")
@click.option("--tasks-out", metavar="REQUEST", type=PATH, help="Write what is left as a request for an agent.")
@click.option("--patches", metavar="FILE", type=PATH, help="Apply an agent's answer to that request.")
@click.option("--model", metavar="PROVIDER:NAME", help="Ask a model: openai:NAME or anthropic:NAME.")
@click.option("--base-url", metavar="URL", help="Where that model is served, if not by its provider.")
@click.option("--send-key", is_flag=True, help="Send the provider's API key to that --base-url.")
@click.option("--budget", metavar="CALLS", type=int, help="The most calls to the model. Default: 100.")
@click.option("--timeout", metavar="SECONDS", type=float, help="For each call. Default: 120.")
@click.option("--queue", is_flag=True, help="Hand the sheets to the team's workers, and wait for them.")
@click.option("--no-wait", is_flag=True, help="With --queue: end once the sheets are queued.")
@click.option("--draft-profile", is_flag=True, help="Propose a profile for SHEET, and recover nothing.")
@common_options
def command(
    directory: Path,
    /,
    file: Path,
    profile: Path | None,
    output: Path | None,
    no_rules: bool,
    tasks_out: Path | None,
    patches: Path | None,
    send_key: bool,
    queue: bool,
    no_wait: bool,
    draft_profile: bool,
    as_json: bool,
    **options: Any,
) -> int:
    """Parse a sheet or a folder of them, and recover the cells that can be checked."""
    from assay.data_gate import recover
    from assay.data_gate.recovery import recovery_json
    from assay.data_gate.results import targets
    from assay.report.recovery import as_report

    sheets, patches = (
        path and path.absolute() for path in (existing_file(directory, name) for name in (file, patches))
    )
    may_be_saved = profile and len(profile.parts) == 1 and not (profile.exists() or draft_profile)
    profile = directory / profile if profile and may_be_saved else existing_file(directory, profile)
    profile = profile and profile.absolute()
    output, tasks_out = (name and (directory / name.expanduser()).absolute() for name in (output, tasks_out))
    sheets = sheets or file
    if no_wait and (not queue or output or tasks_out):
        raise AssayError("--no-wait goes with --queue, and writes no file", "leave it out, or -o and --tasks-out")
    if queue and (patches or draft_profile):
        raise AssayError("workers take neither --patches nor --draft-profile", "leave out --queue")
    if queue and send_key:
        raise AssayError(
            "each worker says where its key may go", "leave out --send-key, and start them with --send-key-to"
        )
    if draft_profile:
        text = recover.draft_profile(profile or sheets, output, options["sheet"], options["encoding"])
        print_result({"profile": text}, as_json, inert(f"Wrote {output}" if output else text.rstrip()))
        return 0
    if profile is None:
        raise AssayError("say what the sheet holds, with --profile", "--draft-profile proposes one")
    if tasks_out:
        targets.check_requests(tasks_out, sheets, filter(None, [profile, patches, output]))
    if output and patches:
        targets.check_apart(output, [patches])
    options |= {"profile": profile, "output": output, "rules": not no_rules}
    if no_wait:
        return _leave_queued(_submit(sheets, directory, options), as_json)
    if queue:
        recovery = _wait_for(_submit(sheets, directory, options), bool(tasks_out))
    else:
        click.get_current_context().with_resource(gc_paused())  # until the result is printed
        with progress() as report:
            recovery = recover.recover(
                sheets,
                directory,
                request=bool(tasks_out),
                patches=patches,
                send_key=send_key,
                progress=report,
                **options,
            )
    if tasks_out:
        _write_requests(recovery, tasks_out, sheets.is_dir())
    if as_json:
        print_json(recovery_json(recovery) | {"rows": recovery.rows}, exact=True)
    else:
        click.echo(as_report(recovery))
    return recovery.decision.decision.exit_code


def _write_requests(recovery: "Recovery", target: Path, is_folder: bool) -> None:
    from assay.data_gate.results.targets import write_requests

    files = write_requests(recovery.requests, target, is_folder=is_folder)
    for written, request in zip(files, recovery.requests, strict=False):
        click.echo(one_line(f"Wrote {counted(len(request.tasks), 'task')} to {written}"), err=True)
    if not files:
        click.echo("There are no tasks for an agent, so no request was written.", err=True)


def _submit(sheets: Path, directory: Path, options: dict[str, Any]) -> "QueuedRun":
    from assay.server.workers import needing_a_database

    with needing_a_database("--queue") as url:
        from assay.server.workers.submit import submit
    with progress() as report:
        return submit(url, sheets, directory, progress=report, **options)


def _leave_queued(submission: "QueuedRun", as_json: bool) -> int:
    from assay.server.workers.submit import NO_WORKER

    status = submission.status()
    if status.waiting and not status.workers:
        click.echo(NO_WORKER, err=True)
    print_result(
        status, as_json, f"Queued {counted(status.queued, 'sheet')}: {status}. For the result, leave out --no-wait."
    )
    return 0


def _wait_for(submission: "QueuedRun", request: bool) -> "Recovery":
    try:
        with progress() as report:
            return submission.result(report, request=request)
    except BaseException as error:
        if not isinstance(error, Exception):
            click.echo("The sheets stay queued. The same command waits for them again.", err=True)
        raise
