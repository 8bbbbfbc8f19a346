"""A runner is a module that declares a `Runner`, and a row in `RUNNERS`. Other code asks for traits, never names."""

from pathlib import Path

from assay.code_gate.runners import cargo, command, go, junit, pytest, rspec
from assay.code_gate.runners.javascript import bun, jest, mixed, mocha, node, vitest
from assay.code_gate.runners.jvm import gradle, maven
from assay.code_gate.runners.python import django, unittest
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Result, Run, Suite

# assay.toml and stored tasks use these names.
RUNNERS = {
    "pytest": pytest.RUNNER,
    "unittest": unittest.RUNNER,
    "django": django.RUNNER,
    "node": node.RUNNER,
    "vitest": vitest.RUNNER,
    "jest": jest.RUNNER,
    "mocha": mocha.RUNNER,
    "bun": bun.RUNNER,
    "javascript": mixed.RUNNER,
    "go": go.RUNNER,
    "cargo": cargo.RUNNER,
    "maven": maven.RUNNER,
    "gradle": gradle.RUNNER,
    "rspec": rspec.RUNNER,
    "junit": junit.RUNNER,
    command.NAME: command.RUNNER,
}


def sole_runner(suite: Suite) -> Runner | None:
    """Returns None for a suite with parts, each of which has its own."""
    return None if suite.parts else RUNNERS[suite.runner]


def can_select_tests(suite: Suite) -> bool:
    return all(RUNNERS[part.runner].selects_tests for part in suite.members)


def judged_by_exit_code(suite: Suite) -> list[Suite]:
    return [part for part in suite.members if not RUNNERS[part.runner].lists_tests]


def parts_without_files(suite: Suite) -> set[str]:
    """Returns the names of the parts whose results do not say where a test is written."""
    return {part.name for part in suite.members if not RUNNERS[part.runner].names_files}


def process_of(suite: Suite, result: Result) -> str:
    """Returns a key that is equal for tests which shared a process."""
    part = next(part for part in suite.members if part.name == result.suite)
    return RUNNERS[part.runner].process_of(result)


def why_unwatched(suite: Suite, run: Run, path: str) -> str:
    """Returns why the run may not have seen all that happened in a file, or an empty string if it did."""
    runners = [RUNNERS[part.runner] for part in suite.members if path.startswith(part.prefix)]
    able = [runner for runner in runners if path.endswith(runner.suffixes)]
    if not able:
        return "no test command runs code of that kind"
    if blind := [runner for runner in able if not runner.watches]:
        return f"Assay cannot watch tests under {blind[0].title}"
    return next((gap.why for gap in run.unwatched if gap.file in ("", path)), "")


def test_globs(suite: Suite) -> list[str]:
    return [f"/{part.prefix}{glob}" for part in suite.members for glob in RUNNERS[part.runner].test_globs]


def setup_files(folder: Path) -> set[str]:
    """Asks every runner, because a wrapper or a plain command may start any of them."""
    finders = {runner.setup_files for runner in RUNNERS.values()}
    return {file for find in finders for file in find(folder)}
