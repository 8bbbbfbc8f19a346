"""What an agent has not yet been told of the list: people's answers, and what waits for them."""

from pathlib import Path

from assay.guard.news import announce, news_file
from assay.guard.state_folders import write_atomically
from assay.judge.workspace import workspace_at
from assay.ledger.stores import database_url
from assay.project.root import Directory
from assay.tasks.inbox.item import InboxItem
from assay.tasks.inbox.local import is_here, read_inbox
from assay.tasks.team.exchange import Exchange

_MOST = 10


def take_news(directory: Directory) -> list[InboxItem]:
    """Returns each item once while it waits, and once for each answer."""
    exchange = Exchange(directory)
    exchange.fetch_answers()
    with workspace_at(directory) as workspace:
        state = str(workspace.project.state)
        worktree = str(workspace.project.worktree)
        flag = Path(news_file(state, worktree))
        flag.unlink(missing_ok=True)
        inbox = read_inbox(workspace)
        items = [item for item in (*inbox.answered, *inbox.items) if is_here(item, workspace)]
    if (exchange.is_on or database_url()) and any(item.answer is None for item in items):
        announce(state, worktree)  # an answer on another machine leaves no file here
    record = flag.with_suffix(".told")
    told = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.exists() else []
    lines = [ascii((item.id, item.answer)) for item in items]
    write_atomically(str(record), "\n".join(lines).encode())
    return [item for item, line in zip(items, lines, strict=True) if line not in told][:_MOST]
