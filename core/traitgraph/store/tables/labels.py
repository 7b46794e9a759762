"""A variant's name and alleles as a number and a line of text that many variants share.

`rs123 A G` becomes 123 and the line `rs`, nothing, its chromosome, `A`, `G`. Only indels and odd
names need lines of their own, so records keep one size and the common lines stay in one page.
"""

import io
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from traitgraph.arrays import Booleans, Integers, ranges
from traitgraph.store.tables.batches import Columns, joined
from traitgraph.store.tables.pages import PAGE_BYTES, open_scattered, read_pages

SCHEMA = pl.Schema(
    {
        "variant": pl.String,
        "chrom": pl.String,
        "pos": pl.Int64,
        "effect_allele": pl.String,
        "other_allele": pl.String,
        "other_names": pl.String,
        "other_pos": pl.Int64,
    }
)
FIELDS = ("number", "text_start", "text_bytes", "other_pos")
"""What a record holds of its labels, beside its position."""
_SITE = ("chrom", "effect_allele", "other_allele", "other_names")
_LINE = pl.Schema(dict.fromkeys(("before", "after", *_SITE), pl.String))
_HEADER = "\t".join(_LINE).encode() + b"\n"
_RSID = pl.DataFrame({"before": ["rs"], "after": [""]})
_FINGERPRINT_BITS = 48
_FEW_ROWS = 2_000
_POWERS_OF_TEN = 10 ** np.arange(10, dtype=np.uint32)


class Labels(NamedTuple):
    """Variants whose text has been read but not parsed."""

    text: bytes
    rows: Columns
    """`line`, `number`, `pos` and `other_pos`."""


def encode(rows: pl.DataFrame) -> tuple[Columns, bytes]:
    """`FIELDS` and the text that they point into; and `swapped`, `fingerprint` and `identity`.

    A line has its two alleles in an order of its own, and `swapped` marks the rows that count the
    second. The `fingerprint` tells whether two files have the same variant under the same name,
    whichever allele they count. It may change with polars' version, and files then only share less.
    Rows of one `identity` give the same association: the name counts where the rest is incomplete.
    """
    chrom, effect, other, names, name = (
        rows[column].hash(seed).to_numpy()
        for column, seed in zip((*_SITE, "variant"), (1, 2, 2, 3, 4), strict=True)
    )
    pos, other_pos = rows["pos"].to_numpy(), rows["other_pos"].to_numpy()
    site, swapped = chrom + effect + other, effect > other
    place = pos * np.uint64(0x9E3779B97F4A7C15)
    whole = site + names + name + place + other_pos * np.uint64(0xC2B2AE3D27D4EB4F)
    incomplete = (rows["chrom"].is_null() | rows["other_allele"].is_null()).to_numpy() | (pos == 0)
    number, shapes, shape = _numbers(rows["variant"])
    kinds = site + names + shapes.hash_rows().to_numpy()[shape]
    first, line = _distinct(kinds)
    text = _lines(rows[first], shapes[shape[first]], swapped[first])
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    sizes = np.diff(ends, prepend=0).astype(np.uint32)
    fields = {
        "number": number,
        "text_start": (ends - sizes)[line],
        "text_bytes": sizes[line],
        "other_pos": other_pos,
        "swapped": swapped.view(np.int8),
        "fingerprint": (whole >> np.uint64(64 - _FINGERPRINT_BITS)).view(np.int64),
        "identity": site + swapped + place + name * incomplete,
    }
    return fields, text


def extract(fields: Columns, path: Path) -> tuple[Columns, bytes]:
    """`FIELDS` of these records, with only the text that they need, the commonest lines first."""
    starts, sizes, line = _distinct_lines(fields)
    order = np.argsort(-np.bincount(line[::16], minlength=len(starts)), kind="stable")
    places = np.empty_like(starts)
    places[order] = np.cumsum(sizes[order]) - sizes[order]
    text = _read(path, starts, sizes)[ranges((np.cumsum(sizes) - sizes)[order], sizes[order])]
    return {name: fields[name] for name in FIELDS} | {"text_start": places[line]}, text.tobytes()


def append(fields: Columns, text: bytes, path: Path) -> Columns:
    """Add the records' text to a file, and point them into that."""
    with path.open("ab") as file:
        start = file.tell()
        file.write(text)
    return fields | {"text_start": fields["text_start"] + start}


def load(fields: Columns, pos: Integers, path: Path) -> Labels:
    """Read the lines of one or more records. Position 0 stands for none."""
    starts, sizes, line = _distinct_lines(fields)
    rows = {"line": line, "number": fields["number"], "pos": pos, "other_pos": fields["other_pos"]}
    return Labels(_read(path, starts, sizes).tobytes(), rows)


def decode(parts: Sequence[Labels]) -> pl.DataFrame:
    """The columns of `SCHEMA` for all of these, one after another."""
    text = b"".join([_HEADER, *(part.text for part in parts)])
    lines = pl.read_csv(text, separator="\t", quote_char=None, schema=_LINE)
    firsts = accumulate((part.text.count(b"\n") for part in parts), initial=0)
    rows = joined(
        [
            part.rows | {"line": part.rows["line"] + n}
            for part, n in zip(parts, firsts, strict=False)
        ]
    )
    numbers = [pl.Series(name, rows[name]) for name in ("number", "pos", "other_pos")]
    number, pos, other_pos = (pl.when(pl.col(c.name) > 0).then(c.name) for c in numbers)
    name = pl.concat_str("before", number, "after", ignore_nulls=True).alias("variant")
    site = "effect_allele", "other_allele", "other_names"
    return lines[rows["line"]].hstack(numbers).select(name, "chrom", pos, *site, other_pos)


def exchange_alleles(rows: pl.DataFrame, swapped: Booleans) -> pl.DataFrame:
    """With the two alleles the other way round in these rows."""
    effect, other, mask = rows["effect_allele"], rows["other_allele"], pl.Series(swapped)
    columns = {column.name: column for column in rows}
    columns["effect_allele"] = other.zip_with(mask, effect)
    columns["other_allele"] = effect.zip_with(mask, other)
    return pl.DataFrame(columns)


def _distinct_lines(fields: Columns) -> tuple[Integers, Integers, Integers]:
    """The starts and sizes of the records' lines, in order, and which line each record has."""
    first, line = _distinct(fields["text_start"])
    return fields["text_start"][first], fields["text_bytes"][first].astype(np.int64), line


def _distinct(values: np.ndarray) -> tuple[Integers, Integers]:
    """The index and inverse of `np.unique`, but quicker where few values are distinct."""
    if len(values) < _FEW_ROWS:
        return np.unique(values, return_index=True, return_inverse=True)[1:]
    first = pl.Series(values).arg_unique().to_numpy()
    first = first[values[first].argsort()]
    # A table by the values' low bits places nearly all at once, and a search the rest.
    known, table = values[first], np.zeros(2**16, np.int64)
    table[known.astype(np.uint16)] = np.arange(len(known))
    places = table[values.astype(np.uint16)]
    others = np.flatnonzero(known[places] != values)
    places[others] = known.searchsorted(values[others])
    return first, places


def _read(path: Path, starts: Integers, sizes: Integers) -> np.ndarray:
    places = ranges(starts, sizes)
    pages = places // PAGE_BYTES
    is_new = np.diff(pages, prepend=-1) > 0
    with open_scattered(path) as file:
        data = read_pages(file, pages[is_new])
    return np.asarray(data[(is_new.cumsum() - 1 - pages) * PAGE_BYTES + places])


def _lines(rows: pl.DataFrame, shapes: pl.DataFrame, swapped: Booleans) -> bytes:
    text = io.BytesIO()
    shapes.hstack(exchange_alleles(rows, swapped)[_SITE]).write_csv(
        text, include_header=False, separator="\t", quote_style="never"
    )
    return text.getvalue()


def _numbers(names: pl.Series) -> tuple[np.ndarray, pl.DataFrame, Integers]:
    """Each name's number; and the text `before` and `after` it, as a frame and each name's row."""
    # An rsID needs no search, unless its number would be written otherwise, as in rs007.
    others = ~((names >= "rs1") & (names < "rs:")).to_numpy()
    number = np.zeros(len(names), np.uint32)
    if not others.all():
        number = names.str.slice(2).cast(pl.UInt32, strict=False).fill_null(0).to_numpy()
    others |= number == 0
    if not others.any():
        return number, _RSID, np.zeros(len(names), np.int64)
    number = number.copy()
    before, number[others], after = _split(names.filter(others))
    shapes = _RSID.vstack(pl.DataFrame({"before": before, "after": after}))
    return number, shapes, others.cumsum() * others


def _split(names: pl.Series) -> tuple[pl.Series, np.ndarray, pl.Series]:
    """The text before a long number in each name, that number or 0, and the rest."""
    # `find` counts bytes and `slice` characters, so only plain ASCII names are split.
    is_ascii = (names.str.len_bytes() == names.str.len_chars()).to_numpy()
    for locate in (_between_colons, _first_long_number):
        start, rest, size = locate(names)
        number = rest.str.head(size).cast(pl.UInt32, strict=False).fill_null(0).to_numpy()
        as_written = _POWERS_OF_TEN.searchsorted(number, "right") == size.to_numpy()
        if (splits := (number > 0) & as_written & is_ascii).all():
            return names.str.head(start), number, rest.str.slice(size)
    mask, nothing = pl.Series(splits), pl.Series([""])
    return (
        names.str.head(start).zip_with(mask, names),
        number * splits,
        rest.str.slice(size).zip_with(mask, nothing),
    )


def _between_colons(names: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Where the position of 1:1234:A:G starts, the text from there, and the position's length."""
    rest = names.str.slice(start := names.str.find(":", literal=True) + 1)
    return start, rest, rest.str.find(":", literal=True)


def _first_long_number(names: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The same for the first three digits or more of any name, in five times the time."""
    rest = names.str.slice(start := names.str.find("[1-9][0-9]{2}"))
    after = rest.str.strip_chars_start("0123456789")
    return start, rest, rest.str.len_bytes() - after.str.len_bytes()
