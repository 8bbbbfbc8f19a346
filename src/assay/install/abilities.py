"""Says what each check can do in this project, for `assay doctor`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from assay.code_gate.checkers.discover import discover
from assay.code_gate.config import CodeConfig
from assay.code_gate.files.copies import in_place
from assay.code_gate.files.languages import ANY_CODE, CODE
from assay.code_gate.runners import RUNNERS
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Suite
from assay.core.wording import counted, listed
from assay.install.trial import TrialRun
from assay.project.root import Project


class Ability(NamedTuple):
    check: str
    is_whole: bool
    message: str


class _Need(NamedTuple):
    has_it: Callable[[Runner], object]
    does: str


_NEEDS = {
    "inventory": _Need(lambda runner: runner.lists_tests, "finds tests that fail, are skipped or are gone"),
    "new-tests": _Need(lambda runner: runner.watches, "finds new tests that cannot fail"),
    "coverage": _Need(lambda runner: runner.watches, "names changed lines that no test ran"),
    "canary": _Need(lambda runner: runner.injects, "adds tests that must fail"),
    "probe": _Need(lambda runner: runner.probes, "finds comparisons that cannot fail"),
    "selection": _Need(lambda runner: runner.effect_of, "runs only the tests that a change can reach"),
}


def abilities(project: Project, config: CodeConfig, suite: Suite, trial: TrialRun) -> Iterator[Ability]:
    frozen = f"guards {counted(trial.frozen_files, 'file')} of tests, their data and their settings"
    yield Ability("seal", trial.frozen_files > 0, frozen)
    for check, need in _NEEDS.items():
        runners = [RUNNERS[part.runner] for part in suite.members]
        unable = list(dict.fromkeys(runner.title for runner in runners if not need.has_it(runner)))
        if check in ("canary", "probe") and trial.not_injected and any(map(need.has_it, runners)):
            yield Ability(check, False, f"off: {trial.not_injected}")
        elif not any(map(need.has_it, runners)):
            yield Ability(check, False, f"off under {listed(unable)}")
        else:
            yield Ability(check, not unable, need.does + (f", but not under {listed(unable)}" if unable else ""))
    checkers = [*discover(in_place(project), [part.cwd for part in suite.parts])]
    checkers += [command.title for command in config.check.commands if command.title not in checkers]
    yield Ability(
        "checkers", bool(checkers), f"runs {listed(checkers)}" if checkers else "off: the project sets up none"
    )
    yield Ability("settings", True, "finds settings of the runner, the checkers or CI that demand less")
    yield _scan(project)


def _scan(project: Project) -> Ability:
    code = [path for path in project.survey().files if path.endswith(ANY_CODE)]
    unread = sorted({f".{path.rpartition('.')[2]}" for path in code if not path.endswith(CODE)})
    if not any(path.endswith(CODE) for path in code):
        return Ability("scan", False, "off: it reads Python, JavaScript, TypeScript and Go")
    return Ability(
        "scan",
        not unread,
        "finds code that is fitted to the tests" + (f", but not in {listed(unread, 5)}" if unread else ""),
    )
