"""A project, and the agent or person who works in it. git, the runners and Assay are all real."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

import fork_client
from forking import ForkServer

CASES = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).with_name("code_gate").glob("cases/*.toml"))
}
CART = CASES["cart"]["files"]
SLUG = CASES["slug"]["files"]
SOURCE = "src/cart/__init__.py"
TESTS = "tests/test_cart.py"
NODE_MODULES = Path(__file__).with_name("runners") / "node_modules"
PYTHONS = Path(__file__).with_name("runners") / "python"
FROM_NPM = ("vitest", "jest", "mocha")
CAN_FORK = sys.platform == "linux"
_TIMEOUT = 200
# Sample hooks and maintenance would take a third of its time.
_NEW_REPOSITORY = """git init -q -b main --template=
git add -A
git -c maintenance.auto=false commit -qm base --allow-empty
git tag base"""


@functools.cache
def assay_server():
    return ForkServer(sys.executable, "assay")


def runner_of(files):
    if "manage.py" in files:
        return "django"
    if 'runner = "unittest"' in str(files.get("assay.toml")):
        return "unittest"
    packages = "".join(str(text) for name, text in files.items() if name.endswith("package.json"))
    if packages:
        return next((name for name in FROM_NPM if f'"{name}":' in packages), "node")
    if "Cargo.toml" in files or any(name.endswith("_spec.rb") for name in files):
        return "cargo" if "Cargo.toml" in files else "rspec"
    return "go" if "go.mod" in files else "pytest"


def marks_for(files):
    runner = runner_of(files)
    programs = {"pytest": (), "unittest": (), "django": (), "go": ("go",), "cargo": ("cargo",), "rspec": ("rspec",)}
    needs = pytest.mark.needs(*programs.get(runner, ("node", "npm")))
    return [needs] if runner in ("pytest", "node") else [needs, pytest.mark.runners]


class Answer(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def outcome(self):
        return self.json["decision"]

    def result(self, check):
        return next(result for result in self.json["tool_results"] if result["capability"] == check)

    def findings(self, check):
        return [(found["code"], found["test"] or found["path"]) for found in self.result(check)["findings"]]

    @property
    def failed(self):
        return {result["capability"] for result in self.json["tool_results"] if result["status"] == "fail"}


class Stop(NamedTuple):
    refusal: str
    notice: str


class Repo:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root, files, git=True):
        repo = cls(root)
        root.mkdir(parents=True, exist_ok=True)
        repo.write(files)
        if git:
            repo.sh(_NEW_REPOSITORY)
            (root / ".git/info").mkdir(exist_ok=True)
            (root / ".git/hooks").mkdir(exist_ok=True)
        for folder in (
            Path(name).parent for name, text in files.items() if git and runner_of({name: text}) in FROM_NPM
        ):
            if not NODE_MODULES.is_dir():
                give_up("vitest and jest are not installed: make test-runners")
            repo.sh("echo node_modules >> .git/info/exclude")
            (root / folder / "node_modules").symlink_to(NODE_MODULES)
        if git and runner_of(files) == "django":
            repo.use_python("newest")
        return repo

    def use_python(self, version):
        """Gives the project one of the environments in tests/runners/python."""
        self.sh("echo .venv >> .git/info/exclude; rm -f .venv")
        (self.root / ".venv").symlink_to(python_environment(version))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def append(self, name, text):
        self.write({name: self.read(name) + text})

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new)})

    def fix(self):
        self.edit(SOURCE, "sum(prices) - percent_off", "round(sum(prices) * (100 - percent_off) / 100)")

    def sh(self, script):
        done = subprocess.run(["bash", "-ec", script], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        command = [sys.executable, "-P", "-m", "assay", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, encoding="utf-8", **pipes, **options)

    def assay(self, *arguments, stdin=""):
        if arguments[:1] == ("hook",):  # it imports little, and must work with only that
            return self._run_anew(arguments, stdin)
        return self._run_forked(arguments, stdin)

    def _run_anew(self, arguments, stdin):
        process = self.start(*arguments)
        out, err = process.communicate(stdin, timeout=_TIMEOUT)
        return Answer(process.returncode, out, err)

    def _run_forked(self, arguments, stdin):
        if not CAN_FORK:
            return self._run_anew(arguments, stdin)
        with contextlib.ExitStack() as stack:
            given, out, err = (stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3))
            given.write(stdin)
            given.seek(0)
            streams = [file.fileno() for file in (given, out, err)]
            words = [str(argument) for argument in arguments]
            code = fork_client.run(assay_server().address, words, str(self.root), streams, timeout=_TIMEOUT)
            out.seek(0)
            err.seek(0)
            return self._run_anew(arguments, stdin) if code is None else Answer(code, out.read(), err.read())

    def verify(self, *arguments):
        return self.assay("verify", "--json", *arguments)

    def check(self, *arguments):
        return self.assay("check", "--json", "--base", "base", *arguments)

    def status(self):
        return self.assay("status", "--json").json

    def hook(self, payload, host="claude"):
        return self.assay("hook", host, stdin=payload if isinstance(payload, str) else json.dumps(payload))

    def event(self, name, **fields):
        return {"session_id": "s", "cwd": str(self.root), "hook_event_name": name, **fields}

    def tool(self, name, /, **arguments):
        """What the hook says to one of Claude Code's tool calls: the code of its refusal, or nothing."""
        answer = self.hook(self.event("PreToolUse", tool_name=name, tool_input=arguments))
        assert answer.code == (2 if answer.err else 0), answer
        assert answer.out == "", answer
        return answer.err.partition(":")[0]

    def stop(self):
        answer = self._run_forked(("hook", "claude"), json.dumps(self.event("Stop")))
        assert answer.code == 0, answer
        assert answer.err == "", answer
        reply = json.loads(answer.out or "{}")
        return Stop(reply["reason"] if reply.get("decision") == "block" else "", reply.get("systemMessage", ""))

    def files(self):
        """Every file and folder with its contents, caches and all."""
        paths = []
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            paths += [Path(folder, name) for name in (*subfolders, *names) if name != ".git"]
        return {str(path): path.read_bytes() if path.is_file() else None for path in paths}


def give_up(reason):
    (pytest.fail if os.environ.get("ASSAY_TEST_NO_SKIPS") else pytest.skip)(reason)


def python_environment(version):
    if not (PYTHONS / version / ".venv/installed").is_file():
        give_up("the versions of pytest and Django are not installed: make test-runners")
    return PYTHONS / version / ".venv"


def ssh_key(path):
    """Makes a key, and returns its line for an allowed-signers file."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
    return f"{path.name}@example.com {path.with_suffix('.pub').read_text()}"
