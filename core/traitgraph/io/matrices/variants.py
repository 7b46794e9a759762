"""The table that describes the variants of a matrix: position, alleles, frequency and gene."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import polars as pl

from traitgraph.errors import InputError, name_some
from traitgraph.io.report import FileReport
from traitgraph.io.roles import ORDINARY_NAMES, Role, find_ordinary, is_ordinary
from traitgraph.io.source import Source
from traitgraph.io.sumstats import alleles
from traitgraph.io.text import cleaning
from traitgraph.io.text.cleaning import Kind, nulls_like
from traitgraph.io.text.opening import open_table, table_of_text
from traitgraph.io.text.table import MOST_COLUMNS, Table
from traitgraph.limits import Limits
from traitgraph.notices import Warn

if TYPE_CHECKING:
    import pandas as pd


_KINDS: dict[Role, Kind] = {
    "variant": "text",
    "chrom": "text",
    "pos": "count",
    "effect_allele": "text",
    "other_allele": "text",
    "ref": "text",
    "alt": "text",
    "frequency_allele": "text",
    "eaf": "number",
    "gene": "text",
}
_ALLELES: tuple[Role, ...] = ("effect_allele", "other_allele", "ref", "alt", "frequency_allele")
_SPELT_LABEL = r"^(?P<variant>rs\d+)_(?P<effect_allele>[ACGT]+)(?:_(?P<other_allele>[ACGT]+))?$"
_BIM_LINE = re.compile(r"[^\t]+\t[^\t]+\t[-\d][^\t]*\t\d[^\t]*\t[^\t]+\t[^\t]+\t?")
_BIM_COLUMNS = ["chrom", "variant", "", "pos", "effect_allele", "other_allele"]


@dataclass(frozen=True)
class VariantTable:
    """The wanted variants in their order, with nulls for those that the file lacks."""

    frame: pl.DataFrame
    report: FileReport

    def of(self, variants: Sequence[str]) -> VariantTable:
        """Only these, in their order."""
        names = pl.DataFrame({"variant": variants})
        return replace(self, frame=names.join(self.frame, "variant", "left", maintain_order="left"))

    @cached_property
    def info(self) -> pd.DataFrame:
        """As a study's `variant_info`."""
        from traitgraph.study import info_frame

        columns = self.frame.to_dict(as_series=False)
        return info_frame(tuple(columns.pop("variant")), columns)


def read_variants(
    source: Source, limits: Limits, wanted: Sequence[str] | None, among: Collection[str] = ()
) -> VariantTable:
    """Describe the `wanted` variants; with None, only check the file's first rows.

    In a file that holds a matrix too, the columns that describe them are `among` those named.
    """
    return _read(_open(source, limits), wanted, among)


def variant_names(source: Source, limits: Limits) -> list[str]:
    """Those of a table of variants in its order, as far as a matrix could have columns for them."""
    table, names = _open(source, limits), []
    for chunk in table.chunks({"variant": (_places(table, ())["variant"], "text")}):
        names += chunk.frame["variant"].fill_null(".").to_list()
        if len(names) > MOST_COLUMNS:
            break
    return names


def alleles_of_labels(labels: Sequence[str]) -> pl.DataFrame | None:
    """Of labels like rs1_G_A, from ieugwasr, or PLINK's rs1_G. The first allele is counted."""
    parts = pl.Series(labels).str.extract_groups(_SPELT_LABEL).struct.unnest()
    return None if parts["variant"].has_nulls() or parts["variant"].is_duplicated().any() else parts


def with_alleles(spelt: pl.DataFrame, described: VariantTable | None, file: str) -> VariantTable:
    """Variants with these alleles, at the positions where a table has `described` them."""
    if described is None:
        rows = len(spelt)
        report = FileReport(name=file, format="labels", header=[], rows_read=rows, rows_kept=rows)
        return VariantTable(spelt, report)
    places = described.frame.drop("effect_allele", "other_allele", "eaf", strict=False)
    return replace(described, frame=places.join(spelt, "variant", "left", maintain_order="left"))


def _open(source: Source, limits: Limits) -> Table:
    """A table with a header, or PLINK's bim file or list of names, which have none."""
    try:
        table = open_table(source, limits, known=is_ordinary)
    except InputError as error:
        if error.code != "no_table":
            raise
        return open_table(source, limits, names=["variant"])
    if _BIM_LINE.fullmatch("\t".join(table.header)):
        return open_table(source, limits, names=_BIM_COLUMNS)
    return table


def variants_from_frame(frame: pd.DataFrame, wanted: Sequence[str]) -> VariantTable:
    """The same from a frame, whose index names the variants if no column does."""
    return _read(table_of_text("variants", frame.to_csv(sep="\t"), is_ordinary), wanted)


def _places(table: Table, among: Collection[str]) -> dict[Role, int]:
    header = [name if not among or name in among else "" for name in table.header]
    places = find_ordinary(header, (role for role in _KINDS if role in ORDINARY_NAMES))
    alleles.settle_columns(header, places)
    if among:
        places |= find_ordinary(table.header, ["variant"])
    if "variant" not in places and 0 not in places.values():
        places = {"variant": 0, **places}
    if "variant" not in places or len(places) < min(2, len(header)):
        detail = (
            f"the columns are {name_some(table.header, 12)}. A table of variants needs their "
            "names (variant, SNP or rsid) and any of chrom, pos, effect_allele, other_allele, "
            "eaf and gene."
        )
        raise InputError("missing_column", detail, file=table.name, line=table.header_line)
    return places


def _read(table: Table, wanted: Sequence[str] | None, among: Collection[str] = ()) -> VariantTable:
    places = _places(table, among)
    chunks = table.chunks({role: (place, _KINDS[role]) for role, place in places.items()})
    names = None if wanted is None else pl.Series("variant", wanted, pl.String)
    parts, rows_read = [], 0
    for chunk in islice(chunks, 1 if names is None else None):
        frame = chunk.checked()
        rows_read += len(frame)
        parts.append(
            frame if names is None else frame.filter(frame["variant"].is_in(names.implode()))
        )
    if not parts:
        raise table.no_rows()
    frame = _cleaned(pl.concat(parts), table, places)
    report = FileReport(
        name=table.name,
        role="variants",
        format="variants",
        header=table.header,
        columns={role: table.header[place] for role, place in places.items()},
        unused=[name for at, name in enumerate(table.header) if name and at not in places.values()],
        rows_read=rows_read,
        rows_kept=rows_read if names is None else len(frame),
    )
    if "effect_allele" in places:
        report.notes.append(f"{report.columns['effect_allele']} is taken as the effect allele.")
    if names is None:
        return VariantTable(frame.drop("line"), report)
    return VariantTable(_in_order(frame, names, report), report)


def _cleaned(frame: pl.DataFrame, table: Table, places: dict[Role, int]) -> pl.DataFrame:
    rules: dict[Role, tuple[pl.Expr, str]] = {
        "pos": ((pl.col("pos") % 1 == 0) & pl.col("pos").is_between(0, 2**32 - 1), "a position"),
        "eaf": (pl.col("eaf").is_between(0, 1), "a frequency between 0 and 1"),
    }
    frame = frame.fill_nan(None)
    for role, (valid, what) in rules.items():
        if role in places and len(bad := frame.filter(~valid)):
            raise InputError(
                "bad_value",
                f"{bad[role][0]:g} is not {what}. Correct it or write NA.",
                file=table.name,
                line=bad["line"][0],
                column=table.header[places[role]],
            )
    cleaners = {
        "chrom": cleaning.chromosome(pl.col("chrom")),
        "pos": pl.col("pos").cast(pl.Int64),
        **{role: cleaning.allele(pl.col(role)) for role in _ALLELES},
    }
    frame = frame.with_columns(cleaners[role] for role in places if role in cleaners)
    nothing = nulls_like(frame["variant"])
    effect, other, ref, alt, counted = (frame.get_column(r, default=nothing) for r in _ALLELES)
    if "ref" in places and "effect_allele" in places:
        other = alleles.partner(effect, ref, alt)
        frame = frame.with_columns(other_allele=other)
    if "frequency_allele" in places:
        eaf = alleles.effect_frequency(frame["eaf"].to_numpy(), counted, effect, other)
        frame = frame.with_columns(eaf=pl.Series(eaf, nan_to_null=True))
    return frame.drop("ref", "alt", "frequency_allele", strict=False)


def _in_order(frame: pl.DataFrame, names: pl.Series, report: FileReport) -> pl.DataFrame:
    if frame.is_empty():
        detail = (
            f"it has none of the matrix's variants, such as {name_some(names[:3])}. "
            f"Use the same names in both; they were read from column {report.columns['variant']!r}."
        )
        raise InputError("labels_differ", detail, file=report.name)
    if "gene" in frame.columns:  # annotation tools write a row for each gene near a variant
        genes = pl.col("gene").drop_nulls().unique(maintain_order=True).str.join(";")
        frame = frame.with_columns(genes.over("variant").replace("", None))
    frame = frame.unique(frame.drop("line").columns, keep="first", maintain_order=True)
    if len(repeated := frame.filter(~pl.col("variant").is_first_distinct())):
        detail = f"{repeated['variant'][0]} is described twice, differently. Keep the right row."
        raise InputError("duplicate_label", detail, file=report.name, line=repeated["line"][0])
    frame = names.to_frame().join(frame, "variant", "left", maintain_order="left")
    if absent := frame.filter(pl.col("line").is_null())["variant"].to_list():
        message = (
            f"{report.name} has no row for {name_some(absent)}, so their positions and alleles "
            "are unknown. Add them if the analysis should use those."
        )
        report.warnings.append(Warn.variants_not_described(message, variants=absent[:100]))
    return frame.drop("line")
