"""The public names change only on purpose. samples/surface.txt lists them."""

import shlex
import shutil
from pathlib import Path

import surface

ROOT = Path(__file__).parent.parent
PINNED = ROOT / "tests/samples/surface.txt"
# Those that print a Decision are covered by its record.
SESSION = {
    "freeze": "",
    "status": "",
    "restore": "",
    "triage": "code --reason why",
    "unfreeze": "--reason why",
    "align": "requirements.md",
    "route": "'review the login change'",
    "case open": "why --agent atlas",
    "capability list": "",
    "recover": "water/samples.csv --profile water/samples.toml",
    "review": "--list",
    "skill write": "assay-recover",
    "skill pack": "assay-recover -o a.skill",
    "skill verify": "a.skill",
    "constraint add": "why --trigger production_release --expires 7d",
    "constraint list": "",
    "stats": "",
    "log": "--kind freeze",
    "ledger checkpoint": "",
    "ledger verify": "",
    "ledger replay": "",
    "init": "--host claude",
    "doctor": "",
    "server token create": "--agent argus",
    "server token list": "",
}


def everything(repo):
    shutil.copytree(ROOT / "examples/water", repo.root / "water")
    lines = {*surface.command_line(), *surface.python(), *surface.documents(), *surface.server()}
    for name, arguments in SESSION.items():
        if name == "align":
            repo.write({"requirements.md": "- REQ-1: The total has the discount taken off.\n"})
        keys = set(surface.printed(name, repo.assay(*name.split(), *shlex.split(arguments), "--json").json))
        assert keys, name
        lines |= keys
    return lines


def test_the_public_names_change_only_on_purpose(cart):
    now = everything(cart)
    pinned = set(PINNED.read_text("utf-8").splitlines())
    assert sorted(pinned - now) == [], "programs may rely on these: put them back, or see CONTRIBUTING.md"
    assert sorted(now - pinned) == [], f"these would be public: if they should be, add them to {PINNED.name}"
