"""Installing a coding agent's hooks, and the skills that explain them."""

from pathlib import Path

from assay.core.errors import AssayError
from assay.hosts.settings import read_settings_file
from assay.install import servers, skills
from assay.install.hook_settings import has_own, parsed, with_hooks, without_hooks
from assay.install.paths import HostPaths
from assay.install.plan import InstallPlan

_OURS = "`assay init`"  # in the first lines of each file that is Assay's alone


def is_installed(at: HostPaths) -> bool:
    if at.host.plugin([]) is not None:
        return at.hooks.is_file() and _OURS.encode() in at.hooks.read_bytes()
    return has_own(read_settings_file(str(at.hooks)), at.host)


def install(plan: InstallPlan, at: HostPaths, program: list[str], seconds: int) -> None:
    whole = skills.shipped(at.skills) | _extras(at)
    if (plugin := at.host.plugin(program)) is not None:
        whole[at.hooks] = plugin
    else:
        plan.write(at.hooks, with_hooks(plan.text(at.hooks) or "", at.hooks, at.host, program, seconds))
    for path, text in whole.items():
        if _OURS not in (plan.text(path) or _OURS):
            raise AssayError(f"{path} is there already, and is not Assay's", "rename it; nothing was changed")
        if not plan.was_edited(path):
            plan.write(path, text)


def uninstall(plan: InstallPlan, at: HostPaths, with_skills: bool) -> list[Path]:
    """Returns the files that stay, because someone has edited them."""
    if is_installed(at):
        _take_out_hooks(plan, at)
    whole = [*_extras(at), *(skills.shipped(at.skills) if with_skills else ())]
    edited = [path for path in whole if plan.was_edited(path)]
    for path in whole:
        text = plan.text(path)
        is_ours = path not in edited and _OURS in (text or "")
        plan.take_back(path, None if is_ours else text)
    return edited


def _extras(at: HostPaths) -> dict[Path, str]:
    return {at.hooks.parent / name: text for name, text in at.host.extras().items()}


def _take_out_hooks(plan: InstallPlan, at: HostPaths) -> None:
    host = at.host
    file = at.hooks
    if host.plugin([]) is not None:
        plan.take_back(file, None)
        return
    written = plan.written(file)
    text = plan.text(file) or ""
    before = written.before if written else None
    had_own = bool(before and before.strip("\ufeff \t\r\n")) and has_own(parsed(before or "", file, host), host)
    if plan.is_untouched(file) and not had_own:
        plan.take_back(file, before)
        return
    text = without_hooks(text, file, host, before or "")
    if file in at.servers:
        text = servers.without_server(text, file, host, before or "")
    is_bare = parsed(text, file, host) in ({}, host.skeleton()) and "/" not in text
    plan.take_back(file, None if is_bare and (before is None or had_own) else text)
