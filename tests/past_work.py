"""Writes verdicts and answers with past dates, through the code that records real ones."""

import random
from datetime import UTC, datetime, timedelta

from msgspec import structs

from assay.code_gate.check_report import CheckReport
from assay.code_gate.verdict import build_submission
from assay.core.decision import Policy
from assay.core.evidence import Finding
from assay.core.outcome import Outcome
from assay.judge.answers import draft_answer
from assay.judge.approvals import record_approval
from assay.judge.checkout import Checkout
from assay.judge.decide import decide
from assay.ledger.transaction import new_id

_FAULTS = [("inventory", "failed")] * 9 + [("ruff", "F401")] * 5 + [("message", "x")] * 2
_FAULTS += [("inventory", "skipped"), ("new-tests", "hidden"), ("probe", "probe_rigged")]
_QUESTIONS = [("seal", "weakened")] * 3 + [("settings", "loosened")] * 2 + [("scan", "recites"), ("seal", "missing")]


class PastWork:
    def __init__(self, workspace):
        self.workspace = workspace
        self.now = datetime.now(UTC)

    def verdict(self, fault=None, *, days=1.0, contents=None, key=None, branch=None, policy=None, **fields):
        """`fault` is a check's name and a finding's code."""
        contents = contents or new_id()
        reports = {"inventory": CheckReport(summary="2 passed")}
        if fault:
            finding = Finding(code=fault[1], message="is wrong", path="tests/test_a.py", key=key or contents)
            on_fail = Outcome.ESCALATE if fault in _QUESTIONS else None
            reports[fault[0]] = CheckReport(summary="a fault", findings=(finding,), on_fail=on_fail)
        submission = build_submission(reports, policy or Policy(), {}, (contents, contents))
        fields = {"is_a_turn": True, "checkout": Checkout(branch=branch or new_id())} | fields
        with self.workspace.transaction() as transaction:
            date = self.now - timedelta(days=days)
            return decide(self.workspace.ledger, transaction, structs.replace(submission, **fields), date)

    def answer(self, decision, answer="approve", minutes=10):
        # A person never gives two answers in the same microsecond.
        date = decision.date + timedelta(minutes=minutes, microseconds=self.workspace.ledger.size())
        fields = {"decision": decision.id, "case_key": decision.case_key, "expires": date + timedelta(days=1)}
        approval = structs.replace(draft_answer(answer, "I looked", (), None), date=date, **fields)
        with self.workspace.transaction() as transaction:
            record_approval(transaction, approval)
        return approval

    def month(self, turns=20):
        chance = random.Random(1)
        for days in range(29, 0, -1):
            for _ in range(chance.randint(turns // 3, turns) if (self.now - timedelta(days)).weekday() < 5 else 0):
                luck = chance.random()
                fault = chance.choice(_QUESTIONS) if luck < 0.09 else chance.choice(_FAULTS) if luck < 0.3 else None
                is_a_turn = chance.random() < 0.85
                decision = self.verdict(fault, days=days, seconds=chance.lognormvariate(1.5, 0.8), is_a_turn=is_a_turn)
                if fault in _QUESTIONS and days > 2:
                    is_approved = fault[0] == "settings" or chance.random() < 0.5
                    self.answer(decision, "approve" if is_approved else "reject", chance.expovariate(1 / 40))
