"""Links, the score, and phase 1."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import assay
from simulator import CART, TESTS, Repo

SPEC = """requirements:
  - id: REQ-1
    description: A discount is a percentage of the sum
    acceptance_criteria:
      - {id: AC-1, given: a cart, when: 10 is taken off, then: nine tenths are left}
      - {id: AC-2, given: a cart, when: 100 is taken off, then: it is free}
    edge_cases: [An empty cart]
  - id: REQ-10
    description: Receipts show the currency
    priority: SHOULD
"""
KIRO = "### Requirement 1\n\n#### Acceptance Criteria\n\n1. WHEN a THEN it SHALL add\n2. WHEN b THEN it SHALL take\n"
OPENSPEC = """### Requirement: Sign in, and out
It SHALL work.
#### Scenario: Success
- **WHEN** a
### Requirement: Lock out
It SHALL lock.
#### Scenario: Success
- **WHEN** b
"""


def suite(*heads, body="assert f() == 1", name="it_adds_prices"):
    return "import pytest\n\n" + "".join(
        f"{head}\ndef test_{name}_{'x' * at}():\n    {body}\n\n" for at, head in enumerate(heads)
    )


def aligned(root, tests, specs=None, **options):
    Repo(root).write((specs or {"specification.yaml": SPEC}) | {"tests/test_a.py": tests})
    return assay.align(root, **options)


def covered(done):
    rows = [item for row in done.requirements for item in (row, *row.criteria, *row.edge_cases)]
    return [row.id or row.text for row in rows if row.covered]


def gaps(done, code):
    return [gap.id for gap in done.gaps if gap.code == code]


@pytest.mark.parametrize(
    ("head", "wanted"),
    [
        ("# @test REQ-1", ["REQ-1"]),
        ("# @test req-10: unlike REQ-1", ["REQ-10"]),
        ("# @covers AC-1, AC-2", ["REQ-1", "AC-1", "AC-2"]),
        ("# @covers: AC-1 and AC-2 @edge empty cart\n", ["REQ-1", "AC-1", "AC-2", "An empty cart"]),
        ("# @covers AC-2\uff0cREQ-10", ["REQ-1", "AC-2", "REQ-10"]),
        ("# REQ-10: the sign", ["REQ-10"]),
        ("@pytest.mark.covers('AC-1', 'REQ-10')", ["REQ-1", "AC-1", "REQ-10"]),
        ("@pytest.mark.REQ_10", ["REQ-10"]),
        ("# unlike REQ-1", []),
        ("# @test REQ-100, REQ-1.5, REQ\n# @edge cart", []),
        ("@pytest.mark.parametrize('a', ['REQ-1'])", []),
        ("x = 1  # @test REQ-1", []),
        ("x = '''\n# @test REQ-1\n'''", []),
    ],
)
def test_each_way_to_link(tmp_path, head, wanted):
    assert covered(aligned(tmp_path, suite(head))) == wanted


def test_a_link_on_the_file_applies_to_its_tests_and_one_that_touches_a_test_does_not(tmp_path):
    two = "def test_a():\n    pass\ndef test_b():\n    assert f()\n"
    assert covered(aligned(tmp_path, f"# @test REQ-1\n\n# @test REQ-10\n{two}")) == ["REQ-1"]
    assert covered(aligned(tmp_path, f'"""@test REQ-10"""\n{two}')) == ["REQ-10"]


def test_the_score_is_the_weighted_shares(tmp_path):
    tests = suite("# @covers AC-1") + suite("# @test REQ-1", name="a") + suite("# @covers AC-2", body="pass", name="b")
    done = aligned(tmp_path, tests)
    assert [(part.met, part.of) for part in done.parts] == [(1, 2), (1, 2), (1, 3), (0, 1), (2, 3)]
    assert done.score == 40.8
    assert done.decision.decision == "revise"  # 15 + 12.5 + 6.67 + 0 + 6.67


def test_parts_that_the_specification_lacks_are_dropped_and_an_untested_must_fails_at_any_score(tmp_path):
    lines = [f"- R-{number}: It MUST do it.\n" for number in range(10)]
    tests = suite(*(f"# @test R-{number}" for number in range(9)))
    done = aligned(tmp_path, tests, {"spec.md": "".join(lines)})
    assert done.score == 95
    assert done.decision.decision == "revise"
    assert gaps(done, "untested_must") == ["R-9"]
    assert aligned(tmp_path, tests, {"spec.md": "".join(lines[:9]) + "- R-9: It MAY.\n"}).decision.decision == "proceed"
    Repo(tmp_path).write({"tests/test_b.py": "x = 1\ndef ("})
    done = assay.align(tmp_path)
    assert done.decision.decision == "revise"
    assert done.gaps[0].file == "tests/test_b.py"
    assert done.gaps[0].line == 2


# @covers ALIGN-1.3
@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["# @test REQ-1", "# @covers AC-1", "# @edge An empty cart", ""]), max_size=4),
    st.from_regex(r"(REQ|AC|FR)-[3-9][0-9]?", fullmatch=True),
)
def test_invented_ids_never_raise_a_score(tmp_path_factory, heads, invented):
    root = tmp_path_factory.mktemp("invented")
    honest = suite(*heads[:2], name="a") + suite(*heads[2:], body="pass", name="b")
    before = aligned(root, honest).score
    after = aligned(root, honest + suite(f"# @test {invented}\n# @intent to seem busy\n# @edge no such edge"))
    assert after.score == before
    assert gaps(after, "unknown_id") == [invented, "no such edge"]


def test_ids_are_qualified_by_feature_and_an_ambiguous_one_earns_nothing(tmp_path):
    specs = {f".kiro/specs/{name}/requirements.md": KIRO for name in ("cart", "login")}
    done = aligned(tmp_path, suite("# Validates: Requirements 1.1"), specs)
    assert done.score == 0
    assert [gap.remedy for gap in done.gaps if gap.code == "ambiguous_id"] == ["say which: cart/1.1"]
    tests = suite(
        "# @covers cart/1.1, cart:1.2", "# **Feature: login, Property 1: x**\n# **Validates: Requirements 1.1-1.2**"
    )
    assert aligned(tmp_path, tests, specs).score == 100
    assert covered(aligned(tmp_path, suite("# Validates: Requirements 1.2"), specs, spec=".kiro/specs/login")) == [
        "1",
        "1.2",
    ]


def test_a_heading_above_numbered_requirements_has_their_tests(tmp_path):
    done = aligned(tmp_path, suite("# @test FR-1.1"), {"spec.md": "## FR-1: Sums\n- FR-1.1: It adds.\n"})
    assert done.score == 100
    assert covered(done) == ["FR-1", "FR-1.1"]


def test_openspec_is_cited_by_name(tmp_path):
    tests = suite("# @test Sign in, and out\n# @covers Scenario: success", "# @covers Lock out/Success")
    done = aligned(tmp_path, tests, {"openspec/specs/auth/spec.md": OPENSPEC})
    assert done.score == 100
    assert done.gaps == []


def test_a_link_is_suspect_from_a_shift_until_its_test_changes_or_it_is_confirmed(tmp_path):
    tests = suite("# Validates: Requirements 1.1", "# Validates: Requirements 1.2")
    name = ".kiro/specs/a/requirements.md"
    assert aligned(tmp_path, tests, {name: KIRO}).gaps == []
    shifted = {
        name: KIRO.replace("2. WHEN b", "3. WHEN b").replace("1. WHEN a", "1. WHEN z THEN it SHALL ask\n2. WHEN a")
    }
    assert [gaps(aligned(tmp_path, tests, shifted), "suspect") for _ in range(2)] == [["1.1", "1.2"]] * 2
    assert gaps(aligned(tmp_path, tests.replace("== 1", "== 2", 1), shifted), "suspect") == ["1.2"]
    assert assay.align(tmp_path, confirm=True).requirements[0].tests[1].suspect is False
    assert gaps(assay.align(tmp_path), "suspect") == []


def test_a_suggestion_never_scores(tmp_path):
    done = aligned(tmp_path, suite("", name="receipt_shows_its_currency"))
    assert done.score == 0
    assert [(suggestion.id, suggestion.line) for suggestion in done.suggestions] == [("REQ-10", 4)]


# @edge A specification that is missing, empty or malformed
@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({}, (), "found no specification"),
        ({}, ("gone.md",), "gone.md, line 1"),
        ({"specification.yaml": ""}, (), "specification.yaml, line 1"),
        ({"specification.yaml": "requirements:\n  - id: A-1\n    description: [open\n"}, (), "line"),
        ({"assay.toml": "[alignment]\nspec = 'docs/*.md'"}, (), "docs/*.md"),
    ],
)
def test_a_specification_that_cannot_be_read_gets_a_message_and_no_score(project, files, arguments, cause):
    answer = project(files).assay("align", "--json", *arguments)
    assert answer.code == 2, answer.err
    assert answer.out == "", answer.err
    assert cause in answer.err, answer.err


# @covers ALIGN-1.4
def test_the_whole_flow(project):
    repo = project(
        CART | {"docs/cart.yaml": SPEC, "assay.toml": '[alignment]\nspec = "docs/cart.yaml"\nthreshold = 70\n'}
    )

    def phase():
        return assay.status(repo.root).phase

    def dispute(answer):
        waiting = assay.triage("spec", repo.root, reason="is it cents?")
        assert waiting.phase == "blocked_specification"
        assert waiting.frozen is True
        assay.approve(waiting.last_decision, repo.root, reason="see the terms", answer=answer)
        return phase()

    low = repo.assay("align", "--json")
    assert low.code == 1
    assert low.json["score"] == 0
    assert low.json["gaps"][0]["line"] == 2
    assert phase() == "fixing_tests"
    refused = repo.assay("freeze")
    assert refused.code == 1
    assert "docs/cart.yaml:2 REQ-1 (MUST)" in refused.err
    assert phase() == "blocked_alignment"

    repo.edit(
        TESTS, "def test_discount", "# @covers AC-1, AC-2\n# @edge empty cart\n# @intent a share\ndef test_discount"
    )
    assert repo.assay("align").code == 0
    assert phase() == "aligned"
    assert repo.assay("freeze").code == 0
    assert phase() == "frozen"
    assert assay.align(repo.root).requirements[0].tests[0].last_result == "failed"
    assert phase() == "frozen"
    assert [repo.tool("Write", file_path=name, content="") for name in (TESTS, "docs/cart.yaml")] == [
        "TEST_EDIT_BLOCKED"
    ] * 2

    thawed = assay.triage("test-data", repo.root, reason="the prices are wrong")
    assert thawed.phase == "fixing_tests"
    assert thawed.next == "assay align"
    repo.edit(TESTS, "total([1999, 501], 10) == 2250", "True")
    assert repo.assay("freeze").code == 1
    assert phase() == "blocked_alignment"
    repo.edit(TESTS, "assert True", "assert total([1000], 10) == 900")
    assert assay.freeze(repo.root).phase == "frozen"

    assert dispute("confirm") == "frozen"
    for answer in ("clarify", "fix-spec"):
        assert dispute(answer) == "aligning"
        assert repo.tool("Write", file_path="docs/cart.yaml", content="") == ""
        repo.append("docs/cart.yaml", f"# {answer}\n")
        assert assay.align(repo.root).score == 85
        assert phase() == "aligned"
        assert assay.freeze(repo.root).phase == "frozen"

    repo.fix()
    passed = repo.verify()
    assert passed.outcome == "escalate"
    assert passed.findings("seal") == [("edited", "docs/cart.yaml"), ("edited", TESTS)]
    assay.approve(passed.json["id"], repo.root, reason="I read the diff")
    assert repo.verify().code == 0
    assert phase() == "complete"
    assert repo.assay("ledger", "replay").code == 0


def test_a_person_may_let_unaligned_tests_be_frozen_and_an_unconfigured_specification_stops_nothing(project):
    repo = project(CART | {"specification.yaml": SPEC})
    assay.freeze(repo.root)
    assay.unfreeze(repo.root, reason="again")
    repo.write({"assay.toml": "[alignment]\nthreshold = 80\n"})
    assay.approve(assay.align(repo.root).decision.id, repo.root, reason="a spike")
    assert assay.freeze(repo.root).frozen
