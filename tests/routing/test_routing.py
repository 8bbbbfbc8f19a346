"""The roster and the router's rules. The tasks here are examples of rules, not a measure of accuracy."""

# ruff: noqa: RUF001

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.claim_gate.agents import task_text
from assay.claim_gate.agents.actions import common_words
from assay.claim_gate.agents.roster import AgentConfig, Tiers, roster
from assay.core.claims import STANDARDS
from assay.core.errors import AssayError
from assay.routing.domain import suggested_domain
from assay.routing.route import MAX_TASK, route
from assay.routing.router import choose

AGENTS = roster({})
WORDS = Path(task_text.__file__).with_name("words")
SPECIALISTS = {"euclid", "vitruvius"}


def ask(task, *paths, domain=None, models=None, **overrides):
    return choose(task, paths, roster(overrides), models or {}, domain)


def involved(choice):
    return {choice.lead, *choice.escalate_to}


@pytest.mark.parametrize(
    ("lead", "english", "chinese"),
    [
        ("atlas", "Should we split the monolith into services?", "订单系统要不要拆成微服务？"),
        ("mason", "Break the checkout feature into tasks", "把结算需求拆成任务并排期"),
        ("argus", "Review this pull request", "审查一下这个合并请求"),
        ("vitruvius", "Check the IFC model against the fire code", "检查施工图的疏散宽度"),
        ("daedalus", "Improve recall in our RAG pipeline", "优化向量检索的召回率"),
        ("hephaestus", "Fix the failing date test", "修复日期解析的报错"),
        ("euclid", "Find the deflection of a 6 m beam", "计算简支梁的挠度"),
        ("athena", "Compare the 2014 and 2018 editions of GB 50016", "对比新旧规范的条文差异"),
        ("mercury", "What's new in MCP this week?", "汇总本周的AI新闻"),
        ("janus", "Define the MVP and its pricing", "确定产品定位和定价"),
    ],
)
def test_each_agent_takes_its_own_work(lead, english, chinese):
    assert ask(english).lead == lead
    assert ask(chinese).lead == lead


@pytest.mark.parametrize(
    "task",
    [
        "REVIEWING THE PATCHES",
        "ｒｅｖｉｅｗ　ｔｈｅ　ＰＲ！",
        "請審查這段程式碼",
        "帮我review这个PR",
        "vulnerabilities?",
    ],
)
def test_case_width_script_and_inflection_make_no_difference(task):
    assert ask(task).lead == "argus"


def test_every_simplified_character_in_the_vocabulary_has_its_traditional_form():
    used = set(re.findall("[\u4e00-\u9fff]", "".join(file.read_text("utf-8") for file in WORDS.glob("*.toml"))))
    simplified_only = {word for word in used if not word.encode("big5", "ignore")}
    assert simplified_only - set((WORDS / "traditional.txt").read_text("utf-8")) == set()
    assert {word for word in used if task_text.normalize(word) != word} == set()


@pytest.mark.parametrize("task", ["a fragment of rage", "something new", "a female specimen"])
def test_only_whole_words_match(task):
    assert ask(task).matched == ()


@pytest.mark.parametrize(
    ("task", "lead"),
    [
        ("Fix a typo in the RAG architecture page", "hephaestus"),
        ("Write unit tests for the IFC parser", "hephaestus"),
        ("给MCP服务的鉴权模块补单元测试", "hephaestus"),
        ("Review the code of the GraphRAG retriever", "argus"),
        ("Review the architecture", "atlas"),
        ("Don't refactor or rename anything, just review it", "argus"),
        ("不要重构，先评审", "argus"),
        ("Tidy src/security/architecture.py", "hephaestus"),
        ("The architecture is settled, so give each ticket an owner", "mason"),
        ("架构已经定了，把超时改成 30 秒", "hephaestus"),
        ("Sort this file for the pricing team", "hephaestus"),
        ("别人能看到其他人的订单吗", "argus"),
    ],
)
def test_what_is_asked_outweighs_what_is_mentioned(task, lead):
    assert ask(task).lead == lead


def test_a_pair_needs_both_parts_near_each_other_in_either_order():
    ops = AgentConfig(keywords=("kettle & cold|empty",))
    tasks = ["the kettle is cold", "Empty again. That kettle!", "the kettle", f"kettle {'la ' * 50} cold"]
    assert [ask(task, ops=ops).lead for task in tasks] == ["ops", "ops", None, None]


def test_every_kind_that_a_phrase_names_exists():
    named = set(re.findall(r"@(\w+)", " ".join(PHRASES)))
    assert named == set(common_words()["kinds"])


BROUGHT_IN = {
    "atlas": ["service boundaries", "the data model", "long-term architecture", "switching the runtime", "数据模型"],
    "argus": [
        *("permissions", "security", "prompt injection", "the production release", "dependency upgrades"),
        *("a large generated diff", "升级依赖", "权限"),
    ],
    "mason": ["work across modules", "CI/CD", "the delivery order", "the team workflow", "跨模块"],
    "euclid": ["the structural model", "loads", "supports", "cross-sections", "FEM", "solver output", "displacements"],
}


@pytest.mark.parametrize(("agent", "matter"), [(agent, word) for agent, all_ in BROUGHT_IN.items() for word in all_])
def test_who_is_brought_in(agent, matter):
    choice = ask(f"Write a script for {matter}", domain="construction")
    assert choice.lead == "hephaestus"
    assert choice.escalate_to == (agent,)
    assert any(line.startswith(f"{agent} joins for") for line in choice.why)


@pytest.mark.parametrize(
    ("paths", "joining"),
    [
        (["src/cart/total.py", "tests/test_total.py", "docs/cart.md"], ()),
        (["src/cart/total.py", "src/billing/tax.py"], ("mason",)),
        ([".github/workflows/ci.yml"], ("mason",)),
        (["src/auth/login.py"], ("argus",)),
        (["db/migrations/0007.sql"], ("atlas",)),
        (["models/Tower.IFC"], ("vitruvius",)),
    ],
)
def test_paths_bring_agents_in(paths, joining):
    assert ask("fix the bug", *paths).escalate_to == joining


@pytest.mark.parametrize(
    "task",
    [
        "Tune the beam search width",
        "Port the Apache Beam job",
        "The load balancer drops connections",
        "The frame rate is low",
        "Load a column into the frame and add support for spans",
        "Make the structural changes to the concrete class",
        "配置防火墙和负载均衡",
    ],
)
def test_software_that_sounds_like_construction_is_not(task):
    assert not involved(ask(task)) & SPECIALISTS


def test_the_setting_lets_construction_agents_take_what_is_not_plain():
    task = "Is the slab thick enough?"
    assert ask(task).lead is None
    assert "construction agents stay out" in ask(task).why[-1]
    assert ask(task, domain="construction").lead == "euclid"
    assert ask("Add a column to the users table", domain="construction").lead == "hephaestus"


@pytest.mark.parametrize(
    ("tier", "tasks"),
    [
        ("cheap", ["Sort the imports", "Summarise the security review", "Tidy the architecture notes", "整理条文清单"]),
        (
            "strong",
            ["Design the architecture", "Review the sort", "Fix the security hole", "Debug a deadlock", "排查偶发崩溃"],
        ),
    ],
)
def test_tiers(tier, tasks):
    assert [ask(task).tier for task in tasks] == [tier] * len(tasks)


def test_families_map_to_real_models():
    models = {"GPT": Tiers(cheap="small", strong="large"), "codex": "coder"}
    assert ask("review the patch").model == "claude"
    assert ask("review the patch", models=models).model == "large"
    assert ask("summarise the architecture", models=models).model == "small"
    assert ask("fix the bug", models=models).model == "coder"


def test_only_hephaestus_writes_anywhere_and_every_lead_is_on_the_roster():
    assert [name for name, entry in AGENTS.items() if "edit" in entry.tools and not entry.paths] == ["hephaestus"]
    assert ask("fix the bug").paths == ("**",)
    assert ask("review the patch").paths == ()
    assert {standard.lead for standard in STANDARDS.values()} <= set(AGENTS)


def test_a_project_extends_replaces_and_removes_agents():
    assert ask("apply the Terraform plan", ops=AgentConfig(keywords=("terraform",))).lead == "ops"
    extended = roster({"argus": AgentConfig(keywords={"fuzz": 5}, budget=500)})["argus"]
    assert extended.budget == 500
    assert extended.tools == AGENTS["argus"].tools
    assert {"fuzz", "xss"} <= set(extended.keywords)
    assert ask("xss", argus=AgentConfig(replace=True, keywords=("fuzz",))).lead is None
    assert ask("pr audit", argus=AgentConfig(keywords={"pr audit": 0})).lead is None
    assert "argus" not in involved(ask("fix the permissions", argus=AgentConfig(enabled=False)))
    assert ask("fix it", **dict.fromkeys(AGENTS, AgentConfig(enabled=False))).lead is None


@pytest.mark.parametrize(
    ("table", "named"),
    [
        ("[agents.argos]\nenabled = false", "argos"),
        ('[agents."../x"]\ntakes = "x"', "../x"),
        ('[agents.argus]\ntools = ["root"]', "root"),
        ("[agents.argus]\nbugdet = 900", "bugdet"),
    ],
)
def test_a_mistake_in_the_roster_is_named(project, table, named):
    with pytest.raises(AssayError, match=f"assay.toml.*{re.escape(named)}"):
        route("fix it", project({"assay.toml": table}, git=False).root)


def test_the_choice_is_printed_and_recorded_without_secrets(project):
    repo = project({"assay.toml": '[models]\nclaude = "reviewer-2"'})
    secret = "ghp_" + "a1" * 18
    answer = repo.assay("route", f"review the patch that leaks {secret}", "--json")
    assert {"lead": "argus", "escalate_to": [], "model": "reviewer-2", "tier": "strong"}.items() <= answer.json.items()
    logged = repo.assay("log", "--kind", "route", "--json")
    assert [entry["body"] for entry in logged.json] == [answer.json]
    assert logged.json[0]["id"] == answer.json["id"]
    assert secret not in logged.out


def test_it_says_so_when_no_rule_fits_and_keeps_the_terminal_safe(project):
    answer = project({}).assay("route", "write a poem", "--path", "\x1b[2Jx", "--pack")
    assert answer.code == 0
    assert "\x1b" not in answer.out
    assert "no rule fits" in answer.out


@pytest.mark.parametrize(
    ("task", "paths"), [(" \n", []), ("x" * (MAX_TASK + 1), []), ("fix", ["a"] * 201), ("fix", ["a\0"])], ids=range(4)
)
def test_limits(tmp_path, task, paths):
    with pytest.raises(AssayError):
        route(task, tmp_path, paths=paths)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("files", "evidence"),
    [
        ({"README.md": "Checks BIM models from Revit."}, "README.md"),
        ({".ai/project-context.md": "施工图审查平台"}, ".ai/project-context.md"),
        ({"data/tower.ifc": "ISO-10303-21;"}, "data/tower.ifc"),
        ({"README.md": "Beam search behind a load balancer. Building the code is easy."}, None),
        ({"node_modules/viewer/demo.ifc": ""}, None),
    ],
)
def test_the_domain_is_suggested_with_its_evidence(project, files, evidence):
    found = suggested_domain(project(files, git=False).root)
    assert (found and (found[0], found[1].split()[0])) == (evidence and ("construction", evidence))


PHRASES = sorted(phrase for agent in AGENTS.values() for phrase in (*agent.keywords, *agent.actions))


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PHRASES) | st.text(max_size=8), max_size=6).map(" ".join))
def test_any_text_gets_a_consistent_answer(task):
    choice = ask(task)
    assert choice == ask(f"  {task} ")
    assert choice.why
    assert choice.lead not in choice.escalate_to
    assert choice.tools == (AGENTS[choice.lead].tools if choice.lead else ())


def test_the_table_of_agents_is_the_real_one():
    page = (Path(__file__).parents[2] / "docs/guides/routing.md").read_text("utf-8")
    for entry in AGENTS.values():
        cells = (
            entry.name,
            entry.takes,
            entry.must_not,
            ", ".join(entry.families),
            ", ".join(entry.tools),
            f"{entry.budget:,}",
        )
        assert f"| {' | '.join(cells)} |" in page
