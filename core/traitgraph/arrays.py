"""Array types, runs of indices, and the one way that kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Integers:
    """start, start + 1, ... for each start, as many as its length."""
    places: Integers = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    places += np.arange(len(places))
    return places


def spans(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every (i, x) with `starts[i] <= x < stops[i]`, as two arrays."""
    lengths = stops - starts
    return np.arange(len(starts)).repeat(lengths), ranges(starts, lengths)


def is_among(values: Integers, ascending: Integers) -> Booleans:
    """`np.isin` for sorted numbers to look among, in a fraction of its time."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    return np.asarray(ascending.take(ascending.searchsorted(values), mode="clip") == values)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with numba on its first call, and keep the code on disk."""
    import numba

    # numba unpickles a cache file before it checks the file's date, which fails after an upgrade
    # has moved a type. The file is named after the function, so each source gets its own.
    source = Path(function.__code__.co_filename).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(source):08x}"
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no cache folder is writable, as in a read-only container
        return cast(Function, numba.njit(**options)(function))
