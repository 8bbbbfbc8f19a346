"""Reads what Rust's test harness prints, which on stable Rust is text for people.

Tests print into the same stream. So the results come from the lists at the very end of a program's output, and count
only if they agree with its totals.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from assay.code_gate.runners.cargo.build import Build, Program
from assay.code_gate.suite.run import WHOLE_SUITE, Result, ResultStatus, Run
from assay.project.tree import survey

_HEADING = re.compile(r"(?m) {3}(?:  Running (?P<program>.+)|Doc-tests (?P<library>\S+))$")
_START = re.compile(r"(?m)^running (\d+) tests?$")
_TOTALS = re.compile(r"(?m)^test result: (?:ok|FAILED)\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured.*")
_LINE = re.compile(r"test (\S.*?)(?: - (should panic|compile fail|compile))? +\.\.\. (ok|ignored)\b(?:, (.*))?")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_Outcome = tuple[str, ResultStatus, str]  # a test's name, its status and the detail


def has_custom_harness(root: Path) -> bool:
    """Benchmarks often have one, but `cargo test` leaves them out."""
    manifests = (root / path for path in survey(root).files if path.rpartition("/")[2] == "Cargo.toml")
    own = re.compile(rb"(?m)^\[+(?:test|lib|bin|example)\]+\s*\n(?:[^[\n].*\n|\n)*?harness\s*=\s*false")
    return any(own.search(file.read_bytes()) for file in manifests if file.is_file())


def read_output(output: str, build: Build, run: Run, *, lists_passes: bool) -> None:
    for program, is_docs, text in _sections(output, build):
        if is_docs:
            _read_doctests(text, program, run, lists_passes)
        elif program.has_own_harness:
            has_failed = "error: test failed, to rerun" in text
            status = ResultStatus.FAILED if has_failed else ResultStatus.PASSED
            run.results.append(program.result("", status, text.strip()[-2000:] if has_failed else ""))
        elif (outcomes := _outcomes(text, lists_passes)) is None:
            _cut_short(program, run)
        else:
            run.results += [program.result(*outcome) for outcome in outcomes]


def _cut_short(program: Program, run: Run) -> None:
    """The tests of a library lie in many files, and none of them is to be called missing."""
    run.cut_short.append(program.file if program.kind == "test" else WHOLE_SUITE)


def _sections(output: str, build: Build) -> Iterator[tuple[Program, bool, str]]:
    """Yields each program's output. A heading counts once, and only for a program that was built."""
    programs = {program.executable: program for program in build.programs}
    libraries = {library.name.replace("-", "_"): library for library in build.libraries}
    found = []
    for heading in _HEADING.finditer(output):
        if heading["library"]:
            program = libraries.pop(heading["library"].replace("-", "_"), None)
        elif "--crate-name" in heading["program"]:  # a verbose Cargo shows the compiler's commands too
            continue
        else:
            names = re.findall(r"[\w.-]+", heading["program"])
            program = next((programs.pop(name) for name in names if name in programs), None)
        if program:
            found.append((program, heading))
    ends = [*(heading.start() for _, heading in found[1:]), len(output)]
    for (program, heading), end in zip(found, ends, strict=False):
        yield program, bool(heading["library"]), output[heading.end() : end]


def _outcomes(text: str, lists_passes: bool) -> list[_Outcome] | None:
    """Returns None unless the harness came to its end, and accounted for every test that it announced."""
    start = _START.search(text)
    *_, totals = None, *_TOTALS.finditer(text)
    if start is None or totals is None or sum(map(int, totals.groups())) != int(start[1]):
        return None
    passes, failures, skips, _ = map(int, totals.groups())
    body = text[start.end() : totals.start()]
    progress = re.split(r"\n\n(?:successes|failures):\n", body)[0]
    lines = list(_LINE.finditer(progress))
    failed = _last_list(body, "failures", failures)
    passed = _last_list(body, "successes", passes) if lists_passes else _named(lines, "ok", failed)
    ignored = _named(lines, "ignored", [*passed, *failed])
    if (len(passed), len(failed), len(ignored)) != (passes, failures, skips):
        return None
    reasons = {line[1]: line[4] or "" for line in lines}
    return [
        *((name, ResultStatus.PASSED, "") for name in passed),
        *((name, ResultStatus.FAILED, _failure(body, name)) for name in failed),
        *((name, ResultStatus.SKIPPED, reasons[name]) for name in ignored),
    ]


def _named(lines: list[re.Match[str]], word: str, others: list[str]) -> list[str]:
    return sorted({line[1] for line in lines if line[3] == word}.difference(others))


def _last_list(body: str, title: str, length: int) -> list[str]:
    lists = re.findall(rf"\n{title}:\n((?:    .+\n)+)(?=\nfailures:\n|\n\Z)", body) if length else []
    fitting = [names for rows in lists if len(names := [row[4:] for row in rows.split("\n")[:-1]]) == length]
    return fitting[-1] if fitting else []


def _failure(body: str, name: str) -> str:
    printed = re.split(r"\n---- .+ stdout ----\n|\n\nfailures:\n", body.partition(f"---- {name} stdout ----\n")[2])[0]
    return failure_message(printed)


def failure_message(printed: str) -> str:
    """Returns the panic's message and then its place, without the thread's number, which differs in each run."""
    printed = re.sub(r"(?m)^note: run with `RUST_BACKTRACE.*", "", printed).strip()
    printed = printed.partition("\nstack backtrace:")[0]
    panic = re.search(r"(?ms)^thread '.*?' (?:\(\d+\) )?panicked at ([^\n]+?):\n(.*)", printed)
    return f"{panic[2].strip()}\nat {panic[1]}" if panic else printed


def _read_doctests(text: str, library: Program, run: Run, lists_passes: bool) -> None:
    """Since the 2024 edition, the harness may run twice for one library."""
    blocks = [_outcomes(block, lists_passes) for block in re.split(r"(?<=s\n\n)\n(?=running \d+ tests?\n)", text)]
    if None in blocks:
        _cut_short(library, run)
    only_compiled = {line[1] for line in _LINE.finditer(text) if line[2] in ("compile", "compile fail")}
    outcomes = (outcome for block in blocks for outcome in block or ())
    placed = [(place, status, detail) for name, status, detail in outcomes if (place := _DOCTEST.match(name))]
    seen: Counter[str] = Counter()
    for place, status, detail in sorted(placed, key=lambda entry: int(entry[0][3])):
        folders = (library.folder, *library.folder.parents)  # the path starts at the package or at its workspace
        source = next((folder / place[1] for folder in folders if (folder / place[1]).is_file()), None)
        file = library.relative(source) if source else library.file
        # An example that no longer runs must not pass for the one that did.
        kind = "compiled example" if place[0] in only_compiled else "example"
        test_id = f"{file}::{kind} of {place[2] or 'the module'}"
        seen[test_id] += 1
        test_id += f"[{seen[test_id]}]" if seen[test_id] > 1 else ""
        line = int(place[3])
        run.results.append(Result(id=test_id, file=file, line=line, status=status, detail=detail[:2000], inline=True))
