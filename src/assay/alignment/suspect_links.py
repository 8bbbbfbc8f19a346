"""A link is suspect if its item was reworded since an earlier `align`, and its test stayed as it was."""

from collections.abc import Sequence

from msgspec import Struct

from assay.alignment.links import AlignedTest
from assay.alignment.specification import Item
from assay.core.digest import short_id
from assay.ledger.store import Ledger
from assay.ledger.stored_state import read_state
from assay.ledger.transaction import Transaction

FORMAT = 1


class _Links(Struct, frozen=True):
    format: int = FORMAT
    by_file: dict[str, dict[str, tuple[str, str]]] = {}  # for each link, the digests of its item and its test


def suspect_links(
    ledger: Ledger,
    transaction: Transaction | None,
    place: str,
    tests: Sequence[AlignedTest],
    files: Sequence[str],
    *,
    confirm: bool,
) -> dict[tuple[Item, AlignedTest], None]:
    """Returns the suspect links, and stores the wording of the others. With no transaction, nothing is stored."""
    key = f"alignment-links {place}"
    suspect = dict[tuple[Item, AlignedTest], None]()
    stored = read_state(ledger, key, _Links, FORMAT, "the alignment's record") or _Links()
    now: dict[str, dict[str, tuple[str, str]]] = {file: {} for file in files}
    wordings = {item: short_id(item.text.split()) for item in {item for test in tests for item in test.items}}
    for test in tests:
        for item in (item for item in test.items if item.id):
            name = f"{item.root.id}/{item.id} {test.id}"
            digests = (wordings[item], test.digest)
            before = stored.by_file.get(item.file, {}).get(name, digests)
            if before[0] != digests[0] and before[1] == digests[1] and not confirm:
                suspect[item, test] = None
                digests = before
            now[item.file][name] = digests
    if transaction:
        transaction.set_state(key, _Links(by_file=stored.by_file | now))
    return suspect
