"""Chooses the suite that will run, from `[tests]` and the project's files."""

import posixpath
import shutil
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, CommandConfig, SuiteConfig, TestsConfig
from assay.code_gate.runners import RUNNERS
from assay.code_gate.suite.run import SEVERAL, Suite
from assay.core.errors import AssayError
from assay.project.globs import globs_as_regex
from assay.project.tree import Tree, survey

_HOW_TO_CONFIGURE = 'under [tests] in assay.toml, give a command = "…", and the JUnit report = "…" if it writes one'


class NoRunnerError(AssayError):
    pass


def choose_suite(config: TestsConfig, tree: Tree, project: Path) -> Suite:
    if not config.suites:
        parts = _suites_in(config, config.timeout, "tests", tree, project)
        return _joined(config, parts) if parts[1:] else structs.replace(parts[0], flaky=config.flaky)
    if given := [key for key in ("command", "report", "runner", "setup", "teardown") if getattr(config, key)]:
        raise AssayError(f"assay.toml: tests.{given[0]} stands beside tests.suites", "move it into a suite")
    numbered = enumerate(config.suites)
    return _joined(
        config, [part for at, suite in numbered for part in _parts(config, suite, f"tests.suites[{at}]", tree, project)]
    )


def _joined(config: TestsConfig, parts: list[Suite]) -> Suite:
    parts = [structs.replace(part, name=part.name or part.runner, paths=part.paths or ("*",)) for part in parts]
    names = [part.name for part in parts]
    parts = [
        structs.replace(part, name=f"{part.name} #{index}") if names.count(part.name) > 1 else part
        for index, part in enumerate(parts, 1)
    ]
    timeout = max(part.timeout for part in parts)
    return Suite(runner=SEVERAL, command=(), timeout=timeout, flaky=config.flaky, parts=tuple(parts))


def _parts(config: TestsConfig, part: SuiteConfig, key: str, tree: Tree, project: Path) -> list[Suite]:
    cwd = posixpath.normpath(part.cwd.replace("\\", "/"))
    if cwd.startswith(("/", "..")) or not (tree.root / cwd).is_dir():
        raise AssayError(f"assay.toml: {key}.cwd: {part.cwd} is not a folder of the project", "name one from its root")
    globs_as_regex(part.paths, f"{key}.paths")
    part = structs.replace(part, env=config.env | part.env)
    is_root = cwd == "."
    files = tree if is_root else survey(tree.root / cwd)
    try:
        suites = _suites_in(part, part.timeout or config.timeout, key, files, project / cwd)
    except NoRunnerError as error:
        raise AssayError(f"assay.toml: {key}, in {cwd}: {error.message}", "give that suite a command") from None
    paths = part.paths or ("*" if is_root else f"/{cwd}/",)
    return [
        structs.replace(suite, name=part.name or ("" if is_root else cwd), cwd=cwd, paths=paths) for suite in suites
    ]


def _suites_in(config: CommandConfig, timeout: float, key: str, tree: Tree, project: Path) -> list[Suite]:
    """Returns one for the given command, or one for each runner that has tests in the folder."""
    if config.runner is not None and config.runner not in RUNNERS:
        raise AssayError(f"assay.toml: {key}.runner: unknown runner {config.runner!r}", f"known: {', '.join(RUNNERS)}")
    for setting in ("command", "setup", "teardown"):
        if (line := getattr(config, setting)) is not None and not "".join(line).strip():
            raise AssayError(f"assay.toml: {key}.{setting} is empty", "give a command, or remove the key")
    suite = Suite(
        runner="",
        command="",
        report=config.report,
        env=config.env,
        timeout=timeout,
        setup=config.setup,
        teardown=config.teardown,
    )
    if config.command is None:
        suites = _detected_suites(suite, config.runner, tree, project)
    elif config.runner:
        suites = [structs.replace(suite, runner=config.runner, command=config.command)]
    else:
        suites = [_with_its_runner(structs.replace(suite, command=config.command), tree, project)]
    if RUNNERS[suites[0].runner].needs_report and not config.report:
        raise AssayError(f"assay.toml: the {suites[0].runner} runner needs {key}.report", _HOW_TO_CONFIGURE)
    return suites


def _with_its_runner(suite: Suite, tree: Tree, project: Path) -> Suite:
    line = suite.command if isinstance(suite.command, str) else " ".join(suite.command)
    named = _without_overridden([name for name, runner in RUNNERS.items() if runner.recognises(line, tree.root)])
    named = [name for name in named if not (suite.report and RUNNERS[name].yields_to_report)]
    # The other steps of a longer line may add to the report, or read it.
    if len(named) == 1 and not (suite.report and any(joiner in line for joiner in ";&|")):
        return structs.replace(suite, runner=named[0])
    if suite.report:
        return structs.replace(suite, runner=next(name for name, runner in RUNNERS.items() if runner.needs_report))
    # It may be a wrapper such as `make test`, and the plug-in reaches the runner through the environment.
    likely = list(_detected_commands(_listing_runners(), tree, project))
    likely = [name for name in likely if not RUNNERS[name].needs_plain_command]
    if len(likely) == 1:
        return structs.replace(suite, runner=likely[0], is_guessed=True)
    return structs.replace(suite, runner=next(name for name in RUNNERS if name not in _listing_runners()))


def _detected_suites(suite: Suite, runner: str | None, tree: Tree, project: Path) -> list[Suite]:
    commands = _detected_commands([runner] if runner else _listing_runners(), tree, project)
    if not (commands := commands or ({} if runner else _detected_commands(RUNNERS, tree, project))):
        known = ", ".join(RUNNERS[name].title for name in _listing_runners() if RUNNERS[name].detect)
        raise NoRunnerError(
            f"found no tests for a runner that Assay knows ({known})",
            f"add tests; or, {_HOW_TO_CONFIGURE}",
        )
    suites = [structs.replace(suite, runner=name, command=command) for name, command in commands.items()]
    # A job or a colleague may have the tools for only one of a project's languages.
    first, *others = [suite for suite in suites if _is_installed(suite, project)] or suites
    absent = tuple(suite for suite in suites if suite not in (first, *others))
    return [structs.replace(first, not_installed=absent), *others]


def _is_installed(suite: Suite, project: Path) -> bool:
    program = suite.command.split()[0] if isinstance(suite.command, str) else suite.command[0]
    return shutil.which(program) is not None or (project / program).is_file()


def _listing_runners() -> list[str]:
    return [name for name, runner in RUNNERS.items() if runner.lists_tests]


def _detected_commands(names: Iterable[str], tree: Tree, project: Path) -> dict[str, Command]:
    found = {name: command for name in names if (detect := RUNNERS[name].detect) and (command := detect(tree, project))}
    return {name: found[name] for name in _without_overridden(list(found))}


def _without_overridden(names: list[str]) -> list[str]:
    return [name for name in names if not any(name in RUNNERS[other].overrides for other in names)]
