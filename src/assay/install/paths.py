"""Says where a coding agent keeps each thing that Assay installs."""

from pathlib import Path

from msgspec import Struct

from assay.hosts.protocol import Host


class HostPaths(Struct, frozen=True):
    host: Host
    hooks: Path
    skills: Path
    subagents: Path
    servers: tuple[Path, ...]  # a new list goes in the first


def host_paths(host: Host, root: Path, scope: str) -> HostPaths:
    if scope == "user":
        servers = tuple(map(Path, host.user_servers()))
        agents = Path(host.user_folder(), "agents")
        return HostPaths(host, Path(host.user_settings()), Path(host.user_skills()), agents, servers)
    servers = tuple(root / name for name in host.servers)
    return HostPaths(host, root / host.settings, root / host.skills, root / host.subagents(), servers)
