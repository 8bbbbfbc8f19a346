"""Runs Maven, and reads the reports of Surefire and Failsafe."""

import re
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.runners.jvm.building import Built, Execute, launcher, run_build
from assay.code_gate.runners.jvm.sources import SUFFIXES, has_tests
from assay.code_gate.runners.plain_command import not_plain, plain_command, starts
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Job, Run, Suite
from assay.guard.boundary import Role
from assay.project.tree import Tree, survey

_STARTS = re.compile(r"(?:(?:ba)?sh |cmd /c )?(?:\S*[/\\])?mvnw?(?:\.cmd)?(?: |$)")
# A failing test must not keep later tests or modules from running.
_FLAGS = ("--batch-mode", "-Dmaven.test.failure.ignore=true", "-Dsurefire.skipAfterFailureCount=0")


def detect(tree: Tree, project: Path) -> Command | None:
    prefers_gradle = "gradlew" in tree.files and "mvnw" not in tree.files
    if "pom.xml" not in tree.files or prefers_gradle or not has_tests(tree):
        return None
    return (*launcher(tree, "mvnw", "mvnw.cmd", "mvn"), "test")


def settings_files(tree: Tree) -> dict[str, Role]:
    poms = dict.fromkeys((path for path in tree.files if path.rpartition("/")[2] == "pom.xml"), Role.SHARED)
    return poms | dict.fromkeys((".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml"), Role.STEERING)


def run(suite: Suite, job: Job) -> Run:
    command = plain_command(suite.command)
    if command is None or not _STARTS.match(" ".join(command.words)):
        return not_plain(suite, "mvn test")
    return run_build(suite, job, command, _build)


def _build(root: Path, execute: Execute) -> Built:
    copied = {path for path in survey(root).files if path.endswith(".xml")}
    finished = execute(_FLAGS)
    reports = []
    for report in sorted(root.rglob("TEST-*.xml")):
        folders = report.relative_to(root).parts[:-1]
        is_data = not {"classes", "test-classes"}.isdisjoint(folders)
        if not is_data and report.relative_to(root).as_posix() not in copied:
            reports.append((report, next((folder for folder in report.parents if (folder / "pom.xml").exists()), root)))
    return Built(finished, reports)


RUNNER = Runner(
    title="Maven",
    run=run,
    detect=detect,
    recognises=lambda line, folder: starts(line, _STARTS),
    yields_to_report=True,
    needs_plain_command=True,
    overrides=("gradle",),
    injects=True,
    names_files=True,
    suffixes=SUFFIXES,
    build_files=("pom.xml",),
    settings_files=settings_files,
)
