"""Whether two traits' effects are in one ratio at both their lead variants.

A shared causal variant makes them so, even if the files lack it. Bayes factors need it to be
there: without it, two strong signals can settle on different proxies and look distinct.
"""

import math
from collections.abc import Mapping

import numpy as np

from traitgraph.coloc.comparison import Comparison

_CLOSEST_R = 0.999
_CLOSEST_GUESS = 0.9
"""Without LD, the first trait's effects give r. Two proxies look closer than they are by that."""


def disproportion(
    comparison: Comparison, first_signal: int, second_signal: int, inflation: Mapping[str, float]
) -> float:
    """How far the second trait, at its lead, is from what the first predicts, as a z-score.

    A trait's polygenic background multiplies the variance of its noise by its `inflation`.
    """
    traits = (comparison.first, comparison.in_first), (comparison.second, comparison.in_second)
    aligned = np.logical_and(*(mapped.data.aligned[common] for mapped, common in traits))
    leads = [
        int((weights.probability * aligned).argmax())
        for weights in (
            comparison.first_weights[first_signal],
            comparison.second_weights[second_signal],
        )
    ]
    if leads[0] == leads[1]:
        return 0.0
    # Trait x lead. Unlike z-scores, effects do not depend on each variant's sample.
    share = np.array([mapped.share[common[leads]] for mapped, common in traits])
    se = np.array([mapped.data.se[common[leads]] for mapped, common in traits])
    se = share**-0.5 if np.isnan(se).any() else se
    x, y = se * [mapped.data.z[common[leads]] for mapped, common in traits]
    variants = comparison.first.data.variants
    one, other = comparison.first.data.places[comparison.in_first[leads]].tolist()
    r = np.clip(x[1] / x[0], -_CLOSEST_GUESS, _CLOSEST_GUESS)
    if variants.in_panel[one] and variants.in_panel[other]:
        r = variants.ld(one)[other]
    nested = np.sqrt(share.min(axis=1) / share.max(axis=1))
    covariance = np.clip(r, -_CLOSEST_R, _CLOSEST_R) * nested * se.prod(axis=1)
    contrast = np.array([-x[1] / x[0], 1])
    variance = se**2 @ contrast**2 + 2 * contrast[0] * covariance
    variance *= [inflation.get(mapped.data.trait, 1) for mapped, _ in traits]
    return abs(float(contrast @ y)) / math.sqrt(variance[1] + (y[0] / x[0]) ** 2 * variance[0])
