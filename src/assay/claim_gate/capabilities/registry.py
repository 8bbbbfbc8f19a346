"""The capabilities of a project: its own, and those that come with Assay."""

import difflib
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

from assay.claim_gate.capabilities.capability import DECLARED, Capability
from assay.claim_gate.capabilities.contract import check_definition
from assay.core.errors import AssayError

_SHIPPED = ("builtins/capabilities.toml", "construction/capabilities.toml")
_ADAPTER_KEYS = ("command", "python", "run", "junit", "sarif", "mcp", "extra", "needs", "watch", "with_files")


class UnknownCapabilityError(AssayError):
    pass


class Registry:
    def __init__(self, own: Mapping[str, Capability]) -> None:
        self.own = own

    def names(self) -> list[str]:
        return sorted({*self.own, *_shipped()})

    def get(self, name: str) -> Capability:
        own = self.own.get(name)
        found = own if own and own.claim_types else _adjusted(_shipped().get(name), own)
        if found is None:
            nearest = difflib.get_close_matches(name[:100], self.names(), n=1)
            remedy = f"did you mean {nearest[0]}?" if nearest else "assay capability list shows them"
            raise UnknownCapabilityError(f"there is no capability {name[:100]!r}", remedy)
        if own:
            check_definition(name, found)
        return found


def _adjusted(shipped: Capability | None, own: Capability | None) -> Capability | None:
    """A table with no claim types adjusts the built-in capability of its name. An adapter replaces the old one."""
    if not (shipped and own):
        return shipped or own
    kept = {
        key: value
        for key, value in msgspec.to_builtins(shipped).items()
        if own.adapter == DECLARED or key not in _ADAPTER_KEYS
    }
    return msgspec.convert(kept | msgspec.to_builtins(own), Capability)


@cache
def _shipped() -> dict[str, Capability]:
    files = (Path(__file__).parents[2] / name for name in _SHIPPED)
    tables = {key: one for file in files for key, one in tomllib.loads(file.read_text("utf-8"))["capabilities"].items()}
    return msgspec.convert(tables, dict[str, Capability])
