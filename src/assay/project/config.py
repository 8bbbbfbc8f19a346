"""Reads assay.toml. Each package declares the record for its own tables."""

import pathlib
import re
import tomllib
from functools import cache
from pkgutil import resolve_name
from typing import Any, TypeVar

import msgspec

from assay.core.errors import AssayError
from assay.project.conform import KeyPath, MismatchError, UnknownKeyError, conform, dotted, found_at

CONFIG_FILE = "assay.toml"
CONFIG_FORMAT = 1
MAX_CONFIG = 1 << 20
# Between them these records have every key. A reader names the one that it needs.
CONFIG_RECORDS = (
    "assay.code_gate.config:CodeConfig",
    "assay.claim_gate.config:ClaimConfig",
    "assay.project.server_config:TeamConfig",
)

T = TypeVar("T", bound=msgspec.Struct)


def parse_config(contents: bytes, record: type[T], name: str = CONFIG_FILE) -> T:
    """`name` says in messages which copy of the file this is."""
    if len(contents) > MAX_CONFIG:
        raise AssayError(f"{name} is larger than {MAX_CONFIG >> 20} MiB", "use globs to shorten its lists")
    try:
        text = contents.decode("utf-8-sig")
        table = tomllib.loads(text)
        if (version := table.pop("format", CONFIG_FORMAT)) != CONFIG_FORMAT:
            raise AssayError(f"{name} has format {version!r}, and this Assay reads {CONFIG_FORMAT}", "upgrade Assay")
        keys = set(record.__struct_fields__)
        # A record with other keys than those of assay.toml, such as a profile, is checked by itself.
        if table.keys() <= keys or not keys <= set(whole_config().__struct_fields__):
            return conform(table, record)
        whole = conform(table, whole_config())  # so that every command reports a slip in any table
        return record(**{key: getattr(whole, key) for key in record.__struct_fields__})
    except UnicodeDecodeError:
        raise AssayError(f"{name} is not UTF-8 text", "save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise AssayError(f"{name} is not valid TOML: {error}{found_at(text, error)}", "correct it there") from None
    except MismatchError as error:
        key = dotted(error.path)
        what = (
            f"unknown key {key}"
            if isinstance(error, UnknownKeyError)
            else ": ".join(filter(None, (key, error.problem)))
        )
        raise AssayError(f"{_place(name, text, error.path)}: {what}", error.remedy) from None


def _place(name: str, text: str, path: KeyPath) -> str:
    start = None
    for key in (re.escape(step) for step in path if isinstance(step, str)):
        if match := re.compile(rf"^[^#\n]*?(?<![\w-]){key}[\"']?[ \t]*[=\].]", re.MULTILINE).search(text, start or 0):
            start = match.start()
    return name if start is None else f"{name}, line {text.count(chr(10), 0, start) + 1}"


def read_config(root: pathlib.Path, record: type[T], name: str = CONFIG_FILE) -> T:
    file = root / CONFIG_FILE
    return parse_config(file.read_bytes(), record, name) if file.is_file() else record()


@cache
def whole_config() -> type[msgspec.Struct]:
    """Returns a record type that has every key of assay.toml."""
    first, *others = map(resolve_name, CONFIG_RECORDS)
    fields = {field.name: field for record in others for field in msgspec.structs.fields(record)}
    added: list[tuple[str, Any, Any]] = [
        (name, field.type, msgspec.field(default_factory=dict) if field.default is msgspec.NODEFAULT else field.default)
        for name, field in fields.items()
        if name not in first.__struct_fields__
    ]
    return msgspec.defstruct("Config", added, bases=(first,), frozen=True)
