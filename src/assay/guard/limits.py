"""The tools and paths of the agent that `assay run --agent` started. Its host's hooks inherit them as a variable."""

from __future__ import annotations

import json
import os
import re

from assay.guard.boundary import Role
from assay.guard.effects import ANSWER, STEER, UNKNOWN, Effect
from assay.guard.rules import Refusal
from assay.project.names import is_left_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.guard.marker import Marker

LIMITS = "ASSAY_LIMITS"
LIMIT_BLOCKED = "AGENT_LIMIT_BLOCKED"


class AgentLimits:
    def __init__(self, marker: Marker) -> None:
        self._marker = marker
        self._given = json.loads(os.environ[LIMITS])

    def admit_tool(self, name: str, kinds: set[str]) -> None:
        if lacking := kinds - set(self._given["tools"]):
            self._refuse("use", name, f"has no {min(lacking)} tools, so it cannot use {{}}.")

    def admit_effect(self, effect: Effect) -> None:
        if effect.operation in (ANSWER, STEER) or UNKNOWN in effect.target:
            return
        name = self._marker.name_of(os.path.realpath(effect.target))
        writable = self._given["writable"]
        if name is None or self._marker.role(name) in (Role.TEST, Role.STEERING):
            return
        is_folder = os.path.isdir(effect.target)
        inside = f"{name}/…" if is_folder else name
        exists = os.path.lexists(effect.target) or effect.operation == "write"
        if exists and not re.match(writable, inside) and not is_left_out(self._marker.root, inside):
            globs = ", ".join(self._given["globs"]).replace("{", "{{").replace("}", "}}")
            self._refuse(effect.operation, name, f"may change {globs or 'no file'}, and so not {{}}.")

    def _refuse(self, operation: str, target: str, what: str) -> None:
        raise Refusal(LIMIT_BLOCKED, operation, target, self._marker, f"{self._given['agent']} {what}")
