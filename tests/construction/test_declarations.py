"""The manual's examples are run through the declared capabilities."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from assay.construction.units import recognise

MANUAL = (Path(__file__).parents[2] / "docs/reference/construction.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"^## `(\S+)`\n\n```yaml\n(.*?)```\n\n```json\n(.*?)```", MANUAL, re.MULTILINE | re.DOTALL)


def shows(shown, output):
    if isinstance(shown, dict):
        return all(shows(value, output[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return all(shows(*pair) for pair in zip(shown, output, strict=True))
    return output == (shown if isinstance(shown, str) else pytest.approx(shown, rel=1e-3))


@pytest.mark.parametrize(("name", "given", "shown"), EXAMPLES, ids=[name for name, *_ in EXAMPLES])
def test_each_example_goes_as_shown(capability, request, name, given, shown):
    tool = capability(name)
    given = yaml.safe_load(given)
    if "ids" in given:
        request.getfixturevalue("house")("REI60", None)
        request.getfixturevalue("rules")({})
    output = tool(given)
    assert shows(json.loads(shown), output), output
    assert json.loads(json.dumps(output, allow_nan=False)) == output
    assert None not in [output[field] for field in tool.declared["required_fields"]]
    assert isinstance(tool.passes(output), bool)
    assert all(jsonschema_rs.is_valid(tool.declared["input_schema"], inputs) for inputs in (given, {}))
    assert tool.hold({}).endswith(": missing")


def test_no_example_is_left_out():
    assert 2 * len(EXAMPLES) == len(re.findall(r"^```\w", MANUAL, re.MULTILINE)) == 8


def test_the_listed_units_are_known():
    table = MANUAL.partition("| Quantity |")[2].partition("\n\n")[0]
    assert {bool(recognise(unit)) for unit in re.findall(r"`(.+?)`", table)} == {True}


def test_importing_loads_no_solver():
    program = "import sys; from assay.construction import beam, frame, ids_check, truss; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"Pynite", "numpy", "ifcopenshell", "ifctester"} & set(loaded)
