"""What a user meets before the first real command: help, completion and schemas."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import click
import jsonschema_rs
import pytest
import yaml

import assay
from surface import COMMANDS

ROOT = Path(__file__).parents[2]
SHELLS = dict(
    re.findall(r"^\| (bash|zsh|fish)\b.*? \| `(.*)` \|$", (ROOT / "docs/reference/commands.md").read_text(), re.M)
)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_that_parses(name):
    example = re.search(r"Example: (?:\w+=\S+ )?(assay [^<>\n]*)", COMMANDS[name].epilog)[1].strip()
    assert example.startswith(name)
    leaf = max((command for command in COMMANDS if f"{example} ".startswith(f"{command} ")), key=len)
    assert not isinstance(COMMANDS[leaf], click.Group)
    COMMANDS[leaf].make_context(leaf, shlex.split(example.removeprefix(leaf)))


@pytest.mark.needs("bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("le", "ledger"), ("server token re", "revoke"), ("check --ba", "--base"), ("show 1 --format m", "markdown")],
)
def test_bash_completes(cart, typed, offered):
    line = f"COMP_WORDS=(assay {typed}); COMP_CWORD={len(typed.split())}"
    ask = f"{line}; _assay_completion assay; echo ${{COMPREPLY[@]}}"
    assert cart.sh(f"bash -c {shlex.quote(SHELLS['bash'] + '; ' + ask)}").strip() == offered


@pytest.mark.needs("fish")
def test_fish_completes_commands_and_files(cart):
    asks = "complete -C 'assay unf'; complete -C 'assay arbitrate pypro'"
    offered = cart.sh(f"fish -c {shlex.quote(SHELLS['fish'].replace(chr(92), '') + '; ' + asks)}")
    assert [line.split()[0] for line in offered.splitlines()] == ["unfreeze", "pyproject.toml"]


@pytest.mark.needs("zsh")
def test_zsh_completes(cart):
    # Outside the line editor, _describe cannot show the offers, so this one prints them.
    ask = "_describe() { print -l ${(P)3}; }; words=(assay unf); CURRENT=2; _assay_completion"
    script = f"autoload -U compinit; compinit -u; {SHELLS['zsh']}; print $_comps[assay]; {ask}"
    assert cart.sh(f"zsh -f -c {shlex.quote(script)}").startswith("_assay_completion\nunfreeze:")


def test_a_files_name_is_completed_wherever_one_is_asked_for():
    asks = [(name, parameter) for name, command in COMMANDS.items() for parameter in command.params]
    files = [
        (name, parameter)
        for name, parameter in asks
        if re.fullmatch(r"\W*(FILE|DIR|PATH|SPEC|CASE)\W*", parameter.metavar or "")
    ]
    assert files
    assert [
        (name, parameter.name) for name, parameter in files if not isinstance(parameter.type, click.Path | click.File)
    ] == []


def validator(name):
    return jsonschema_rs.validator_for(json.loads((ROOT / f"schemas/{name}.schema.json").read_text()))


def written(name):
    """All that the examples and the manual have of this kind."""
    texts = {page.name: page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md")}
    if name == "case":
        cases = [file.read_text("utf-8") for file in ROOT.glob("examples/*/case*.yaml")]
        return [yaml.safe_load(text) for text in (*cases, re.search(r"(?s)```yaml\n(.*?)```", texts["claims.md"])[1])]
    files = ROOT.glob("examples/*/*.toml" if name == "profile" else "examples/*/project/assay.toml")
    pages = [text for page, text in texts.items() if (page == "profiles.md") == (name == "profile")]
    blocks = [block for text in pages for block in re.findall(r"(?s)```toml\n(.*?)```", text)]
    return [tomllib.loads(text) for text in (*(file.read_text("utf-8") for file in files), *blocks)]


@pytest.mark.parametrize("name", ["config", "case", "profile"])
def test_a_schema_takes_every_example_and_marks_an_unknown_key(cart, name):
    assert cart.assay("schema", name).json == json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    examples = json.loads(json.dumps(written(name), default=str))
    assert len(examples) > 2
    for example in examples:
        validator(name).validate(example)
        assert not validator(name).is_valid(example | {"typo": 1})


def test_the_decisions_schema_takes_a_real_one_with_later_keys(frozen):
    decision = frozen.verify().json
    validator("decision").validate(decision | {"added_later": 1})
    assert not validator("decision").is_valid(decision | {"decision": "maybe"})
    assert decision.keys() == set(assay.Decision.__struct_fields__)
