"""Uploads and a step to undo, as an earlier release stored them. The sample is never regenerated."""

import sqlite3

import pytest

from server.reviewer import Reviewer, files_on, text_of
from server.running_server import RunningServer
from test_stored_formats import opened

pytestmark = pytest.mark.team


def test_an_upload_its_trouble_and_an_answer_to_undo_all_go_on(tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAY_ACTOR", "clerk")
    with RunningServer(opened("format-1-uploads", tmp_path)) as running_server:
        reviewer = Reviewer(running_server)
        read, unread = files_on(reviewer.get("/sheets"))
        assert reviewer.column(read, "item") + reviewer.column(read, "colour") == ["螺栓", "Red"]
        assert "have changed since" not in text_of(reviewer.get(read))
        assert "Ready" in text_of(reviewer.post(f"{unread}/read", encoding="gb18030"))

        assert "Undone" in text_of(reviewer.undo(reviewer.get("/sheets/review")))
        assert "There are none" in text_of(reviewer.get("/sheets/remembered"))
        reviewer.answer(pick="3")
        reviewer.answer(typed="7")
        assert reviewer.column(read, "colour") + reviewer.column(read, "count") == ["Blue", "7"]
        assert [reviewer.sheet_project.run("ledger", call).code for call in ("verify", "replay")] == [0, 0]

        db = sqlite3.connect(running_server.repo.root / ".assay/ledger.db", isolation_level=None)
        later = (
            """UPDATE state SET value = CAST(replace(value, '"format":1', '"format":99') AS BLOB) WHERE key LIKE ?"""
        )
        for shelf, path in (("step", "/sheets/review"), ("upload", read)):
            db.execute(later, (f"data/{shelf}/%",))
            assert "stored by a newer Assay" in text_of(reviewer.get(path))
        db.close()
