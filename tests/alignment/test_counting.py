"""Which tests count, in every language. A file of `suites/` has the bodies that do, and those that do not."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.alignment.formats import read_specification
from assay.alignment.links import link
from assay.alignment.score import Coverage
from assay.project.test_syntax.languages import LANGUAGES
from assay.project.tree import survey
from simulator import Repo

SUITES = {
    file.stem: tomllib.loads(file.read_text(encoding="utf-8"))
    for file in sorted(Path(__file__).with_name("suites").iterdir())
}


def cases(kind):
    for name, suite in SUITES.items():
        for code in (*(suite["test"].replace("%s", body) for body in suite[kind]), *suite[f"whole_{kind}"]):
            yield pytest.param(name, code, id=f"{name}: {code[-70:]}")


def coverage(root, language, code):
    suite = SUITES[language]
    files = {"spec.md": "- REQ-1: It adds up.\n", suite["file"]: suite["around"].replace("%s", code)}
    Repo(root).write(files | suite.get("others", {}))
    specification = read_specification(root, ["spec.md"])
    return Coverage(specification, link(survey(root), specification, ()), ())


def test_every_language_has_a_suite():
    assert {LANGUAGES[Path(suite["file"]).suffix] for suite in SUITES.values()} == set(LANGUAGES.values())


# @covers ALIGN-1.1
@pytest.mark.parametrize(("language", "code"), list(cases("counts")))
def test_a_test_that_can_fail_counts(tmp_path, language, code):
    found = coverage(tmp_path, language, code)
    assert found.score() == 100
    assert found.gaps() == []


# @covers ALIGN-1.2
@pytest.mark.parametrize(("language", "code"), list(cases("void")))
def test_an_empty_skipped_or_tautological_one_scores_nothing(tmp_path, language, code):
    found = coverage(tmp_path, language, code)
    assert found.score() == 0
    assert [gap.code for gap in found.gaps()] == ["untested_must", "does_not_count"]


@pytest.mark.parametrize("language", SUITES)
def test_a_file_that_does_not_parse_is_named(tmp_path, language):
    gap = coverage(tmp_path, language, SUITES[language]["broken"]).gaps()[0]
    assert gap.code == "unparsable"
    assert gap.file == SUITES[language]["file"]


@given(data=st.data(), language=st.sampled_from(sorted(SUITES)))
def test_no_cut_or_mix_of_bodies_breaks_the_reader(tmp_path_factory, data, language):
    suite = SUITES[language]
    first, other = (data.draw(st.sampled_from(suite["counts"] + suite["void"])) for _ in range(2))
    body = first[: data.draw(st.integers(0, len(first)))] + other[data.draw(st.integers(0, len(other))) :]
    assert coverage(tmp_path_factory.mktemp("cut"), language, suite["test"].replace("%s", body)).score() in (0, 100)
