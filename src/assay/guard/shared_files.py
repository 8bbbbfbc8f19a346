"""Reads and restores the test settings in files that other tools share, such as pyproject.toml."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Mapping, MutableMapping
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any

from assay.guard.build_files import build_settings, is_build_file, with_build_settings_of

Key = tuple[str, ...]

_TOML_KEYS = (
    ("tool", "pytest"),
    ("tool", "coverage"),
    ("project", "entry-points", "pytest11"),
    ("tool", "poetry", "plugins", "pytest11"),
)
_PACKAGE_KEYS = ("jest", "jest-junit", "vitest", "mocha", "ava", "c8", "nyc")
_AGENT_KEYS = ("hooks", "hooksConfig", "disableAllHooks")
_INI_SECTION = re.compile(r"^\[(?:tool:)?(?:pytest|coverage:[^\]\n]*)\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
_NPMRC_LINE = re.compile(r"^[ \t]*(?:script-shell|node-options|ignore-scripts)[ \t]*=.*\n?", re.MULTILINE)
_RUNS_SCRIPT = re.compile(r"\b(?:(?:npm|pnpm|yarn|bun)(?: run(?:-script)?)?|node --run)(?: -\S+)* ([\w:.-]+)")
_RUNS_MANY = re.compile(r"\b(?:run-[sp]|npm-run-all2?|concurrently)\b")
VITE_CONFIGS = tuple(f"vite.config.{ending}" for ending in ("js", "mjs", "cjs", "ts", "mts", "cts"))
_SCRIPT_TOKEN = r"""//.*|/\*[\s\S]*?\*/|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|[\w$]+|\\.|\S)"""


def settings(path: str, contents: bytes) -> dict[str, object]:
    """Returns each test setting by its dotted name. Layout and comments play no part."""
    name = PurePosixPath(path).name.lower()
    try:
        text = contents.decode("utf-8-sig")
        if is_build_file(path):
            return build_settings(path, text)
        if name == ".npmrc":
            pairs = (line.partition("=") for line in _NPMRC_LINE.findall(text))
            return {key.strip(): value.strip() for key, _, value in pairs}
        if name in VITE_CONFIGS:
            return _vite_settings(text)
        if name.endswith((".cfg", ".ini")):
            return _ini_settings(text)
        document = tomllib.loads(text) if name.endswith(".toml") else json.loads(text)
        return dict(leaf for key in _keys(name, document) for leaf in _leaves(key, _get(document, key)))
    except (ValueError, configparser.Error, RecursionError):
        return {"(unreadable)": contents.decode(errors="replace")}


def with_settings_of(path: str, current: bytes, sealed: bytes) -> bytes:
    """Returns `current` with the test settings of `sealed`, keeping all its other edits."""
    name = PurePosixPath(path).name.lower()
    try:
        text = current.decode("utf-8-sig")
        old = sealed.decode("utf-8-sig")
        if is_build_file(path):
            merged = with_build_settings_of(path, text, old).encode()
        elif name == ".npmrc" or name.endswith((".cfg", ".ini")):
            part = _NPMRC_LINE if name == ".npmrc" else _INI_SECTION
            rest = part.sub("", text)
            ending = "\n" if rest and not rest.endswith("\n") else ""
            merged = (rest + ending + "".join(part.findall(old))).encode()
        elif name in VITE_CONFIGS:
            ((start, end, _),) = _test_blocks(text)
            ((first, last, _),) = _test_blocks(old)
            merged = (text[:start] + old[first:last] + text[end:]).encode()
        else:
            merged = _merge_settings(name, text, old).encode()
    except (ValueError, TypeError, AttributeError, RecursionError):
        return sealed
    return merged if settings(path, merged) == settings(path, sealed) else sealed


def scripts_reached(package: object, first: str = "test") -> dict[str, str]:
    """Returns a package.json's test script, with every script that it starts."""
    scripts = _get(package, ("scripts",))
    if not isinstance(scripts, dict):
        return {}
    reached: dict[str, str] = {}
    pending = [first]
    while pending:
        name = pending.pop(0)
        if name in scripts and name not in reached:
            line = reached[name] = str(scripts[name])
            pending += [f"pre{name}", f"post{name}", *_RUNS_SCRIPT.findall(line)]
            if _RUNS_MANY.search(line):
                pending += [other for other in scripts if other.partition(":")[0] in line]
    return reached


def _ini_settings(text: str) -> dict[str, object]:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    parser.read_string("\n".join(_INI_SECTION.findall(text)))
    return {
        **{section: True for section in parser.sections() if not parser[section]},
        **{f"{name}.{key}": (value or "").split() for name in parser.sections() for key, value in parser.items(name)},
    }


def _vite_settings(text: str) -> dict[str, object]:
    blocks = [words for _, _, words in _test_blocks(text)]
    return {"test": " ".join(blocks).replace(" , }", " }").replace(" , ]", " ]")} if blocks else {}


def _test_blocks(text: str) -> Iterator[tuple[int, int, str]]:
    """Yields the start, end and words of each `test: {…}`. If it is built elsewhere, the whole file counts."""
    tokens = [match for match in re.finditer(_SCRIPT_TOKEN, text) if match[1]]
    words = ["", *(match[1].replace("'", '"') for match in tokens), "", ""]
    for position, word in enumerate(words):
        before = words[position - 1]
        after = "".join(words[position + 1 : position + 3])
        is_key = before in ("{", ",") and after.startswith((":", ",", "}"))
        is_pattern = after == ":/"  # a bundler's rule
        if word.strip('"') != "test" or is_pattern or (word != "test" and not after.startswith(":")):
            continue
        if is_key and after == ":{":
            depths = enumerate(
                accumulate((token == "{") - (token == "}") for token in words[position + 2 :]), position + 2
            )
            end = next((index for index, depth in depths if not depth), len(tokens))
            yield tokens[position - 1].start(), tokens[end - 1].end(), " ".join(words[position + 2 : end + 1])
        elif is_key or (before == "." and after.startswith(("=", "."))):
            yield 0, len(text), " ".join(words).strip()


def _keys(name: str, document: object) -> tuple[Key, ...]:
    if name == "pyproject.toml":
        return _TOML_KEYS
    if name == "package.json":
        return (*(("scripts", script) for script in scripts_reached(document)), *((key,) for key in _PACKAGE_KEYS))
    return tuple((key,) for key in _AGENT_KEYS)


def _get(document: object, key: Key) -> Any:
    for part in key:
        document = document.get(part) if isinstance(document, Mapping) else None
    return document


def _leaves(key: Key, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _leaves((*key, name), inner)
    elif value is not None:
        yield ".".join(key), value


def _merge_settings(name: str, text: str, old: str) -> str:
    import tomlkit

    is_toml = name.endswith(".toml")
    document, donor = (tomlkit.parse(part) if is_toml else json.loads(part or "{}") for part in (text, old))
    for key in dict.fromkeys((*_keys(name, document), *_keys(name, donor))):
        _put(document, key, _get(donor, key))
    if is_toml:
        return tomlkit.dumps(document)
    indent = re.search(r"^[ \t]+", text, re.MULTILINE)
    return json.dumps(document, indent=indent[0] if indent else None, ensure_ascii=False) + "\n"


def _put(document: MutableMapping[str, Any], key: Key, value: object) -> None:
    if _get(document, key) == value:
        return
    for part in key[:-1]:
        document = document.setdefault(part, {})
    if value is None:
        del document[key[-1]]
    else:
        document[key[-1]] = value
