"""The robust regressions of a network, as tables of edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from traitgraph.arrays import Booleans, Floats, Integers, kernel, ranges, spans
from traitgraph.robust import Estimates, Instruments, regress
from traitgraph.robust.estimates import bounds_of
from traitgraph.thresholds import NetworkThresholds


@dataclass(frozen=True)
class Terms:
    """Regressions' terms, each an edge. Effects are in z-scores."""

    source: Integers
    target: Integers
    first: Integers
    """The term's distance from the first one of its regression."""
    estimates: Estimates

    def __len__(self) -> int:
        return len(self.source)

    def where(self, kept: Booleans) -> Self:
        """Keep whole regressions."""
        parts = self.source[kept], self.target[kept], self.first[kept]
        return type(self)(*parts, self.estimates.where(kept))

    def then(self, other: Self) -> Self:
        return type(self)(
            np.append(self.source, other.source),
            np.append(self.target, other.target),
            np.append(self.first, other.first),
            Estimates.joined([self.estimates, other.estimates]),
        )

    @cached_property
    def _index(self) -> tuple[Integers, Integers]:
        keys = self.target << 32 | self.source
        order = keys.argsort(kind="stable")
        return np.append(keys[order], np.iinfo(np.int64).max), np.append(order, -1)

    def find(self, sources: Integers, targets: Integers) -> Integers:
        """The first term of each edge, or -1."""
        (keys, order), asked = self._index, targets << 32 | sources
        slots = keys.searchsorted(asked)
        return np.where(keys[slots] == asked, order[slots], -1)

    def loadings(self, terms: Integers) -> Loadings:
        """Of these terms' errors, scaled to length 1."""
        width, starts = self.estimates.width[terms], bounds_of(self.estimates.width)[terms]
        which, slots = spans(starts, starts + width)
        equation = self.source[slots + (terms - self.first[terms] - starts)[which]]
        value = self.estimates.loadings[slots]
        length = np.sqrt(np.bincount(which, value**2, len(terms)))
        return Loadings(bounds_of(width), equation, value / np.maximum(length, 1e-300)[which])


@dataclass(frozen=True)
class Loadings:
    """Each edge's error as a sum of independent errors, one from each source's instruments.

    The errors of edges into two targets correlate as these sums do, times the correlation of
    the targets' residuals.
    """

    bounds: Integers
    equation: Integers
    value: Floats

    @classmethod
    def of_rows(cls, rows: list[Floats]) -> Self:
        """Each edge on the first errors, as many as its row is long."""
        widths = np.array([len(row) for row in rows])
        return cls(bounds_of(widths), ranges(0 * widths, widths), np.concatenate(rows))

    def products(self, first: Integers, second: Integers) -> Floats:
        work = np.zeros(self.equation.max(initial=0) + 1)
        return _products(self.bounds, self.equation, self.value, first, second, work)


@kernel
def _products(
    bounds: Integers, index: Integers, value: Floats, left: Integers, right: Integers, work: Floats
) -> Floats:
    """Dot products of pairs of sparse rows."""
    products = np.zeros(len(left))
    for pair in range(len(left)):
        for slot in range(bounds[left[pair]], bounds[left[pair] + 1]):
            work[index[slot]] = value[slot]
        for slot in range(bounds[right[pair]], bounds[right[pair] + 1]):
            products[pair] += work[index[slot]] * value[slot]
        for slot in range(bounds[left[pair]], bounds[left[pair] + 1]):
            work[index[slot]] = 0.0
    return products


@dataclass(frozen=True)
class Estimator:
    """Asks `traitgraph.robust` the three questions that a network has."""

    instruments: Instruments
    unit: Floats
    """Each trait's standardised effect for a z-score of 1."""
    thresholds: NetworkThresholds

    def standardising(self, sources: Integers, targets: Integers) -> Floats:
        """The factor from effects in z-scores to standardised ones."""
        return self.unit[targets] / self.unit[sources]

    def total(self, sources: Integers, targets: Integers) -> Terms:
        """Each target on its source alone: its total effect."""
        return self._run(targets, np.ones(len(targets), np.int64), sources)

    def direct(self, targets: Integers, included: Booleans) -> Terms:
        """Each target on the traits that its row of `included` marks."""
        widths = included.sum(1)
        return self._run(targets[widths > 0], widths[widths > 0], included.nonzero()[1])

    def added(self, fitted: Terms, sources: Integers, targets: Integers) -> Terms:
        """Each target on one more source, which comes last, with the fitted effects held."""
        order = fitted.target.argsort(kind="stable")
        starts, stops = (fitted.target[order].searchsorted(targets + end) for end in (0, 1))
        which, slots = spans(starts, stops + 1)
        new = slots == stops[which]
        term = np.append(order, 0)[slots[~new]]
        exposures, held, held_sd = sources[which], *np.full((2, len(which)), np.nan)
        exposures[~new] = fitted.source[term]
        held[~new], held_sd[~new] = fitted.estimates.effect[term], fitted.estimates.se[term]
        return self._run(targets, stops + 1 - starts, exposures, held, held_sd)

    def _run(
        self,
        outcomes: Integers,
        widths: Integers,
        sources: Integers,
        held: Floats | None = None,
        held_sd: Floats | None = None,
    ) -> Terms:
        targets = outcomes.repeat(widths)
        doubt = self.thresholds.unknown_effect / self.standardising(sources, targets)
        doubt = doubt if held_sd is None else np.where(np.isfinite(held_sd), held_sd, doubt)
        estimates = regress(
            self.instruments, outcomes, widths, sources, self.thresholds, held=held, held_sd=doubt
        )
        first = np.arange(len(sources)) - bounds_of(widths)[:-1].repeat(widths)
        return Terms(sources, targets, first, estimates)

    def residual_correlation(self, fitted: Terms, targets: Integers) -> Floats:
        """Among `targets`, each less its fitted direct effects."""
        place = np.full(len(self.unit), -1)
        place[targets] = np.arange(len(targets))
        terms = np.flatnonzero(place[fitted.target] >= 0)
        rows, sources = place[fitted.target[terms]], fitted.source[terms]
        effect, shared = fitted.estimates.effect[terms], self.instruments.shared
        half = _less(shared[targets], shared, rows, sources, effect).T.copy()
        covariance = _less(half[targets], half, rows, sources, effect)
        sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
        covariance /= sd
        covariance /= sd[:, None]
        np.clip(covariance, -0.999, 0.999, out=covariance)
        np.fill_diagonal(covariance, 1)
        return covariance


@kernel
def _less(out: Floats, matrix: Floats, rows: Integers, sources: Integers, effect: Floats) -> Floats:
    """Take each effect's multiple of its source's row of `matrix` from its row of `out`."""
    for term in range(len(rows)):
        for column in range(out.shape[1]):
            out[rows[term], column] -= effect[term] * matrix[sources[term], column]
    return out
