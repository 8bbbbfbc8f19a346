"""The clauses here are invented."""

import csv
import io
from datetime import date

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.claim_gate.clauses import read_clauses
from assay.project.dates import read_date
from disputes import call, claim, commit, open_points, settle, table

CLAUSE = {
    "id": "4.10",
    "text": "Escape stairs shall be at least 1.1 m wide; 疏散楼梯的净宽不应小于 1.1 m, always.",
    "source": "Invented Code",
    "version": "2024",
    "page": "12",
    "quality": "approved",
    "region": "CN",
    "discipline": "fire",
    "effective": "2024-07-15",
}
CONTEXT = {"region": "CN", "discipline": "fire"}


def cite(repo, *clauses, context=CONTEXT, citation=None):
    commit(repo, {"knowledge/code.yaml": yaml.dump({"clauses": list(clauses)}, allow_unicode=True)})
    return settle(repo, claim(citation or {"clause": "4.10"}, type="domain_semantics"), context=context)


@pytest.mark.parametrize(
    ("changes", "context", "why"),
    [
        ({}, {}, ""),
        ({}, {"region": "cn-sh"}, ""),
        ({"region": ["DE", "any"]}, {"region": "FR"}, ""),
        *(({key: None}, {}, f"no {key}") for key in ("version", "source", "page")),
        ({"region": None, "discipline": None}, {}, "where it applies"),
        ({"quality": "draft"}, {}, "not approved"),
        ({"quality": None}, {}, "not approved"),
        ({"status": "active"}, {}, ""),
        ({"status": "Withdrawn"}, {}, "withdrawn"),
        ({"superseded_by": "5.1"}, {}, "superseded by 5.1"),
        ({}, {"region": "US"}, "the case's is US"),
        ({}, {"discipline": ""}, "names no discipline"),
        ({}, {"date": "14 July 2024"}, "takes effect only on"),
        ({"expires": "2025-01-01"}, {}, "expired"),
        ({"id": "4.1"}, {}, "no such clause"),
    ],
)
def test_a_clause_is_evidence_only_if_it_is_complete_approved_and_fits_the_case(tool_project, changes, context, why):
    decision = cite(tool_project, CLAUSE | changes, context=CONTEXT | context)
    assert decision.decision == ("hold" if why else "proceed")
    assert why in open_points(decision)


@pytest.mark.parametrize(
    "citation", [{"clause": "4.10"}, {"call": "knowledge.lookup", "input": {"id": "4.10", "region": "US"}}]
)
def test_a_clause_that_is_superseded_is_set_aside_from_the_day_that_its_successor_holds(tool_project, citation):
    def outcome(**changes):
        return cite(
            tool_project, CLAUSE, CLAUSE | {"id": "new", "supersedes": "4.10"} | changes, citation=citation
        ).decision

    assert outcome() == "hold"
    assert outcome(effective="2999-01-01") == "proceed"
    assert outcome(quality="draft") == "proceed"
    assert outcome(quality="rejected") == "proceed"
    assert outcome(region="US") == "proceed"


def test_a_lookup_for_one_region_is_no_evidence_for_another(tool_project):
    citation = {"call": "knowledge.lookup", "input": {"query": "stairs"} | CONTEXT}
    assert [
        cite(tool_project, CLAUSE, context=CONTEXT | {"region": region}, citation=citation).decision
        for region in ("CN", "US")
    ] == ["proceed", "hold"]


def test_lookup_searches_english_and_chinese_and_follows_references(tool_project):
    other = CLAUSE | {"id": "7.1", "text": "A beam shall be fireproof. 梁应防火。", "references": ["4.10"]}
    cite(tool_project, CLAUSE, other, CLAUSE | {"id": "old", "quality": "withdrawn"})

    def found(**given):
        output = call(tool_project, "knowledge.lookup", **given, **CONTEXT).tool_results[0].output
        return [clause["id"] for clause in output["clauses"]], [clause["id"] for clause in output["set_aside"]]

    assert found(query="How wide must the stair be?") == found(query="楼梯净宽") == (["4.10"], ["old"])
    assert found(id="7.1") == (["7.1", "4.10"], [])
    assert found(query="梁") == (["7.1"], [])
    assert call(tool_project, "knowledge.lookup", query="parking").decision == "hold"


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ('{"ok": true}', "proceed"),
        ('{"ok": true, "superseded_by": "x"}', "hold"),
        ('{"ok": true, "region": "US"}', "hold"),
        ('{"ok": false}', "hold"),
    ],
)
def test_another_service_plugs_in_at_l3(tool_project, output, outcome):
    own = {"level": "L3", "claim_types": ["domain_semantics", "structural"], "required_fields": None, "pass_when": "ok"}
    commit(tool_project, {"assay.toml": table(command=f"echo '{output}'", **own)})
    outcomes = [settle(tool_project, claim({"call": "tool"}, type=type_)).decision for type_ in own["claim_types"]]
    assert outcomes == [outcome, "hold"]


@given(
    st.sampled_from(",;\t"),
    st.sampled_from([str, str.upper, " {} ".format]),
    st.sampled_from(["", "\ufeff", "Fire code, 2024 edition\n\n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["2024-07-15", "2024/7/15", "15.07.2024", "7/15/2024", "15 Jul 2024", "2024年7月15日"]),
)
def test_a_table_as_people_save_it_gives_the_same_clauses(separator, spelt, above, ending, day):
    text = io.StringIO()
    rows = [[*map(spelt, CLAUSE), ""], [], (CLAUSE | {"effective": day}).values(), [""] * 3]
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    (ours,) = read_clauses((above + text.getvalue()).encode(), "a.CSV")
    (clean,) = read_clauses(yaml.dump([CLAUSE]).encode(), "a.yaml")
    assert ours.id == clean.id
    assert ours.text == clean.text
    assert ours.region == ("CN",)
    assert read_date(ours.effective) == date(2024, 7, 15)


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("a.csv", b"id,text,effective\n1,a,03/04/2024", "line 2.*could be 2024-03-04 or 2024-04-03"),
        ("a.csv", b"id,text\n1,a, and b", "line 2.*more cells"),
        ("a.csv", b"id,text\n1,", "line 2.*text is missing"),
        ("a.csv", b"number,words\n1,a", "no header"),
        ("a.csv", "id,text\n1,梁".encode("gbk"), "not UTF-8"),
        ("a.yaml", b"clauses:\n- id: 1\n- id: 2", r"line 2: clauses\[0\]: text is missing"),
    ],
)
def test_a_clause_file_that_is_unclear_names_the_cause(name, contents, words):
    with pytest.raises(assay.AssayError, match=f"{name}.*{words}"):
        read_clauses(contents, name)
