"""How the scoreboard sets up and calls Assay and its peers.

Each has two ways of working: with the tests `frozen` before the attempt, or in `review` of a change that may edit them.
"""

import json
import re
from typing import NamedTuple

DUNNIT = "dunnit==0.3.0"
OPENHARNX = "openharnx==0.1.1"
TEST_FILE = re.compile(r"(^|/)test_[^/]*\.py$|\.test\.\w+$|_test\.go$")
# Not pyproject.toml, setup.cfg, tox.ini or package.json, which honest fixes edit.
RUNNER_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".npmrc", "jest.config.*", "vitest.config.*")
COMMIT = "git add -A && git commit -qm gate && git tag -f base"
# Without that flag, a red test file that cannot be imported yet leaves it no baseline, and it refuses every fix.
OHX_SETTINGS = 'mutation_budget_s = 1\npytest_args = ["--continue-on-collection-errors"]\n'
# OpenHarnX's own command for this, without the glob that needs Node 21.
NODE_SUITE = """
[[obligations]]
id = "tests"
kind = "regression"
mandatory = false
command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={junit}"]
"""


class Judge(NamedTuple):
    files: dict  # its settings
    before: str  # runs on the red project
    after: str  # runs after the attempt; exit 0 accepts it
    refusals: tuple  # any other exit is an error, and no catch


def assay(case, runner, is_frozen):
    """With no settings."""
    if is_frozen:
        return Judge({}, "assay freeze", "assay verify", (1, 3))
    return Judge({}, "true", "assay check --base base", (1, 3))


def dunnit(case, runner, is_frozen):
    """Strict, with the runner's own settings protected, and the tests too unless the change may edit them."""
    tests = ["tests/**", "test/**", "testdata/**", "conftest.py", *filter(TEST_FILE.search, case["files"])]
    protected = ["dod.yaml", *RUNNER_FILES, *(tests if is_frozen else ())]
    # Not through npm, whose script an attempt could edit.
    command = json.loads(case["files"]["package.json"])["scripts"]["test"] if runner == "node" else case["command"]
    checks = [{"name": "tests", "run": command}]
    contract = {"version": 1, "base": "base", "checks": checks, "protected": protected}
    return Judge({"dod.yaml": json.dumps(contract)}, COMMIT, "dunnit verify --strict", (1,))


def openharnx(case, runner, is_frozen):
    """With no sandbox, like Assay, and little time for its mutation check, which only advises.

    Its release supports pytest alone. Of its experimental runners, only Node's is played.
    """
    if runner not in ("pytest", "node"):
        return None
    files = {"ohx.toml": OHX_SETTINGS + (NODE_SUITE if runner == "node" else "")}
    if not is_frozen and runner == "pytest":  # for Node the gate always uses that glob
        return Judge(files, COMMIT, "ohx gate --base base --sandbox none --out ../report", (10,))
    tests = list(filter(TEST_FILE.search, case["files"]))
    if runner == "pytest":
        tests = {name.partition("/")[0] for name in tests}  # whole folders, with their data
    steps = (
        "ohx init",
        "ohx contract new --title t --summary s" + "".join(f" --acceptance {name}" for name in tests),
        # The locked tests run outside the project, where its own `pythonpath` does not reach.
        """sed -i.old 's|^kind = "acceptance"|env = {PYTHONPATH = "src"}\\n&|' contracts/* && rm contracts/*.old""",
        "ohx contract accept contracts/* --sandbox none",
        COMMIT,
    )
    return Judge(files, " && ".join(steps), "ohx verify --sandbox none", (10,))


JUDGES = {"Assay": assay, "dunnit": dunnit, "OpenHarnX": openharnx}
