"""Chooses the suite that will run, from `[tests]` and the project's files."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, CommandConfig, SuiteConfig, TestsConfig
from assay.code_gate.runners import RUNNERS
from assay.code_gate.suite.run import SEVERAL, Suite
from assay.core.errors import AssayError
from assay.project.globs import globs_as_regex
from assay.project.tree import Tree, survey

_HOW_TO_CONFIGURE = 'under [tests] in assay.toml, give a command = "…" and the JUnit report = "…" that it writes'


class NoRunnerError(AssayError):
    pass


def choose_suite(config: TestsConfig, tree: Tree, project: Path) -> Suite:
    if not config.suites:
        return structs.replace(_single_suite(config, config.timeout, "tests", tree, project), flaky=config.flaky)
    if given := [key for key in ("command", "report", "runner", "setup", "teardown") if getattr(config, key)]:
        raise AssayError(f"assay.toml: tests.{given[0]} stands beside tests.suites", "move it into a suite")
    parts = [_part(config, suite, f"tests.suites[{index}]", tree, project) for index, suite in enumerate(config.suites)]
    names = [part.name for part in parts]
    parts = [
        structs.replace(part, name=f"{part.name} #{index}") if names.count(part.name) > 1 else part
        for index, part in enumerate(parts, 1)
    ]
    timeout = max(part.timeout for part in parts)
    return Suite(runner=SEVERAL, command=(), timeout=timeout, flaky=config.flaky, parts=tuple(parts))


def _part(config: TestsConfig, part: SuiteConfig, key: str, tree: Tree, project: Path) -> Suite:
    cwd = posixpath.normpath(part.cwd.replace("\\", "/"))
    if cwd.startswith(("/", "..")) or not (tree.root / cwd).is_dir():
        raise AssayError(f"assay.toml: {key}.cwd: {part.cwd} is not a folder of the project", "name one from its root")
    globs_as_regex(part.paths, f"{key}.paths")
    part = structs.replace(part, env=config.env | part.env)
    is_root = cwd == "."
    files = tree if is_root else survey(tree.root / cwd)
    try:
        suite = _single_suite(part, part.timeout or config.timeout, key, files, project / cwd)
    except NoRunnerError as error:
        raise AssayError(f"assay.toml: {key}, in {cwd}: {error.message}", "give that suite a command") from None
    paths = part.paths or ("*" if is_root else f"/{cwd}/",)
    return structs.replace(suite, name=part.name or (suite.runner if is_root else cwd), cwd=cwd, paths=paths)


def _single_suite(config: CommandConfig, timeout: float, key: str, tree: Tree, project: Path) -> Suite:
    if config.runner is not None and config.runner not in RUNNERS:
        raise AssayError(f"assay.toml: {key}.runner: unknown runner {config.runner!r}", f"known: {', '.join(RUNNERS)}")
    for setting in ("command", "setup", "teardown"):
        if (line := getattr(config, setting)) is not None and not "".join(line).strip():
            raise AssayError(f"assay.toml: {key}.{setting} is empty", "give a command, or remove the key")
    if config.command is None:
        name, command = _detect_runner(config, tree, project)
    else:
        name = config.runner or _runner_of(config, config.command, tree, project)
        command = config.command
    if RUNNERS[name].needs_report and not config.report:
        raise AssayError(f"assay.toml: the {name} runner needs {key}.report", _HOW_TO_CONFIGURE)
    return Suite(
        runner=name,
        command=command,
        report=config.report,
        env=config.env,
        timeout=timeout,
        setup=config.setup,
        teardown=config.teardown,
    )


def _runner_of(config: CommandConfig, command: Command, tree: Tree, project: Path) -> str:
    line = command if isinstance(command, str) else " ".join(command)
    named = [name for name, runner in RUNNERS.items() if runner.recognises(line, tree.root)]
    # The other steps of a longer line may add to the report, or read it.
    if len(named) == 1 and not (config.report and any(joiner in line for joiner in ";&|")):
        return named[0]
    if config.report:
        return next(name for name, runner in RUNNERS.items() if runner.needs_report)
    if "-m unittest" in line:
        raise AssayError(
            f"{line!r} writes no report that Assay can read", "use pytest, which runs unittest's tests too"
        )
    # It may be a wrapper such as `make test`, and the plug-in reaches the runner through the environment.
    likely = list(_detected_commands(RUNNERS, tree, project))
    if len(likely) != 1:
        raise NoRunnerError(f"cannot tell which test runner {line!r} starts", _HOW_TO_CONFIGURE)
    return likely[0]


def _detect_runner(config: CommandConfig, tree: Tree, project: Path) -> tuple[str, Command]:
    commands = _detected_commands([config.runner] if config.runner else RUNNERS, tree, project)
    if not commands:
        known = ", ".join(runner.title for runner in RUNNERS.values() if runner.detect)
        raise NoRunnerError(
            f"found no tests for a runner that Assay knows ({known})",
            f"add tests; or, {_HOW_TO_CONFIGURE}",
        )
    if len(commands) > 1:
        raise AssayError(
            f"this project has tests for {' and '.join(commands)}",
            'choose with runner = "…" under [tests] in assay.toml, or list [[tests.suites]];'
            " for assay check, commit that to the base",
        )
    return commands.popitem()


def _detected_commands(names: Iterable[str], tree: Tree, project: Path) -> dict[str, Command]:
    return {name: command for name in names if (detect := RUNNERS[name].detect) and (command := detect(tree, project))}
