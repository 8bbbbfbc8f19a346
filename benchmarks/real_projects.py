"""Clones of real pytest projects at pinned commits, and `assay` run in them as their developers would run it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from measuring import ASSAY, ENV, git

PYTEST = (".venv/bin/python", "-m", "pytest", "-q")
_CI = ("CI", "TF_BUILD", "TEAMCITY_VERSION", "JENKINS_URL")  # each of them turns selection off


class Project(NamedTuple):
    repository: str
    commit: str
    source: str  # a git pathspec
    packages: tuple[str, ...] = ()  # what the tests need besides pytest

    @property
    def name(self):
        return self.repository.partition("/")[2]


class Clone:
    """FOLDER/NAME, which is made if it is absent. The benchmark owns it, and discards any change in it."""

    def __init__(self, folder, project):
        self.project = project
        self.root = folder / project.name
        self.state = folder / f"{project.name}.state"
        self._saved = folder / f"{project.name}.saved"
        # No linter or type checker is on this PATH, so Assay runs none.
        path = os.pathsep.join((str(self.root / ".venv/bin"), str(Path(shutil.which("git")).parent), os.defpath))
        self.env = {name: value for name, value in ENV.items() if name not in _CI}
        self.env |= {"PATH": path, "ASSAY_HOME": str(self.state)}
        if not self.root.exists():
            git(folder, "clone", "-q", f"https://github.com/{project.repository}", project.name)
        self.check_out(project.commit)
        if not (installed := self.root / ".venv/installed").exists():
            (self.root / ".git/info/exclude").write_text(".venv\n__pycache__\n.pytest_cache\n")
            subprocess.run((sys.executable, "-m", "venv", self.root / ".venv"), check=True)
            install = (".venv/bin/pip", "install", "-q", "pytest==9.2.*", *project.packages, "-e", ".")
            subprocess.run(install, cwd=self.root, check=True)
            installed.touch()

    def check_out(self, commit):
        git(self.root, "checkout", "-qf", "--detach", commit)
        git(self.root, "clean", "-qfd", "--exclude=.venv")

    def files(self, *pathspecs):
        return git(self.root, "ls-files", "-z", "--", *pathspecs).split("\0")[:-1]

    def write(self, path, contents):
        """Python would take the old bytecode for a file of the same size that is written within the same second."""
        file = self.root / path
        file.write_bytes(contents)
        for compiled in file.parent.glob(f"__pycache__/{file.stem}.*.pyc"):
            compiled.unlink()

    def run(self, *command, stdin="", timeout=None, **variables):
        text = {"input": stdin, "capture_output": True, "text": True, "errors": "replace"}
        return subprocess.run(command, cwd=self.root, env=self.env | variables, timeout=timeout, **text)

    def assay(self, *arguments, stdin=""):
        return self.run(*ASSAY, *arguments, stdin=stdin)

    def forget(self):
        shutil.rmtree(self.state, ignore_errors=True)

    def save_state(self):
        copy_folder(self.state, self._saved)

    def restore_state(self):
        copy_folder(self._saved, self.state)


def copy_folder(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)


def inventory(finished):
    """The inventory's receipt in the output of `check --json`. Without one, the summary says what happened."""
    decision = json.loads(finished.stdout or "{}")
    receipts = [receipt for receipt in decision.get("tool_results", ()) if receipt["capability"] == "inventory"]
    summary = f"no inventory, and exit code {finished.returncode}: {finished.stderr.strip()[-300:]}"
    return receipts[0] if receipts else {"status": "absent", "summary": summary, "findings": []}


def share_run(summary):
    """The share of the tests that ran. A summary names no selection if all did."""
    selection = re.search(r"(\S+) ran\b.*cannot reach\D*([\d,]*)", summary)
    if selection is None:
        return 0.0 if "cannot reach" in summary else 1.0
    ran, standing = (int(re.sub(r"\D", "", number) or 0) for number in selection.groups())
    return ran and ran / (ran + standing)


def chosen(projects, names):
    if unknown := set(names) - {project.name for project in projects}:
        sys.exit(f"no such project: {', '.join(sorted(unknown))}")
    return [project for project in projects if project.name in names or not names]
