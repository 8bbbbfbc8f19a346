"""`bim.ids_check` checks an IFC model against the specifications of an IDS file."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

from assay.construction.fields import Fields
from assay.core.errors import NoResultError
from assay.core.wording import listed

MAX_BYTES = {"model": 200_000_000, "ids": 2_000_000}
MAX_SPECIFICATIONS = 500
MAX_FAILURES = 50
LONGEST_TEXT = 200


def check(input: dict[str, object]) -> dict[str, object]:
    fields = Fields(input, dict.fromkeys(MAX_BYTES))
    model_path = _file(fields, "model")
    ids_path = _file(fields, "ids")

    from assay.construction.ifc_files import open_ids, open_model

    rules = open_ids(ids_path)
    if len(rules.specifications) > MAX_SPECIFICATIONS:
        raise fields.error("ids", f"more than the limit of {MAX_SPECIFICATIONS} specifications", "divide the file")
    model = open_model(model_path)
    try:
        rules.validate(model)
    except Exception as error:  # a bad pattern or a malformed element surfaces as anything
        raise fields.error(
            "ids", f"cannot be applied: {_shorten(error)}", "check its patterns, and the model"
        ) from error
    return _report(rules.specifications, model.schema_identifier)


def _file(fields: Fields, name: str) -> Path:
    remedy = "give the path of a file, from the project's root"
    path = fields.value(name, remedy)
    if not isinstance(path, str) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise fields.error(name, f"{_shorten(path)} is not a readable file", remedy)
    if os.path.getsize(path) > MAX_BYTES[name]:
        raise fields.error(name, f"{path} is over the limit of {MAX_BYTES[name] // 10**6} MB", "divide the file")
    return Path(path)


def _shorten(value: object) -> str:
    return str(value or "")[:LONGEST_TEXT]


def _failures(specification: Any) -> list[tuple[Any, str]]:
    if specification.maxOccurs == 0:
        failures = [(element, "The specification prohibits it") for element in specification.applicable_entities]
    else:
        failures = [
            (failure["element"], failure["reason"])
            for facet in specification.requirements
            for failure in facet.failures
        ]
    return sorted(failures, key=lambda failure: failure[0].id())


def _status(specification: Any) -> str:
    if not specification.applicable_entities:
        return "unmatched"
    if not specification.status:
        return "fail"
    # An optional specification without requirements cannot fail, whatever the model holds.
    return "pass" if specification.requirements or specification.minOccurs else "empty"


def _report(specifications: list[Any], schema: str) -> dict[str, object]:
    statuses = [_status(spec) for spec in specifications]
    # A failure is reported even beside these: holding would soften it.
    if "fail" not in statuses:
        for status, why, remedy in (
            ("unmatched", "no element matched", "correct the applicability or the model, or remove the specification"),
            ("empty", "nothing is required by", "add a requirement, or remove the specification"),
        ):
            if names := [repr(_shorten(spec.name)) for spec in specifications if _status(spec) == status]:
                raise NoResultError(f"ids: {why} {listed(names, 10)}", remedy)
    failures = {spec: _failures(spec) for spec in specifications}
    flat = [(spec, element, reason) for spec in failures for element, reason in failures[spec]]
    return {
        "passed_specifications": statuses.count("pass"),
        "failed_specifications": statuses.count("fail"),
        "checked_elements": len({element.id() for spec in specifications for element in spec.applicable_entities}),
        "failed_elements": len({element.id() for _, element, _ in flat}),
        "specifications": [
            {
                "name": _shorten(spec.name),
                "status": status,
                "matched": len(spec.applicable_entities),
                "failed": len({element.id() for element, _ in failures[spec]}),
                "written_for_schema": bool(spec.is_ifc_version),
            }
            for spec, status in zip(specifications, statuses, strict=True)
        ],
        "failures": [
            {
                "specification": _shorten(spec.name),
                "id": element.id(),
                "global_id": _shorten(getattr(element, "GlobalId", "")),
                "class": element.is_a(),
                "name": _shorten(getattr(element, "Name", "")),
                "reason": _shorten(reason),
            }
            for spec, element, reason in flat[:MAX_FAILURES]
        ],
        "failures_left_out": len(flat[MAX_FAILURES:]),
        "schema": schema,
        "checker": f"ifctester {version('ifctester')}",
    }
