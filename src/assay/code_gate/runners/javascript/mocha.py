"""Runs mocha, also under nyc or c8."""

import re

from msgspec import structs

from assay.code_gate.runners.javascript.frameworks import Framework

_STARTS = re.compile(r"(?<![\w.=-])_?mocha(?:\.js)?(?![\w./:-])")
_TEST_FILE = re.compile(r"^test/[^/]*\.[cm]?js$|\.(?:test|spec)\.[cm]?[jt]sx?$")

FRAMEWORK = Framework("mocha", _STARTS, once="mocha", test_file=_TEST_FILE)
# All its files share one process, so any of them may bear on any other.
RUNNER = structs.replace(
    FRAMEWORK.as_runner(), yields_to_report=True, effect_of=None, process_of=lambda result: result.suite
)
