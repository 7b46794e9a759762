"""From one trait's associations in a region to each of its signals' Bayes factors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from traitgraph.arrays import Floats, Integers
from traitgraph.coloc.posterior import Weights, log_bayes_factors
from traitgraph.coloc.signals import median, separate_signals
from traitgraph.coloc.source import FEWEST_VARIANTS, Associations
from traitgraph.study import Study, info_frame, se_from_z

QUANTITATIVE_SD, LOG_ODDS_SD = 0.15, 0.2
"""coloc's prior standard deviations of a causal variant's effect."""
STANDARDISED = 1.25
"""A trait whose standard deviation seems to be within this factor of 1 is taken to have 1."""
PART_OF_THE_SAMPLE = 0.7
"""A variant with less than this share of the usual information was typed in only some people."""


@dataclass(frozen=True)
class FineMapped:
    """A trait's signals in a region. Variants are numbered by their place in `data`."""

    data: Associations
    share: Floats
    """Of the usual sample, for each variant."""
    log_factors: Floats
    """Signals x variants; minus infinity where a variant cannot be conditioned."""
    conditional_z: Floats
    """Signals x variants."""
    mismatches: list[int]
    """The variants whose z-scores contradict the panel."""

    @cached_property
    def weights(self) -> list[Weights]:
        """Each signal's Bayes factors over all the trait's variants."""
        return [Weights.of(factors) for factors in self.log_factors]

    @cached_property
    def leads(self) -> list[int]:
        """Each signal's likeliest causal variant."""
        return list(self.log_factors.argmax(axis=1).tolist())

    @cached_property
    def usable(self) -> Integers:
        """The variants that have Bayes factors."""
        return np.flatnonzero(np.isfinite(self.log_factors[0]))

    @cached_property
    def places(self) -> Integers:
        """Theirs among the region's variants."""
        return self.data.places[self.usable]

    def name(self, variant: int) -> str:
        """Of one of the trait's variants."""
        return self.data.variants.names[int(self.data.places[variant])]

    def r2(self, signal: int, place: int) -> float | None:
        """Of a signal's lead with a variant of the region, if the panel has both."""
        variants, lead = self.data.variants, int(self.data.places[self.leads[signal]])
        if lead == place:
            return 1.0
        known = variants.in_panel[lead] and variants.in_panel[place]
        return float(variants.ld(lead)[place] ** 2) if known else None


def is_regional(data: Associations) -> bool:
    """Whether these are a region's variants at large, and no list of the significant ones."""
    return len(data.z) >= FEWEST_VARIANTS and bool(np.abs(data.z).min() < 1)


def fine_map(
    data: Associations, panel_n: float | None, most: int, prior_sd: float | None = None
) -> FineMapped:
    """With one signal and one sample, the Bayes factors are coloc.abf's even with a panel."""
    ratio, measured = _prior_over_noise(data, prior_sd), _sample_share(data)
    share = np.where(measured < PART_OF_THE_SAMPLE, measured, 1)
    in_panel = data.variants.in_panel[data.places]
    if panel_n is None or most == 1 or not in_panel.any():
        return FineMapped(data, measured, log_bayes_factors(data.z, ratio)[None], data.z[None], [])

    def ld(variant: int) -> Floats:
        r = data.variants.ld(int(data.places[variant]))[data.places]
        # The z-scores of nested samples correlate less than their variants do.
        return np.asarray(r * np.sqrt(np.minimum(share / share[variant], share[variant] / share)))

    found = separate_signals(data.z, ld, in_panel, data.aligned, panel_n, most)
    factors = np.empty((len(found.leads), len(data.z)))
    for signal, (lead, given) in enumerate(zip(found.leads, found.given_others, strict=True)):
        z, information = given.z, given.unexplained / given.inflation
        if len(part := np.flatnonzero(found.usable & (share < share[lead]))):
            z, own = z.copy(), share[part] / share[lead]
            z[part], gain = _with_the_rest(z[part], own, z[lead], ld(lead)[part] / np.sqrt(own))
            information[part] *= gain
        factors[signal] = log_bayes_factors(z, ratio * information)
    if len(found.leads) > 1:
        factors[:, ~found.usable] = -np.inf
    order = np.argsort(-factors.max(axis=1), kind="stable")
    conditional = np.array([given.z for given in found.given_others])
    return FineMapped(data, measured, factors[order], conditional[order], found.mismatches)


def _with_the_rest(z: Floats, share: Floats, lead_z: float, r: Floats) -> tuple[Floats, Floats]:
    """The z-scores of variants typed in part of the lead's sample, and their gain in information.

    If one is causal, the lead tags it in the other people. Without that evidence it would lose to
    its proxies in this trait alone, and a shared variant would look like two.
    """
    independent = 1 - r * r * share
    information = (share + r * r * (1 - 2 * share)) / independent
    score = (np.sqrt(share) * (1 - r * r) * z + r * (1 - share) * lead_z) / independent
    return score / np.sqrt(information), information / share


def has_unknown_scale(data: Associations) -> bool:
    """Whether the trait's standard deviation has to be taken as 1."""
    return bool(np.isnan(data.n).all())


def _prior_over_noise(data: Associations, prior_sd: float | None) -> Floats:
    """The prior variance of each variant's effect over its sampling variance."""
    heterozygosity = 2 * data.eaf * (1 - data.eaf)
    heterozygosity[heterozygosity <= 0] = np.nan
    variance = data.se**2
    if (lacking := np.isnan(variance)).all():  # z-scores alone are in standard deviations
        variance = se_from_z(data.z, data.n, data.eaf) ** 2
        lacking = np.isnan(variance)
    if lacking.any():
        variance[lacking] = _known_median(variance, 1e-4)
    if prior_sd is None:
        scale = _trait_sd(variance * data.n, heterozygosity)
        prior_sd = LOG_ODDS_SD if _is_log_odds(data) else QUANTITATIVE_SD * scale
    return np.asarray(prior_sd**2 / variance)


def _is_log_odds(data: Associations) -> bool:
    if data.cases is None or np.isnan(data.se).all():
        return False
    names = ("",) * len(data.z)
    study = Study(
        names,
        (data.trait,),
        beta=(data.z * data.se)[:, None],
        se=data.se[:, None],
        n=data.n[:, None],
        variant_info=info_frame(names, {"eaf": data.eaf.tolist()}),
        cases={data.trait: data.cases},
    )
    return bool(study.log_odds()[0])


def _trait_sd(variance_times_n: Floats, heterozygosity: Floats) -> float:
    """se² n 2f(1 - f) is the trait's variance. The smallest errors belong to f near a half."""
    variance = _known_median(variance_times_n * heterozygosity, np.nan)
    if np.isnan(variance) and len(known := variance_times_n[np.isfinite(variance_times_n)]):
        variance = float(np.quantile(known, 0.1)) / 2
    sd = float(np.sqrt(variance))
    return sd if sd > STANDARDISED or sd < 1 / STANDARDISED else 1.0


def _sample_share(data: Associations) -> Floats:
    """Each variant's share of the usual sample, from n and from its standard error."""
    share = np.ones(len(data.z))
    with np.errstate(divide="ignore"):
        for size in (data.n, 1 / (data.se**2 * data.eaf * (1 - data.eaf))):
            share = np.fmin(share, size / _known_median(size, np.nan))
    return share


def _known_median(values: Floats, otherwise: float) -> float:
    known = values[np.isfinite(values)]
    return median(known) if len(known) else otherwise
