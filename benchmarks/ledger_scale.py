"""Verifying a ledger of a million entries, and its export."""

import subprocess
import sys
import tempfile
from pathlib import Path

from assay.ledger.entry import Author, EntryKind
from assay.ledger.sqlite import SqliteLedger
from measuring import ASSAY, measure, report

ENTRIES = 1_000_000
BATCH = 50_000


def fill(state):
    with SqliteLedger(state) as ledger:
        for _ in range(ENTRIES // BATCH):
            with ledger.transaction(Author(".", str(state), "bench")) as transaction:
                for number in range(BATCH):
                    transaction.append(EntryKind.RESTORE, "1 file put back", {"restored": [f"tests/{number}.py"]})


def main():
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder, ".assay"))
        with Path(folder, "export").open("wb") as export:
            subprocess.run((*ASSAY, "ledger", "export"), cwd=folder, stdout=export, check=True)
        met = []
        for arguments in ((), ("--file", "export")):
            seconds, memory = measure((*ASSAY, "ledger", "verify", *arguments), folder)
            what = " ".join(("ledger verify", *arguments))
            met.append(report(f"{what}, peak memory", memory, 200, " MB", f"{ENTRIES:,} entries in {seconds:.0f} s"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
