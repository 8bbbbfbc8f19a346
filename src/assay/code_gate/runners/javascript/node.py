"""Runs Node's own test runner, `node --test`."""

import json
import os
import re
import shlex
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, shell_line
from assay.code_gate.dependencies.npm import NO_SCRIPT, manager, offline, scripts_run_by
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.events import injection
from assay.code_gate.runners.javascript.frameworks import BUILD_FILES, SUFFIXES, run_and_watch
from assay.code_gate.runners.javascript.plug_and_play import prepare_copy
from assay.code_gate.runners.javascript.reach.effect import effect_of
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Job, Run, Suite
from assay.guard.shared_files import settings
from assay.project.tree import Tree

_STARTS_RUNNER = re.compile(r"\b(?:node|tsx)(?:\.exe)?\s(?:[^&|;]*\s)?--test(?![\w-])")
_INVOCATION = re.compile(rf"{_STARTS_RUNNER.pattern}[^&|;]*")
_TEST_FILE = re.compile(r"(?:^|/)test/.*\.[cm]?js$|(?:^|[/._-])test(?:-[^/]*)?\.[cm]?js$")


def detect(tree: Tree, project: Path) -> Command | None:
    scripts = scripts_run_by("npm test", tree.root)
    if _STARTS_RUNNER.search(scripts):
        return f"{manager(project)} test"
    if scripts and NO_SCRIPT not in scripts:
        return None
    tests = (tree.root / path for path in tree.files if "test" in path and _TEST_FILE.search(path))
    return "node --test" if any(b"node:test" in file.read_bytes() for file in tests if file.is_file()) else None


def recognises(command_line: str, root: Path) -> bool:
    return _STARTS_RUNNER.search(f"{command_line}; {scripts_run_by(command_line, root)}") is not None


def run(suite: Suite, job: Job) -> Run:
    prepare_copy(job.location, suite)
    command = suite.command
    scripts = scripts_run_by(suite.shown, job.location.root)
    from_npmrc = _npmrc_options(job.location.root) or _npmrc_options(Path.home())
    quiet = {"NO_COLOR": "1", "npm_config_update_notifier": "false"}
    suite = structs.replace(suite, env=quiet | from_npmrc | suite.env)
    env = environment(suite)
    # Inside a node_modules folder, coverage leaves the injected code out.
    with injection("node", "node_modules") as injected:
        inherited = env.get("NODE_OPTIONS", "")
        line = scripts or shell_line(command)
        if job.anywhere:
            files = shlex.join(f"./{file}" for file in job.only or ())
            line = _INVOCATION.sub(lambda match: f"{match[0]} {files} ", line)
        flags = [_options(injected, f"{start} {inherited}") for start in _INVOCATION.findall(line) or [""]]
        if "NODE_OPTIONS=" in line or len(set(flags)) > 1 or (job.anywhere and _STARTS_RUNNER.search(line)):
            # One variable cannot serve this line, so run it directly with the options as flags.
            remaining = iter(flags)
            command = _STARTS_RUNNER.sub(lambda match: f"{match[0]} {next(remaining)}", line)
            additions = {"PATH": os.pathsep.join((str(job.location.root / "node_modules/.bin"), env.get("PATH", "")))}
        else:
            # npm would put its own setting in place of the variable.
            names = ("NODE_OPTIONS", "npm_config_node_options") if from_npmrc else ("NODE_OPTIONS",)
            additions = dict.fromkeys(names, f"{flags[0]} {inherited}")
        return run_and_watch(suite, job, command, offline(suite.shown) | additions, injected)


def _options(injected: Path, given: str) -> str:
    """Node wants a destination for every reporter once there are two."""
    return " ".join(
        (
            f"--require={json.dumps((injected / 'preload.cjs').as_posix(), ensure_ascii=False)}",
            f"--test-reporter={(injected / 'reporter.cjs').as_uri()}",
            "--test-reporter-destination=stdout",
            "" if re.search(r"--test-reporter[= ]", given) else "--test-reporter=spec",
            "" if "--test-reporter-destination" in given else "--test-reporter-destination=stdout",
        )
    )


def _npmrc_options(folder: Path) -> dict[str, str]:
    file = folder / ".npmrc"
    options = settings(file.name, file.read_bytes()).get("node-options") if file.is_file() else None
    return {"NODE_OPTIONS": str(options).strip("\"'")} if options else {}


RUNNER = Runner(
    title="node --test",
    run=run,
    detect=detect,
    recognises=recognises,
    injects=True,
    probes=True,
    watches=True,
    selects_tests=True,
    effect_of=effect_of,
    names_files=True,
    suffixes=SUFFIXES,
    build_files=BUILD_FILES,
    process_of=lambda result: result.file,
)
