"""The checks that sample sizes, LD and a trait correlation must pass."""

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from traitgraph.arrays import Floats
from traitgraph.errors import InputError, name_some, pointer_to, unknown_name
from traitgraph.io.matrices.labelled import Labelled, match_labels
from traitgraph.io.sumstats.checks import TOLERATED, Agreement, agreement

if TYPE_CHECKING:
    from traitgraph.study import Study

# Wide enough for correlations that were rounded to two decimals on their way into a file.
_TOLERANCE = 0.0101
_BAND_ROWS = 256


def sample_sizes(n: float | Mapping[str, float] | Labelled, beta: Labelled) -> Floats:
    """One row of sizes, a size a trait; or a matrix like `beta`."""
    if isinstance(n, Labelled):
        n.refuse((n.values <= 1) | np.isinf(n.values), "bad_sample_size", "n must be above 1")
        if 1 in n.values.shape and n.rows[0] not in beta.rows:
            n.refuse(np.isnan(n.values), "bad_sample_size", "every trait needs a sample size")
            in_columns = len(n.rows) == 1 and (len(n.columns) > 1 or n.columns == beta.columns)
            n = dict(
                zip(n.columns if in_columns else n.rows, n.values.ravel().tolist(), strict=True)
            )
        else:
            sizes = n.matched_to(beta)
            beta.refuse(
                np.isnan(sizes) & ~np.isnan(beta.values),
                "bad_sample_size",
                f"this effect has no sample size in {n.name}",
            )
            return sizes
    if not isinstance(n, Mapping):
        check_size(n, "the study")
        return np.full((1, len(beta.columns)), float(n))
    names, sizes_given = list(n), list(n.values())
    found, spare = match_labels(names, beta.columns)
    if absent := [trait for trait, at in zip(beta.columns, found, strict=True) if at < 0]:
        unknown = name_some(spare)
        raise InputError(
            "labels_differ",
            f"n has no sample size for {name_some(absent)}. Give one for every trait of "
            f"{beta.name}." + (f" It names {unknown}, which are not among them." * bool(unknown)),
            pointer="/n",
        )
    for at in found:
        check_size(sizes_given[at], names[at])
    return np.array([[sizes_given[at] for at in found]], dtype=float)


def case_counts(cases: Mapping[str, float], n: Floats | None, beta: Labelled) -> dict[str, float]:
    """The cases of some traits, under the names that `beta` gives those."""
    counts: dict[str, float] = {}
    for name, column in zip(cases, match_labels(beta.columns, list(cases))[0], strict=True):
        pointer = pointer_to("cases", name)
        if column < 0:
            raise unknown_name("trait", name, beta.columns, f"{beta.name} has", pointer)
        if n is None:
            detail = "`cases` needs `n`, the number of cases and controls together."
            raise InputError("missing_sample_size", detail, pointer="/n")
        count, total = cases[name], float(np.fmax.reduce(n[:, column]))
        if not (isinstance(count, Real) and 1 <= float(count) < total):
            detail = (
                f"{name} has {count} cases among {total:,.0f} people. `cases` is a count, not a "
                "share, and `n` counts the controls too."
            )
            raise InputError("bad_sample_size", detail, pointer=pointer)
        counts[beta.columns[column]] = float(count)
    return counts


def p_agreement(study: Study) -> Agreement:
    """Files that were swapped, or come from different analyses, give p-values that do not fit."""
    if study.se is None or study.neg_log10_p is None:
        return Agreement()
    rows = slice(None, None, len(study.variants) // 100 + 1)
    beta, se, p = (matrix[rows] for matrix in (study.beta, study.se, study.neg_log10_p))
    exact, owners = np.zeros(beta.size), study.traits * len(beta)
    cells = beta.ravel(), se.ravel(), p.ravel()
    found = agreement(*cells, beta_error=exact, se_error=exact, traits=owners)
    n = np.broadcast_to(np.nan if study.n is None else study.n, study.beta.shape)[rows]
    for column, trait in enumerate(study.traits):
        if found.apart[trait] > TOLERATED * found.compared[trait]:  # each rounds in its own way
            own = agreement(beta[:, column], se[:, column], p[:, column], n=n[:, column])
            found.apart[trait], found.compared[trait] = own.apart.total(), own.compared.total()
    return found


def check_size(n: object, of: str, least: int = 1) -> None:
    """Refuse what cannot be a number of people."""
    if not (isinstance(n, Real) and least < float(n) < np.inf):
        detail = f"The sample size of {of} is {n}. It must be a number above {least}."
        raise InputError("bad_sample_size", detail, pointer="/n")


def as_correlation(matrix: Labelled, *, of_variants: bool) -> tuple[tuple[str, ...], Floats]:
    """The labels and the signed correlation that a correlation or covariance matrix holds.

    Variants that do not vary have no correlation and are left out.
    """
    if len(matrix.rows) != len(matrix.columns):
        detail = (
            f"it has {len(matrix.rows):,} rows and {len(matrix.columns):,} columns, but must be "
            "square, with the same labels on both."
        )
        raise matrix.error("not_square", detail)
    values = matrix.values
    if matrix.rows != matrix.columns:
        values = values.take(matrix.positions(matrix.columns, matrix.rows, "column", "its rows"), 1)
        matrix = Labelled(matrix.name, matrix.rows, matrix.rows, values, matrix.lines)
    if of_variants:
        matrix = _without_constants(matrix)
        values = matrix.values
    matrix.refuse(~np.isfinite(values), "missing_value", "every correlation must be a number")
    variance = values.diagonal()
    if variance.min() <= 0:
        matrix.refuse(np.diag(variance <= 0), "bad_diagonal", "the diagonal must be above 0")
    scale = 1 / np.sqrt(variance)
    correlation = values * scale
    correlation *= scale[:, None]
    _symmetrise(matrix, correlation)
    lowest = correlation.min()
    if max(correlation.max(), -lowest) > 1 + _TOLERANCE:
        rule = "that makes a correlation beyond -1 or 1. Give correlations or covariances"
        matrix.refuse(np.abs(correlation) > 1 + _TOLERANCE, "not_a_correlation", rule)
    if of_variants and lowest >= 0 and _looks_squared(correlation, variance):
        detail = (
            "no value is negative, so it seems to hold r² (r-squared), which has lost the signs. "
            "Give signed r, as from `plink --r square --keep-allele-order`."
        )
        raise matrix.error("r_squared", detail)
    np.clip(correlation, -1, 1, out=correlation)
    np.fill_diagonal(correlation, 1)
    return matrix.rows, correlation


def _without_constants(matrix: Labelled) -> Labelled:
    variance = matrix.values.diagonal()
    suspects = np.flatnonzero(~(variance > 0))
    constant = suspects[~np.nan_to_num(matrix.values[suspects]).any(axis=1)]
    if len(constant) in (0, len(variance)):
        return matrix
    kept = np.delete(np.arange(len(variance)), constant)
    names = tuple(matrix.rows[row] for row in kept)
    lines = None if matrix.lines is None else matrix.lines[kept]
    return Labelled(matrix.name, names, names, matrix.values[np.ix_(kept, kept)], lines)


def _symmetrise(matrix: Labelled, correlation: Floats) -> None:
    """Average away rounding, a band at a time so that no second matrix is needed."""
    for start in range(0, len(correlation), _BAND_ROWS):
        band = slice(start, start + _BAND_ROWS)
        upper, lower = correlation[band, start:], correlation[start:, band].T
        gap = upper - lower
        widest = np.abs(gap).max()
        if widest > _TOLERANCE:
            row, column = (start + int(i) for i in np.argwhere(np.abs(gap) == widest)[0])
            first, second, values = matrix.rows[row], matrix.rows[column], matrix.values
            detail = (
                f"the matrix is not symmetric: {first} with {second} is {values[row, column]:g}, "
                f"but {second} with {first} is {values[column, row]:g}. Give the whole matrix, "
                "not one triangle, with its rows and columns labelled alike."
            )
            raise matrix.error("not_symmetric", detail, row, column)
        if widest:
            upper[:] = lower[:] = (upper + lower) / 2


def _looks_squared(correlation: Floats, variance: Floats) -> bool:
    """Whether a matrix without negative values is r².

    Signed r can lack them too, where alleles are coded alike along a haplotype or the matrix is a
    model's. But sampling noise scatters the r of weakly linked pairs to both sides of 0, so many
    distinct small values, all positive, are squares.
    """
    if np.abs(variance - 1).max() > _TOLERANCE:
        return False
    corner = correlation[:1000, :1000]
    weak = np.unique(corner[(corner > 0) & (corner < 0.05)].round(12))
    # A model's decay with distance repeats from row to row, and has at most a value a distance.
    decays = np.median(np.abs(corner[1, 1:] - corner[0, :-1])) < 1e-9 if len(weak) else False
    return len(weak) > max(9, len(corner) if decays else 0)
