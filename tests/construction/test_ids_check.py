import os
from pathlib import Path

import pytest

DOORS = {"name": "Doors", "entity": "IFCDOOR"}
OPTIONAL = (0, "unbounded")
PROHIBITED = (0, 0)


def test_a_model_that_complies(ids_check, house, rules):
    output = ids_check({"model": house("REI60", "REI90"), "ids": rules({})})
    assert output["checked_elements"] == 2
    assert output["failures"] == []
    assert ids_check.passes(output) is True


def test_failing_elements_are_named_and_capped(ids_check, house, rules):
    output = ids_check({"model": house("REI60", "none", *[None] * 59), "ids": rules({})})
    assert output["failed_elements"] == 60
    assert len(output["failures"]) == 50
    assert output["failures_left_out"] == 10
    first = output["failures"][0]
    assert first["name"] == "W2"
    assert len(first["global_id"]) == 22
    assert ids_check.passes(output) is False
    assert '"none"' in first["reason"]


def test_a_prohibited_element_fails(ids_check, house, rules):
    output = ids_check({"model": house("REI60"), "ids": rules({"occurs": PROHIBITED, "pattern": ""})})
    assert [failure["name"] for failure in output["failures"]] == ["W1"]
    assert ids_check.passes(output) is False


@pytest.mark.parametrize("occurs", [(1, "unbounded"), OPTIONAL, PROHIBITED])
def test_a_specification_that_matched_nothing_holds(ids_check, house, rules, occurs):
    given = {"model": house("REI60"), "ids": rules({}, DOORS | {"occurs": occurs})}
    assert ids_check.hold(given) == "ids: no element matched 'Doors'"


def test_it_does_not_hide_a_failure(ids_check, house, rules):
    output = ids_check({"model": house(None), "ids": rules({}, DOORS)})
    assert [specification["status"] for specification in output["specifications"]] == ["fail", "unmatched"]
    assert ids_check.passes(output) is False


@pytest.mark.parametrize(
    ("specifications", "message"),
    [
        ([], "is not valid IDS"),
        ([{"occurs": OPTIONAL, "pattern": ""}], "nothing is required by"),
        ([{"pattern": "(["}], "cannot be applied"),
        ([{"pattern": ""}] * 501, "limit of 500"),
    ],
)
def test_useless_rules_hold(ids_check, house, rules, specifications, message):
    assert message in ids_check.hold({"model": house("REI60"), "ids": rules(*specifications)})


@pytest.mark.parametrize(
    ("key", "damage"),
    [
        ("model", lambda text: ""),
        ("model", lambda text: text[: text.index("'W2'")]),
        ("model", lambda text: "END-ISO-10303-21;"),
        ("model", lambda text: text.replace("'IFC4'", "'IFC9'")),
        ("model", lambda text: "IFCWAL(".join(text.rsplit("IFCWALL(", 1))),
        ("model", lambda text: "".join(line for line in text.splitlines(True) if "IFCPROJECT(" not in line)),
        ("ids", lambda text: text[:200]),
        ("ids", lambda text: "<other/>"),
        ("ids", lambda text: '<!DOCTYPE ids [<!ENTITY a "Fire">]>' + text.replace(">Fire<", ">&a;<")),
    ],
)
def test_a_damaged_file_holds(ids_check, house, rules, key, damage):
    given = {"model": house("REI60", None), "ids": rules({})}
    path = Path(given[key])
    path.write_text(damage(path.read_text()))
    assert ids_check.hold(given).startswith(f"{key}: {path} ")


@pytest.mark.parametrize("key", ["model", "ids"])
def test_a_missing_or_huge_file_holds(ids_check, house, rules, key):
    given = {"model": house("REI60"), "ids": rules({})}
    for value in (None, 3, "nowhere", "models", "a\0b"):
        assert ids_check.hold(given | {key: value}).startswith(f"{key}: ")
    os.truncate(given[key], 200_000_001)
    assert "over the limit" in ids_check.hold(given)
