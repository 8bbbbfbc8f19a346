"""Runs `bun test`."""

import re
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command
from assay.code_gate.dependencies import npm
from assay.code_gate.runners.javascript.frameworks import BUILD_FILES, SUFFIXES, launch, setup_files, why_missing
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Job, Run, Suite
from assay.guard.boundary import Role
from assay.project.tree import Tree

SETTINGS = "bunfig.toml"
_STARTS = re.compile(r"(?<![\w./=-])bun test(?![\w:.-])")
_TEST_FILE = re.compile(r"[._](?:test|spec)\.[cm]?[jt]sx?$")


def detect(tree: Tree, project: Path) -> Command | None:
    scripts = npm.scripts_run_by("npm test", tree.root)
    if scripts and npm.NO_SCRIPT not in scripts:
        return "bun run test" if _STARTS.search(scripts) else None
    tests = (tree.root / path for path in tree.files if _TEST_FILE.search(path))
    return "bun test" if any(b"bun:test" in file.read_bytes() for file in tests if file.is_file()) else None


def recognises(command_line: str, root: Path) -> bool:
    return _STARTS.search(f"{command_line}; {npm.scripts_run_by(command_line, root)}") is not None


def run(suite: Suite, job: Job) -> Run:
    root = job.location.root
    scripts = npm.scripts_run_by(suite.shown, root)
    is_a_package = any((folder / "bun").exists() for folder in npm.program_folders(root))
    # A package manager would put the project's own bun before Assay's stand-in.
    is_direct = is_a_package and scripts and not npm.scripts_run_by(scripts, root)
    done = launch(structs.replace(suite, command=scripts) if is_direct else suite, structs.replace(job, watch=None))
    if not done.started and (missing := why_missing((), suite, root)):
        done.problem = missing
    return done


RUNNER = Runner(
    title="bun test",
    run=run,
    detect=detect,
    recognises=recognises,
    yields_to_report=True,
    injects=True,
    names_files=True,
    suffixes=SUFFIXES,
    build_files=BUILD_FILES,
    setup_files=setup_files,
    settings_files=lambda tree: {SETTINGS: Role.STEERING},
)
