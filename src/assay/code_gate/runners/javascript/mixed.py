"""Runs one command that starts several JavaScript runners: the steps of a script, or the members of a workspace."""

import re
import shlex
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command
from assay.code_gate.dependencies import npm
from assay.code_gate.runners.javascript import bun, jest, mocha, node, vitest
from assay.code_gate.runners.javascript.frameworks import launch, why_missing
from assay.code_gate.suite.run import Job, ResultStatus, Run, Suite
from assay.core.wording import listed
from assay.guard.boundary import Role
from assay.project.tree import Tree

_FRAMEWORKS = (vitest.FRAMEWORK, jest.FRAMEWORK, mocha.FRAMEWORK)
_RUNNERS = {
    "node": node.RUNNER,
    "vitest": vitest.RUNNER,
    "jest": jest.RUNNER,
    "mocha": mocha.RUNNER,
    "bun": bun.RUNNER,
}
# Alone, these run every member's tests from the root, and can tell which of them a change reaches.
_SERVE_A_WORKSPACE = ("node", "vitest", "jest")
_IN_MEMBERS = re.compile(
    r"\b(?:pnpm\b[^&|;]* (?:-r|-F|--recursive|recursive|--filter)|npm\b[^&|;]* (?:-ws?|--workspaces?)"
    r"|yarn workspaces|bun\b[^&|;]* --(?:filter|workspaces))(?![\w-])[^&|;]*"
)
_NAMES_TESTS = re.compile(r"(?<!\S)(?:t|test(?::[\w:-]+)?)(?!\S)")


def detect(tree: Tree, project: Path) -> Command | None:
    command = _command(npm.manager(project), tree.root)
    if not (command and recognises(command, tree.root)):
        return None
    names = set().union(*_runners_by_folder(command, tree.root).values())
    alone = [name for name in _SERVE_A_WORKSPACE if names == {name}]
    return None if any((find := _RUNNERS[name].detect) and find(tree, project) for name in alone) else command


def recognises(command_line: str, root: Path) -> bool:
    runners = _runners_by_folder(command_line, root)
    return len(runners.pop(root)) > 1 or any(runners.values())


def run(suite: Suite, job: Job) -> Run:
    root = job.location.root
    runners = _runners_by_folder(suite.shown, root)
    done = launch(suite, job)
    if done.broken or done.count(ResultStatus.FAILED):
        done.exit_code = done.exit_code or 1  # those runners exited with 0, so that the others would start
    wanted = sorted(set().union(*runners.values()) - {"node"})
    if (done.exit_code or not done.started) and (missing := why_missing(wanted, suite, root)):
        done.problem = missing
        done.started = False
    folders = [folder.relative_to(root).as_posix() for folder in runners if folder != root]
    files = {*done.broken, *(result.file for result in done.results)}
    silent = [folder for folder in folders if not any(file.startswith(f"{folder}/") for file in files)]
    if silent and job.only is None:
        done.notes.append(f"no test of {listed(silent)} was seen, so at most an exit code speaks for it")
    if done.not_injected:  # the other runners' canaries do not vouch for that one
        done.canaries = [canary for canary in done.canaries if canary.passed]
    return done


def is_uninstalled(folder: Path, change: Path, project: Path) -> bool:
    used = set().union(*_runners_by_folder(_command(npm.manager(project), folder), folder).values())
    return any(one.is_uninstalled(folder, change, project) for one in _FRAMEWORKS if one.name in used)


def settings_files(tree: Tree) -> dict[str, Role]:
    runners = _runners_by_folder(_command(npm.manager(tree.root), tree.root), tree.root)
    files = (folder / bun.SETTINGS for folder, names in runners.items() if "bun" in names)
    return {file.relative_to(tree.root).as_posix(): Role.STEERING for file in files}


def _command(manager: str, root: Path) -> str:
    return f"{manager} test" if _test_script(root) else _test_each_member(manager, root)


def _test_script(folder: Path, name: str = "test") -> str:
    scripts = npm.scripts_run_by(f"npm run {name}", folder)
    return "" if npm.NO_SCRIPT in scripts else scripts


def _test_each_member(manager: str, root: Path) -> str:
    members = [folder for folder in npm.members(root) if npm.scripts_run_by("npm test", folder)]
    tested = [f"./{folder.relative_to(root).as_posix()}" for folder in members if _test_script(folder)]
    if not tested or manager == "yarn":
        return ""
    if len(tested) == len(members):
        return "pnpm -r test" if manager == "pnpm" else "npm test --workspaces --if-present"
    # The script that `npm init` writes always fails.
    option = "--filter" if manager == "pnpm" else "--workspace"
    return shlex.join((manager, *(f"{option}={folder}" for folder in tested), "test"))


def _runners_by_folder(command_line: str, root: Path) -> dict[Path, set[str]]:
    """Returns the runners that the command starts in the root, and in each member whose script it may run."""

    def started_by(line: str, folder: Path) -> set[str]:
        return {name for name, runner in _RUNNERS.items() if runner.recognises(line, folder)}

    runners = {root: started_by(command_line, root)}
    for step in _IN_MEMBERS.finditer(f"{command_line}; {npm.scripts_run_by(command_line, root)}"):
        for name in _NAMES_TESTS.findall(step[0]):
            for folder in npm.members(root):
                if _test_script(folder, name):
                    runners.setdefault(folder, set()).update(started_by(f"npm run {name}", folder))
    return runners


RUNNER = structs.replace(
    mocha.RUNNER,
    title="several JavaScript runners",
    run=run,
    detect=detect,
    recognises=recognises,
    settings_files=settings_files,
    overrides=tuple(_RUNNERS),
    is_uninstalled=is_uninstalled,
)
