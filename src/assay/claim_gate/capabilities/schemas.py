"""Validates values against JSON Schemas, which may refer to nothing outside themselves."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def require_local(schema: object) -> None:
    """Raises ValueError if a reference leads outside the schema."""
    if isinstance(schema, list):
        for item in schema:
            require_local(item)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key in _REFERENCES and isinstance(value, str) and not value.startswith("#"):
                raise ValueError(f"{key} {value[:200]!r} is outside the schema; expected one that starts with #")
            require_local(value)


def schema_errors(schema: Any, value: object, limit: int) -> Iterator[tuple[str, str]]:
    """Returns each place where the value does not fit, and why. Raises ValueError if the schema is invalid."""
    import jsonschema_rs

    require_local(schema)
    try:
        errors = jsonschema_rs.validator_for(schema, retriever=_refuse).iter_errors(value)
    except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"it is no valid JSON Schema: {str(error).splitlines()[0][:300]}") from None
    return ((".".join(map(str, error.instance_path)), error.message[:300]) for error in islice(errors, limit))


def error_messages(schema: Any, value: object, limit: int = 20) -> list[str]:
    return [f"{place}: {why}" if place else why for place, why in schema_errors(schema, value, limit)]


def _refuse(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema")
