"""What colocalisation says of an effect that rests on one locus, for MR and networks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from traitgraph.arrays import Integers
from traitgraph.coloc.comparison import Comparison, compare_in_region
from traitgraph.coloc.datasets import DatasetSource
from traitgraph.coloc.fine_mapping import FineMapped
from traitgraph.coloc.parameters import ColocParameters, ColocPreparation
from traitgraph.coloc.posterior import Posterior
from traitgraph.coloc.proportionality import disproportion
from traitgraph.coloc.regions import Grid, Pair, Span
from traitgraph.coloc.result import SHARED_H4
from traitgraph.coloc.source import FEWEST_VARIANTS, Source, StudySource
from traitgraph.harmonise.parameters import Preparation
from traitgraph.harmonise.traits import locate
from traitgraph.ld.loci import chance_ld
from traitgraph.ld.matrix import Ld, LdBlock
from traitgraph.progress import Progress, silent
from traitgraph.robust.instruments import linked_groups
from traitgraph.selection.inputs import Inputs
from traitgraph.study import Study

LINKING_LD = 0.1
"""Without positions, a weaker correlation does not put two variants in one region."""
NEIGHBOUR_H4 = 0.98
"""A trait's strongest signal is likelier its own than coloc's priors allow, so it takes more."""
DISPROPORTIONATE_Z = 2.0
RIVAL_ODDS = SHARED_H4 / (1 - SHARED_H4)


class Claim(NamedTuple):
    """That one trait acts on another, on the evidence of some variants."""

    cause: str
    effect: str
    instruments: Integers
    rivals: Sequence[str] = ()
    """Other traits that have a signal of their own close to the cause's."""
    least_h4: float = SHARED_H4
    """What it takes to count as shared."""

    def pairs(self) -> list[Pair]:
        """The traits to compare."""
        return [(self.cause, self.effect), *product(self.rivals, (self.cause, self.effect))]


class Verdict(NamedTuple):
    """On the signals that a claim's instruments stand for."""

    h4: float
    """The highest with any signal of the affected trait."""
    distinct: bool
    """None is shared, and the affected trait may well have a causal variant of its own there.

    A low `h4` alone is no such evidence: that trait may just be too weak there to tell.
    """
    contested: bool
    """A rival's signal fits the affected trait about as well, or better."""


class Evidence:
    """The regions around a list of variants, which claims refer to by number."""

    def __init__(self, source: Source, variants: Study | pl.DataFrame) -> None:
        self._source, self._variants = source, variants
        self._names = variants.variants if isinstance(variants, Study) else variants["variant"]
        self._inflation: dict[str, float] = {}
        if isinstance(variants, Study) and (known := variants.trait_correlation):
            inflation = np.fmax(known.inflation, 1) if known.inflation is not None else ()
            self._inflation = dict(zip(variants.traits, inflation, strict=False))
        self._parameters = ColocParameters()
        self._grid = Grid(self._parameters.prepare.window_kb)

    @cached_property
    def loci(self) -> Integers:
        """Each variant's; 0 where unknown."""
        return self._source.loci(self._variants)

    def judge(self, claims: Sequence[Claim], progress: Progress = silent) -> list[Verdict | None]:
        """None for a claim that rests on several loci, or lacks regional data."""
        plan: defaultdict[Span, list[int]] = defaultdict(list)
        for number, claim in enumerate(claims):
            if span := self._single_locus(claim):
                plan[span].append(number)
        verdicts: list[Verdict | None] = [None] * len(claims)
        for done, (span, numbers) in enumerate(plan.items()):
            progress("Colocalising", done, len(plan))
            pairs = dict.fromkeys(pair for number in numbers for pair in claims[number].pairs())
            found = dict(compare_in_region(self._source, span, list(pairs), self._parameters))
            for number in numbers:
                verdicts[number] = self._verdict(claims[number], found)
        return verdicts

    def _single_locus(self, claim: Claim) -> Span | None:
        if min(map(self._source.size, (claim.cause, claim.effect))) < FEWEST_VARIANTS:
            return None
        loci = self.loci[claim.instruments]
        runs = self._grid.runs(self._grid.cells(loci))
        return self._grid.span(runs[0]) if len(runs) == 1 and loci.all() else None

    def _verdict(self, claim: Claim, found: Mapping[Pair, Comparison | None]) -> Verdict | None:
        names = [self._names[row] for row in claim.instruments.tolist()]

        def tests(cause: str, other: str) -> list[_Test]:
            """Of the signals closest to the instruments, with each signal of the other trait."""
            if (comparison := found[cause, other]) is None:
                return []
            return [
                _Test(comparison, own, theirs, posterior)
                for own in sorted(_signals_behind(comparison.first, names))
                for theirs, posterior in enumerate(comparison.posteriors[own])
            ]

        if not (own := tests(claim.cause, claim.effect)):
            return None
        best = max(own, key=lambda test: test.posterior.h4)
        contested = any(
            _fits_as_well(test, best)
            for rival in claim.rivals
            if self._differ(tests(rival, claim.cause), NEIGHBOUR_H4)
            for test in tests(rival, claim.effect)
        )
        return Verdict(best.posterior.h4, self._differ(own, claim.least_h4), contested)

    def _differ(self, tests: Sequence[_Test], least_h4: float) -> bool:
        return all(test.posterior.h4 < least_h4 for test in tests) and any(
            test.posterior.h3 > 1 - least_h4
            and disproportion(*test[:3], self._inflation) > DISPROPORTIONATE_Z
            for test in tests
        )


class _Test(NamedTuple):
    comparison: Comparison
    signal: int
    other_signal: int
    posterior: Posterior


def _fits_as_well(rival: _Test, own: _Test) -> bool:
    """h4 over h3 measures how far two signals coincide, whatever their strengths."""
    ours, theirs = own.posterior, rival.posterior
    return rival.other_signal == own.other_signal and (
        ours.h4 * theirs.h3 < RIVAL_ODDS * theirs.h4 * ours.h3
    )


def files_source(inputs: Inputs, traits: Sequence[str], rule: Preparation) -> Source:
    """Regions of a job's files. Rare variants and indels stay, since one may be the causal one."""
    own = ColocPreparation(
        min_info=rule.min_info,
        palindromes="forward" if rule.palindromes == "forward" else "frequency",
    )
    return DatasetSource(locate(inputs.datasets, traits), inputs.panel, own)


def matrix_source(study: Study, ld: Ld | None) -> StudySource | None:
    """Regions among the rows of matrices; None if they are a list of separate variants."""
    if len(study.variants) < FEWEST_VARIANTS:
        return None
    ld = ld if ld is not None and ld.blocks else None
    if study.variant_info is not None and "pos" in study.variant_info:
        source = StudySource(study, ld)
        return source if source.has_dense_stretch() else None
    regions = () if ld is None else _linked_groups(ld)
    return StudySource(study, replace(ld, blocks=regions)) if ld and regions else None


def _linked_groups(ld: Ld) -> tuple[LdBlock, ...]:
    """Without positions, only LD tells a region's variants from a list of independent ones."""
    regions = []
    for members, correlation in ld.blocks:
        if (size := len(members)) >= FEWEST_VARIANTS:
            # Chance correlations would chain a list of unlinked variants into one region.
            least = max(float(chance_ld(ld.n or np.inf, size**2 / 2)), LINKING_LD)
            first, second = np.nonzero((correlation > least) | (correlation < -least))
            group = linked_groups(size, first.copy(), second.copy())
            for large in np.flatnonzero(np.bincount(group) >= FEWEST_VARIANTS):
                rows = np.flatnonzero(group == large)
                regions.append(LdBlock(members[rows], correlation[np.ix_(rows, rows)]))
    return tuple(regions)


def _signals_behind(mapped: FineMapped, instruments: Sequence[str]) -> set[int]:
    """Those in the closest LD with the instruments, or all if that is unknown."""
    every = range(len(mapped.leads))
    if len(every) == 1:
        return {0}
    names = mapped.data.variants.names
    places = [names.index(name) for name in instruments if name in names]
    closest = {int(np.argmax([mapped.r2(s, place) or 0 for s in every])) for place in places}
    return closest or set(every)
