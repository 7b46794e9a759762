"""Check a panel's files, and store them in the form that `panel.open_panel` reads."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from traitgraph.errors import InputError, name_some
from traitgraph.io.genotypes import packed
from traitgraph.io.genotypes.panel_files import (
    MIN_PEOPLE,
    GenotypeSet,
    PanelFiles,
    PanelReport,
    People,
)
from traitgraph.io.genotypes.pgen import open_pgen
from traitgraph.io.genotypes.plink import open_bed
from traitgraph.io.matrices.frames import ld_from_labelled
from traitgraph.io.matrices.read import read_ld
from traitgraph.io.text import cleaning
from traitgraph.limits import Limits
from traitgraph.notices import Warn
from traitgraph.progress import Progress, silent
from traitgraph.result import Notice
from traitgraph.store.manifest import make_folder, write_manifest
from traitgraph.store.panel import VALUES
from traitgraph.store.panel_variants import VariantWriter, identities

_FEW_PEOPLE = 200


def check_panel(files: PanelFiles, limits: Limits) -> None:
    """Refuse what the start of each file shows to be wrong."""
    if files.ld is not None:
        read_ld(files.ld, files.variants, limits, first_rows=True)
        return
    first, *_ = _open_sets(files, limits)
    if files.format == "bed":  # the others need a compiled reader, which the full pass loads
        next(first.batches)


def store_panel(
    files: PanelFiles, folder: Path, limits: Limits, progress: Progress = silent
) -> PanelReport:
    """Read all of a panel into `folder`, which then needs no other file."""
    make_folder(folder)
    writer = VariantWriter(folder)
    warnings: list[Notice] = []
    if files.ld is not None:
        people, dropped = _store_matrix(files, folder, writer, limits, warnings)
    else:
        people, dropped = _store_genotypes(files, folder, writer, limits, progress)
    writer.finish()
    if people < _FEW_PEOPLE:
        warnings.append(
            Warn.small_panel(
                f"With {people:,.0f} people, unlinked variants have an r² of about "
                f"{1 / people:.2g} by chance, and clumping drops many. Use 500 people or more.",
            )
        )
    report = PanelReport(
        format=files.format,
        variants=writer.count,
        people=people,
        chromosomes=list(writer.chromosomes),
        has_alleles=writer.has_alleles,
        has_positions=bool(writer.chromosomes),
        dropped={reason: count for reason, count in dropped.items() if count},
        warnings=warnings,
    )
    write_manifest(folder, report=report.model_dump())
    return report


def _store_matrix(
    files: PanelFiles, folder: Path, writer: VariantWriter, limits: Limits, warnings: list[Notice]
) -> tuple[float, dict[str, int]]:
    assert files.ld is not None
    assert files.n is not None
    matrix, described = read_ld(files.ld, files.variants, limits)
    ld = ld_from_labelled(matrix, files.n)
    info = None
    if described is not None:
        info = described.of(ld.variants).info
        warnings += described.report.warnings
    writer.add(identities(ld.variants, info))
    ld.blocks[0].correlation.astype("<f8", copy=False).tofile(folder / VALUES)
    return files.n, {"does_not_vary": len(matrix.rows) - len(ld.variants)}


def _store_genotypes(
    files: PanelFiles, folder: Path, writer: VariantWriter, limits: Limits, progress: Progress
) -> tuple[float, dict[str, int]]:
    dropped: Counter[str] = Counter()
    count = len(getattr(files, files.format))
    with (folder / VALUES).open("wb") as values:
        for done, (people, batches) in enumerate(_open_sets(files, limits)):
            for variants, genotypes, fraction_done in batches:
                cleaned = _cleaned(variants)
                symbolic = cleaned["effect_allele"].str.contains(r"[<>*\[\]]").fill_null(False)
                dropped["symbolic_allele"] += int(symbolic.sum())
                words = packed.to_words(genotypes[~symbolic.to_numpy()], people.founders)
                eaf = pl.Series(np.nan_to_num(packed.frequencies(words)).round(6))
                writer.add(cleaned.filter(~symbolic).with_columns(eaf=eaf))
                words.tofile(values)
                progress("Reading genotypes", int(100 * (done + fraction_done)), 100 * count)
    if not writer.count:
        name = getattr(files, files.format)[0].name
        raise InputError("empty_file", "it holds no variant with spelt-out alleles.", file=name)
    return int(people.founders.sum()), dropped


def _cleaned(variants: pl.DataFrame) -> pl.DataFrame:
    placed = (
        pl.col("pos").is_between(1, 2**32 - 1) & cleaning.chromosome(pl.col("chrom")).is_not_null()
    )
    return variants.select(
        # A VCF may list several names; the rsID is the one that other files will use.
        cleaning.rsids(variants["variant"].replace(".", None))[0],
        pl.when(placed).then(cleaning.chromosome(pl.col("chrom"))).alias("chrom"),
        pl.when(placed).then(pl.col("pos").cast(pl.Int64)),
        cleaning.allele(pl.col("effect_allele", "other_allele")),
    )


def _open_sets(files: PanelFiles, limits: Limits) -> Iterator[GenotypeSet]:
    if files.format == "vcf":
        from traitgraph.io.genotypes.vcf import open_vcf  # loads the compiler

        sets = (open_vcf(vcf, limits) for vcf in files.vcf)
    elif files.format == "bed":
        sets = (open_bed(*s, limits) for s in zip(files.bed, files.bim, cycle(files.fam)))
    else:
        sets = (open_pgen(*s, limits) for s in zip(files.pgen, files.pvar, cycle(files.psam)))
    first = None
    for opened in sets:
        first = first or opened.people
        _check_people(opened.people, first)
        yield opened


def _check_people(people: People, first: People) -> None:
    if people.founders.sum() < MIN_PEOPLE:
        detail = (
            f"it has {people.founders.sum()} people without named parents, and LD needs at least "
            f"{MIN_PEOPLE}. Give the genotypes of a few hundred unrelated people."
        )
        raise InputError("too_few_people", detail, file=people.source.name)
    if people.names != first.names or (people.founders != first.founders).any():
        unshared = name_some(sorted(set(people.names) ^ set(first.names)), 3)
        detail = (
            f"its people differ from those of {first.source.name} "
            f"({f'only one has {unshared}' if unshared else 'in order or in their parents'}). "
            "All sets of a panel need the same people in the same order."
        )
        raise InputError("mismatched_panel_files", detail, file=people.source.name)
