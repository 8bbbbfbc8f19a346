"""kill_writers.py FOLDER: keeps eight writers at a ledger, kills 200 in turn, and prints what they acknowledged.

Each writer is a fork of this program, since starting an interpreter would take longer than the writer lives.
"""

import os
import random
import select
import signal
import sys
import time
from pathlib import Path

from assay.ledger.entry import Author, EntryKind
from assay.ledger.sqlite import SqliteLedger


def write_for_ever(folder, output, padding=0):
    with SqliteLedger(Path(folder)) as ledger:
        while True:
            with ledger.transaction(Author(".", "", "")) as transaction:
                entry = transaction.append(EntryKind.RESTORE, "x" * padding, {})
                transaction.set_state("last", entry.id)
            os.write(output, entry.id.encode() + b"\n")


class Writer:
    def __init__(self, folder):
        self.output, theirs = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                os.close(self.output)
                write_for_ever(folder, theirs)
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        os.close(theirs)

    def kill(self):
        """Prints what it acknowledged, and returns its exit code."""
        os.kill(self._pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        with open(self.output) as acknowledged:
            print(acknowledged.read(), flush=True)
        return code


def main(folder):
    chance = random.Random(1)
    writers = [Writer(folder) for _ in range(8)]
    try:
        for _ in range(200):
            assert select.select([writers[0].output], [], [], 60)[0], "a writer was starved"
            time.sleep(chance.random() / 200)
            assert writers.pop(0).kill() == -signal.SIGKILL
            writers.append(Writer(folder))
    finally:
        for writer in writers:
            writer.kill()


if __name__ == "__main__":
    main(sys.argv[1])
