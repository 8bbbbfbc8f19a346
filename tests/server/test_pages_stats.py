"""The Stats page covers the project's own ledger and those that were pushed to it."""

import pytest

import assay
from assay.judge.workspace import workspace_at
from past_work import PastWork
from server.reviewer import text_of
from server.running_server import RunningServer, csrf_in, escalating
from server.test_pages_pushed import Office

pytestmark = pytest.mark.team


def test_a_pushed_approval_is_hearsay_and_an_answer_that_is_passed_on_counts_once(project, either_store, monkeypatch):
    with RunningServer(project({})) as server:
        office = Office(server)
        assert "Nothing was checked" in office.person.get("/stats").text
        assert office.person.get("/stats?since=soon").status_code == 400
        assert server.client().get("/stats").status_code != 200
        laptops = [type(server.repo).create(server.repo.root.parent / name, {}) for name in ("one", "two", "three")]
        with monkeypatch.context() as local:
            local.delenv("ASSAY_DATABASE_URL", raising=False)
            assay.approve(assay.arbitrate(escalating(), laptops[0].root).id, laptops[0].root, reason="trust me")
            assert office.push(laptops[0]) == 200
            for laptop in laptops[1:]:
                with workspace_at(laptop.root) as workspace:
                    decision = PastWork(workspace).verdict(("seal", "weakened"), key="the same edit")
                assert office.push(laptop) == 200
        assert "2 unanswered" in text_of(office.person.get("/stats"))
        form = {"answer": "approve", "reason": "fine", "origin": office.origin}
        form["csrf"] = csrf_in(office.person.get("/"))
        assert office.person.post(f"/decisions/{decision.id}", data=form).status_code == 303
        text = text_of(office.person.get("/stats"))
        assert "2 turns, 0 runs of check or verify, 1 other case" in text
        assert "1 approved, 1 unanswered" in text


def test_a_month_fits_a_phone_and_has_a_table(project, page):
    with workspace_at((repo := project({})).root) as workspace:
        PastWork(workspace).month()
    assert len(repo.assay("stats").out.splitlines()) <= 24
    with RunningServer(repo) as server:
        page.goto(server.link)
        page.get_by_role("link", name="Stats").click()
        assert page.get_by_text("Always approved: Loosened settings.").is_visible()
        assert page.get_by_role("img").count() == 3
        page.set_viewport_size({"width": 340, "height": 700})
        page.get_by_text("The same as a table").press("Enter")
        assert page.locator("details tbody tr").count() == 31
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
