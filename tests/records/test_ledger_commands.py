import base64
import json

import pytest

from assay.ledger.merkle import Frontier, leaf_hash
from simulator import SOURCE, ssh_key


@pytest.fixture
def used(frozen):
    frozen.verify()
    frozen.sh("assay ledger export > ../export.jsonl; assay ledger checkpoint > ../checkpoint")
    return frozen


def test_the_export_has_the_entries_and_the_leaves_of_the_checkpoints_tree(used):
    lines = used.read("../export.jsonl").splitlines()
    entries = [json.loads(line) for line in lines]
    assert [entry["kind"] for entry in entries] == ["freeze", *["receipt"] * 6, "decision"]
    assert all({"format", "origin", "project", "worktree", "actor"} <= entry.keys() for entry in entries)
    assert entries[-1]["body"]["decision"]["rules"] == 2
    leaves = used.assay("ledger", "export", "--leaves").out.splitlines()
    tree = Frontier()
    for leaf in leaves:
        tree.add(leaf_hash(leaf.encode()))
    root = base64.b64encode(tree.root()).decode()
    assert used.read("../checkpoint") == f"{entries[0]['origin']}\n8\n{root}\n"


def test_verifying_an_export(used):
    for edit, alone, with_checkpoint in (
        (r"s/$/\r/; 1s/^/\xef\xbb\xbf/; $s/$/\n/", 0, 0),
        ("$s/revise/proceed/", 1, 1),
        ("1s/test_discount/test_discounx/", 1, 1),
        ("3d", 1, 1),
        ("2{h;d};3G", 1, 1),
        ("$d", 0, 1),
    ):
        used.sh(f"sed '{edit}' ../export.jsonl > ../edited")
        verify = ("ledger", "verify", "--file", "../edited")
        assert used.assay(*verify).code == alone, edit
        assert used.assay(*verify, "--checkpoint", "../checkpoint").code == with_checkpoint, edit


def test_a_grown_ledger_verifies_and_replays_and_a_deleted_one_does_not(used):
    used.verify()
    assert used.assay("ledger", "verify", "--checkpoint", "../checkpoint", "--json").json["entries"] == 15
    assert used.assay("ledger", "replay", "--json").json == {"decisions": 2, "differences": []}
    used.sh("rm -r .git/assay")
    assert used.assay("ledger", "verify", "--checkpoint", "../checkpoint").code == 1


@pytest.mark.needs("ssh-keygen")
def test_a_signed_checkpoint(used, tmp_path):
    used.write({"signers": ssh_key(tmp_path / "keeper"), "assay.toml": '[people]\nallowed_signers = "signers"\n'})
    used.sh("assay ledger checkpoint --key ../keeper > ../signed")
    verify = ("ledger", "verify", "--checkpoint", "../signed")
    assert "signed by keeper@example.com" in used.assay(*verify).out
    used.write({"signers": ssh_key(tmp_path / "other")})
    assert used.assay(*verify).code == 1


def test_output_is_redacted_and_can_be_erased(frozen):
    frozen.write({SOURCE: "def total(*_):\n    raise ValueError('ghp_' + 'x' * 30 + ' PRIV' + 'ATE')\n"})
    answer = frozen.verify()
    receipt = answer.result("inventory")["id"]
    assert "[redacted] PRIVATE" in frozen.assay("show", receipt).out
    assert frozen.assay("ledger", "erase", answer.json["id"], "--reason", "personal data").code == 0
    assert "(erased)" in frozen.assay("show", receipt).out
    assert not any(b"PRIVATE" in path.read_bytes() for path in (frozen.root / ".git/assay").glob("ledger.*"))
    assert frozen.assay("ledger", "verify").code == frozen.assay("show", answer.json["id"]).code == 0
