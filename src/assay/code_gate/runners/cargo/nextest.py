"""Makes nextest write a JUnit report outside the project, and reads it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from assay.code_gate.runners.cargo.build import Build, Program
from assay.code_gate.runners.cargo.harness import failure_message
from assay.code_gate.suite.run import ResultStatus, Run
from assay.project import process
from assay.project.junit import UNREADABLE, cases_in

CONFIG = ".config/nextest.toml"
_BUILD_MESSAGES = "--cargo-message-format"
_PROFILE = "assay"
_REPORT = "junit.xml"


def is_usable(root: Path) -> bool:
    shown = process.run(("cargo", "nextest", "run", "--help"), root, process.own_environment(), timeout=30)
    return _BUILD_MESSAGES in shown.output


def with_report(arguments: Sequence[str], scratch: Path) -> list[str]:
    """Assay's profile inherits from the one that the command names."""
    kept = []
    parent = "default"
    words = iter(arguments)
    for word in words:
        if named := re.fullmatch(r"(?:-P|--profile)(?:=(.+))?", word):
            parent = named[1] or next(words, parent)
        else:
            kept.append(word)
    config = scratch / "nextest.toml"
    config.write_text(
        f"[store]\ndir = {json.dumps(str(scratch), ensure_ascii=False)}\n"
        f"[profile.{_PROFILE}]\ninherits = {json.dumps(parent)}\n"
        f"[profile.{_PROFILE}.junit]\npath = {json.dumps(str(scratch / _REPORT), ensure_ascii=False)}\n"
        "store-success-output = true\nstore-failure-output = true\n",
        encoding="utf-8",
    )
    return [*kept, f"--tool-config-file=assay:{config}", f"--profile={_PROFILE}", f"{_BUILD_MESSAGES}=json"]


def read_report(scratch: Path, build: Build, run: Run) -> None:
    if not (scratch / _REPORT).is_file():
        return
    programs = {_binary_id(program): program for program in build.programs}
    try:
        for case in cases_in(scratch / _REPORT):
            if (program := programs.get(case.suite)) is None:
                continue  # a set-up script, whose failure shows in the exit code
            status = ResultStatus(case.outcome)
            detail = failure_message(case.errors) or case.detail if status is ResultStatus.FAILED else ""
            # nextest takes any exit with 0 for a pass. Its settings may keep a test's output out of the report.
            has_ended = not case.output or program.has_own_harness or "test result: ok. 1 passed" in case.output
            if status is ResultStatus.PASSED and not has_ended:
                status = ResultStatus.NOT_RUN
            run.results.append(program.result(case.name, status, detail))
    except UNREADABLE as error:
        run.problem = run.problem or f"nextest's report is unreadable: {error}"


def _binary_id(program: Program) -> str:
    if program.kind == "test":
        return f"{program.package}::{program.name}"
    is_library = program.kind not in ("bin", "example", "bench")
    return program.package if is_library else f"{program.package}::{program.kind}/{program.name}"
