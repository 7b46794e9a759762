"""Warnings about a network, in words that say what to do next."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse, special

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.errors import InputError, name_some
from traitgraph.network.causal_order import Pair
from traitgraph.network.moments import Moments
from traitgraph.network.result import Edge, HiddenCause
from traitgraph.network.sumdag import SelectedEdges
from traitgraph.notices import Warn
from traitgraph.reporting.wording import count
from traitgraph.result import Notice, VariantStep
from traitgraph.thresholds import InputThresholds

SAME_PEOPLE = Warn.p_lrt_assumptions(
    "`p_lrt` holds only if all traits were measured in the same people and share no hidden "
    "cause. `p_instrument` needs neither.",
)


def no_correlation_error() -> InputError:
    """The refusal of independent errors without a trait correlation."""
    return InputError(
        "missing_trait_correlation",
        '`errors: "independent"` needs the correlation of the traits. Add `trait_correlation` to '
        'the dataset, or use `errors: "correlated"`.',
        pointer="/params/errors",
    )


def _named(names: tuple[str, ...], marked: Booleans) -> list[str]:
    return [names[position] for position in np.flatnonzero(marked).tolist()]


def input_warnings(moments: Moments, v: Floats) -> Iterator[Notice]:
    """What was wrong with the statistics, the panel or the trait correlation."""
    if suspects := _named(moments.variants, moments.conditioning.suspected):
        aside = _named(moments.variants, moments.conditioning.contradicted)
        yield Warn.ld_mismatch(
            f"The panel's LD contradicts the z-scores at {name_some(suspects)}, as it does "
            f"when an allele is flipped. Left out: {name_some(aside)}. Check that every file and "
            "the panel count the same allele, and that the panel has the study's ancestry.",
            variants=suspects,
        )
    if loosened := _named(moments.variants, moments.conditioning.loosened):
        yield Warn.ld_mismatch(
            f"The z-scores at {name_some(loosened)} are less alike than the panel's LD "
            "says, so that LD was weakened. Use a panel of the study's ancestry.",
            variants=loosened,
        )
    if inflated := _named(moments.variants, np.abs(v).max(1) > 1):
        yield Warn.ld_unstable(
            f"The standardised effects of {name_some(inflated)} exceed 1, so their LD is "
            "too tight or does not fit the study. No edge of their traits is called significant. "
            "Raise `ld_shrinkage`, or use a closer panel.",
            variants=inflated,
            traits=_named(moments.traits, np.abs(v).max(0) > 1),
        )
    if moments.unknown.any():
        pairs = len(moments.traits) * (len(moments.traits) - 1)
        which = "" if moments.unknown.sum() == pairs else " for some pairs"
        yield Warn.no_trait_correlation(
            f"There is no trait correlation{which}, so `p_lrt` is not given and the tests allow "
            "for an unknown overlap of samples. Add `trait_correlation` for more power.",
        )
    if likely := _named(moments.traits, moments.implied_scale > moments.scale):
        yield Warn.possible_disease(
            f"The standard errors of {name_some(likely)} are those of log odds with cases plus "
            "controls as n, or of large natural units. Where a trait's loci bear out the first, "
            "its instruments were assigned by the effective n that they imply. For a disease, give "
            "`cases`, which also puts its effects on the scale of odds.",
            traits=likely,
        )
    if moments.correlation.repair:
        yield Warn.trait_correlation_repaired(
            "The trait correlation was not positive definite. Repairing it changed entries "
            f"by up to {moments.correlation.repair:.3g}. If that is large, estimate all pairs on "
            "the same variants, and remove traits that are copies of others.",
        )
    if missing := moments.observed.size - int(np.count_nonzero(moments.observed)):
        yield Warn.missing_cells(
            f"{missing:,} of {moments.observed.size:,} effects are missing. A variant is "
            "no instrument for edges into a trait that lacks it. Fill the gaps for more power.",
            traits=_named(moments.traits, np.asarray(~moments.observed.all(0))),
        )


def structure_warnings(
    moments: Moments, owner: Integers, hotspots: Booleans, exposed: list[Pair]
) -> Iterator[Notice]:
    """What the instruments cannot show."""
    counts = np.bincount(owner + 1, minlength=len(moments.traits) + 1)[1:]
    if bare := _named(moments.traits, counts == 0):
        yield Warn.traits_without_instruments(
            f"No variant is an instrument for {name_some(bare)}, so effects of these "
            "traits cannot be found, and may be credited to their parents. Add variants near "
            "their genes, or name their `instruments`.",
            traits=bare,
        )
    if unused := _named(moments.variants, hotspots):
        yield Warn.pleiotropic_variants(
            f"{name_some(unused)} seem to act on several traits directly, and were not "
            "used as instruments. If you know the target of one, name it in `instruments`.",
            variants=unused,
        )
    if exposed:
        pairs = (f"{moments.variants[q]} on {moments.traits[j]}" for q, j in exposed)
        yield Warn.direct_effects(
            f"Direct effects of {name_some(pairs)} explain the data more simply than edges "
            "that cancel each other, so those edges are not reported. Other instruments for "
            "the variants' own trait would settle it.",
            variants=sorted({moments.variants[q] for q, _ in exposed}),
            traits=sorted({moments.traits[j] for _, j in exposed}),
        )


def edge_warnings(
    moments: Moments, owner: Integers, edges: list[Edge], hidden: list[HiddenCause], *, peeled: bool
) -> Iterator[Notice]:
    """What to know about the edges that were found, or why there are none."""
    both = {tuple(sorted((e.source, e.target))) for e in edges if "possible_feedback" in e.flags}
    if both:
        yield Warn.possible_feedback(
            f"The data support both directions of {name_some(map(' <-> '.join, sorted(both)))}. "
            "That is feedback, or variants that act on both traits. Both directions were fitted, "
            "and both are edges unless the network must be acyclic. Report neither alone.",
            traits=sorted({trait for pair in both for trait in pair}),
        )
    if hidden:
        pairs = (f"{cause.source} and {cause.target}" for cause in hidden)
        yield Warn.hidden_cause(
            f"Clusters of loci point to a hidden cause of {name_some(pairs)}. They had little "
            "weight in the estimates. `hidden_causes` lists them: look up what else they act on.",
            traits=sorted({trait for cause in hidden for trait in (cause.source, cause.target)}),
            variants=sorted({variant for cause in hidden for variant in cause.variants}),
        )
    if not edges:
        yield Warn.no_edges(f"No edge was selected. {_why_no_edge(moments, owner, peeled=peeled)}")


def _why_no_edge(moments: Moments, owner: Integers, *, peeled: bool) -> str:
    if peeled:
        return (
            "Peeling orders traits by the zeros of the variants' effects, and found no order that "
            "the data bear out. With many loci a trait, one that seems to act on that trait alone "
            'makes it a leaf. Use the default, `ancestry: "pooled"`.'
        )
    counts = np.bincount(owner[owner >= 0])
    variants = np.flatnonzero(owner >= 0)
    information = np.bincount(owner[variants], moments.r[variants, owner[variants]] ** 2)[
        counts > 0
    ]
    smallest = 4 * np.median(moments.noise_sd) / np.sqrt(max(np.median(information), 1e-12))
    return (
        f"{count(len(variants), 'instrument')} of {count(len(information), 'trait')} showed no "
        "clear effect on another trait. For a typical pair the smallest that they could show is "
        f"about {smallest:.2g} standard deviations."
    )


def residual_warnings(
    moments: Moments, owner: Integers, effects: SelectedEdges
) -> Iterator[Notice]:
    """Correlation that the network leaves unexplained, which independent errors rule out."""
    traits = len(moments.traits)
    contrasts = np.eye(traits)
    contrasts[effects.target, effects.source] = -effects.effect
    without_parents = sparse.csr_array(contrasts)
    covariance = without_parents @ (without_parents @ moments.correlation.matrix).T
    variance = np.maximum(covariance.diagonal(), 1e-12)
    own = np.flatnonzero(owner >= 0)
    w = sparse.csr_array((effects.w[own], (owner[own], own)), (traits, len(owner)))
    through_variants = without_parents @ (w @ moments.r).T
    residual = (covariance - through_variants - through_variants.T) / np.sqrt(
        np.outer(variance, variance)
    )

    n = 1 / (1 / moments.n.min() + 1 / moments.correlation.null_variants)
    pairs = traits * (traits - 1) // 2
    least = max(-special.ndtri(0.01 / pairs / 2) / np.sqrt(n), InputThresholds.notable_correlation)
    correlated = np.triu(np.abs(residual) > least, 1)
    if correlated.any():
        yield Warn.residual_correlation(
            f"The errors of {correlated.sum():,} of {pairs:,} pairs of traits are "
            f"correlated (up to {np.abs(residual[correlated]).max():.2f}), which contradicts "
            '`errors: "independent"` and makes false edges. So an edge is significant only if '
            '`p_instrument` passes too. Use `errors: "correlated"`.',
            traits=_named(moments.traits, correlated.any(0) | correlated.any(1)),
        )


def variant_account(moments: Moments, v: Floats, owner: Integers) -> Iterator[VariantStep]:
    """From the variants of the study to the instruments."""
    steps = {
        "near_duplicate": ("Nearly the same as a stronger variant", moments.conditioning.duplicate),
        "ld_mismatch": ("Contradicts the panel's LD", moments.conditioning.contradicted),
        "no_effect": ("No effect of its own on any trait", ~v.any(1)),
        "no_single_trait": (
            "Too weak, far from its trait's gene, or acts on several traits",
            owner < 0,
        ),
    }
    kept = np.ones(len(owner), bool)
    for step, (description, applies) in steps.items():
        dropped = kept & applies & (owner < 0)
        kept &= ~dropped
        yield VariantStep(
            step=step, description=description, dropped=int(dropped.sum()), kept=int(kept.sum())
        )
