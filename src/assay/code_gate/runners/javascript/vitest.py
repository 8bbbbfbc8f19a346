"""Runs vitest 1.6 or later."""

import re

from assay.code_gate.runners.javascript.frameworks import Framework

_STARTS = re.compile(r"(?<![\w.=-])vitest(?:\.mjs)?(?![\w./:-])")

RUNNER = Framework("vitest", _STARTS, once="vitest run").as_runner()
