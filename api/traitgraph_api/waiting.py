"""Waiting for things to change without holding a thread, and reading jobs for many at once."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress

from traitgraph_services.jobs.status import JobView, find_jobs
from traitgraph_services.problems import not_found
from traitgraph_services.service import Service
from traitgraph_services.signals import Signals

POLL_SECONDS = 0.5
"""How late a change is seen if its signal is lost."""


class Waits:
    """The requests that are waiting."""

    def __init__(self, signals: Signals) -> None:
        self._signals = signals
        self._closing = False

    def close(self) -> None:
        """End every wait now."""
        self._closing = True
        self._signals.wake_all()

    async def watch[State](
        self, topic: str, read: Callable[[], Awaitable[State]], seconds: float
    ) -> AsyncGenerator[State]:
        """What `read` gives now, and again whenever it may have changed, for so long."""
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        deadline = loop.time() + seconds

        def listener() -> None:
            loop.call_soon_threadsafe(changed.set)

        # Listening begins before the first read, so no change can fall between the two.
        with self._signals.listening(topic, listener):
            while True:
                changed.clear()
                yield await read()
                remaining = deadline - loop.time()
                if remaining <= 0 or self._closing:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(remaining, POLL_SECONDS)):
                        await changed.wait()

    async def until[State](
        self,
        topic: str,
        read: Callable[[], Awaitable[State]],
        is_finished: Callable[[State], bool],
        seconds: float,
    ) -> State:
        """What `read` gives once it is finished, or when the time is up."""
        if not seconds:
            return await read()
        async with aclosing(self.watch(topic, read, seconds)) as states:
            async for state in states:
                if is_finished(state):
                    break
        return state


class JobReader:
    """Reads jobs' statuses. All who ask while one query runs share the next one."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._asked: list[tuple[tuple[str, str], asyncio.Future[JobView | None]]] = []
        self._reading: asyncio.Task[None] | None = None

    async def get(self, owner: str, job_id: str) -> JobView:
        """One of the owner's jobs, as it is at some moment after this call."""
        answer: asyncio.Future[JobView | None] = asyncio.get_running_loop().create_future()
        self._asked.append(((owner, job_id), answer))
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        if (job := await answer) is None:
            raise not_found("job", job_id)
        return job

    async def _read(self) -> None:
        while self._asked:
            asked, self._asked = self._asked[:1000], self._asked[1000:]
            try:
                found = await asyncio.to_thread(find_jobs, self._service, [key for key, _ in asked])
            except Exception as error:
                for _, answer in asked:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for key, answer in asked:
                    if not answer.done():
                        answer.set_result(found.get(key))
