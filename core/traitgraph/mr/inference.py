"""Intervals and p-values from one distribution, and records from columns."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter
from scipy import special

from traitgraph.arrays import Booleans, Floats
from traitgraph.result import Record
from traitgraph.robust.estimates import half_widths
from traitgraph.tails import LN10, neg_log10_p_from_z


class Estimated(NamedTuple):
    """Estimates, NaN where there is none, with t distributions; an infinite `df` is the normal."""

    effect: Floats
    se: Floats
    df: Floats | float = np.inf
    z: Floats | float = np.nan
    """The test as a normal score, if it is not that of `effect / se`."""


def inference(found: Estimated, confidence: float) -> dict[str, Floats]:
    """The columns that every kind of estimate has."""
    effect, se, df, z = np.broadcast_arrays(*found)
    statistic = np.abs(effect) / se
    neg_log10_p = neg_log10_p_from_z(np.where(np.isnan(z), statistic, z))
    if (t := np.isfinite(df) & np.isfinite(effect) & np.isnan(z)).any():
        neg_log10_p[t] = _t_tail(statistic[t], df[t])
    half = half_widths(effect, se, df, z, confidence)
    return {
        "effect": effect,
        "se": se,
        "ci_low": effect - half,
        "ci_high": effect + half,
        "p_value": 10**-neg_log10_p,
        "neg_log10_p": neg_log10_p,
    }


def _t_tail(statistic: Floats, df: Floats) -> Floats:
    """-log10 of the two-sided p-value; far out, from the incomplete beta function's first term."""
    x, half = df / (df + statistic**2), df / 2
    with np.errstate(divide="ignore"):
        near = np.log(2 * special.stdtr(df, -statistic))
        far = half * np.log(x) - np.log1p(-x) / 2 - np.log(half) - special.betaln(half, 0.5)
    return np.asarray(np.abs(np.where(near > -690, near, far)) / LN10)


def odds_ratios(columns: Mapping[str, Floats], log_odds: Booleans | bool) -> dict[str, Floats]:
    """The columns of an estimate and its interval as odds ratios, where they are log odds."""
    sources = {"odds_ratio": "effect", "odds_ratio_low": "ci_low", "odds_ratio_high": "ci_high"}
    with np.errstate(over="ignore"):
        return {
            new: np.where(log_odds, np.exp(columns[old]), np.nan) for new, old in sources.items()
        }


def records[Kind: Record](
    kind: type[Kind], columns: Mapping[str, Any], **same: object
) -> list[Kind]:
    """A record for each place in the `columns`, with None for a number that is not finite."""
    cells = zip(*map(_plain, columns.values()), strict=True)
    rows = [dict(zip(columns, row, strict=True), **same) for row in cells]
    made: list[Kind] = _adapter(kind).validate_python(rows)
    return made


def _plain(column: Any) -> Any:
    if not isinstance(column, np.ndarray):
        return column
    if column.dtype.kind == "f" and not (finite := np.isfinite(column)).all():
        column = np.where(finite, column, None)  # type: ignore[call-overload]
    return column.tolist()


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind])
