"""Writing what `VariantList` reads."""

from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import polars as pl

from traitgraph.arrays import Integers
from traitgraph.store.manifest import write_manifest
from traitgraph.store.tables import labels
from traitgraph.store.tables.batches import Columns, chosen, length
from traitgraph.store.tables.keys import POSITION_BITS, POSITION_MASK, is_placed, name_keys
from traitgraph.store.tables.pages import PageWriter
from traitgraph.store.tables.sorting import Sorter
from traitgraph.store.tables.variant_list import Section

_MOST_BLOCKS = 4


class ListWriter:
    """Takes the variants of each section in order. Only a `shared` list gets fingerprints."""

    def __init__(self, folder: Path, sampled: float, shared: bool, pool: Executor) -> None:
        folder.mkdir()
        self._folder, self._sampled, self._pool = folder, sampled, pool
        sections = ["all", "sample"] if sampled else ["all"]
        names = [*sections, *(f"{section}-fingerprints" for section in sections if shared)]
        self._tables = {name: PageWriter(folder / f"{name}.pages", self._pool) for name in names}
        self._names, self._other_positions = Sorter(folder, pool), Sorter(folder, pool)
        self._chromosomes: set[int] = set()
        self._has_other_positions = False

    def count(self, section: Section) -> int:
        """How many variants a section has so far."""
        return self._tables[section].rows

    def add(self, section: Section, variants: Columns, fields: Columns, text: bytes) -> None:
        """`fields` has the `labels.FIELDS` that point into `text`, and any more to store beside."""
        keys, codes = variants["key"], variants["key"] >> POSITION_BITS
        fields = labels.append(fields, text, self._folder / f"{section}.labels")
        if section == "all":
            fields["lone_pos"] = variants["pos"] * (codes == 0)
        else:
            fields["chromosome"] = variants["variant_key"] >> POSITION_BITS
        cuts = np.flatnonzero(np.diff(codes, prepend=-1))
        if section == "all":
            self._chromosomes.update(codes[cuts].tolist())
            self._index(variants, fields)
        # Keys and positions take fewer bits in a block of one chromosome.
        starts = cuts.tolist() if len(cuts) <= _MOST_BLOCKS else [0]
        for some in map(slice, starts, [*starts[1:], None], strict=False):
            self._tables[section].add(keys[some], chosen(fields, some))
            if table := self._tables.get(f"{section}-fingerprints"):
                table.add(keys[some], {"fingerprint": variants["fingerprint"][some]})

    def finish(self, sketch: Sequence[int], has_rsids: bool) -> None:
        self._write_indexes()
        for table in self._tables.values():
            table.finish()
        write_manifest(
            self._folder,
            sampled=self._sampled,
            sketch=sketch,
            chromosomes=sorted(self._chromosomes),
            has_rsids=has_rsids,
            has_other_positions=self._has_other_positions,
        )

    def _write_indexes(self) -> None:
        names = PageWriter(self._folder / "names.pages", self._pool)
        for batch in self._names.batches():
            entries = batch["key"].view(np.int64)
            names.add(
                entries >> POSITION_BITS & POSITION_MASK, {"variant": entries & POSITION_MASK}
            )
        names.finish()
        if self._has_other_positions:
            positions = PageWriter(self._folder / "other-positions.pages", self._pool)
            for batch in self._other_positions.batches():
                positions.add(batch["key"], {"variant": batch["variant"]})
            positions.finish()

    def _index(self, variants: Columns, fields: Columns) -> None:
        keys = variants["key"]
        numbers = np.arange(self.count("all"), self.count("all") + length(variants))
        placed = is_placed(keys)  # the others have their name's key already
        self._add_names(variants["name_key"][placed], numbers[placed])
        if len(rows := np.flatnonzero(variants["has_other_names"])):
            shown = labels.load(chosen(fields, rows), keys[rows], self._folder / "all.labels")
            names = labels.decode([shown]).select(
                pl.col("other_names").str.split(","), number=numbers[rows]
            )
            names = names.explode("other_names")
            self._add_names(name_keys(names["other_names"]), names["number"].to_numpy())
        if len(rows := np.flatnonzero(placed & (variants["other_pos"] > 0))):
            places = keys[rows] & ~POSITION_MASK | variants["other_pos"][rows]
            self._other_positions.add({"key": places, "variant": numbers[rows]})
            self._has_other_positions = True

    def _add_names(self, keys: Integers, numbers: Integers) -> None:
        # As one number they sort several times as fast.
        entries = keys.astype(np.uint64) << np.uint64(POSITION_BITS) | numbers.view(np.uint64)
        self._names.add({"key": entries})
