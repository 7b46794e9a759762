"""Sharing the API's capacity among owners, and dropping work that nobody waits for."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

import anyio
from fastapi import Request
from starlette.requests import ClientDisconnect


class FairShare:
    """Threads for slow work, of which one owner can take only some, however much they ask for."""

    def __init__(self, in_all: int, for_each: int) -> None:
        self._all = anyio.CapacityLimiter(in_all)
        self._own: dict[str, anyio.Semaphore] = defaultdict(lambda: anyio.Semaphore(for_each))

    async def run[Value](self, owner: str, work: Callable[[], Value]) -> Value:
        """What `work` gives, once it has had its turn."""
        async with self._own[owner]:
            return await anyio.to_thread.run_sync(work, limiter=self._all)


async def unless_abandoned[Value](request: Request, work: Awaitable[Value]) -> Value:
    """Await the work, or cancel it when the client of a request without a body hangs up."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with anyio.CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watcher.cancel()
    raise ClientDisconnect
