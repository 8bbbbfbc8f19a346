"""Checks SKILL.md against the Agent Skills format, as its reference validator does."""

import unicodedata
from collections.abc import Mapping
from typing import Any, NoReturn

import yaml

from assay.core.errors import AssayError
from assay.project.documents import Document
from assay.skills.findings import SkillFindingKind, UnreadableSkillError

ENTRY_FILES = ("SKILL.md", "skill.md")
_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_NOT_STRICT = (yaml.FlowMappingStartToken, yaml.FlowSequenceStartToken, yaml.AnchorToken, yaml.TagToken)


def skill_name(files: Mapping[str, bytes]) -> str:
    """Raises UnreadableSkillError unless the files are a skill."""
    front = _read(next((files[name] for name in ENTRY_FILES if name in files), None))
    if front.keys() - set(_KEYS):
        _refuse(f"its front matter may have only {', '.join(_KEYS)}; other keys go under metadata")
    for key, most in _LONGEST.items():
        value = front.get(key, "")
        if not isinstance(value, str) or len(value) > most or not (value.strip() or key == "compatibility"):
            _refuse(f"its front matter needs {key} as text of 1 to {most:,} characters")
    name = unicodedata.normalize("NFKC", str(front["name"]).strip())
    if name != name.lower() or len(name) > _LONGEST["name"] or not all(word.isalnum() for word in name.split("-")):
        _refuse("its name must be lower-case letters and digits, with single hyphens between them")
    return name


def _read(contents: bytes | None) -> dict[str, Any]:
    if contents is None:
        _refuse("it is missing")
    parts = contents.split(b"---", 2)
    if len(parts) < 3 or parts[0]:
        _refuse("it must start with front matter between --- lines", 1)
    try:
        contents.decode()
        front = Document(parts[1], ENTRY_FILES[0]).value
        loose = [token for token in yaml.scan(parts[1]) if isinstance(token, _NOT_STRICT)]
    except UnicodeDecodeError:
        _refuse("it is not UTF-8 text")
    except (AssayError, yaml.YAMLError):  # their messages quote the text
        _refuse("its front matter is not valid YAML; quote any value with a colon in it, and give each key once")
    if loose:
        _refuse("its front matter may not use […], {…}, anchors or tags", loose[0].start_mark.line + 1)
    if not isinstance(front, dict):
        _refuse("its front matter must be keys with values")
    return front


def _refuse(what: str, line: int = 0) -> NoReturn:
    raise UnreadableSkillError(ENTRY_FILES[0], SkillFindingKind.FORMAT, what, line) from None
