"""What goes into a context pack, and what stays out."""

import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arbitration import claim
from assay.claim_gate.agents.roster import Agent
from assay.core.claims import Case
from assay.core.decision import Policy
from assay.core.errors import AssayError
from assay.judge.decide import Submission, decide
from assay.judge.workspace import workspace_at
from assay.project.root import Project
from assay.routing.context_pack import build_pack
from assay.routing.route import route

FILES = {"assay.toml": "", "src/cart.py": "TOTAL = 1\n", "src/tax.py": "RATE = 2\n", "src/other.py": "UNRELATED = 3\n"}


@pytest.fixture
def repo(project):
    return project(FILES, git=False)


def packed(repo, *paths, task="fix the bug"):
    return route(task, repo.root, paths=paths, pack=True).pack


def reasons(pack):
    return {omission.what: omission.reason for omission in pack.left_out}


def record(repo, conflict):
    case = Case(conflict=conflict, claims=(claim(conflict, "proceed"),))
    with workspace_at(repo.root) as workspace, workspace.transaction() as transaction:
        submission = Submission(case=case, receipts=(), contents="", policy=Policy())
        return decide(workspace.ledger, transaction, submission, datetime.now(UTC)).id


def outside_fences(text):
    fence = ""
    for line in text.splitlines():
        if not fence and line.startswith("```"):
            fence = line
        elif fence and line.strip().startswith(fence):
            fence = ""
        elif not fence:
            yield line


@pytest.mark.parametrize("task", ["fix src/tax.py.", "fix `tax.py:1`", "修复src/tax.py里的报错"])
def test_it_holds_the_named_files_and_no_others(repo, task):
    pack = packed(repo, "src/cart.py", task=task)
    assert {file.path for file in pack.files} == {"src/cart.py", "src/tax.py"}
    assert Path(pack.file).read_text("utf-8") == pack.text
    assert "RATE = 2" in pack.text
    assert "UNRELATED" not in pack.text
    assert pack.left_out == ()


def test_it_is_never_the_whole_repository(repo):
    repo.write({f"many/{number}.txt": "x" for number in range(25)})
    assert packed(repo, ".", "src").files == ()
    pack = packed(repo, *(f"many/{number}.txt" for number in range(25)))
    assert len(pack.files) == 20
    assert len(pack.left_out) == 5


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("big.py", "def part{}(a):\n" + "    inner = 1\n" * 40),
        ("big.ts", "export function part{}(a: number) {{\n" + "  inner();\n" * 40 + "}}\n"),
        ("big.go", "func part{}() {{\n" + "\tinner()\n" * 60 + "}}\n"),
        ("big.md", "## part{}\n" + "inner text\n" * 40),
    ],
    ids=["python", "typescript", "go", "markdown"],
)
def test_a_large_file_is_cut_to_its_outline(repo, name, part):
    repo.write({name: "".join(map(part.format, range(100)))})
    pack = packed(repo, name, "src/cart.py")
    assert {file.path: file.form for file in pack.files} == {name: "outline", "src/cart.py": "whole"}
    assert "part99" in pack.text
    assert "inner" not in pack.text
    assert f"- {name}: large" in pack.text


def test_related_decisions_are_given(repo):
    rounding = record(repo, "Are discounts rounded down?")
    by_file = record(repo, "Is src/cart.py done?")
    chinese = record(repo, "订单缓存是否保留")
    _ = record(repo, "Should the logo be blue?")
    assert set(packed(repo, "src/cart.py", task="fix the rounding of the discount").decisions) == {rounding, by_file}
    pack = packed(repo, task="修復訂單緩存")
    assert pack.decisions == (chinese,)
    assert "hold: 订单缓存是否保留" in pack.text


def test_a_path_outside_the_project_is_refused(repo):
    (private := repo.root.parent / "private.txt").write_text("PRIVATE")
    (repo.root / "src/link.txt").symlink_to(private)
    (repo.root / "up").symlink_to(repo.root.parent)
    for path in ("../private.txt", private, "src/link.txt", "up/private.txt"):
        with pytest.raises(AssayError, match="outside the project"):
            packed(repo, path)
    pack = packed(repo, task="fix ../private.txt and link.txt")
    assert pack.files == ()
    assert set(reasons(pack).values()) == {"outside the project"}


def test_what_is_unfit_stays_out_and_is_listed(repo):
    key = "ghp_" + "a1" * 18
    repo.write({".env": "A=PRIVATE", "logo.png": b"\x89PNG\0", "huge.txt": "x" * (2 << 20), "app.py": f"K = '{key}'"})
    (repo.root / "notes.txt").symlink_to(".env")
    (repo.root / "loop").symlink_to("loop")
    os.mkfifo(repo.root / "pipe")
    unfit = (".env", "notes.txt", "logo.png", "huge.txt", "gone.py", "pipe", "loop", "n" * 300)
    pack = packed(repo, "app.py", *unfit)
    assert tuple(reasons(pack)) == unfit
    assert "PRIVATE" not in pack.text
    assert key not in pack.text
    assert "[redacted]" in pack.text


def test_a_file_cannot_break_out_of_its_fence(repo):
    repo.write({"a\n## Orders.md": "```\n## Orders\n`````\n## Orders"})
    assert [line for line in outside_fences(packed(repo, "a\n## Orders.md").text) if line.startswith("## O")] == []


def test_it_replaces_only_a_pack_and_keeps_its_text_out_of_the_ledger(repo):
    assert repo.assay("route", "fix src/cart.py", "--pack", "out/pack.md").code == 0
    assert "TOTAL" in repo.read("out/pack.md")
    route("fix src/tax.py", repo.root, pack="out/pack.md")
    assert "TOTAL" not in repo.read("out/pack.md")
    with pytest.raises(AssayError, match="not a context pack"):
        route("fix it", repo.root, pack="src/cart.py")
    assert repo.read("src/cart.py") == FILES["src/cart.py"]
    with workspace_at(repo.root) as workspace:
        assert [b"TOTAL" in row[0] for row in workspace.ledger.rows()] == [False, False]


TEXTS = st.builds(str.__mul__, st.text("`#\n a梁", min_size=1, max_size=12), st.integers(1, 500))


@settings(max_examples=80)
@given(st.integers(200, 3000), TEXTS, st.lists(TEXTS, max_size=6), st.lists(TEXTS, max_size=7))
def test_it_keeps_to_the_budget_and_accounts_for_everything(tmp_path_factory, budget, task, texts, decisions):
    root = tmp_path_factory.mktemp("pack")
    names = [f"{number}.md" for number in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        (root / name).write_text(text, "utf-8")
    told = {f"d{number}": text for number, text in enumerate(decisions)}
    pack = build_pack(Project(root, None), Agent(name="a", must_not=task, budget=budget), task, names, {}, told)
    assert len(pack.text.encode()) <= 3 * pack.tokens <= 3 * budget
    assert {file.path for file in pack.files if file.form == "whole"} == set(names) - set(reasons(pack))
    assert set(pack.decisions) == {name for name in told if f"decision {name}" not in reasons(pack)}
    assert "## Left out" in outside_fences(pack.text)
