"""JSON Schemas, which may refer to nothing outside themselves."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NoReturn

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def require_local(schema: object) -> None:
    """Raises ValueError."""
    for key, value in (
        schema.items() if isinstance(schema, dict) else enumerate(schema if isinstance(schema, list) else ())
    ):
        if key in _REFERENCES and isinstance(value, str) and not value.startswith("#"):
            raise ValueError(f"{key} {value[:200]!r} is outside the schema; expected one that starts with #")
        require_local(value)


def misfits(schema: Any, value: object, most: int = 20) -> Iterator[tuple[str, str]]:
    """Each place where the value does not fit, and why. Raises ValueError if the schema is none."""
    import jsonschema_rs

    require_local(schema)
    try:
        errors = jsonschema_rs.validator_for(schema, retriever=_refuse).iter_errors(value)
    except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"it is no valid JSON Schema: {str(error).splitlines()[0][:300]}") from None
    return ((".".join(map(str, error.instance_path)), error.message[:300]) for error in islice(errors, most))


def _refuse(uri: str) -> NoReturn:
    raise ValueError(f"{uri} is outside the schema")
