"""vitest, jest and mocha share this code, which finds them in a project and starts them with Assay's code inside."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.config import Command
from assay.code_gate.dependencies import npm
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.events import injection, run_injected
from assay.code_gate.runners.javascript import plug_and_play
from assay.code_gate.runners.javascript.reach.effect import effect_of
from assay.code_gate.runners.javascript.reach.records import reached_in
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Job, Run, Suite
from assay.project.tree import Tree

SUFFIXES = ("js", "jsx", "ts", "tsx")  # with no dot, so that .mjs and .cts match
BUILD_FILES = ("package.json", "tsconfig.json")
TEST_FILE = re.compile(r"(?:\.(?:test|spec)|(?:^|/)__tests__/.*)\.[cm]?[jt]sx?$")
_ANY_RUNNER = re.compile(r"(?<![\w.-])(?:vitest|jest|mocha|ava|tap|uvu|karma|jasmine|pytest|--test|bun test)(?![\w-])")
_SETS_OPTIONS = re.compile(r"""(?<![\w'"$])NODE_OPTIONS=""")
_SETUP = re.compile(r"""\b(?:setupFiles(?:AfterEnv)?|globalSetup|globalTeardown)["']?\s*:\s*(\[[^\]]*\]|.*)""")
_SETUP_FILE = re.compile(r"""["'`](?:<rootDir>/)?([^"'`\n]+)["'`]""")
_CONFIGS = ("package.json", "jest.config.*", "vitest.config.*", "vite.config.*")
_PRELOADING = (".mocharc.*", "bunfig.toml")
_PRELOADS = re.compile(
    r"""\b(?:require|file|import|preload)["']?[ \t]*[:=][ \t]*(\[[^\]]*\]|(?:\s*\n\s*- .*)+|[^,\n]*)"""
)
_EXECUTE = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run"}


class Framework(Struct, frozen=True):
    name: str
    starts: re.Pattern[str]  # matches a command line that starts it
    once: str  # the command that runs the tests once
    test_file: re.Pattern[str] = TEST_FILE  # matches the files that it runs by default

    def as_runner(self) -> Runner:
        return Runner(
            title=self.name,
            run=self.run,
            detect=self.detect,
            recognises=self.recognises,
            injects=True,
            probes=True,
            watches=True,
            selects_tests=True,
            effect_of=effect_of,
            names_files=True,
            suffixes=SUFFIXES,
            build_files=BUILD_FILES,
            setup_files=setup_files,
            is_uninstalled=self.is_uninstalled,
            process_of=lambda result: result.file,
        )

    def recognises(self, command_line: str, root: Path) -> bool:
        return self.starts.search(f"{command_line}; {npm.scripts_run_by(command_line, root)}") is not None

    def detect(self, tree: Tree, project: Path) -> Command | None:
        package = npm.manifest(tree.root)
        if not package:
            return None
        manager = npm.manager(project)
        script = npm.scripts_run_by("npm test", tree.root)
        if self.starts.search(script):
            return f"{manager} test"
        if _ANY_RUNNER.search(script) or not self._is_used(tree, project):
            return None
        if self.recognises("npm run test:unit", tree.root):
            return f"{manager} run test:unit"
        if script and npm.NO_SCRIPT not in script:
            return f"{manager} test"  # a wrapper, through which the injected code finds its way
        return f"{_EXECUTE[manager]} {self.once}" if any(map(self.test_file.search, tree.files)) else None

    def run(self, suite: Suite, job: Job) -> Run:
        run = launch(suite, job)
        if not run.started and (missing := why_missing([self.name], suite, job.location.root)):
            run.problem = missing
        return run

    def is_uninstalled(self, folder: Path, change: Path, project: Path) -> bool:
        return self.name not in _declared(change) and not _is_installed(self.name, project, os.environ.get("PATH", ""))

    def _is_used(self, tree: Tree, project: Path) -> bool:
        """A configuration says more than a dependency, which may be left over from a migration."""
        package = npm.manifest(tree.root)
        manifests = (package, *map(npm.manifest, npm.upwards(project)))
        for names in (("vitest", "jest"), ("mocha",)):
            configured = [name for name in names if name in package or any(tree.root.glob(f"{name}.config.*"))]
            declared = [name for manifest in manifests for name in names if name in npm.declared(manifest)]
            if configured or declared:
                return self.name in (configured or declared[:1])
        return False


def launch(suite: Suite, job: Job) -> Run:
    """Runs a command with Assay's code on its way into whichever runners that starts."""
    plug_and_play.prepare_copy(job.location, suite)
    suite = structs.replace(suite, env={"NO_COLOR": "1"} | suite.env)
    env = environment(suite)
    # Inside a node_modules folder, the injected code is neither transformed nor covered.
    with injection("node", "node_modules") as injected:
        option = f"--require={json.dumps((injected / 'launch.cjs').as_posix(), ensure_ascii=False)}"
        command = suite.command
        if isinstance(command, str):
            command = _SETS_OPTIONS.sub(lambda match: f"{match[0]}'{option} '", command)
        path = search_path(job.location.root, env.get("PATH", ""))
        additions = npm.offline(suite.shown) | {
            "NODE_OPTIONS": f"{option} {env.get('NODE_OPTIONS', '')}",
            "PATH": _with_stand_in_for_bun(path, injected) if suite.runner in ("bun", "javascript") else path,
        }
        return run_and_watch(suite, job, command, additions, injected)


def search_path(root: Path, inherited: str) -> str:
    return os.pathsep.join((*map(str, npm.program_folders(root)), inherited))


def why_missing(names: Iterable[str], suite: Suite, root: Path) -> str:
    """Explains a run that did not start, if one of these runners or the package manager is not installed."""
    inherited = environment(suite).get("PATH", "")
    program = suite.shown.partition(" ")[0]
    if program in (*_EXECUTE, "npx", "bun") and not shutil.which(program, path=search_path(root, inherited)):
        return f"{program} is not installed: install it, or give another command under [tests] in assay.toml"
    missing = [name for name in names if not _is_installed(name, root, inherited)]
    return f"{missing[0]} is not installed: run `{npm.manager(root)} install`" if missing else ""


def _is_installed(name: str, root: Path, inherited: str) -> bool:
    has_plug_and_play = any((folder / ".pnp.cjs").is_file() for folder in npm.upwards(root))
    paths = (search_path(folder, inherited) for folder in (root, *npm.members(root)))
    return has_plug_and_play or any(shutil.which(name, path=path) for path in paths)


def _declared(root: Path) -> set[str]:
    return {name for folder in (root, *npm.members(root)) for name in npm.declared(npm.manifest(folder))}


def _with_stand_in_for_bun(path: str, injected: Path) -> str:
    """bun takes nothing from NODE_OPTIONS, so a script of that name hands `bun test` to Assay's code."""
    if not (bun := shutil.which("bun", path=path)):
        return path
    folder = injected / "bun" / "bin"
    main = folder.with_name("main.cjs")
    folder.mkdir()
    start = f'[ "$1" = test ] && set -- {shlex.quote(str(main))} "$@"\nexec {shlex.quote(bun)} "$@"'
    (folder / "bun").write_text(f"#!/bin/sh\n{start}\n", encoding="utf-8")
    (folder / "bun").chmod(0o700)
    (folder / "bun.cmd").write_text(f'@if "%~1"=="test" ("{bun}" "{main}" %*) else "{bun}" %*\n', encoding="utf-8")
    return f"{folder}{os.pathsep}{path}"


def run_and_watch(suite: Suite, job: Job, command: Command, additions: Mapping[str, str], injected: Path) -> Run:
    """Runs any of these runners with the injected code, and obeys `Job.watch` and `Job.learns_reach`."""
    # They leave out whole files, and each of their processes reads the plan.
    job = structs.replace(job, unreached=frozenset(name for name in job.unreached if "::" not in name))
    watcher = None
    if job.watch:
        from assay.code_gate.runners.javascript.watching.watcher import Watcher  # it loads a parser

        watcher = Watcher(job, job.watch, injected, suite.runner)
    run = run_injected(suite, job, command, additions, injected)
    if watcher:
        watcher.report_to(run)
    if job.learns_reach:
        run.reached += reached_in(injected, job, {**environment(suite), **additions}.get("PATH", ""))
    return run


def setup_files(root: Path) -> Iterator[str]:
    """Yields the files that the configuration loads before every test, where it spells out their names."""
    for folder in (root, *npm.members(root)):
        yield from ((folder / name).relative_to(root).as_posix() for name in _setup_files_of(folder))


def _setup_files_of(root: Path) -> Iterator[str]:
    texts = [file.read_text("utf-8", "replace") for name in _CONFIGS for file in root.glob(name) if file.is_file()]
    names = [name for text in texts for given in _SETUP.findall(text) for name in _SETUP_FILE.findall(given)]
    names += _preloaded(root)
    names += ["src/setupTests"] if any("react-scripts test" in text for text in texts) else []
    for name in names:
        paths = (os.path.normpath(name + ending) for ending in ("", ".js", ".ts", ".jsx", ".tsx"))
        yield from (Path(path).as_posix() for path in paths if os.path.isfile(root / path))


def _preloaded(root: Path) -> list[str]:
    """Returns the words of the settings with which mocha and bun load files. They come in five formats."""
    texts = [file.read_text("utf-8", "replace") for name in _PRELOADING for file in root.glob(name) if file.is_file()]
    texts.append(json.dumps(npm.section(npm.manifest(root), "mocha")))
    return [word for text in texts for given in _PRELOADS.findall(text) for word in re.findall(r"[\w./@-]+", given)]
