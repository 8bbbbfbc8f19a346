"""Runs the action's steps as GitHub's runner would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

from simulator import Repo

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
BRANCH = "x$(touch${IFS}PWNED)`touch${IFS}PWNED`;'\"|##]"


class Job(NamedTuple):
    code: int
    log: str
    outputs: dict
    summary: str

    @property
    def commands(self):
        """Those that GitHub's runner would obey."""
        live = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in live.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def sha(repo, revision):
    return repo.sh(f"git rev-parse {revision}").strip()


def commit(repo, count=1):
    repo.sh(f'git add -A; for n in $(seq {count}); do git commit -qm "$n $RANDOM" --allow-empty; done')
    return sha(repo, "HEAD")


def shallow_clone(origin, revision):
    """As actions/checkout and GitLab's runner make it: one commit, and no branch."""
    clone = Repo.create(origin.root.with_name("work space"), {}, git=False)
    clone.sh(f"git init -q; git remote add origin '{origin.root.as_uri()}'")
    clone.sh(f"git fetch -q --depth=1 origin {sha(origin, revision)}; git checkout -q FETCH_HEAD")
    return clone


def run_action(clone, event_name, event, *, install=False, ref="refs/pull/1/merge", variables=(), **inputs):
    temp = clone.root.with_name("runner temp")
    shutil.rmtree(temp, ignore_errors=True)
    Repo.create(temp, {"event": json.dumps(event), "summary": "", "env": "", "path": ""}, git=False)
    inputs = {"token": ""} | inputs
    values = {f"inputs.{name}": inputs.get(name, declared["default"]) for name, declared in ACTION["inputs"].items()}
    values["steps.install.outputs.python"] = sys.executable
    env = os.environ | {
        "RUNNER_TEMP": str(temp),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_NAME": event_name,
        "GITHUB_EVENT_PATH": str(temp / "event"),
        "GITHUB_REF": ref,
        "GITHUB_REF_PROTECTED": "false",
        "GITHUB_HEAD_REF": BRANCH,
        "GITHUB_OUTPUT": str(temp / "output"),
        "GITHUB_ENV": str(temp / "env"),
        "GITHUB_PATH": str(temp / "path"),
        "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        **dict(variables),
    }

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values.get(found[1], ""), text)

    log = ""
    for step in ACTION["runs"]["steps"][0 if install else 1 :]:
        (temp / "output").write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", filled(step["run"])],
            cwd=clone.root,
            env=env | {name: filled(value) for name, value in step["env"].items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        log += done.stdout
        pairs = (line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        values |= {f"steps.{step['id']}.outputs.{name}": value for name, value in pairs}
        if done.returncode:
            break
    outputs = {name: filled(declared["value"]) for name, declared in ACTION["outputs"].items()}
    return Job(done.returncode, log, outputs, (temp / "summary").read_text(encoding="utf-8"))


def pull_request(origin, base="base", head="topic"):
    sides = {"base": {"sha": sha(origin, base), "ref": "main"}, "head": {"sha": sha(origin, head), "ref": BRANCH}}
    return {"pull_request": {"title": BRANCH, **sides}}
