"""Cells as people and programs spell them, into numbers, chromosomes and alleles."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

Kind = Literal["text", "number", "p", "count"]
"""A `p` may be a bound, like <0.001. A `count` may have its digits grouped in thousands."""

MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", ".", "#NA", "#N/A", "<NA>", "null", "NULL"]
# As text these can mean something: sodium, a deleted allele.
_MISSING_NUMBERS = [*MISSING, "na", "Na", "NAN", "-nan", "-", "\u2013", "\u2014", "None", "NR"]

# Decimal commas and raised points, typeset signs, and Fortran's exponents.
MINUSES = "-\u2010\u2011\u2012\u2013\u2014\u2212\ufe63\uff0d"
_SPELLINGS = {
    **dict.fromkeys(",\u00b7", "."),
    **dict.fromkeys(MINUSES[1:], "-"),
    **dict.fromkeys("Dd", "e"),
}
_SUPERSCRIPTS = "\u207a\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079"
_POWER_OF_TEN = rf"\s*[xX*\u00d7]\s*10\s*(?:\^|([{MINUSES}{_SUPERSCRIPTS}]))\s*"
_GROUPED = r"^[1-9]\d{0,2}([,.' \u00a0\u202f\u2019]\d{3})+$"
_THOUSAND_OR_FRACTION = r"^-?[1-9]\d{{0,2}}[{}]\d{{3}}$"
SUMMARY_ROWS = ("total", "totals", "grand total", "subtotal", "sum", "mean", "average")
"""In lower case, the names of rows that sum up the others."""


def text(cells: pl.Expr, kind: Kind = "text") -> pl.Expr:
    """Trimmed text; null where it is missing."""
    trimmed = cells.str.strip_chars()
    return pl.when(~trimmed.is_in(MISSING if kind == "text" else _MISSING_NUMBERS)).then(trimmed)


def numbers(frame: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
    """These columns of trimmed text as numbers; null where a cell has none, or is ambiguous.

    Whether 1,234 and 1.234 are thousands shows in how the frame's fractions are written.
    """
    fractions = [name for name, kind in kinds.items() if kind != "count"]
    plain = frame.select(*kinds).cast(pl.Float64, strict=False)
    if fractions and plain.null_count().equals(frame.select(*kinds).null_count()):
        return plain.fill_nan(None)
    counts = [name for name, kind in kinds.items() if kind == "count"]
    commas = _any_has(frame, fractions, ",") or _any_has(frame, counts, r"\..*\.")
    # Beside decimal commas, a spreadsheet leaves the point in a p-value that it took for text.
    points = _any_has(frame, fractions, r"\.\d*$")
    return frame.select(
        (
            _count(pl.col(name), commas, points)
            if kind == "count"
            else _fraction(pl.col(name), kind, commas and points)
        )
        .fill_nan(None)
        .alias(name)
        for name, kind in kinds.items()
    )


def as_numbers(cells: pl.Series) -> pl.Series:
    """`numbers` for one column."""
    return numbers(cells.to_frame("cell"), {"cell": "number"}).to_series()


def _any_has(frame: pl.DataFrame, names: list[str], pattern: str) -> bool:
    return any(frame[name].str.contains(pattern).any() for name in names)


def _in_ascii(cells: pl.Expr) -> pl.Expr:
    """A superscript counts only in a power of ten. Elsewhere it marks a footnote."""
    cells = cells.str.replace(_POWER_OF_TEN, "e${1}")
    raised = cells.str.contains(rf"^[^{_SUPERSCRIPTS}]*e[{MINUSES}]?[{_SUPERSCRIPTS}]+$")
    cells = pl.when(raised).then(cells.str.normalize("NFKC")).otherwise(cells)
    return cells.str.replace_many(_SPELLINGS)


def _respelled(cells: pl.Expr) -> pl.Expr:
    return _in_ascii(cells).cast(pl.Float64, strict=False)


def _fraction(cells: pl.Expr, kind: Kind, both_marks: bool) -> pl.Expr:
    number = _respelled(cells)
    if both_marks:
        number = pl.when(~cells.str.contains(_THOUSAND_OR_FRACTION.format(","))).then(number)
    # Like a p of 0, a bound says only that p is too small to be given.
    return pl.when(cells.str.starts_with("<")).then(0).otherwise(number) if kind == "p" else number


def _count(cells: pl.Expr, commas: bool, points: bool) -> pl.Expr:
    whole = cells.str.replace(r"^(\d{1,3}(,\d{3})+)\.0+$", "$1")
    grouped = whole.str.contains(_GROUPED)
    doubtful = cells.str.contains(_THOUSAND_OR_FRACTION.format("," if commas > points else "."))
    return (
        pl.when(doubtful)
        .then(_respelled(cells) if commas != points else None)
        .when(grouped)
        .then(whole.str.replace_all(r"\D", "").cast(pl.Float64, strict=False))
        .otherwise(_respelled(cells))
    )


def neg_log10(cells: pl.Expr) -> pl.Expr:
    """-log10 of numbers in text, exact also for those like 1e-400 that no float can hold.

    It is infinite for 0, and for what is no number.
    """
    parts = _in_ascii(cells).str.to_lowercase().str.split_exact("e", 1)
    mantissa, exponent = (parts.struct[part].cast(pl.Float64, strict=False) for part in (0, 1))
    return 0 - mantissa.fill_null(0).log10() - exponent.fill_null(0)


def chromosome(cells: pl.Expr) -> pl.Expr:
    """A chromosome's name without `chr`: 1 to 22, X, Y, XY, MT, or a contig's as it is."""
    cells = cells.str.normalize("NFKC")
    number = cells.cast(pl.Float64, strict=False)  # a spreadsheet may have written 1.1E+01
    cells = pl.when(number % 1 == 0).then(number.cast(pl.String)).otherwise(cells)
    name = cells.str.to_uppercase().str.replace(r"^(?:CHR(?:OM)?_?)?0*(.*?)(?:[.,]0+)?$", "$1")
    return name.replace({"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT", "": None})


def allele(cells: pl.Expr) -> pl.Expr:
    """An allele in upper case, with I2 as I. R takes a column of T for logical and writes TRUE."""
    upper = cells.str.to_uppercase().str.replace(r"^([ID])\d+$", "$1")
    return upper.replace({".": None, "0": None, "?": None, "TRUE": "T"})


def rsids(names: pl.Series, text: bytes | None = None) -> tuple[pl.Series, pl.Series]:
    """Each name as the first rsID in it, if any, and the further ones: of rs1,rs2 or rs1:A:G.

    `text` is their `all_bytes`, if those are at hand.
    """
    others, text = nulls_like(names), text or all_bytes(names)
    if only_rsids(text) or not (b"R" in text or (b"s" in text and b"rs" in text)):
        return names, others
    longer = names.str.contains(r"R[sS]\d|rs\d+\D|[\W_]rs\d").fill_null(False).arg_true()
    if not len(longer):
        return names, others
    cells = names[longer]
    found = cells.str.to_lowercase().str.replace_all("_", " ").str.extract_all(r"\brs\d+\b")
    first = found.list.first().fill_null(cells)
    further = found.list.unique(maintain_order=True).list.slice(1).list.join(",").replace("", None)
    return names.clone().scatter(longer, first), others.scatter(longer, further)


def only_rsids(text: bytes) -> bool:
    """Whether names with these `all_bytes` can hold nothing but one rsID each."""
    return not any(part.translate(None, b"rs0123456789") for part in (text[:100], text))


def nulls_like(cells: pl.Series) -> pl.Series:
    """`cells.clear(len(cells))`, without its tenth of a millisecond."""
    return pl.Series(cells.name, [None], cells.dtype).new_from_index(0, len(cells))


def all_bytes(cells: pl.Series) -> bytes:
    """The cells' text run together, in which a search is much quicker than cell by cell."""
    return bytes(cells.str.join().cast(pl.Binary).item())


def distinct(cells: pl.Series) -> pl.Series:
    """`cells.unique()`, but quicker when there is one value, as for a sorted file's chromosomes."""
    return cells[:1] if len(cells) and cells.eq_missing(cells[0]).all() else cells.unique()
