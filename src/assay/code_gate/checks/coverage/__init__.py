"""The coverage check: how many of the changed lines the tests ran, and which ones none did."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.checks.coverage.unused import called_only_by_tests
from assay.code_gate.examination import Examination
from assay.code_gate.files.baseline import ChangedFile, changed_line_numbers, read_source_file
from assay.code_gate.files.excerpt import excerpt
from assay.code_gate.files.languages import CODE, MAX_SOURCE
from assay.code_gate.files.statements import statements_by_line
from assay.code_gate.runners import why_unwatched
from assay.core.evidence import Finding
from assay.core.wording import counted, listed

# Such a file is no part of the product, unless the tests run it.
_NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:docs?|examples?|demos?|scripts|tools|bench(?:marks?)?|e2e|migrations|vendor|\.[^/]+)/"
    r"|(?:^|/)(?:setup|noxfile|manage|tasks)\.py$|\.(?:config|d|stories|test-d|bench)\.[cm]?[jt]sx?$|(?:^|/)\.[^/]*$"
)


def examine(examination: Examination) -> CheckReport | None:
    run = examination.run
    reported = defaultdict(set)
    for record in run.lines_run:
        reported[record.file].update(record.lines)
    files = list(_product_files(examination.revised, {file for file, lines in reported.items() if lines}))
    nothing_ran = "no test could be loaded" if run.broken and not run.results else ""
    total = 0
    missed: dict[str, list[int]] = {}
    unmeasured: dict[str, str] = {}
    for file in files:
        if len(file.after) > MAX_SOURCE:  # only its start was read
            unmeasured[file.path] = f"it is over {MAX_SOURCE >> 20} MiB"
            continue
        changed, never_ran = changed_statements(file, reported[file.path])
        if never_ran and (why := run.problem or nothing_ran or why_unwatched(examination.terms.suite, run, file.path)):
            unmeasured[file.path] = why
            continue
        total += len(changed)
        missed |= {file.path: never_ran} if never_ran else {}
    least = examination.base.settings.check.min_covered if examination.base else None
    if unmeasured and (not total or least is not None):
        return not_run(f"in {listed(list(unmeasured), 3)}: {next(iter(unmeasured.values()))}")
    if not total:
        is_required = "coverage" in examination.terms.policy.required_checks
        return CheckReport(summary="no runnable line changed") if is_required else None

    notes = [f"not measured in {listed(list(unmeasured))}: {next(iter(unmeasured.values()))}"] if unmeasured else []
    if unused := _test_only_functions(examination, files):
        notes.append(f"new, and called by nothing but tests: {listed(unused)}")
    count = sum(map(len, missed.values()))
    summary = f"the tests ran {total - count:,} of {counted(total, 'changed line')}"
    headline = f"{counted(count, 'changed line')} never ran" if count else ""
    if least is None or 100 * (total - count) >= least * total:
        places = [f"{path}:{span}" for path, lines in missed.items() for span in _spans(lines)]
        notes[:0] = [f"never ran: {listed(places)}"] if places else []
        return CheckReport(summary=summary, headline=headline, notes=tuple(notes))
    return CheckReport(
        summary=f"{summary}, which is less than min_covered = {least:g}%",
        headline=headline,
        findings=tuple(
            Finding(
                code="never_ran", message=f"no test ran these lines: {listed(_spans(lines))}", path=path, line=lines[0]
            )
            for path, lines in missed.items()
        ),
        notes=tuple(notes),
        remedy="add tests that run those lines, or remove the code if nothing needs it",
    )


def changed_statements(file: ChangedFile, lines_run: Collection[int]) -> tuple[list[int], list[int]]:
    """Returns the first lines of the statements that the change wrote, and of those among them that never ran."""
    numbers = set(changed_line_numbers(file, after_deletions=False))
    owners = statements_by_line(file.path, excerpt(file).after, numbers)
    changed = {owners[number] for number in numbers if number in owners}
    return sorted(changed), sorted(changed - {owners.get(number) for number in lines_run})


def _product_files(revised: list[ChangedFile], ran: Collection[str]) -> Iterator[ChangedFile]:
    """A file that only moved has no changed lines."""
    removed = {file.before for file in revised if not file.after}
    for file in revised:
        is_product = file.path in ran or not _NOT_THE_PRODUCT.search(file.path)
        if file.after and file.path.endswith(CODE) and is_product and file.after not in removed:
            yield file


def _test_only_functions(examination: Examination, files: list[ChangedFile]) -> list[str]:
    now = examination.now
    files = [file for file in files if len(file.after) <= MAX_SOURCE]
    removed = [file for file in examination.revised if not file.after and file.path.endswith(CODE)]
    may_call = (*CODE, ".vue", ".svelte", ".html", ".toml", ".cfg")
    frozen = now.wholly_frozen
    source = (path for path in now.tree.files if path.endswith(may_call) and path not in frozen)
    contents = (read_source_file(now.tree.root / path) for path in source)
    return called_only_by_tests([*map(excerpt, files), *removed], contents, map(now.read, now.frozen_code))


def _spans(lines: list[int]) -> list[str]:
    """Joins consecutive lines, as in 4-6."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0]))
    return [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
