import sqlite3
import subprocess
import time

import pytest

from assay.judge import signatures
from simulator import CART, SOURCE, TESTS, ssh_key

signing = pytest.mark.needs("ssh-keygen")


@pytest.fixture
def guarded(project, tmp_path):
    """The cart, with one listed key, and one that is not."""
    ssh_key(tmp_path / "stranger")
    config = '[people]\nallowed_signers = "signers"\n'
    return project(CART | {"assay.toml": config, "signers": "# maintainers\r\n" + ssh_key(tmp_path / "maintainer")})


# @covers PEOPLE-1.1
def test_an_approval_lets_the_same_case_through_and_the_failure_stays_on_record(frozen):
    refused = frozen.verify().json["id"]
    answer = frozen.assay("approve", refused[:8], "--reason", "ship it", "--constraint", "fix by Friday")
    assert answer.code == 0
    assert "(unsigned)" in answer.out
    assert "ship it; provided: fix by Friday" in frozen.assay("show", refused).out
    again = frozen.verify()
    assert again.code == 0
    assert again.outcome == "proceed"
    assert again.failed == {"inventory"}
    assert "(unsigned)" in frozen.assay("show", again.json["id"]).out
    assert frozen.assay("status", "--json").json["phase"] == "complete"


# @edge Contents that changed after the approval
@pytest.mark.parametrize("path", [SOURCE, "src/cart/rates.csv", "pyproject.toml"])
def test_an_approval_does_not_cover_changed_contents(frozen, path):
    frozen.assay("approve", frozen.verify().json["id"], "--reason", "fine")
    frozen.sh(f"echo '# more' >> {path}")
    assert frozen.verify().outcome == "revise"


def test_an_approval_expires(frozen):
    assert frozen.assay("approve", frozen.verify().json["id"], "--reason", "fine", "--expires", "1s").code == 0
    time.sleep(1)
    again = frozen.verify()
    assert again.outcome == "revise"
    assert "it has expired" in [item["need_verify"] for item in again.json["evidence"]]


def test_a_rejection_stops_the_case_and_overrides_an_earlier_approval(frozen):
    refused = frozen.verify().json["id"]
    frozen.assay("approve", refused, "--reason", "fine")
    assert frozen.assay("reject", refused, "--reason", "on second thoughts").code == 0
    assert frozen.verify().outcome == "stop"


def test_answers_that_make_no_sense_are_refused(frozen):
    refused = frozen.verify().json
    frozen.fix()
    passed = frozen.verify().json["id"]
    for arguments, message in (
        ((refused["id"],), "--reason"),
        ((refused["id"], "--reason", " "), "a reason is required"),
        ((refused["id"], "--reason", "x", "--expires", "01/02/2027"), "not a time"),
        ((refused["id"], "--reason", "x", "--expires", "01/02/2027"), "could be 2027-01-02 or 2027-02-01"),
        ((refused["id"], "--reason", "x", "--expires", "2001-01-01"), "already passed"),
        ((refused["id"], "--reason", "x", "--expires", "5 Jan 2001"), "2001-01-0"),
        ((refused["tool_results"][0]["id"], "--reason", "x"), "not a decision"),
        (("ffff0000", "--reason", "x"), "no entry"),
        ((passed, "--reason", "x"), "already `proceed`"),
    ):
        answer = frozen.assay("approve", *arguments)
        assert answer.code == 2, answer
        assert message in answer.err, answer
    assert frozen.assay("log", "--kind", "approval", "--json").json == []


# @covers PEOPLE-1.2
@signing
@pytest.mark.needs("ssh-keygen")
@pytest.mark.parametrize("earlier_use", ['namespaces="git"', 'valid-before="20200101"'])
def test_a_key_counts_although_an_earlier_line_lists_it_for_another_use(tmp_path, earlier_use):
    key = ssh_key(tmp_path / "key").partition(" ")[2]
    signature = signatures.sign(b"yes", tmp_path / "key", "assay-approval")
    signers = f"# a comment\ncommitter {earlier_use} {key}"
    assert signatures.signer_of(b"yes", signature, signers, "assay-approval") is None
    assert signatures.signer_of(b"yes", signature, f"{signers}reviewer {key}", "assay-approval") == "reviewer"


@pytest.mark.needs("ssh-keygen")
def test_a_certificate_counts_if_its_authority_is_listed(tmp_path):
    authority = ssh_key(tmp_path / "authority").partition(" ")[2]
    ssh_key(tmp_path / "key")
    certify = ("ssh-keygen", "-q", "-s", "authority", "-I", "id", "-n", "reviewer@example.com", "key.pub")
    subprocess.run(certify, cwd=tmp_path, check=True)
    signature = signatures.sign(b"yes", tmp_path / "key-cert.pub", "assay-approval")
    signers = f"*@example.com cert-authority {authority}"
    assert signatures.signer_of(b"yes", signature, signers, "assay-approval") == "reviewer@example.com"


def test_with_signers_only_a_listed_key_counts(guarded, tmp_path):
    guarded.assay("freeze")
    approve = ("approve", guarded.verify().json["id"], "--reason", "fine")
    assert "must be signed" in guarded.assay(*approve).err
    assert "not among the allowed signers" in guarded.assay(*approve, "--key", tmp_path / "stranger").err
    assert guarded.verify().outcome == "revise"
    assert (
        guarded.assay(*approve, "--key", tmp_path / "maintainer", "--json").json["signer"] == "maintainer@example.com"
    )
    assert guarded.verify().outcome == "proceed"


@signing
def test_a_signature_binds_the_answer(guarded, tmp_path):
    guarded.assay("freeze")
    guarded.assay("reject", guarded.verify().json["id"], "--reason", "no", "--key", tmp_path / "maintainer")
    db = sqlite3.connect(guarded.root / ".git/assay/ledger.db", isolation_level=None)
    db.execute("""UPDATE entries SET leaf = replace(leaf, '"answer":"reject"', '"answer":"approve"')""")
    db.close()
    again = guarded.verify()
    assert again.outcome == "revise"
    assert "it is not signed by a listed key" in [item["need_verify"] for item in again.json["evidence"]]


@signing
def test_check_takes_the_bases_signers_and_not_the_changes(guarded, tmp_path):
    guarded.fix()
    guarded.edit(TESTS, "== 1000", "> 0")
    guarded.append("signers", f"stranger@example.com {(tmp_path / 'stranger.pub').read_text()}")
    approve = ("approve", guarded.check().json["id"], "--reason", "fine", "--key")
    assert guarded.assay(*approve, tmp_path / "stranger").code == 2
    assert guarded.check().outcome == "escalate"
    assert guarded.assay(*approve, tmp_path / "maintainer").code == 0
    assert guarded.check().outcome == "proceed"
