"""Variants with their names, positions and alleles, stored once for all the traits that have them.

A list has two sections. `all` is in genome order. `sample` repeats a random 4% in a random order,
so that the null variants of a job, which are the start of it, lie together. A variant's number is
its row in a section. Two indexes lead from names and from second positions to numbers in `all`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
import polars as pl

from traitgraph.arrays import Booleans, Integers, is_among
from traitgraph.store.manifest import read_manifest
from traitgraph.store.tables import labels
from traitgraph.store.tables.batches import Columns, chosen
from traitgraph.store.tables.keys import (
    POSITION_BITS,
    POSITION_MASK,
    is_placed,
    name_keys,
    position_keys,
    sample_end,
    sample_keys,
)
from traitgraph.store.tables.labels import Labels
from traitgraph.store.tables.pages import PagedTable

Section = Literal["all", "sample"]


@dataclass(frozen=True, eq=False)
class Found:
    """Rows of one section of a list, in its order."""

    section: Section
    fields: Columns
    keys: Integers
    """Those that they have in `all`."""
    labels: Labels

    def only(self, places: Integers) -> Found:
        shown = self.labels._replace(rows=chosen(self.labels.rows, places))
        return Found(self.section, chosen(self.fields, places), self.keys[places], shown)

    @cached_property
    def runs(self) -> tuple[Integers, Integers]:
        """The first and the last of each run of consecutive rows."""
        rows = self.fields["row"]
        breaks = np.diff(rows) > 1
        return rows[np.append(True, breaks)], rows[np.append(breaks, True)]


@dataclass(frozen=True)
class Sought:
    """Variants to look up, as numbers. 0 stands for a position, name or alleles that is unknown."""

    keys: Integers
    name_keys: Integers
    names: Integers
    """A longer hash, for telling names apart."""
    is_rsid: Booleans
    effect_alleles: Integers
    other_alleles: Integers

    @classmethod
    def of(cls, variants: pl.DataFrame) -> Self:
        """From whichever of the columns variant, chrom, pos and the alleles they have."""
        nothing = pl.DataFrame(schema=labels.SCHEMA).clear(len(variants))
        known = pl.DataFrame(
            [variants.get_column(blank.name, default=blank).cast(blank.dtype) for blank in nothing]
        )
        names, named = known["variant"], known["variant"].is_not_null().to_numpy()
        return cls(
            position_keys(known["chrom"], known["pos"]),
            np.where(named, name_keys(names.fill_null("")), -1),
            _hashes(names),
            names.str.starts_with("rs").fill_null(False).to_numpy(),
            _hashes(known["effect_allele"]),
            _hashes(known["other_allele"]),
        )

    def only(self, which: Booleans | Integers) -> Sought:
        return Sought(*(values[which] for values in vars(self).values()))

    def answers(self, found: list[Found]) -> Integers:
        """The key at which each was found, or 0.

        A variant is known by its name. Position and alleles do too, once most variants show by
        them that the genome builds agree.
        """
        if not found:
            return np.zeros_like(self.keys)
        keys, rows = _together(found)
        by_name = _places(self.names, _hashes(rows["variant"]))
        by_site = np.where(self.keys > 0, _places(self._sites(), _sites(keys, rows).ravel()), -1)
        # A position may be sought with several pairs of alleles, of which one is enough.
        fitting = np.isin(self.keys, self.keys[by_site >= 0])
        could = np.isin(self.keys >> POSITION_BITS, keys >> POSITION_BITS)
        builds_agree = 2 * np.count_nonzero(fitting) > np.count_nonzero(could)
        by_site = np.where(fitting & (by_site < 0), _places(self.keys, keys), by_site)
        places = np.where((by_name < 0) & builds_agree, by_site, by_name)
        return np.where(places >= 0, keys[places % len(keys)], 0)

    def at_sites(self, found: list[Found]) -> tuple[Integers, Integers]:
        """For each found variant, the sought one with its position and alleles or -1, and a sign.

        The sign is -1 if their effect alleles differ.
        """
        keys, rows = _together(found)
        targets = _places(_sites(keys, rows), self._sites()).max(axis=0)
        is_alike = _hashes(rows["effect_allele"]) == self.effect_alleles[targets]
        return targets, np.where(is_alike, 1, -1)

    def _sites(self) -> Integers:
        return self.keys + self.effect_alleles + self.other_alleles


class VariantList:
    """A stored list."""

    def __init__(self, folder: Path) -> None:
        self.folder, manifest = folder, read_manifest(folder)
        self.sampled: float = manifest["sampled"]
        """The share of the variants in `sample`. A short list has none."""
        self.sketch: list[int] = manifest["sketch"]
        self._chromosomes: Integers = np.array(manifest["chromosomes"], np.int64)
        self._has_rsids: bool = manifest["has_rsids"]
        self._has_other_positions: bool = manifest["has_other_positions"]
        self._tables: dict[str, PagedTable] = {}

    def table(self, name: str) -> PagedTable:
        if name not in self._tables:
            self._tables[name] = PagedTable(self.folder / f"{name}.pages")
        return self._tables[name]

    def between(self, lowest: int, highest: int) -> list[Found]:
        """The variants with keys in this closed range."""
        return self._found(
            "all", self.table("all").between(np.array([lowest]), np.array([highest]))
        )

    def everything(self) -> Iterator[list[Found]]:
        """All variants, some at a time."""
        return (self.between(*keys) for keys in self.table("all").key_ranges())

    def numbered(self, numbers: Integers) -> list[Found]:
        """These rows of `all`, which are ascending."""
        return self._found("all", self.table("all").take(numbers))

    def look_up(self, sought: Sought) -> tuple[list[Found], Integers]:
        """At least the variants that have one of these positions or names, and `answers`.

        The indexes are spared for those that the position settles. Of one name's positions, the
        further ones are spared if they turn out to be the same variant's on another build.
        """
        is_first = pl.Series(sought.names).is_first_distinct().to_numpy() | (sought.names == 0)
        keys = self._positions(sought.only(is_first))
        found = self._at(keys)
        answers = sought.answers(found)
        second = [some.keys & ~POSITION_MASK | some.fields["other_pos"] for some in found]
        further = np.setdiff1d(
            self._positions(sought.only(~is_first)), np.concatenate([keys, *second])
        )
        more = np.union1d(further, np.setdiff1d(self._elsewhere(sought.only(answers == 0)), keys))
        if not len(more):
            return found, answers
        found += self._at(more)
        return found, sought.answers(found)

    def look_up_few(self, sought: Sought) -> list[Found]:
        """The same, with less work for few variants: all of them are sought in the indexes too."""
        return self._at(np.union1d(self._positions(sought), self._elsewhere(sought)))

    def thinned_by_position(self, fraction: float) -> list[Found]:
        """The variants whose position is in the first `fraction` of the random order."""
        end = sample_end(fraction)
        if fraction <= self.sampled:
            return self._found(
                "sample", self.table("sample").between(np.array([0]), np.array([end - 1]))
            )
        table, kept = self.table("all"), []
        for lowest, highest in table.key_ranges():
            if fields := table.between(np.array([lowest]), np.array([highest])):
                keys = fields["key"]
                kept.append(keys[is_placed(keys) & ((sample_keys(keys) < end) | (fraction >= 1))])
        return self._at(np.unique(np.concatenate(kept)))

    def thinned_by_name(self, fraction: float) -> list[Found]:
        """The variants whose name's hash is in the lowest `fraction`, and any beside them."""
        end = int(min(fraction, 1) * POSITION_MASK)
        placed = self._indexed("names", np.array([0]), np.array([end]))
        return self.between(0, end) + self._at(np.unique(placed[placed > end]))

    def _could_have(self, sought: Sought) -> Booleans:
        """Builds agree on the chromosome, which spares a file of one chromosome most searches."""
        codes = sought.keys >> POSITION_BITS
        anywhere: Booleans = (codes == 0) | (0 in self._chromosomes)
        return anywhere | is_among(codes, self._chromosomes)

    def _positions(self, sought: Sought) -> Integers:
        return np.unique(sought.keys[self._could_have(sought) & (sought.keys > 0)])

    def _elsewhere(self, sought: Sought) -> Integers:
        """The keys that their names lead to, and their positions if taken for second ones."""
        named = (sought.name_keys >= 0) & (self._has_rsids | ~sought.is_rsid)
        names = np.unique(sought.name_keys[named & self._could_have(sought)])
        keys = [self._indexed("names", names, names), *([names] if 0 in self._chromosomes else [])]
        if self._has_other_positions:
            places = self._positions(sought)
            keys.append(self._indexed("other-positions", places, places))
        return np.concatenate(keys)

    def _indexed(self, index: str, lowest: Integers, highest: Integers) -> Integers:
        """The keys of the variants that an index has in these ranges."""
        entries = self.table(index).between(lowest, highest) if len(lowest) else None
        variants = entries and self.table("all").take(np.unique(entries["variant"]))
        return variants["key"] if variants else lowest[:0]

    def _at(self, keys: Integers) -> list[Found]:
        """The variants with these keys, from the sample where it has them."""
        shuffled = sample_keys(keys)
        in_sample = shuffled < sample_end(self.sampled)
        wanted: dict[Section, Integers] = {
            "all": keys[~in_sample],
            "sample": np.unique(shuffled[in_sample]),
        }
        return [
            found
            for section, some in wanted.items()
            if len(some)
            for found in self._found(section, self.table(section).at(some))
        ]

    def _found(self, section: Section, fields: Columns | None) -> list[Found]:
        if fields is None:
            return []
        keys, pos = fields["key"], fields["key"] & POSITION_MASK
        if section == "sample":
            keys = fields["chromosome"] << POSITION_BITS | pos
        else:
            pos = np.where(is_placed(keys), pos, fields["lone_pos"])
        shown = labels.load(fields, pos, self.folder / f"{section}.labels")
        return [Found(section, fields, keys, shown)]


def _hashes(text: pl.Series) -> Integers:
    return np.asarray(text.hash().to_numpy().view(np.int64) * text.is_not_null().to_numpy())


def _together(found: list[Found]) -> tuple[Integers, pl.DataFrame]:
    keys = np.concatenate([some.keys for some in found])
    return keys, labels.decode([some.labels for some in found])


def _sites(keys: Integers, rows: pl.DataFrame) -> Integers:
    """A number for each variant's alleles at its position, and one at its second position."""
    second = position_keys(rows["chrom"], rows["other_pos"])
    alleles = _hashes(rows["effect_allele"]) + _hashes(rows["other_allele"])
    return np.array([keys + alleles, np.where(second > 0, second, keys) + alleles])


def _places(sought: Integers, known: Integers) -> Integers:
    """Where each sought number is among the known ones, or -1."""
    order = known.argsort()
    places = order.take(known[order].searchsorted(sought), mode="clip")
    return np.where(known[places] == sought, places, -1)
