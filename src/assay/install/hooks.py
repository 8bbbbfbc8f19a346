"""Installs a coding agent's hooks and the skills that explain them, and removes them."""

from pathlib import Path

from assay.core.errors import AssayError
from assay.hosts.settings import read_settings_file
from assay.install import servers, skills
from assay.install.hook_settings import has_own, parsed, with_hooks, without_hooks
from assay.install.paths import HostPaths
from assay.install.plan import InstallPlan

_OURS = "`assay init`"  # in the first lines of each file that is Assay's alone


def is_installed(paths: HostPaths) -> bool:
    if paths.host.uses_plugin:
        return paths.hooks.is_file() and _OURS.encode() in paths.hooks.read_bytes()
    return has_own(read_settings_file(str(paths.hooks)), paths.host)


def install(plan: InstallPlan, paths: HostPaths, program: list[str], seconds: int) -> None:
    files = skills.shipped(paths.skills) | _extras(paths)
    if paths.host.uses_plugin:
        files[paths.hooks] = paths.host.plugin(program)
    else:
        plan.write(paths.hooks, with_hooks(plan.text(paths.hooks) or "", paths.hooks, paths.host, program, seconds))
    for path, text in files.items():
        if _OURS not in (plan.text(path) or _OURS):
            raise AssayError(f"{path} is there already, and is not Assay's", "rename it; nothing was changed")
        if not plan.was_edited(path):
            plan.write(path, text)


def uninstall(plan: InstallPlan, paths: HostPaths, with_skills: bool) -> list[Path]:
    """Returns the files that stay, because someone has edited them."""
    if is_installed(paths):
        _remove_hooks(plan, paths)
    files = [*_extras(paths), *(skills.shipped(paths.skills) if with_skills else ())]
    edited = [path for path in files if plan.was_edited(path)]
    for path in files:
        text = plan.text(path)
        is_ours = path not in edited and _OURS in (text or "")
        plan.take_back(path, None if is_ours else text)
    return edited


def _extras(paths: HostPaths) -> dict[Path, str]:
    return {paths.hooks.parent / name: text for name, text in paths.host.extras().items()}


def _remove_hooks(plan: InstallPlan, paths: HostPaths) -> None:
    host = paths.host
    file = paths.hooks
    if host.uses_plugin:
        plan.take_back(file, None)
        return
    written = plan.written(file)
    text = plan.text(file) or ""
    before = written.before if written else None
    had_own = has_own(parsed(before or "", file, host), host)
    if plan.is_untouched(file) and not had_own:
        plan.take_back(file, before)
        return
    text = without_hooks(text, file, host, before or "")
    if file in paths.servers:
        text = servers.without_server(text, file, host, before or "")
    is_bare = parsed(text, file, host) in ({}, host.skeleton()) and "/" not in text
    plan.take_back(file, None if is_bare and (before is None or had_own) else text)
