"""From `[tests]` and the project's files to the suite that will run."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, SuiteConfig, TestsConfig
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
        return structs.replace(_one(config, "tests", tree, project), flaky=config.flaky)
    if given := [key for key in ("command", "report", "runner", "setup", "teardown") if getattr(config, key)]:
        raise AssayError(f"assay.toml: tests.{given[0]} stands beside tests.suites", "move it into a suite")
    parts = [_part(config, one, f"tests.suites[{at}]", tree, project) for at, one in enumerate(config.suites)]
    names = [part.name for part in parts]
    parts = [
        structs.replace(one, name=f"{one.name} #{at}") if names.count(one.name) > 1 else one
        for at, one in enumerate(parts, 1)
    ]
    timeout = max(part.timeout for part in parts)
    return Suite(runner=SEVERAL, command=(), timeout=timeout, flaky=config.flaky, parts=tuple(parts))


def _part(config: TestsConfig, own: SuiteConfig, key: str, tree: Tree, project: Path) -> Suite:
    cwd = posixpath.normpath(own.cwd.replace("\\", "/"))
    if cwd.startswith(("/", "..")) or not (tree.root / cwd).is_dir():
        raise AssayError(f"assay.toml: {key}.cwd: {own.cwd} is not a folder of the project", "name one from its root")
    globs_as_regex(own.paths, f"{key}.paths")
    settings = TestsConfig(
        command=own.command,
        report=own.report,
        runner=own.runner,
        env=config.env | own.env,
        timeout=own.timeout or config.timeout,
        setup=own.setup,
        teardown=own.teardown,
    )
    try:
        suite = _one(settings, key, tree if cwd == "." else survey(tree.root / cwd), project / cwd)
    except NoRunnerError as error:
        raise AssayError(f"assay.toml: {key}, in {cwd}: {error.message}", "give that suite a command") from None
    paths = own.paths or (("*",) if cwd == "." else (f"/{cwd}/",))
    return structs.replace(suite, name=own.name or (suite.runner if cwd == "." else cwd), cwd=cwd, paths=paths)


def _one(config: TestsConfig, key: str, tree: Tree, project: Path) -> Suite:
    if config.runner is not None and config.runner not in RUNNERS:
        raise AssayError(f"assay.toml: {key}.runner: unknown runner {config.runner!r}", f"known: {', '.join(RUNNERS)}")
    for setting in ("command", "setup", "teardown"):
        if (line := getattr(config, setting)) is not None and not "".join(line).strip():
            raise AssayError(f"assay.toml: {key}.{setting} is empty", "give a command, or remove the key")
    if config.command is None:
        name, command = _detected(config, tree, project)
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
        timeout=config.timeout,
        setup=config.setup,
        teardown=config.teardown,
    )


def _runner_of(config: TestsConfig, command: Command, tree: Tree, project: Path) -> str:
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
    # A wrapper such as `make test`: the plug-in reaches the runner through the environment.
    likely = list(_detect(RUNNERS, tree, project))
    if len(likely) != 1:
        raise NoRunnerError(f"cannot tell which test runner {line!r} starts", _HOW_TO_CONFIGURE)
    return likely[0]


def _detected(config: TestsConfig, tree: Tree, project: Path) -> tuple[str, Command]:
    found = _detect([config.runner] if config.runner else RUNNERS, tree, project)
    if not found:
        known = ", ".join(runner.title for runner in RUNNERS.values() if runner.detect)
        raise NoRunnerError(
            f"found no tests for a runner that Assay knows ({known})",
            f"add tests; or, {_HOW_TO_CONFIGURE}",
        )
    if len(found) > 1:
        raise AssayError(
            f"this project has tests for {' and '.join(found)}",
            'choose with runner = "…" under [tests] in assay.toml, or list [[tests.suites]];'
            " for assay check, commit that to the base",
        )
    return found.popitem()


def _detect(names: Iterable[str], tree: Tree, project: Path) -> dict[str, Command]:
    return {name: command for name in names if (detect := RUNNERS[name].detect) and (command := detect(tree, project))}
