"""Runs vitest. Before 1.6, only its own report is read."""

import re

from assay.code_gate.runners.javascript.frameworks import Framework

_STARTS = re.compile(r"(?<![\w.=-])vitest(?:\.mjs)?(?![\w./:-])")

FRAMEWORK = Framework("vitest", _STARTS, once="vitest run")
RUNNER = FRAMEWORK.as_runner()
