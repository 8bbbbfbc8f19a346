"""`schema.validate` checks a file or inline data against a JSON Schema."""

from pathlib import Path
from typing import Any

from assay.claim_gate.capabilities.schemas import error_messages
from assay.core.errors import NoResultError
from assay.project.documents import MAX_DOCUMENT, Document
from assay.project.files import relative_name


def validate(given: dict[str, Any]) -> dict[str, Any]:
    schema = _load(given["schema"]) if isinstance(given["schema"], str) else given["schema"]
    data = _load(str(given["file"])) if "file" in given else given["data"]
    if not isinstance(schema, dict) or all(key.startswith("$") and key != "$ref" for key in schema):
        raise NoResultError("the schema demands nothing", "give one that does")
    try:
        errors = error_messages(schema, data)
    except ValueError as error:
        raise NoResultError(f"the schema is unusable: {error}", "correct it") from None
    return {"valid": not errors, "errors": errors}


def _load(name: str) -> Any:
    try:
        with Path(relative_name(Path.cwd(), name)).open("rb") as file:
            return Document(file.read(MAX_DOCUMENT + 1), name).plain()
    except OSError as error:
        raise NoResultError(f"cannot read {name}: {error.strerror}", "name a file of the project") from None
