"""Batches of rows, as one array for each field, and work on them in a few threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]

# More threads would wait for the one that decompresses, and hold more chunks in memory.
_MOST_THREADS = 3


def length(rows: Columns) -> int:
    """How many rows there are."""
    return len(rows["key"])


def chosen(rows: Columns, which: NDArray[Any] | slice) -> Columns:
    """The rows that a mask, a slice or row numbers pick."""
    if isinstance(which, np.ndarray) and which.dtype == bool:
        if which.all():
            return rows
        which = np.flatnonzero(which)
    return {name: values[which] for name, values in rows.items()}


def joined(parts: Sequence[Columns]) -> Columns:
    """These rows one after another, in new arrays."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def thread_count() -> int:
    """How many threads work on one file."""
    return min(pl.thread_pool_size(), _MOST_THREADS)


def in_order[Item, Outcome](
    pool: ThreadPoolExecutor, work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[Outcome]:
    """Like `pool.map`, but it takes only a few items ahead of the outcomes."""
    running: deque[Future[Outcome]] = deque()
    for item in items:
        running.append(pool.submit(work, item))
        if len(running) > thread_count():
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


class Relay:
    """Has a pool prepare things side by side, and write them in the order that they came."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self._running: deque[Future[None]] = deque()

    def hand_on[Made](self, prepare: Callable[[], Made], write: Callable[[Made], None]) -> None:
        """Waits if two are under way already."""
        self.finish(but=1)
        earlier = list(self._running)

        def run() -> None:
            made = prepare()
            while earlier:  # a pool starts its work in order, so this has begun
                earlier.pop().result()
            write(made)

        self._running.append(self._pool.submit(run))

    def finish(self, but: int = 0) -> None:
        """Wait until all is written, and raise what went wrong."""
        while len(self._running) > but:
            self._running.popleft().result()
