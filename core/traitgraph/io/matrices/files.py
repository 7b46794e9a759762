"""A `matrices` dataset from its files. Checking needs neither pandas nor SciPy."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from traitgraph.io.matrices.checks import case_counts, p_agreement, sample_sizes
from traitgraph.io.matrices.labelled import Labelled
from traitgraph.io.matrices.read import read_counts, read_matrix, read_neg_log10_p
from traitgraph.io.matrices.variants import VariantTable, read_variants
from traitgraph.io.options import MatrixFiles
from traitgraph.io.report import DatasetReport, FileReport
from traitgraph.io.roles import find_ordinary, states_effect
from traitgraph.io.source import Source
from traitgraph.io.text.opening import opens_quickly
from traitgraph.limits import DEFAULT_LIMITS, Limits
from traitgraph.progress import Progress, silent

if TYPE_CHECKING:
    from traitgraph.study import Study


def check_matrices(files: MatrixFiles, limits: Limits = DEFAULT_LIMITS) -> None:
    """Refuse what the headers and first rows already show to be wrong."""
    if not all(opens_quickly(f, limits) for f in vars(files).values() if isinstance(f, Source)):
        return
    read = _matrices(files, limits, silent, first_rows=True)
    beta = _effects(read).as_effects()
    for role in read.keys() & {"se", "p"}:
        read[role].trait_positions(beta)
    if "se" in read:
        read["se"].as_standard_errors()
    if correlation := read.get("trait_correlation"):
        correlation.trait_positions(beta, extra_allowed=True)
    if files.n is not None and not isinstance(files.n, Source):
        case_counts(files.cases, sample_sizes(files.n, beta), beta)
    if files.variants:
        read_variants(files.variants, limits, None)


def read_matrices(
    files: MatrixFiles, limits: Limits = DEFAULT_LIMITS, progress: Progress = silent
) -> tuple[Study, DatasetReport]:
    """Read and check everything."""
    from traitgraph.io.matrices.frames import assemble_study

    read = _matrices(files, limits, progress, first_rows=False)
    beta = _effects(read)
    variants = _variants(files, limits, beta)
    n: float | Mapping[str, float] | Labelled | None
    n = read["n"] if isinstance(files.n, Source) else files.n
    study = assemble_study(
        beta,
        read.get("se"),
        read.get("p"),
        n,
        variants.info if variants else None,
        read.get("trait_correlation"),
        files.null_variants,
        files.null_p_threshold,
        files.cases,
        are_z=files.z is not None,
    )
    reports = [_report(role, matrix) for role, matrix in read.items()]
    reports += [variants.report] if variants else []
    return study, DatasetReport(
        layout="matrices",
        traits=list(study.traits),
        rows_read=len(study.variants),
        rows_kept=len(study.variants),
        cases=dict(files.cases or {}),
        files=reports,
        warnings=[
            *(warning for report in reports for warning in report.warnings),
            *p_agreement(study).warnings("the matrices"),
        ],
    )


def _matrices(
    files: MatrixFiles, limits: Limits, progress: Progress, first_rows: bool
) -> dict[str, Labelled]:
    roles = ("beta", "z", "se", "p", "n", "trait_correlation")
    sources = {role: file for role in roles if isinstance(file := getattr(files, role), Source)}
    read: dict[str, Labelled] = {}
    for role, source in sources.items():
        progress("reading", len(read), len(sources))
        if role == "p":
            read[role] = read_neg_log10_p(source, limits, first_rows=first_rows)
        elif role == "n":
            read[role] = read_counts(source, limits, _effects(read).columns, first_rows=first_rows)
        else:
            square = role == "trait_correlation"
            read[role] = read_matrix(source, limits, square=square, first_rows=first_rows)
    return read


def _effects(read: Mapping[str, Labelled]) -> Labelled:
    """The matrix whose labels the others follow."""
    return read.get("beta") or read["z"]


def _report(role: str, matrix: Labelled) -> FileReport:
    missing = int(np.isnan(matrix.values).sum())
    return FileReport(
        name=matrix.name,
        role=role,
        format="matrix",
        header=[*matrix.columns, *matrix.text_columns],
        unused=list(matrix.text_columns),
        notes=[f"Missing cells: {missing:,}."] if missing else [],
        rows_read=len(matrix.rows),
        rows_kept=len(matrix.rows),
    )


def _variants(files: MatrixFiles, limits: Limits, beta: Labelled) -> VariantTable | None:
    """From their own table, or else from columns of genes and alleles beside the effects."""
    if files.variants:
        return read_variants(files.variants, limits, beta.rows)
    genes = [name for name in beta.text_columns if find_ordinary([name], ["gene"])]
    # A bare A1 does not say that the effects count it.
    among = beta.text_columns if any(map(states_effect, beta.text_columns)) else genes
    source = files.beta or files.z
    return read_variants(source, limits, beta.rows, among) if source and among else None
