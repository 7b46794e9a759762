"""One attempt at one job: watch the child, renew the lease, and commit how it ends."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from traitgraph.errors import InputError
from traitgraph_services.background import first_line
from traitgraph_services.children import KEEP_BYTES, START_SECONDS, Child, Children
from traitgraph_services.compute.work import Crash, Outcome, Work
from traitgraph_services.database import UNREACHABLE
from traitgraph_services.jobs import attempts
from traitgraph_services.jobs.queue import Claim, renew
from traitgraph_services.jobs.states import INGEST
from traitgraph_services.logs import log
from traitgraph_services.problems import Problem, explain, problem
from traitgraph_services.service import Service

TICK_SECONDS = 0.1
RENEW_SECONDS = 0.5
"""Far more often than a lease needs, because a renewal is also how a cancellation is noticed."""

Ending = Callable[[], bool]
"""Commits the end of an attempt; False if the attempt no longer held its job."""


class Attempt:
    """Supervises a child through one claim."""

    def __init__(
        self, service: Service, held: Claim, children: Children, abandon: threading.Event
    ) -> None:
        self._service, self._held, self._children, self._abandon = service, held, children, abandon
        self._settings = service.settings
        self._log = log.bind(
            job_id=held.id, kind=held.kind, owner=held.owner, attempt=held.attempts
        )
        self._child_is_free = True
        self._started = self._renewed = time.monotonic()

    def run(self) -> None:
        """See the attempt to its end. If nothing can be committed, its lease runs out."""
        self._log.info("job_started")
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(attempts.scratch_for(self._service, self._held))
                attempts.require_room(self._service, self._held, folder)
                ending = self._compute(attempts.work_for(self._service, self._held, folder))
            except UNREACHABLE:
                ending = partial(attempts.hand_back, self._service, self._held)
            except Exception as error:
                ending = self._after(error)
            counted = self._commit(ending)
        seconds = round(time.monotonic() - self._started, 3)
        self._log.info("job_ended" if counted else "job_dropped", seconds=seconds)

    def _compute(self, work: Work) -> Ending:
        while (child := self._children.take(TICK_SECONDS, self._settings.lease_seconds)) is None:
            if ending := self._tick(work, None):
                return ending
            if time.monotonic() - self._started > START_SECONDS:
                return self._loss("no process could be started for it")
        self._child_is_free = False
        try:
            return self._watch(child, work)
        except BlockingIOError:
            return self._loss("its process froze")
        except EOFError, OSError:
            return self._death(child.kill(), work)
        finally:
            # Before the commit, so that the job which follows from it finds a warm child.
            most = min(KEEP_BYTES, self._settings.max_job_memory_bytes)
            if self._child_is_free and child.memory_bytes() < most:
                self._children.put_back(child)
            else:
                child.kill()

    def _watch(self, child: Child, work: Work) -> Ending:
        child.send(work)
        began, progress = time.monotonic(), None
        while True:
            reply: Any = child.connection.recv() if child.connection.poll(TICK_SECONDS) else None
            if overrun := self._overrun(child, time.monotonic() - began):
                return (
                    self._loss("its process froze")
                    if child.is_stopped()
                    else self._failure(overrun)
                )
            if isinstance(reply, Outcome | Problem | Crash | OSError):
                return self._ending(reply, work.folder)
            if reply is None and child.is_frozen(self._settings.lease_seconds):
                return self._loss("its process froze")
            progress = reply or progress
            if ending := self._tick(work, progress):
                return ending

    def _tick(self, work: Work, progress: dict[str, Any] | None) -> Ending | None:
        """Renew the lease when that is due. Gives an ending if the attempt must stop."""
        if self._abandon.is_set():
            return partial(attempts.hand_back, self._service, self._held)
        if time.monotonic() - self._renewed >= min(RENEW_SECONDS, self._settings.lease_seconds / 4):
            with suppress(*UNREACHABLE):  # the database may be back before the lease ends
                if not renew(self._service, self._held, progress):
                    return lambda: False
                if self._held.queue == INGEST:  # a small file may unpack to any size
                    attempts.require_room(self._service, self._held, work.folder)
            self._renewed = time.monotonic()
        return None

    def _overrun(self, child: Child, seconds: float) -> Problem | None:
        if child.memory_bytes() > self._settings.max_job_memory_bytes:
            limit = self._settings.max_job_memory_bytes
            return _out_of_memory(f"it passed the limit `job_memory_bytes` of {limit:,}")
        if seconds > self._settings.max_job_seconds:
            return problem(
                422,
                "out_of_time",
                f"The job passed the time limit `job_seconds` of {self._settings.max_job_seconds:g}"
                ". Use fewer traits, variants or resamples, or ask the operator to raise it.",
            )
        return None

    def _ending(self, reply: Outcome | Problem | Crash | OSError, folder: Path) -> Ending:
        if isinstance(reply, OSError):
            return self._after(reply)
        if not self._service.storage.is_present():  # whatever the child says, it could not read
            return self._after(OSError("The data folder is missing."))
        if isinstance(reply, Crash):
            if reply.out_of_memory:
                return self._failure(_out_of_memory("the worker's machine had no more"))
            return self._failure(self._internal(reply.traceback))
        self._child_is_free = True
        if isinstance(reply, Problem):
            return self._failure(reply)
        return partial(attempts.succeed, self._service, self._held, reply, folder)

    def _death(self, status: int, work: Work) -> Ending:
        if status in (-signal.SIGABRT, -signal.SIGSEGV):
            from traitgraph.io.text.parquet import crash_refusal  # loads polars

            if refusal := crash_refusal(work.files.values()):
                return self._after(refusal)
        how = f"ended by {signal.Signals(-status).name}" if status < 0 else f"ended ({status})"
        if status == -signal.SIGKILL:
            how += ", most likely because its machine ran out of memory"
        return self._loss(f"its process {how}")

    def _loss(self, how: str) -> Ending:
        self._log.warning("child_lost", how=how)
        return partial(attempts.lose, self._service, self._held, how)

    def _after(self, error: Exception) -> Ending:
        """The ending for an exception, such as for an input that was deleted a moment ago."""
        if found := explain(error):
            return self._failure(found)
        if isinstance(error, OSError):
            self._log.warning("storage_failed", error=first_line(error))
            return partial(attempts.await_storage, self._service, self._held)
        return self._failure(self._internal(repr(error)))

    def _internal(self, traceback: str) -> Problem:
        self._log.error("job_crashed", exception=traceback)
        return problem(
            500,
            "internal_error",
            "The job met a fault in traitgraph, not in your input. The operator finds the details "
            f"in the log under {self._held.id}; please report them.",
        )

    def _failure(self, error: Problem) -> Ending:
        self._log.warning("job_failed", code=error.code)
        return partial(attempts.fail, self._service, self._held, error)

    def _commit(self, ending: Ending) -> bool:
        """Wait out a restart of the database rather than lose finished work."""
        deadline = time.monotonic() + 10 * self._settings.lease_seconds
        while True:
            try:
                return ending()
            except (InputError, OSError) as error:
                ending = self._after(error)
            except UNREACHABLE as error:
                self._log.warning("commit_failed", error=first_line(error))
                if full := explain(error):  # a failure takes less room than a result
                    ending = self._failure(full)
                if time.monotonic() > deadline or self._abandon.wait(0.5):
                    return False


def _out_of_memory(how: str) -> Problem:
    return problem(
        422,
        "out_of_memory",
        f"The job ran out of memory: {how}. Use fewer traits or variants, or ask the operator "
        "for more.",
    )
