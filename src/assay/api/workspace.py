"""A project together with its ledger and its settings."""

import contextlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from assay.api.seats import actor, ledger_of, projects_at
from assay.api.team.config import ServerConfig
from assay.claim_gate.agents.roster import AgentConfig, ModelConfig
from assay.claim_gate.capability import Capability, KnowledgeConfig
from assay.code_gate.config import AlignmentConfig, FreezeConfig, GuardConfig, Settings, TestsConfig
from assay.code_gate.tasks import violations
from assay.core.claims import Trigger
from assay.core.decision import Decision, Policy
from assay.judge.decide import Submission, decide
from assay.judge.people import PeopleConfig
from assay.ledger.entry import Author
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project.config import CONFIG_FILE, parse_config
from assay.project.redaction import learn, learn_from_files, treat_as_public
from assay.project.root import Project, likeliest

Directory = str | os.PathLike[str]


class Config(Struct, frozen=True):
    tests: TestsConfig = TestsConfig()
    freeze: FreezeConfig = FreezeConfig()
    guard: GuardConfig = GuardConfig()
    alignment: AlignmentConfig = AlignmentConfig()
    people: PeopleConfig = PeopleConfig()
    domain: str | None = None
    triggers: dict[str, tuple[str, ...]] = {}
    capabilities: dict[str, Capability] = {}
    knowledge: KnowledgeConfig = KnowledgeConfig()
    agents: dict[str, AgentConfig] = {}
    models: dict[str, ModelConfig] = {}
    server: ServerConfig = ServerConfig()

    def __post_init__(self) -> None:
        for name in self.triggers.keys() - set(Trigger):
            raise ValueError(f"triggers.{name}: expected one of {', '.join(Trigger)}")


class Workspace(Struct, frozen=True):
    project: Project
    ledger: Ledger

    @property
    def author(self) -> Author:
        return Author(self.project.folder, str(self.project.worktree), actor())

    def transaction(self) -> contextlib.AbstractContextManager[Transaction]:
        return self.ledger.transaction(self.author)

    def decide(self, transaction: Transaction, submission: Submission) -> Decision:
        case = submission.case
        if alarm := violations.unanswered_alarm(self.ledger, self.project.place):
            notice = f"CRITICAL escalation, not yet answered: the agent kept trying what is refused; assay show {alarm}"
            case = structs.replace(case, notices=(*case.notices, notice))
        return decide(self.ledger, transaction, structs.replace(submission, case=case), datetime.now(UTC))


@contextlib.contextmanager
def workspace_of(project: Project) -> Iterator[Workspace]:
    treat_as_public(project.public_names())
    learn(os.environ)
    learn_from_files(project.dotenv_files())
    project.protect_state()
    try:
        with ledger_of(project) as ledger:
            workspace = Workspace(project, ledger)
            violations.take_in(ledger, project.place, workspace.author)
            yield workspace
    finally:
        project.protect_state()


def workspace_at(directory: Directory) -> contextlib.AbstractContextManager[Workspace]:
    return workspace_of(likeliest(projects_at(directory)))


def read_config(root: Path, name: str = CONFIG_FILE) -> Config:
    file = root / CONFIG_FILE
    return parse_config(file.read_bytes(), Config, name) if file.is_file() else Config()


def read_settings(root: Path, name: str = CONFIG_FILE, *, signed_only: bool = False) -> Settings:
    config = read_config(root, name)
    policy = Policy(
        signers=config.people.read_signers(root),
        signed_only=signed_only,
        required_checks=tuple(check.value for check in config.tests.required_checks),
    )
    return Settings(
        config.tests,
        config.freeze,
        config.guard,
        config.people.allowed_signers,
        policy,
        config.triggers,
        config.alignment,
    )


def with_timeout(settings: Settings, timeout: float | None) -> Settings:
    if not timeout:
        return settings
    suites = tuple(structs.replace(one, timeout=timeout) for one in settings.tests.suites)
    return structs.replace(settings, tests=structs.replace(settings.tests, timeout=timeout, suites=suites))
