"""Step 5: each trait on all that may lie upstream of it, which gives its direct effects."""

from dataclasses import dataclass, field

import numpy as np

from traitgraph.arrays import Booleans, Integers, spans
from traitgraph.network.causal_order import Pair, pairs_of
from traitgraph.network.pleiotropy import TotalEffects
from traitgraph.network.regressions import Estimator, Terms


@dataclass(frozen=True)
class DirectEffects:
    terms: Terms
    adjusted: Booleans
    """P x P: row j marks the traits in j's regression."""
    selected: Integers
    """The terms that are the network's edges, strongest first."""
    possibly_mediated: set[Pair] = field(default_factory=set)
    """Edges that a trait without instruments may carry."""
    pleiotropic: list[Pair] = field(default_factory=list)
    """Pairs of an instrument and a second trait that it was found to act on."""


def fit_direct_effects(
    estimator: Estimator,
    totals: TotalEffects,
    upstream: Booleans,
    allowed: Booleans,
    bar: float,
    *,
    fixed: bool,
) -> DirectEffects:
    """Regress each trait on those `upstream` of it. No causal order is needed, so loops fit.

    Unless that set is `fixed`, an edge must also survive two rival accounts. Instruments found to
    act on a second trait are excluded for it in the estimator.
    """
    adjusted = np.ascontiguousarray((upstream & allowed).T)
    terms = estimator.direct(np.arange(len(adjusted)), adjusted)

    def refitted(targets: Integers) -> Terms:
        targets = np.unique(targets)
        others = terms.where(~np.isin(terms.target, targets))
        return others.then(estimator.direct(targets, adjusted[targets]))

    pleiotropic: list[Pair] = []
    fresh = terms  # the other regressions have been searched already
    while not fixed and len(found := _cancelling(estimator, fresh, adjusted, upstream, bar)):
        owner, excluded = estimator.instruments.owner, estimator.instruments.excluded
        for parent, child in pairs_of(fresh.source[found], fresh.target[found]):
            variants = np.flatnonzero((owner == parent) & ~excluded[child])
            excluded[child, variants], adjusted[child, parent] = True, False
            pleiotropic += [(variant, child) for variant in variants.tolist()]
        terms = refitted(fresh.target[found])
        fresh = terms.where(np.isin(terms.target, fresh.target[found]))

    # An edge that a mediator may carry stays in the network, since its total effect is real.
    strong = np.flatnonzero(np.abs(terms.estimates.z) > bar)
    edges, mediated = (terms.source[strong], terms.target[strong]), set()
    if not fixed and len(strong) > 1:
        source, mediator, target = _mediators(
            estimator, terms, strong, totals, allowed & ~adjusted.T & ~upstream.T, bar
        )
        if len(target):
            adjusted[target, mediator] = True
            terms = refitted(target)
            hidden = terms.estimates.instruments[terms.find(mediator, target)] == 0
            mediated = set(pairs_of(source[hidden], target[hidden]))
            strong = np.flatnonzero(np.abs(terms.estimates.z) > bar)
            strong = np.union1d(strong, terms.find(*edges))
    order = np.lexsort(
        (terms.source[strong], terms.target[strong], -abs(terms.estimates.z[strong]))
    )
    return DirectEffects(terms, adjusted, strong[order], mediated, pleiotropic)


def _cancelling(
    estimator: Estimator, terms: Terms, adjusted: Booleans, upstream: Booleans, bar: float
) -> Integers:
    """Doubtful edges m -> j without which another edge vanishes and none appears.

    If m's only instrument acts on j directly, or most of its instruments do through a hidden
    cause, that suggests m -> j. Then a parent k of m should reach j through m; as it does not, a
    second false edge k -> j cancels the first exactly. The direct effects are the simpler account
    of both. At most one edge is given for each target.
    """
    fit = terms.estimates
    strong = np.abs(fit.z) > bar
    doubtful = np.flatnonzero(strong & ((fit.instruments == 1) | fit.disagree))
    starts = doubtful - terms.first[doubtful]
    which, other = spans(starts, starts + fit.width[doubtful])
    above = strong[other] & upstream[terms.source[other], terms.source[doubtful[which]]]
    doubtful = doubtful[np.unique(which[above])]
    if not len(doubtful):
        return doubtful
    included = adjusted[terms.target[doubtful]]
    included[np.arange(len(doubtful)), terms.source[doubtful]] = False
    without = estimator.direct(terms.target[doubtful], included)
    which, size = included.nonzero()[0], np.abs(without.estimates.z)
    before = np.abs(fit.z[terms.find(without.source, without.target)])
    was_strong = before > bar
    # A barely selected edge can vanish by chance, so the others must lose a whole edge's worth.
    lost = np.bincount(which, (before**2 - size**2) * (size < bar))
    vanished = was_strong & (size < estimator.thresholds.vanished_z) & (lost[which] > bar**2)
    vanished &= upstream[without.source, terms.source[doubtful[which]]]
    found = doubtful[np.setdiff1d(which[vanished], which[~was_strong & (size > bar)])]
    return found[np.unique(terms.target[found], return_index=True)[1]]


def _mediators(
    estimator: Estimator,
    terms: Terms,
    edges: Integers,
    totals: TotalEffects,
    possible: Booleans,
    bar: float,
) -> tuple[Integers, Integers, Integers]:
    """Triples k -> m and k -> j in which a `possible` effect m -> j could stand in for k -> j.

    With weak instruments or none, m is not seen to be upstream of j. It is cleared if the effect
    would be implausibly large, or if its own instruments or its other causes leave j alone.
    """
    thresholds, fit = estimator.thresholds, terms.estimates
    edges = edges[terms.source[edges].argsort(kind="stable")]
    sources = terms.source[edges]
    first, second = spans(sources.searchsorted(sources), sources.searchsorted(sources, "right"))
    edge, sibling = edges[first], edges[second]
    mediator, target = terms.target[sibling], terms.target[edge]
    needed = fit.effect[edge] / fit.effect[sibling]
    largest = np.where(np.isfinite(totals.se[mediator, target]), 1, thresholds.unknown_effect)
    size = np.abs(needed) * estimator.standardising(mediator, target)
    kept = np.flatnonzero(possible[mediator, target] & (size < largest * thresholds.mediators))
    edge, sibling, mediator, target = edge[kept], sibling[kept], mediator[kept], target[kept]
    needed, needed_se = needed[kept], fit.se[edge] / np.abs(fit.effect[sibling])

    # The witnesses are m itself and its other causes. Each should move j if m does.
    found = np.abs(totals.terms.estimates.z) > bar
    causes, moved = totals.terms.source[found], totals.terms.target[found]
    order = moved.argsort(kind="stable")
    which, slots = spans(*(moved[order].searchsorted(mediator + end) for end in (0, 1)))
    witness = np.append(mediator, causes[order[slots]])
    which = np.append(np.arange(len(edge)), which)
    step = np.where(witness == mediator[which], 1, totals.effect[witness, mediator[which]])
    seen, se = totals.effect[witness, target[which]], totals.se[witness, target[which]]
    against = ((needed[which] * step - seen) ** 2 - seen**2) / (
        se**2 + (step * needed_se[which]) ** 2
    )
    silent = (np.abs(seen) < bar * se) & (witness != terms.source[edge[which]])
    clears = silent & (against > thresholds.rival_margin)
    left = np.bincount(which, clears, len(edge)) == 0
    return terms.source[edge[left]], mediator[left], target[left]
