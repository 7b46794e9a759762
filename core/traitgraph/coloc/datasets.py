"""Regions of a job's datasets, aligned to each other and to the panel."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice

import numpy as np
import polars as pl

from traitgraph.arrays import Integers
from traitgraph.coloc.alignment import AlignedVariants
from traitgraph.coloc.parameters import ColocPreparation
from traitgraph.coloc.regions import Span
from traitgraph.coloc.source import FEWEST_VARIANTS, Associations, Source
from traitgraph.errors import InputError, name_some
from traitgraph.harmonise.alleles import POSITION_BITS, loci, locus
from traitgraph.harmonise.diagnosis import (
    frequencies_disagree,
    repeat_warnings,
    warn_of_disagreements,
    warn_of_other_build,
    warn_of_unknown_alleles,
)
from traitgraph.harmonise.matching import Fate, Match, Reference
from traitgraph.harmonise.synonyms import every_spelling, on_build
from traitgraph.harmonise.traits import Trait, open_traits, region_each, strong_each
from traitgraph.notices import Warn
from traitgraph.store.dataset import Dataset
from traitgraph.store.panel import Panel
from traitgraph.store.panel_variants import IDENTITY, identities
from traitgraph.study import Region, Study

LONGEST_UNPLACED = 50_000
"""Files without any positions are taken as one region, up to this many rows."""
_ONE_REGION = (1 << POSITION_BITS) + 1
_NAMES_TO_TEST_BUILD = 20
_TRAITS_TO_START_WITH = 16


class DatasetSource(Source):
    """Positions are on the panel's genome build, or else on that of the first trait with any.

    A trait without positions, or on another build, is read by the names of the variants.
    """

    def __init__(
        self, holders: Mapping[str, Dataset], panel: Panel | None, rule: ColocPreparation
    ) -> None:
        super().__init__(None if panel is None else panel.n)
        self._holders, self._panel, self._rule = holders, panel, rule
        self._traits: dict[str, Trait] = {}
        self._moved: set[str] = set()
        self._read_by_name: set[str] = set()
        self._doubted: dict[str, Match] = {}
        self._bare = False

    def size(self, trait: str) -> int:
        return self._holders[trait].row_count(trait)

    def significant(self, traits: Sequence[str], neg_log10_p: float) -> dict[str, Integers]:
        opened = self._open(traits)
        frames = strong_each(opened, neg_log10_p)
        rows = pl.concat([frames[trait] for trait in traits], how="diagonal")
        owner = np.repeat(np.arange(len(traits)), [len(frames[trait]) for trait in traits])
        places = self._place(rows.with_columns(owner=owner), opened)
        bounds = np.searchsorted(owner[places > 0], np.arange(1, len(traits)))
        return dict(zip(traits, np.split(places[places > 0], bounds), strict=True))

    def loci(self, variants: Study | pl.DataFrame) -> Integers:
        if isinstance(variants, Study):
            variants = identities(variants.variants, variants.variant_info)
        return self._noted(variants)

    def read(self, span: Span, traits: Sequence[str]) -> Iterator[Associations]:
        variants = AlignedVariants(self._panel, self._rule.alignment())
        for trait, rows, match in self._matched(self.region(span), self._open(traits), variants):
            if match.moved:
                self._read_by_name.add(trait.name)
            if frequencies_disagree(match):
                self._doubted[trait.name] = match
            self._bare |= len(rows) > 0 and rows["effect_allele"].null_count() == len(rows)
            yield self._associations(trait, rows, match, variants)

    def warn_of_files(self) -> None:
        panel, account = self._panel, self.account
        repeat_warnings(list(self._traits.values()), panel, account)
        warn_of_other_build(
            account, list(self._read_by_name), "the panel" if panel else "other traits"
        )
        if panel is None:  # then no sign or frequency bears on the answer
            return
        if self._bare or not panel.report.has_alleles:
            warn_of_unknown_alleles(account, "A dataset" if self._bare else "The panel")
        # One region's frequencies may stray together, so rows from all over the file decide.
        for trait in open_traits({name: self._holders[name] for name in self._doubted}):
            known = panel.variants.find(every_spelling(trait.sample))
            match = Reference(known).match(trait.sample, self._rule.alignment(), len(known))
            if len(match.rows) >= FEWEST_VARIANTS:
                self._doubted[trait.name] = match
        warn_of_disagreements(account, self._doubted, "the panel")

    def _matched(
        self, region: Region | None, traits: Sequence[Trait], variants: AlignedVariants
    ) -> Iterator[tuple[Trait, pl.DataFrame, Match]]:
        if region is None:
            for trait in traits:
                rows = strong_each([trait], 0)[trait.name]
                yield trait, rows, variants.add(rows) or variants.match(rows)
            return
        by_name = [t for t in traits if not t.has_positions or t.name in self._moved]
        placed = [t for t in traits if t.has_positions and t.name not in self._moved]
        frames = region_each(placed, region)
        if first := list(islice(frames, _TRAITS_TO_START_WITH)):
            variants.start_with(first)
        for trait, rows in zip(placed, chain(first, frames), strict=True):
            if match := variants.add(rows):
                yield trait, rows, match
            else:
                by_name.append(trait)
        if by_name and len(variants.names) < FEWEST_VARIANTS and self._panel is not None:
            variants.add(self._panel.variants.within(region))
        for trait in by_name:
            rows = trait.look_up(variants.frame)
            yield trait, rows, variants.match(rows)

    def _open(self, traits: Sequence[str]) -> list[Trait]:
        new = [trait for trait in traits if trait not in self._traits]
        self._traits |= {name: Trait(name, self._holders[name]) for name in new}
        return [self._traits[trait] for trait in traits]

    def _noted(self, variants: pl.DataFrame) -> Integers:
        """Their loci, whose chromosomes' names are remembered."""
        placed = variants.select("chrom", "pos").drop_nulls().unique("chrom")
        numbers = (loci(placed) >> POSITION_BITS).tolist()
        self._chromosomes |= dict(zip(numbers, placed["chrom"], strict=True))
        return loci(variants)

    def _place(self, rows: pl.DataFrame, traits: Sequence[Trait]) -> Integers:
        """The loci of significant rows, by name for the traits whose own positions will not do."""
        find: Callable[[pl.DataFrame], pl.DataFrame]
        if self._panel is not None and self._panel.report.has_positions:
            find = self._panel.variants.find
        elif anchor := next((trait for trait in traits if trait.has_positions), None):
            find = anchor.look_up
        elif large := [trait.name for trait in traits if trait.row_count > LONGEST_UNPLACED]:
            raise InputError(
                "missing_panel",
                f"The variants of {name_some(large)} have no positions, so their regions cannot "
                "be told apart. Name a panel that has positions, or add them to a file.",
            )
        else:
            return np.full(len(rows), _ONE_REGION)

        def by_name(some: pl.DataFrame) -> pl.DataFrame:
            """Where the reference has each row: by its name, or by its second position."""
            known = find(every_spelling(some.select(IDENTITY))).select("variant", "chrom", "pos")
            named = some.select("variant").join(
                known.unique("variant", keep="first"), "variant", "left", maintain_order="left"
            )
            second, there = on_build(some, "second"), loci(known)
            fits = np.isin(loci(second), there) & ~np.isin(loci(some), there)
            return named.select(
                pl.coalesce(name, pl.when(pl.Series(fits)).then(second[name]))
                for name in ("chrom", "pos")
            )

        tested = rows.drop_nulls("pos").group_by("owner").head(_NAMES_TO_TEST_BUILD)
        tested = tested.with_columns(there=loci(by_name(tested))).filter(pl.col("there") > 0)
        shares = tested.group_by("owner").agg(moved=(locus() != pl.col("there")).mean())
        moved = shares.filter(pl.col("moved") > 0.5)["owner"].to_numpy()
        self._moved |= {traits[owner].name for owner in moved}
        places = self._noted(rows).copy()
        unplaced = (places == 0) | np.isin(rows["owner"], moved)
        places[unplaced] = self._noted(by_name(rows.filter(unplaced)))
        owners = rows["owner"].to_numpy()
        self.account.warn_of_traits(
            Warn.signals_not_placed,
            "No significant variant of {} has a position or a name that the panel or the first "
            "trait has, so no region was found. Add positions, or name a panel with these names.",
            [traits[owner].name for owner in np.setdiff1d(owners, owners[places > 0])],
        )
        return places

    def _associations(
        self, trait: Trait, rows: pl.DataFrame, match: Match, variants: AlignedVariants
    ) -> Associations:
        z, se, n, maf, info = (rows[name].to_numpy() for name in ("z", "se", "n", "maf", "info"))
        aligned = match.fate == Fate.MATCHED
        usable = aligned | (match.fate == Fate.PALINDROMIC)
        usable &= ~(maf <= self._rule.min_maf) & ~(info <= self._rule.min_info)
        kept = np.flatnonzero(usable)
        kept = kept[np.argsort(match.target[kept])]
        return Associations(
            trait.name, variants, match.target[kept], (z * match.sign)[kept], se[kept], n[kept],
            maf[kept], aligned[kept], trait.cases,
        )  # fmt: skip
