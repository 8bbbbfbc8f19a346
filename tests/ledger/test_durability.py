import subprocess
import sys
from pathlib import Path

import pytest

from assay.ledger.audit import audit_store
from assay.ledger.sqlite import SqliteLedger

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

HERE = Path(__file__).parent


# @covers LEDGER-1.2
def test_no_acknowledged_entry_is_lost_over_200_kills_of_8_writers(tmp_path):
    acknowledged = subprocess.check_output([sys.executable, HERE / "kill_writers.py", tmp_path], text=True).split()
    with SqliteLedger(tmp_path) as ledger:
        stored = [row[1] for row in ledger.rows()]
        assert len(acknowledged) >= 200
        assert set(acknowledged) <= set(stored)
        assert audit_store(ledger).problem == ""
        assert ledger.state("last") == f'"{stored[-1]}"'.encode()


# @edge A full disk
def test_a_full_disk_fails_cleanly(tmp_path):
    fill = """
import resource, sys
from assay.core.errors import StorageError
from kill_writers import write_for_ever
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
try:
    write_for_ever(sys.argv[1], 1, padding=5000)
except StorageError as error:
    sys.exit(error.exit_code)
"""
    done = subprocess.run([sys.executable, "-c", fill, tmp_path], cwd=HERE, capture_output=True)
    assert done.returncode == 4, done.stderr
    with SqliteLedger(tmp_path) as ledger:
        assert [row[1] for row in ledger.rows()] == done.stdout.decode().split() != []
        assert audit_store(ledger).problem == ""
