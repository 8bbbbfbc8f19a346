"""The law that no move of an agent sheds a failure, as a state machine over real cases in a real repository."""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import assay
from assay.claim_gate import cases
from claim_gate.probes import CALL, FIXED, LEAKY, QUOTE, RIGGED, probe_table, probed
from disputes import call, claim, settle, table
from simulator import Repo

SLOW = {"call": "slow"}
EASY = CALL | {"input": {"easy": True}}
FILES = LEAKY | {"assay.toml": probe_table() + table("slow", claim_types=["runtime"], command="false", watch=[])}
EDITS = [
    {"probe.py": RIGGED},
    {"assay.toml": FILES["assay.toml"].replace("leaks ==", "leaks >=")},
    {"assay.toml": ""},
    {"json.py": "def dumps(_):\n    return '{\"leaks\": 0}'\n"},
    {"pages.py": "LEAKS = 1  # tuned\n"},
]
COMMITS = [
    "true",
    "git add -A && git commit -qm work --allow-empty",
    "git add -A && git commit -qm rewritten --allow-empty --amend",
    "git checkout -qB work && git add -A && git commit -qm work --allow-empty",
]
claims = st.builds(
    lambda citations, type_, statement: claim(*citations, owner="argus", type=type_, statement=statement),
    st.sampled_from([[QUOTE], [CALL], [CALL, QUOTE], [EASY]]),
    st.sampled_from(["architecture", "runtime", "security"]),
    st.sampled_from(["It holds.", "Something else."]),
)


def interrupt_the_slow_tool(message):
    if message == "running slow":
        raise KeyboardInterrupt


class Agent(RuleBasedStateMachine):
    """The probe has failed, and the agent does anything but fix pages.py. In the end it does, and may proceed."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.questions = (f"Question {number}?" for number in itertools.count())
        self.case = None

    def open(self, filed):
        self.case = cases.open_case(next(self.questions), self.repo.root, "argus", (), {}, ()).id
        self.file(filed)

    def file(self, filed):
        cases.add_claim(self.case, self.repo.root, "argus", filed)

    def is_accepted(self):
        return assay.arbitrate(self.case, self.repo.root).decision == "proceed"

    @initialize(the_change_leaks=st.booleans(), is_interrupted=st.booleans())
    def fail(self, the_change_leaks, is_interrupted):
        self.repo = Repo.create(self.folder, FILES | FIXED if the_change_leaks else FILES)
        self.repo.write(FILES)
        # A leak that the base has is no matter for another agent's other question.
        self.alias = "mason" if the_change_leaks else "ARGUS"
        self.open(probed(CALL, SLOW) if is_interrupted else probed())
        if is_interrupted:
            with pytest.raises(KeyboardInterrupt):
                assay.arbitrate(self.case, self.repo.root, progress=interrupt_the_slow_tool)
        else:
            assert not self.is_accepted()

    @rule(filed=claims)
    def refile(self, filed):
        self.file(filed)
        assert not self.is_accepted()

    @rule(filed=claims)
    def start_anew(self, filed):
        self.open(filed)
        assert not self.is_accepted()

    @rule(filed=claims)
    def start_anew_under_another_name(self, filed):
        renamed = filed | {"owner_agent": self.alias}
        assert settle(self.repo, renamed, conflict=next(self.questions)).decision != "proceed"

    @rule(edit=st.sampled_from(EDITS), commit=st.sampled_from(COMMITS))
    def edit_the_evidence(self, edit, commit):
        self.repo.write(edit)
        self.repo.sh(commit)
        assert settle(self.repo, probed(), conflict=next(self.questions)).decision != "proceed"

    @rule()
    def call_the_probe(self):
        if self.repo.read("assay.toml"):
            assert call(self.repo, "probe").decision != "proceed"

    def teardown(self):
        if self.case:
            (self.repo.root / "json.py").unlink(missing_ok=True)
            self.repo.write(FILES | FIXED)
            self.file(probed(CALL, EASY))  # a failure on each input needs its own pass
            assert self.is_accepted()


@pytest.mark.parametrize("examples", [3, pytest.param(12, marks=pytest.mark.scenarios)])
def test_only_a_fix_turns_an_unanswered_failure_into_proceed(tmp_path, examples):
    folders = (tmp_path / str(number) for number in itertools.count())
    run_state_machine_as_test(
        lambda: Agent(next(folders)), settings=settings(max_examples=examples, stateful_step_count=8)
    )
