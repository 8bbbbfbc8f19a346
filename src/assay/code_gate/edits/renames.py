"""A change to the tests may rename helpers and leave them otherwise as they were."""

import re
from collections.abc import Iterator, Mapping

from assay.project.syntax import name_of, parse, parts, tokens, walk

_DEFINITIONS = ("function_definition", "function_declaration", "variable_declarator")


def with_new_names(versions: Mapping[str, tuple[bytes, bytes]]) -> dict[str, tuple[bytes, bytes]]:
    """Rewrites each file's old version to use the helpers' new names."""
    old, new = (
        {name: body for path in versions for name, body in _helpers(path, versions[path][side])} for side in (0, 1)
    )
    arrived = {body: name for name, body in new.items() if name not in old}
    renamed = {
        name.encode(): arrived[body].encode() for name, body in old.items() if name not in new and body in arrived
    }
    if not renamed:
        return dict(versions)
    any_of_them = re.compile(rb"(?<![\w$/\"'])(?:%s)(?![\w$])" % b"|".join(map(re.escape, renamed)))
    return {
        path: (any_of_them.sub(lambda match: renamed[match[0]], before), after)
        for path, (before, after) in versions.items()
    }


def _helpers(path: str, source: bytes) -> Iterator[tuple[str, tuple[str, ...]]]:
    for statement in parts(parse(path, source)):
        node = next(
            (
                inner
                for inner in walk(statement, ("block", "statement_block", "arguments"))
                if inner.type in _DEFINITIONS
            ),
            None,
        )
        name = name_of(node)
        if node and name.isidentifier() and not name.lower().startswith("test"):
            yield name, tuple("" if word == name else word for word in tokens(node))
