import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.project.documents import Document
from disputes import FILES, call, claim, commit, open_points, receipt, settle, table
from simulator import ssh_key

QUOTE = {"file": "docs/adr.md", "quote": "Spans stay under 8 m"}
PASSING, FAILING = ({"call": "tool", "input": {"value": value}} for value in (6, 11))


# @covers CLAIM-1.1
def test_a_claimed_level_earns_nothing_and_the_follow_up_names_who_can_settle_it_and_how(tool_project):
    decision = settle(tool_project, claim(evidence_level="L1"), claim(id="d", owner="mason", evidence_level="L0"))
    assert decision.decision == "hold"
    assert [judged.earned_level for judged in decision.claims] == ["L4", "L5"]
    assert [(step.owner, "assay call" in step.action) for step in decision.follow_up] == [("euclid", True)]


# @edge An invented receipt
def test_an_invented_receipt_or_another_kind_of_entry_earns_nothing(tool_project):
    real = call(tool_project)
    for name in ("0123456789abcdef", real.id, real.tool_results[0].id[:2], "'; --"):
        decision = settle(tool_project, claim({"receipt": name}))
        assert decision.decision == "hold"
        assert "no such receipt" in open_points(decision)


def test_a_receipt_of_the_wrong_kind_earns_nothing(cart):
    commit(cart, FILES | {"assay.toml": table()})
    assert "does not cover security" in open_points(settle(cart, claim(receipt(cart), type="security")))
    cart.fix()
    sealed = assay.check(cart.root).tool_results[0]
    assert "no capability" in open_points(settle(cart, claim({"receipt": sealed.id}, type="delivery")))


@pytest.mark.parametrize(
    ("watch", "change", "why"),
    [
        (["model.json", "solver.py"], {"model.json": '{"factor": 2}'}, "stale"),
        (["*.json", "solver.py"], {"more/new.json": "{}"}, "stale"),
        (["model.json", "solver.py"], {"docs/adr.md": ""}, ""),
        (None, {"docs/adr.md": ""}, "stale"),
        (None, {"case.yaml": yaml.dump({"claims": [claim()]})}, ""),
        (["model.json"], {"assay.toml": table(watch=["model.json"], pass_when="`true`")}, "definition"),
        (["model.json"], {"assay.toml": table(watch=["model.json"], description="Reworded")}, ""),
    ],
)
def test_a_receipt_holds_for_as_long_as_what_it_examined_and_its_definition(tool_project, watch, change, why):
    commit(tool_project, {"assay.toml": table(watch=watch)})
    cited = receipt(tool_project)
    tool_project.write(change)
    decision = settle(tool_project, claim(cited))
    assert decision.decision == ("hold" if why else "proceed")
    assert why in open_points(decision)


@pytest.mark.parametrize(("file", "outcome"), [("run.log", "proceed"), ("solver.py", "hold")])
def test_a_tool_may_leave_a_log_but_not_change_code(tool_project, file, outcome):
    commit(tool_project, {"assay.toml": table(watch=None, command=f"python solver.py; echo >> {file}")})
    assert call(tool_project).decision == outcome


@pytest.mark.parametrize("cited", [("tool", "noisy"), ("noisy", "tool")])
@pytest.mark.parametrize(("value", "outcome"), [(6, "proceed"), (11, "revise")])
def test_one_tools_log_neither_hides_anothers_failure_nor_spoils_its_pass(tool_project, cited, value, outcome):
    noisy = table("noisy", command="echo >> run.log; echo {}", required_fields=None, pass_when="`true`")
    commit(tool_project, {"assay.toml": table(watch=None) + noisy})
    assert (
        settle(tool_project, claim(*({"call": name, "input": {"value": value}} for name in cited))).decision == outcome
    )


def test_a_failure_counts_even_if_the_tool_changed_what_it_examined(tool_project):
    tool_project.write({"assay.toml": table() + table("meddler", command="python solver.py; echo >> solver.py")})
    assert call(tool_project, "meddler", value=11).decision == "revise"


@pytest.mark.parametrize("script", ["true", "git rm -q --cached model.json; echo model.json > .gitignore"])
def test_the_whole_project_includes_data_that_is_ignored_or_that_the_tool_saves(tool_project, script):
    tool_project.sh(script)
    command = "python solver.py; echo >> model.json" if script == "true" else "python solver.py"
    commit(tool_project, {"assay.toml": table(watch=None, command=command)})
    cited = tool_project.sh("assay call tool --agent euclid --json > out.json; cat out.json")
    cited = claim({"receipt": json.loads(cited)["tool_results"][0]["id"]})
    assert settle(tool_project, cited).decision == "proceed"
    tool_project.write({"model.json": '{"factor": 99}'})
    assert settle(tool_project, cited).decision == "hold"


def test_the_newest_run_counts_cited_or_not_and_a_pass_after_a_failure_is_unstable(tool_project):
    commit(tool_project, {"assay.toml": table(command="cat ../answer")})

    def run(value):
        tool_project.write({"../answer": json.dumps({"value": value, "limit": 10})})
        return receipt(tool_project)

    passed = run(1)
    _ = run(11)
    assert settle(tool_project, claim(passed)).decision == "revise"
    run(1)
    decision = settle(tool_project, claim(passed))
    assert decision.decision == "proceed"
    assert decision.evidence[0].unstable is True


def test_a_pass_does_not_outweigh_a_failure_and_supports_a_refusal_only_through_expect(tool_project):
    assert settle(tool_project, claim(PASSING), claim(FAILING, id="d", owner="mason")).decision == "revise"
    outcomes = [
        settle(tool_project, claim(PASSING | expect, asks=asks)).decision
        for asks in ("proceed", "reduce")
        for expect in ({}, {"expect": "value > `5`"}, {"expect": "value > `7`"}, {"expect": "value"})
    ]
    assert outcomes == ["proceed", "proceed", "hold", "hold", "hold", "reduce", "hold", "hold"]


@pytest.mark.parametrize("cite", [dict, lambda fact: {"call": "repo.fact", "input": fact}], ids=["file", "call"])
def test_a_quotation_must_be_in_the_file_and_to_proceed_at_the_base_too(tool_project, cite):
    def outcome(fact, asks="proceed", type="architecture"):
        return settle(tool_project, claim(cite(fact), type=type, asks=asks)).decision

    new = {"file": "docs/adr.md", "quote": "Anything goes."}
    assert outcome(QUOTE) == "proceed"
    assert outcome(new) == "hold"
    assert outcome(QUOTE | {"file": "none.md"}) == "hold"
    assert [outcome(QUOTE, type=type) for type in ("structural", "domain_semantics")] == ["hold", "hold"]
    tool_project.sh("git checkout -qb work; echo Anything goes. >> docs/adr.md; git commit -qam mine")
    assert outcome(new) == "hold"
    assert outcome(new, "revise") == "revise"
    assert outcome(QUOTE) == "proceed"


@pytest.mark.parametrize("name", ["../outside.md", "link.md", ".git/HEAD", "docs/../../outside.md"])
def test_a_citation_outside_the_project_is_refused_before_any_tool_runs(tool_project, name):
    tool_project.sh("echo text > ../outside.md; ln -s ../outside.md link.md")
    with pytest.raises(assay.AssayError, match="outside the project"):
        settle(tool_project, claim(PASSING, {"file": name, "quote": "text"}))
    assert tool_project.assay("log", "--json").json == []


def test_a_trigger_comes_from_the_case_a_capability_or_a_path_and_cannot_be_edited_away(project):
    rule = "triggers.production_data_migration = ['migrations/']\n"
    repo = project(FILES | {"assay.toml": rule + table() + table("signed", human_escalation=["engineering_sign_off"])})
    assert settle(repo, claim(PASSING)).decision == "proceed"
    assert settle(repo, claim(PASSING), triggers=["production_release"]).decision == "escalate"
    assert settle(repo, claim({"call": "signed"})).decision == "escalate"
    assert settle(repo, claim(PASSING), paths=["migrations/1.sql"]).decision == "escalate"
    repo.write({"migrations/1.sql": "", "assay.toml": table()})
    assert [settle(repo, claim(given)).decision for given in (PASSING, FAILING)] == ["escalate", "revise"]
    assay.approve(settle(repo, claim(PASSING)).id, repo.root, reason="an empty migration")
    assert settle(repo, claim(PASSING)).decision == "proceed"
    repo.write({"migrations/1.sql": "DROP TABLE users"})
    assert settle(repo, claim(PASSING)).decision == "escalate"
    repo.sh("rm -r migrations")
    repo.write({"assay.toml": table("signed")})
    decision = settle(repo, claim({"call": "signed"}))
    assert decision.decision == "escalate"
    assert "not defined as it is at the base" in decision.follow_up[-1].action


def test_a_path_rule_and_a_constraint_hold_for_the_code_gate_too(cart):
    cart.write({"assay.toml": "triggers.production_data_migration = ['migrations/']"})
    cart.sh("git add -A; git commit -qm rule")
    assay.freeze(cart.root)
    cart.fix()
    cart.write({"migrations/1.sql": ""})
    assert [assay.verify(cart.root).decision, assay.check(cart.root).decision] == ["escalate"] * 2
    cart.assay("constraint", "add", "Hands off the cart", "--path", "src/")
    stop = cart.stop()
    assert stop.refusal == ""
    assert "Hands off" in stop.notice
    assert cart.status()["last_outcome"] == "stop"


def test_an_approval_counts_for_its_own_case_on_its_own_evidence_until_it_expires(tool_project, monkeypatch):
    refused = settle(tool_project, claim(FAILING, QUOTE))
    assay.approve(refused.id, tool_project.root, reason="known", expires=datetime.now(UTC) + timedelta(hours=1))
    again = settle(tool_project, claim(FAILING, QUOTE))
    assert again.decision == "proceed"
    assert again.claims[0].earned_level == "L2"
    assert again.tool_results[0].status == "fail"
    assert settle(tool_project, claim(FAILING, QUOTE, statement="Something else.")).decision == "revise"
    tool_project.append("docs/adr.md", "But not here.")
    assert settle(tool_project, claim(FAILING, QUOTE)).decision == "revise"
    tool_project.sh("git checkout -q .")
    later = type("later", (datetime,), {"now": lambda zone: datetime.now(zone) + timedelta(hours=2)})
    monkeypatch.setattr("assay.judge.workspace.datetime", later)
    assert settle(tool_project, claim(FAILING, QUOTE)).decision == "revise"


@pytest.mark.needs("ssh-keygen")
def test_only_the_bases_signers_can_approve_or_lift(project, tmp_path):
    listed, unlisted = (ssh_key(tmp_path / name) for name in ("listed", "unlisted"))
    repo = project(FILES | {"assay.toml": "people.allowed_signers = 'signers'\n" + table(), "signers": listed})
    rule = repo.assay("constraint", "add", "No", "--type", "security", "--key", tmp_path / "listed", "--json").json[
        "id"
    ]
    for tampering in ({"signers": listed + unlisted}, {"assay.toml": table()}):
        repo.write(tampering)
        refused = settle(repo, claim(FAILING)).id
        for key in ((), ("--key", tmp_path / "unlisted")):
            assert repo.assay("approve", refused, "--reason", "mine", *key).code == 2
            assert repo.assay("constraint", "lift", rule, "--reason", "mine", *key).code == 2
    assay.approve(refused, repo.root, reason="mine", key=tmp_path / "listed")
    assert settle(repo, claim(FAILING)).decision == "proceed"
    assert settle(repo, claim(type="security")).decision == "stop"


def test_a_standing_constraint_attaches_to_every_case_that_it_covers_until_it_is_lifted(tool_project):
    def outcomes():
        return [settle(tool_project, claim(PASSING), **more).decision for more in ({}, release)]

    release = {"triggers": ["production_release"]}
    assay.approve(settle(tool_project, claim(PASSING), **release).id, tool_project.root, reason="before the constraint")
    add = ("constraint", "add", "No release before 5 January", "--trigger", "production_release", "--expires", "7d")
    added = tool_project.assay(*add, "--json").json
    assert outcomes() == ["proceed", "stop"]
    assert "5 January" in tool_project.assay("constraint", "list").out
    assert tool_project.assay("constraint", "lift", added["id"][:6], "--reason", "it is the 6th").code == 0
    assert outcomes() == ["proceed", "proceed"]
    assert tool_project.assay("constraint", "list", "--json").json == []
    assert tool_project.assay("ledger", "replay").code == 0


def test_agents_build_a_case_between_them_each_under_its_own_name(tool_project, monkeypatch):
    def add(agent, filed):
        filed = {key: value for key, value in filed.items() if (key, value) != ("owner_agent", None)}
        return tool_project.assay("case", "add", case, "--agent", agent, stdin=json.dumps(filed)).code

    case = tool_project.assay("case", "open", "Does it?", "--agent", "mason", "--json").json["id"]
    assert tool_project.assay("arbitrate", case).code == 2
    assert add("euclid", claim({"call": "repo.fact"})) == 2
    assert add("mason", claim(owner="euclid")) == 1
    assert add("euclid", claim(FAILING, owner=None)) == 0
    assert add("mason", claim(owner=None)) == 1
    assert assay.arbitrate(case, tool_project.root).decision == "revise"
    assert add("euclid", claim(PASSING)) == 0
    assert tool_project.assay("arbitrate", case).code == 0
    monkeypatch.setenv("ASSAY_AGENT", "mason")
    assert add("euclid", claim(PASSING)) == 1
    assert tool_project.assay("arbitrate", "-", stdin=json.dumps({"claims": [claim()]})).code == 1


def test_a_case_advances_only_by_the_table_and_on_fresh_evidence(tool_project):
    def advance(case, *states):
        return [tool_project.assay("case", "advance", case, state).code for state in states]

    case = settle(tool_project, claim(PASSING)).id
    assert advance(case, "completed", "planned") == [1, 0]
    tool_project.write({"model.json": '{"factor": 2}'})
    assert "stale" in tool_project.assay("case", "advance", case, "executed").err
    tool_project.sh("git checkout -q .")
    assert advance(case, "executed", "reviewed", "completed") == [0, 0, 0]
    held = settle(tool_project, claim()).id
    assert advance(held, "planned", "evidence_required", "tool_check", "human_escalation", "accepted") == [
        1,
        0,
        1,
        0,
        1,
    ]
    called = settle(tool_project, claim(PASSING, statement="Again.")).id
    assert advance(called, "human_escalation") == [0]
    waiting = assay.arbitrate(called, tool_project.root)
    assert waiting.decision == "escalate"
    assay.approve(waiting.id, tool_project.root, reason="fine")
    assert advance(called, "planned") == [0]
    assay.reject(waiting.id, tool_project.root, reason="on second thoughts")
    assert "second thoughts" in tool_project.assay("case", "advance", called, "executed").err


def test_a_report_keeps_facts_judgements_assumptions_and_open_points_apart(tool_project):
    claims = claim(PASSING, assumptions=["dry"], need_verify=["snow"]), claim(id="d", asks="human_escalation")
    rows = {
        line[13:25].strip(): line[25:]
        for line in tool_project.assay("show", settle(tool_project, *claims).id).out.splitlines()
    }
    assert [rows[title] for title in ("Fact", "Judgement", "Assumption", "Need verify")] == [
        "c: tool pass (L1)",
        "d: it cites nothing",
        "c: dry",
        "c: snow",
    ]


CASE = """conflict: x
claims:
  - id: 1
    owner_agent: euclid
    type: structural
    statement: s
    requested_action: proceed
"""
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CASE.replace("structural", "structure"), ("line 5", "claims[0].type", "architecture, delivery")),
        (CASE.replace("    statement: s\n", ""), ("line 3", "claims[0]", "statement is missing")),
        (CASE + "    evidense: []", ("line 8", "evidense", "claims[0].evidence")),
        (CASE + "    evidence: [{file: a}]", ("claims[0].evidence[0]", "quote")),
        (CASE + "    evidence: [{call: a, clause: b}]", ("exactly one",)),
        (CASE + "    evidence: [the tests pass]", ("evidence[0]", "expected a table")),
        (CASE + "    evidence: [{receipt: a, expect: 'a <'}]", ("JMESPath",)),
        (CASE + "    blocking: perhaps", ("claims[0].blocking", "bool")),
        (CASE + "    type: security", ("line 8", "twice")),
        (CASE + CASE.partition("claims:\n")[2], ("two have the id 1",)),
        (CASE + "triggers: [release]", ("triggers[0]", "production_release")),
        (CASE + "context: {Date: 01/02/2027}", ("2027-01-02 or 2027-02-01",)),
        ("conflict: x", ("claims", "at least one")),
        ("", ("no documents",)),
        ("a: [", ("not valid YAML",)),
        ("[" * 100_000, ("nests",)),
        ("a: " + "[" * 100_000, ("nest",)),
        (BOMB, ("aliases",)),
        ("a: &a [*a]", ("not defined",)),
    ],
    ids=lambda value: value[-1] if isinstance(value, tuple) else "",
)
def test_a_malformed_case_names_the_file_the_key_and_what_was_expected(tmp_path, text, words):
    with pytest.raises(assay.AssayError) as raised:
        assay.arbitrate(Document(text.encode(), "case.yaml"), tmp_path)
    said = f"{raised.value.message} {raised.value.remedy}"
    assert raised.value.exit_code == 2, said
    assert [word for word in ("case.yaml", *words) if word not in said] == [], said


def test_a_case_means_the_same_however_it_was_typed(tool_project):
    clean = {
        "conflict": "x",
        "context": {"region": "NO"},
        "claims": [claim(QUOTE, id="5.10", blocking=True, severity="P0")],
    }
    typed = (
        "\ufeff---\nconflict: x\ncontext: {Region: NO}\ntriggers:\nclaims:\n\n"
        "- id: 5.10\n  owner_agent: euclid\n  type: Structural\n"
        "  statement: It holds.\n  requested_action: PROCEED\n  blocking: yes\n  severity: p0\n"
        "  evidence:\n  - {file: ./docs/adr.md, quote: Spans stay under 8 m}\n"
    )
    forms = (clean, json.dumps(clean, indent="\t").encode(), typed.replace("\n", "\r\n").encode())
    assert len({assay.arbitrate(form, tool_project.root).case_key for form in forms}) == 1


def test_a_whole_number_in_json_may_stand_for_text(tool_project):
    decision = settle(tool_project, claim(PASSING, id=1), context={"year": 2024})
    assert decision.claims[0].id == "1"
    assert decision.tool_results[0].input == {"value": 6}


PLAIN = st.none() | st.booleans() | st.integers() | st.floats(-1000, 1000, width=16) | st.text("a1: #'\n梁", max_size=5)


@given(
    st.recursive(PLAIN, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", min_size=1), inner))
)
def test_yaml_and_json_read_alike(value):
    forms = (json.dumps({"value": value}), yaml.dump({"value": value}))
    assert [Document(form.encode(), "a").plain() for form in forms] == [{"value": value}] * 2
