"""The manual is run, and held against the tables that it describes."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import assay
from assay.claim_gate.case_file import CaseFile
from assay.core.claims import STANDARDS
from assay.data_gate.column_types.field import Field
from assay.data_gate.profiles.plan import load_plan
from assay.data_gate.profiles.profile import Profile
from assay.data_gate.vocabulary import PatchFault, Reason
from assay.project.config import parse_config, whole_config
from assay.project.documents import Document
from assay.tasks.state import MOVES, OPEN, SEALED, Phase
from simulator import Repo
from surface import COMMANDS

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples/cart"
PAGES = {page.name: page for page in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language) and page != "CONTRIBUTING.md"]  # it has its own tests


def without_ids(text):
    return re.sub(r"\b[0-9a-f]{12,}\b", "ID", text)


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.setenv("EXAMPLE", str(EXAMPLE))
    monkeypatch.setenv("EXAMPLES", str(EXAMPLE.parent))
    return Repo.create(shutil.copytree(EXAMPLE / "project", tmp_path / "cart"), {})


@pytest.mark.needs("ssh-keygen")
@pytest.mark.parametrize("page", pages_with("console"))
def test_each_session_goes_as_shown(example, page):
    steps = [step.splitlines() for step in f"\n{''.join(blocks(page, 'console'))}".split("\n$ ")[1:]]
    printed = example.sh("set +e\n" + "".join(f'{command}\necho "@@$?"\n' for command, *_ in steps))
    for (command, *shown), (output, code) in zip(steps, re.findall(r"(.*?)@@(\d+)\n", printed, re.DOTALL), strict=True):
        assert code == (command.partition("# exits ")[2] or "0"), (command, output)
        assert set(map(without_ids, shown)) <= set(without_ids(output).splitlines()), (command, output)


@pytest.mark.parametrize("page", pages_with("python"))
def test_each_program_runs(example, page):
    (program,) = blocks(page, "python")
    wanted = {"commands.md": "test_discount fails", "data-gate.md": "D5 Nitrte"}[page]
    assert wanted in subprocess.check_output([sys.executable, "-c", program], cwd=example.root, text=True)


@pytest.mark.parametrize("page", pages_with("toml"))
def test_each_configuration_is_valid(page, tmp_path):
    for block in blocks(page, "toml"):
        if page == "profiles.md":
            (tmp_path / "profile.toml").write_text(block, encoding="utf-8")
            assert load_plan(tmp_path / "profile.toml").fields
        else:
            assert parse_config(block.encode(), whole_config()) != whole_config()()


def test_the_manual_has_every_key_of_a_profile_and_every_reason():
    pages = "".join(PAGES[page].read_text(encoding="utf-8") for page in ("profiles.md", "data-gate.md"))
    words = (*Profile.__struct_fields__, *Field.__struct_fields__, *Reason, *PatchFault)
    assert [word for word in words if f"`{word}`" not in pages] == []


def test_the_bookings_demo_recovers_the_typos():
    assert "its typos were recovered" in subprocess.check_output(
        [sys.executable, ROOT / "examples/bookings/demo.py"], text=True
    )


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_set_up_commands_are_those_that_ci_runs(page):
    lines = [line.partition("#")[0].strip() for block in blocks(page, "sh") for line in block.splitlines()]
    assert lines
    assert [line for line in lines if line not in (ROOT / ".ci/run").read_text()] == []


def test_the_demo_gets_both_verdicts_right():
    assert "Both verdicts are right" in subprocess.check_output([sys.executable, EXAMPLE / "demo.py"], text=True)


@pytest.mark.needs("ssh-keygen")
@pytest.mark.parametrize("case", ["case.yaml", "case-pynite.yaml"])
def test_the_dispute_about_the_beam_ends_with_a_signature(case):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/beam/demo.py", case], text=True)
    assert [words for words in ("deflection_mm = 11.54", "superseded by", "(signed)") if words not in printed] == []


def test_the_manuals_case_is_well_formed():
    assert len(Document(blocks("claims.md", "yaml")[0].encode(), "").read(CaseFile).claims[0].evidence) == 4


def test_links_lead_somewhere():
    for page in PAGES.values():
        targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
        assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_files_that_the_architecture_names_exist():
    files = [path.as_posix() + "/" * path.is_dir() for path in ROOT.glob("src/**/*")]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", PAGES["architecture.md"].read_text(encoding="utf-8"))
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_reference_has_every_command_option_and_function():
    reference = PAGES["commands.md"].read_text(encoding="utf-8")
    for name, command in ((name, one) for name, one in COMMANDS.items() if not isinstance(one, click.Group)):
        row = re.search(rf"^\| `{name.removeprefix('assay ')}` \|(.*)\|$", reference, re.MULTILINE)[1]
        options = {option for one in command.params for option in one.opts if option.startswith("--")}
        assert set(re.findall(r"--[\w-]+", row)) == options - {"--json"}
    assert [name for name in assay.__all__ if name not in reference] == []


def test_the_schemas_and_diagrams_are_those_of_the_source():
    generated = runpy.run_path(ROOT / "tools/generate.py")["generated"]()
    assert [file.name for file, text in generated.items() if file.read_text("utf-8") != text] == [], "make generate"


def test_the_table_of_phases_is_the_real_one():
    rows = re.findall(
        r"^\| (`.*`) \| (writable|frozen|thawed) \| (.*) \|$", PAGES["phases.md"].read_text(), re.MULTILINE
    )
    shown = set()
    for phases, tests, leads_to in rows:
        group, targets = (set(re.findall(r"`(\w+)`", cell)) for cell in (phases, leads_to))
        assert {after for (phase, _), after in MOVES.items() if phase in group and after in OPEN} - group == targets
        assert {phase in SEALED for phase in group} == {tests == "frozen"}
        shown |= group
    assert shown == set(Phase)


def test_the_table_of_types_is_the_real_one():
    page = PAGES["decisions.md"].read_text(encoding="utf-8")
    for type_, one in STANDARDS.items():
        assert f"| {type_} | {one.lead} | {one.least_level} | {one.in_conflict} | {one.on_fail} |" in page
