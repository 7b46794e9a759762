"""Finding a stored variant by its name or position, in a panel. Datasets hash names alike.

An index is a sorted array of hash << 32 | row. The hashes are the same in every release.
"""

import zlib
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from traitgraph.arrays import Integers, spans
from traitgraph.io.text.cleaning import all_bytes, distinct

Hashes = NDArray[np.uint64]

ROW_BITS = np.uint64(32)
ROW_MASK = np.uint64(2**32 - 1)
_NAME_BYTES = 48
_MASKS = np.array([2 ** (8 * length) - 1 for length in range(9)], np.uint64)


def index_entries(hashes: Hashes, rows: NDArray[Any]) -> Hashes:
    """What an index holds for these rows, before it is sorted."""
    return np.asarray(hashes << ROW_BITS | rows.astype(np.uint64, copy=False))


def look_up(index: NDArray[Any], hashes: Hashes) -> tuple[Integers, Integers]:
    """Every (i, row) such that the row has `hashes[i]`. The index may be signed or not."""
    lowest = hashes << ROW_BITS
    first = index.searchsorted(lowest.view(index.dtype))
    asked, slots = spans(first, index.searchsorted((lowest | ROW_MASK).view(index.dtype), "right"))
    return asked, (index[slots].view(np.uint64) & ROW_MASK).astype(np.int64)


def position_hashes(chrom: pl.Series, pos: pl.Series) -> Hashes:
    """A 32-bit hash of each position; neither series has nulls."""
    names = distinct(chrom)
    codes = np.array([zlib.crc32(name.encode()) << 32 for name in names], np.uint64)
    keys = pos.to_numpy().astype(np.uint64)
    keys |= codes[0] if len(names) == 1 else codes[chrom.cast(pl.Enum(names)).to_physical()]
    return mixed(keys) >> np.uint64(32)


def name_hashes(names: pl.Series) -> Hashes:
    """A 32-bit hash of each name, none of them null: of its length, first 48 and last 8 bytes."""
    lengths = names.str.len_bytes().to_numpy().astype(np.int64)
    data = all_bytes(names) + bytes(_NAME_BYTES + 8)
    words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    starts, hashes = np.cumsum(lengths) - lengths, lengths.astype(np.uint64)
    for offset in range(0, min(int(lengths.max(initial=0)), _NAME_BYTES), 8):
        rows = slice(None) if offset < lengths.min() else np.flatnonzero(lengths > offset)
        word = words[offset:][starts[rows]] & _MASKS.take(lengths[rows] - offset, mode="clip")
        hashes[rows] = mixed(hashes[rows]) ^ word
    long = np.flatnonzero(lengths > _NAME_BYTES)
    hashes[long] = mixed(hashes[long]) ^ words[starts[long] + lengths[long] - 8]
    return mixed(hashes) >> np.uint64(32)


def mixed(keys: Hashes) -> Hashes:
    """SplitMix64's finaliser, in place."""
    keys ^= keys >> np.uint64(30)
    keys *= np.uint64(0xBF58476D1CE4E5B9)
    keys ^= keys >> np.uint64(27)
    keys *= np.uint64(0x94D049BB133111EB)
    keys ^= keys >> np.uint64(31)
    return keys
