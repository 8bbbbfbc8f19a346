"""A real `assay server start`, and the people and agents who talk to it."""

import asyncio
import json
import re
import subprocess
import sys

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


class RunningServer:
    def __init__(self, repo, *arguments):
        self.repo = repo
        self._log = repo.root.parent / "server.log"
        command = [
            sys.executable,
            "-P",
            "-m",
            "assay",
            "server",
            "start",
            "--port",
            "0",
            "--json",
            *map(str, arguments),
        ]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=repo.root, stdout=subprocess.PIPE, stderr=log, text=True)
        ready = self.process.stdout.readline()
        assert ready, self.log
        self.url, self.links = json.loads(ready).values()
        self.link = next(iter(self.links.values()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert self.process.returncode == 0
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def token(self, *arguments):
        return self.repo.assay("server", "token", "create", "--json", *arguments).json["token"]

    def client(self, token=None):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

    def person(self, token=None):
        """A client that has signed in."""
        client = self.client()
        assert client.get(f"/signin?token={token}" if token else self.link).status_code == 303
        return client

    def tool(self, token, name, /, **arguments):
        """Through the SDK's own client."""

        async def call():
            http = httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
            async with http, Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as client:
                return await client.call_tool(name, arguments)

        return asyncio.run(call())


def csrf_in(page):
    return re.search(r'name="csrf" value="(\w+)"', page.text)[1]


def escalating(conflict="Ship it?", statement="It is ready.", **claim):
    """A case that waits for a person."""
    filed = {"id": "a", "type": "delivery", "statement": statement, "requested_action": "proceed"}
    return {
        "conflict": conflict,
        "triggers": ["production_release"],
        "claims": [filed | {"owner_agent": "mason"} | claim],
    }
