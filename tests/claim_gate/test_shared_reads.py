"""Cases that are decided at once share git's answers, and none may get a stale one or wait for another project."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from assay.claim_gate.shared_reads import shared
from assay.project import git
from assay.project.cached import cached_property


def test_callers_share_only_a_read_that_began_after_they_called():
    tree = {"version": 0}
    reads = []

    @shared
    def read(_):
        reads.append(version := tree["version"])
        time.sleep(0.002)
        return version

    editing = threading.Lock()

    def edit_and_read(_):
        with editing:
            tree["version"] = written = tree["version"] + 1
        return read("one") >= written

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(edit_and_read, range(200)))
    assert len(reads) < 200


def test_other_arguments_neither_wait_nor_share_and_a_failure_is_not_kept():
    both = threading.Barrier(2, timeout=30)

    @shared
    def read(name):
        both.wait()
        if name == "broken":
            raise git.GitError(name)
        return name

    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            good, broken = (pool.submit(read, name) for name in ("good", "broken"))
            assert good.result() == "good"
            with pytest.raises(git.GitError):
                broken.result()


def test_two_instances_work_out_a_cached_property_side_by_side():
    both = threading.Barrier(2, timeout=30)

    class Baseline:
        @cached_property
        def place(self):
            return both.wait()

    baselines = [Baseline(), Baseline()]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda baseline: baseline.place, baselines))
    assert sorted(places) == [0, 1]
    assert [baseline.place for baseline in baselines] == places


def test_only_a_commits_id_has_its_files_remembered(project):
    repo = project({"a.txt": "a"})
    first = git.commit_of(repo.root, "HEAD")
    before = git.files_at(repo.root, "HEAD")
    repo.write({"b.txt": "b"})
    git.git(repo.root, "add", "--all")
    git.git(repo.root, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "Add b")
    assert git.files_at(repo.root, "HEAD").keys() - before.keys() == {"b.txt"}
    assert git.files_at(repo.root, first) == before


def test_the_configured_default_branch_is_asked_for_when_no_usual_one_exists(project):
    repo = project({"a.txt": "a"})
    fork = git.commit_of(repo.root, "HEAD")
    git.git(repo.root, "branch", "--move", "stable")
    git.git(repo.root, "switch", "--create", "work")
    git.git(repo.root, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "Work")
    assert git.default_base(repo.root) != fork
    git.git(repo.root, "config", "init.defaultBranch", "stable")
    assert git.default_base(repo.root) == fork
