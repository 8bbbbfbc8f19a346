import socket
import tomllib
import urllib.request
from importlib import resources
from importlib.util import find_spec
from pkgutil import resolve_name

import jmespath
import pytest

from assay.core.errors import NoResultError
from simulator import give_up

DECLARED = tomllib.loads((resources.files("assay.construction") / "capabilities.toml").read_text())["capabilities"]


class Capability:
    """A function, reached through its declaration."""

    def __init__(self, name):
        self.declared = DECLARED[name]
        if missing := [module for module in self.declared["needs"] if not find_spec(module)]:
            give_up(f"{', '.join(missing)} not installed")

    def __call__(self, input):
        return resolve_name(self.declared["python"])(input)

    def passes(self, output):
        return jmespath.search(self.declared["pass_when"], output)

    def hold(self, input):
        with pytest.raises(NoResultError) as caught:
            self(input)
        assert caught.value.remedy
        return caught.value.message


@pytest.fixture
def capability():
    return Capability


@pytest.fixture
def beam():
    return Capability("solver.beam")


@pytest.fixture
def truss():
    return Capability("solver.truss")


@pytest.fixture
def frame():
    return Capability("solver.frame")


@pytest.fixture
def ids_check(tmp_path, monkeypatch):
    """Runs in an empty project, where any use of the network fails the test."""
    opened = urllib.request.OpenerDirector.open

    def only_files(self, url, *args, **how):
        assert str(getattr(url, "full_url", url)).startswith("file:") or pytest.fail(f"fetched {url}")
        return opened(self, url, *args, **how)

    monkeypatch.setattr(urllib.request.OpenerDirector, "open", only_files)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    monkeypatch.chdir(tmp_path)
    return Capability("bim.ids_check")


@pytest.fixture
def house(ids_check, tmp_path):
    """Writes a model with a wall for each fire rating (None: unrated), and returns its path."""
    import ifcopenshell
    from ifcopenshell.api import pset, root

    def write(*ratings):
        model = ifcopenshell.file(schema="IFC4")
        root.create_entity(model, "IfcProject", name="House")
        for number, rating in enumerate(ratings, 1):
            wall = root.create_entity(model, "IfcWall", name=f"W{number}")
            if rating:
                pset.edit_pset(model, pset.add_pset(model, wall, "Pset_WallCommon"), properties={"FireRating": rating})
        (tmp_path / "models").mkdir(exist_ok=True)
        model.write(tmp_path / "models/house.ifc")
        return "models/house.ifc"

    return write


@pytest.fixture
def rules(tmp_path):
    """Writes an IDS file from changes to one specification, and returns its path."""

    def specification(name="Walls are rated", entity="IFCWALL", occurs=(1, "unbounded"), pattern="REI.*"):
        requirement = f"""<requirements><property dataType="IFCLABEL">
            <propertySet><simpleValue>Pset_WallCommon</simpleValue></propertySet>
            <baseName><simpleValue>FireRating</simpleValue></baseName>
            <value><xs:restriction base="xs:string"><xs:pattern value="{pattern}"/></xs:restriction></value>
            </property></requirements>"""
        return f"""<specification name="{name}" ifcVersion="IFC4">
            <applicability minOccurs="{occurs[0]}" maxOccurs="{occurs[1]}">
            <entity><name><simpleValue>{entity}</simpleValue></name></entity></applicability>
            {requirement if pattern else ""}</specification>"""

    def write(*changes):
        (tmp_path / "rules").mkdir(exist_ok=True)
        (tmp_path / "rules/fire.ids").write_text(
            '<ids xmlns="http://standards.buildingsmart.org/IDS" xmlns:xs="http://www.w3.org/2001/XMLSchema">'
            "<info><title>Fire</title></info>"
            f"<specifications>{''.join(specification(**change) for change in changes)}</specifications></ids>"
        )
        return "rules/fire.ids"

    return write
