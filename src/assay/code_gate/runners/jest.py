"""jest, from version 27, also where another tool starts it."""

import re

from assay.code_gate.runners.frameworks import Framework

_STARTS = re.compile(r"(?<![\w.=-])(?:jest(?:\.js)?|(?:react-scripts|craco|react-app-rewired) test)(?![\w./:-])")
_JEST = Framework("jest", _STARTS, "jest")

detect = _JEST.detect
recognises = _JEST.recognises
run = _JEST.run
