"""Reads JUnit XML. The format has no standard, so this reads what its common writers agree on."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal, NamedTuple
from xml.etree import ElementTree

UNREADABLE = (ElementTree.ParseError, ValueError, LookupError, OSError)
_JUnitOutcome = Literal["passed", "failed", "skipped"]
_KEPT_OUTPUT = 2000
_SUITES = ("testsuites", "testsuite")
_FAILED = ("fail", "failed", "error")
_SKIPPED = ("skipped", "disabled", "notrun", "pending", "ignored")


class JUnitCase(NamedTuple):
    suite: str
    holder: str | None  # its classname
    name: str
    file: str
    outcome: _JUnitOutcome
    is_error: bool
    detail: str
    output: str = ""  # the end of what it printed
    errors: str = ""  # the same, on stderr


def cases_in(report: Path | IO[bytes]) -> Iterator[JUnitCase]:
    """Raises one of UNREADABLE."""
    suites = [""]
    is_junit = False
    for event, element in ElementTree.iterparse(report, ("start", "end")):
        tag = _tag(element)
        is_junit |= tag in _SUITES
        if tag == "testsuite" and event == "start":
            suites.append(element.get("name", ""))
        elif tag == "testsuite":
            suites.pop()
        elif tag == "testcase" and event == "end":
            yield _case(element, suites[-1])
            element.clear()
    if not is_junit:
        raise ValueError("it has no <testsuite>")


def without_retries(cases: Iterable[JUnitCase], *, last_decides: bool) -> list[JUnitCase]:
    """Gradle's retry plug-in writes each try as a case of its own, so a case that follows a failed namesake is dropped.

    It may be another test of the same name. So the failure stands, unless the caller knows that the `last_decides`.
    Surefire and nextest write their retries inside the case, as `flakyFailure` and `rerunFailure`.
    """
    kept: list[JUnitCase] = []
    failing: dict[tuple[str | None, ...], int] = {}  # where each test is kept while its last try has failed
    for case in cases:
        key = (case.suite, case.holder, case.name, case.file)
        index = failing.pop(key, len(kept))
        if index == len(kept):
            kept.append(case)
        elif last_decides and case.outcome == "passed":
            kept[index] = case
        if case.outcome == "failed":
            failing[key] = index
    return kept


def starts_like_a_report(file: Path) -> bool:
    with suppress(*UNREADABLE), file.open("rb") as stream:
        _, root = next(ElementTree.iterparse(stream, ("start",)))
        return _tag(root) in _SUITES
    return False


def _case(element: ElementTree.Element, suite: str) -> JUnitCase:
    marks = {_tag(child): child for child in element}
    failure = marks.get("failure", marks.get("error"))
    status = element.get("status", "").lower()
    is_skipped = "skipped" in marks and (failure is None or marks["skipped"].get("type") == "todo")
    outcome: _JUnitOutcome = "skipped" if is_skipped or status in _SKIPPED else "passed"
    if not is_skipped and (failure is not None or status in _FAILED):
        outcome = "failed"
    return JUnitCase(
        suite=suite,
        holder=element.get("classname"),
        name=element.get("name", ""),
        file=element.get("file", ""),
        outcome=outcome,
        is_error="error" in marks,
        detail="" if failure is None else failure.get("message") or (failure.text or "").strip(),
        output=_printed(marks.get("system-out")),
        errors=_printed(marks.get("system-err")),
    )


def _printed(element: ElementTree.Element | None) -> str:
    return "" if element is None else (element.text or "")[-_KEPT_OUTPUT:]


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2].lower()
