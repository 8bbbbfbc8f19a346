"""Checks the bearer tokens of requests that arrive together with one read of the store."""

import asyncio

from starlette.concurrency import run_in_threadpool

from assay.server.tokens import Token, Tokens


class TokenChecks:
    """Nothing is remembered. A request's read begins after it has arrived, so a revocation counts at once."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._waiting: list[tuple[str, asyncio.Future[Token | None]]] = []
        self._reading: asyncio.Task[None] | None = None

    async def authenticate(self, secret: str) -> Token | None:
        answer: asyncio.Future[Token | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((secret, answer))
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        return await answer

    async def _read(self) -> None:
        while asked := self._waiting:
            self._waiting = []
            try:
                tokens = await run_in_threadpool(self._tokens.authenticate_all, {secret for secret, _ in asked})
            except Exception as error:  # each request reports it
                for _, answer in asked:
                    if not answer.done():
                        answer.set_exception(error)
                continue
            for secret, answer in asked:
                if not answer.done():
                    answer.set_result(tokens.get(secret))
