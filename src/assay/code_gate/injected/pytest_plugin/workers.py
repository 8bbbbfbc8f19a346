"""Under pytest-xdist, each worker reports its own tests, and then runs its own canaries and probe."""

from __future__ import annotations

import pytest


def name_of(config: pytest.Config) -> str:
    """Returns an empty string outside a worker."""
    return str(getattr(config, "workerinput", {}).get("workerid", ""))


def speaks_for_all(config: pytest.Config) -> bool:
    """Every worker collects every test, so only the first reports the collection."""
    return name_of(config) in ("", "gw0")


def run_from(session: pytest.Session, start: int) -> None:
    """Runs the items from `start` on, hidden from the controller, which did not hand them out."""
    manager = session.config.pluginmanager
    links = [plugin for plugin in manager.get_plugins() if type(plugin).__name__ == "WorkerInteractor"]
    for link in links:
        manager.unregister(link)
    try:
        index = start
        while index < len(session.items):
            following = session.items[index + 1] if index + 1 < len(session.items) else None
            session.config.hook.pytest_runtest_protocol(item=session.items[index], nextitem=following)
            index += 1
    finally:
        for link in links:
            manager.register(link)
