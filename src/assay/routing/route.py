"""`assay route` sends a task to an agent, with the context that it needs."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from assay.claim_gate.agents.roster import Agent, roster
from assay.claim_gate.config import ClaimConfig
from assay.core.errors import AssayError
from assay.judge.workspace import workspace_at
from assay.ledger.blobs import redact
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.project.config import read_config
from assay.project.root import Directory
from assay.routing.context_pack import TITLE, ContextPack, build_pack
from assay.routing.named_files import given_paths, mentioned_paths
from assay.routing.related_decisions import related_decisions
from assay.routing.router import AgentChoice, choose

MAX_TASK = 10_000  # characters


class Route(AgentChoice, frozen=True, kw_only=True):
    """A route says which agent takes a task, on what terms, and why."""

    id: str  # of its ledger entry
    task: str
    named: tuple[str, ...] = ()  # the files and folders that the task concerns
    pack: ContextPack | None = None


def route(
    task: str, directory: Directory = ".", *, paths: Sequence[Directory] = (), pack: Directory | bool | None = None
) -> Route:
    """Chooses an agent and records that. `pack` is a file for the context, or True to keep it with the ledger."""
    if not task.strip():
        raise AssayError("the task is empty", 'say what is to be done: assay route "review the login change"')
    if len(task) > MAX_TASK:
        raise AssayError(
            f"the task has {len(task):,} characters, and the limit is {MAX_TASK:,}",
            "state it briefly, and give the detail in a file with --path",
        )
    task = redact(task).encode(errors="replace").decode()
    with workspace_at(directory) as workspace:
        project = workspace.project
        start = Path(directory).resolve()
        config = read_config(project.root, ClaimConfig)
        agents = roster(config.agents)
        given = given_paths(project.root, start, [os.fspath(path) for path in paths])
        mentioned, missed = mentioned_paths(project, start, task)
        named = tuple(dict.fromkeys((*given, *mentioned)))
        choice = choose(task, named, agents, config.models, config.domain)
        chosen = Route(**structs.asdict(choice), id=new_id(), task=task, named=named)
        context_pack = None
        if pack:
            reader = agents[choice.lead] if choice.lead else Agent(name="any agent")
            decisions = related_decisions(workspace.ledger, project.folder, task, named)
            context_pack = build_pack(project, reader, task, named, missed, decisions)
            file = project.state / "packs" / f"{chosen.id}.md" if pack is True else start / Path(pack).expanduser()
            context_pack = structs.replace(context_pack, file=_write_pack(file, context_pack.text))
        # The files' text stays out of the ledger, from which it could never be erased.
        recorded = structs.replace(chosen, pack=context_pack and structs.replace(context_pack, text=""))
        summary = f"{chosen.lead or 'no rule fits'}: {' '.join(task.split())[:200]}"
        with workspace.transaction() as transaction:
            transaction.append(EntryKind.ROUTE, summary, recorded, id=chosen.id, key=chosen.lead or "")
    return structs.replace(chosen, pack=context_pack)


def _write_pack(file: Path, text: str) -> str:
    try:
        if os.path.lexists(file) and not _is_replaceable(file):
            raise AssayError(f"{file} exists and is not a context pack", "name another file; to include it, use --path")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise AssayError(f"cannot write {file}: {error.strerror}", "name another file") from None
    return str(file)


def _is_replaceable(file: Path) -> bool:
    """--pack is easily typed for --path, and that must not overwrite a source file."""
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(TITLE)) in (TITLE.encode(), b"")
