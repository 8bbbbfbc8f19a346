"""The matrix of requirements and tests, for the page."""

from collections.abc import Iterator, Sequence

from assay.alignment.score import LinkedTest, RequirementRow
from assay.core.wording import counted
from assay.report.tags import Html, tag

_OPEN = 4
_TONES = {"passed": "good", "failed": "bad", "not_run": "wait"}


def as_table(rows: Sequence[RequirementRow]) -> Iterator[Html]:
    covered = sum(row.covered for row in rows)
    qualify = len({row.feature for row in rows}) > 1
    yield tag("p.lead", f"A test that counts is linked to {covered:,} of {counted(len(rows), 'requirement')}.")
    head = tag("thead", tag("tr", (tag("th", title, scope="col") for title in ("Requirement", "Tests, last result"))))
    yield tag("table.matrix.card", head, (tag("tbody", _group(row, qualify)) for row in rows))


def _group(row: RequirementRow, qualify: bool) -> Iterator[Html]:
    below = {test.id for part in row.criteria for test in part.tests}
    name = f"{row.feature}/{row.id}" if qualify else row.id
    yield _row("tr", row, name, row.priority, [test for test in row.tests if test.id not in below])
    for kind, within in (("criterion", row.criteria), ("edge case", row.edge_cases)):
        yield from (_row("tr.within", part, part.id, kind, part.tests) for part in within)


def _row(selector: str, row: RequirementRow, name: str, kind: str, tests: Sequence[LinkedTest]) -> Html:
    about = tag("th", tag("b", name), " ", tag("span.kind", kind), tag("p", row.text), scope="row")
    shown = _OPEN if len(tests) > _OPEN + 1 else len(tests)
    tests = sorted(tests, key=lambda test: test.last_result != "failed")
    more = tag("details", tag("summary", f"{len(tests) - shown:,} more"), map(_test, tests[shown:]))
    if not row.covered:
        remark = tag("span.pill.bad", "no test that counts" if row.tests else "no test")
    else:
        remark = tag("span.quiet", "by its criteria") if not tests else Html()
    return tag(selector, about, tag("td", remark, map(_test, tests[:shown]), more if tests[shown:] else None))


def _test(test: LinkedTest) -> Html:
    result = (test.last_result or "not run yet").replace("_", " ")
    tone = _TONES.get(test.last_result or "", "none") if test.counts else "none"
    doubts = [] if test.counts else ["does not count"]
    if test.suspect:
        doubts.append("suspect link")
    name = tag("span", test.id.partition("::")[2] or test.id, tag("small", f"{test.file}:{test.line}"))
    return tag(
        "div.test",
        name,
        tag("span", (tag("span.pill.wait", doubt) for doubt in doubts), tag(f"span.pill.{tone}", result)),
    )
