"""`bim.ids_check`: an IFC model against the specifications of an IDS file."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

from assay.construction.fields import Fields
from assay.core.errors import NoResultError
from assay.core.wording import listed

MOST_BYTES = {"model": 200_000_000, "ids": 2_000_000}
MOST_SPECIFICATIONS = 500
MOST_FAILURES = 50
LONGEST_TEXT = 200


def check(input: dict[str, object]) -> dict[str, object]:
    fields = Fields(input, dict.fromkeys(MOST_BYTES))
    model_path = _file(fields, "model")
    ids_path = _file(fields, "ids")

    from assay.construction.ifc_files import open_ids, open_model

    rules = open_ids(ids_path)
    if len(rules.specifications) > MOST_SPECIFICATIONS:
        raise fields.problem("ids", f"more than the limit of {MOST_SPECIFICATIONS} specifications", "divide the file")
    model = open_model(model_path)
    try:
        rules.validate(model)
    except Exception as error:  # a bad pattern or a malformed element surfaces as anything
        raise fields.problem(
            "ids", f"cannot be applied: {_text(error)}", "check its patterns, and the model"
        ) from error
    return _report(rules.specifications, model.schema_identifier)


def _file(fields: Fields, name: str) -> Path:
    remedy = "give the path of a file, from the project's root"
    path = fields.value(name, remedy)
    if not isinstance(path, str) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise fields.problem(name, f"{_text(path)} is not a readable file", remedy)
    if os.path.getsize(path) > MOST_BYTES[name]:
        raise fields.problem(name, f"{path} is over the limit of {MOST_BYTES[name] // 10**6} MB", "divide the file")
    return Path(path)


def _text(value: object) -> str:
    return str(value or "")[:LONGEST_TEXT]


def _failures(specification: Any) -> list[tuple[Any, str]]:
    if specification.maxOccurs == 0:
        found = [(element, "The specification prohibits it") for element in specification.applicable_entities]
    else:
        found = [(one["element"], one["reason"]) for facet in specification.requirements for one in facet.failures]
    return sorted(found, key=lambda failure: failure[0].id())


def _status(specification: Any) -> str:
    if not specification.applicable_entities:
        return "unmatched"
    if not specification.status:
        return "fail"
    # An optional specification without requirements cannot fail, whatever the model holds.
    return "pass" if specification.requirements or specification.minOccurs else "empty"


def _report(specifications: list[Any], schema: str) -> dict[str, object]:
    statuses = [_status(one) for one in specifications]
    # A failure is reported even beside these: holding would soften it.
    if "fail" not in statuses:
        for status, why, remedy in (
            ("unmatched", "no element matched", "correct the applicability or the model, or remove the specification"),
            ("empty", "nothing is required by", "add a requirement, or remove the specification"),
        ):
            if names := [repr(_text(one.name)) for one in specifications if _status(one) == status]:
                raise NoResultError(f"ids: {why} {listed(names, 10)}", remedy)
    failures = {one: _failures(one) for one in specifications}
    flat = [(one, element, reason) for one, found in failures.items() for element, reason in found]
    return {
        "passed_specifications": statuses.count("pass"),
        "failed_specifications": statuses.count("fail"),
        "checked_elements": len({element.id() for one in specifications for element in one.applicable_entities}),
        "failed_elements": len({element.id() for _, element, _ in flat}),
        "specifications": [
            {
                "name": _text(one.name),
                "status": status,
                "matched": len(one.applicable_entities),
                "failed": len({element.id() for element, _ in failures[one]}),
                "written_for_schema": bool(one.is_ifc_version),
            }
            for one, status in zip(specifications, statuses, strict=True)
        ],
        "failures": [
            {
                "specification": _text(one.name),
                "id": element.id(),
                "global_id": _text(getattr(element, "GlobalId", "")),
                "class": element.is_a(),
                "name": _text(getattr(element, "Name", "")),
                "reason": _text(reason),
            }
            for one, element, reason in flat[:MOST_FAILURES]
        ],
        "failures_left_out": len(flat[MOST_FAILURES:]),
        "schema": schema,
        "checker": f"ifctester {version('ifctester')}",
    }
