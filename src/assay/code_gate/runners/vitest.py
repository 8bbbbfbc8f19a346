"""vitest, from version 1.6."""

import re

from assay.code_gate.runners.frameworks import Framework

_VITEST = Framework("vitest", re.compile(r"(?<![\w.=-])vitest(?:\.mjs)?(?![\w./:-])"), "vitest run")

detect = _VITEST.detect
recognises = _VITEST.recognises
run = _VITEST.run
