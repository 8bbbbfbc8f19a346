import random
import select
import signal
import subprocess
import sys
import time

import pytest

from assay.ledger.audit import audit_store
from assay.ledger.sqlite import SqliteLedger

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

WRITER = """
import os, sys
from pathlib import Path
from assay.core.errors import StorageError
from assay.ledger.entry import Author, EntryKind
from assay.ledger.sqlite import SqliteLedger

def write(padding=0):
    with SqliteLedger(Path(sys.argv[1])) as ledger:
        while True:
            with ledger.transaction(Author(".", "", "")) as transaction:
                entry = transaction.append(EntryKind.RESTORE, "x" * padding, {})
                transaction.set_state("last", entry.id)
            os.write(1, entry.id.encode() + b"\\n")
"""


# @covers LEDGER-1.2
def test_no_acknowledged_entry_is_lost_over_200_kills_of_8_writers(tmp_path):
    def start():
        return subprocess.Popen([sys.executable, "-c", f"{WRITER}\nwrite()", tmp_path], stdout=subprocess.PIPE)

    chance = random.Random(1)
    acknowledged = []
    writers = [start() for _ in range(8)]
    try:
        for _ in range(200):
            victim = writers.pop(0)
            assert select.select([victim.stdout], [], [], 60)[0], "a writer was starved"
            time.sleep(chance.random() / 200)
            victim.kill()
            acknowledged += victim.communicate()[0].decode().split()
            assert victim.returncode == -signal.SIGKILL
            writers.append(start())
    finally:
        for writer in writers:
            writer.kill()
            acknowledged += writer.communicate()[0].decode().split()

    with SqliteLedger(tmp_path) as ledger:
        stored = [row[1] for row in ledger.rows()]
        assert len(acknowledged) >= 200
        assert set(acknowledged) <= set(stored)
        assert audit_store(ledger).problem == ""
        assert ledger.state("last") == f'"{stored[-1]}"'.encode()


# @edge A full disk
def test_a_full_disk_fails_cleanly(tmp_path):
    fill = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
try:
    write(padding=5000)
except StorageError as error:
    sys.exit(error.exit_code)
"""
    done = subprocess.run([sys.executable, "-c", WRITER + fill, tmp_path], capture_output=True)
    assert done.returncode == 4, done.stderr
    with SqliteLedger(tmp_path) as ledger:
        assert [row[1] for row in ledger.rows()] == done.stdout.decode().split() != []
        assert audit_store(ledger).problem == ""
