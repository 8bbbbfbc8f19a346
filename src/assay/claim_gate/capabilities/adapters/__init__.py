"""Adapters call a tool and report; they never judge. A new one is a module with a `call`, and a key of `Capability`.

Each raises NoResultError when the tool gives nothing usable.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec import Struct

from assay.claim_gate.capabilities.capability import DECLARED, Capability
from assay.core.errors import NoResultError
from assay.core.evidence import Finding
from assay.project.process import own_environment


class AdapterRequest(Struct, frozen=True):
    capability: Capability
    given: dict[str, Any]
    root: Path
    base: str | None
    files: list[str]
    changed: int  # when what it examines last changed, in nanoseconds

    @property
    def env(self) -> dict[str, str]:
        """A tool that was installed beside Assay is found too."""
        path = os.pathsep.join((*os.get_exec_path(), os.path.dirname(sys.executable)))
        return (
            own_environment()
            | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "ASSAY_BASE": self.base or ""}
            | self.capability.env
        )


class AdapterResult(Struct, frozen=True):
    output: Any
    passed: bool | None = None  # by its exit code or report, where it has one
    summary: str = ""
    findings: tuple[Finding, ...] = ()
    printed: str = ""


def call(request: AdapterRequest) -> AdapterResult:
    if (adapter := request.capability.adapter) == DECLARED:
        raise NoResultError(f"it is a {DECLARED}, with no tool behind it", "give it an adapter in assay.toml")
    report: AdapterResult = import_module(f"{__name__}.{adapter}").call(request)
    return report
