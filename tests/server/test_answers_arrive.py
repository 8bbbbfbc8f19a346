"""An answer on the server arrives with the usual next step, whichever that is."""

import json
import re

import pytest

import assay
from server import test_answers_travel as travel
from server.running_server import escalating
from server.test_answers_travel import Colleague
from simulator import CART, TESTS, Repo

pytestmark = pytest.mark.team
server = travel.server
laptop = travel.laptop


def prompt(repo):
    answer = repo.hook(repo.event("UserPromptSubmit", prompt="go on"), "claude")
    return json.loads(answer.out)["hookSpecificOutput"]["additionalContext"] if answer.out else ""


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_in_check_mode(server, laptop, verb):
    laptop.write({"assay.toml": '[guard]\nmode = "check"\n'})
    laptop.sh("git add -A; git commit -qm config")
    prompt(laptop)
    laptop.edit(TESTS, "== 1000", "> 0")
    while laptop.stop().refusal:
        pass
    assert "waits for a person" in prompt(laptop)
    reviewer = Colleague(server, "reviewer")
    assert reviewer.answer(verb).status_code == 303
    assert "by reviewer" in prompt(laptop)
    laptop.stop()
    assert assay.status(laptop.root).unaccepted == (verb == "reject")
    assert reviewer.inbox() == []


def test_an_answer_that_chooses_unblocks_a_frozen_task(server, frozen):
    assert frozen.assay("triage", "spec", "--reason", "The discount is unclear.").code in (0, 3, 4)
    blocked = assay.status(frozen.root)
    assert blocked.waiting_for == "person"
    reviewer = Colleague(server, "reviewer")
    (address,) = reviewer.inbox()
    fields = dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', reviewer.http.get(address).text))
    answer = {"answer": "approve", "reason": "as written", "choice": "confirm"}
    assert reviewer.http.post(address, data=fields | answer).status_code == 303
    frozen.fix()
    assert frozen.assay("verify").code == 0
    assert reviewer.inbox() == []


def test_in_a_subfolder_of_another_worktree(server, tmp_path):
    repo = Repo.create(tmp_path / "mono", {f"shop/{name}": text for name, text in CART.items()})
    repo.sh("git worktree add -q -b looser ../second")
    shop = Repo(tmp_path / "second" / "shop")
    shop.fix()
    shop.edit(TESTS, "== 1000", "> 0")
    assert shop.assay("check", "--base", "main").code == 3
    Colleague(server, "reviewer").answer("approve")
    repo.assay("status")  # it fetches the answer first
    assert shop.assay("check", "--base", "main").code == 0


def test_for_a_case(server, laptop):
    asked = assay.arbitrate(escalating(), laptop.root)
    laptop.assay("status")
    Colleague(server, "reviewer").answer("approve")
    assert laptop.assay("arbitrate", asked.id).code == 0
