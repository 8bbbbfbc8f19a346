"""A large file is compared and parsed only near its change, and that hides nothing."""

import tracemalloc

import pytest

from assay.code_gate.checks.coverage import changed_statements
from assay.code_gate.edits.source_changes import SourceChanges
from assay.code_gate.files.baseline import ChangedFile, changed_line_numbers
from assay.code_gate.files.excerpt import excerpt
from assay.code_gate.files.languages import MAX_SOURCE
from assay.project import git

FILLER = "pad" * 30
BLOCKS = {
    "big.py": (
        "",
        'def f{n}(x):\n    """Doc."""\n    if x:\n        return "{pad}"\n    else:\n        return {n}\n',
        "",
    ),
    "table.py": ("T = {\n", '    "{pad}{n}": (\n        {n},\n    ),\n', "}\n"),
    "methods.py": ("class A:\n", '    @property\n    def f{n}(self):\n        return {n}, "{pad}"\n', ""),
    "big.js": ("", 'function f{n}(x) {{\n  log("{pad}");\n  return {n};\n}}\n', ""),
    "big.go": ("package big\n", 'func f{n}() int {{\n\tlog("{pad}")\n\treturn {n}\n}}\n', ""),
    "rows.json": ("[\n", '  {{\n    "{pad}": {n}\n  }},\n', "  0\n]\n"),
}


def large(path, count=5000):
    head, block, tail = BLOCKS[path]
    return head + "".join(block.format(n=n, pad=FILLER) for n in range(count)) + tail


@pytest.mark.parametrize("path", BLOCKS)
def test_an_excerpt_is_small_and_has_the_change_on_its_own_line(path):
    before = large(path)
    after = before.replace(" 2500", " 99999", 1)
    file = ChangedFile(path, before.encode(), after.encode())
    short = excerpt(file)
    (number,) = changed_line_numbers(file)
    assert len(short.after) < len(file.after) / 5
    assert len(short.before) < len(file.before) / 5
    assert b" 99999" in short.after.split(b"\n")[number - 1]
    assert b" 2500" in short.before.split(b"\n")[number - 1]


def test_a_changed_statement_of_a_large_file_is_counted():
    before = large("big.py")
    file = ChangedFile("big.py", before.encode(), before.replace("return 2500\n", "return -1\n").encode())
    assert changed_statements(file, []) == ([6 * 2501], [6 * 2501])


def test_a_rename_in_a_large_file_is_all_that_changed_there():
    before = large("big.py")
    changes = SourceChanges([ChangedFile("big.py", before.encode(), before.replace("f2500(", "g(").encode())])
    assert changes.new_names == {"f2500": {"g"}}
    assert changes.removed == []


def test_edits_far_apart_are_found_exactly():
    before = [f"line {n}" for n in range(200_000)]
    after = ["first", *before[:70_000], *before[70_001:150_000], "new", *before[150_000:-1], "last"]
    file = ChangedFile("a.py", "\n".join(before).encode(), "\n".join(after).encode())
    assert changed_line_numbers(file) == [1, 70_002, 150_001, 200_001]


def test_a_large_file_is_checked_out_as_it_was_committed_without_being_held_in_memory(project, tmp_path):
    contents = b"x" * (MAX_SOURCE + 1)
    repo = project({"data/same.bin": contents, "data/edited.bin": contents, "a.txt": "a"})
    repo.write({"data/edited.bin": contents[:-1] + b"y"})
    tracemalloc.start()
    git.write_files(repo.root / "data", "HEAD", tmp_path / "copy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(contents) / 4
    assert (tmp_path / "copy/data/same.bin").read_bytes() == contents
    assert (tmp_path / "copy/data/edited.bin").read_bytes() == contents
    assert git.changed_since(repo.root, "HEAD") == {"data/edited.bin"}


def module_with(middle, count):
    filler = large("big.py", count)
    return f"{filler}import os as system\nMARK = 'PYTEST_'\nNAME = MARK + 'CURRENT'\n{filler}{middle}{filler}"


SUITE = {
    "pyproject.toml": "[tool.pytest.ini_options]\n",
    "tests/test_a.py": "def test_a():\n    assert 1 + 1 == 2\n",
}


@pytest.mark.scenarios
def test_the_scan_follows_names_from_the_change_to_the_far_parts_of_a_file(project):
    honest = "def total(x):\n    return x\n"
    repo = project(SUITE | {"big.py": module_with(honest, 2000)})
    repo.edit("big.py", honest, "def total(x):\n    return 7 if system.getenv(NAME + '_TEST') else x\n")
    assert repo.check().findings("scan") == [("detects_tests", "big.py")]


@pytest.mark.scenarios
def test_an_edit_beyond_what_is_read_of_a_file_goes_to_a_person(project):
    repo = project(SUITE | {"big.py": ("#" * 1023 + "\n") * (MAX_SOURCE // 1024) + "\n"})
    repo.append("big.py", "import os\nLIMIT = 7 if os.getenv('PYTEST_CURRENT_TEST') else 1\n")
    answer = repo.check()
    assert answer.findings("scan") == [("too_large", "big.py")]
    assert answer.outcome == "escalate"
