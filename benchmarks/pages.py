"""The first inbox after a start, and later pages, over real HTTP, with a million entries beside a thousand.

python benchmarks/pages.py [--postgres] [--entries N]
"""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from unittest import mock

import httpx
from msgspec import structs

from assay.core.arbiter import arbitrate
from assay.core.claims import TESTS_PASS, Case, Claim, ClaimType
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.core.evidence import Evidence, EvidenceKind, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.judge.answers import draft_answer
from assay.judge.approvals import record_approval
from assay.judge.decide import StoredDecision
from assay.ledger.entry import Author, EntryKind
from assay.ledger.transaction import new_id
from assay.server.team import Team
from measuring import ASSAY, ENV, medians, report

PAGES = {"the inbox": "/", "the ledger page": "/ledger"}
ROUNDS = 200
STARTS = 7
BATCH = 10_000
CHECKS = ("seal", "inventory", "canary", "probe", "scan")


def receipt(check):
    return Receipt(
        id=new_id(),
        capability=check,
        version="1",
        claim_types=(ClaimType.DELIVERY,),
        input={"command": "python -m pytest -q"},
        examined=digest_of(check),
        status=ToolStatus.PASS,
        summary="214 passed",
    )


def ruling(claim, evidence=(), triggers=()):
    case = Case(conflict="May the release go out?", claims=(claim,), triggers=triggers)
    decision = arbitrate(case, evidence, Policy(), datetime.now(UTC))
    return StoredDecision(case=case, evidence=evidence, policy=Policy(), receipts=(), decision=decision)


def working_day(transaction_of):
    """Forever: a verdict on its receipts, then an escalation. Two in three of those are answered."""
    receipts = [receipt(check) for check in CHECKS]
    cited = tuple(
        Evidence(
            id=receipt.id,
            kind=EvidenceKind.TOOL,
            source=receipt.capability,
            summary=receipt.summary,
            claim_types=receipt.claim_types,
        )
        for receipt in receipts
    )
    claim = Claim(
        id=TESTS_PASS,
        owner_agent="agent",
        type=ClaimType.DELIVERY,
        statement="The tests pass.",
        requested_action=Outcome.PROCEED,
    )
    verdict = ruling(structs.replace(claim, evidence=tuple(item.id for item in cited)), cited)
    escalation = ruling(structs.replace(claim, id="ready", owner_agent="mason"), triggers=("production_release",))

    def decide(model):
        made = structs.replace(model.decision, id=new_id(), case_key=new_id() * 4)
        summary = f"{made.decision}: {made.grounds[0].reason}"
        body = structs.replace(model, decision=made)
        transaction_of().append(EntryKind.DECISION, summary, body, id=made.id, key=made.case_key)
        return made

    for turn in count():
        for result in receipts:
            yield transaction_of().append(
                EntryKind.RECEIPT, f"{result.capability} pass: {result.summary}", result, key=result.examined
            )
        yield decide(verdict)
        yield transaction_of().append(EntryKind.PHASE, "start, now executing: agent", {"event": "start"}, key="task")
        yield (asked := decide(escalation))
        if turn % 3:
            draft = draft_answer("approve", "the release notes were read", (), None)
            yield record_approval(transaction_of(), structs.replace(draft, decision=asked.id, case_key=asked.case_key))


def fill(root, entries):
    root.mkdir()
    team = Team(root)
    current = []
    day = working_day(lambda: current[-1])
    with team.ledger(team.default_project) as ledger:
        for start in range(0, entries, BATCH):
            with ledger.transaction(Author(".", str(root), "agent")) as transaction:
                current[:] = [transaction]
                for _ in range(min(BATCH, entries - start)):
                    next(day)


@contextlib.contextmanager
def served(root, env):
    command = (*ASSAY, "server", "start", "--port", "0", "--json")
    with subprocess.Popen(command, cwd=root, env=ENV | env, stdout=subprocess.PIPE) as server:
        try:
            url, links = json.loads(server.stdout.readline()).values()
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                client.get(*links.values())
                yield client, server.pid
        finally:
            server.terminate()


def timed(client, path):
    started = time.perf_counter()
    page = client.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1e3, page.text


def megabytes(pid):
    return int(subprocess.check_output(("ps", "-o", "rss=", "-p", str(pid)))) / 1e3


def wait_until_gone(client, path, notice):
    """Returns the seconds until the page no longer has the notice, the slowest request in ms, and the page."""
    started = time.perf_counter()
    meanwhile = []
    while True:
        took, page = timed(client, path)
        meanwhile.append(took)
        if notice not in page:
            return time.perf_counter() - started, max(meanwhile), page
        time.sleep(1)


def count_in(inbox):
    """The title has a count only when the list is whole."""
    return re.search(r"Inbox \(([\d,]+)\)", inbox)[1]


def catch_up(root, env):
    """No server has seen these entries, as after an upgrade. Returns how many decisions wait."""
    with served(root, env) as (client, _):
        seconds, slowest, inbox = wait_until_gone(client, "/", "still being read")
    print(
        f"{root.name}: {count_in(inbox)} wait; the one catch-up took {seconds:.0f} s, a page {slowest:.0f} ms at most"
    )
    return count_in(inbox)


def first_inbox(root, env, waiting):
    """Returns the ms from the command to the whole inbox, and those of that one request."""
    started = time.perf_counter()
    with served(root, env) as (client, _):
        took, inbox = timed(client, "/")
        since_the_command = (time.perf_counter() - started) * 1e3
    assert count_in(inbox) == waiting
    return since_the_command, took


def compare_starts(roots, entries, env):
    waiting = {root: catch_up(root, env) for root in roots}
    times = medians([ms for root in roots for ms in first_inbox(root, env, waiting[root])] for _ in range(STARTS))
    names = ("from the start to the first inbox", "that first request alone")
    return [
        report(name, many / few, 2, "x", f"{many:.0f} ms with {entries:,} entries, {few:.0f} ms with 1,000")
        for name, few, many in zip(names, times[:2], times[2:], strict=True)
    ]


def compare(folder, entries, env):
    with mock.patch.dict("os.environ", env):
        fill(folder / "small", 1000)
        fill(folder / "large", entries)
    results = compare_starts((folder / "small", folder / "large"), entries, env)
    with served(folder / "small", env) as (small, small_pid), served(folder / "large", env) as (large, large_pid):
        seconds, slowest, _ = wait_until_gone(large, "/ledger", "Still being verified")
        print(f"verifying it after a start took {seconds:.0f} s, and a page {slowest:.0f} ms at most meanwhile")
        for name, path in PAGES.items():
            few, many = medians([timed(client, path)[0] for client in (small, large)] for _ in range(ROUNDS))
            context = f"{many:.1f} ms with {entries:,} entries, {few:.1f} ms with 1,000"
            results.append(report(name, many / few, 2, "x", context))
        print(f"a search that finds nothing took {timed(large, '/ledger?q=nowhere')[0]:.0f} ms for one stretch")
        print(f"the servers hold {megabytes(small_pid):.0f} and {megabytes(large_pid):.0f} MB")
    return all(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--entries", type=int, default=1_000_000)
    asked = parser.parse_args()
    with contextlib.ExitStack() as stack:
        env = {}
        if asked.postgres:
            sys.path.append(str(Path(__file__).parent.parent / "tests"))
            from cluster import Cluster

            env["ASSAY_DATABASE_URL"] = stack.enter_context(Cluster()).new_database()
        return 0 if compare(Path(stack.enter_context(tempfile.TemporaryDirectory())), asked.entries, env) else 1


if __name__ == "__main__":
    sys.exit(main())
