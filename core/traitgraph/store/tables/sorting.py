"""Sorting more rows than should be held in memory."""

import os
import secrets
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from traitgraph.store.tables.batches import Columns, Relay, chosen, joined, length

RUN_BYTES = 2**24
_PIECES_IN_RUN = 32


class _Piece(NamedTuple):
    first_key: int
    offset: int
    rows: int
    written: list[str]
    """The other fields are all 0, as several are in most files."""


class Sorter:
    """Sorts rows by their `key`. What does not fit, `pool` writes to a file in `folder`."""

    def __init__(self, folder: Path, pool: Executor) -> None:
        self._writing = Relay(pool)
        self._spill = folder / f"sorting-{secrets.token_hex(4)}"
        self._pieces: list[_Piece] = []
        self._waiting: list[Columns] = []
        self._types: dict[str, np.dtype[Any]] = {}
        self._run_rows = 0

    def add(self, rows: Columns) -> None:
        if not self._types:
            self._types = {name: values.dtype for name, values in rows.items()}
            self._run_rows = RUN_BYTES // sum(kind.itemsize for kind in self._types.values())
        if length(rows):
            self._waiting.append(rows)
        if sum(map(length, self._waiting)) >= self._run_rows:
            self._writing.hand_on(partial(self._sorted_run, self._waiting), self._write)
            self._waiting = []

    def batches(self) -> Iterator[Columns]:
        """All rows in order, once. Rows with one key are in one batch."""
        self._writing.finish()
        waiting, self._waiting = self._waiting, []
        if not self._pieces:
            yield from [_sorted(joined(waiting))] if waiting else []
            return
        self._write(self._sorted_run(waiting))
        del waiting
        with self._spill.open("rb") as spill:
            self._spill.unlink()
            pieces, start, held = sorted(self._pieces), 0, self._read(spill, [], None)
            for end, following in enumerate([*pieces[1:], None], 1):
                if following and sum(piece.rows for piece in pieces[start:end]) < self._run_rows:
                    continue
                rows = _sorted(self._read(spill, pieces[start:end], held))
                # No piece that is still to be read has a lower key.
                whole = rows["key"].searchsorted(following.first_key) if following else length(rows)
                start, held = end, chosen(rows, slice(whole, None))
                yield from [chosen(rows, slice(whole))] if whole else []

    def _sorted_run(self, pieces: list[Columns]) -> list[Columns]:
        if not all(_is_sorted(piece["key"]) for piece in pieces) or any(
            before["key"][-1] > after["key"][0] for before, after in pairwise(pieces)
        ):
            # Short pieces keep the merging of runs that overlap within little memory.
            run, step = _sorted(joined(pieces)), -(-self._run_rows // _PIECES_IN_RUN)
            pieces = [chosen(run, slice(row, row + step)) for row in range(0, length(run), step)]
        return pieces

    def _write(self, pieces: list[Columns]) -> None:
        with self._spill.open("ab") as spill:
            for piece in pieces:
                written = [name for name in self._types if piece[name][0] or piece[name].any()]
                self._pieces.append(_Piece(piece["key"][0], spill.tell(), length(piece), written))
                for name in written:
                    spill.write(np.ascontiguousarray(piece[name], self._types[name]).data)

    def _read(self, spill: IO[bytes], pieces: list[_Piece], before: Columns | None) -> Columns:
        """These pieces, after the rows `before`."""
        row = length(before) if before else 0
        total = row + sum(piece.rows for piece in pieces)
        rows = {name: np.zeros(total, kind) for name, kind in self._types.items()}
        for name, values in (before or {}).items():
            rows[name][:row] = values
        for piece in pieces:
            places = [rows[name][row : row + piece.rows].data for name in piece.written]
            os.preadv(spill.fileno(), places, piece.offset)
            row += piece.rows
        return rows


def _is_sorted(keys: np.ndarray) -> bool:
    return bool((keys[1:] >= keys[:-1]).all())


def _sorted(rows: Columns) -> Columns:
    if len(rows) == 1:
        return {"key": np.sort(rows["key"])}
    return rows if _is_sorted(rows["key"]) else chosen(rows, rows["key"].argsort(kind="stable"))
