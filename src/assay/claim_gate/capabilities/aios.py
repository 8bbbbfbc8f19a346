"""Converts the capability registry of ArchSight AIOS, and its adapters, to Assay's capabilities."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from assay.claim_gate.capabilities.capability import BlockingRule, Capability, McpTool
from assay.claim_gate.capabilities.schemas import require_local
from assay.core.claims import STANDARDS, ClaimType, Trigger
from assay.project.documents import Document

_ACTIONS = {"block": "stop", "hold": "hold", "revise": "revise", "human_escalation": "escalate"}
_PASSING = ("pass", "passed", "ok", "found", "applicable")
_CONDITION = re.compile(r"\s*([\w.-]+)\s*(==|!=)\s*(\S.*?)\s*")
_CONCLUSION = re.compile(r"sign.?off|conclusion|verdict|final|approval|certif|complian|safety", re.IGNORECASE)
_EXCEPTION = re.compile(r"fail|missing|conflict|skip|unknown|error|without", re.IGNORECASE)
_BY_WORD = {"solver": ClaimType.STRUCTURAL, "secur": ClaimType.SECURITY, "compliance": ClaimType.DOMAIN_SEMANTICS}
_BY_WORD |= {"knowledge": ClaimType.DOMAIN_SEMANTICS, "verif": ClaimType.DELIVERY, "test": ClaimType.DELIVERY}


class _Contract(Struct, rename="camel"):
    required_fields: list[str] = []
    invalid_when_missing: list[str] = []


class _AiosRule(Struct):
    when: str
    action: str


class _AiosCapability(Struct, rename="camel", kw_only=True):
    id: str
    type: str = ""
    description: str = ""
    owner_agents: tuple[str, ...] = ()
    allowed_skills: tuple[str, ...] = ()
    authority_level: str = "L1"
    status: str = ""
    input_schema: dict[str, Any] | None = None
    output_schema: dict[str, Any] | None = None
    evidence_contract: _Contract = msgspec.field(default_factory=_Contract)
    blocking_rules: list[_AiosRule] = []
    human_escalation: tuple[str, ...] = ()


class _Adapter(Struct, rename="camel", kw_only=True):
    transport: str
    capability_ids: list[str]
    command: str = ""
    args: list[str] = []
    cwd_env: str | None = None
    timeout_ms: float = 30_000
    tool_name_map: dict[str, str] = {}


def convert(registry: Document, adapters: Document | None) -> Iterator[tuple[str, Capability | None, list[str]]]:
    """Yields each entry's id, its capability if it can have one, and what a person still has to do about it."""
    served = _read_list(adapters, "adapters", _Adapter) if adapters else []
    by_id = {
        name: adapter
        for adapter in served
        if adapter.transport == "stdio-mcp" and adapter.command
        for name in adapter.capability_ids
    }
    for at, entry in enumerate(_read_list(registry, "capabilities", _AiosCapability)):
        if entry.authority_level not in ("L1", "L2", "L3"):
            yield entry.id, None, [f"left out: {entry.authority_level} is no level that a tool can earn"]
            continue
        try:
            require_local([entry.input_schema, entry.output_schema])
            capability = _capability(entry, None if entry.status == "declared-interface" else by_id.get(entry.id))
        except ValueError as error:
            registry.refuse(("capabilities", at), str(error))
        notes = ["it has no adapter, so calling it holds"] if capability.mcp is None else []
        if capability.triggers:
            notes.append(f"every result waits for a person: {', '.join(capability.triggers)}")
        if conditions := [name for name in entry.human_escalation if name not in capability.triggers]:
            notes.append(
                f"its humanEscalation has conditions that Assay cannot test: {', '.join(conditions)};"
                ' to ask a person then, add blocking_rules with action = "escalate"'
            )
        if capability.pass_when is None:
            notes.append("it holds until you give it a pass_when")
        yield entry.id, capability, notes


def _read_list(document: Document, key: str, record: Any) -> list[Any]:
    """Ignores the keys that Assay has no use for."""
    value = document.read(dict[str, Any]) if isinstance(document.value, dict) else {}
    if not isinstance(value.get(key), list):
        document.refuse((key,), "expected a list")
    try:
        return msgspec.convert(value[key], list[record])
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
        document.refuse((key + where.rstrip("`"),), problem)


def _capability(entry: _AiosCapability, adapter: _Adapter | None) -> Capability:
    contract = entry.evidence_contract
    tool = entry.id.rpartition(".")[2]
    fields: dict[str, object] = {
        "description": entry.description,
        "level": entry.authority_level,
        "claim_types": _claim_types(entry),
        "owner_agents": entry.owner_agents,
        "allowed_skills": entry.allowed_skills,
        "input_schema": entry.input_schema,
        "output_schema": entry.output_schema,
        "required_fields": list(dict.fromkeys((*contract.required_fields, *contract.invalid_when_missing))),
        "blocking_rules": list(map(_rule, entry.blocking_rules)),
        "pass_when": _pass_when(entry.output_schema or {}),
        "human_escalation": [name for name in entry.human_escalation if _is_unconditional(name)],
    }
    if adapter:
        command = (adapter.command, *adapter.args)
        mcp = McpTool(tool=adapter.tool_name_map.get(entry.id, tool), command=command, cwd_env=adapter.cwd_env)
        fields |= {"mcp": mcp, "timeout": adapter.timeout_ms / 1000}
    return msgspec.convert(fields, Capability)


def _is_unconditional(escalation: str) -> bool:
    """AIOS lists both what a result is used for, such as a sign-off, and things that may go wrong."""
    return escalation in set(Trigger) or bool(_CONCLUSION.search(escalation) and not _EXCEPTION.search(escalation))


def _claim_types(entry: _AiosCapability) -> list[ClaimType]:
    """AIOS has no claim types, so they follow from the entry's type, or else from its owners."""
    by_word = [type_ for word, type_ in _BY_WORD.items() if word in f"{entry.type} {entry.id}".lower()]
    led = [type_ for type_, standard in STANDARDS.items() if standard.lead in entry.owner_agents]
    return by_word[:1] or led or [ClaimType.DELIVERY]


def _rule(rule: _AiosRule) -> BlockingRule:
    if rule.action not in _ACTIONS:
        raise ValueError(f"blockingRules: expected an action among {', '.join(_ACTIONS)}; got {rule.action!r}")
    if (match := _CONDITION.fullmatch(rule.when[:500])) is None:
        raise ValueError(f"blockingRules: expected a condition as `path == literal`; got {rule.when[:100]!r}")
    is_json = re.fullmatch(r"true|false|null|-?\d+(?:\.\d+)?", match[3])
    literal = match[3] if is_json else json.dumps(match[3].strip("'\""), ensure_ascii=False).replace("`", "\\`")
    when = f"{_jmespath(match[1])} {match[2]} `{literal}`"
    return msgspec.convert({"when": when, "action": _ACTIONS[rule.action]}, BlockingRule)


def _pass_when(schema: dict[str, Any]) -> str | None:
    """AIOS passes whatever no rule matches. Here only a word of the output's own schema is taken for a pass."""
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return None
    enums = {key: field.get("enum") for key, field in properties.items() if isinstance(field, dict)}
    words = {key: word for key, enum in enums.items() for word in _PASSING if isinstance(enum, list) and word in enum}
    return " && ".join(f"{_jmespath(key)} == '{word}'" for key, word in words.items()) or None


def _jmespath(dotted: str) -> str:
    return ".".join(step if step.isascii() and step.isidentifier() else json.dumps(step) for step in dotted.split("."))
