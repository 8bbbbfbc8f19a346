"""Tells whether a folder is on a network file system, where SQLite's write-ahead log is not safe."""

import re
from pathlib import Path

_MOUNTS = Path("/proc/self/mounts")
_SHARED = re.compile(
    r"nfs\d?|cifs|smb\w*|9p|afs|ceph|lustre|gpfs|vboxsf|virtiofs|fuse\.(?:sshfs|glusterfs|rclone|s3fs)"
)


def is_on_a_network_share(folder: Path) -> bool:
    """It knows Linux's mounts and Windows' shares. On macOS it finds none."""
    folder = folder.resolve()
    if not _MOUNTS.exists():
        return folder.drive.startswith("\\\\")
    kinds = {}
    for line in _MOUNTS.read_text(encoding="utf-8", errors="replace").splitlines():
        _, place, kind, *_ = line.split(" ")
        kinds[Path(re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), place))] = kind
    nearest = next((place for place in (folder, *folder.parents) if place in kinds), None)
    return nearest is not None and _SHARED.fullmatch(kinds[nearest]) is not None
