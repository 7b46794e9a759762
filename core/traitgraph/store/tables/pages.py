"""A sorted table of integers on disk, any row of which can be had by reading one 4 kB page.

The file is a run of blocks, and then a footer. A block is a run of pages, and a page a run of
records of one size. A record packs its key, less its page's first key, and then each field in the
fewest bits that the block needs. docs/storage.md has the layout byte by byte.
"""

import json
import os
from collections.abc import Container, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitgraph.arrays import Integers, ranges
from traitgraph.store.tables.batches import Columns, Relay, chosen, joined, length

PAGE_BYTES = 4096
LARGEST_KEY = 2**56 - 1
"""A field of 56 bits lies within eight bytes wherever it starts."""
_BLOCK_ROWS, _FEWEST_BLOCK_ROWS = 2**19, 2**15
_WORD = np.dtype("<u8")

Bytes = NDArray[np.uint8]


class _Block(NamedTuple):
    rows: int
    key_bits: int
    fields: dict[str, tuple[int, int, int]]
    """The lowest value, step and bits of each: a value is `lowest + step * packed`."""
    record_bytes: int


class PageWriter:
    """Takes rows in the order of their keys, which may repeat. `pool` packs them."""

    def __init__(self, path: Path, pool: Executor) -> None:
        self._path, self._writing = path, Relay(pool)
        self._waiting: list[Columns] = []
        self._blocks: list[_Block] = []
        self._first_keys = [np.empty(0, np.int64)]
        self.rows = 0
        path.write_bytes(b"")

    def add(self, keys: Integers, fields: Columns) -> None:
        """A block ends with these rows, unless it would be so short as to slow the reading."""
        self._waiting += [{"key": keys} | fields] if len(keys) else []
        self.rows += len(keys)
        if sum(map(length, self._waiting)) >= _FEWEST_BLOCK_ROWS:
            self._pack_waiting()

    def finish(self) -> None:
        """Write the footer: each page's first key, the blocks as JSON, and the JSON's length."""
        self._pack_waiting()
        self._writing.finish()
        blocks = json.dumps(self._blocks).encode()
        with self._path.open("ab") as file:
            file.write(np.concatenate(self._first_keys).astype("<i8").data)
            file.write(blocks + len(blocks).to_bytes(8, "little"))

    def _pack_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            rows = waiting[0] if len(waiting) == 1 else joined(waiting)
            for start in range(0, length(rows), _BLOCK_ROWS):
                some = chosen(rows, slice(start, start + _BLOCK_ROWS))
                self._writing.hand_on(partial(_pack, some.pop("key"), some), self._write)

    def _write(self, packed: tuple[_Block, Integers, Bytes]) -> None:
        block, first_keys, pages = packed
        with self._path.open("ab") as file:
            file.write(bytes(-file.tell() % PAGE_BYTES))
            file.write(pages.data)
            if hasattr(os, "posix_fadvise"):  # starts the writing that a flush would wait for
                start = file.tell() - len(pages)
                os.posix_fadvise(file.fileno(), start, len(pages), os.POSIX_FADV_DONTNEED)
        self._blocks.append(block)
        self._first_keys.append(first_keys)


class PagedTable:
    """Reads what a `PageWriter` wrote. Rows come with their `key` and their `row` number."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with open_scattered(path) as file:
            end = file.seek(-8, os.SEEK_END)
            length = int.from_bytes(file.read(8), "little")
            blocks = json.loads(os.pread(file.fileno(), length, end - length))
            self._blocks = [_Block(*block) for block in blocks]
            pages = (-(-block.rows // (PAGE_BYTES // block.record_bytes)) for block in self._blocks)
            self._first_pages = np.array([0, *accumulate(pages)])
            self._first_rows = np.array([0, *accumulate(block.rows for block in self._blocks)])
            size = 8 * int(self._first_pages[-1])
            first_keys = os.pread(file.fileno(), size, end - length - size)
        self._first_keys = np.frombuffer(first_keys, "<i8")

    def __len__(self) -> int:
        return int(self._first_rows[-1])

    def at(self, keys: Integers) -> Columns | None:
        """The rows with any of these keys, which are ascending and distinct; None if none."""
        return self.between(keys, keys)

    def between(
        self, lowest: Integers, highest: Integers, fields: Container[str] | None = None
    ) -> Columns | None:
        """The rows in any of these closed ranges of keys, which are ascending and apart.

        They have these `fields`, by default all.
        """
        # A key that starts a page may also end the page before.
        first = np.maximum(self._first_keys.searchsorted(lowest) - 1, 0)
        after = self._first_keys.searchsorted(highest, "right")
        first[1:] = np.maximum(first[1:], after[:-1])
        found = []
        for pages in self._read(ranges(first, np.maximum(after - first, 0))):
            keys = pages.keys()
            near = slice(highest.searchsorted(keys[0]), lowest.searchsorted(keys[-1], "right"))
            starts = keys.searchsorted(lowest[near])
            slots = ranges(starts, keys.searchsorted(highest[near], "right") - starts)
            found += [pages.records(slots, keys, fields)] if len(slots) else []
        return joined(found) if len(found) > 1 else next(iter(found), None)

    def take(self, rows: Integers) -> Columns | None:
        """The rows with these numbers, which are ascending."""
        blocks = self._first_rows.searchsorted(rows, "right") - 1
        per_page = np.array([PAGE_BYTES // block.record_bytes for block in self._blocks], np.int64)
        numbers = self._first_pages[blocks] + (rows - self._first_rows[blocks]) // per_page[blocks]
        found = []
        for pages in self._read(np.unique(numbers)):
            own = rows[blocks == pages.block_number]
            page = pages.first_rows.searchsorted(own, "right") - 1
            slots = page * pages.per_page + own - pages.first_rows[page]
            found.append(pages.records(slots, pages.keys()))
        return joined(found) if found else None

    def key_ranges(self) -> list[tuple[int, int]]:
        """Closed ranges of about a block each that hold every key, for reading the whole."""
        starts = np.unique(self._first_keys[self._first_pages[:-1]]).tolist()
        return list(zip(starts, [*(key - 1 for key in starts[1:]), LARGEST_KEY], strict=False))

    def _read(self, numbers: Integers) -> Iterator[_Pages]:
        """These pages, which are ascending, a block at a time."""
        if not len(numbers):
            return
        cuts = numbers.searchsorted(self._first_pages).tolist()
        with open_scattered(self._path) as file:
            for number, block in enumerate(self._blocks):
                if len(own := numbers[cuts[number] : cuts[number + 1]]):
                    within = (own - self._first_pages[number]) * (PAGE_BYTES // block.record_bytes)
                    yield _Pages(
                        number,
                        block,
                        read_pages(file, own),
                        self._first_keys[own],
                        self._first_rows[number] + within,
                        int(block.rows - within[-1]),
                    )


class _Pages(NamedTuple):
    """Some pages of one block, in memory. A slot counts among their records."""

    block_number: int
    block: _Block
    data: Bytes
    first_keys: Integers
    first_rows: Integers
    rows_from_last_page: int

    @property
    def per_page(self) -> int:
        return PAGE_BYTES // self.block.record_bytes

    def keys(self) -> Integers:
        shape, strides = (
            (len(self.first_keys), self.per_page),
            (PAGE_BYTES, self.block.record_bytes),
        )
        keys = np.ndarray(shape, "<i8", self.data, strides=strides) & 2**self.block.key_bits - 1
        keys += self.first_keys[:, None]
        return np.ravel(keys)[: keys.size - self.per_page + self.rows_from_last_page]

    def records(
        self, slots: Integers, keys: Integers, fields: Container[str] | None = None
    ) -> Columns:
        page = slots // self.per_page
        place = slots - page * self.per_page
        starts = page * PAGE_BYTES + place * self.block.record_bytes
        columns, bit = (
            {"key": keys[slots], "row": self.first_rows[page] + place},
            self.block.key_bits,
        )
        words = np.ndarray(len(self.data) - 7, "<i8", self.data, strides=(1,))
        for name, (lowest, step, bits) in self.block.fields.items():
            start, bit = bit, bit + bits
            if fields is not None and name not in fields:
                continue
            values = words[start // 8 :][starts] if bits else np.zeros_like(slots)
            if bits:
                values >>= start % 8
                values &= 2**bits - 1
                values *= step
            values += lowest
            columns[name] = values
        return columns


def open_scattered(path: Path) -> BinaryIO:
    """Open a file of which the system should read no more than it is asked for."""
    file = path.open("rb", buffering=0)
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
    return file


def read_pages(file: BinaryIO, numbers: Integers) -> Bytes:
    """These pages, which are ascending, one after another and followed by eight spare bytes."""
    breaks = np.flatnonzero(numbers[1:] - numbers[:-1] != 1) + 1
    cuts = [0, *(breaks * PAGE_BYTES).tolist(), len(numbers) * PAGE_BYTES]
    offsets = [int(numbers[0]) * PAGE_BYTES, *(numbers[breaks] * PAGE_BYTES).tolist()]
    runs, descriptor = list(zip(offsets, cuts, cuts[1:], strict=False)), file.fileno()
    if hasattr(os, "posix_fadvise"):  # so that the disk works on all of them at once
        for offset, start, end in runs[1:]:
            os.posix_fadvise(descriptor, offset, end - start, os.POSIX_FADV_WILLNEED)
    data = np.empty(cuts[-1] + 8, np.uint8)
    view = data.data
    for offset, start, end in runs:
        os.preadv(descriptor, [view[start:end]], offset)
    return data


def _pack(keys: Integers, columns: Columns) -> tuple[_Block, Integers, Bytes]:
    """A block, the first key of each of its pages, and its bytes."""
    fields, packed = {}, []
    for name, values in columns.items():
        lowest, highest, step = int(values.min()), int(values.max()), 1
        if highest > lowest:
            step, offsets = _common_step(np.subtract(values, lowest, dtype=np.int64))
            packed.append((offsets, ((highest - lowest) // step).bit_length()))
        fields[name] = lowest, step, ((highest - lowest) // step).bit_length()
    field_bits = sum(bits for _, bits in packed)
    # The keys' bits depend on how many records a page holds, so allow for the most that it can.
    most = min(len(keys), PAGE_BYTES // (field_bits // 8 + 1))
    key_bits = max(1, int((keys[most - 1 :] - keys[: len(keys) - most + 1]).max()).bit_length())
    size = -(-(key_bits + field_bits) // 8)
    per_page = PAGE_BYTES // size
    first_keys = keys[::per_page].copy()

    words = np.zeros((size // 8 + 1, len(first_keys) * per_page), _WORD)
    words[0, : len(keys)] = keys - first_keys.repeat(per_page)[: len(keys)]
    bit = key_bits
    for offsets, bits in packed:
        word, shift = divmod(bit, 64)
        words[word, : len(keys)] |= offsets.view(np.uint64) << np.uint64(shift)
        if shift + bits > 64:
            words[word + 1, : len(keys)] = offsets >> (64 - shift)
        bit += bits
    pages = np.zeros(len(first_keys) * PAGE_BYTES, np.uint8)
    shape, record = (len(first_keys), per_page), np.dtype(f"V{size}")
    records = np.ndarray(
        shape,
        record,
        np.ascontiguousarray(words.T),
        strides=(per_page * 8 * len(words), 8 * len(words)),
    )
    np.ndarray(shape, record, pages, strides=(PAGE_BYTES, size))[...] = records
    used = (len(first_keys) - 1) * (PAGE_BYTES - per_page * size) + len(keys) * size
    return _Block(len(keys), key_bits, fields, size), first_keys, pages[:used]


def _common_step(values: Integers) -> tuple[int, Integers]:
    """The values' greatest common divisor, and them divided by it. A few mostly show it."""
    step = int(np.gcd.reduce(values[:: 1 + len(values) // 64], initial=values.max()))
    while step > 1:
        quotients = values // step
        if not len(others := values[quotients * step != values]):
            return step, quotients
        step = int(np.gcd.reduce(others[:64], initial=step))
    return 1, values
