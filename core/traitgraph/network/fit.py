"""A directed network of traits from summary statistics (Zilinskas et al., sumdag).

The model is `Y = Y U + X W + e` for traits Y and variants X. `U[k, j] != 0` is an edge k -> j,
and `V = W (I - U)^-1` holds the variants' total effects. `fit` takes the steps in order, and
each has a file of its own.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from traitgraph.arrays import Booleans, Floats, Integers, spans
from traitgraph.errors import InputError, LimitError
from traitgraph.ld.flat import entries
from traitgraph.limits import Limits
from traitgraph.network import diagnostics, evidence, prior_knowledge, sumdag
from traitgraph.network.causal_order import Pair, acyclic_order, pairs_of, reach
from traitgraph.network.colocalised import align_echoes
from traitgraph.network.direct_effects import DirectEffects, fit_direct_effects
from traitgraph.network.edges import (
    Doubts,
    Effects,
    correlated_effects,
    describe_edges,
    independent_effects,
)
from traitgraph.network.hypotheses import run_hypotheses
from traitgraph.network.instruments import assign_instruments, exclusions
from traitgraph.network.model import Design, NetworkModel
from traitgraph.network.moments import Moments, build_moments
from traitgraph.network.outcomes import link_outcomes
from traitgraph.network.parameters import DagParameters, ErrorModel, LrtParameters
from traitgraph.network.pleiotropy import screen_pairs
from traitgraph.network.prepare import PreparedNetwork
from traitgraph.network.result import (
    DagResult,
    Instrument,
    LrtResult,
    VariantEffect,
    is_withheld,
    records,
)
from traitgraph.network.single_locus import withhold_edges
from traitgraph.network.total_effects import describe_paths, path_effects
from traitgraph.network.variant_effects import VariantEffects, estimate_v
from traitgraph.progress import Progress
from traitgraph.result import Provenance
from traitgraph.robust.estimates import normal_quantile
from traitgraph.study import Study
from traitgraph.thresholds import NetworkThresholds

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

STEPS = 4
THRESHOLDS = NetworkThresholds()


@dataclass(frozen=True, repr=False)
class Network:
    """A fitted network: its `result`, and the `model` that further tests run on."""

    result: DagResult
    model: NetworkModel

    def test(self, hypotheses: Sequence[Any], errors: ErrorModel | None = None) -> LrtResult:
        """Test hypotheses such as `{"type": "path", "edges": [("A", "B"), ("B", "C")]}`."""
        parameters = LrtParameters.model_validate({"hypotheses": hypotheses, "errors": errors})
        tests = run_hypotheses(self.model, parameters)
        tests.provenance.inputs = self.result.provenance.inputs
        return tests

    def table(self, name: str) -> pd.DataFrame:
        """One of the result's tables, such as `edges`."""
        return self.result.table(name)

    def plot(self, view: str | None = None) -> Figure:
        """A matplotlib figure: the network, a view, `trait:NAME` or `edge:SOURCE->TARGET`."""
        return self.result.plot(view)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        tables: Literal["tsv", "csv", "parquet"] = "tsv",
        figures: str | Sequence[str] = "svg",
        overwrite: bool = False,
    ) -> list[Path]:
        """Write the folder that the command writes, as `result.save` does."""
        return self.result.save(folder, tables=tables, figures=figures, overwrite=overwrite)

    def __repr__(self) -> str:
        traits, edges = self.result.traits, self.result.U
        called = sum(edge.significant for edge in edges)
        return f"<Network of {len(traits):,} traits: {len(edges):,} edges, {called:,} significant>"

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


def fit(
    prepared: PreparedNetwork,
    parameters: DagParameters,
    progress: Progress,
    thresholds: NetworkThresholds = THRESHOLDS,
) -> Network:
    """The steps of the method, in order."""
    study, ld = prepared.study, prepared.ld
    assert ld is not None
    _check(study, parameters, prepared.inputs.limits)

    progress("moments", 0, STEPS)
    # Ties then break by name, and no result depends on the order of rows or columns.
    ordered = study.sorted_by_name()
    moments = build_moments(ordered, ld.named(ordered.variants), parameters)
    names = moments.traits

    progress("variant effects", 1, STEPS)
    effects = estimate_v(moments, panel_aware=parameters.selection == "panel_aware")

    progress("ancestry", 2, STEPS)
    design, order, hotspots = _choose_instruments(moments, effects, parameters, thresholds)
    owner = design.sample.owner
    joint = np.where(owner >= 0, effects.v[np.arange(len(owner)), owner], 0)
    allowed = prior_knowledge.allowed_edges(names, parameters)
    bar = min(thresholds.selection_z(len(names)), normal_quantile(parameters.alpha / allowed.sum()))
    estimator, totals = screen_pairs(
        design.estimator(thresholds), joint / moments.noise_sd[owner], bar
    )
    upstream = order
    if upstream is None:
        pairs = totals.terms.source, totals.terms.target
        found = (np.abs(totals.terms.estimates.z) > bar) & allowed[pairs]
        upstream = reach(len(names), pairs_of(pairs[0][found], pairs[1][found]))

    progress("edges", 3, STEPS)
    fixed = parameters.ancestors is not None or (
        order is not None and parameters.errors == "independent"
    )
    direct = fit_direct_effects(estimator, totals, upstream, allowed, bar, fixed=fixed)
    ancestors, selected, two_way = _causal_order(direct, order, allowed, parameters)
    acyclic = parameters.acyclic or order is not None or parameters.errors == "independent"
    testable = allowed & ~ancestors.T if acyclic else allowed
    if parameters.errors == "correlated":
        testable = testable[np.unique(owner[owner >= 0])]
    tests = int(testable.sum())
    if parameters.acyclic:
        allowed &= ~ancestors.T
    model = NetworkModel(
        names,
        parameters.errors,
        design,
        estimator,
        ancestors,
        direct.adjusted,
        allowed,
        direct.terms,
    )

    warnings, confounded = list(diagnostics.input_warnings(moments, effects.v)), []
    if parameters.errors == "correlated":
        chosen = correlated_effects(model, selected)
        w = _instrument_effects(moments, effects.v, owner, chosen, penalise=parameters.penalise_w)
    else:
        paper = sumdag.select_edges(
            design.sample, names, ancestors & allowed, penalise_w=parameters.penalise_w
        )
        chosen, w = independent_effects(model, paper), paper.w
        confounded = list(diagnostics.residual_warnings(moments, owner, paper))
        warnings += [*confounded, diagnostics.SAME_PEOPLE]
    hidden = evidence.hidden_causes(moments, estimator, totals.terms, ancestors)
    unstable = (effects.v.max(0) > 1) | (effects.v.min(0) < -1)
    doubts = Doubts(direct.possibly_mediated, two_way, set(hidden), unstable, bool(confounded))
    edges, threshold = describe_edges(moments, model, chosen, doubts, max(tests, 1), parameters)
    instruments, variant_effects = _describe_instruments(moments, owner, w)
    behind = evidence.edge_instruments(moments, model, chosen.source, chosen.target)
    if prepared.regions is not None:
        warnings += withhold_edges(edges, behind, study, prepared.regions, progress)
        chosen = replace(chosen, effect=chosen.effect * [not is_withheld(edge) for edge in edges])
    paths = path_effects(chosen, ancestors)
    total_effects, mediated_effects = describe_paths(moments, paths, parameters.confidence)

    peeled = parameters.ancestry == "peeling" and parameters.ancestors is None
    warnings += diagnostics.structure_warnings(moments, owner, hotspots, direct.pleiotropic)
    warnings += diagnostics.edge_warnings(moments, owner, edges, [*hidden.values()], peeled=peeled)
    result = DagResult(
        traits=list(study.traits),
        variants=list(study.variants),
        U=edges,
        W=variant_effects,
        ancestors=[(names[k], names[j]) for k, j in pairs_of(*ancestors.nonzero())],
        instruments=instruments,
        total_effects=total_effects,
        mediated_effects=mediated_effects,
        edge_instruments=behind,
        hidden_causes=list(hidden.values()),
        threshold=threshold,
        warnings=warnings,
        variant_account=list(diagnostics.variant_account(moments, effects.v, owner)),
        provenance=Provenance(parameters=parameters.model_dump(mode="json")),
    )
    if parameters.outcomes:
        links, cautions = link_outcomes(prepared.inputs, result.traits, parameters, progress)
        result.outcome_links = links
        result.linked_traits = sorted({link.trait for link in links if link.significant})
        result.warnings += cautions
    progress("edges", STEPS, STEPS)
    return Network(result, model)


def _check(study: Study, parameters: DagParameters, limits: Limits) -> None:
    for kind, count, limit, setting in (
        ("traits", len(study.traits), limits.network_traits, "network_traits"),
        ("variants", len(study.variants), limits.network_instruments, "network_instruments"),
    ):
        if count < 2:
            detail = f"Too few {kind}: a network needs at least 2, and the study has {count}."
            raise InputError(f"too_few_{kind}", detail)
        if count > limit:
            detail = f"The network has {count:,} {kind}, past the limit {setting} of {limit:,}."
            raise LimitError(f"too_many_{kind}", detail)
    known = study.trait_correlation
    if parameters.errors == "independent" and (known is None or np.isnan(known.matrix).any()):
        raise diagnostics.no_correlation_error()


def _choose_instruments(
    moments: Moments,
    effects: VariantEffects,
    parameters: DagParameters,
    thresholds: NetworkThresholds,
) -> tuple[Design, Booleans | None, Booleans]:
    """Step 3. Also gives the causal order, if it is supplied or peeled, and the hotspots."""
    order, supplied = None, parameters.instruments
    hotspots = unassigned = np.zeros(len(moments.variants), bool)
    separate: list[Pair] = []
    if supplied is not None:
        owner = prior_knowledge.supplied_owners(moments.variants, moments.traits, supplied)
    elif parameters.ancestry == "peeling":
        owner, order = sumdag.peel(effects.v)
    else:
        aligned, separate = align_echoes(moments, effects.v, thresholds.rival)
        aligned_effects = effects._replace(v=aligned)
        found = assign_instruments(moments, aligned_effects, parameters, thresholds)
        owner, hotspots, unassigned = found.owner, found.hotspots, found.unassigned
        separate += found.doubtful
    usable = np.where(moments.conditioning.usable, owner, -1)
    if usable.max() < 0:
        raise InputError(
            "no_instruments",
            f"Too few variants: none of the {len(owner):,} is an instrument for any trait. The "
            f"largest |z| is {np.abs(moments.z).max():.1f}. Add stronger variants, or raise "
            "`instrument_p`.",
        )
    if parameters.ancestors is not None:
        order = prior_knowledge.supplied_ancestors(moments.traits, parameters.ancestors)
    elif parameters.ancestry == "peeling" and order is None:
        order = sumdag.ancestors_of_known_owners(effects.v, usable)

    correlation = np.ascontiguousarray(moments.correlation.matrix)
    sizes = moments.n, moments.panel_n, moments.correlation.null_variants
    design = Design(
        sample=sumdag.Sample(moments.r, correlation, moments.ld, usable, *sizes),
        noise_sd=moments.noise_sd,
        excess_sd=moments.excess_sd,
        scale=moments.scale,
        unknown=moments.unknown,
        excluded=exclusions(moments, owner, separate, owners_known=supplied is not None),
        pleiotropic=unassigned,
        selection_z=parameters.instrument_z,
    )
    return design, order, hotspots


def _causal_order(
    direct: DirectEffects, order: Booleans | None, allowed: Booleans, parameters: DagParameters
) -> tuple[Booleans, Integers, set[Pair]]:
    """The ancestors, the selected terms that fit them, and the edges whose reverse is supported."""
    terms, selected = direct.terms, direct.selected
    pairs = pairs_of(terms.source[selected], terms.target[selected])
    if order is not None:
        return order, selected, set()
    clear = np.abs(terms.estimates.z[selected]) > normal_quantile(parameters.alpha / allowed.sum())
    two_way = {(target, source) for source, target in compress(pairs, clear)}
    if not parameters.acyclic and parameters.errors == "correlated":
        return reach(len(allowed), pairs), selected, two_way
    ancestors = acyclic_order(len(allowed), pairs)[0]
    return ancestors, selected[ancestors[terms.source[selected], terms.target[selected]]], two_way


def _instrument_effects(
    moments: Moments, v: Floats, owner: Integers, edges: Effects, *, penalise: bool
) -> Floats:
    """`W = V (I - U)` on each trait's own instruments, as correlations."""
    total, order = v if penalise else moments.r, owner.argsort(kind="stable")
    w = np.where(owner >= 0, total[np.arange(len(owner)), owner], 0.0)
    edge, slots = spans(*(owner[order].searchsorted(edges.target + end) for end in (0, 1)))
    effect = edges.effect * moments.scale[edges.source] / moments.scale[edges.target]
    passed = total[order[slots], edges.source[edge]] * effect[edge]
    w -= np.bincount(order[slots], passed, len(w)) * (w != 0)
    for trait in () if penalise else np.unique(owner[owner >= 0]):
        own = np.flatnonzero(owner == trait)
        w[own] = np.linalg.solve(entries(moments.ld, own[:, None], own), w[own])
    return w


def _describe_instruments(
    moments: Moments, owner: Integers, w: Floats
) -> tuple[list[Instrument], list[VariantEffect]]:
    rows = np.flatnonzero(owner >= 0)
    variants = np.array(moments.variants, object)[rows]
    traits, effect = np.array(moments.traits, object)[owner[rows]], (w * moments.scale[owner])[rows]
    acts = effect != 0
    return (
        records(Instrument, variant=variants, trait=traits, locus=moments.loci[rows] + 1),
        records(VariantEffect, variant=variants[acts], trait=traits[acts], effect=effect[acts]),
    )
