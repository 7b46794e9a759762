"""What one file gave: its traits' statistics, at variants that a shared list or its own holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from compression import zstd
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from traitgraph.arrays import Floats, Integers
from traitgraph.store.manifest import read_manifest
from traitgraph.store.tables import decimals, labels
from traitgraph.store.tables.batches import Columns, chosen
from traitgraph.store.tables.keys import TRAIT_SHIFT
from traitgraph.store.tables.pages import PagedTable
from traitgraph.store.tables.variant_list import Found, VariantList

STRONG_NEG_LOG10_P = 3.0
"""The rows from here up are stored again together, so that finding them needs no scan."""
OWN_LIST = "variants"
_FRAME_ROWS = 2**17
_WITHIN_TRAIT = 2**TRAIT_SHIFT - 1

Side = Literal["lent", "own"]


class Rows(NamedTuple):
    """Associations at some of the variants that were found."""

    found: Found
    fields: Columns
    """The stored ones; `trait`, a code; `place` among the found; and `key`, to order them by."""


class Part:
    """A stored file. `shared_list` opens a shared list by its name."""

    def __init__(self, folder: Path, shared_list: Callable[[str], VariantList]) -> None:
        self._folder, self._shared_list = folder, shared_list
        self._manifest = manifest = read_manifest(folder)
        self._traits: dict[str, dict[str, int]] = manifest["traits"]
        self.chromosomes: list[str] = manifest["chromosomes"]
        self.report: dict[str, Any] = manifest["report"]

    def row_count(self, trait: str) -> int:
        return self._traits[trait]["rows"]

    def codes(self, traits: Sequence[str]) -> Integers:
        """The numbers by which its rows know these traits."""
        return np.array([self._traits[trait]["code"] for trait in traits])

    def statistics(self, fields: Columns, names: Sequence[str]) -> dict[str, Floats]:
        """These quantities of some rows, with NaN for none."""
        stored = decimals.decode(fields, [name for name in names if name in fields])
        nothing = np.full(len(fields["key"]), np.nan)
        numbers = {name: stored.get(name, nothing) for name in names}
        if "n" in numbers and (n := self._manifest["n"]):
            numbers["n"] = np.where(np.isnan(numbers["n"]), n, numbers["n"])
        return numbers

    def lists(self) -> Iterator[tuple[Side, VariantList, bool]]:
        """The lent list first, and for each whether other files share it."""
        for side, name in self._manifest["lists"].items():
            # A proteome has thousands of lists that are not shared, so these are not kept open.
            opened = self._shared_list(name) if name else VariantList(self._folder / OWN_LIST)
            yield side, opened, bool(name)

    def rows_at(
        self, side: Side, found: Iterable[Found], traits: Sequence[str], numbers: Sequence[str] = ()
    ) -> list[Rows]:
        """These traits' associations at variants of one list, with all or at least some numbers."""
        wanted = {"swapped", *decimals.fields(numbers or self._manifest["numbers"])}
        return [rows for some in found if (rows := self._rows_at(side, some, traits, wanted))]

    def strong(self, traits: Sequence[str], min_neg_log10_p: float) -> list[Rows]:
        """The rows with at least this -log10 p."""
        if min_neg_log10_p >= STRONG_NEG_LOG10_P:
            candidates = self._listed_as_strong(traits, min_neg_log10_p)
        else:
            candidates = (
                rows
                for side, variants, _ in self.lists()
                for found in variants.everything()
                for rows in self.rows_at(side, found, traits)
            )
        strong = []
        for found, fields in candidates:
            enough = decimals.decode(fields, ["neg_log10_p"])["neg_log10_p"] >= min_neg_log10_p
            strong += [_only(Rows(found, fields), enough)] if enough.any() else []
        return strong

    def in_file_order(self, trait: str, offset: int, limit: int) -> list[Rows]:
        """Some of a trait's rows."""
        start, count = self._traits[trait]["start"], self.row_count(trait)
        span = start + min(offset, count), start + min(offset + limit, count)
        wanted = _read_order(self._folder / "order.zst", self._manifest["order"], *span)
        order, pieces = wanted.argsort(), []
        for side, variants, _ in self.lists():
            own = int(side == "own")
            numbers = np.sort(wanted[wanted % 2 == own] // 2)
            for found, fields in self.rows_at(side, variants.numbered(numbers), [trait]):
                places = wanted[order].searchsorted(2 * found.fields["row"][fields["place"]] + own)
                pieces.append(Rows(found, fields | {"key": order[places]}))
        return pieces

    def _listed_as_strong(self, traits: Sequence[str], least: float) -> Iterator[Rows]:
        starts = np.sort(self.codes(traits)) << TRAIT_SHIFT
        lowest = starts + decimals.magnitudes(np.array([least]))
        table = PagedTable(self._folder / "strong.pages")
        if fields := table.between(lowest, starts + _WITHIN_TRAIT):
            shown = labels.load(fields, fields["pos"], self._folder / "strong.labels")
            found = Found("all", fields, fields["variant_key"], shown)
            yield _rows(found, np.arange(len(found.keys)), fields["key"] >> TRAIT_SHIFT, fields)

    def _rows_at(
        self, side: Side, found: Found, traits: Sequence[str], wanted: set[str]
    ) -> Rows | None:
        if side == "own" and self._manifest["stored_traits"] == 1:
            places = np.arange(len(found.keys))
            return _rows(found, places, np.zeros_like(places), found.fields)
        first, last = found.runs
        if len(first) * len(traits) > sum(map(self.row_count, traits)):
            first, last = first[:1], last[-1:]  # reading is less work than searching
        starts = np.sort(self.codes(traits))[:, None] << TRAIT_SHIFT
        table = PagedTable(self._folder / f"{side}-{found.section}.pages")
        if not (fields := table.between((starts + first).ravel(), (starts + last).ravel(), wanted)):
            return None
        numbers = fields["key"] & _WITHIN_TRAIT
        places = found.fields["row"].searchsorted(numbers)
        rows = _rows(found, places, fields["key"] >> TRAIT_SHIFT, fields)
        return Rows(found, chosen(rows.fields, found.fields["row"][places] == numbers))


def _rows(found: Found, places: Integers, traits: Integers, fields: Columns) -> Rows:
    return Rows(found, fields | {"trait": traits, "place": places, "key": found.keys[places]})


def _only(rows: Rows, kept: np.ndarray) -> Rows:
    """These rows, holding on to no other variants."""
    fields = chosen(rows.fields, kept)
    places, fields["place"] = np.unique(fields["place"], return_inverse=True)
    return Rows(rows.found.only(places), fields)


def write_order(path: Path, batches: Iterable[Integers]) -> list[tuple[int, int]]:
    """Store which variant each row of the file was, and give each zstd frame's rows and bytes.

    The numbers are kept as differences, which for a sorted file come to almost nothing.
    """
    frames = []
    with path.open("wb") as file:
        for numbers in batches:
            for start in range(0, len(numbers), _FRAME_ROWS):
                steps = np.diff(numbers[start : start + _FRAME_ROWS], prepend=0).astype("<i8")
                frames.append((len(steps), file.write(zstd.compress(steps.data, 1))))
    return frames


def _read_order(path: Path, frames: list[tuple[int, int]], start: int, stop: int) -> Integers:
    """The rows from `start` up to `stop`."""
    numbers, row, offset = [np.empty(0, np.int64)], 0, 0
    with path.open("rb") as file:
        for rows, size in frames:
            if row < stop and start < row + rows:
                file.seek(offset)
                steps = np.frombuffer(zstd.decompress(file.read(size)), "<i8")
                numbers.append(steps.cumsum()[max(0, start - row) : stop - row])
            row, offset = row + rows, offset + size
    return np.concatenate(numbers)
