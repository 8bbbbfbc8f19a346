"""No real share is mounted: the list of mounts is a file of the test's own."""

import contextlib
import sqlite3

import pytest

import assay
from assay.install.doctor import doctor
from assay.project import network_share
from server.running_server import escalating


@pytest.mark.parametrize(("kind", "mode"), [("nfs4", "delete"), ("cifs", "delete"), ("ext4", "wal")])
def test_a_ledger_on_a_share_has_no_write_ahead_log_and_doctor_says_so(tmp_path, monkeypatch, kind, mode):
    (folder := tmp_path / "the share").mkdir()
    place = str(folder.resolve()).replace(" ", "\\040")
    (tmp_path / "mounts").write_text(f"a / nfs rw 0 0\nb {place} {kind} rw 0 0\nc {place}d nfs rw 0 0\n")
    monkeypatch.setattr(network_share, "_MOUNTS", tmp_path / "mounts")
    decision = assay.arbitrate(escalating(), folder)
    assert assay.show(decision.id, folder).id == decision.id
    with contextlib.closing(sqlite3.connect(folder / ".assay/ledger.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == (mode,)
    assert any(check.subject == "ledger" for check in doctor(folder).checks) == (mode == "delete")
