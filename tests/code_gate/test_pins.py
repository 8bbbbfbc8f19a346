import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from assay.code_gate.dependencies.pins import declares_pins, read_pins

FILES = {
    "requirements/dev.txt": "-r base.txt\n# a comment\nflask[async] == 2.1.0 \\\n    --hash=sha256:ab\n",
    "requirements-dev.txt": "\ufeffflask==2.1.0\r\n",
    "pyproject.toml": '[dependency-groups]\ndev = ["flask==2.1.0", {include-group = "x"}]\n',
    "api/pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\nflask = "2.1.0"\n',
    "setup.cfg": "[options]\ninstall_requires =\n    flask==2.1.0\n",
    "uv.lock": '[[package]]\nname = "flask"\nversion = "2.1.0"\n[[package]]\nname = "own"\nversion = "1"\nsource = {editable = "."}\n',
    "poetry.lock": '[[package]]\nname = "flask"\nversion = "2.1.0"\n',
    "Pipfile.lock": '{"default": {"flask": {"version": "==2.1.0"}}}',
    "package.json": '{"devDependencies": {"flask": "2.1.0", "own": "workspace:*"}}',
    "package-lock.json": '{"packages": {"": {"version": "1.0.0"}, "node_modules/flask": {"version": "2.1.0"}}}',
    "yarn.lock": 'flask@^2.0.0, flask@^2.1.0:\n  version "2.1.0"\n',
    "pnpm-lock.yaml": "packages:\n\n  flask@2.1.0:\n    resolution: {}\n",
}


@pytest.mark.parametrize("path", FILES)
def test_each_kind_of_file_gives_its_pin(path):
    assert declares_pins(path)
    pins = read_pins(path, FILES[path].encode())
    assert [(pin.name, str(SpecifierSet(pin.wanted))) for pin in pins] == [("flask", "==2.1.0")]


@pytest.mark.parametrize(
    ("wanted", "allowed"),
    [
        ("^1.2.3", "1.2.3 1.2.9 1.9.0"),
        ("^0.2.3", "0.2.3"),
        ("~1.2.3", "1.2.3 1.2.9"),
        ("1.x", "1.2.3 1.2.9 1.9.0"),
        (">=1.9 <3", "1.9.0 2.0.0"),
        ("^0.3 || ^2", "0.3.0 2.0.0"),
    ],
)
def test_npms_ranges(wanted, allowed):
    pins = read_pins("package.json", json.dumps({"dependencies": {"a": wanted}}).encode())
    versions = ["0.2.3", "0.3.0", "1.2.3", "1.2.9", "1.9.0", "2.0.0"]
    assert [
        version for version in versions if any(version in SpecifierSet(pin.wanted) for pin in pins)
    ] == allowed.split()


@given(st.sampled_from(sorted(FILES)), st.integers(0, 150), st.text(max_size=5))
def test_a_damaged_file_gives_pins_or_nothing(path, at, damage):
    text = FILES[path][:at] + damage + FILES[path][at + 1 :]
    assert all(isinstance(pin.wanted, str) for pin in read_pins(path, text.encode()))
