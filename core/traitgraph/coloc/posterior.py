"""Bayes factors, credible sets and coloc's five hypotheses (Giambartolomei et al. 2014)."""

import math
from typing import NamedTuple

import numpy as np

from traitgraph.arrays import Floats, Integers
from traitgraph.coloc.result import SHARED_H4


class Priors(NamedTuple):
    """That a variant is causal for the first trait alone, the second alone, and both."""

    p1: float
    p2: float
    p12: float


class Posterior(NamedTuple):
    """Of no causal variant, the first trait's alone, the second's alone, two, and a shared one."""

    h0: float
    h1: float
    h2: float
    h3: float
    h4: float


class Weights(NamedTuple):
    """One signal's Bayes factors, as their sum and each variant's share of it."""

    log_total: float
    probability: Floats

    @classmethod
    def of(cls, log_factors: Floats) -> Weights:
        """From each variant's log Bayes factor."""
        top = float(log_factors.max())
        factors = np.exp(log_factors - top)
        total = float(factors.sum())
        return cls(top + math.log(total), factors / total)


def log_bayes_factors(z: Floats, prior_over_noise: Floats) -> Floats:
    """Wakefield's approximation, given the prior variance of an effect over its sampling one."""
    return 0.5 * (z * z * prior_over_noise / (1 + prior_over_noise) - np.log1p(prior_over_noise))


def posterior(first: Weights, second: Weights, priors: Priors) -> Posterior:
    """Sum the Bayes factors of each hypothesis over the variants that both signals are given on."""
    same = min(float(first.probability @ second.probability), 1.0)
    both = first.log_total + second.log_total
    logs = (
        0.0,
        math.log(priors.p1) + first.log_total,
        math.log(priors.p2) + second.log_total,
        math.log(priors.p1) + math.log(priors.p2) + both + _log(1 - same),
        math.log(priors.p12) + both + _log(same),
    )
    top = max(logs)
    weights = [math.exp(log - top) for log in logs]
    total = sum(weights)
    return Posterior(*(weight / total for weight in weights))


def least_p12(found: Posterior, priors: Priors) -> float | None:
    """The smallest p12 that makes two signals shared, unless it is above p1 or p2."""
    needed = priors.p12 * sum(found[:4]) * SHARED_H4 / (1 - SHARED_H4)
    return needed / found.h4 if needed < found.h4 * min(priors.p1, priors.p2) else None


def credible_set(probability: Floats, coverage: float) -> Integers:
    """The fewest variants that hold this much probability, with any that tie with the last."""
    possible = np.flatnonzero(probability > (1 - coverage) / len(probability))
    ranked = possible[np.argsort(-probability[possible], kind="stable")]
    shares = probability[ranked]
    last = min(int(shares.cumsum().searchsorted(coverage)), len(shares) - 1)
    return np.asarray(ranked[shares >= shares[last] * (1 - 1e-9)])


def _log(value: float) -> float:
    return math.log(value) if value > 0 else -math.inf
