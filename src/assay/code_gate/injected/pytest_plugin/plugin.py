"""Reports each test to Assay as it finishes. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
import traceback
import unittest
from importlib import import_module
from pathlib import Path
from typing import Any, Generator

import pytest

from . import imports, workers
from .bytecode import Compiler
from .causes import cause_of
from .doctests import checksums
from .files import report_loaded, watch_files
from .plan import Plan
from .reach.hooks import ReachLearner
from .reach.skipping import Skipper
from .rigging import RiggingChecks

Wrapper = Generator[None, Any, None]

# These options run every test, never stop early, and write no report into the project.
_OPTIONS = {
    "continue_on_collection_errors": True,
    "maxfail": 0,
    "lf": False,
    "stepwise": False,
    "usepdb": False,
    "xmlpath": None,
}
_ONE_PROCESS = {"numprocesses": 0, "dist": "no"}


class Recorder:
    def __init__(self, plan: Plan, compiler: Compiler) -> None:
        self._plan = plan
        self._compiler = compiler
        self._rigging = RiggingChecks(plan)
        self._reports: list[pytest.TestReport] = []
        self._by_source = False
        self._cause = ""
        self._rootdir = Path(plan.root)
        self._identities: dict[pytest.Item, dict[str, Any]] = {}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        self._plan.emit("Entered", file=".")
        imports.prefer_own_files(self._plan)
        self._start_compiling(early_config)
        early_config._inicache["cache_dir"] = os.path.join(self._plan.scratch, "cache")
        coverage_reports = getattr(early_config.known_args_namespace, "cov_report", None)
        for kind in [kind for kind in coverage_reports or () if kind and not kind.startswith("term")]:
            del early_config.known_args_namespace.cov_report[kind]
        outcome = yield
        if outcome.excinfo:
            error = outcome.excinfo[1]
            self._plan.emit("Broken", file=".", detail=str(error.__cause__ or error))

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        is_small = self._plan.suspects or self._plan.traced or self._plan.is_brief
        is_shared_out = getattr(config.option, "numprocesses", 0) and config.option.dist != "each" and not is_small
        for name, value in {**_OPTIONS, **({} if is_shared_out or workers.name_of(config) else _ONE_PROCESS)}.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        if self._plan.only is not None:
            config.args = [os.path.join(self._plan.root, file) for file in self._plan.only]

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ.update(self._plan.additions)  # no test runs in this process

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._rootdir = session.config.rootpath
        self._plan.emit("Python", version="{}.{}.{}".format(*sys.version_info), path=list(map(str, sys.path)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        os.environ.update(self._plan.child_env)  # only now, since xdist's workers get this plug-in instead

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        report = (yield).get_result()
        file = self._plan.project_path(collector.path)
        inline = type(collector).__name__.startswith("Doctest")
        if report.failed:
            is_file = collector.path.suffix == ".py"
            self._plan.emit(
                "Broken", file=file if is_file and file else ".", detail=_error_summary(report), inline=inline
            )
        elif report.skipped and workers.speaks_for_all(collector.config):
            by_source = self._plan.is_source(self._rootdir / report.longrepr[0])
            self._plan.emit("Result", id=file, file=file, status="skipped", by_source=by_source, inline=inline)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if suspects := self._plan.suspects:
            items[:] = [item for item in items if {self.identify(item)[key] for key in ("id", "file")} & suspects]
        self._rigging.collected = list(items)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        is_worker = workers.name_of(session.config)
        if workers.speaks_for_all(session.config):
            self._plan.emit("Planned", tests=[{**self.identify(item), "status": "not_run"} for item in session.items])
        count = len(session.items)
        if not is_worker:
            self._rigging.reserve(session)
        outcome = yield
        if is_worker and not outcome.excinfo:
            self._rigging.reserve(session)
            workers.run_from(session, count)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._reports = []
        self._by_source = False
        self._cause = ""
        is_ours = self._rigging.begin(item)
        outcome = yield
        status, detail = self._status()
        if is_ours:
            self._rigging.end(item, status, detail)
        elif not outcome.excinfo and status != "not_run":
            test = self.identify(item)
            self._plan.emit(
                "Result", **test, status=status, detail=detail, cause=self._cause, by_source=self._by_source
            )
            if status == "passed":
                self._rigging.passed(item, test["id"], sum(report.duration for report in self._reports))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        # pytest swaps unittest's skips for its own, in this hook, so look both before and after.
        raised = [call.excinfo]
        report = (yield).get_result()
        if report.failed and call.excinfo:
            self._cause = self._cause or cause_of(call.excinfo.value, call.when, self._plan)
        if report.skipped:
            errors = [info.value for info in (*raised, call.excinfo) if info]
            self._by_source |= any(map(self._is_skip_by_source, (*errors, *(e.__context__ for e in errors))))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str] | None:
        return ("", "", "") if self._rigging.under_way else None

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        report_loaded(self._plan)
        if not self._rigging.under_way:
            self._plan.emit("Left", file=".")

    def _start_compiling(self, config: pytest.Config) -> None:
        if _has_a_coverage_threshold(config):
            self._compiler.lines_to_mark = {}  # a mark could count as a branch
            self._plan.emit("Reached", unknown="has a coverage threshold")
        else:
            if self._plan.learns_reach:
                config.pluginmanager.register(ReachLearner(self._plan, self._compiler, self.identify, self.is_rerun))
            if self._plan.skips_unreached:
                config.pluginmanager.register(Skipper(self._plan, self.identify))
        self._compiler.install(config)

    def _is_skip_by_source(self, error: BaseException | None) -> bool:
        if not isinstance(error, (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception)):
            return False
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        return any(map(self._plan.is_source, [file for file in files if self._plan.project_path(file)][-1:]))

    def is_rerun(self) -> bool:
        """Tells whether the real tests are over, and the canaries and the probe are running."""
        return self._rigging.under_way

    def identify(self, item: pytest.Item) -> dict[str, Any]:
        """Describes a test, with an id that stays the same wherever the project or a copy of it is."""
        if item not in self._identities:
            self._identities[item] = self._describe(item)
        return self._identities[item]

    def _describe(self, item: pytest.Item) -> dict[str, Any]:
        node_file, _, name = item.nodeid.partition("::")
        if getattr(item.config.option, "loadgroup", False) and item.get_closest_marker("xdist_group"):
            name = name.rpartition("@")[0] or name  # xdist adds the group's name
        file = self._plan.project_path(item.path) or node_file
        defined_in, line, _ = item.location
        line = line + 1 if line is not None and defined_in.endswith(item.path.name) else 0
        test_id = f"{file}::{name.replace(self._plan.top, '')}"
        examples = checksums(getattr(item, "dtest", None))
        inline = not isinstance(item, pytest.Function)
        return {"id": test_id, "file": file, "line": line, "inline": inline, "examples": examples}

    def _status(self) -> tuple[str, str]:
        for report in self._reports:
            if report.failed:
                return "failed", _error_summary(report)
        # A skipped subtest, which has a `context`, leaves the rest of its test standing.
        whole = [report for report in self._reports if self._by_source or not hasattr(report, "context")]
        for report in whole:
            if report.skipped:
                expected = hasattr(report, "wasxfail")
                return ("expected_failure", report.wasxfail) if expected else ("skipped", _error_summary(report))
        return ("passed" if any(report.when == "call" and report.passed for report in whole) else "not_run"), ""


def _error_summary(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2]
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = [] if crash else str(report.longrepr).strip().splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return str(crash.message if crash else (errors or lines or [""])[-1])[:2000]


def _has_a_coverage_threshold(config: pytest.Config) -> bool:
    """Says whether pytest-cov may fail the run for too little coverage, which only a whole run can tell."""
    options = config.known_args_namespace
    if not getattr(options, "cov_source", None) or getattr(options, "no_cov", False):
        return False
    if options.cov_fail_under is not None:
        return bool(options.cov_fail_under)
    return bool(import_module("coverage").Coverage(config_file=options.cov_config).config.fail_under)


def _watch(
    plan: Plan, watch: dict[str, Any], compiler: Compiler, recorder: Recorder, pluginmanager: pytest.PytestPluginManager
) -> None:
    from .watching.hooks import Watcher
    from .watching.selection import Selection

    pluginmanager.register(Selection(plan, watch["test_files"]))
    try:
        pluginmanager.register(Watcher(plan, watch, compiler, recorder.identify, recorder.is_rerun))
    except Exception as error:  # the tests must still run
        plan.emit("Unwatched", why=f"the tracer could not attach: {error}")


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """This is the first hook that a plug-in gets, before any of the project's code is loaded."""
    if "ASSAY_PLAN" in os.environ:
        plan = Plan(os.environ["ASSAY_PLAN"])
        plan.hide()
        plan.divert_caches()
        imports.follow_the_copy(plan)
        watch_files(plan)
        compiler = Compiler(plan)
        recorder = Recorder(plan, compiler)
        pluginmanager.register(recorder)
        if plan.traced:
            from .tracing import Tracer

            pluginmanager.register(Tracer(plan, recorder.identify))
        if plan.watch:
            _watch(plan, plan.watch, compiler, recorder, pluginmanager)
