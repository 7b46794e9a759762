"""Variants that go by several rsIDs, or have a position on two genome builds."""

from typing import Literal

import numpy as np
import polars as pl

from traitgraph.arrays import Integers, is_among
from traitgraph.harmonise.alleles import loci
from traitgraph.io.sumstats.cells import locus_parts
from traitgraph.io.text.cleaning import all_bytes, nulls_like, only_rsids, rsids
from traitgraph.store.panel_variants import IDENTITY

Build = Literal["own", "second", "unknown"]
"""Which of a file's positions are on a reference's build: `pos`, its second ones, or neither."""


def with_synonyms(rows: pl.DataFrame) -> pl.DataFrame:
    """What identifies the variants of these rows."""
    others = rows.get_column("other_names", default=pl.Series([None] * len(rows), dtype=pl.String))
    return rows.select(IDENTITY).with_columns(other_names=others)


def every_spelling(variants: pl.DataFrame) -> pl.DataFrame:
    """To search for: the variants, and again under each further name and at a second position."""
    if "variant" not in variants.columns:
        return variants
    named = _further_names(variants)
    further = [] if named is None else [named.drop("first")]
    if (second := _second_positions(variants)).count():
        further.append(variants.with_columns(pos=second).filter(second.is_not_null()))
    return pl.concat([variants, *further]) if any(map(len, further)) else variants


class Spellings:
    """A reference's names and positions, worked out once for all the files that it meets."""

    def __init__(self, variants: pl.DataFrame, places: Integers) -> None:
        self.variants, self.loci = variants, np.sort(places)
        self.further_names = _name_pairs(variants)


def respelt(rows: pl.DataFrame, places: Integers, known: Spellings) -> tuple[pl.DataFrame, Build]:
    """The rows, at these loci, under the names and on the build that they share with the reference.

    Where nothing changes, the very same frame is given.
    """
    rows, reference, theirs = _renamed(rows, known), known.variants, known.loci

    def shared(ours: Integers, others: Integers) -> int:
        return int(is_among(ours[ours > 0], others).sum())

    own = shared(places, theirs)
    if 2 * own > min(len(rows), len(reference)):
        return rows, "own"
    if shared(loci(moved := on_build(rows, "second")), theirs) > own:
        return moved, "second"
    if (second := _second_positions(reference)).count():
        moves = reference.select("chrom", first="pos", pos=second.fill_null(reference["pos"]))
        if shared(places, np.sort(loci(moves))) > own:
            moves = moves.drop_nulls().unique(["chrom", "pos"], keep="first")
            found = rows.select("chrom", "pos").join(
                moves, ["chrom", "pos"], "left", maintain_order="left"
            )
            return rows.with_columns(pos=found["first"]), "unknown"
    return rows, "own"


def on_build(rows: pl.DataFrame, build: Build) -> pl.DataFrame:
    """With positions on the reference's build, or else none."""
    if build == "second":
        return rows.with_columns(pos=_second_positions(rows).fill_null(rows["pos"]))
    if build == "own":
        return rows
    return rows.with_columns(chrom=pl.lit(None, pl.String), pos=pl.lit(None, pl.Int64))


def _second_positions(variants: pl.DataFrame) -> pl.Series:
    """Null where there is none. A frame without `other_pos` still has the ID that gave it."""
    positions = variants.get_column("other_pos", default=None)
    if positions is None and not only_rsids(all_bytes(variants["variant"])):
        positions = locus_parts(variants["variant"])["pos"]
    if positions is None or not positions.count():
        return nulls_like(variants["pos"].cast(pl.Int64))
    second: pl.Series = positions.cast(pl.Int64, strict=False).alias("pos")
    # Programs disagree by one base on where an indel starts.
    differs = ((second - variants["pos"]).abs() > 1) & (second > 0)
    return second.zip_with(differs.fill_null(False), nulls_like(second))


def _further_names(variants: pl.DataFrame) -> pl.DataFrame | None:
    """A row for each, as `variant`, with the variant's `first` name; None if there are none."""
    # A matrix's labels stay as they were given, such as rs1_G_A.
    own = variants["variant"].cast(pl.String)
    first, others = rsids(own)
    stored = variants.get_column("other_names", default=others)
    if first is own and stored.null_count() == len(stored):
        return None
    inside = first.zip_with(first.ne_missing(own), nulls_like(own))
    names = pl.concat_str(inside, others, stored, separator=",", ignore_nulls=True).str.split(",")
    named = variants.with_columns(first="variant", variant=names).filter(
        inside.is_not_null() | stored.is_not_null()
    )
    return named.explode("variant")


def _name_pairs(variants: pl.DataFrame) -> list[tuple[str, str]]:
    """Each further name, and its variant's first."""
    named = _further_names(variants)
    return [] if named is None else named["variant", "first"].rows()


def _renamed(rows: pl.DataFrame, reference: Spellings) -> pl.DataFrame:
    ours, theirs = _name_pairs(rows), reference.further_names
    if not (ours or theirs):
        return rows
    # Each name that the reference knows, as its variant's first name. A first name outranks others.
    known = dict(theirs) | {name: name for name in reference.variants["variant"]}
    names = {first: known[name] for name, first in ours if name in known} | known
    return rows.with_columns(pl.col("variant").replace(names))
