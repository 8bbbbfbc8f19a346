"""A file tells the hook before a prompt that there may be news for the agent. Without it, the hook opens no ledger."""

import os
import zlib


def news_file(state: str, worktree: str) -> str:
    return os.path.join(state, "news", f"{zlib.crc32(ascii(worktree).encode()):08x}")


def announce(state: str, worktree: str) -> None:
    try:
        os.makedirs(os.path.dirname(file := news_file(state, worktree)), mode=0o700, exist_ok=True)
        with open(file, "ab"):
            return
    except OSError:
        return  # `assay status` still has the news
