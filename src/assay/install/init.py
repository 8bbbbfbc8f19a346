"""`assay init` installs the configuration, hooks, skills, MCP server and subagents, and removes them."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import tomlkit
from msgspec import Struct, structs

from assay.claim_gate.agents.roster import roster
from assay.claim_gate.config import ClaimConfig
from assay.code_gate.config import CodeConfig
from assay.code_gate.runners.choose import choose_suite
from assay.core.digest import short_id
from assay.core.errors import AssayError, RefusedError
from assay.core.wording import listed
from assay.guard.check_mode import FIRED
from assay.guard.supervision import refuse_under_run
from assay.hosts import HOSTS, host_named
from assay.hosts.protocol import Host
from assay.install import hooks, servers, skills, subagents
from assay.install.hooks import own_program, stop_seconds
from assay.install.paths import HostPaths, host_paths
from assay.install.plan import InstallPlan
from assay.install.trial import Trial, try_tests
from assay.project.config import CONFIG_FILE, read_config
from assay.project.process import Progress
from assay.project.root import Directory, Project
from assay.routing.domain import suggested_domain
from assay.tasks.freeze import seal_installed
from assay.tasks.open_task import open_task_at, task_at
from assay.tasks.status import status

_BOM = "\ufeff"
_TEMPLATE = Path(__file__).with_name(CONFIG_FILE)


class Installation(Struct, frozen=True, kw_only=True):
    hosts: tuple[str, ...]
    written: tuple[str, ...]
    removed: tuple[str, ...]
    subagents: tuple[str, ...] = ()  # those of the files above that are subagents
    mode: str | None = None
    runner: str | None = None
    tests: Trial | None = None
    notes: tuple[str, ...] = ()


def init(
    directory: Directory, names: Sequence[str], scope: str, mode: str | None, gates: Sequence[str], progress: Progress
) -> Installation:
    """Installs the files, and then tries the tests of a project that it has set up."""
    installation = install_files(directory, names, scope, mode, gates)
    if scope == "user" and not mode:
        return installation
    with task_at(directory) as (workspace, _):
        project = workspace.project
    return structs.replace(installation, tests=try_tests(project, progress).trial)


def install_files(
    directory: Directory, names: Sequence[str], scope: str, mode: str | None, gates: Sequence[str]
) -> Installation:
    """`gates` names what to add to the code gate. What an earlier `init` added stays, and is updated."""
    refuse_under_run(directory)
    gates = tuple(skills.OPTIONAL) if "all" in gates else gates
    with task_at(directory) as (workspace, task):
        project = workspace.project
    config = read_config(project.root, CodeConfig)
    notes = []
    if mode == "check" and project.repository is None:
        raise AssayError("check mode needs a git repository", "run git init; or use --mode freeze")
    try:
        command = choose_suite(config.tests, project.survey(), project.root).shown
    except AssayError:
        command = None  # the trial says why
    hosts = [host_named(name) for name in (HOSTS if "all" in names else dict.fromkeys(names))]
    hosts = hosts or [host for host in map(host_named, HOSTS) if _is_used(host, project)]
    if not hosts:
        notes.append(f"found no coding agent, so no hook was installed: name one with --host {'|'.join(HOSTS)}")
    plans = _plans(project, scope)
    if (domain := None if config.domain else suggested_domain(project.root)) and "claims" in gates:
        notes.append(f'{domain[1]}: for its agents, set domain = "{domain[0]}" in {CONFIG_FILE} and run this again')
    if scope == "project" or mode:
        _configure(plans[0], project, command, mode, domain[0] if domain else None)
    seconds = stop_seconds(task.seconds if task else 0, config.tests.timeout)
    agents = [
        agent
        for agent in roster(read_config(project.root, ClaimConfig).agents).values()
        if agent.domain in ("", config.domain)
    ]
    targets = [host_paths(host, project.root, scope) for host in hosts]
    program = own_program()
    user_servers = []
    user_agents = []
    for paths in targets:
        hooks.install(plans[-1], paths, program, seconds, gates)
        if gates or servers.is_installed(paths):
            user_servers += servers.register(plans[-1], paths, program, seconds)
        if "claims" in gates or subagents.is_installed(paths):
            user_agents += subagents.install(plans[-1], paths, agents, program, seconds)
    notes += _kept_note(
        project, "`assay mcp` was not added, so as to leave your own servers as they are in", user_servers
    )
    notes += _kept_note(project, "your own subagents stay:", user_agents)
    edited = status(directory).changed if task and task.is_open else None
    for plan in plans:
        plan.carry_out()
    _keep_out_of_git(project)
    if edited is not None:
        installed = (
            file.relative_to(project.root).as_posix() for file in plans[0].changes if file.is_relative_to(project.root)
        )
        with open_task_at(directory) as open_task:
            seal_installed(open_task, [path for path in installed if path not in edited])
    if not mode and not project.repository:
        notes.append("check mode needs a git repository: run git init, and then this again")
    mode = read_config(project.root, CodeConfig).guard.mode
    return structs.replace(_summary(project, targets, plans, notes), mode=mode, runner=command)


def remove(directory: Directory, names: Sequence[str], scope: str) -> Installation:
    with task_at(directory) as (workspace, task):
        project = workspace.project
    if task and task.is_open:
        raise RefusedError("a task is open, and its hooks are frozen", 'end it first: assay unfreeze --reason "…"')
    plan = _plans(project, scope)[-1]
    everywhere = [host_paths(host_named(name), project.root, scope) for name in HOSTS]
    present = [paths for paths in everywhere if _is_installed(paths)]
    going = [paths for paths in present if not names or "all" in names or paths.host.name in names]
    staying = [paths for paths in present if paths not in going]
    edited = []
    for paths in going:
        edited += hooks.uninstall(plan, paths, with_skills=all(other.skills != paths.skills for other in staying))
        servers.unregister(plan, paths, staying)
        edited += subagents.uninstall(plan, paths)
    notes = _kept_note(project, "what has been edited since stays:", edited)
    if not staying and (written := plan.written(config := project.root / CONFIG_FILE)):
        notes += [] if plan.is_untouched(config) else [f"{CONFIG_FILE} has been edited since, so it stays"]
        plan.take_back(config, written.before if plan.is_untouched(config) else plan.text(config))
    if not (staying or project.repository or workspace.ledger.exists()):
        for file in (project.state / ".gitignore", *project.state.glob(f"{FIRED}-*")):
            file.unlink(missing_ok=True)
    plan.carry_out()
    return _summary(project, going, [plan], notes)


def _is_installed(paths: HostPaths) -> bool:
    return hooks.is_installed(paths) or subagents.is_installed(paths)


def _is_used(host: Host, project: Project) -> bool:
    """Says whether the project has files for this coding agent, or the user has it."""
    signs = (host.folder, os.path.dirname(host.settings), *host.signs)
    is_in_project = any((project.worktree / sign).exists() for sign in signs)
    return is_in_project or os.path.isdir(host.user_folder()) or any(map(shutil.which, host.programs))


def _plans(project: Project, scope: str) -> list[InstallPlan]:
    """Returns the project's plan, and then the user's if that is the scope."""
    user_record = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "assay/installed.json")
    record = project.state / f"installed-{short_id(project.place)}.json"
    return [InstallPlan(project.root, record), *([InstallPlan(Path.home(), user_record)] if scope == "user" else [])]


def _configure(plan: InstallPlan, project: Project, command: str | None, mode: str | None, domain: str | None) -> None:
    """With no `mode` given, a mode that the file names stays. Otherwise it is check mode, wherever that can work."""
    file = project.root / CONFIG_FILE
    text = plan.text(file)
    document = tomlkit.parse((text or "").removeprefix(_BOM))
    named = document.get("guard", {}).get("mode")
    mode = mode or named or ("check" if project.repository else None)
    if text is None:
        template = _TEMPLATE.read_text(encoding="utf-8")
        example = '# command = "…"\n# report = "junit.xml"'
        line = f"# command = {tomlkit.string(command).as_string()}   # detected" if command else example
        suggestion = f'\n# domain = "{domain}"   # suggested: it brings in that field\'s agents\n' if domain else ""
        setting = f'mode = "{mode}"' if mode else '# mode = "freeze"'
        plan.write(file, template.format(command=line, mode=setting, domain=suggestion))
    elif mode != named:
        document.setdefault("guard", {})["mode"] = mode
        plan.write(file, (_BOM if text.startswith(_BOM) else "") + tomlkit.dumps(document))


def _keep_out_of_git(project: Project) -> None:
    project.protect_state()
    with contextlib.suppress(FileNotFoundError):
        (project.state / ".gitignore").write_text("*\n")


def _shown(project: Project, file: Path) -> str:
    return (file.relative_to(project.root) if file.is_relative_to(project.root) else file).as_posix()


def _kept_note(project: Project, why: str, files: list[Path]) -> list[str]:
    return [f"{why} {listed([_shown(project, file) for file in dict.fromkeys(files)], most=6)}"] if files else []


def _summary(project: Project, targets: list[HostPaths], plans: list[InstallPlan], notes: list[str]) -> Installation:
    changes = [(_shown(project, file), text) for plan in plans for file, text in plan.changes.items()]
    folders = {paths.subagents for paths in targets}
    return Installation(
        hosts=tuple(paths.host.name for paths in targets),
        subagents=tuple(_shown(project, file) for file in plans[-1].changes if file.parent in folders),
        written=tuple(name for name, text in changes if text is not None),
        removed=tuple(name for name, text in changes if text is None),
        notes=tuple(notes),
    )
