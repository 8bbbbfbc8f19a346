"""Calls a Python function with the input. It runs in a process of its own, so that it may hang or crash."""

import importlib.util
import json
import os
import sys
from importlib import import_module

from assay.claim_gate.capabilities.adapters import AdapterRequest, AdapterResult, command
from assay.core.errors import AssayError, NoResultError
from assay.project.extras import how_to_install

_EXIT_ON_ASSAY_ERROR = 75


def call(request: AdapterRequest) -> AdapterResult:
    capability = request.capability
    if missing := [name for name in capability.needs if not importlib.util.find_spec(name)]:
        remedy = how_to_install(capability.extra) if capability.extra else f"install the package that has {missing[0]}"
        raise NoResultError(f"{missing[0]} is not installed", remedy)
    finished = command.run_process(request, (sys.executable, "-P", "-m", __name__, capability.python or ""))
    if finished.exit_code == _EXIT_ON_ASSAY_ERROR and finished.stdout.startswith(b'["'):
        raise NoResultError(*json.loads(finished.stdout))
    return command.parse_output(finished)


def _main(entry_point: str) -> int:
    module, _, function = entry_point.partition(":")
    if not module.startswith("assay."):  # nothing in the project may stand in for what a built-in function imports
        sys.path += [os.getcwd(), os.path.abspath("src")]
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as answer:
        os.dup2(2, 1)  # what the function prints is no part of its answer
        try:
            json.dump(getattr(import_module(module), function)(json.load(sys.stdin.buffer)), answer, allow_nan=False)
        except AssayError as error:
            json.dump([error.message, error.remedy], answer)
            return _EXIT_ON_ASSAY_ERROR
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
