"""Under `assay run --agent`, the agent may use only its own tools and paths."""

import json
import re
from collections.abc import Sequence

from assay.claim_gate.agents.roster import roster
from assay.claim_gate.config import ClaimConfig
from assay.code_gate.examination import ScopeFacts
from assay.code_gate.files.contents import Contents
from assay.code_gate.trusted.terms import Terms
from assay.core.errors import AssayError
from assay.guard.limits import LIMITS
from assay.project.config import read_config
from assay.project.globs import globs_as_regex
from assay.project.root import Project
from assay.project.tree import differing


class AgentScope:
    def __init__(self, project: Project, name: str | None, allowed: Sequence[str]) -> None:
        agents = roster(read_config(project.root, ClaimConfig).agents)
        if name and name not in agents:
            raise AssayError(f"there is no agent {name!r}", f"one of: {', '.join(agents)}")
        agent = agents[name] if name else None
        tools = set(agent.tools if agent else ("read", "edit", "shell", "web", "mcp"))
        if allowed:
            tools.add("edit")
        self.globs = (*(agent.paths if agent and "edit" in agent.tools else ()), *allowed)
        self._writable = globs_as_regex(self.globs, "--allow") if "edit" in tools else "(?!)"
        self._project = project
        self._name = name or "the agent"
        limits = {"agent": self._name, "tools": sorted(tools), "globs": self.globs, "writable": self._writable}
        self.env = {LIMITS: json.dumps(limits)} | ({"ASSAY_AGENT": name} if name else {})
        self._original: dict[str, str | None] = {}  # of each file that the agent should have left alone

    def look(self) -> dict[str, str]:
        """Returns the digests of the files that are not the agent's to change."""
        writable = re.compile(self._writable).match
        if not self._writable:
            return {}
        tree = self._project.survey()
        return Contents(tree, set(filter(writable, tree.files)), self._project.visible_files()).digests

    def note_changes(self, before: dict[str, str], terms: Terms) -> None:
        """Only what changed while the agent ran is its doing. The boundary is the seal's concern."""
        for path in differing(before, self.look()) - terms.scratch:
            if terms.boundary_rules.boundary().role(path) in (None, "shared"):
                self._original.setdefault(path, before.get(path))

    def facts(self) -> ScopeFacts:
        now = self.look() if self._original else {}
        return ScopeFacts(
            agent=self._name,
            allowed=", ".join(self.globs) or ("no file" if self._writable else "any file"),
            out_of_scope=sorted(path for path, digest in self._original.items() if now.get(path) != digest),
        )
