"""Holds the agent that `assay run --agent` started to its tools and paths. Hooks get them in a variable."""

import os
import re

from assay.guard import quick_json
from assay.guard.boundary import Role
from assay.guard.effects import ANSWER, STEER, UNKNOWN, WRITE, Effect, Spelling
from assay.guard.marker import Marker
from assay.guard.rules import Refusal
from assay.project.names import is_left_out

LIMITS = "ASSAY_LIMITS"
LIMIT_BLOCKED = "AGENT_LIMIT_BLOCKED"


class AgentLimits:
    def __init__(self, marker: Marker) -> None:
        self._marker = marker
        self._spelling = Spelling()
        self._limits = quick_json.loads(os.environ[LIMITS])

    def check_tool(self, name: str, kinds: set[str]) -> None:
        if lacking := kinds - set(self._limits["tools"]):
            self._refuse("use", name, f"has no {min(lacking)} tools, so it cannot use {{}}.")

    def check_effect(self, effect: Effect) -> None:
        if effect.operation in (ANSWER, STEER) or UNKNOWN in effect.target:
            return
        name = self._marker.name_of(self._spelling.real_path(effect.target))
        writable = self._limits["writable"]
        if name is None or self._marker.role(name) in (Role.TEST, Role.STEERING):
            return
        is_folder = os.path.isdir(effect.target)
        inside = f"{name}/…" if is_folder else name
        exists = os.path.lexists(effect.target) or effect.operation == WRITE
        if exists and not re.match(writable, inside) and not is_left_out(self._marker.root, inside):
            globs = ", ".join(self._limits["globs"]).replace("{", "{{").replace("}", "}}")
            self._refuse(effect.operation, name, f"may change {globs or 'no file'}, and so not {{}}.")

    def _refuse(self, operation: str, target: str, template: str) -> None:
        raise Refusal(LIMIT_BLOCKED, operation, target, self._marker, f"{self._limits['agent']} {template}")
