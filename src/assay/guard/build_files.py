"""Finds the parts of Cargo's, Maven's and Gradle's files that decide which tests run, and how."""

import re
from collections.abc import Iterator

Part = tuple[int, int, str]  # where it starts and ends, and its words

_CARGO = re.compile(
    r"(?m)^[ \t]*(?:(?:[\w.'\"()-]+\.)?runner[ \t]*=.*|(?:test|doctest|autotests|debug-assertions|overflow-checks)"
    r"[ \t]*=[ \t]*false.*)\n?"
)
_POM = re.compile(
    r"(?s)<!--.*?-->|<plugin>(?:(?!</plugin>).)*?maven-(?:surefire|failsafe)-plugin.*?</plugin>"
    r"|<(skipTests|skipITs|maven\.test\.[\w.]+|(?:surefire|failsafe)\.(?!version|plugin)[\w.]+|test|groups|excludedGroups"
    r"|testSourceDirectory)>.*?</\1>"
)
_NOT_A_SETTING = re.compile(r"(?s)<!--.*?-->|<(groupId|artifactId|version)>.*?</\1>|</?plugin>")
_TEST_TASK = re.compile(
    r"""(?m)^[ \t]*(?:tasks\.)?(?:test\b|\w+[<(](?:Test\b|["']test["']))[^\n{]*(\{)?|^[ \t]*testing[ \t]*(\{)"""
)
_STRING_OR_REMARK = re.compile(r"""(?s)("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/|testLogging\s*\{[^{}]*\}""")


def is_build_file(path: str) -> bool:
    names = ("/Cargo.toml", "/.cargo/config.toml", "/.cargo/config", "/pom.xml", ".gradle", ".gradle.kts")
    return f"/{path}".endswith(names)


def build_settings(path: str, text: str) -> dict[str, object]:
    words = [words for _, _, words in _parts(path, text) if words]
    return {"tests": words} if words else {}


def with_build_settings_of(path: str, text: str, old: str) -> str:
    """Puts the old parts where the new ones are. The caller checks that this was enough."""
    donors = [old[start:end] for start, end, _ in _parts(path, old)]
    parts = list(_parts(path, text))
    if len(donors) != len(parts):
        known = {words for _, _, words in _parts(path, old)}
        parts = [part for part in parts if part[2] not in known]
        donors = [""] * len(parts)
    for (start, end, _), donor in reversed(list(zip(parts, donors, strict=True))):
        text = text[:start] + donor + text[end:]
    return text


def _parts(path: str, text: str) -> Iterator[Part]:
    if path.endswith(".xml"):
        plugins = (match for match in _POM.finditer(text) if not match[0].startswith("<!--"))
        yield from ((*match.span(), "".join(_NOT_A_SETTING.sub("", match[0]).split())) for match in plugins)
    elif path.endswith((".gradle", ".kts")):
        end = 0
        while match := _TEST_TASK.search(text, end):
            end = _block_end(text, match.end()) if match[1] or match[2] else match.end()
            yield match.start(), end, " ".join(_STRING_OR_REMARK.sub(r"\1", text[match.start() : end]).split())
    else:
        yield from ((*match.span(), " ".join(match[0].split())) for match in _CARGO.finditer(text))


def _block_end(text: str, start: int) -> int:
    depth = 1
    for brace in re.finditer(r"[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return start + brace.end()
    return len(text)
