"""Installs the recorder in each Python that the test command starts, since any of them may run the tests."""

import os
import sys


def _start() -> None:
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    above, package = os.path.split(os.path.dirname(os.path.dirname(folder)))
    if "ASSAY_PLAN" in os.environ and sys.hexversion >= 0x03080000:
        sys.path.insert(0, above)
        recorder = __import__(package + ".unittests.recorder", fromlist=["install"])
        sys.path.remove(above)
        recorder.install(folder)
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the one that this file stands in front of
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _start()
