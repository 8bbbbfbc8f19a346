"""`assay capability` lists a project's capabilities, and imports those of ArchSight AIOS."""

import importlib.util
from typing import Any

import msgspec
from msgspec import Struct

from assay.claim_gate.capabilities.aios import convert
from assay.claim_gate.capabilities.capability import Capability
from assay.claim_gate.capabilities.contract import check_schemas
from assay.claim_gate.capabilities.registry import Registry
from assay.claim_gate.config import ClaimConfig
from assay.core.errors import AssayError
from assay.judge.workspace import workspace_at
from assay.project.config import CONFIG_FILE, parse_config, read_config
from assay.project.documents import Document
from assay.project.root import Directory


class CapabilityInfo(Struct, frozen=True, kw_only=True):
    id: str
    description: str
    level: str
    version: str
    claim_types: tuple[str, ...]
    owner_agents: tuple[str, ...]
    allowed_skills: tuple[str, ...]
    adapter: str
    input_schema: dict[str, Any] | None
    needs: str | None  # the extra that is missing


class ImportResult(Struct, frozen=True):
    added: tuple[str, ...]
    notes: tuple[str, ...]
    toml: str


def list_capabilities(directory: Directory, name: str | None = None, everything: bool = False) -> list[CapabilityInfo]:
    """Leaves out the built-in capabilities of another domain than the project's, unless they are asked for."""
    with workspace_at(directory) as workspace:
        config = read_config(workspace.project.root, ClaimConfig)
    registry = Registry(config.capabilities)
    capabilities = {key: registry.get(key) for key in ([name] if name else registry.names())}
    infos = []
    for key, capability in capabilities.items():
        if key in config.capabilities:
            check_schemas(key, capability)
        if everything or name or key in config.capabilities or capability.domain in (None, config.domain):
            infos.append(_info(key, capability))
    return infos


def import_aios(directory: Directory, registry: Document, adapters: Document | None, write: bool) -> ImportResult:
    with workspace_at(directory) as workspace:
        file = workspace.project.root / CONFIG_FILE
        present = read_config(workspace.project.root, ClaimConfig).capabilities
    tables: dict[str, str] = {}
    notes: list[str] = []
    for name, capability, remarks in convert(registry, adapters):
        if write and name in present:
            notes.append(f"{name}: left as it is in {CONFIG_FILE}")
            continue
        notes += (f"{name}: {remark}" for remark in remarks)
        if capability:
            tables[name] = _toml_table(name, capability)
    text = "\n".join(tables.values())
    before = file.read_bytes() if write and file.is_file() else b""
    addition = f"\n{text}".encode() if before else text.encode()
    parse_config(before + addition, ClaimConfig, f"{CONFIG_FILE} with {registry.name} in it")
    if write and tables:
        with file.open("ab") as stream:
            stream.write(addition)
    return ImportResult(tuple(tables), tuple(notes), text)


def _toml_table(name: str, capability: Capability) -> str:
    fields = "".join(f"{key} = {_toml_value(name, value)}\n" for key, value in msgspec.to_builtins(capability).items())
    return f"[capabilities.{_toml_value(name, name)}]\n{fields}"


def _toml_value(name: str, value: object) -> str:
    """JSON's strings, numbers and truth values are TOML's too."""
    if isinstance(value, dict):
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else _toml_value(name, key)} = {_toml_value(name, item)}"
            for key, item in value.items()
            if (key, item) != ("default", None)
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_toml_value(name, item) for item in value)}]"
    if value is None:
        raise AssayError(f"{name}: a schema has a null in it, which TOML cannot hold", 'write it as {"type": "null"}')
    return msgspec.json.encode(value).decode()


def _info(name: str, capability: Capability) -> CapabilityInfo:
    is_missing = not all(map(importlib.util.find_spec, capability.needs))
    shared = {key: getattr(capability, key) for key in CapabilityInfo.__struct_fields__ if key not in ("id", "needs")}
    return CapabilityInfo(id=name, needs=capability.extra if is_missing else None, **shared)
