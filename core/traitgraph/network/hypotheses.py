"""Tests of edge sets and paths on a fitted network."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.errors import InputError, name_some
from traitgraph.network.causal_order import Pair, add_acyclic
from traitgraph.network.diagnostics import SAME_PEOPLE, no_correlation_error
from traitgraph.network.model import NetworkModel
from traitgraph.network.parameters import Hypothesis, LrtParameters
from traitgraph.network.prior_knowledge import index_of, positions_of
from traitgraph.network.result import HypothesisTest, LrtResult, Status
from traitgraph.network.sumdag import lrt_statistics
from traitgraph.notices import Warn
from traitgraph.result import Notice, Provenance
from traitgraph.robust.estimates import bounds_of
from traitgraph.tails import neg_log10_p_from_chi2

EdgeSet = tuple[Pair, ...]


class Outcome(NamedTuple):
    """One set under one error model. Outcomes sort by their evidence."""

    neg_log10_p: float
    statistic: float
    df: int


class SetOutcome(NamedTuple):
    instrument: Outcome
    lrt: Outcome | None
    unidentified: list[Pair]


def wald_statistics(
    model: NetworkModel, which: Integers, sources: Integers, targets: Integers, sets: int
) -> tuple[Floats, Booleans]:
    """Each set's joint statistic, and for each edge whether an instrument identifies it.

    Edges share instruments and noise, so their statistics do not add. `which` is an edge's set.
    """
    terms = model.terms
    term = terms.find(sources, targets)
    if (new := term < 0).any():
        keys, repeat = np.unique(targets[new] << 32 | sources[new], return_inverse=True)
        added = model.estimator.added(terms, keys & 0xFFFFFFFF, keys >> 32)
        last = np.flatnonzero(added.first == added.estimates.width - 1)
        terms, term[new] = terms.then(added), len(terms) + last[repeat]
    identified = terms.estimates.instruments[term] > 0
    which, term, targets = which[identified], term[identified], targets[identified]
    z, sizes = terms.estimates.z[term], np.bincount(which, minlength=sets)
    statistic = np.bincount(which, z**2, sets).astype(float)
    if sizes.max(initial=0) < 2:
        return statistic, identified

    distinct, row = np.unique(term, return_inverse=True)
    children, child = np.unique(targets, return_inverse=True)
    loadings = terms.loadings(distinct)
    residual = model.estimator.residual_correlation(model.terms, children)
    starts = bounds_of(sizes)
    for size in np.unique(sizes[sizes > 1]).tolist():
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, len(alike) * size**2 // 2_000_000 + 1):
            edges = starts[batch, None] + np.arange(size)
            left, right = np.broadcast_arrays(edges[:, :, None], edges[:, None, :])
            overlap = loadings.products(row[left].ravel(), row[right].ravel()).reshape(left.shape)
            correlation = overlap * residual[child[left], child[right]] + 1e-9 * np.eye(size)
            exact = (z[edges] * np.linalg.solve(correlation, z[edges, None])[..., 0]).sum(1)
            # Where the noise's correlation is unknown it is taken at its worst, by Gershgorin.
            unknown = model.design.unknown[targets[left], targets[right]]
            largest = np.abs(np.where(unknown, overlap, correlation)).sum(2).max(1)
            statistic[batch] = np.where(unknown.any((1, 2)), statistic[batch] / largest, exact)
    return statistic, identified


def likelihood_ratios(
    model: NetworkModel, bounds: Integers, sources: Integers, targets: Integers
) -> Floats:
    """Each set's statistic under independent errors; NaN where that model has none.

    It has none for an edge against the causal order or into a loop.
    """
    statistic, ancestors = np.full(len(bounds) - 1, np.nan), model.ancestors
    if not model.design.unknown.any():
        in_loop = np.asarray((ancestors & ancestors.T).any(0))
        against = (ancestors[targets, sources] | in_loop[targets]).astype(np.int64)
        so_far = bounds_of(against)
        acyclic: Booleans = so_far[bounds[1:]] == so_far[bounds[:-1]]
        kept = acyclic.repeat(sizes := np.diff(bounds))
        statistic[acyclic] = lrt_statistics(
            model.design.sample,
            ancestors & model.allowed,
            bounds_of(sizes[acyclic]),
            sources[kept],
            targets[kept],
        )
    return statistic


def _test_sets(model: NetworkModel, sets: list[EdgeSet]) -> dict[EdgeSet, SetOutcome]:
    sizes = np.array([len(edges) for edges in sets], np.int64)
    flat = [edge for edges in sets for edge in edges]
    sources, targets = np.array(flat, np.int64).reshape(-1, 2).T.copy()
    which = np.arange(len(sets)).repeat(sizes)
    wald, identified = wald_statistics(model, which, sources, targets, len(sets))
    lrt = likelihood_ratios(model, bounds_of(sizes), sources, targets)
    df = np.bincount(which[identified], minlength=len(sets))
    unidentified: list[list[Pair]] = [[] for _ in sets]
    for edge in np.flatnonzero(~identified).tolist():
        unidentified[which[edge]].append(flat[edge])

    by_instrument, by_lrt = (
        map(
            Outcome,
            neg_log10_p_from_chi2(values, n).tolist(),
            values.tolist(),
            n.tolist(),
            strict=True,
        )
        for values, n in ((wald, df), (lrt, sizes))
    )
    possible = (None if math.isnan(outcome.statistic) else outcome for outcome in by_lrt)
    return dict(
        zip(sets, map(SetOutcome, by_instrument, possible, unidentified, strict=True), strict=True)
    )


def _closes_cycle(ancestors: Booleans, edges: Sequence[Pair]) -> bool:
    # A cycle needs two edges from whose targets a path leads on to a source.
    onward = sum(
        any(end == start or ancestors[end, start] for start, _ in edges) for _, end in edges
    )
    if onward < 2:
        return False
    traits = sorted({trait for edge in edges for trait in edge})
    place = {trait: index for index, trait in enumerate(traits)}
    among = ancestors.take(traits, 0).take(traits, 1)
    return bool(add_acyclic(among, ((place[source], place[target]) for source, target in edges)))


class _Plan(NamedTuple):
    """How a hypothesis is tested: it takes the weakest outcome among `sets`."""

    sets: list[EdgeSet]
    degenerate: list[tuple[str, str]]
    cyclic: bool


def _plan(
    ancestors: Booleans,
    testable: Booleans,
    position: dict[str, int],
    hypothesis: Hypothesis,
    index: int,
) -> _Plan:
    edges, degenerate = [], []
    for number, names in enumerate(hypothesis.edges):
        pointer = f"/params/hypotheses/{index}/edges/{number}"
        source, target = positions_of(names, position, "trait", pointer)
        if testable[source, target]:
            edges.append((source, target))
        else:
            degenerate.append(names)
    if hypothesis.type == "path":
        return _Plan([()] if degenerate else [(edge,) for edge in edges], degenerate, cyclic=False)
    by_target = tuple(sorted(edges, key=lambda edge: edge[::-1]))
    return _Plan([by_target], degenerate, len(edges) > 1 and _closes_cycle(ancestors, edges))


def _lrt_refusal(model: NetworkModel, plan: _Plan, index: int) -> InputError:
    pointer, ancestors = f"/params/hypotheses/{index}", model.ancestors
    targets = {target for edges in plan.sets for _, target in edges}
    if plan.cyclic or any((ancestors[trait] & ancestors[:, trait]).any() for trait in targets):
        return InputError(
            "cyclic_hypothesis",
            f"The edges of hypothesis {index + 1} would close a cycle together with the network's, "
            "or lead into one, so no acyclic model holds them all. Test them separately, or use "
            '`errors: "correlated"`.',
            pointer=pointer,
        )
    return InputError(
        "impossible_correlations",
        f"For hypothesis {index + 1} the trait correlation contradicts the variants' effects. "
        'Check that both come from the same people, or use `errors: "correlated"`.',
        pointer=pointer,
    )


def run_hypotheses(model: NetworkModel, parameters: LrtParameters) -> LrtResult:
    """Test each hypothesis. A path has the largest of its single edges' p-values."""
    errors, testable = parameters.errors or model.errors, model.allowed
    if errors == "independent":
        if model.design.unknown.any():
            raise no_correlation_error()
        testable = testable & ~model.ancestors.T
    position = index_of(model.traits)
    plans = [
        _plan(model.ancestors, testable, position, asked, index)
        for index, asked in enumerate(parameters.hypotheses)
    ]
    outcomes = _test_sets(model, list(dict.fromkeys(edges for p in plans for edges in p.sets)))

    tests = []
    for index, (hypothesis, plan) in enumerate(zip(parameters.hypotheses, plans, strict=True)):
        parts = [outcomes[edges] for edges in plan.sets]
        instrument = min(part.instrument for part in parts)
        lrts = [part.lrt for part in parts if part.lrt is not None]
        lrt = None if plan.cyclic or len(lrts) < len(parts) else min(lrts)
        chosen = instrument if errors == "correlated" else lrt
        if chosen is None:
            raise _lrt_refusal(model, plan, index)
        status: Status = "tested" if chosen.df else "untestable" if plan.sets[0] else "degenerate"
        unidentified = [edge for part in parts for edge in part.unidentified]
        tests.append(
            HypothesisTest(
                type=hypothesis.type,
                edges=hypothesis.edges,
                status=status,
                degenerate=plan.degenerate,
                untestable=[(model.traits[k], model.traits[j]) for k, j in unidentified],
                statistic=chosen.statistic,
                df=chosen.df,
                p_value=10**-chosen.neg_log10_p,
                neg_log10_p=chosen.neg_log10_p,
                p_lrt=None if lrt is None else 10**-lrt.neg_log10_p,
                p_instrument=10**-instrument.neg_log10_p,
            )
        )
    return LrtResult(
        tests=tests,
        warnings=_warnings(tests),
        variant_account=[],
        provenance=Provenance(parameters={"errors": errors, "estimator": "robust"}),
    )


def _warnings(tests: list[HypothesisTest]) -> list[Notice]:
    warnings = [SAME_PEOPLE] if any(test.p_lrt is not None for test in tests) else []
    if untested := sum(test.status != "tested" for test in tests):
        message = (
            f"{untested:,} of {len(tests):,} hypotheses could not be tested: the network's "
            "assumptions rule them out (degenerate), or no instrument identifies them "
            "(untestable). Their p-value of 1 is no evidence that an effect is absent."
        )
        warnings.append(Warn.hypotheses_not_tested(message))
    broken = [
        number
        for number, test in enumerate(tests, 1)
        if test.type == "path"
        and any(end != start for (_, end), (start, _) in pairwise(test.edges))
    ]
    if broken:
        message = (
            f"The edges of hypothesis {name_some(broken)} do not join into one path. They were "
            "tested as asked, for whether all exist. Check their order if you meant a path."
        )
        warnings.append(Warn.path_not_connected(message))
    return warnings
