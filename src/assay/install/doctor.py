"""`assay doctor` checks that the guard is really on."""

import contextlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from assay.claim_gate import capability_list
from assay.claim_gate.capabilities.registry import Registry
from assay.claim_gate.config import ClaimConfig
from assay.code_gate.config import CodeConfig
from assay.code_gate.runners.choose import choose_suite
from assay.core.errors import AssayError
from assay.guard.check_mode import FIRED
from assay.guard.effects import text_of
from assay.guard.hook_lines import call_in
from assay.hosts import HOSTS, host_named
from assay.hosts.protocol import STOP, TOOL, Host, command_of, handlers_of
from assay.hosts.settings import read_settings_file, settings_files, stop_timeout
from assay.install import servers, skills, subagents
from assay.install.abilities import abilities
from assay.install.hooks import parsed
from assay.install.paths import host_paths
from assay.install.trial import try_tests
from assay.project import process
from assay.project.config import read_config
from assay.project.network_share import is_on_a_network_share
from assay.project.process import Progress, silent
from assay.project.root import Directory, Project, choose_project, enclosing_projects
from assay.tasks.open_task import task_at
from assay.tasks.run.sandbox import find_sandbox
from assay.tasks.status import status


class SetupCheck(Struct, frozen=True):
    subject: str
    state: Literal["ok", "note", "problem"]
    message: str
    remedy: str = ""
    last_fired: datetime | None = None


class Diagnosis(Struct, frozen=True):
    ok: bool
    checks: tuple[SetupCheck, ...]


def doctor(directory: Directory, progress: Progress = silent) -> Diagnosis:
    project = choose_project(enclosing_projects(Path(directory)))
    seconds = 0.0
    try:
        with task_at(directory) as (workspace, task):
            project = workspace.project
            seconds = task.seconds if task else 0
        checks = list(_check_project(project, progress))
    except AssayError as error:
        checks = [SetupCheck("project", "problem", error.message, error.remedy)]
    if is_on_a_network_share(project.state):
        message = f"{project.state} is on a network share, where two machines at once can damage the ledger"
        checks.append(SetupCheck("ledger", "note", message, "set ASSAY_HOME to a local folder, or use PostgreSQL"))
    checks += _check_claims(project)
    hosts = list(map(host_named, HOSTS))
    hooked = [host for host in hosts if _files_with_hooks(host, project)]
    if not hooked and not any(_has_the_plugin(host, project) for host in hosts):
        checks.append(SetupCheck("hooks", "problem", "no coding agent has Assay's hooks", "assay init"))
    for host in hosts:
        checks += _check_host(host, project, seconds)
    checks += _check_servers(hooked, project)
    sandbox = find_sandbox()
    if sandbox.problem:
        checks.append(SetupCheck("assay run", "note", f"frozen files stay writable: {sandbox.problem}"))
    else:
        checks.append(SetupCheck("assay run", "ok", "bubblewrap makes frozen files read-only"))
    return Diagnosis(all(check.state != "problem" for check in checks), tuple(checks))


def _check_project(project: Project, progress: Progress) -> Iterator[SetupCheck]:
    config = read_config(project.root, CodeConfig)
    now = status(project.root)
    suite = choose_suite(config.tests, project.survey(), project.root)
    tried = try_tests(project, progress)
    trial = tried.trial
    yield SetupCheck("tests", trial.state, f"`{suite.shown}`: {trial.message}", trial.remedy)
    for ability in abilities(project, config, tried.suite, tried) if tried.suite else ():
        yield SetupCheck(ability.check, "ok" if ability.is_whole else "note", ability.message)
    if now.frozen:
        yield SetupCheck("guard", "ok", f"the tests are frozen ({now.phase})")
    elif config.guard.mode == "check":
        yield SetupCheck("guard", "ok", "every turn that changes files is checked")
    else:
        remedy = "assay freeze; or, to check every turn, assay init --mode check"
        yield SetupCheck("guard", "note", f"nothing is frozen ({now.phase}), so every edit is allowed", remedy)


def _check_claims(project: Project) -> Iterator[SetupCheck]:
    try:
        config = read_config(project.root, ClaimConfig)
    except AssayError:
        return  # already reported, as the project's problem
    for name in config.capabilities:
        try:
            capability_list.list_capabilities(project.root, name)
        except AssayError as error:
            yield SetupCheck("capability", "problem", error.message, error.remedy)
    files = skills.found_in(project.root)
    registry = Registry(config.capabilities)
    try:
        registry.check_rules(config.require)
    except AssayError as error:
        yield SetupCheck("require", "problem", error.message, error.remedy)
    faults = [fault for file in files for fault in skills.faults(file, project.root, registry)]
    yield from (SetupCheck("skills", "problem", fault.message, fault.remedy) for fault in faults)
    if files and not faults:
        yield SetupCheck("skills", "ok", f"{len(files)} checked against the registry")


def _check_servers(hosts: list[Host], project: Project) -> Iterator[SetupCheck]:
    served = [
        host.name
        for host in hosts
        if any(servers.is_registered(host_paths(host, project.root, scope)) for scope in ("project", "user"))
    ]
    if served:
        yield SetupCheck("mcp", "ok", f"the server is registered with {', '.join(served)}")
    # The server is optional, and only the subagents need it.
    expected = [host for host in hosts if subagents.is_installed(host_paths(host, project.root, "project"))]
    if missing := [host.name for host in expected if host.name not in served]:
        remedy = "assay init --with claims" + "".join(f" --host {name}" for name in missing)
        yield SetupCheck("mcp", "note", f"the server is not registered with {', '.join(missing)}", remedy)


def _check_host(host: Host, project: Project, seconds: float) -> Iterator[SetupCheck]:
    files = _files_with_hooks(host, project)
    remedy = f"assay init --host {host.name}"
    if not files and _has_the_plugin(host, project):
        yield SetupCheck(
            host.name,
            "ok",
            "Assay's plug-in is enabled",
            last_fired=_last_fired(project.state / f"{FIRED}-{host.name}-{STOP}"),
        )
        return
    if not files:
        if (project.root / host.folder).exists() or any(map(shutil.which, host.programs)):
            yield SetupCheck(host.name, "note", f"{host.title} is here, but has no hooks", remedy)
        return
    problems = list(_hook_problems(host, files[0], project.root, remedy))
    if not problems and seconds > stop_timeout(host, project.root) / 1.2:
        problems.append((f"the suite takes {seconds:.0f} s, too near the stop hook's time-out", remedy))
    fired = {kind: _last_fired(project.state / f"{FIRED}-{host.name}-{kind}") for kind in (TOOL, STOP)}
    last = max(filter(None, fired.values()), default=None)
    times = [f"{when.astimezone():%Y-%m-%d %H:%M}" if when else "never" for when in fired.values()]
    history = "last fired before a tool: {}; on a stop: {}".format(*times)
    with contextlib.suppress(AttributeError, TypeError):  # a setting of an unexpected type records no trust
        if not problems and (distrust := host.distrust(str(project.root), str(files[0]), read_settings_file)):
            # It is no fault in an agent that this user has never started, nor in hooks that have fired as they are.
            if Path(host.user_folder()).is_dir() and not (last and last.timestamp() >= files[0].stat().st_mtime):
                problems.append(distrust)
            elif not last:
                yield SetupCheck(host.name, "note", *distrust)
    yield from (SetupCheck(host.name, "problem", *problem, last) for problem in problems)
    if last or problems:
        yield SetupCheck(host.name, "note" if problems else "ok", history, last_fired=last)
    else:
        yield SetupCheck(
            host.name, "note", "installed, but it has never fired", f"start {host.title} here, and look again"
        )
    if not host.can_refuse_a_stop:
        yield SetupCheck(
            host.name, "note", f"{host.title} cannot refuse a stop", f"assay run -- {host.programs[0]} run …"
        )


def _has_the_plugin(host: Host, project: Project) -> bool:
    """The nearest settings that name it decide."""
    lists = (read_settings_file(str(file)).get("enabledPlugins") for file in settings_files(host, project.root))
    states = (
        plugins[name] for plugins in lists if isinstance(plugins, dict) for name in plugins if name.startswith("assay@")
    )
    return next(states, False) is True


def _files_with_hooks(host: Host, project: Project) -> list[Path]:
    return [file for file in settings_files(host, project.root) if f"hook {host.name}" in (text_of(str(file)) or "")]


def _hook_problems(host: Host, file: Path, root: Path, remedy: str) -> Iterator[tuple[str, str]]:
    text = file.read_text(encoding="utf-8", errors="replace")
    if host.uses_plugin:
        match = re.search(r"const PROGRAM = (\[.*\]);", text)
        programs = [json.loads(match[1]) if match else []]
    else:
        try:
            settings = parsed(text, file, host)
        except AssayError as error:
            yield error.message, error.remedy
            return
        handlers = host.installed(settings)
        if missing := [event for event, kind in host.events if kind in (TOOL, STOP) and kind not in handlers]:
            yield f"{file} has no {' or '.join(missing)} hook", remedy
            return
        entries = settings["hooks"][host.events[0][0]]
        matchers = [entry.get("matcher", "") for entry in entries if handlers[TOOL] in handlers_of(entry)]
        if not any(matcher in ("", "*", ".*") for matcher in matchers):
            yield f"a matcher in {file} shows the hook only some tools", remedy
        programs = [call_in(command_of(handler))[:-2] for handler in handlers.values()]
    for program in set(map(tuple, programs)):
        if not _runs(program, root):
            yield f"the hook's program, {shlex.join(program)}, does not run", remedy
    try:
        yield from host.obstacles(str(root), str(file), read_settings_file)
    except (AttributeError, TypeError):
        yield f"a setting of {host.title} has an unexpected type", "check its settings files"


def _runs(program: tuple[str, ...], root: Path) -> bool:
    """Starts only Assay, and merely looks for any other program: the settings may have come from a stranger."""
    if program[1:] != ("-P", "-m", "assay") and [Path(word).stem for word in program] != ["assay"]:
        return bool(program and shutil.which(program[0]))
    return process.run([*program, "--version"], root, os.environ, 30).exit_code == 0


def _last_fired(file: Path) -> datetime | None:
    return datetime.fromtimestamp(file.stat().st_mtime, UTC) if file.exists() else None
