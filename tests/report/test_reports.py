import json
import re
import shutil
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec import structs

from assay.cli import assay as commands
from assay.cli.output import FORMATS
from assay.core.arbiter import arbitrate
from assay.core.claims import Case, Claim, ClaimType
from assay.core.decision import FollowUp, Policy
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind, Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.report import adr, markdown, page, sarif
from assay.report.load import Report
from assay.report.markdown_escape import cell, inline
from assay.report.text import as_text
from simulator import CART, TESTS, Answer, Repo

EXAMPLES = Path(__file__).parents[2] / "examples"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SPECIFICATION = (
    "- CART-1: A discount is a percentage (0 < p && p < 100) of the sum.\n- CART-2: A negative price is refused.\n"
)
# What a forge turns into a mention, a reference, an emoji, a formula or an address, after parsing.
LIVE = re.compile(r"[@#$~&\[<]|://|www\.|:\w+:|\b[0-9a-f]{7,}\b|GH-\d")
HOSTILE = (
    "<script>alert(1)</script><img src=x></details></style></title>",
    "[a](https://example.com) ![b](//example.com/b.png) www.example.com a@example.com",
    "@octocat #1 GH-2 deadbeef1 :tada: $x$ ~~s~~ **b** _i_ &amp; {0}",
    "a | b \\| c \\\\| d\n|---|---|\n",
    "x\n```\n# out\n````\n~~~\n\n- [ ] y\r> z\u2028/close",
    "1. `a`` b_(`<i>`) c_\xa0`<i>` \\",
    "\x1b[2J\u202e\udc80\"'",
)
FRAGMENTS = [*"`|\\ \n\r\t\xa0()[]<>*_~#@!.:-=+&$\"'1a中", "``", "<i>", "www", "assay show", "--x", "1.", "http://a.b"]


def run(repo, *arguments):
    done = CliRunner().invoke(
        commands, ["-C", str(repo.root), *map(str, arguments)], standalone_mode=False, catch_exceptions=False
    )
    return Answer(done.return_value or 0, done.stdout, done.stderr)


def report_of(text, findings=1, status=ToolStatus.FAIL):
    """A decision with `text` wherever a user's own can stand."""
    found = Finding(code=text, message=text, path=text, line=3, test=text, detail=text)
    shared = {"claim_types": (ClaimType.DELIVERY,), "status": status, "summary": text}
    receipt = Receipt(
        id="r",
        capability=text,
        version="1",
        input={"a": text},
        examined="",
        findings=(found,) * findings,
        notes=(text,),
        caller=text,
        **shared,
    )
    claim = Claim(
        id=text,
        owner_agent=text,
        type=ClaimType.DELIVERY,
        statement=text,
        requested_action=Outcome.PROCEED,
        evidence=("r",),
        assumptions=(text,),
        need_verify=(text,),
    )
    evidence = Evidence(id="r", kind=EvidenceKind.TOOL, source=text, **shared)
    case = Case(conflict=text, claims=(claim,), key="k")
    decision = arbitrate(case, [evidence], Policy(), datetime(2027, 1, 5, tzinfo=UTC))
    decision = structs.replace(decision, tool_results=(receipt,), follow_up=(FollowUp(text, text),), owner=text)
    return Report(decision=decision, texts={"diff": text, "output": text}, files={text: text}, anchor="assay.toml")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.attributes = set()
        self.text = ""
        self.prose = ""
        self._in_code = False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}
        self._in_code |= tag == "code"

    def handle_endtag(self, tag):
        self._in_code &= tag != "code"

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self._in_code else data

    @property
    def shape(self):
        return [tag for tag in self.tags if tag not in ("code", "span")]


def results(text):
    """After checking what code scanning requires beyond the schema."""
    log = json.loads(text)
    (only,) = log["runs"]
    assert log["version"] == "2.1.0"
    assert bool(log["$schema"])
    found = []
    for result in only["results"]:
        rule = only["tool"]["driver"]["rules"][result["ruleIndex"]]
        assert rule["id"] == result["ruleId"]
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
        assert result["message"]["text"]
        place = result["locations"][0]["physicalLocation"]
        assert re.fullmatch(r"(?!/)[\w.~/%-]+", place["artifactLocation"]["uri"], re.ASCII)
        assert place["region"]["startLine"] >= 1
        found.append((rule["id"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]))
    return found


@pytest.mark.parametrize("text", [text.replace("\udc80", "") for text in HOSTILE])
def test_users_text_changes_the_shape_of_no_report(text):
    plain = report_of("plain")
    hostile = report_of(text)
    for module in (markdown, adr):
        wanted, got = (Page(PARSER.render(module.render(report))) for report in (plain, hostile))
        assert got.shape == wanted.shape
        assert not LIVE.search(got.prose)
    wanted, got = (Page(page.render(report)) for report in (plain, hostile))
    assert got.shape == wanted.shape
    assert got.attributes <= {"class", "scope", "lang", "charset", "name", "content", "http-equiv"}
    assert not re.search(r"url\(|@import|[\x1b\u202e]", got.text)
    assert results(sarif.render(hostile))
    for result in json.loads(sarif.render(hostile))["runs"][0]["results"]:
        assert not re.search(r"[\[\]{}]", re.sub(r"\\.|\{\{|\}\}", "", result["message"]["text"]))


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join) | st.sampled_from(HOSTILE))
def test_any_line_stays_text_in_a_paragraph_and_in_a_cell(text):
    shown = Page(PARSER.render(f"{inline(text)}\n\n| a | b |\n|---|---|\n| {cell(inline(text))} | last |"))
    assert [tag for tag in shown.shape if tag != "p"] == ["table", "thead", "tr", "th", "th", "tbody", "tr", "td", "td"]
    assert shown.text.split()[-1] == "last"
    assert not LIVE.search(shown.prose)


def test_prose_stays_prose_and_a_command_can_be_copied():
    assert inline("2 of 1,200 tests (85%) can't run; 测试失败.") == "2 of 1,200 tests (85%) can't run; 测试失败."
    assert (
        inline('test_a[1] fails: assay approve 3f9c3f9c --reason "…"')
        == '`test_a[1]` fails: `assay approve 3f9c3f9c --reason "…"`'
    )


@pytest.mark.parametrize("text", ["word " * 200, "`" * 1000, "中\n" * 500, "1. " * 2000])
def test_a_huge_decision_fits_a_comment_and_says_what_it_left_out(text):
    report = structs.replace(report_of(text, findings=200), texts={"diff": "+ line\n" * 50_000})
    written = markdown.render(report)
    assert len(written.encode()) <= markdown.LIMIT
    shown = Page(PARSER.render(written))
    assert re.search(r"and \d+ more.*Cut here, before [\d,]+ more lines.*Next step", shown.prose, re.DOTALL)
    assert "which `assay show` lists" not in adr.render(report)


def test_the_whole_text_ends_with_the_id_and_the_date():
    decision = report_of("plain").decision
    assert re.search(rf"{decision.id}, \d{{4}}-\d\d-\d\d \d\d:\d\d", as_text(decision, whole=True).splitlines()[-1])


def test_sarif_is_never_empty_for_what_was_not_accepted():
    assert results(sarif.render(report_of("x", 0, ToolStatus.NO_RESULT))) == [
        ("decision/hold", "warning", "assay.toml", 1)
    ]
    outside = structs.replace(report_of("x"), files={})
    assert results(sarif.render(outside)) == [("x/x", "error", "assay.toml", 1)]


def test_a_weakened_test_in_a_subfolder_in_every_format(project):
    folder = "my apps/购物#1"
    files = {**CART, "requirements.md": SPECIFICATION}
    top = project({f"{folder}/{name}": text for name, text in files.items()})
    repo = Repo(top.root / folder)
    repo.fix()
    repo.edit(TESTS, "== 1000", "> 0")
    repo.edit(TESTS, "def test_discount(", "# @test CART-1\ndef test_discount(")
    fresh = run(repo, "check", "--base", "base", "--format", "html")
    assert fresh.code == 3
    assert re.search(r"CART-1 MUST.*0 < p && p < 100.*test_discount.*passed.*CART-2.*no test", Page(fresh.out).text)
    assert "as they are now" not in fresh.out

    decision = run(repo, "log", "--kind", "decision", "--json").json[0]["id"]
    before = run(repo, "ledger", "export")
    shown = {form: run(top, "show", decision, "--format", form) for form in FORMATS}
    assert {printed.code for printed in shown.values()} == {0}
    assert run(repo, "ledger", "export") == before
    assert "CART-1" in shown["html"].out
    assert "as they are now" in shown["html"].out
    assert re.match(
        rf"## . Assay: ESCALATE, needs a person\n.*`{TESTS}:7` · `test_no_discount` was weakened"
        r".*<details>.*\+    assert total\(\[250, 750\]\) > 0.*</details>.*### Next step",
        shown["markdown"].out,
        re.DOTALL,
    )
    assert re.findall(r"(?m)^## (.*)", shown["adr"].out) == ["Status", "Context", "Decision", "Consequences", "Record"]
    ((rule, level, uri, line),) = results(shown["sarif"].out)
    assert rule == "seal/weakened"
    assert level == "warning"
    assert unquote(uri) == f"{folder}/{TESTS}"
    assert line == 7

    run(repo, "ledger", "erase", decision, "--reason", "private")
    repo.write({"specification.yaml": "a: [\n"})
    for form in FORMATS:
        assert "250, 750" not in run(repo, "show", decision, "--format", form).out
    assert "The matrix cannot be shown" in run(repo, "show", decision, "--format", "html").out


def test_verify_keeps_its_exit_code_and_a_later_answer_is_shown(cart):
    run(cart, "freeze")
    answer = run(cart, "verify", "--affected", "--format", "sarif")
    assert answer.code == 1
    assert {result[:3] for result in results(answer.out)} == {("inventory/failed", "error", TESTS)}
    decision = answer.json["runs"][0]["properties"]["id"]
    run(cart, "reject", decision, "--reason", "not @like this")
    for form in ("markdown", "html", "adr"):
        assert re.search(r"Since then.*rejected by", run(cart, "show", decision, "--format", form).out)


def test_the_page_of_an_alignment_has_its_own_specification_and_notes_no_link(cart):
    cart.write({"wishes.md": SPECIFICATION})
    cart.edit(TESTS, "def test_discount(", "# @test CART-1\ndef test_discount(")
    answer = run(cart, "align", "wishes.md", "--format", "html")
    assert answer.code == 1
    assert "not run yet" in answer.out
    decision = run(cart, "log", "--kind", "decision", "--json").json[0]["id"]
    cart.edit("wishes.md", "of the sum", "of the dearest price")
    assert "suspect link" in run(cart, "show", decision, "--format", "html").out
    assert "suspect" in [gap["code"] for gap in run(cart, "align", "wishes.md", "--json").json["gaps"]]


def test_a_dispute_and_a_sheet_have_reports_too(tmp_path):
    cache = Repo.create(shutil.copytree(EXAMPLES / "cache/project", tmp_path / "cache"), {})
    answer = run(cache, "arbitrate", EXAMPLES / "cache/case.yaml", "--format", "adr")
    assert answer.code == 1
    assert re.match(r"# May the account page.*Rejected.*Set aside.*five minutes.*STOP", answer.out, re.DOTALL)
    water = Repo.create(shutil.copytree(EXAMPLES / "water", tmp_path / "water"), {}, git=False)
    run(water, "recover", "samples.csv", "--profile", "samples.toml")
    for repo, file in ((cache, "assay.toml"), (water, "samples.csv")):
        decision = run(repo, "log", "--kind", "decision", "--json").json[0]["id"]
        shown = {form: run(repo, "show", decision, "--format", form).out for form in FORMATS}
        assert all(decision in text and "Nitrte" not in text for text in shown.values())
        assert {result[2] for result in results(shown["sarif"])} == {file}
    with pytest.raises(AssayError, match="is a receipt, not a decision"):
        run(water, "show", run(water, "log", "--kind", "receipt", "--json").json[0]["id"], "--format", "html")


def test_two_formats_are_refused_before_anything_runs(cart):
    with pytest.raises(AssayError, match="exclude each other"):
        run(cart, "check", "--json", "--format", "sarif")


def test_if_changed_lets_only_an_absent_change_pass(cart, tmp_path):
    assert run(cart, "check", "--if-changed", "--json")[:2] == (0, "")
    unborn = Repo.create(tmp_path / "unborn", CART, git=False)
    unborn.sh("git init -q")
    assert run(unborn, "check", "--base", "HEAD", "--if-changed")[:2] == (0, "")
    for arguments in ((), ("--if-changed", "--base", "nowhere")):
        with pytest.raises(AssayError):
            run(cart, "check", *arguments)
