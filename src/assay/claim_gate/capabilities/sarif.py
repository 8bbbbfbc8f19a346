"""Reads SARIF 2.1.0, in which a result may leave its level, text and file to be looked up elsewhere in its run."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote, urljoin

import msgspec
from msgspec import Struct

from assay.core.evidence import Finding

Level = Literal["none", "note", "warning", "error"]
T = TypeVar("T")

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([0-9]{1,9})\}")
_MAX_TEXT = 2000
_MAX_BASES = 20  # they may name each other in a circle


class _Object(Struct, frozen=True, rename="camel"):
    pass


class _SarifMessage(_Object, frozen=True):
    text: str | None = None
    id: str = ""
    arguments: tuple[str, ...] = ()


class _Configuration(_Object, frozen=True):
    level: Level | None = None


class _SarifRule(_Object, frozen=True):
    id: str = ""
    default_configuration: _Configuration = _Configuration()
    message_strings: dict[str, _SarifMessage] = {}


class _Component(_Object, frozen=True):
    guid: str = ""
    rules: list[_SarifRule] | None = None
    global_message_strings: dict[str, _SarifMessage] = {}


class _Tool(_Object, frozen=True):
    driver: _Component = msgspec.field(default_factory=_Component)
    extensions: tuple[_Component, ...] = ()


class _ComponentReference(_Object, frozen=True):
    index: int = -1
    guid: str = ""


class _Reference(_Object, frozen=True):
    id: str = ""
    index: int = -1
    tool_component: _ComponentReference = _ComponentReference()


class _Override(_Object, frozen=True):
    descriptor: _Reference
    configuration: _Configuration


class _Notification(_Object, frozen=True):
    level: Level = "warning"
    message: _SarifMessage = _SarifMessage()


class _Invocation(_Object, frozen=True):
    execution_successful: bool = True
    rule_configuration_overrides: tuple[_Override, ...] = ()
    tool_execution_notifications: tuple[_Notification, ...] = ()
    tool_configuration_notifications: tuple[_Notification, ...] = ()


class _SarifFile(_Object, frozen=True):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class _Artifact(_Object, frozen=True):
    location: _SarifFile = _SarifFile()


class _Region(_Object, frozen=True):
    start_line: int = 0


class _SarifPlace(_Object, frozen=True):
    artifact_location: _SarifFile = _SarifFile()
    region: _Region = _Region()


class _Location(_Object, frozen=True):
    physical_location: _SarifPlace = _SarifPlace()


class _Suppression(_Object, frozen=True):
    status: str = "accepted"


class _Provenance(_Object, frozen=True):
    invocation_index: int | None = None


class _SarifResult(_Object, frozen=True):
    rule_id: str | None = None
    rule_index: int = -1
    rule: _Reference = _Reference()
    kind: Literal["fail", "pass", "open", "review", "informational", "notApplicable"] = "fail"
    level: Level | None = None
    message: _SarifMessage = _SarifMessage()
    locations: tuple[_Location, ...] | None = None
    suppressions: tuple[_Suppression, ...] | None = None
    provenance: _Provenance = _Provenance()


class _SarifRun(_Object, frozen=True):
    results: tuple[_SarifResult, ...]  # null, or absent, means that the tool did not get as far as looking
    tool: _Tool = msgspec.field(default_factory=_Tool)
    invocations: tuple[_Invocation, ...] = ()
    artifacts: tuple[_Artifact, ...] = ()
    original_uri_base_ids: dict[str, _SarifFile] = {}


class _Log(_Object, frozen=True):
    runs: tuple[_SarifRun, ...] | None


def read_sarif(contents: bytes, root: Path) -> tuple[dict[str, int], list[Finding]]:
    """Returns the count of each level, and the results that fail. Raises ValueError or RecursionError."""
    runs = msgspec.json.decode(contents.removeprefix(codecs.BOM_UTF8), type=_Log).runs or ()
    invocations = [invocation for run in runs for invocation in run.invocations]
    if not runs or not all(invocation.execution_successful for invocation in invocations):
        raise ValueError("it records no successful run")
    levelled = [pair for run in runs for pair in _SarifReader(run, root).problems()]
    findings = [finding for level, finding in levelled if level in ("error", "warning")]
    for invocation in invocations:
        for notice in (*invocation.tool_execution_notifications, *invocation.tool_configuration_notifications):
            # An error here, such as a file that would not parse, means that something was not examined.
            if notice.level == "error" and not findings:
                raise ValueError(f"the run is incomplete: {notice.message.text or notice.message.id}")
    return {f"{name}s": sum(level == name for level, _ in levelled) for name in ("error", "warning", "note")}, findings


class _SarifReader:
    def __init__(self, run: _SarifRun, root: Path) -> None:
        self._run = run
        self._root = root
        self._components = (*run.tool.extensions, run.tool.driver)  # so the driver's index is -1
        self._by_guid = {extension.guid: at for at, extension in enumerate(run.tool.extensions) if extension.guid}
        self._by_id = [{rule.id: rule for rule in component.rules or ()} for component in self._components]
        self._overrides = {
            (at, self._rule(override.descriptor)[1].id): override.configuration.level
            for at, invocation in enumerate(run.invocations)
            for override in invocation.rule_configuration_overrides
        }

    def problems(self) -> Iterator[tuple[Level, Finding]]:
        for result in self._run.results:
            is_suppressed = {suppression.status for suppression in result.suppressions or ()} == {"accepted"}
            if result.kind != "fail" or is_suppressed:
                continue
            name = result.rule.id or result.rule_id or ""
            index = max(result.rule.index, result.rule_index)
            component, rule = self._rule(_Reference(name, index, result.rule.tool_component))
            invocation = result.provenance.invocation_index
            if invocation is None:
                invocation = 0 if len(self._run.invocations) == 1 else -1
            level = result.level or self._overrides.get((invocation, rule.id)) or rule.default_configuration.level
            place = (result.locations or [_Location()])[0].physical_location
            code = name or rule.id or "finding"
            message = f"{code} {_text(result.message, rule, component)}"
            path = self._path(place.artifact_location)
            yield level or "warning", Finding(code=code, message=message, path=path, line=place.region.start_line)

    def _rule(self, reference: _Reference) -> tuple[_Component, _SarifRule]:
        at = self._by_guid.get(reference.tool_component.guid, reference.tool_component.index)
        at = at if 0 <= at < len(self._components) else -1
        by_id = self._by_id[at].get(reference.id) or self._by_id[at].get(reference.id.rpartition("/")[0] or "/")
        rule = _item(self._components[at].rules or (), reference.index) or by_id
        return self._components[at], rule or _SarifRule(reference.id)

    def _path(self, file: _SarifFile) -> str:
        if not file.uri and (artifact := _item(self._run.artifacts, file.index)):
            file = artifact.location
        uri = file.uri
        for _ in range(_MAX_BASES if uri else 0):
            if (base := self._run.original_uri_base_ids.get(file.uri_base_id)) is None:
                break
            uri = urljoin(base.uri, uri)
            file = base
        path = re.sub(r"^file:(?://(?:localhost)?)?(?:/(?=[A-Za-z]:))?", "", unquote(uri))
        return path.removeprefix(f"{self._root.as_posix()}/")


def _text(message: _SarifMessage, rule: _SarifRule, component: _Component) -> str:
    stored = rule.message_strings.get(message.id) or component.global_message_strings.get(message.id)
    text = (message.text or (stored.text if stored else None) or "")[:_MAX_TEXT]

    def fill_in(match: re.Match[str]) -> str:
        return (_item(message.arguments, int(match[1])) or "")[:_MAX_TEXT] if match[1] else match[0][0]

    # Many tools quote code without doubling its braces, so a text with no arguments stands as it is.
    return _PLACEHOLDER.sub(fill_in, text)[:_MAX_TEXT] if message.arguments else text


def _item(items: Sequence[T], index: int) -> T | None:
    return items[index] if 0 <= index < len(items) else None
