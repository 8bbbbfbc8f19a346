"""JSON Schemas are made from the records that Assay itself reads those documents into."""

import json
from typing import Any

import msgspec

from assay.claim_gate.case_file import CaseFile
from assay.core.decision import Decision
from assay.data_gate.profiles.profile import Profile
from assay.project.config import CONFIG_FORMAT, whole_config
from assay.tasks.stats.figures import Stats

RECORDS: dict[str, tuple[type[msgspec.Struct], str]] = {
    "config": (whole_config(), "Assay's settings, in assay.toml"),
    "case": (CaseFile, "A case for assay arbitrate"),
    "profile": (Profile, "A sheet's profile, for assay recover"),
    "decision": (Decision, "A Decision, as --json prints it"),
    "stats": (Stats, "The figures, as assay stats --json prints them"),
}


def schema_of(name: str) -> dict[str, Any]:
    record, title = RECORDS[name]
    parts = json.loads(msgspec.json.encode(msgspec.json.schema(record)["$defs"]), object_hook=_without_pattern)
    for part in parts.values():
        part.pop("description", None)  # a docstring, which speaks to Assay's developers
        if "properties" in part and record not in (Decision, Stats):  # to which a later release may add
            part["additionalProperties"] = False
    whole = parts.pop(record.__name__)
    if name in ("config", "profile"):
        whole["properties"]["format"] = {"const": CONFIG_FORMAT}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole, "title": title, "$defs": parts}


def _without_pattern(part: dict[str, Any]) -> dict[str, Any]:
    """Drops patterns. An editor would read them as JavaScript does, where a Chinese character is no letter."""
    return {key: value for key, value in part.items() if not (key == "pattern" and isinstance(value, str))}
