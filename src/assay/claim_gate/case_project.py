"""The project as a case sees it: its config and capabilities now, and as they are at the base."""

import contextlib
import tomllib

from assay.claim_gate.baseline import CaseBaseline
from assay.claim_gate.capabilities.registry import Registry
from assay.claim_gate.config import ClaimConfig
from assay.claim_gate.shared_reads import shared
from assay.core.decision import Policy
from assay.core.errors import AssayError
from assay.judge.caller import fixed_agent, require_a_person
from assay.judge.workspace import Workspace
from assay.project import git
from assay.project.cached import cached_property
from assay.project.config import CONFIG_FILE, read_config
from assay.project.conform import MismatchError, conform
from assay.project.trusted_base import trusted_base

_TRUSTED_TABLES = ("people", "triggers", "capabilities", "knowledge", "domain", "require")
_trusted_base = shared(trusted_base)


class CaseProject:
    """Tools run as assay.toml defines them now. What a change could gain by editing that file comes from the base."""

    def __init__(self, workspace: Workspace, base: str | None) -> None:
        self.workspace = workspace
        self.baseline = CaseBaseline(workspace.project, base)
        self.config = read_config(workspace.project.root, ClaimConfig)
        self.registry = Registry(self.config.capabilities)
        self.registry.check_rules(self.config.require)

    @cached_property
    def base_config(self) -> ClaimConfig:
        if not self.baseline.has_history:
            return self.config
        if CONFIG_FILE not in self.baseline.files:
            return ClaimConfig()
        contents = self.baseline.now(CONFIG_FILE)
        if not git.has_id(contents, self.baseline.files[CONFIG_FILE]):  # git need not run for a file that is unchanged
            contents = self.baseline.before(CONFIG_FILE)
        tables = {}
        with contextlib.suppress(ValueError):  # a mistake there, since corrected, must not block every case
            for key, table in tomllib.loads(contents.decode("utf-8-sig")).items():
                if key in _TRUSTED_TABLES:
                    with contextlib.suppress(MismatchError):
                        tables[key] = getattr(conform({key: table}, ClaimConfig), key)
        return ClaimConfig(**tables)

    @property
    def base_registry(self) -> Registry:
        return Registry(self.base_config.capabilities)

    @cached_property
    def policy(self) -> Policy:
        root = self.baseline.root
        file = self.base_config.people.allowed_signers
        if file and (signers := git.contents_at(root, self.baseline.commit, file)) is not None:
            return Policy(signers=signers.decode("utf-8-sig", "replace"))
        return Policy(signers=(self.base_config if file else self.config).people.read_signers(root))


class TrustedProject(CaseProject):
    """The code gate has its own trusted side, and runs tools only as that defines them."""

    def __init__(self, workspace: Workspace, baseline: CaseBaseline, config: ClaimConfig) -> None:
        self.workspace = workspace
        self.baseline = baseline
        self.config = self.base_config = config
        self.registry = Registry(config.capabilities)


def base_of(workspace: Workspace, revision: str | None = None) -> str | None:
    """Returns the commit that a new case is judged against. Only a person may choose another `revision`."""
    if revision is None:
        return _trusted_base(workspace.project) if workspace.project.repository else None
    if (commit := git.commit_of(workspace.project.root, revision)) is None:
        raise AssayError(f"--base {revision}: git knows no such commit", "check the name")
    if fixed_agent() and commit != base_of(workspace):
        require_a_person("choose the base of a case")
    return commit
