"""What runners and tools write: JUnit XML, `go test -json`, the injected code's events, and SARIF."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from assay.claim_gate.capabilities.adapters import AdapterRequest, command
from assay.claim_gate.capabilities.adapters import run as plain_command
from assay.claim_gate.capabilities.capability import Capability
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners import events, junit
from assay.code_gate.runners.go.packages import packages_in
from assay.code_gate.runners.go.report import GoReport
from assay.code_gate.suite.run import Job, Suite
from assay.core.errors import NoResultError
from assay.project import process
from targets import strings_in

WORDS = [
    *("<testsuite>", "</testsuite>", "<testcase/>", "<failure/>", "<error/>", "<skipped/>", ' status="', "<![CDATA["),
    *('<?xml version="1.0" encoding="', "utf-7", "idna", '<!DOCTYPE a [<!ENTITY a "', "&a;", "null", "[]", "{}", "-1"),
    *("1e999", "9" * 30, "\\ud800", "--- PASS: ", "FAIL\tm [build failed]", "\tprobe\t", "²", "%00", "file:///"),
]
PLACE = {"artifactLocation": {"uri": "a.py", "index": 0, "uriBaseId": "R"}, "region": {"startLine": 3}}
SARIF = {
    "tool": {"driver": {"rules": [{"id": "X", "defaultConfiguration": {"level": "error"}}]}},
    "invocations": [{"executionSuccessful": True}],
    "results": [
        {
            "ruleId": "X",
            "ruleIndex": 0,
            "message": {"text": "bad {0}", "arguments": ["a"]},
            "suppressions": [],
            "locations": [{"physicalLocation": PLACE}],
        }
    ],
}
GO = [
    {"Action": "run", "Package": "m", "Test": "TestA/b"},
    {"Action": "output", "Package": "m", "Test": "TestA", "Output": "--- FAIL: TestA/b (0s)\n"},
    {"Action": "build-output", "Output": "# m\na.go:1: no\n"},
    {"Action": "pass", "Package": "m"},
]
WITNESS = (
    ".\tbegan\tTestA\ta_test.go\n.\tended\tTestA\tpass\n.\tprobe\tTestA\ta_test.go:3\texact\tm/a.go\t2\n.\tran\t0\n"
)
EVENTS = [
    {"type": "Entered", "file": "."},
    {"type": "Planned", "tests": [{"type": "Result", "id": "a", "status": "not_run"}]},
    {"type": "Result", "id": "a", "file": "a.py", "line": 1, "status": "passed"},
    {"type": "Broken", "file": "b", "detail": "", "inline": True},
    {"type": "Canary", "name": "a", "of": "runner", "passed": False},
    {"type": "Left", "file": ".", "is_a_test": True},
]


def seeds() -> Iterator[str]:
    samples = strings_in("claim_gate/test_calls.py", "code_gate/test_runners.py", "runners/test_integrations.py")
    yield from (text for text in samples if "<test" in text)
    yield '<testsuite name="s"><testcase classname="c" name="a"><failure message="m">t</failure></testcase></testsuite>'
    yield json.dumps({"runs": [SARIF]})
    yield WITNESS + "".join(f"{json.dumps(line)}\n" for line in GO)
    yield "".join(f"{json.dumps(line)}\n" for line in EVENTS)


def prepare(scratch: Path) -> Callable[[bytes], None]:
    (scratch / "go.mod").write_text("module m\n")
    (scratch / "a_test.go").write_text('package m\nimport "testing"\nfunc TestA(t *testing.T) {}\n')
    (scratch / "report.xml").touch()
    packages = list(packages_in(scratch))
    location = RunLocation(scratch, scratch, scratch)
    suite = Suite(runner="junit", command="true", report="report.xml", timeout=1)
    job = Job(location=location, title="", progress=print, frozen=())
    tools = [Capability(run="true", junit="-"), Capability(run="true", sarif="-")]

    def parse(data: bytes) -> None:
        finished = process.Finished(0, "", stdout=data)
        process.run = command.run_process = lambda *_: finished  # the input stands for what the program wrote
        with (scratch / "report.xml").open("r+b") as file:
            file.truncate(file.write(data))
        listener = events._Listener(job)
        hearing = GoReport(packages, scratch, "TestCanary", re.compile(""))
        listener.feed(data)
        hearing.read_output(data.split(b"\n"))
        hearing.read_events(data.split(b"\n"))
        # Whatever is read must be fit to store.
        msgspec.json.encode(
            [
                (run.results, run.probes, run.broken)
                for run in (junit.run(suite, job), listener.finish(finished, suite), hearing.run())
            ]
        )
        for tool in tools:
            with contextlib.suppress(NoResultError):
                msgspec.json.encode(
                    plain_command.call(
                        AdapterRequest(capability=tool, given={}, root=scratch, base=None, files=[], changed=0)
                    )
                )

    return parse
