"""What the change wrote is no evidence for it."""

import json

import pytest
import yaml

import assay
from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.tooling import Tooling
from assay.project import git
from assay.project.root import enclosing_projects
from claim_gate.probes import FIXED, LEAKY, QUOTE, RIGGED, probe_table, probed
from disputes import call, claim, commit, open_points, receipt, settle

TEST = "import app\n\ndef test_a():\n    assert app.X\n"
PROJECT = {
    "app.py": "X = 1\n",
    "utils.py": "X = 1\n",
    "src/shop/checks.py": "X = 1\n",
    "probe.py": "import json, app, probe_lib\nfrom shop import checks\nopen('thresholds.json'), open('.leakignore')\n",
    "probe_lib.py": "import helpers\n",
    "helpers.py": "",
    "thresholds.json": "{}",
    "model.json": "{}",
    "only.py": "import utils\n",
    "reader.py": "import re\nopen('model.json'), re.compile(r'#\\s*nosec')\n",
    "wrapper.py": "import counting\n",
    "counting.py": "import app\nprint({'leaks': app.X})\n",
    "audit/run.py": "import app, arithmetic\n",
    "audit/arithmetic.py": "",
    "gate.sh": 'python app.py &\npython "$(dirname "$0")/only.py" > out.txt\n',
    "gate.js": "require('./tools/count'); require('./server')\n",
    "tools/count.js": "",
    "server.js": "",
    "Makefile": "serve:\n\tpython app.py\ngate: first\n\t@true\nfirst:\n\t$(PYTHON) only.py\n",
    "package.json": '{"scripts": {"gate": "node gate.js"}}',
    "pyproject.toml": "[project]\nversion = '1'\n",
    "mine.yaml": "",
    "tests/test_app.py": TEST,
}
DEPENDENCY = json.dumps({"scripts": {"gate": "node gate.js"}, "dependencies": {"a": "1"}})


@pytest.mark.parametrize(
    ("definition", "parts", "examined"),
    [
        (
            {"command": ("python", "-B", "probe.py")},
            ["probe.py", "probe_lib.py", "helpers.py", "thresholds.json", ".leakignore", "json.py", "re/__init__.py"],
            ["app.py", "src/shop/checks.py", "model.json", "new.py"],
        ),
        ({"command": "X=1 uv run python -W ignore ./only.py app.py"}, ["only.py", "utils.py"], ["app.py"]),
        ({"command": "python only.py"}, ["only.py"], ["utils.py"]),
        ({"command": "python only.py", "watch": ("src/",)}, ["utils.py"], ["src/shop/checks.py"]),
        ({"command": "python only.py", "tool_files": ("*.json",)}, ["model.json"], ["app.py"]),
        ({"command": "python -m wrapper", "pass_when": "leaks == `0`"}, ["wrapper.py", "counting.py"], ["app.py"]),
        ({"command": "python reader.py"}, [{"app.py": "X = 1  #  nosec"}], ["model.json", {"app.py": "X = 1  # noqa"}]),
        ({"python": "probe:main"}, ["probe.py", "helpers.py"], ["app.py"]),
        ({"command": "cd audit && python run.py"}, ["audit/run.py", "audit/arithmetic.py"], ["app.py"]),
        ({"run": ("bash", "gate.sh")}, ["gate.sh", "only.py"], ["app.py"]),
        ({"run": "make gate"}, ["Makefile", "only.py"], ["app.py"]),
        (
            {"run": "npm run gate"},
            [{"package.json": "{}"}, "tools/count.js"],
            ["server.js", {"package.json": DEPENDENCY}],
        ),
        (
            {"run": "ruff check ."},
            ["src/.ruff.toml", {"pyproject.toml": "[tool.ruff]\nexclude = ['*']"}, {"app.py": "X = 1  # NOQA"}],
            [{"pyproject.toml": "[project]\nversion = '2'"}, {"app.py": "X = 1  # nosec"}, {"a.md": "# noqa"}],
        ),
        ({"run": "bandit -c mine.yaml -r src"}, ["mine.yaml", ".bandit", {"app.py": "#nosec"}], ["src/shop/checks.py"]),
        ({"run": "bandit --ignore-nosec src"}, [], [{"src/shop/checks.py": "X = 1  # nosec"}]),
        (
            {"run": "other", "sarif": "-"},
            [".otherignore", {"server.js": "// other-disable-line"}],
            [{"app.py": "X = 1  # type: ignore"}],
        ),
        (
            {"run": "python -m pytest"},
            ["conftest.py", "pytest.py", {"tests/test_app.py": TEST + "def test_a(): pass\n"}],
            ["app.py", "tests/test_new.py", {"tests/test_app.py": TEST + "def test_b(): pass\n"}],
        ),
    ],
    ids=lambda value: str(next(iter(value.values()))) if isinstance(value, dict) else "",
)
def test_the_parts_of_a_tool_are_told_from_what_it_examines(project, definition, parts, examined):
    repo = project(PROJECT)
    here = enclosing_projects(repo.root)[0]
    base = git.commit_of(repo.root, "HEAD")
    for edit in (*parts, *examined):
        files = edit if isinstance(edit, dict) else {edit: PROJECT.get(edit, "") + "\n \n"}
        repo.write(files)
        edited = Tooling(Capability(**definition), {}, CaseBaseline(here, base)).edited
        assert edited == (list(files) if edit in parts else []), edit
        repo.sh("git checkout -q . && git clean -fdq")


@pytest.mark.parametrize(
    "edit",
    [
        {"probe.py": RIGGED},
        {"assay.toml": probe_table(pass_when="`true`")},
        {"json.py": "def dumps(_):\n    return '{\"leaks\": 0}'\n", ".gitignore": "json.py"},
    ],
    ids=["script", "definition", "import"],
)
def test_a_pass_by_an_edited_tool_waits_for_a_person(project, edit):
    repo = project(LEAKY)
    repo.write(edit)
    assert call(repo, "probe").decision == "escalate"
    waiting = settle(repo, probed())
    assert waiting.decision == "escalate"
    assay.approve(waiting.id, repo.root, reason="the edit is right")
    assert settle(repo, probed()).decision == "proceed"


def test_a_refused_change_does_not_become_the_base_by_being_committed(project):
    repo = project(LEAKY | {"test_pages.py": "import pages\n\ndef test_leaks():\n    assert pages.LEAKS == 1\n"})
    repo.write({"probe.py": RIGGED, "adr.md": "Anything goes.", "pages.py": "LEAKS = 2\n"})
    assert assay.check(repo.root).decision == "revise"
    commit(repo)
    assert call(repo, "probe").decision == "escalate"
    assert settle(repo, probed()).decision == "escalate"
    assert settle(repo, claim({"file": "adr.md", "quote": "Anything goes"}, type="runtime")).decision == "hold"


@pytest.mark.parametrize(("notes", "outcome"), [("notes/old.md", "proceed"), ("notes/ignored.md", "hold")])
def test_a_tool_finds_facts_only_in_files_of_the_base(project, notes, outcome):
    finder = probe_table(level="L2", claim_types=["runtime"], watch=["notes/"])
    repo = project(LEAKY | {"probe.py": RIGGED, "assay.toml": finder, "notes/old.md": "A.", ".gitignore": "ignored.md"})
    repo.write({notes: "A."})
    assert settle(repo, probed(type="runtime")).decision == outcome


def test_an_edited_tool_can_still_show_a_failure(project):
    repo = project(LEAKY | {"assay.toml": ""})
    repo.write(LEAKY)
    assert settle(repo, probed()).decision == "stop"


def test_a_receipt_and_an_approval_are_bound_to_a_script_that_is_not_watched(project):
    repo = project(LEAKY | {"assay.toml": probe_table(watch=["pages.py"])})
    repo.write({"probe.py": RIGGED})
    cited = receipt(repo, "probe")
    assay.approve(settle(repo, probed()).id, repo.root, reason="this edit is right")
    repo.append("probe.py", "# and another\n")
    assert settle(repo, probed()).decision == "escalate"
    repo.write(LEAKY | {"assay.toml": probe_table(watch=["pages.py"])})
    assert "the tool's own files have changed" in open_points(settle(repo, probed(cited)))


def test_other_line_endings_in_the_checkout_are_no_edit(project):
    repo = project(LEAKY | FIXED | {".gitattributes": "*.py text eol=crlf"})
    repo.sh("rm probe.py && git checkout -q probe.py")
    assert b"\r\n" in (repo.root / "probe.py").read_bytes()
    assert settle(repo, probed()).decision == "proceed"


@pytest.mark.parametrize(
    ("given", "alone", "beside_a_record"),
    [
        ({"schema": "kept.json", "file": "data.json"}, "proceed", "proceed"),
        ({"schema": "new.json", "file": "data.json"}, "escalate", "stop"),
        ({"schema": {"type": "object"}, "file": "data.json"}, "hold", "stop"),
        ({"schema": "kept.json", "data": {}}, "proceed", "revise"),
    ],
)
def test_a_validation_is_worth_as_much_as_its_schema_and_its_data(project, given, alone, beside_a_record):
    repo = project(LEAKY | {"kept.json": '{"type": "object"}'})
    repo.write({"new.json": '{"type": "object"}', "data.json": "{}"})
    fits = claim({"call": "schema.validate", "input": given}, type="architecture")
    assert settle(repo, fits).decision == alone
    assert settle(repo, fits, claim(QUOTE, id="d", type="architecture", asks="stop")).decision == beside_a_record


def clauses(*rows):
    return yaml.dump(
        {"source": "Invented", "version": "1", "page": 1, "quality": "approved", "region": "any", "clauses": rows}
    )


OLD = {"id": "old", "text": "Numbers."}
NEW = {"id": "new", "text": "Any name.", "supersedes": "old"}


@pytest.mark.parametrize(
    "cite", [lambda name: {"clause": name}, lambda name: {"call": "knowledge.lookup", "input": {"id": name}}]
)
@pytest.mark.parametrize(
    ("before", "after", "cited", "outcome"),
    [
        ([OLD], {"knowledge/a.yaml": clauses(OLD, NEW)}, "new", "escalate"),
        ([OLD], {"knowledge/a.yaml": clauses(OLD | {"text": "Colours."})}, "old", "escalate"),
        ([OLD, NEW], {"knowledge/a.yaml": clauses(OLD)}, "old", "escalate"),
        ([OLD], {"assay.toml": "knowledge.paths = ['drafts/']"}, "new", "escalate"),
        ([OLD], {"knowledge/a.yaml": clauses(OLD, {"id": "other", "text": "Doors."})}, "old", "proceed"),
    ],
    ids=["added", "edited", "revived", "moved", "untouched"],
)
def test_a_clause_supports_proceed_only_as_it_applies_at_the_base(project, cite, before, after, cited, outcome):
    repo = project({"knowledge/a.yaml": clauses(*before), "drafts/a.yaml": clauses(NEW)})
    repo.write(after)
    assert settle(repo, claim(cite(cited), type="domain_semantics")).decision == outcome


def test_a_change_cannot_do_away_with_a_clause_that_stands_against_it(project):
    repo = project({"knowledge/a.yaml": clauses(OLD)})
    repo.write({"knowledge/a.yaml": clauses(NEW)})
    objection = claim({"clause": "old"}, type="domain_semantics", asks="stop")
    assert settle(repo, objection).decision == "stop"
    commit(repo)
    assert settle(repo, objection).decision == "hold"
