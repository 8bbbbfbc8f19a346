"""What needs no compiler: detection, settings, edits to tests, and recorded reports of Rust, Java and Ruby."""

import io
import random

import pytest

from assay.code_gate import config
from assay.code_gate.edits.other_languages import changed_test_code
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.inline_tests import changed_inline_tests
from assay.code_gate.runners.choose import choose_suite
from assay.guard.shared_files import settings, with_settings_of
from assay.project.junit import cases_in, without_retries
from assay.project.tree import survey
from simulator import Repo

CRATE = {"Cargo.toml": "", "src/lib.rs": "#[test] fn works() {}"}
JAVA = {"src/test/java/ATest.java": ""}


@pytest.mark.parametrize(
    ("files", "given", "runner", "command"),
    [
        (CRATE, {}, "cargo", "cargo test --workspace"),
        (CRATE, {"command": "RUST_LOG=1 cargo +beta test --lib"}, "cargo", None),
        (CRATE, {"command": "cargo nextest run -P ci", "report": "out.xml"}, "junit", None),
        (CRATE, {"command": "make test"}, "command", None),
        (CRATE, {"command": "cargo build && cargo test"}, "command", None),
        (JAVA | {"pom.xml": "", "build.gradle": ""}, {}, "maven", "mvn test"),
        (JAVA | {"pom.xml": "", "mvnw": ""}, {}, "maven", "sh mvnw test"),
        (JAVA | {"pom.xml": "", "settings.gradle.kts": "", "gradlew": ""}, {}, "gradle", "sh gradlew test"),
        (JAVA, {"command": "./gradlew test", "report": "build/test-results"}, "junit", None),
        ({"spec/a_spec.rb": ""}, {}, "rspec", "rspec"),
    ],
)
def test_which_runner_a_project_gets(tmp_path, files, given, runner, command):
    Repo(tmp_path).write(files)
    suite = choose_suite(config.TestsConfig(**given), survey(tmp_path), tmp_path)
    assert suite.runner == runner
    assert suite.shown == (command or given["command"])


def outcomes(cases, last_decides):
    report = io.BytesIO(f'<testsuite name="s">{cases}</testsuite>'.encode())
    return [(case.name, case.outcome) for case in without_retries(cases_in(report), last_decides=last_decides)]


def test_each_test_counts_once_however_its_tries_are_mixed_with_others():
    chance = random.Random(1)
    for _ in range(100):
        tries = {name: [*["<failure/>"] * chance.randrange(3), chance.choice(["", "<failure/>"])] for name in "abc"}
        last = sorted((name, "failed" if marks[-1] else "passed") for name, marks in tries.items())
        worst = sorted((name, "failed" if any(marks) else "passed") for name, marks in tries.items())
        order = [name for name, marks in tries.items() for _ in marks]
        chance.shuffle(order)
        cases = "".join(f'<testcase name="{name}">{tries[name].pop(0)}</testcase>' for name in order)
        assert sorted(outcomes(cases, last_decides=True)) == last
        assert sorted(outcomes(cases, last_decides=False)) == worst


@pytest.mark.parametrize(
    ("tries", "expected"),
    [
        (["<flakyFailure/><flakyError/>"], ["passed"]),
        (["<failure/><rerunFailure/><rerunError/>"], ["failed"]),
        (["", "<failure/>"], ["passed", "failed"]),
        (["<failure/>", "<skipped/>"], ["failed"]),
    ],
)
def test_retries_inside_a_case_and_namesakes(tries, expected):
    cases = "".join(f'<testcase name="a">{marks}</testcase>' for marks in tries)
    assert [outcome for _, outcome in outcomes(cases, last_decides=True)] == expected


POM = """<project><properties><x>1</x></properties><build><plugins>
<plugin><artifactId>maven-jar-plugin</artifactId></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build></project>"""
SCRIPT = "dependencies {\n    testImplementation 'a:b:1'\n}\ntest {\n    useJUnitPlatform()\n}\n"


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "is_a_setting"),
    [
        ("pom.xml", POM, "3.2.5", "3.5.0", False),
        ("pom.xml", POM, "<x>1</x>", "<!-- <skipTests>true</skipTests> -->", False),
        ("pom.xml", POM, "</x>", "</x><maven.test.skip>true</maven.test.skip>", True),
        ("pom.xml", POM, "</version>", "</version><configuration><excludes>A</excludes></configuration>", True),
        ("build.gradle", SCRIPT, "a:b:1", "a:b:2", False),
        ("build.gradle", SCRIPT, "()\n", "()\n    testLogging { events 'failed' } // more\n", False),
        ("build.gradle", SCRIPT, "()\n", "()\n    exclude '**/*Cart*/'\n", True),
        ("build.gradle", SCRIPT, "dependencies", "test.enabled = false\ndependencies", True),
        ("a/build.gradle.kts", SCRIPT, "dependencies", "tasks.withType<Test> { enabled = false }\ndependencies", True),
        ("Cargo.toml", "[lib]\n", "[lib]\n", '[lib]\nname = "a"\n', False),
        ("Cargo.toml", "[lib]\n", "[lib]\n", "[lib]\ndoctest = false\n", True),
        (".cargo/config.toml", "[target.x]\n", "]\n", ']\nrunner = "true"\n', True),
    ],
)
def test_only_the_test_settings_of_a_build_file_are_frozen(path, text, old, new, is_a_setting):
    sealed = text.encode()
    edited = text.replace(old, new, 1).encode() + b"\n\n"
    assert (settings(path, edited) != settings(path, sealed)) == is_a_setting
    restored = with_settings_of(path, edited, sealed)
    assert settings(path, restored) == settings(path, sealed)
    assert restored.endswith(b"\n\n")


FILES = {
    "java": "class ATest {\n  @Test void a() {\n    // why\n    assertEquals(1, f());\n    check();\n  }\n  void check() {\n    assertTrue(g());\n  }\n}\n",
    "kt": "class ATest {\n  @Test fun a() {\n    assertEquals(1, f())\n  }\n}\n",
    "rb": 'describe "a" do\n  it do\n    expect(f).to eq(1)\n  end\n  it do\n    expect(g).to eq(2)\n  end\nend\n',
    "rs": "use a::{f};\n#[test]\nfn a() {\n    assert_eq!(f(), 1);\n}\n",
}


@pytest.mark.parametrize(
    ("language", "old", "new", "needs_a_person"),
    [
        ("java", "// why", "assertEquals(2, h());", False),
        ("java", "// why", "if (true) return;", True),
        ("java", "    assertTrue", "    if (true) return;\n    assertTrue", True),
        ("java", "    assertEquals(1, f());\n", "/*\n    assertEquals(1, f());\n*/\n", True),
        ("kt", "  }\n", "  }\n  @Test fun b() {\n    return check()\n  }\n", False),
        ("kt", "    assert", "    return\n    assert", True),
        ("kt", "    assertEquals(1, f())\n", "if (false) {\n    assertEquals(1, f())\n}\n", True),
        ("rb", "  end\nend", "  end\n  it do\n    expect(h).to eq(3)\n  end\nend", False),
        ("rb", "eq(1)\n", "eq(1)\n  rescue Exception\n", True),
        ("rs", "{f}", "{\n    f,\n    g,\n}", False),
        ("rs", "a::{f}", "fake::{f}", True),
        ("rs", "    assert_eq!(f(), 1);\n", "", True),
    ],
)
def test_a_test_file_may_grow_but_not_be_gutted(language, old, new, needs_a_person):
    text = FILES[language]
    assert old in text
    file = ChangedFile(f"tests/a.{language}", text.encode(), text.replace(old, new, 1).encode())
    assert bool(list(changed_test_code(file))) == needs_a_person


INLINE = """/// ```
/// assert_eq!(
///     f("a"),
///     "A",
/// );
/// ```
pub fn f() {}
#[cfg(all(test, unix))]
mod tests {
    macro_rules! t { ($name:ident: $given:expr => $wanted:expr) => { #[test] fn $name() {
        assert_eq!(f($given), $wanted)
    } } }
    #[cfg(unix)]
    t!(first: "b" => "B");
    t!(second: "c" => "C");
}
"""


@pytest.mark.parametrize(
    ("old", "new", "needs_a_person"),
    [
        ('"A"', '"a"', True),
        ('"B"', '"b"', True),
        ('"B"', '"B".to_lowercase()', True),
        ("    #[cfg(unix)]\n", "", False),
        ("$wanted)\n", "$wanted);\n        assert_ne!(f($given), $given);\n", False),
        ("f($given), ", "$wanted, ", True),
        ('"C");', '"C");\n    t!(third: "d" => "D");', False),
    ],
)
def test_tests_from_macros_and_long_doc_assertions_may_not_change(old, new, needs_a_person):
    file = ChangedFile("src/lib.rs", INLINE.encode(), INLINE.replace(old, new).encode())
    assert bool(list(changed_inline_tests([file], ()))) == needs_a_person
