"""The ledger page, and answers to decisions that were made elsewhere or that block a task."""

import contextlib
import html
import re
import sqlite3
import time

import pytest

import assay
from assay.ledger.entry import Author, EntryKind
from assay.server.pages import search
from assay.server.team import Team
from server.running_server import RunningServer, csrf_in, escalating
from simulator import CART, Repo

pytestmark = pytest.mark.team


def links(page, within):
    listed = page.text.partition(f'id="{within}"')[2].partition("</ol>")[0]
    return [html.unescape(link) for link in re.findall(r'href="([^"]+)"', listed)]


def send(person, address, **form):
    return person.post(address, data={"csrf": csrf_in(person.get(address)), **form}, follow_redirects=True)


def grow(repo, count):
    team = Team(repo.root)
    with team.ledger(team.default_project) as ledger, ledger.transaction(Author(".", "", "agent")) as transaction:
        for _ in range(count):
            transaction.append(EntryKind.RESTORE, "put back", {})


def alter(repo, statement):
    with contextlib.closing(sqlite3.connect(repo.root / ".git/assay/ledger.db", timeout=60)) as db, db:
        assert db.execute(statement).rowcount


def test_the_ledger_is_searched_by_words_kind_and_id(project, either_store):
    repo = project({})
    wanted = assay.arbitrate(escalating('Ship the "Überweisung" form?', "发布 is rehearsed."), repo.root)
    other = assay.arbitrate(escalating("Ship the rest?"), repo.root)
    grow(repo, search.PAGE)
    with RunningServer(repo) as server:
        person = server.person()

        def found(**query):
            return links(person.get("/ledger", params={"kind": "decision", **query}), "entries")

        newest = person.get("/ledger")
        assert "Verified." in newest.text
        assert len(links(newest, "entries")) == search.PAGE
        older = person.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', newest.text)[1]))
        assert links(older, "entries")[-1] == f"/decisions/{wanted.id}"
        assert 'rel="next"' not in older.text
        assert found(q="SHIP") == [f"/decisions/{other.id}", f"/decisions/{wanted.id}"]
        assert found(q='发布 "überweisung"') == [f"/decisions/{wanted.id}"]
        assert found(q="ship nowhere") == found(q="owner_agent") == found(q="ship", kind="restore") == []
        assert person.get("/ledger", params={"q": wanted.id[:9]}).headers["location"] == f"/decisions/{wanted.id}"
        wrong = {
            "/ledger?kind=luck": 400,
            "/ledger?before=-1": 400,
            "/?page=x": 400,
            f"/ledger?q={'a' * 201}": 400,
            "/ledger?q=%00": 200,
            "/ledger?origin=assay/0000000000000000": 404,
            "/ledger/%00": 404,
            "/decisions/ffffffffffff": 404,
            f"/decisions/{links(newest, 'entries')[0].removeprefix('/ledger/')}": 400,
        }
        assert {address: person.get(address).status_code for address in wrong} == wrong


def test_a_search_reads_a_bounded_stretch_and_says_where_to_go_on(project, monkeypatch):
    repo = project({})
    wanted = assay.arbitrate(escalating(), repo.root)
    grow(repo, 100)
    monkeypatch.setattr(search, "REACH", 70)
    with Team(repo.root).ledger("repo") as ledger:
        first = search.search(ledger, ledger.size(), "decision", "ship")
        second = search.search(ledger, first.reached, "decision", "ship")
        assert first.entries == []
        assert first.reached == ledger.size() - 70
    assert [entry.id for entry in second.entries] == [wanted.id]
    assert second.reached == 0


def test_tampering_is_shown_on_every_page_until_it_is_undone(project):
    repo = project({})
    decision = assay.arbitrate(escalating(statement="It is risky."), repo.root)
    grow(repo, 3)
    swap = "UPDATE entries SET leaf = replace(CAST(leaf AS TEXT), '{}', '{}') WHERE seq = 0"
    with RunningServer(repo) as server:
        person = server.person()
        assert "Verified." in person.get("/ledger").text
        alter(repo, swap.format("risky", "ready"))
        deadline = time.monotonic() + 30
        while "does not verify" not in person.get("/").text:  # nobody asked: the server finds it by itself
            assert time.monotonic() < deadline
            time.sleep(0.1)
        for address in ("/", "/ledger", f"/decisions/{decision.id}", f"/ledger/{decision.id}"):
            assert "entry 0 was edited" in person.get(address).text, address
        alter(repo, swap.format("ready", "risky"))
        assert "Verified." in send(person, "/ledger").text
        assert links(person.get("/"), "waiting") == [f"/decisions/{decision.id}"]
        alter(repo, "DELETE FROM entries WHERE seq = (SELECT max(seq) FROM entries)")
        alter(repo, "UPDATE head SET size = size - 1")
        assert "the tail was cut" in send(person, "/ledger").text


def test_a_pushed_decision_is_answered_here_and_counts_once_pulled(project, tmp_path, monkeypatch):
    laptop = project({})
    decision = assay.arbitrate(escalating(), laptop.root)
    with RunningServer(Repo.create(tmp_path / "office", {})) as server:
        monkeypatch.setenv("ASSAY_TOKEN", server.token("--agent", "mason"))
        monkeypatch.setenv("ASSAY_SERVER", server.url)
        origin = laptop.assay("ledger", "push", "--json").json["origin"]
        person = server.person()
        (address,) = links(person.get("/"), "waiting")
        assert address == f"/decisions/{decision.id}?origin={origin.replace('/', '%2F')}"
        assert person.get(f"/decisions/{decision.id}").status_code == 404
        copy = person.get("/ledger", params={"origin": origin})
        assert "Verified." in copy.text
        assert address in links(copy, "entries")
        assert "It is recorded on this server." in send(person, address, answer="approve", reason="seen").text
        assert links(person.get("/"), "waiting") == []
        assert laptop.assay("ledger", "pull").code == 0
    assert assay.arbitrate(escalating(), laptop.root).decision == "proceed"


def test_a_blocked_task_takes_one_of_its_own_answers(project):
    repo = project(CART | {"assay.toml": "guard.retries = 1"})
    assay.freeze(repo.root)
    while repo.stop().refusal:
        pass
    with RunningServer(repo) as server:
        person = server.person()
        (address,) = links(person.get("/"), "waiting")
        for chosen, refusal in (({}, "Choose what the agent is to do"), ({"choice": "skip"}, "Tick each test")):
            refused = send(person, address, answer="approve", reason="next release", **chosen)
            assert refused.status_code == 400
            assert refusal in refused.text
            assert "next release" in refused.text
        assert send(person, address, answer="approve", reason="later", choice="skip", test=["0", "1"]).is_success
        assert links(person.get("/"), "waiting") == []
    assert assay.verify(repo.root).decision == "proceed"


def test_an_erased_escalation_still_waits_and_no_page_has_its_words(project, either_store):
    repo = project({})
    decision = assay.arbitrate(escalating("May Zelda Quartermain ship?", "Zelda Quartermain agrees."), repo.root)
    with RunningServer(repo) as server:
        person = server.person()
        assert "Zelda" in person.get("/").text
        assert repo.assay("ledger", "erase", decision.id, "--reason", "a name", "--json").json["remains"] == []
        for address in ("/ledger", "/", f"/decisions/{decision.id}", f"/ledger/{decision.id}"):
            page = person.get(address).raise_for_status().text
            assert "Zelda" not in page
            assert "(erased)" in page
        assert "Verified." in person.get("/ledger").text
