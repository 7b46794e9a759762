"""A validated `tables` dataset, and the questions that jobs ask of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from traitgraph.arrays import Floats, Integers
from traitgraph.errors import name_some
from traitgraph.io.report import DatasetReport, FileReport, Row, join_reports, known_trait
from traitgraph.io.source import Checksum
from traitgraph.store.parts import SHARED
from traitgraph.store.tables.frames import FOR_SCORES, SCHEMA, long_frame, score_matrix
from traitgraph.store.tables.keys import (
    FIRST_CONTIG_CODE,
    POSITION_BITS,
    POSITION_MASK,
    chromosome_code,
)
from traitgraph.store.tables.part import Part, Rows
from traitgraph.store.tables.variant_list import Found, Sought, VariantList

COLUMNS = tuple(SCHEMA)
Key = Literal["position", "name"]


class TableDataset:
    """Genome-wide statistics, to seven significant digits.

    Each query gives a long frame with `COLUMNS`: file by file, trait by trait, in genome order.
    `variant`, `z` and `neg_log10_p` are never null. No two rows of a trait have the same position
    (or, lacking one, name) and alleles.
    """

    def __init__(
        self, folder: Path, manifest: dict[str, Any], sources: Sequence[Checksum] = ()
    ) -> None:
        self.sources = sources
        self._manifest = manifest
        self._traits: dict[str, dict[str, Any]] = manifest["traits"]
        self.traits = tuple(self._traits)
        self.cases: dict[str, float] = manifest.get("cases", {})
        """The number of cases of each trait that is a disease."""
        shared_list = cache(lambda name: VariantList(folder / SHARED / name))
        self._part: Callable[[str], Part] = cache(lambda name: Part(folder / name, shared_list))
        self._last_search: _Search | None = None

    def __repr__(self) -> str:
        return f"<Summary statistics of {name_some(self.traits)}>"

    @cached_property
    def report(self) -> DatasetReport:
        """How the files were read."""
        parts = map(self._part, self._manifest["parts"])
        return join_reports([FileReport.model_validate(part.report) for part in parts])

    def row_count(self, trait: str | None = None) -> int:
        """How many rows a trait has."""
        return int(self._traits[known_trait(trait, self._traits)]["rows"])

    def has_positions(self, trait: str) -> bool:
        """Whether most of a trait's rows have a chromosome and a position."""
        return 2 * int(self._traits[known_trait(trait, self._traits)]["placed"]) > (
            self.row_count(trait)
        )

    def rows(self, trait: str | None = None, limit: int = 100, offset: int = 0) -> list[Row]:
        """A trait's rows, by default the first trait's, in the order of the file."""
        trait = known_trait(trait, self._traits)
        found: list[Row] = []
        for part, _ in self._parts_of([trait]):
            frame = long_frame(
                [(part, [trait], part.in_file_order(trait, offset, limit - len(found)))]
            )
            found += map(Row.model_validate, frame.iter_rows(named=True))
            offset = max(0, offset - part.row_count(trait))
            if len(found) == limit:
                break
        return found

    def strong(self, traits: Sequence[str], min_neg_log10_p: float) -> pl.DataFrame:
        """The rows with at least this -log10 p."""
        return self._query(traits, lambda part, some: part.strong(some, min_neg_log10_p))

    def region(self, traits: Sequence[str], chrom: str, start: int, end: int) -> pl.DataFrame:
        """The rows of a chromosome from position `start` to `end`, both included."""
        first = chromosome_code(chrom) << POSITION_BITS
        lowest, highest = first + max(1, start), first + min(end, POSITION_MASK)
        within = _at_variants(lambda variants: variants.between(lowest, highest))

        def rows(part: Part, some: list[str]) -> list[Rows]:
            return within(part, some) if chrom in part.chromosomes and lowest <= highest else []

        found = self._query(traits, rows)
        return found.filter(chrom=chrom) if first >> POSITION_BITS >= FIRST_CONTIG_CODE else found

    def look_up(self, traits: Sequence[str], variants: pl.DataFrame) -> pl.DataFrame:
        """At least the rows of these variants, and any others at the same positions.

        A variant is sought by its `chrom` and `pos`, and failing that by its name in `variant`
        and among the rows' `other_names` and `other_pos`. Its alleles, if given, spare searches.
        """
        return self._query(traits, self._search(variants).rows)

    def z_scores(self, traits: Sequence[str], variants: pl.DataFrame) -> Floats:
        """Traits x `variants`: z for their effect alleles, and NaN for none.

        A row must have the variant's position, as its first or its second, and its two alleles in
        either order. That is much less work than a `look_up` and a matching for each trait.
        """
        search = self._search(variants)
        answers = (
            (part, some, search.rows(part, some, FOR_SCORES))
            for part, some in self._parts_of(traits)
        )
        return score_matrix(answers, traits, search.sought)

    def thinned(self, traits: Sequence[str], fraction: float, by: Key = "position") -> pl.DataFrame:
        """About this fraction of the rows, whatever their p: the same variants in every dataset."""
        thin = VariantList.thinned_by_name if by == "name" else VariantList.thinned_by_position
        return self._query(traits, _at_variants(lambda variants: thin(variants, fraction)))

    def _search(self, variants: pl.DataFrame) -> _Search:
        """Jobs ask for the same variants of a few traits at a time."""
        search = self._last_search
        if search is None or search.variants is not variants:
            search = self._last_search = _Search(variants)
        return search

    def _parts_of(self, traits: Sequence[str]) -> Iterator[tuple[Part, list[str]]]:
        by_part: dict[str, list[str]] = {}
        for trait in dict.fromkeys(traits):
            for name in self._traits[known_trait(trait, self._traits)]["parts"]:
                by_part.setdefault(name, []).append(trait)
        return ((self._part(name), some) for name, some in by_part.items())

    def _query(
        self, traits: Sequence[str], rows: Callable[[Part, list[str]], list[Rows]]
    ) -> pl.DataFrame:
        return long_frame((part, some, rows(part, some)) for part, some in self._parts_of(traits))


def _at_variants(
    find: Callable[[VariantList], list[Found]],
) -> Callable[[Part, list[str]], list[Rows]]:
    """A query for the rows at the variants that `find` picks, once for each shared list."""
    find_shared = cache(find)

    def rows(part: Part, traits: list[str]) -> list[Rows]:
        return [
            piece
            for side, variants, is_shared in part.lists()
            for piece in part.rows_at(side, (find_shared if is_shared else find)(variants), traits)
        ]

    return rows


class _Search:
    """A look-up, which searches each shared list once."""

    def __init__(self, variants: pl.DataFrame) -> None:
        self.variants = variants
        self.sought = Sought.of(variants)
        self._in_shared = cache(self._look_up)

    def _look_up(self, shared: VariantList) -> tuple[dict[Found, Integers], Integers]:
        """The found variants' keys and the answers', each as a place among the distinct ones."""
        found, answers = shared.look_up(self.sought)
        keys = np.unique(np.concatenate([answers, *(some.keys for some in found)]))
        return {some: keys.searchsorted(some.keys) for some in found}, keys.searchsorted(answers)

    def rows(self, part: Part, traits: list[str], numbers: Sequence[str] = ()) -> list[Rows]:
        pieces: list[Rows] = []
        sought = self.sought
        for side, variants, is_shared in part.lists():
            if not is_shared:
                return pieces + part.rows_at(side, variants.look_up_few(sought), traits, numbers)
            places, answers = self._in_shared(variants)
            pieces += part.rows_at(side, places, traits, numbers)
            # The file has all of a position's rows on one side.
            is_lent = np.zeros(len(answers) + sum(map(len, places.values())), bool)
            for found, fields in pieces:
                is_lent[places[found][fields["place"]]] = True
            sought = sought.only(np.flatnonzero(~is_lent[answers]))
        return pieces
