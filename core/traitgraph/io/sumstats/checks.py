"""Whether effects, standard errors and p-values are what their columns' names say."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from traitgraph.arrays import Floats
from traitgraph.errors import InputError, name_some
from traitgraph.io.roles import Role
from traitgraph.notices import Warn
from traitgraph.result import Notice

# Programs clamp p at 1e-200 and below.
_CLAMPED = 200
# In a small study p comes from Student's t. This stands for a study whose size is not given.
_SMALL_STUDY = 100
_MOST_DIGITS = 7
TOLERATED, _TOLERATED_IN_ONE, _FEW_ROWS = 0.1, 0.25, 9


def check_scales(numbers: Callable[[Role], Floats], names: Mapping[Role, str], file: str) -> None:
    """`numbers` gives the first rows of a role, with NaN for none. `names` are of the columns."""
    beta, ratio, se = numbers("beta"), numbers("odds_ratio"), numbers("se")
    given = beta[~np.isnan(beta)]
    with np.errstate(all="ignore"):
        logs = np.where(
            np.isnan(numbers("p")), np.abs(numbers("neg_log10_p")), -np.log10(numbers("p"))
        )
        logs[logs < 0.3] = np.nan  # too near p = 1 to tell
        if len(given) and given.min() > 0:
            lower, upper = numbers("ci_lower"), numbers("ci_upper")
            if (
                (len(given) >= 100 and abs(np.median(given) - 1) < 0.05)
                or _fits_better(np.log(beta) / se, beta / se, _z_scores(logs))
                or _fits_better(np.sqrt(lower * upper), (lower + upper) / 2, beta, 0.002)
            ):
                column = names["beta"]
                detail = (
                    "the effects are all positive, and look like odds ratios. Say which they are: "
                    f'set `columns` to {{"odds_ratio": "{column}"}} or {{"beta": "{column}"}}.'
                )
                choices = {
                    f"{column} holds odds ratios": {"columns": {"odds_ratio": column}},
                    f"{column} holds betas": {"columns": {"beta": column}},
                }
                raise InputError(
                    "ambiguous_column", detail, file=file, column=column, choices=choices
                )
        z = np.log(ratio) / se
        if not len(given) and np.isfinite(z).any() and _fits_better(z * ratio, z, _z_scores(logs)):
            detail = (
                "by the p-values, this is the standard error of the odds ratio itself, not of its "
                'logarithm. Set `columns` to {"se": null}, and se comes from the interval or p.'
            )
            without = {f"Do without {names['se']}": {"columns": {"se": None}}}
            raise InputError(
                "ambiguous_column", detail, file=file, column=names["se"], choices=without
            )


def _fits_better(rival: Floats, usual: Floats, truth: Floats, rounding: float = 0.02) -> bool:
    """Whether `usual` misses `truth` by more than rounding, and `rival` by far less."""
    misses = np.abs(np.log(np.abs([rival, usual]) / truth))
    misses = misses[:, np.isfinite(misses).all(axis=0)]
    if misses.shape[1] < 3:
        return False
    rival_miss, usual_miss = np.median(misses, axis=1)
    return bool(usual_miss > max(rounding, 5 * rival_miss))


def _z_scores(neg_log10_p: Floats) -> Floats:
    """NaN where p may be clamped. SciPy would take longer to import than a check takes."""
    quantile = NormalDist().inv_cdf
    logs = neg_log10_p.tolist()
    return np.array([-quantile(0.1**log / 2) if 0 <= log < _CLAMPED else np.nan for log in logs])


def rounding(values: Floats) -> Floats:
    """Half a unit in the last digit that each of a column's numbers was written with.

    0.010 has lost its last zero, but the column's other numbers show how many digits it had.
    """
    with np.errstate(all="ignore"):
        leading = 10 ** np.floor(np.log10(np.abs(values)))
        steps = np.abs(values / leading)[:, None] * 10.0 ** np.arange(_MOST_DIGITS)
        shares = 0.1 ** (np.abs(steps - steps.round()) > 1e-6).sum(axis=1)
    written = np.isfinite(leading) & (leading > 0)
    if not written.any():
        return np.full(len(values), np.inf)
    # A column has either a fixed number of decimals or one of significant digits.
    fixed_decimals = (leading * shares)[written].min()
    return np.asarray(np.maximum(fixed_decimals, leading * shares[written].min()) / 2)


@dataclass(frozen=True)
class Agreement:
    """In how many of each trait's rows p was compared with beta / se, and contradicts them."""

    compared: Counter[str] = field(default_factory=Counter)
    apart: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Agreement) -> Agreement:
        return Agreement(self.compared + other.compared, self.apart + other.apart)

    @property
    def holds(self) -> bool:
        """Whether the contradictions are as few as a second test for rare variants gives."""
        return self.apart.total() <= TOLERATED * self.compared.total()

    def warnings(self, where: str) -> list[Notice]:
        """The warning that stops a job, unless the agreement holds for all and for each trait."""
        # One of thousands of traits passes the whole's limit by chance.
        traits = sorted(
            trait
            for trait, apart in self.apart.items()
            if not self.holds or apart > max(_FEW_ROWS, _TOLERATED_IN_ONE * self.compared[trait])
        )
        if not traits:
            return []
        apart, compared = self.apart.total(), self.compared.total()
        if self.holds:
            apart, compared = (
                sum(n[trait] for trait in traits) for n in (self.apart, self.compared)
            )
            where = f"{name_some(traits)} of {where}"
        message = (
            f"In {where}, p contradicts beta / se beyond rounding in {apart:,} of "
            f"{compared:,} rows checked. Either a column is not what it was read as, or p is "
            "of another test. Variants are chosen by p, and effects come from beta and se."
        )
        return [Warn.p_disagrees(message)]


def agreement(
    beta: Floats,
    se: Floats,
    neg_log10_p: Floats,
    *,
    beta_error: Floats | None = None,
    se_error: Floats | None = None,
    n: Floats | float = np.nan,
    traits: ArrayLike = "",
) -> Agreement:
    """The errors are those of `rounding`, for values that were derived and not written."""
    beta_error = rounding(beta) if beta_error is None else beta_error
    se_error = rounding(se) if se_error is None else se_error
    implied = _z_scores(neg_log10_p)
    with np.errstate(all="ignore"):
        least = np.maximum(np.abs(beta) - beta_error, 0) / (se + se_error)
        most = (np.abs(beta) + beta_error) / np.maximum(se - se_error, 0)
        df = np.where(np.isnan(n), _SMALL_STUDY, 0.7 * n)
        least = np.sqrt(df * np.log1p(least**2 / df))
    # Some programs give every p below a floor, such as 2.2e-16, as that floor.
    floor = (implied > 7) & (implied == np.nanmax(implied, initial=0))
    least[floor & (len(np.unique(least[floor])) > 1)] = 0
    gap = np.maximum(least - implied, implied - most)
    owners = np.broadcast_to(np.asarray(traits, object), gap.shape)
    return Agreement(Counter(owners[np.isfinite(gap)]), Counter(owners[gap > 0.2 + 0.05 * implied]))
