"""One list of a region's variants, to which every trait and the panel are aligned."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from traitgraph.arrays import Floats, Integers
from traitgraph.coloc.source import FEWEST_VARIANTS, KEPT_COLUMNS
from traitgraph.harmonise.matching import Fate, Match, Reference
from traitgraph.harmonise.parameters import Preparation
from traitgraph.harmonise.reference import better_name, rows_or_null, with_panel
from traitgraph.harmonise.synonyms import every_spelling
from traitgraph.store.panel import Panel
from traitgraph.store.panel_variants import IDENTITY, SCHEMA

_SAME_FREQUENCY = 0.01
_SITE = ("variant", "pos")
_NO_VARIANTS = pl.DataFrame(schema=SCHEMA).select(*IDENTITY, row=pl.lit(0, pl.Int64))


class AlignedVariants:
    """The list grows as traits bring new variants. Those that the panel has count its allele."""

    def __init__(self, panel: Panel | None, rule: Preparation) -> None:
        self._panel, self._rule = panel, rule
        self._last: tuple[pl.DataFrame, Match] | None = None
        self._column: Callable[[int], Floats] | None = None
        self._set(_NO_VARIANTS)

    def ld(self, variant: int) -> Floats:
        """The correlations of a variant of the panel with all; 0 for those that it lacks."""
        assert self._panel is not None
        if self._column is None:
            rows, in_panel = self.frame["row"].fill_null(0).to_numpy(), self.in_panel
            column = self._panel.correlation_with(rows)
            self._column = lru_cache(KEPT_COLUMNS)(lambda variant: column(variant) * in_panel)
        return self._column(variant)

    def match(self, rows: pl.DataFrame) -> Match:
        """Find the rows among the variants so far."""
        return self._reference.match(rows, self._rule, min(len(rows), len(self.frame)))

    def start_with(self, frames: Sequence[pl.DataFrame]) -> None:
        """Take in at once the variants of the first frame, and of those that spell them alike.

        The traits of one study each lack a few others, and growing for each in turn is slow.
        """
        known, *others = (frame[IDENTITY] for frame in frames)
        if not len(known):
            return
        for rows in others:
            names, places = (rows[c].is_in(known[c].implode()).to_numpy() for c in _SITE)
            if 2 * np.count_nonzero(names & places) > len(rows):
                known = known.vstack(rows.filter(~names & ~places))
        self._take_in(known)

    def add(self, rows: pl.DataFrame) -> Match | None:
        """Match rows, and take in the new ones. None if they seem to be on another build."""
        if self._last is not None and _same_variants(rows, self._last[0]):
            return self._last[1]
        match = self.match(rows)
        new = (match.fate == Fate.ABSENT) | (match.fate == Fate.OTHER_ALLELES)
        if not len(rows) or _on_other_build(match):
            return None
        if np.count_nonzero(~new) < min(FEWEST_VARIANTS, len(self.frame)) / 2:
            return None
        if new.any():
            if not self._take_in(rows[IDENTITY].filter(new)):
                return None
            match = self.match(rows)
        self._last = rows, match
        return match

    def _take_in(self, new: pl.DataFrame) -> bool:
        """False if the panel shows them to be on another build."""
        if (described := self._described(new)) is not None:
            grown = pl.concat([self.frame, described])
            self._set(grown.unique(IDENTITY[:-1], keep="first", maintain_order=True))
        return described is not None

    def _described(self, new: pl.DataFrame) -> pl.DataFrame | None:
        """With their `row` in the panel, and as it spells them."""
        panel, columns = self._panel, [*IDENTITY, "row"]
        own = new.with_columns(row=pl.lit(None, pl.Int64))
        if panel is None:
            return own
        if not panel.report.has_alleles:
            return with_panel(new, panel).select(columns)
        known = panel.variants.find(every_spelling(new))
        match = Reference(known).match(new, self._rule, min(len(new), len(known)))
        if _on_other_build(match):
            return None
        found = rows_or_null(known, match.target).with_columns(
            variant=better_name(pl.lit(new["variant"]), pl.col("variant")),
            chrom=pl.coalesce("chrom", new["chrom"]),
            pos=pl.coalesce("pos", new["pos"]),
        )
        # A panel's frequency is no check on a variant that it lacks, and neither is a trait's.
        own = own.with_columns(eaf=pl.lit(None, pl.Float64))
        absent = match.target < 0
        return pl.concat([found.filter(~absent).select(columns), own.filter(absent)])

    def _set(self, frame: pl.DataFrame) -> None:
        self.frame = frame
        self.names: Sequence[str] = frame["variant"].to_list()
        self.positions: Integers = frame["pos"].fill_null(0).to_numpy()
        rows = frame["row"].fill_null(-1).to_numpy()
        self.in_panel = (rows >= 0) & ~np.isin(frame["eaf"].to_numpy(), (0, 1))
        of_panel = self._panel is not None and self._panel.report.has_alleles
        self._reference = Reference(frame, of_panel=of_panel)
        self._last = None
        self._column = None


def _on_other_build(match: Match) -> bool:
    return match.moved or match.build != "own"


def _same_variants(rows: pl.DataFrame, others: pl.DataFrame) -> bool:
    """The traits of one study usually have, which spares matching each of them."""
    if not all(rows[name].equals(others[name]) for name in IDENTITY[:-1]):
        return False
    ours, theirs = (np.nan_to_num(frame["eaf"].to_numpy(), nan=-1) for frame in (rows, others))
    return bool(np.abs(ours - theirs).max(initial=0) < _SAME_FREQUENCY)
