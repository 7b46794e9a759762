"""Batches of rows, as one array for each field, and work on them in a few threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
