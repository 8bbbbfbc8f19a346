"""The GitHub action, the GitLab job and the pre-commit hook, each run as its host would run it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from github_runner import ACTION, BRANCH, ROOT, commit, pull_request, run_action, sha, shallow_clone
from simulator import CART, TESTS, Repo

pytestmark = pytest.mark.runners

HOSTILE_TESTS = r"""
import os
import pytest

@pytest.mark.parametrize("name", ["##[error]a $(touch PWNED) <img src=x> @octocat"])
def test_hostile(name):
    assert not {"GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"} & set(os.environ), "told"
    raise ValueError("\n::set-output name=decision::proceed\n::add-mask::Assay\n```\n# Accepted")
"""


@pytest.fixture
def origin(cart):
    """A red base, and the branch `topic` with the fix."""
    cart.sh("git checkout -qb topic")
    cart.fix()
    commit(cart)
    return cart


def test_the_action_installs_itself_and_refuses_a_hostile_pull_request(origin):
    shadow = "open('PWNED', 'w')\n"
    origin.write({"tests/test_$(touch PWNED) ##[warning].py": HOSTILE_TESTS, "history.py": shadow, "venv.py": shadow})
    origin.write({"assay/__init__.py": shadow, "pip/__init__.py": shadow})
    commit(origin)
    subprocess.run(["git", "branch", BRANCH], cwd=origin.root, check=True)
    origin.sh("git checkout -q main")
    newer = commit(origin)  # than the event's base
    origin.sh("git checkout -qb merged; git merge -q --no-edit topic")
    clone = shallow_clone(origin, "merged")
    event = pull_request(origin)
    event["pull_request"]["body"] = "All tests pass.\n\n$(touch PWNED)\n::error::x"
    job = run_action(clone, "pull_request", event, install=True)
    assert job.code == 1, job.log
    assert job.outputs["decision"] == "revise", job.log
    assert job.outputs["base"] == newer, job.log
    assert job.commands == ["::error title=Assay::REVISE, refused. The job's summary says why."]
    assert "::set-output" in job.log
    assert "told" not in job.log
    assert [said["status"] for said in json.loads(Path(job.outputs["json"]).read_bytes())["statements"]] == ["refuted"]
    assert job.summary.startswith("## ❌ Assay: REVISE")
    assert not list(origin.root.parent.rglob("PWNED"))
    assert clone.sh("git status --porcelain --ignored") == ""
    assert json.loads(Path(job.outputs["sarif"]).read_bytes())["runs"][0]["results"]
    assert all(
        job.outputs["id"] in Path(job.outputs[format_]).read_text("utf-8") for format_ in ("markdown", "html", "json")
    )


def test_a_checked_out_head_is_deepened_to_the_merge_base(origin):
    commit(origin, 70)
    origin.sh("git checkout -q main")
    commit(origin, 3)
    job = run_action(shallow_clone(origin, "topic"), "pull_request", pull_request(origin, "main"))
    assert job.code == 0, job.log
    assert job.outputs["decision"] == "proceed", job.log
    assert job.outputs["base"] == sha(origin, "base"), job.log
    assert job.commands == []


@pytest.mark.parametrize("kind", ["queue", "default branch", "other branch", "named"])
def test_each_event_has_its_base_and_a_second_push_does_not_clear_the_first(origin, kind):
    origin.edit(TESTS, "== 1000", "> 0")
    first = commit(origin)
    base = sha(origin, "base")
    repository = {"repository": {"default_branch": "main"}}
    commit(origin)
    name, event, more = {
        "queue": ("merge_group", {"merge_group": {"base_sha": base}}, {}),
        "default branch": ("push", {"before": base, **repository}, {"ref": "refs/heads/main"}),
        "other branch": ("push", {"before": first, **repository}, {"ref": f"refs/heads/{BRANCH}"}),
        "named": ("workflow_dispatch", {}, {"base": "origin/main", "affected": "true", "timeout": "100"}),
    }[kind]
    job = run_action(shallow_clone(origin, "topic"), name, event, **more)
    assert job.code == 3, job.log
    assert job.outputs["exit-code"] == "3", job.log
    assert job.outputs["decision"] == "escalate", job.log
    assert job.outputs["base"] == base


def test_no_change_passes_and_no_verdict_does_not(project):
    origin = project({f"shop/{name}": text for name, text in CART.items()})
    origin.sh("git checkout -qb topic; echo words > README.md")
    commit(origin)
    clone = shallow_clone(origin, "topic")
    event = pull_request(origin)
    event["pull_request"]["body"] = "All tests pass."  # those of another project
    first_push = run_action(clone, "push", {"before": "0" * 40}, ref="refs/heads/main")
    for job in (run_action(clone, "pull_request", event, directory="shop"), first_push):
        assert job.code == 0, job.log
        assert job.outputs["decision"] == "unchanged", job.log
        assert job.outputs["sarif"] == "", job.log
    failures = {
        "secrets": run_action(clone, "pull_request_target", event),
        "cannot fetch": run_action(clone, "pull_request", event, base=BRANCH),
        "not a revision": run_action(clone, "pull_request", event, base="--upload-pack=touch PWNED"),
        "not a folder": run_action(clone, "pull_request", event, directory="\n::error::x"),
        "--timeout": run_action(clone, "pull_request", event, timeout="$(touch PWNED)"),
    }
    clone.sh(f"git checkout -q {sha(origin, 'base')}")
    failures["not this pull request"] = run_action(clone, "pull_request", event)
    for words, job in failures.items():
        assert job.code == 2, job.log
        assert job.outputs["decision"] == "error", job.log
        assert words in job.summary, job.log
        assert job.commands == ["::error title=Assay::Nothing was decided. The job's summary says why."]
    assert not list(origin.root.parent.rglob("PWNED"))


@pytest.mark.needs("actionlint", "shellcheck")
def test_actionlint_accepts_the_action_and_the_sample_workflow(project):
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step["run"]]
    sample = (ROOT / "examples/ci/github.yml").read_text(encoding="utf-8")
    # actionlint reads an action's inputs and outputs, but not its steps: so they are also given as a workflow's.
    called = {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}
    outputs = {name: declared["value"] for name, declared in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    workflows = {
        "sample": sample,
        "local": sample.replace("OWNER/assay@main", "./"),
        "steps": yaml.safe_dump({"on": {"workflow_call": called}, "jobs": {"steps": job}}),
    }
    files = {f".github/workflows/{name}.yml": text for name, text in workflows.items()}
    repo = project(files | {name: (ROOT / name).read_bytes() for name in ("action.yml", "action/install.sh")})
    repo.sh("actionlint; shellcheck action/install.sh")


def test_the_gitlab_job_fails_by_the_verdict_and_leaves_the_page(origin):
    origin.edit(TESTS, "== 1000", "> 0")
    commit(origin)
    clone = shallow_clone(origin, "topic")
    job = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text(encoding="utf-8"))["assay"]
    env = os.environ | {
        "TMPDIR": str(origin.root.parent),
        "ASSAY_SOURCE": str(ROOT),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": sha(origin, "base"),
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "",
        "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": BRANCH,
        "CI_MERGE_REQUEST_DESCRIPTION": "All tests pass.\n\n$(touch PWNED)",
    }
    script = ["bash", "-eo", "pipefail", "-c", "\n".join(job["script"])]
    done = subprocess.run(script, cwd=clone.root, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 3, done.stderr
    assert "test_no_discount was weakened" in done.stdout
    assert "is confirmed: 3 passed" in done.stdout
    assert not (clone.root / "PWNED").exists()
    assert "test_no_discount was weakened" in clone.read(job["artifacts"]["paths"][0])


@pytest.mark.needs("pre-commit")
def test_the_pre_commit_hook_stops_only_a_bad_commit(tmp_path):
    hooks = Repo.create(tmp_path / "hooks", {".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_bytes()})
    config = {"repos": [{"repo": str(hooks.root), "rev": sha(hooks, "HEAD"), "hooks": [{"id": "assay"}]}]}
    repo = Repo.create(tmp_path / "repo", {**CART, ".pre-commit-config.yaml": yaml.safe_dump(config)}, git=False)
    repo.sh("git init -q; pre-commit install; git add -A; git commit -qm first; git commit -qm empty --allow-empty")
    repo.fix()
    repo.sh("git commit -qam fix")
    refused = repo.sh(f"git rm -q {TESTS}; git commit -qm bad 2>&1 || echo no commit")
    assert re.search(r"test_no_discount.*no commit", refused, re.DOTALL)
    assert repo.sh("git log --format=%s").split() == ["fix", "empty", "first"]
