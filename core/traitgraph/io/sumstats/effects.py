"""Beta, its standard error and -log10 p, from whichever statistics a file gives."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from traitgraph.arrays import Booleans, Floats
from traitgraph.io.roles import P_VALUES, Role
from traitgraph.io.sumstats.checks import Agreement, agreement, rounding

SMALLEST_EXACT_P = 1e-300
_INTERVAL_WIDTH = 2 * 1.959963984540054
_LARGEST_Z = 1e100


class Effects(NamedTuple):
    """`values` has beta, se and neg_log10_p, and z if the file does. `faults` are by reason."""

    values: dict[str, Floats]
    faults: dict[str, Booleans]


def effects(given: dict[Role, Floats], rows: int, exact_p: Callable[[], Floats]) -> Effects:
    """Each quantity comes, row by row, from the first of its sources that is not NaN."""
    nothing = np.full(rows, np.nan)
    ratio, z = given.get("odds_ratio", nothing), given.get("z", nothing)
    stated, bad_p = _stated_neg_log10_p(given, nothing, exact_p)
    beta, se = given.get("beta", nothing), given.get("se", nothing)
    bad_ratio = np.isnan(beta) & (ratio <= 0)
    beta = _filled(beta, lambda gaps: np.log(ratio[gaps]))
    beta = _filled(beta, lambda gaps: z[gaps] * se[gaps])
    bad_se = se <= 0
    if "ci_lower" in given and "ci_upper" in given:
        bounds = given["ci_lower"], given["ci_upper"]
        se = _filled(se, lambda gaps: _from_interval(*(v[gaps] for v in (*bounds, beta))))
    se = _filled(se, lambda gaps: _positive(np.abs(beta[gaps] / z[gaps])))
    se = _filled(se, lambda gaps: _positive(np.abs(beta[gaps]) / _z_from_p(stated[gaps])))
    score = _filled(beta / se, lambda gaps: z[gaps])
    faults = {
        "se_not_positive": bad_se,
        "bad_odds_ratio": bad_ratio,
        "p_out_of_range": bad_p,
        "missing_effect": np.isnan(beta) & np.isnan(z),
        "not_finite": np.isinf(beta) | np.isinf(se) | (np.abs(score) > _LARGEST_Z),
        "zero_p_without_se": np.isnan(score) & np.isinf(stated),
        "missing_se": np.isnan(score),
    }
    neg_log10_p = _filled(
        np.where(np.isinf(stated), np.nan, stated), lambda gaps: _p_from_z(score[gaps])
    )
    values = {"beta": np.where(np.isnan(se), np.nan, beta), "se": se, "neg_log10_p": neg_log10_p}
    return Effects(values | ({"z": z} if "z" in given else {}), faults)


def p_agreement(
    given: dict[Role, Floats], found: dict[str, Floats], traits: ArrayLike = ""
) -> Agreement:
    """Whether some rows' p-values fit the beta and se that `effects` has `found` for them."""
    if not P_VALUES.intersection(given) or not {"se", "ci_lower"}.intersection(given):
        return Agreement()
    nothing = np.full(len(found["se"]), np.nan)
    ratio = given.get("odds_ratio", nothing)
    of_ratio = np.isnan(given.get("beta", nothing)) & (ratio > 0)
    bounds = sum(rounding(given.get(bound, nothing)) for bound in ("ci_lower", "ci_upper"))
    of_interval = bounds / _INTERVAL_WIDTH / np.where(of_ratio, ratio, 1)
    return agreement(
        found["beta"],
        found["se"],
        found["neg_log10_p"],
        beta_error=np.where(of_ratio, rounding(ratio) / ratio, rounding(found["beta"])),
        se_error=np.where(np.isnan(given.get("se", nothing)), of_interval, rounding(found["se"])),
        n=found.get("n", nothing),
        traits=traits,
    )


def derivations(roles: Collection[Role]) -> list[str]:
    """In words, what `effects` derives for a file with these columns."""
    notes = []
    if "beta" not in roles and "odds_ratio" in roles:
        notes.append("beta is the logarithm of the odds ratio; se is taken to be on that scale.")
    if "se" not in roles:
        if "beta" not in roles and "odds_ratio" not in roles:
            notes.append("The file gives z-scores but no effect sizes.")
        elif "ci_lower" in roles and "ci_upper" in roles:
            notes.append("se comes from the confidence interval, taken to be of 95%.")
        else:
            notes.append(f"se comes from beta and {'z' if 'z' in roles else 'p'}.")
    if not P_VALUES.intersection(roles):
        notes.append("p comes from z, or from beta and se.")
    if "maf" in roles and "eaf" not in roles:
        notes.append("The minor allele's frequency is not used as the effect allele's.")
    return notes


def _stated_neg_log10_p(
    given: dict[Role, Floats], nothing: Floats, exact_p: Callable[[], Floats]
) -> tuple[Floats, Booleans]:
    """Infinite where p is 0; and where p is impossible."""
    stated = given.get("neg_log10_p", nothing)
    for role, scale in (("log10_p", 1.0), ("ln_p", np.log(10))):
        if role in given:
            stated = np.where(np.isnan(stated), -given[role] / scale, stated)
    negative = np.zeros(len(stated), bool)
    if "p" in given:
        p, gaps = given["p"], np.isnan(stated)
        stated, negative = np.where(gaps, -np.log10(p), stated), gaps & (p < 0)
        if (tiny := gaps & (p < SMALLEST_EXACT_P) & ~negative).any():
            stated[tiny] = exact_p()[tiny]
    # A logarithm of p = 1 can come out a rounding error below 0.
    return np.abs(stated), negative | (stated < -1e-6)


def _filled(values: Floats, derive: Callable[[Booleans], Floats]) -> Floats:
    gaps = np.isnan(values)
    if gaps.any():
        values = values.copy()
        values[gaps] = derive(gaps)
    return values


def _positive(values: Floats) -> Floats:
    return np.where((values > 0) & (values < np.inf), values, np.nan)


def _from_interval(lower: Floats, upper: Floats, beta: Floats) -> Floats:
    """The interval is of beta or of the odds ratio: of whichever lies nearer its middle."""
    bounds = np.sort([lower, upper], axis=0)
    scales = np.array([bounds, np.log(bounds)])
    widths = scales[:, 1] - scales[:, 0]
    off_centre = np.nan_to_num(np.abs(scales.mean(axis=1) - beta) / widths, nan=np.inf)
    width = np.where(off_centre.min(axis=0) < 0.51, off_centre.argmin(axis=0).choose(widths), 0)
    return _positive(width / _INTERVAL_WIDTH)


# SciPy is slow to import, and most files' first rows need none of it.
def _z_from_p(neg_log10_p: Floats) -> Floats:
    from traitgraph.tails import z_from_neg_log10_p

    return np.where(neg_log10_p > 0, z_from_neg_log10_p(neg_log10_p), np.nan)


def _p_from_z(z: Floats) -> Floats:
    from traitgraph.tails import neg_log10_p_from_z

    return neg_log10_p_from_z(z)
