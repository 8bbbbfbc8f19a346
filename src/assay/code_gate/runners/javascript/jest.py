"""Runs jest 27 or later, also where another tool starts it."""

import re

from assay.code_gate.runners.javascript.frameworks import Framework

_STARTS = re.compile(r"(?<![\w.=-])(?:jest(?:\.js)?|(?:react-scripts|craco|react-app-rewired) test)(?![\w./:-])")

FRAMEWORK = Framework("jest", _STARTS, once="jest")
RUNNER = FRAMEWORK.as_runner()
