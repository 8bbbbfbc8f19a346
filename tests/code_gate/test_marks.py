"""Properties of the marks and of the comparison of modules, on a seeded sample of Assay's own source."""

import ast
import random
from pathlib import Path

import pytest

import assay
from assay.code_gate.injected.pytest_plugin import marks
from assay.code_gate.injected.pytest_plugin.instrument import functions_in
from assay.code_gate.runners.pytest.edits import ModuleEdit
from assay.code_gate.runners.pytest.modules import Module
from assay.code_gate.runners.pytest.program import Program

ROOT = Path(assay.__file__).parent
WITH_FUNCTIONS = sorted(path for path in ROOT.rglob("*.py") if b"\ndef " in path.read_bytes())
SAMPLE = [path.relative_to(ROOT).as_posix() for path in random.Random(1).sample(WITH_FUNCTIONS, 25)]


def edit_of(path, old, new):
    return ModuleEdit(Module(path, old), Module(path, new), Program({path: new}, ()), holds_tests=False)


def lines_of(module):
    return {line for code in (module, *functions_in(module)) for _, _, line in code.co_lines() if line}


@pytest.mark.parametrize("path", SAMPLE)
def test_another_layout_changes_nothing(path):
    source = (ROOT / path).read_bytes()
    edit = edit_of(path, source, ast.unparse(ast.parse(source)).encode())
    assert not edit.functions
    assert not edit.names


@pytest.mark.parametrize("path", SAMPLE)
def test_an_edited_function_is_the_one_whose_mark_it_has(path):
    source = (ROOT / path).read_bytes()
    tree = ast.parse(source)
    _, function = random.Random(path).choice(list(marks.outermost_functions(tree)))
    function.body.append(ast.parse("edited = 'here'").body[0])
    function.body.insert(int(ast.get_docstring(function) is not None), function.body.pop())
    new = ast.unparse(tree).encode()

    marked = ast.parse(new)
    marks.mark_functions(marked, path)
    [code] = [
        code
        for code in functions_in(compile(marked, path, "exec"))
        if "edited" in code.co_varnames and "here" in code.co_consts
    ]

    [number] = edit_of(path, source, new).functions
    assert number in code.co_consts


@pytest.mark.parametrize("path", SAMPLE)
def test_marks_keep_every_docstring_and_line(path):
    source = (ROOT / path).read_bytes()
    plain, marked = ast.parse(source), ast.parse(source)
    marks.mark_lines(marked, path, range(source.count(b"\n") + 1))
    marks.mark_functions(marked, path)

    def docstrings(tree):
        holders = (ast.Module, ast.ClassDef, *marks.FUNCTIONS)
        return sorted(str(ast.get_docstring(node)) for node in ast.walk(tree) if isinstance(node, holders))

    assert docstrings(marked) == docstrings(plain)
    assert lines_of(compile(plain, path, "exec")) <= lines_of(compile(marked, path, "exec"))
