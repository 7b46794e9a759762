"""Writing what `Part` reads: one file's rows, in memory that does not grow with the file.

Rows are first sorted by position. Those whose variants a shared list has then keep only their
statistics and the variant's number there. The others get a list of the file's own.
"""

import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.errors import LimitError
from traitgraph.io.sumstats.associations import Dropped
from traitgraph.store.manifest import make_folder, write_manifest
from traitgraph.store.tables import decimals, labels, sharing
from traitgraph.store.tables.batches import Columns, chosen, in_order, length
from traitgraph.store.tables.duplicates import in_variant_order, summed, without_duplicates
from traitgraph.store.tables.keys import (
    TRAIT_SHIFT,
    is_placed,
    name_keys,
    position_keys,
    sample_end,
    sample_keys,
)
from traitgraph.store.tables.list_writer import ListWriter
from traitgraph.store.tables.pages import PagedTable, PageWriter
from traitgraph.store.tables.part import OWN_LIST, STRONG_NEG_LOG10_P, write_order
from traitgraph.store.tables.sorting import Sorter
from traitgraph.store.tables.variant_list import Section, VariantList

MOST_TRAITS = 100_000
MOST_ROWS = 2**32 - 1
MOST_REPEATS = 1_000_000
SAMPLED = 0.04
FEWEST_SAMPLED = 50_000
"""A file with fewer rows is read whole sooner than in two sections."""


class EncodedRows(NamedTuple):
    """Some of a file's rows. Their `trait` counts among `traits`, and labels point into `text`."""

    rows: Columns
    text: bytes
    traits: list[str]
    chromosomes: list[str]
    has_rsids: bool


class _Matched(NamedTuple):
    """A batch of one section, but for what depends on the batches before it."""

    rows: Columns
    dropped: list[Dropped]
    is_own: Booleans
    numbers: Integers
    """Of each row's variant: in the lender's list, or among `own`."""
    own: tuple[Columns, Columns, bytes] | None
    """The variants that the lender lacks, their label fields, and the text of those."""
    strong: Columns
    sample: Columns
    """The rows that are stored a second time, with their keys there."""


def encode(shown: pl.DataFrame, values: Mapping[str, Floats], numbers: list[str]) -> EncodedRows:
    """The costly part of taking the labels and numbers of `Associations`; any thread may do it."""
    count = len(shown)
    optional = (
        pl.repeat(None, count, dtype=pl.String, eager=True).alias("other_names"),
        pl.Series("other_pos", np.zeros(count, np.uint32)),
    )
    shown = shown.hstack([column for column in optional if column.name not in shown.columns])
    traits, codes = [""], np.zeros(count, np.uint32)
    if "trait" in shown.columns:
        traits = shown["trait"].unique(maintain_order=True).to_list()
        codes = shown["trait"].cast(pl.Enum(traits)).to_physical().to_numpy()
    keys, names = position_keys(shown["chrom"], shown["pos"]), name_keys(shown["variant"])
    rows, text = labels.encode(shown)
    rows |= decimals.encode({name: values.get(name, np.full(count, np.nan)) for name in numbers})
    rows |= {name: shown[name].to_numpy().astype(np.uint32) for name in ("pos", "line")}
    rows |= {
        "key": np.where(keys > 0, keys, names),
        "name_key": names.astype(np.uint32),
        "has_other_names": shown["other_names"].is_not_null().to_numpy(),
        "trait": codes,
    }
    chromosomes = shown["chrom"].filter(keys > 0).rle().struct.field("value").unique().to_list()
    has_rsids = shown["variant"].str.starts_with("rs").any() or rows["has_other_names"].any()
    return EncodedRows(rows, text, traits, chromosomes, bool(has_rsids))


class PartWriter:
    """Takes a file's rows in order. A file without traits of its own has the one trait ""."""

    def __init__(
        self, folder: Path, numbers: list[str], file: str, pool: ThreadPoolExecutor
    ) -> None:
        make_folder(folder)
        self._folder, self._numbers, self._file, self._pool = folder, numbers, file, pool
        self._taken, self._sketch = 0, np.empty(0, np.int64)
        self._rows, self._sample, self._strong, self._order = (
            Sorter(folder, pool) for _ in range(4)
        )
        self._text, self._has_rsids = folder / "unsorted.labels", False
        self._chromosomes: set[str] = set()
        self._first_lines: list[int] = []
        self._codes: dict[str, int] = {}
        self._manifest: dict[str, Any] = {}
        self.dropped: list[Dropped] = []

    def add(self, more: EncodedRows) -> None:
        rows, known = more.rows, len(self._codes)
        codes = np.array([self._codes.setdefault(name, len(self._codes)) for name in more.traits])
        self._chromosomes.update(more.chromosomes)
        names = max(len(self._codes), len(self._chromosomes))
        if names > MOST_TRAITS or self._taken + length(rows) > MOST_ROWS:
            detail = (
                f"it is past the limit of {MOST_TRAITS:,} traits or chromosomes, or {MOST_ROWS:,} "
                "rows, in a file. Check which columns are read as those, or split the file."
            )
            raise LimitError("file_too_large", detail, file=self._file)
        if len(self._codes) > known:
            firsts = np.unique(rows["trait"], return_index=True)[1][codes >= known]
            self._first_lines += rows["line"][firsts].tolist()
        self._sketch = sharing.sketched(self._sketch, rows["fingerprint"])
        self._has_rsids |= more.has_rsids
        rows = labels.append(rows, more.text, self._text)
        rows["order"] = np.arange(self._taken, self._taken + length(rows), dtype=np.uint32)
        rows["trait"] = codes.astype(np.uint32)[rows["trait"]]
        self._rows.add(rows)
        self._taken += length(rows)

    @contextmanager
    def stored(self, shared: Path) -> Iterator[dict[str, tuple[int, int]]]:
        """Store the rows, and give each trait's count and first line for the block to judge.

        Other files may borrow the variants only once it has passed.
        """
        sketch = self._sketch.tolist()
        self._kept, self._unplaced = np.zeros((2, len(self._codes)), np.int64)
        with sharing.lender_or_turn(shared, sketch) as lender:
            has_own = self._write(lender, sketch)
            counts = zip(self._kept.tolist(), self._first_lines, strict=True)
            yield dict(zip(self._codes, counts, strict=True))
            own_name = None if lender else sharing.publish(self._folder / OWN_LIST, shared, sketch)
        self._manifest["lists"] = {"lent": lender.folder.name} if lender else {}
        self._manifest["lists"] |= {"own": own_name} if has_own else {}

    def finish(self, names: dict[str, str], n: float | None, report: dict[str, Any]) -> None:
        """Mark the folder as complete. `names` leads from the dataset's traits to the file's."""
        starts = np.cumsum(self._kept) - self._kept
        traits = {
            name: {
                "code": (code := self._codes[key]),
                "rows": int(self._kept[code]),
                "placed": int(self._kept[code] - self._unplaced[code]),
                "start": int(starts[code]),
            }
            for name, key in names.items()
        }
        write_manifest(
            self._folder,
            **self._manifest,
            numbers=self._numbers,
            stored_traits=len(self._codes),
            traits=traits,
            chromosomes=sorted(self._chromosomes),
            n=n,
            report=report,
        )

    def _write(self, lender: VariantList | None, sketch: list[int]) -> bool:
        """Write every table, and tell whether the file has variants of its own."""
        sampled = lender.sampled if lender else SAMPLED * (self._taken >= FEWEST_SAMPLED)
        own = ListWriter(self._folder / OWN_LIST, sampled, lender is None, self._pool)
        self._write_section("all", self._rows, lender, own, sampled)
        self.dropped = summed(self.dropped)
        if sampled:
            self._write_section("sample", self._sample, lender, own, sampled)
        self._write_strong()
        variants = (batch["variant"] for batch in self._order.batches())
        order = self._pool.submit(write_order, self._folder / "order.zst", variants)
        own.finish([] if lender else sketch, self._has_rsids)
        self._manifest["order"] = order.result()
        self._text.unlink(missing_ok=True)
        if lender and not own.count("all"):
            shutil.rmtree(self._folder / OWN_LIST)
        return bool(own.count("all"))

    def _write_section(
        self,
        section: Section,
        rows: Sorter,
        lender: VariantList | None,
        own: ListWriter,
        sampled: float,
    ) -> None:
        # A lone trait's statistics at its own variants go into their list, so one page gives both.
        sides = [*(["lent"] if lender else []), *(["own"] if len(self._codes) > 1 else [])]
        writers = {
            side: _ByTrait(self._folder / f"{side}-{section}.pages", len(self._codes), self._pool)
            for side in sides
        }
        known = lender.table(f"{section}-fingerprints") if lender else None
        match = partial(_matched, section=section, known=known, text=self._text, sampled=sampled)
        for batch in in_order(self._pool, match, rows.batches()):
            numbers = batch.numbers + batch.is_own * own.count(section)
            traits = batch.rows["trait"].astype(np.int64) << TRAIT_SHIFT
            for side, writer in writers.items():
                statistics = {"key": traits | numbers} | self._statistics(batch.rows)
                writer.add(chosen(statistics, batch.is_own == (side == "own")))
            if batch.own is not None:
                variants, fields, text = batch.own
                inline = {} if "own" in writers else self._statistics(variants)
                own.add(section, variants, fields | inline, text)
            if section == "all":
                self._count(batch)
                self._order.add(
                    {"key": traits | batch.rows["order"], "variant": 2 * numbers + batch.is_own}
                )
                self._strong.add(batch.strong)
                self._sample.add(batch.sample)
        for writer in writers.values():
            writer.finish()

    def _statistics(self, rows: Columns) -> Columns:
        return {name: rows[name] for name in (*decimals.fields(self._numbers), "swapped")}

    def _count(self, batch: _Matched) -> None:
        self.dropped += batch.dropped
        if sum(dropped.rows for dropped in self.dropped) > MOST_REPEATS:
            detail = (
                f"it is past the limit of {MOST_REPEATS:,} rows that repeat a variant. If it "
                "holds several traits, name their column as trait in `columns`."
            )
            raise LimitError("file_too_repetitive", detail, file=self._file)
        traits, count = batch.rows["trait"], len(self._codes)
        self._kept += np.bincount(traits, minlength=count)
        self._unplaced += np.bincount(traits[~is_placed(batch.rows["key"])], minlength=count)

    def _write_strong(self) -> None:
        table = PageWriter(self._folder / "strong.pages", self._pool)
        for rows in self._strong.batches():
            fields = labels.append(
                *labels.extract(rows, self._text), self._folder / "strong.labels"
            )
            fields |= {name: rows[name] for name in ("variant_key", "pos")}
            table.add(rows["key"], fields | self._statistics(rows))
        table.finish()


class _ByTrait:
    """A table of statistics, in the order of traits and then of variants. They come by variant."""

    def __init__(self, path: Path, traits: int, pool: ThreadPoolExecutor) -> None:
        self._table = PageWriter(path, pool)
        self._sorter = Sorter(path.parent, pool) if traits > 1 else None

    def add(self, rows: Columns) -> None:
        if self._sorter is None:
            self._table.add(rows.pop("key"), rows)
        else:
            self._sorter.add(rows)

    def finish(self) -> None:
        for rows in self._sorter.batches() if self._sorter else ():
            self._table.add(rows.pop("key"), rows)
        self._table.finish()


def _matched(
    rows: Columns, section: Section, known: PagedTable | None, text: Path, sampled: float
) -> _Matched:
    rows, dropped = without_duplicates(rows) if section == "all" else (rows, [])
    rows = in_variant_order(rows)
    keys, fingerprints = rows["key"], rows["fingerprint"]
    numbers = _numbers_in(known, keys, fingerprints)
    is_own = numbers < 0
    is_new = is_own.copy()
    is_new[1:] &= (keys[1:] != keys[:-1]) | (fingerprints[1:] != fingerprints[:-1])
    new = chosen(rows, is_new)
    own = (new, *labels.extract(new, text)) if length(new) else None
    numbers = np.where(is_own, is_new.cumsum() - 1, numbers)
    return _Matched(rows, dropped, is_own, numbers, own, *_strong_and_sampled(rows, sampled))


def _strong_and_sampled(rows: Columns, sampled: float) -> tuple[Columns, Columns]:
    rows = rows | {"variant_key": rows["key"]}
    least = decimals.magnitudes(np.array([STRONG_NEG_LOG10_P]))
    strong = chosen(
        rows, np.flatnonzero((rows["neg_log10_p"] >= least) & (rows["neg_log10_p_sign"] == 0))
    )
    strong["key"] = strong["trait"].astype(np.int64) << TRAIT_SHIFT | strong["neg_log10_p"]
    keys = sample_keys(rows["key"])
    return strong, chosen(rows | {"key": keys}, np.flatnonzero(keys < sample_end(sampled)))


def _numbers_in(known: PagedTable | None, keys: Integers, fingerprints: Integers) -> Integers:
    """Each variant's number in a list, or -1 for all at a position where the list lacks one.

    A job that finds a position among a file's lent variants then need not try its own.
    """
    numbers = np.full(len(keys), -1)
    listed = known.between(keys[:1], keys[-1:]) if known is not None and len(keys) else None
    if listed is None:
        return numbers
    rows, places = np.arange(len(keys)), listed["key"].searchsorted(keys)
    while len(rows):
        there = (places < len(listed["key"])) & (
            listed["key"].take(places, mode="clip") == keys[rows]
        )
        same = there & (listed["fingerprint"].take(places, mode="clip") == fingerprints[rows])
        numbers[rows[same]] = listed["row"][places[same]]
        rows, places = rows[there & ~same], places[there & ~same] + 1
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    lacking = np.minimum.reduceat(numbers, starts) < 0
    numbers[lacking.repeat(np.diff(starts, append=len(keys)))] = -1
    return numbers
