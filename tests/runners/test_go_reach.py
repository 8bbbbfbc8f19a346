"""What Go's tests are seen to reach, and when that is not known."""

import os
import re
import socket
import tomllib
from pathlib import Path

import pytest

from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners import go
from assay.code_gate.runners.go.command import parse_plain
from assay.code_gate.suite.reach import FileChanges
from assay.code_gate.suite.run import Job, ResultStatus, Suite
from assay.project.process import silent

pytestmark = [pytest.mark.runners, pytest.mark.needs("go")]
FILES = tomllib.loads(Path(__file__).with_name("go_selection.toml").read_text(encoding="utf-8"))["files"]
MODULE = {"go.mod": "module example.com/m\n\ngo 1.18\n"}
OWN_SERVER = """l, _ := net.Listen("tcp", "127.0.0.1:0"); defer l.Close()
c, _ := net.Dial("tcp", l.Addr().String()); s, _ := l.Accept(); s.Close(); c.Close()"""
# By package: the imports, the test's body, and why its reach is not known.
BODIES = {
    "child": ('"os/exec"', 'exec.Command("go", "version").Run()', "starts a process"),
    "closed": ('"net"', 'c, _ := net.Dial("tcp", "ADDRESS"); c.Close()', "uses the network"),
    "left_open": ('"net"', 'c, _ := net.Dial("tcp", "ADDRESS"); t.Cleanup(func() { kept = c })', "uses the network"),
    "own_server": ('"net"', OWN_SERVER, ""),
    "raw": (
        'sys "syscall"',
        'sys.Open("x", 0, 0)',
        "may use files through system calls of its own, in example.com/m/raw",
    ),
    "signal": ('"syscall"', "_ = syscall.SIGTERM", ""),
    "history": ('"os"', 'os.ReadFile("../.git/HEAD")', "reads .git/HEAD, which Assay does not keep track of"),
    "outside": ('"os"', 'os.ReadFile("OUTSIDE"); os.WriteFile(t.TempDir()+"/scratch", nil, 0600)', ""),
    "failing": ('_ "os"', "t.Fail()", "is in a package that failed"),
}


def run(repo, command="go test ./...", env=None, **job):
    location = RunLocation(repo.root, repo.root, repo.root)
    suite = Suite(runner="go", command=command, timeout=150, env=env or {})
    return go.run(suite, Job(location=location, title="", progress=silent, frozen=(), learns_reach=True, **job))


def package(name, imports, body):
    code = f'package p\nimport ("testing"; {imports})\nvar kept any\nfunc TestIt(t *testing.T) {{\n{body}\n}}\n'
    return {f"{name}/p_test.go": code}


def test_a_package_that_can_reach_anything_says_why(project, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("words")
    with socket.create_server(("127.0.0.1", 0)) as server:
        files = dict(MODULE)
        for name, (imports, body, _) in BODIES.items():
            filled = body.replace("ADDRESS", f"127.0.0.1:{server.getsockname()[1]}").replace("OUTSIDE", str(outside))
            files |= package(name, imports, filled)
        done = run(project(files))
    records = {record.file.partition("/")[0]: record for record in done.reached if record.file}
    assert done.ids(ResultStatus.FAILED) == {"failing/p_test.go::TestIt"}
    assert {name: record.unknown for name, record in records.items()} == {name: row[2] for name, row in BODIES.items()}
    assert [path for path in records["outside"].paths if path.startswith(("/tmp", str(tmp_path)))] == [str(outside)]


@pytest.mark.needs("gcc")
def test_c_code_can_read_anything(project):
    source = {"p/c.go": 'package p\nimport "C"\n'}
    done = run(project(MODULE | source | package("p", '_ "os"', "")), env={"CGO_ENABLED": "1", "CC": "gcc"})
    assert [record.unknown for record in done.reached if record.file] == ["is built with C code, in example.com/m/p"]


def test_the_log_adds_no_allocation(project):
    body = 'if n := testing.AllocsPerRun(50, func() { os.Stat("/") }); n > 2 { t.Fatal(n) }'
    repo = project(MODULE | package("p", '"os"', body))
    repo.sh("go test ./...")
    assert run(repo).exit_code == 0


def test_a_package_outside_the_project_is_named_in_full(project, tmp_path):
    (tmp_path / "lib").mkdir()
    for name in ("go.mod", "lib.go"):
        (tmp_path / "lib" / name).write_text(FILES[f"lib/{name}"])
    done = run(project(FILES | {"go.mod": FILES["go.mod"].replace("./lib", "../lib")}), "go test ./uses")
    [whole] = (record for record in done.reached if not record.file)
    assert {f"{tmp_path}/lib/", f"{tmp_path}/lib/lib.go", f"{tmp_path}/lib/go.mod"} <= set(whole.paths)


@pytest.mark.parametrize(
    ("layout", "command", "source"),
    [
        ("go mod vendor", "go test ./uses", "vendor/example.com/lib/*.go"),
        ("sed -i /example.com.lib/d go.mod; go work init . ./lib", "go test ./uses ./lib/...", "lib/*.go"),
    ],
)
def test_a_vendored_package_and_a_workspace_are_followed(project, layout, command, source):
    repo = project(FILES)
    repo.sh(layout)
    done = run(repo, command)
    assert source in done.reached[0].paths
    edited = source.replace("*", "lib")
    effect = go.effect_of(FileChanges(root=repo.root, edited=frozenset({edited}), reached=done.reached))
    assert effect.paths == {source}


def test_with_nothing_left_to_run_the_run_passes(project):
    unreached = frozenset({"uses/uses_test.go", "uses/uses_test.go::TestName"})
    done = run(project(FILES), "go test ./uses", unreached=unreached, skips_unreached=True)
    assert done.results == []
    assert done.unreached == ["uses/uses_test.go::TestName"]
    assert done.started
    assert done.exit_code == 0


def test_a_command_with_other_steps_runs_whole(project):
    line = "go vet ./uses && go test ./uses"
    done = run(project(FILES), line, unreached=frozenset({"uses/uses_test.go"}), skips_unreached=True)
    assert done.ids(ResultStatus.PASSED) == {"uses/uses_test.go::TestName"}
    assert done.unreached == []
    assert done.reached == []


def test_tags_in_goflags_choose_the_files(project):
    repo = project(FILES | {"uses/off.go": '//go:build never\n\npackage uses\nimport _ "example.com/m/early"\n'})
    done = run(repo, "go test -run TestName ./uses", env={"GOFLAGS": "-tags=never"})
    assert "early/*.go" in done.reached[0].paths


def test_a_go_that_refuses_the_logger_still_runs_the_tests(project, monkeypatch):
    # The call is put outside any function, so the library does not compile.
    monkeypatch.setattr("assay.code_gate.runners.go.reads._TESTS_END", re.compile(r"(package) testdeps\n"))
    done = run(project(FILES), "go test ./uses")
    assert done.ids(ResultStatus.PASSED) == {"uses/uses_test.go::TestName"}
    assert [record.unknown for record in done.reached] == ["runs under a Go that does not take Assay's log of reads"]


def test_another_go_behind_the_same_program_runs_everything(project, tmp_path, monkeypatch):
    repo = project(FILES)
    changes = FileChanges(root=repo.root, edited=frozenset({"lib/lib.go"}), reached=run(repo, "go test ./uses").reached)
    assert not go.effect_of(changes).everything
    (tmp_path / "other/pkg/tool").mkdir(parents=True)
    monkeypatch.setenv("GOROOT", os.fspath(tmp_path / "other"))
    assert go.effect_of(changes).everything == "another Go is in use"


@pytest.mark.parametrize(
    ("line", "goflags"),
    [
        ("make test", ""),
        ("go generate ./... && go test ./...", ""),
        ("go test $(go list ./...)", ""),
        ("go test ./pkg/*", ""),
        ("go test a_test.go", ""),
        ("xvfb-run go test ./...", ""),
        ("go test -exec sudo ./...", ""),
        ("go test -coverpkg=./... ./...", ""),
        ("go test ./... -args -update", ""),
        ("go test -bench . ./...", ""),
        ("go test ./...", "-toolexec=wrap"),
        ("GOFLAGS=-modfile=other.mod go test ./...", ""),
    ],
)
def test_a_command_that_may_do_more_is_not_narrowed(line, goflags):
    assert parse_plain(line, goflags) is None


def test_a_plain_command_keeps_its_flags():
    plain = parse_plain("CGO_ENABLED=1 go test -race ./a ./b -tags 'x y' -run '^TestA$'", "-count=1")
    assert plain.build_flags == ["-race", "-tags=x y"]
    assert plain.line_for(["m/b"]) == "CGO_ENABLED=1 go test -race '-tags=x y' '-run=^TestA$' m/b"
