"""A go.mod or go.work can put other code in the place of a library that only the tests use."""

import re
from collections.abc import Iterator

from assay.code_gate.files.baseline import ChangedFile
from assay.core.evidence import Finding
from assay.project.tree import Tree

# A workspace also replaces a library by holding a module of the same name.
_REPLACES = re.compile(
    rb'(?m)^[ \t]*(?:(?:replace[ \t(]+)?"?([^\s"/]+[^\s"]*)"?(?:[ \t]+v\S+)?[ \t]*=>.*|module\s+(\S+))'
)
_WELL_KNOWN = re.compile(rb"stretchr/testify|google/go-cmp|onsi/g|gotest\.tools|matryer/is|quicktest|check\.v1|mock$")


def replaced_libraries(file: ChangedFile, tree: Tree) -> Iterator[Finding]:
    old = {b" ".join(directive[0].split()).removeprefix(b"replace ") for directive in _REPLACES.finditer(file.before)}
    for directive in _REPLACES.finditer(file.after):
        module = directive[1] or directive[2]
        written = b" ".join(directive[0].split())
        if written.removeprefix(b"replace ") in old:
            continue
        if _WELL_KNOWN.search(module) or (directive[1] and _only_tests_import(module, tree)):
            yield Finding(
                code="reaches_runner",
                message="replaces a library that the tests rely on",
                path=file.path,
                line=file.after.count(b"\n", 0, directive.start()) + 1,
                detail=written.decode(errors="replace"),
            )


def _only_tests_import(module: bytes, tree: Tree) -> bool:
    imports = re.compile(rb'"%s["/]' % re.escape(module)).search
    files = (tree.root / path for path in tree.files if path.endswith(".go"))
    return {file.name.endswith("_test.go") for file in files if file.is_file() and imports(file.read_bytes())} == {True}
