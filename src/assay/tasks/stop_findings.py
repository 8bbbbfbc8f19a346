"""In check mode, these rules say which findings send the agent back and which are news to the person. They are pure."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator

from assay.code_gate.accepted.history import Raised
from assay.code_gate.suite.inventory import STILL_FAILS, TEST_FIRST
from assay.core.arbiter import LAST_WORD
from assay.core.decision import MESSAGE, Decision
from assay.core.digest import short_id
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.tasks.stop_reply import Concern, agent_can_meet

_CHECKERS = "checkers"  # they cannot know the code that a red test calls
_SCAN = "scan"  # an agent that heard what gave away fitted code would only learn to hide it


class StopFindings:
    """A verdict's findings, beside those that were `raised` at earlier stops.

    `others_files` are those that another session is writing.
    """

    def __init__(self, decision: Decision, raised: Raised, others_files: Collection[str] = ()) -> None:
        self._decision = decision
        self._raised = raised
        self._findings: dict[str, tuple[Concern, Finding]] = {}
        repeats: Counter[str] = Counter()
        for usual_concern, finding in _concerns(decision):
            concern = Concern.ANOTHER_SESSIONS if finding.path in others_files else usual_concern
            key = _key(concern, finding)
            repeats[key] += 1
            self._findings[key if concern is Concern.OLD_FAILURE else f"{key} {repeats[key]}"] = (concern, finding)
        self.concerns = frozenset(concern for concern, _ in self._findings.values())

    @property
    def send_back(self) -> bool:
        raised = self._raised
        is_news = self._keys(Concern.ALTERED_TEST, Concern.OLD_FAILURE).difference(
            raised.with_agent, raised.with_person, raised.old_failures
        )
        return Concern.MUST_FIX in self.concerns or bool(is_news)

    @property
    def are_for_a_person(self) -> bool:
        """Says whether they wait for one once the agent has stopped. A red test waits for the next turn."""
        return not self.concerns or not self.concerns <= {Concern.RED_TEST, Concern.ANOTHER_SESSIONS}

    @property
    def has_nothing_to_fix(self) -> bool:
        """Says whether the work was judged, and only waits: for a person, or for its tests to pass."""
        return self._decision.decision not in (Outcome.PROCEED, Outcome.HOLD) and Concern.MUST_FIX not in self.concerns

    @property
    def are_known_to_the_person(self) -> bool:
        """Red tests and old failures do not count: they take one line whenever the person is told of them."""
        matters = self._keys(Concern.MUST_FIX, Concern.ALTERED_TEST, Concern.FOR_A_PERSON)
        return Concern.REFUTED not in self.concerns and matters <= {*self._raised.with_person}

    def paths(self, concern: Concern) -> set[str]:
        return {finding.path for other, finding in self._findings.values() if other is concern}

    def raised_with_agent(self) -> Raised:
        """A finding that has gone is forgotten, so it sends the agent back again if it returns."""
        return Raised(
            with_agent=tuple(sorted(self._findings)),
            with_person=self._raised.with_person,
            old_failures=self._raised.old_failures,
        )

    def raised_with_person(self) -> Raised:
        if self._decision.decision is Outcome.HOLD:  # it does not show that the earlier findings have gone
            known = self._findings.keys() | set(self._raised.with_person)
        else:
            known = set(self._findings)
        old_failures = self._keys(Concern.OLD_FAILURE).union(self._raised.old_failures)
        return Raised(with_person=tuple(sorted(known)), old_failures=tuple(sorted(old_failures)))

    def _keys(self, *concerns: Concern) -> set[str]:
        return {key for key, (concern, _) in self._findings.items() if concern in concerns}


def _concerns(decision: Decision) -> Iterator[tuple[Concern, Finding]]:
    """Yields every finding that stands against the work. A ground that rests on no finding is given as one."""
    if decision.decision is Outcome.PROCEED:
        return
    cited = {item.id for item in decision.evidence}
    failed = [run for run in decision.tool_results if run.id in cited and run.status is ToolStatus.FAIL]
    red_files = {finding.path for run in failed for finding in run.findings if finding.code == TEST_FIRST}
    for run in failed:
        yield from ((_concern(run, finding, red_files), finding) for finding in run.findings)
    refuted = [run for run in failed if run.capability == MESSAGE]
    yield from ((Concern.REFUTED, Finding(code=MESSAGE, message=run.summary)) for run in refuted)
    explained = {run.id for run in failed if run.findings or run in refuted}
    for ground in decision.grounds:
        is_own_matter = ground.rule == LAST_WORD or explained.isdisjoint(ground.evidence)
        if is_own_matter and ground.outcome is not Outcome.PROCEED and (ground.rule in (1, 6, LAST_WORD) or not failed):
            finding = Finding(code=ground.outcome, message=ground.reason)
            yield Concern.MUST_FIX if agent_can_meet(ground, decision) else Concern.FOR_A_PERSON, finding


def _concern(run: Receipt, finding: Finding, red_files: set[str]) -> Concern:
    if run.on_fail and not run.on_fail.refuses:
        is_altered = run.on_fail is Outcome.ESCALATE and run.capability != _SCAN
        return Concern.ALTERED_TEST if is_altered else Concern.FOR_A_PERSON
    if finding.code == STILL_FAILS:
        return Concern.OLD_FAILURE
    # A Go package that does not compile is reported by its folder.
    is_in_a_red_file = finding.path and not red_files.isdisjoint((finding.path, posixpath.dirname(finding.path)))
    if finding.code == TEST_FIRST or (run.capability == _CHECKERS and is_in_a_red_file):
        return Concern.RED_TEST
    return Concern.MUST_FIX


def _key(concern: Concern, finding: Finding) -> str:
    """Leaves out line numbers and a run's output, which change while the finding stays the same."""
    if concern is Concern.OLD_FAILURE:
        return finding.test or finding.path
    return short_id((concern.name, finding.code, finding.path, finding.test, finding.message, finding.edit))
