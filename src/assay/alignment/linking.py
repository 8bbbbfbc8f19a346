"""The project's tests, each with what it is linked to and whether it counts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from msgspec import Struct

from assay.alignment.citing import Index, is_under, words_of
from assay.alignment.counting import flaw_of
from assay.alignment.formats import read_specification
from assay.alignment.helpers import Helpers
from assay.alignment.specification import Gap, Item, Specification
from assay.alignment.tags import Tags, prose_of, tags_of
from assay.code_gate.config import AlignmentConfig
from assay.code_gate.files.baseline import MAX_SOURCE
from assay.code_gate.files.specification_files import specification_files
from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.guard.boundary import FIXTURE_FOLDERS
from assay.project.documents import contents_of
from assay.project.globs import matching
from assay.project.names import TEST_FOLDERS
from assay.project.test_syntax.languages import SUFFIXES, language_of
from assay.project.test_syntax.source import DeclaredTest, Heading, Source
from assay.project.tree import Tree

_SUPPORT = re.compile(r"(?i)conftest|helper|testutil|test[-_]util|testing|support")
_SAYS_NOTHING = frozenset(
    {"test", "tests", "case", "it", "should", "one", "two", "three", "foo", "bar", "works", "ok", "todo"}
)


class AlignedTest(Struct, frozen=True, eq=False):
    id: str
    file: str
    line: int
    title: str
    items: tuple[Item, ...] = ()
    flaw: str = ""  # why a linked test does not count
    has_intent: bool = False
    digest: str = ""


class Linked(Struct, frozen=True):
    tests: list[AlignedTest]
    gaps: list[Gap]
    digest: str  # of the files that were read


def link(tree: Tree, specification: Specification, globs: Sequence[str]) -> Linked:
    """`globs` name the test files, in the place of each language's custom."""
    sources, of_tests = _sources(tree, globs)
    linker = _Linker(Index(specification.items), Helpers(sources))
    tests = list[AlignedTest]()
    for source in of_tests:
        if (error := source.first_error()) or len(source.contents) > MAX_SOURCE:
            problem = (
                "it does not parse"
                if len(source.contents) <= MAX_SOURCE
                else f"it is larger than {MAX_SOURCE >> 20} MiB"
            )
            remedy = "correct it, or leave it out with tests = […] under [alignment]"
            linker.gaps.append(
                Gap(code="unparsable", file=source.path, line=error or 1, message=problem, remedy=remedy)
            )
        else:
            tests += linker.tests_in(source)
    digest = digest_of([(ascii(one.path), sha256(one.contents).hexdigest()) for one in sources])
    return Linked(tests, list(dict.fromkeys(linker.gaps)), digest)


def requirements_of(tree: Tree, config: AlignmentConfig, test_ids: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """By a runner's ids. It is for a report, so a specification that cannot be read is as none."""
    try:
        specification = read_specification(tree.root, specification_files(tree, config.places))
    except AssayError:
        return {}
    by_id = {test.id: test for test in link(tree, specification, config.tests).tests} if specification.items else {}
    tests = {name: test for name in test_ids if (test := by_id.get(name) or by_id.get(name.partition("[")[0]))}
    return {
        name: tuple(dict.fromkeys((one.requirement or one).id for one in test.items if (one.requirement or one).id))
        for name, test in tests.items()
    }


def _sources(tree: Tree, globs: Sequence[str]) -> tuple[list[Source], list[Source]]:
    """Those in which helpers may be, and those of them that hold tests."""
    named = set(matching(globs, tree.files, "alignment.tests"))
    sources = []
    of_tests = []
    for path in sorted(tree.files):
        if not path.endswith(SUFFIXES) or not (tree.root / path).is_file():
            continue
        language = language_of(path)
        folders = path.lower().split("/")[:-1]
        is_customary = language.TEST_FILE.search(path) and FIXTURE_FOLDERS.isdisjoint(folders)
        may_have_tests = path in named if globs else is_customary
        if may_have_tests or not TEST_FOLDERS.isdisjoint(folders) or _SUPPORT.search(path):
            source = language(path.encode(errors="replace").decode(), contents_of(tree.root / path, MAX_SOURCE))
            has_tests = may_have_tests and language.TEST_SIGN.search(source.contents)
            of_tests += [source] if has_tests else []
            # Any file of Rust may have tests. Where it has none, its assertions are the product's.
            sources += [source] if has_tests or not path.endswith(".rs") or "tests" in folders else []
    return sources, of_tests


class _Linker:
    def __init__(self, index: Index, helpers: Helpers) -> None:
        self._index = index
        self._helpers = helpers
        self._read: dict[Heading, tuple[Tags, list[tuple[str, list[Item]]]]] = {}
        self.gaps: list[Gap] = []

    def tests_in(self, source: Source) -> Iterator[AlignedTest]:
        self._read = {}
        try:
            declared = list(source.tests())
        except RecursionError:
            self.gaps.append(
                Gap(code="unparsable", file=source.path, line=1, message="it nests too deeply", remedy="flatten it")
            )
            return
        for one in declared:
            own = one.headings[-1]
            if one.is_subtest and not self._said(own)[1] and not self._said(own)[0].edges:
                continue
            name = f"{source.path}::{one.name}"
            items = tuple(dict.fromkeys(self._items(one, source.path)))
            if not items:
                yield AlignedTest(name, source.path, one.line, own.title)
                continue
            code = f"{own.comments}{own.markers}{own.title}".encode() + ((one.function and one.function.text) or b"")
            has_intent = any(self._said(heading)[0].has_intent for heading in one.headings)
            has_intent = has_intent or _is_a_phrase(own.title) or _is_a_phrase(prose_of(own.doc))
            flaw = flaw_of(one, source, self._helpers)
            yield AlignedTest(
                name, source.path, one.line, own.title, items, flaw, has_intent, sha256(code).hexdigest()[:16]
            )

    def _said(self, heading: Heading) -> tuple[Tags, list[tuple[str, list[Item]]]]:
        if heading not in self._read:
            tags = tags_of(heading)
            cited = [one for said in tags.cited for one in self._index.cited(said)]
            self._read[heading] = tags, cited + [one for name in tags.names for one in self._index.within(name)]
        return self._read[heading]

    def _items(self, test: DeclaredTest, file: str) -> Iterator[Item]:
        said = [self._said(heading) for heading in test.headings]
        cited = [one for _, own in said for one in own]
        cited += [(edge, self._index.edge(edge)) for tags, _ in said for edge in tags.edges]
        sure = [items[0] for _, items in cited if len(items) == 1]
        for name, items in cited:
            # What else the test says may tell which is meant.
            for hints in (
                (
                    [one for tags, _ in said for one in tags.features],
                    [(one.requirement or one).id for one in sure],
                    [one.feature for one in sure],
                )
                if len(items) > 1
                else ()
            ):
                items = [item for item in items if any(is_under(item, hint) for hint in hints)] or items
            if len(items) == 1:
                yield items[0]
            else:
                self.gaps.append(_unclear(name[:100], items, file, test.line))


def _unclear(name: str, items: list[Item], file: str, line: int) -> Gap:
    if not items:
        remedy = "cite an id, or an edge case's words, as the specification has them"
        return Gap(
            code="unknown_id",
            id=name,
            file=file,
            line=line,
            message=f"{name} is not in the specification",
            remedy=remedy,
        )
    places = listed([f"{one.file}:{one.line}" for one in items], 3)
    owner = items[0].feature if items[0].feature != items[1].feature else (items[0].requirement or items[0]).id
    remedy = (
        f"say which: {owner}/{items[0].id}"
        if owner != items[0].id and items[0].id
        else "make them differ in the specification"
    )
    return Gap(
        code="ambiguous_id", id=name, file=file, line=line, message=f"{name} could be any of {places}", remedy=remedy
    )


def _is_a_phrase(text: str) -> bool:
    words = words_of(text)
    # A word before a number is part of an id.
    telling = [
        word
        for word, after in zip(words, (*words[1:], ""), strict=False)
        if word.isalpha() and not (after.isdigit() and len(word) < 5)
    ]
    return (
        sum(1 if len(word) > 1 else 0 if word.isascii() else 0.5 for word in telling if word not in _SAYS_NOTHING) >= 2
    )
