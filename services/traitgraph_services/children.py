"""Warm child processes. This module is light, so that one can be started first thing."""

import os
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from multiprocessing.connection import Connection
from typing import Self

import psutil

IDLE_SECONDS = 600
START_SECONDS = 600
"""The longest wait for a child, the first of which compiles the kernels."""
KEEP_BYTES = 10**9
"""A child that has grown past this is not kept for later work."""
MESSAGE_SECONDS = 10
"""How long a child may pause in the middle of a message. Then `BlockingIOError` is raised."""
# One thread each, so that a result does not depend on the worker's cores down to its last bit.
_THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def connect_to_parent() -> Connection:
    """In a child: its end of the connection. From now on it dies with its parent."""

    def die_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # the parent never writes to this, so it ends when that does
        os._exit(1)

    threading.Thread(target=die_with_parent, daemon=True).start()
    return Connection(int(sys.argv[1]))


class Child:
    """A process that runs a module, which sends `None` when ready. A fork would hang polars."""

    def __init__(self, module: str, defaults: Mapping[str, str] = {}) -> None:
        """`defaults` are for its environment."""
        ours, theirs = socket.socketpair()
        for timeout in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            ours.setsockopt(socket.SOL_SOCKET, timeout, struct.pack("ll", MESSAGE_SECONDS, 0))
        self.connection = Connection(ours.detach())
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**dict.fromkeys(_THREAD_COUNTS, "1"), **defaults, **os.environ},
                process_group=0,  # Ctrl-C is for the parent, which decides what becomes of a job
            )
        self._figures = psutil.Process(self.process.pid)
        self.idle_since = self._active_at = time.monotonic()
        self._cpu_seconds = 0.0

    def is_stopped(self) -> bool:
        """Whether a signal or a debugger holds it."""
        try:
            return self._figures.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        except psutil.Error:
            return False

    def is_frozen(self, seconds: float) -> bool:
        """Whether it has been stopped for so long, or has computed nothing for ten times as long.

        The longer time allows for a slow disk. Ask often while the child has work.
        """
        try:
            used = sum(self._figures.cpu_times()[:2])
        except psutil.Error:
            return False
        if used != self._cpu_seconds:
            self._cpu_seconds, self._active_at = used, time.monotonic()
        still = time.monotonic() - self._active_at
        return still > 10 * seconds or (still > seconds and self.is_stopped())

    def send(self, work: object) -> None:
        """Set it to work."""
        self._active_at = time.monotonic()
        self.connection.send(work)

    def memory_bytes(self) -> int:
        """Resident memory, without mapped files, which the system can drop when it must."""
        try:
            memory = self._figures.memory_info()
        except psutil.Error:
            return 0
        return int(memory.rss - getattr(memory, "shared", 0))

    def kill(self) -> int:
        """End the process, and give its exit status."""
        self.process.kill()
        with self.process:
            self.connection.close()
        return self.process.returncode


class Children:
    """The children that are starting or idle. One that is at work belongs to its supervisor."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._starting: set[Child] = set()
        self._idle: list[Child] = []
        self._any_started = False
        self._closed = False
        self._takers = 0
        self._lock = threading.Condition()

    def __enter__(self) -> Self:
        self.provide(1)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End them all, and any that is put back later."""
        with self._lock:
            self._closed = True
            for child in self._starting:
                child.process.kill()
            while self._idle:
                self._idle.pop().kill()

    def provide(self, count: int) -> None:
        """Start children until this many are idle or starting, and retire long-idle extras.

        The first starts alone, since it may have to compile the kernels that the rest will load.
        """
        with self._lock:
            self.retire(keep=1)
            count = count if self._any_started else min(count, 1)
            while len(self._idle) + len(self._starting) < count and not self._closed:
                child = Child(self._module)
                self._starting.add(child)
                threading.Thread(target=self._await_ready, args=[child], daemon=True).start()

    def retire(self, keep: int) -> None:
        """End the children that have long been idle, but for so many."""
        with self._lock:
            long_ago = time.monotonic() - IDLE_SECONDS
            while len(self._idle) > keep and self._idle[0].idle_since < long_ago:
                self._idle.pop(0).kill()

    def _await_ready(self, child: Child) -> None:
        try:
            child.connection.poll(None)
            child.connection.recv()
        except EOFError, OSError:
            child.kill()
        else:
            self._any_started = True
            self.put_back(child)
        with self._lock:
            self._starting.remove(child)

    def take(self, seconds: float, frozen_seconds: float) -> Child | None:
        """The idle child that worked last, whose caches are warmest.

        If there is none, one is started, and the first that is ready or freed in time is taken.
        """
        with self._lock:
            if not self._has_idle():
                for child in self._starting:
                    if child.is_frozen(frozen_seconds):
                        child.process.kill()
                self._takers += 1
                try:
                    self.provide(self._takers)
                    self._lock.wait_for(self._has_idle, seconds)
                finally:
                    self._takers -= 1
            return self._idle.pop() if self._idle else None

    def _has_idle(self) -> bool:
        while self._idle and (
            self._idle[-1].process.poll() is not None or self._idle[-1].is_stopped()
        ):
            self._idle.pop().kill()
        return bool(self._idle)

    def put_back(self, child: Child) -> None:
        """Keep a child for later work."""
        with self._lock:
            if self._closed:
                child.kill()
            else:
                child.idle_since = time.monotonic()
                self._idle.append(child)
                self._lock.notify()
