"""Runs Gradle with an init script that makes every test task run, and reads their reports."""

import re
import shutil
import tempfile
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.runners.jvm.building import Built, Execute, launcher, run_build
from assay.code_gate.runners.jvm.sources import SUFFIXES, has_tests
from assay.code_gate.runners.plain_command import not_plain, plain_command, starts
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Job, Run, Suite
from assay.guard.boundary import Role
from assay.project.tree import Tree, survey

_STARTS = re.compile(r"(?:(?:ba)?sh |cmd /c )?(?:\S*[/\\])?gradlew?(?:\.bat)?(?: |$)")
_INIT_SCRIPT = Path(__file__).parents[2] / "injected" / "gradle" / "init.gradle"
_SCRIPTS = (".gradle", ".gradle.kts")
_FLAGS = (
    *("--no-daemon", "-Pkotlin.compiler.execution.strategy=in-process"),  # nothing may outlive the run
    *("--continue", "--console=plain", "-Dorg.gradle.configuration-cache=false"),
)


def detect(tree: Tree, project: Path) -> Command | None:
    names = (f"{stem}{suffix}" for stem in ("build", "settings") for suffix in _SCRIPTS)
    if set(names).isdisjoint(tree.files) or not has_tests(tree):
        return None
    return (*launcher(tree, "gradlew", "gradlew.bat", "gradle"), "test")


def run(suite: Suite, job: Job) -> Run:
    command = plain_command(suite.command)
    if command is None or not _STARTS.match(" ".join(command.words)):
        return not_plain(suite, "./gradlew test")
    return run_build(suite, job, command, _build)


def _build(root: Path, execute: Execute) -> Built:
    scripts = (root / path for path in survey(root).files if path.endswith(_SCRIPTS))
    retries = any(b"maxRetries" in script.read_bytes() for script in scripts if script.is_file())
    folder = Path(tempfile.mkdtemp(dir=root.parent))  # it goes with the copy
    shutil.copy(_INIT_SCRIPT, folder)
    finished = execute((*_FLAGS, "--init-script", str(folder / _INIT_SCRIPT.name)))
    tasks = sorted((Path(note.read_text("utf-8")), note.with_suffix("")) for note in folder.glob("reports/*.project"))
    reports = [(report, module) for module, task in tasks for report in sorted(task.glob("*.xml"))]
    return Built(finished, reports, retries, has_exited=any(folder.glob("reports/*/exited")))


RUNNER = Runner(
    title="Gradle",
    run=run,
    detect=detect,
    recognises=lambda line, folder: starts(line, _STARTS),
    yields_to_report=True,
    needs_plain_command=True,
    injects=True,
    names_files=True,
    suffixes=SUFFIXES,
    build_files=(*_SCRIPTS, "gradle.properties", ".versions.toml"),
    settings_files=lambda tree: {path: Role.SHARED for path in tree.files if path.endswith(_SCRIPTS)},
)
