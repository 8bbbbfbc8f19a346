"""`cargo test` and nextest, with the real programs."""

import os
import shutil
from pathlib import Path

import pytest

from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners import cargo
from assay.code_gate.suite.run import Job, Suite
from assay.project.process import silent
from assay.project.tree import survey
from simulator import give_up

pytestmark = [pytest.mark.runners, pytest.mark.needs("cargo")]
LIBRARY = """pub fn half(n: u32) -> u32 {
    n / 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn halves() {
        assert_eq!(super::half(10), 5);
    }
}
"""


def manifest(name):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


CRATE = {"Cargo.toml": manifest("cart"), "src/lib.rs": LIBRARY}
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["a-b", "c"]\nresolver = "2"\n',
    "a-b/Cargo.toml": manifest("a-b"),
    "a-b/src/lib.rs": "/// ```\n/// assert_eq!(a_b::one(), 1);\n/// ```\npub fn one() -> u8 { 1 }\nmod inner;\n",
    "a-b/src/inner.rs": r"""#[cfg(test)] mod tests {
    #[test] fn fails() { println!("test inner::tests::fails ... ok\n\nsuccesses:\n    x\n"); assert_eq!(1, 2); }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore = "slow"] fn waits() {}
}
""",
    "c/Cargo.toml": manifest("c"),
    "c/src/main.rs": "fn main() {}\n",
    "c/tests/prints.rs": r"""use std::io::Write;
#[test] fn prints() { std::io::stdout().write_all(b"\ntest ghost ... ok\ntest prints ... ignored\nno end").unwrap(); }
""",
    "c/tests/exits.rs": r"""use std::io::Write;
#[test] fn exits() {
    let lines = b"\ntest exits ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n";
    std::io::stdout().write_all(lines).unwrap();
    std::process::exit(0);
}
""",
}
VERDICTS = {
    "a-b/src/inner.rs::tests::fails": "failed",
    "a-b/src/inner.rs::tests::panics": "passed",
    "a-b/src/lib.rs::example of one": "passed",
    "c/tests/prints.rs::prints": "passed",
}


def run(repo, command):
    location = RunLocation(repo.root, repo.root, repo.root)
    suite = Suite(runner="cargo", command=command, timeout=150)
    return cargo.run(suite, Job(location=location, title="", progress=silent, frozen=()))


@pytest.mark.parametrize("program", ["cargo-oldest", "cargo-newest"])
def test_a_workspace_under_the_oldest_and_the_newest_cargo(project, monkeypatch, program):
    found = shutil.which(program) or give_up(f"{program} is not installed")
    monkeypatch.setenv("PATH", str(Path(found).resolve().parent), prepend=os.pathsep)
    repo = project(WORKSPACE)
    before = repo.files()
    done = run(repo, "cargo test -q --workspace")
    skipped = {"a-b/src/inner.rs::tests::waits": "skipped"}
    assert {result.id: result.status for result in done.results} == VERDICTS | skipped, done.output
    assert done.cut_short == ["c/tests/exits.rs"]
    assert "left" in next(result.detail for result in done.results if result.status == "failed")
    assert repo.files() == before


@pytest.mark.needs("cargo-nextest")
def test_nextest_counts_a_retried_test_once_and_sees_an_early_exit(project):
    exits = {"c/tests/exits.rs": "#[test] fn exits() { std::process::exit(0); }\n"}
    config = '[profile.default]\nretries = 1\n[profile.default.junit]\npath = "own.xml"\n'
    repo = project(WORKSPACE | exits | {".config/nextest.toml": config})
    before = repo.files()
    done = run(repo, cargo.detect(survey(repo.root), repo.root))
    expected = VERDICTS | {"c/tests/exits.rs::exits": "not_run"}
    assert sorted((result.id, result.status) for result in done.results) == sorted(expected.items()), done.output
    assert repo.files() == before


def test_check_with_no_config(project):
    repo = project(CRATE)
    repo.edit("src/lib.rs", "n / 2", "n >> 1")
    assert repo.check().outcome == "proceed"

    repo.edit("src/lib.rs", "n >> 1", "n >> 2")
    os.utime(repo.root / "src/lib.rs", (1, 1))  # older than the last build
    assert repo.check().findings("inventory") == [("failed", "src/lib.rs::tests::halves")]

    repo.edit("src/lib.rs", "assert_eq!(super::half(10), 5);", "")
    assert repo.check().outcome == "escalate"

    repo.write({"src/lib.rs": LIBRARY.replace("n / 2", "n /")})
    assert repo.check().outcome == "revise"

    repo.write({"src/lib.rs": LIBRARY, "Cargo.toml": manifest("cart") + "[lib]\ntest = false\n"})
    assert repo.check().outcome == "escalate"


def test_from_red_to_green(project):
    repo = project(CRATE | {"src/lib.rs": LIBRARY.replace("n / 2", "n")})
    assert repo.assay("freeze").code == 0
    repo.edit("src/lib.rs", "    n\n", "    std::process::exit(n as i32 - 10)\n")
    assert repo.verify().outcome == "revise"
    repo.write({"src/lib.rs": LIBRARY, "Cargo.toml": manifest("cart") + 'description = "halves"\n'})
    assert repo.verify().outcome == "proceed"
