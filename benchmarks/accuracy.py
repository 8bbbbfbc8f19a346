"""The hook on the tests' shell commands, and the router on their tasks. Both sets are model-labelled."""

import os
import sys
import tempfile
import tomllib
from pathlib import Path

import assay
from measuring import ENV, IDENTITY, at_least

TESTS = Path(__file__).parent.parent / "tests"
sys.path.append(str(TESTS))
from simulator import CART, Repo  # noqa: E402


def sets(folder):
    return {file.stem: tomllib.loads(file.read_text("utf-8")) for file in sorted((TESTS / folder).iterdir())}


def share(what, are_right, target):
    return at_least(what, 100 * sum(are_right) / len(are_right), target, "%", f"{sum(are_right)} of {len(are_right)}")


def main():
    met = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= ENV | IDENTITY | {"HOME": folder}
        repo = Repo.create(Path(folder, "repo"), CART)
        assay.freeze(repo.root)
        for name, labelled in sets("guard/commands").items():
            for label, commands in labelled.items():
                are_right = [bool(repo.tool("Bash", command=case)) == (label == "deny") for case in commands]
                met.append(share(f"shell commands to {label}, {name}", are_right, 100))
        for name, labelled in sets("routing/labelled").items():
            are_right = [assay.route(task["text"], repo.root).lead == task["lead"] for task in labelled["tasks"]]
            met.append(share(f"the right lead, {name}", are_right, 90))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
