"""A chunk of a file into associations, with a reason for each row that gives none."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from traitgraph.arrays import Booleans, Floats
from traitgraph.io.roles import COUNT_ROLES, TEXT_ROLES, Role
from traitgraph.io.sumstats import alleles
from traitgraph.io.sumstats.cells import locus_parts
from traitgraph.io.sumstats.checks import Agreement
from traitgraph.io.sumstats.effects import Effects, effects, p_agreement
from traitgraph.io.sumstats.reading import Reading
from traitgraph.io.sumstats.traits import KEY_SEPARATOR
from traitgraph.io.text import cleaning
from traitgraph.io.text.cleaning import Kind, distinct
from traitgraph.io.text.table import Chunk, Wanted, not_a_number

_ROWS_CHECKED, _ROWS_CHECKED_OF_SEVERAL = 128, 4_096
_ALLELE = r"^(?:[ACGTNIDR]+|[1-4]|[-+*!]|<[\w:]+>)$"
_BREAKS = r"[\t\n\r\ufeff]"
_DIGITS = {"1": "A", "2": "C", "3": "G", "4": "T"}


class Dropped(NamedTuple):
    """The rows of a chunk that were left out for one reason."""

    reason: str
    rows: int
    first_line: int


class Associations(NamedTuple):
    """The rows that were kept. In `numbers`, NaN stands for none."""

    labels: pl.DataFrame
    """variant, chrom, effect_allele, other_allele, pos and line; and, where the file has them,
    trait (a key for `SumstatsFile.finish`), other_names (further rsIDs) and other_pos."""
    numbers: dict[str, Floats]
    dropped: list[Dropped]
    progress: float
    agreement: Agreement
    doubtful: dict[int, pl.DataFrame]
    """For each column that may tell traits apart, the distinct pairs of `trait` and `cell`."""


def wanted_columns(reading: Reading) -> Wanted:
    """What `associations` needs of a chunk."""
    roles = {r: at for r, at in reading.places.items() if r not in ("trait", "study", "flag")}
    further = (*reading.groups.splitting, *reading.groups.doubtful, *reading.flags)
    wanted: dict[str, tuple[int, Kind]] = {role: (at, _kind(role)) for role, at in roles.items()}
    return wanted | {str(place): (place, "text") for place in further}


def associations(chunk: Chunk, reading: Reading) -> Associations:
    """Understand the rows of `chunk`."""
    frame, lines = chunk.frame, chunk.frame["line"].to_numpy()
    faults: dict[str, Booleans] = {}
    if chunk.unreadable is not None:
        titles = chunk.unreadable.filter(pl.col("column") == pl.col("text"))["line"]
        for cell in chunk.unreadable.filter(~pl.col("line").is_in(titles.implode()))[:1].rows():
            raise not_a_number(chunk.file, *cell)
        faults["repeated_header"] = np.isin(lines, titles.to_numpy())
    numbers = {role: frame[role].to_numpy() for role in reading.places if _kind(role) != "text"}

    def exact_neg_log10_p() -> Floats:
        text = chunk.again({"p": (reading.places["p"], "text")}).frame
        return text.select(cleaning.neg_log10(pl.col("p"))).to_series().to_numpy()

    labels, label_faults = _labels(frame, reading, numbers.get("pos"))
    with np.errstate(all="ignore"):
        found = effects(numbers, len(frame), exact_neg_log10_p)
        values, value_faults = _other_numbers(numbers, found, reading)
    if reading.test is not None:
        tests = _by_value(frame["test"], lambda cells: cells.str.to_uppercase())
        faults["other_test"] = tests.ne_missing(reading.test).to_numpy()
    if reading.flags:
        faults["rejected"] = _rejected(frame, reading)
    if "eaf" in values and "frequency_allele" in reading.places:
        counted = _alleles(frame["frequency_allele"], reading)[0]
        pair = labels["effect_allele"], labels["other_allele"]
        values["eaf"] = alleles.effect_frequency(values["eaf"], counted, *pair)
    if reading.swapped:
        labels = labels.with_columns(effect_allele="other_allele", other_allele="effect_allele")
        label_faults["missing_allele"] = labels["effect_allele"].is_null().to_numpy()
        if "eaf" in values and reading.swapped == "alleles and frequency":
            values["eaf"] = 1 - values["eaf"]
    faults |= found.faults | label_faults | value_faults

    kept, dropped = np.ones(len(frame), bool), []
    for reason, bad in faults.items():
        if bad.any() and (bad := bad & kept).any():
            dropped.append(Dropped(reason, int(bad.sum()), int(lines[bad.argmax()])))
            kept &= ~bad
    checked = _ROWS_CHECKED_OF_SEVERAL if "trait" in labels.columns else _ROWS_CHECKED
    some = np.flatnonzero(kept)
    if len(some) > checked:  # not at even steps, which would meet the same few traits
        some = some[np.random.default_rng(0).choice(len(some), checked, replace=False)]
    with np.errstate(all="ignore"):
        agreement = p_agreement(
            {role: v[some] for role, v in numbers.items()},
            {n: v[some] for n, v in values.items()},
            [key.replace(KEY_SEPARATOR, " ") for key in trait_keys(labels)[some]],
        )
    doubtful = {
        at: frame.select(trait=trait_keys(labels), cell=str(at))
        .filter(kept)
        .drop_nulls()
        .unique(maintain_order=True)
        for at in reading.groups.doubtful
    }
    if dropped:
        labels, values = labels.filter(kept), {name: v[kept] for name, v in values.items()}
    return Associations(labels, values, dropped, chunk.progress, agreement, doubtful)


def trait_keys(labels: pl.DataFrame) -> pl.Series:
    """Each row's; the empty one in a file of a single trait."""
    return labels.get_column("trait", default=pl.Series([""]).new_from_index(0, len(labels)))


def _kind(role: Role) -> Kind:
    if role in TEXT_ROLES or role == "other_pos":
        return "text"
    return "count" if role in COUNT_ROLES else "p" if role == "p" else "number"


def _rejected(frame: pl.DataFrame, reading: Reading) -> Booleans:
    """Rows with a flag of their own analysis; or, in a meta-analysis, those of all its studies."""
    own = np.zeros(len(frame), bool)
    any_study, every_study = own.copy(), ~own
    for place, flag in reading.flags.items():
        cells = frame[str(place)]
        bad = [
            cell for cell in distinct(cells).drop_nulls() if re.fullmatch(flag.rejects, cell, re.I)
        ]
        marked = cells.is_in(bad).fill_null(False).to_numpy() if bad else False
        if flag.of_a_study:
            any_study |= marked
            every_study &= marked | cells.is_null().to_numpy()
        else:
            own |= marked
    return own | (any_study & every_study)


def _other_numbers(
    numbers: dict[Role, Floats], found: Effects, reading: Reading
) -> tuple[dict[str, Floats], dict[str, Booleans]]:
    values = dict(found.values)
    faults: dict[str, Booleans] = {}
    if "alleles_seen" in numbers and "allele_count" in numbers:
        numbers = numbers | {"eaf": numbers["allele_count"] / numbers["alleles_seen"]}
    for role in ("eaf", "maf"):
        if role in numbers:  # some programs write -1 or -9 for a missing frequency
            values[role] = np.where(numbers[role] >= 0, numbers[role], np.nan)
            faults["bad_frequency"] = faults.get("bad_frequency", False) | (values[role] > 1)
    if "maf" in values:
        values["maf"] = np.minimum(values["maf"], 1 - values["maf"])
    n = numbers.get("n")
    if "n_cases" in numbers:
        cases = values["cases"] = numbers["n_cases"]
        if "n_controls" in numbers:
            # A column called N may hold the effective size, so the two parts come first.
            total = cases + numbers["n_controls"]
            n = total if n is None else np.where(np.isnan(total), n, total)
            if reading.format == "regenie_htp":  # for a quantitative trait, everyone is a case
                n = np.where(np.isnan(n), cases, n)
    if reading.n_from_se:
        variance = 2 * values["eaf"] * (1 - values["eaf"]) if reading.n_from_se == "allele" else 1
        n = np.round(1 / (variance * values["se"] ** 2))
    if n is not None:
        values["n"] = np.where((n > 0) & (n < np.inf), n, np.nan)
    if "info" in numbers:
        values["info"] = numbers["info"]
    return values, faults


def _labels(
    frame: pl.DataFrame, reading: Reading, pos: Floats | None
) -> tuple[pl.DataFrame, dict[str, Booleans]]:
    nothing = pl.Series(dtype=pl.String).extend_constant(None, len(frame))
    column = {role: frame.get_column(role, default=nothing) for role in TEXT_ROLES}
    pos = np.full(len(frame), np.nan) if pos is None else pos
    if "locus" in reading.places:
        parts = locus_parts(column["locus"])
        if not {"chrom", "pos"} <= reading.places.keys():
            pos = np.where(np.isnan(pos), parts["pos"].to_numpy(), pos)
            column["chrom"] = column["chrom"].fill_null(parts["chrom"])
        column |= {role: column[role].fill_null(parts[role]) for role in ("ref", "alt")}
        column["variant"] = column["variant"].fill_null(column["locus"])

    effect, bad_effect = _alleles(
        column[alleles.IN_LOCUS.get(reading.allele_in_locus or "", "effect_allele")], reading
    )
    if "other_allele" not in reading.places:
        ref, alt = (_alleles(column[role], reading)[0] for role in ("ref", "alt"))
        column["other_allele"] = alleles.partner(effect, ref, alt)
    other, bad_other = _alleles(column["other_allele"], reading)

    chrom = column["chrom"]
    chrom = _by_value(
        chrom, _ssf_chromosome if reading.format == "gwas_ssf" else cleaning.chromosome
    )
    bad_pos = (pos > 0) & ((pos != np.floor(pos)) | (pos >= 2**32))
    position = pl.Series(np.where((pos > 0) & ~bad_pos, pos, 0).astype(np.uint32))
    variant = column["variant"]
    if variant.has_nulls():
        made = pl.concat_str(chrom, position, other, effect, separator=":", ignore_nulls=True)
        placed = pl.lit(chrom.is_not_null() & (position > 0))
        variant = variant.fill_null(pl.select(pl.when(placed).then(made)).to_series())
    text = cleaning.all_bytes(variant)
    variant, other_names = cleaning.rsids(variant, text)
    labels = pl.DataFrame(
        {
            "variant": _on_one_line(variant, text),
            "chrom": chrom,
            "effect_allele": effect,
            "other_allele": other,
            "pos": position,
            "line": frame["line"],
        }
    )
    if other_names.count():
        labels = labels.with_columns(other_names=other_names)
    if "other_pos" in reading.places:
        elsewhere = _position_in(frame["other_pos"])
        labels = labels.with_columns(other_pos=elsewhere * (elsewhere != position))
    has_alleles = reading.allele_in_locus is not None or "effect_allele" in reading.places
    faults = {
        "bad_position": bad_pos,
        "missing_variant": variant.is_null().to_numpy(),
        "missing_allele": effect.is_null().to_numpy() & has_alleles,
        "bad_allele": bad_effect | bad_other | (effect == other).fill_null(False).to_numpy(),
    }
    if groups := [frame[str(place)] for place in reading.groups.splitting]:
        if "trait" in reading.places:
            faults["missing_trait"] = groups[0].is_null().to_numpy()
        key = pl.concat_str([cells.fill_null("") for cells in groups], separator=KEY_SEPARATOR)
        labels = labels.with_columns(trait=key)
    return labels, faults


def _position_in(cells: pl.Series) -> pl.Series:
    """Of numbers, or of IDs like 1:1234:A:G; 0 for none. Splitting is quicker than a pattern."""
    if mark := re.search("[:_-]", cells.drop_nulls().head(1).str.join().item()):
        cells = cells.str.splitn(mark[0], 3).struct[1]
    return cells.cast(pl.UInt32, strict=False).fill_null(0)


def _alleles(cells: pl.Series, reading: Reading) -> tuple[pl.Series, Booleans]:
    """The cleaned alleles, and which of them are none."""
    bad = np.zeros(len(cells), bool)
    if not cleaning.all_bytes(cells).translate(None, b"ACGT"):
        return cells, bad
    cells = _by_value(cells, cleaning.allele)
    if reading.alleles_as_digits:
        cells = cells.replace(_DIGITS)
    values = cells.unique()
    if len(odd := values.filter(~values.str.contains(_ALLELE))):
        bad = cells.is_in(odd.implode()).fill_null(False).to_numpy()
    return cells, bad


def _by_value(cells: pl.Series, clean: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Clean each distinct value once: a chunk has few chromosomes and alleles."""
    values = distinct(cells).drop_nulls()
    changes = _changes(tuple(values), clean)
    if changes and len(values) == 1 and not cells.has_nulls():
        return pl.Series(list(changes.values()), dtype=pl.String).new_from_index(0, len(cells))
    return cells.replace(changes) if changes else cells


@lru_cache(maxsize=16)  # the next chunk is usually of the same chromosome
def _changes(values: tuple[str, ...], clean: Callable[[pl.Expr], pl.Expr]) -> dict[str, str | None]:
    cells = pl.lit(pl.Series(values, dtype=pl.String)).str.replace_all(_BREAKS, " ")
    cleaned = pl.select(clean(cells)).to_series()
    return {old: new for old, new in zip(values, cleaned, strict=True) if old != new}


def _ssf_chromosome(cells: pl.Expr) -> pl.Expr:
    return cleaning.chromosome(cells.replace({"25": "MT"}))


def _on_one_line(names: pl.Series, text: bytes) -> pl.Series:
    """Without a tab, which separates stored labels."""
    is_plain = text.isascii() and not any(mark in text for mark in b"\t\n\r")
    return names if is_plain else names.str.replace_all(_BREAKS, " ")
