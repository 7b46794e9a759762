"""Labelled matrices into a checked study or LD. Frames and files both pass through here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from traitgraph.errors import InputError, name_some
from traitgraph.io.matrices.checks import as_correlation, case_counts, check_size, sample_sizes
from traitgraph.io.matrices.labelled import Labelled
from traitgraph.io.options import check_roles
from traitgraph.ld.matrix import Ld
from traitgraph.study import Study, TraitCorrelation, se_from_z

if TYPE_CHECKING:
    SampleSizes = float | Mapping[str, float] | pd.Series[float] | pd.DataFrame


def study_from_frames(
    beta: pd.DataFrame | None = None,
    se: pd.DataFrame | None = None,
    p: pd.DataFrame | None = None,
    n: SampleSizes | None = None,
    variants: pd.DataFrame | None = None,
    trait_correlation: pd.DataFrame | None = None,
    null_variants: float | None = None,
    null_p_threshold: float | None = None,
    *,
    z: pd.DataFrame | None = None,
    cases: Mapping[str, float] | pd.Series[float] | None = None,
) -> Study:
    """Check pandas frames of variants by traits, and match them by label.

    No variant is filtered. Mendelian randomisation takes the significant ones as instruments.

    Parameters
    ----------
    beta, se, p
        Effects, their standard errors and their p-values. NaN marks a missing cell.
    n
        The number of people, cases and controls together: one number, one for each trait, or a
        frame like `beta`.
    variants
        A row for each variant, named in a column or in the index, with any of its position,
        alleles, frequency and gene.
    trait_correlation
        The correlation of the traits' z-scores at variants without effects.
    null_variants
        How many independent variants stand behind that; None means that it is exact.
    null_p_threshold
        Set this if it came only from variants with p above the threshold.
    z
        Signed z-scores, in place of `beta` and `se`.
    cases
        The number of cases of each trait that is a disease.

    Returns
    -------
    Study
        What every method takes.

    References
    ----------
    The manual's page on inputs lists the checks on matrices.

    Examples
    --------
    >>> study = tg.study_from_frames(beta, se, n=35_000)
    >>> study = tg.study_from_frames(z=z, n=sizes, cases={"CAD": 181_000})
    """
    check_roles(beta=beta, se=se, z=z)

    def labelled(frame: pd.DataFrame | None, name: str) -> Labelled | None:
        return None if frame is None else Labelled.from_frame(frame, name)

    effects = labelled(beta, "beta") or labelled(z, "z")
    assert effects is not None
    info = None
    if variants is not None:
        from traitgraph.io.matrices.variants import variants_from_frame

        info = variants_from_frame(variants, effects.rows).info
    sizes: float | Mapping[str, float] | Labelled | None
    if isinstance(n, pd.DataFrame):
        sizes = Labelled.from_frame(n, "n")
    elif isinstance(n, pd.Series):
        sizes = {str(trait): size for trait, size in n.items()}
    else:
        sizes = n
    return assemble_study(
        effects,
        labelled(se, "se"),
        None if p is None else Labelled.from_frame(p, "p").as_neg_log10_p(),
        sizes,
        info,
        labelled(trait_correlation, "trait_correlation"),
        null_variants,
        null_p_threshold,
        {} if cases is None else {str(t): count for t, count in cases.items() if pd.notna(count)},
        are_z=z is not None,
    )


def ld_from_frame(frame: pd.DataFrame, n: float | None) -> Ld:
    """LD for a `Study`, whose rows must count the same alleles.

    Parameters
    ----------
    frame
        A square frame of signed correlations or covariances, labelled with the variants.
    n
        The number of people behind it; None means that it is exact.

    Returns
    -------
    Ld
        What every method takes beside a `Study`.

    References
    ----------
    The manual's page on inputs lists the checks on square matrices.

    Examples
    --------
    >>> ld = tg.ld_from_frame(correlations, n=503)
    """
    return ld_from_labelled(Labelled.from_frame(frame, "ld"), n)


def ld_from_labelled(matrix: Labelled, n: float | None) -> Ld:
    """LD from a square matrix. Variants that do not vary in the panel are left out."""
    if n is not None:
        check_size(n, "the panel", least=2)
    variants, correlation = as_correlation(matrix, of_variants=True)
    return Ld.from_matrix(variants, correlation, n)


def assemble_study(
    beta: Labelled,
    se: Labelled | None,
    neg_log10_p: Labelled | None,
    n: float | Mapping[str, float] | Labelled | None,
    variant_info: pd.DataFrame | None,
    trait_correlation: Labelled | None,
    null_variants: float | None,
    null_p_threshold: float | None,
    cases: Mapping[str, float],
    *,
    are_z: bool,
) -> Study:
    """Check the values and put everything in the order of `beta`, which may hold z-scores."""
    effects, errors = beta.as_effects().values, None
    if se is not None:
        errors = se.as_standard_errors().matched_to(beta)
        missing = np.isnan(effects) | np.isnan(errors)
        if missing.any():
            effects, errors = np.where(missing, np.nan, effects), np.where(missing, np.nan, errors)
    empty = np.flatnonzero(np.isnan(effects).all(axis=0))
    if len(empty):
        names = name_some(beta.columns[column] for column in empty)
        raise beta.error("empty_trait", f"no variant has a value for {names}. Remove such traits.")
    sizes = None if n is None else sample_sizes(n, beta)
    study = Study(
        variants=beta.rows,
        traits=beta.columns,
        beta=effects,
        se=errors,
        neg_log10_p=None if neg_log10_p is None else neg_log10_p.matched_to(beta),
        n=sizes,
        variant_info=variant_info,
        trait_correlation=_trait_correlation(
            trait_correlation, beta, null_variants, null_p_threshold
        ),
        cases=case_counts(cases, sizes, beta),
    )
    return _with_derived_effects(study) if are_z else study


def _with_derived_effects(scores: Study) -> Study:
    """From a study whose `beta` holds z-scores."""
    z, info, eaf = scores.beta, scores.variant_info, np.array(np.nan)
    if info is not None and "eaf" in info:
        eaf = info[["eaf"]].to_numpy(float, na_value=np.nan)
    se = 1.0 if scores.n is None else se_from_z(z, scores.n, eaf, scores.case_fractions())
    errors = np.where(np.isnan(z), np.nan, se)
    return replace(scores, beta=z * errors, se=errors, from_z=frozenset(scores.traits))


def _trait_correlation(
    matrix: Labelled | None,
    beta: Labelled,
    null_variants: float | None,
    null_p_threshold: float | None,
) -> TraitCorrelation | None:
    if matrix is None:
        if null_variants is not None or null_p_threshold is not None:
            detail = (
                "null_variants and null_p_threshold describe a trait correlation. Give one too."
            )
            raise InputError("unused_parameter", detail)
        return None
    if null_variants is not None and not 2 < null_variants < np.inf:
        detail = f"null_variants is {null_variants}. It counts variants, and must be above 2."
        raise InputError("bad_value", detail, pointer="/trait_correlation/null_variants")
    if null_p_threshold is not None and not 0 <= null_p_threshold < 1:
        detail = f"null_p_threshold is {null_p_threshold}. It must be at least 0 and below 1."
        raise InputError("bad_value", detail, pointer="/trait_correlation/null_p_threshold")
    traits, correlation = as_correlation(matrix, of_variants=False)
    if traits != beta.columns:
        order = matrix.positions(traits, beta.columns, "trait", beta.name, extra_allowed=True)
        correlation = correlation.take(order, 0).take(order, 1)
    return TraitCorrelation(correlation, null_variants, null_p_threshold or None)
