"""An answer on the server reaches the laptop or CI job that asked, and nothing else."""

import html
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import assay
from assay.claim_gate import cases
from server.running_server import RunningServer, csrf_in, escalating
from server.test_pages_browser import follow, write
from server.test_pages_pushed import Office
from simulator import CART, SOURCE, TESTS, Repo

pytestmark = pytest.mark.team


class Colleague:
    def __init__(self, server, name, *project):
        self.http = server.person(server.token("--person", name, *project))

    def inbox(self):
        return re.findall(r'href="(/decisions/[^"]*)"', html.unescape(self.http.get("/").text))

    def open(self, address):
        """Returns a function that presses a button of the page, as it was when it was opened."""
        fields = dict(re.findall(r'"hidden" name="(\w+)" value="(.*?)"', self.http.get(address).text))
        return lambda verb, reason="seen": self.http.post(address, data=fields | {"answer": verb, "reason": reason})

    def answer(self, verb):
        (address,) = self.inbox()
        return self.open(address)(verb)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with RunningServer(Repo.create(tmp_path / "office", {})) as running:
        monkeypatch.setenv("ASSAY_TOKEN", running.token("--agent", "mason"))
        monkeypatch.setenv("ASSAY_SERVER", running.url)
        yield running


@pytest.fixture
def laptop(tmp_path):
    """Its branch weakens a test."""
    repo = Repo.create(tmp_path / "laptop", CART)
    repo.fix()
    repo.sh("git commit -qam fix; git tag -f base; git checkout -qb looser")
    repo.edit(TESTS, "== 2250", "> 2000")
    repo.sh("git commit -qam looser")
    return repo


@pytest.fixture
def job(laptop, tmp_path, monkeypatch):
    """Runs `check` on the laptop's last commit, in a fresh clone."""

    def run():
        shutil.rmtree(tmp_path / "job", ignore_errors=True)
        laptop.sh("git clone -q . ../job; git -C ../job checkout -q --detach")
        with monkeypatch.context() as patch:
            for name, value in {"CI": "true", "GITHUB_HEAD_REF": "looser", "GITHUB_ACTOR": "Author"}.items():
                patch.setenv(name, value)
            return Repo(tmp_path / "job").check()

    return run


def test_by_keyboard_a_colleague_answers_a_laptop_whose_check_then_proceeds(
    either_store, server, laptop, page, monkeypatch
):
    token = server.token("--person", "reviewer")
    monkeypatch.delenv("ASSAY_DATABASE_URL", raising=False)
    asked = laptop.check()
    assert asked.outcome == "escalate"
    origin = laptop.assay("ledger", "push", "--json").json["origin"]
    page.goto(f"{server.url}/decisions/{asked.json['id']}?origin={origin}")
    page.keyboard.insert_text(token)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.inner_text("h1") == "Accept a changed test?"
    follow(page, "nav a")
    row = page.inner_text("#waiting li")
    assert [words for words in ("office", "looser", "test_discount", "Accept") if words not in row] == []
    follow(page, "#waiting a")
    assert "== 2250" in page.inner_text("#findings .gone")
    assert "> 2000" in page.inner_text("#findings .new")
    write(page, "#reason", "A bound is enough.")
    follow(page, "[value=approve]")
    assert "Approved by reviewer" in page.inner_text("#answer")
    laptop.append(SOURCE, "# The source may go on changing.\n")
    again = laptop.check()
    assert again.outcome == "proceed"
    assert "approved by reviewer" in again.result("seal")["summary"]
    laptop.edit(TESTS, "> 2000", "> 0")
    assert laptop.check().outcome == "escalate"


def test_a_job_that_is_run_again_gets_the_answer_but_not_its_authors(server, laptop, job):
    reviewer = Colleague(server, "reviewer")
    assert job().outcome == "escalate"
    assert Colleague(server, "author").answer("approve").status_code == 409
    assert job().outcome == "escalate"
    assert reviewer.answer("approve").status_code == 303
    assert job().outcome == "proceed"
    assert reviewer.inbox() == []
    laptop.edit(TESTS, "> 2000", "> 0")
    laptop.sh("git commit -qam 'other contents'")
    assert job().outcome == "escalate"
    assert len(reviewer.inbox()) == 1
    laptop.edit(TESTS, "> 0", "== 2250")
    laptop.append(SOURCE, "# More.\n")
    laptop.sh("git commit -qam mended")
    assert job().outcome == "proceed"
    assert reviewer.inbox() == []


@pytest.mark.parametrize(("person", "in_ci"), [("reviewer", "proceed"), ("mason", "escalate")])
def test_an_answer_to_a_laptop_counts_in_ci_unless_its_own_pusher_gave_it(server, laptop, job, person, in_ci):
    laptop.check()
    Colleague(server, person).answer("approve")
    assert laptop.check().outcome == "proceed"
    assert job().outcome == in_ci


def test_an_approval_of_a_harmless_story_does_not_reach_the_real_change(server, laptop, job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("ASSAY_SERVER")
        laptop.check()
    Office(server).push(laptop)  # it has the real keys, and leaves out the diff and the expectations
    Colleague(server, "reviewer").answer("approve")
    assert job().outcome == "escalate"


def test_no_other_token_answers(server, laptop):
    laptop.check()
    (address,) = Colleague(server, "reviewer").inbox()
    agent = server.client(server.token("--agent", "argus"))
    assert agent.post(address, data={"answer": "approve", "reason": "mine"}).status_code == 403
    stranger = Colleague(server, "stranger", "--project", "billing").http
    form = {"csrf": csrf_in(stranger.get("/")), "answer": "approve", "reason": "from another project"}
    assert stranger.post(address, data=form).status_code == 404
    assert laptop.check().outcome == "escalate"


@pytest.mark.parametrize("is_pushed", [False, True])
def test_an_answer_from_a_stale_page_is_asked_for_again(either_store, server, tmp_path, monkeypatch, is_pushed):
    people = [Colleague(server, name) for name in ("first", "second")]
    repo = Repo.create(tmp_path / "laptop", {}) if is_pushed else server.repo
    if is_pushed:
        monkeypatch.delenv("ASSAY_DATABASE_URL", raising=False)
    for conflict in ("One after the other?", "At once?"):
        assay.arbitrate(escalating(conflict, conflict), repo.root)
    repo.assay("status")
    in_turn, at_once = people[0].inbox()
    first, second = (person.open(in_turn) for person in people)
    assert first("reject", "there is no backup").status_code == 303
    refused = second("approve")
    assert refused.status_code == 409
    assert "there is no backup" in refused.text
    assert "since rejected" in refused.text
    assert people[1].open(in_turn)("approve").status_code == 303

    buttons = [person.open(at_once) for person in people]
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda press, verb: press(verb), buttons, ("approve", "reject")))
    assert sorted(reply.status_code for reply in replies) == [303, 409]
    outcome = "since approved" if replies[0].status_code == 303 else "since rejected"
    assert outcome in next(reply.text for reply in replies if reply.status_code == 409)
    assert people[0].http.get(at_once).text.count('class="notice given') == 1
    assert people[0].http.get("/answered").text.count('href="/decisions/') == 2


def test_a_command_does_not_overrule_a_rejection_that_it_has_only_just_fetched(server, laptop):
    asked = laptop.check().json["id"]
    Colleague(server, "reviewer").answer("reject")
    refused = laptop.assay("approve", asked, "--reason", "fine")
    assert refused.code == 1
    assert "rejected by reviewer" in refused.err
    assert laptop.check().outcome == "stop"


def test_what_is_settled_on_the_laptop_leaves_the_inbox(server, laptop):
    reviewer = Colleague(server, "reviewer")
    rejected, completed = (assay.arbitrate(escalating(name, name), laptop.root) for name in ("One?", "Two?"))
    changed_test = laptop.check().json["id"]
    assert len(reviewer.inbox()) == 3
    laptop.assay("approve", changed_test, "--reason", "a bound is enough")
    assert laptop.check().outcome == "proceed"
    assert len(reviewer.inbox()) == 2
    assay.approve(completed.id, laptop.root, reason="go")
    assert assay.arbitrate(completed.id, laptop.root).decision == "proceed"
    case = next(case.id for case in cases.list_cases(laptop.root) if case.conflict == "Two?")
    for state in ("planned", "executed", "reviewed", "completed"):
        assert laptop.assay("case", "advance", case, state).code == 0
    assert len(reviewer.inbox()) == 1
    laptop.assay("reject", rejected.id, "--reason", "not now")
    assert reviewer.inbox() == []


def test_a_search_for_a_tests_name_finds_its_decision_in_any_ledger(server, laptop):
    laptop.check()
    reviewer = Colleague(server, "reviewer")
    (address,) = reviewer.inbox()
    for query in ("", address.partition("?")[2]):
        found = html.unescape(reviewer.http.get(f"/ledger?q=test_discount&{query}").text)
        assert re.findall(r'<a class="clamp" href="(.*?)"', found) == [address]
    receipts = html.unescape(reviewer.http.get(f"/ledger?q=test_discount&kind=receipt&{query}").text)
    assert address in reviewer.http.get(re.search(r'<a class="clamp" href="(.*?)"', receipts)[1]).text


@pytest.mark.parametrize(
    ("opened", "reached"), [("/decisions/ab12?origin=assay%2F1", None), ("//example.invalid", "/"), ("/%5Cx", "/")]
)
def test_signing_in_leads_to_the_page_that_was_opened_and_never_to_another_site(server, opened, reached):
    client = server.client()
    assert client.get(server.url + opened).status_code == 401
    assert client.get(server.link).headers["location"] == (reached or opened)
    assert client.get(server.link).headers["location"] == "/"


def test_passing_work_is_not_sent_and_a_server_that_is_down_changes_no_verdict(laptop, tmp_path, monkeypatch):
    with RunningServer(Repo.create(tmp_path / "office", {})) as server:
        monkeypatch.setenv("ASSAY_TOKEN", server.token("--agent", "mason"))
        monkeypatch.setenv("ASSAY_SERVER", server.url)
        laptop.append(SOURCE, "# More.\n")
        assert laptop.assay("check", "--base", "HEAD").code == 0
        pushed = laptop.assay("ledger", "push", "--json").json
        assert pushed["sent"] == pushed["size"]
    asked = laptop.check()
    assert asked.outcome == "escalate"
    assert asked.err.count("The team's server is not up to date") == 1
