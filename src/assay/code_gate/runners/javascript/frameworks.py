"""vitest and jest share this code, which finds them in a project and starts them with Assay's code inside."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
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
_TEST_FILE = re.compile(r"(?:\.(?:test|spec)|(?:^|/)__tests__/.*)\.[cm]?[jt]sx?$")
_ANY_RUNNER = re.compile(r"(?<![\w.-])(?:vitest|jest|mocha|ava|tap|uvu|karma|jasmine|pytest|--test)(?![\w-])")
_SETS_OPTIONS = re.compile(r"""(?<![\w'"$])NODE_OPTIONS=""")
_SETUP = re.compile(r"""\b(?:setupFiles(?:AfterEnv)?|globalSetup|globalTeardown)["']?\s*:\s*(\[[^\]]*\]|.*)""")
_SETUP_FILE = re.compile(r"""["'`](?:<rootDir>/)?([^"'`\n]+)["'`]""")
_CONFIGS = ("package.json", "jest.config.*", "vitest.config.*", "vite.config.*")
_EXECUTE = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run"}


class Framework(Struct, frozen=True):
    name: str
    starts: re.Pattern[str]  # matches a command line that starts it
    once: str  # the command that runs the tests once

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
            setup_files=setup_files,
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
        return f"{_EXECUTE[manager]} {self.once}" if any(map(_TEST_FILE.search, tree.files)) else None

    def run(self, suite: Suite, job: Job) -> Run:
        plug_and_play.prepare_copy(job.location, suite)
        suite = structs.replace(suite, env={"NO_COLOR": "1"} | suite.env)
        env = environment(suite)
        programs = npm.program_folders(job.location.root)
        # Inside a node_modules folder, the injected code is neither transformed nor covered.
        with injection("node", "node_modules") as injected:
            option = f"--require={json.dumps((injected / 'launch.cjs').as_posix(), ensure_ascii=False)}"
            command = suite.command
            if isinstance(command, str):
                command = _SETS_OPTIONS.sub(lambda match: f"{match[0]}'{option} '", command)
            additions = npm.offline(suite.shown) | {
                "NODE_OPTIONS": f"{option} {env.get('NODE_OPTIONS', '')}",
                "PATH": os.pathsep.join((*map(str, programs), env.get("PATH", ""))),
            }
            run = run_and_watch(suite, job, command, additions, injected)
        if not run.started and (missing := self._missing(suite, job.location.root, additions["PATH"])):
            run.problem = missing
        return run

    def _is_used(self, tree: Tree, project: Path) -> bool:
        """A configuration says more than a dependency, which may be left over from a migration."""
        package = npm.manifest(tree.root)
        names = ("vitest", "jest")
        configured = [name for name in names if name in package or any(tree.root.glob(f"{name}.config.*"))]
        manifests = (package, *map(npm.manifest, npm.upwards(project)))
        declared = (
            name
            for manifest in manifests
            for name in names
            if name in npm.section(manifest, "devDependencies") | npm.section(manifest, "dependencies")
        )
        return self.name in (configured or [next(declared, "")])

    def _missing(self, suite: Suite, root: Path, path: str) -> str:
        program = suite.shown.partition(" ")[0]
        manager = npm.manager(root)
        if program in (*_EXECUTE, "npx") and not shutil.which(program, path=path):
            return f"{program} is not installed: install it, or give another command under [tests] in assay.toml"
        has_plug_and_play = any((folder / ".pnp.cjs").is_file() for folder in npm.upwards(root))
        if has_plug_and_play or shutil.which(self.name, path=path):
            return ""
        return f"{self.name} is not installed: run `{manager} install`"


def run_and_watch(suite: Suite, job: Job, command: Command, additions: Mapping[str, str], injected: Path) -> Run:
    """Runs any of the three runners with the injected code, and obeys `Job.watch` and `Job.learns_reach`."""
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
    texts = [file.read_text("utf-8", "replace") for name in _CONFIGS for file in root.glob(name) if file.is_file()]
    names = [name for text in texts for given in _SETUP.findall(text) for name in _SETUP_FILE.findall(given)]
    names += ["src/setupTests"] if any("react-scripts test" in text for text in texts) else []
    for name in names:
        paths = (os.path.normpath(name + ending) for ending in ("", ".js", ".ts", ".jsx", ".tsx"))
        yield from (Path(path).as_posix() for path in paths if os.path.isfile(root / path))
