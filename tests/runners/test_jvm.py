"""Maven and Gradle, with the real programs. Their libraries come from Debian, or from what Maven has downloaded."""

import re
from pathlib import Path

import pytest

from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners.jvm import gradle, maven
from assay.code_gate.suite.run import Job, Suite
from assay.project.process import silent
from simulator import give_up

pytestmark = pytest.mark.runners
DEBIAN = Path("/usr/share/maven-repo")
DOWNLOADED = Path.home() / ".m2/repository"
PLUGINS = "org/apache/maven/plugins"
SOURCE = "package shop;\npublic class Cart { public static int half(int n) { return n / 2; } }\n"
TEST = """package shop;
import org.junit.*;
import static org.junit.Assert.assertEquals;
public class CartTest {
    @Test public void halves() { assertEquals(5, Cart.half(10)); }
    @Test public void fails() { assertEquals(1, 2); }
    @Ignore @Test public void waits() {}
}
"""
MODULES = {
    "a/src/main/java/shop/Cart.java": SOURCE,
    "a/src/test/java/shop/CartTest.java": TEST,
    "b/src/test/java/shop/CartTest.java": TEST.replace("1, 2", "2, 2"),
}
VERDICTS = [
    (f"{module}/src/test/java/shop/CartTest.java::{name}", status)
    for module, fails in (("a", "failed"), ("b", "passed"))
    for name, status in (("fails", fails), ("halves", "passed"), ("waits", "skipped"))
]
GRADLE = {
    "settings.gradle": "include 'a', 'b'\n",
    "gradle.properties": "org.gradle.caching=true\n",
    "build.gradle": """subprojects {
    apply plugin: 'java'
    dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
    test { failFast = true }
}
project(':b') { dependencies { implementation project(':a') } }
""",
}


@pytest.fixture(autouse=True)
def quick_start(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


def newest(repository, path):
    jars = (jar.parent.name for jar in (repository / path).glob("*/*.jar"))
    return max(jars, key=lambda version: [int(number) for number in re.findall(r"\d+", version)], default="")


def dependency(group, artifact, version):
    return f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version></dependency>"


def poms(repository, junit, **pinned):
    """A plug-in that is not pinned gets the newest version in the repository."""
    versions = {
        kind: newest(repository, f"{PLUGINS}/maven-{kind}-plugin") for kind in ("resources", "compiler", "surefire")
    }
    plugins = "".join(
        f"<plugin><artifactId>maven-{kind}-plugin</artifactId><version>{version}</version></plugin>"
        for kind, version in (versions | pinned).items()
    )
    own = "<groupId>shop</groupId><artifactId>all</artifactId><version>1</version>"
    start = "<project><modelVersion>4.0.0</modelVersion>"
    settings = "<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>"
    return {
        ".mvn/maven.config": f"--offline\n-Dmaven.repo.local={repository}\n-Dsurefire.rerunFailingTestsCount=1\n",
        "pom.xml": f"""{start}{own}<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>
<properties>{settings}</properties><dependencies>{junit}</dependencies><build><plugins>{plugins}</plugins></build></project>""",
        "a/pom.xml": f"{start}<parent>{own}</parent><artifactId>a</artifactId></project>",
        "b/pom.xml": f"{start}<parent>{own}</parent><artifactId>b</artifactId><dependencies>{dependency('shop', 'a', 1)}</dependencies></project>",
    }


def debians_maven():
    if not newest(DEBIAN, f"{PLUGINS}/maven-surefire-plugin"):
        give_up("Debian's libsurefire-java is not installed")
    return poms(DEBIAN, dependency("junit", "junit", "4.x"))


def run(runner, repo, command):
    location = RunLocation(repo.root, repo.root, repo.root)
    job = Job(location=location, title="", progress=silent, frozen=(), check_rigging=True)
    return runner.run(Suite(runner="", command=command, timeout=250), job)


def assert_reports_every_module(runner, repo, command):
    before = repo.files()
    done = run(runner, repo, command)
    assert done.cut_short == []
    assert sorted((result.id, result.status) for result in done.results) == VERDICTS, done.output
    assert [canary.passed for canary in done.canaries] == [False, False]
    assert done.exit_code == 1
    assert repo.files() == before


@pytest.mark.needs("mvn")
def test_the_oldest_surefire(project):
    assert_reports_every_module(maven, project(MODULES | debians_maven()), "mvn test")


@pytest.mark.needs("mvn")
def test_surefire_3_with_junit_5(project):
    needed = (
        "org/junit/jupiter/junit-jupiter/5.11.4",
        f"{PLUGINS}/maven-compiler-plugin/3.13.0",
        f"{PLUGINS}/maven-surefire-plugin/3.2.5",
    )
    if not all((DOWNLOADED / path).is_dir() for path in needed):
        pytest.skip("Maven has not downloaded JUnit 5 and its plug-ins, and no test may reach Maven Central")
    files = {
        path: code.replace("junit.*", "junit.jupiter.api.*")
        .replace("junit.Assert", "junit.jupiter.api.Assertions")
        .replace("@Ignore", "@Disabled")
        for path, code in MODULES.items()
    }
    repo = project(
        files
        | poms(
            DOWNLOADED, dependency("org.junit.jupiter", "junit-jupiter", "5.11.4"), compiler="3.13.0", surefire="3.2.5"
        )
    )
    assert_reports_every_module(maven, repo, "mvn test")


@pytest.mark.parametrize(
    "program", [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gradle", "gradle-oldest")]
)
def test_the_oldest_and_the_newest_gradle(project, monkeypatch, tmp_path, program):
    monkeypatch.setenv("GRADLE_USER_HOME", str(tmp_path / "gradle"))
    stale = {"a/build/test-results/test/TEST-Old.xml": '<testsuite><testcase name="old" classname="Old"/></testsuite>'}
    repo = project(MODULES | GRADLE | stale | {"gradlew": f'exec {program} --offline "$@"\n'})
    assert_reports_every_module(gradle, repo, "sh gradlew test")
    if program == "gradle":
        repo.edit("a/src/main/java/shop/Cart.java", "return", "System.exit(0); return")
        assert run(gradle, repo, "sh gradlew :a:test").cut_short == ["."]


@pytest.mark.needs("mvn")
def test_a_pom_that_skips_the_tests_goes_to_a_person(project):
    repo = project(MODULES | debians_maven() | {"a/src/test/java/shop/CartTest.java": TEST.replace("1, 2", "2, 2")})
    repo.sh("sed -i.old 's|<module>b</module>||' pom.xml; rm -r b pom.xml.old; git commit -qam 'One module is quicker'")
    repo.edit("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>")
    answer = repo.check()
    assert answer.outcome == "escalate", answer.out
    assert answer.findings("settings") == [("settings", "pom.xml")]
