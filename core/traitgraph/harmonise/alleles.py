"""Variants as arrays of numbers, and the rule that compares their alleles."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from traitgraph.arrays import Booleans, Floats, Integers

POSITION_BITS = 32
AUTOSOMES = 22

# The bases are numbered so that complements add up to 5. Other alleles get a hash.
_NONE, _INSERTION, _DELETION = 0, 5, 6
_CODES = {"A": 1, "C": 2, "G": 3, "T": 4, "I": _INSERTION, "D": _DELETION}


def _hashes(column: pl.Series) -> Integers:
    """From polars' hashes, a number above 100 for each text; it need not outlast the process."""
    return np.asarray(column.to_numpy() >> np.uint64(2)).view(np.int64) + 101


@cache
def _known_alleles() -> list[tuple[int, int]]:
    """The hash and the code of each, and first of none. NumPy is much quicker for small frames."""
    hashes = _hashes(pl.Series([None, *_CODES], dtype=pl.String).hash()).tolist()
    return list(zip(hashes, [_NONE, *_CODES.values()], strict=True))


def _coded(column: pl.Series, known: list[tuple[int, int]]) -> Integers:
    codes = _hashes(column)
    for value, code in known:
        np.putmask(codes, codes == value, code)
    return codes


@cache
def locus(position: str = "pos") -> pl.Expr:
    """Chromosome and position in one number, in genome order; 0 where either is unknown."""
    chrom = pl.col("chrom")
    by_name = (chrom.hash() // 2**36).cast(pl.Int64) + 101
    number = chrom.cast(pl.UInt8, strict=False).cast(pl.Int64).fill_null(by_name)
    place: pl.Expr = (number * 2**POSITION_BITS + pl.col(position)) * chrom.is_not_null()
    return place.fill_null(0).alias("locus")


def loci(variants: pl.DataFrame) -> Integers:
    """`locus` of each row."""
    return variants.select_seq(locus()).to_series().to_numpy()


_LENGTHS = [pl.col(a).str.len_bytes().cast(pl.Int64) for a in ("effect_allele", "other_allele")]


_COLUMNS = (
    pl.col("variant").hash(),
    pl.col("variant").str.contains("[:_]").fill_null(False).alias("made_up_name"),
    pl.col("variant").str.starts_with("rs").fill_null(False).alias("rsid"),
    locus(),
    pl.col("effect_allele").hash(),
    pl.col("other_allele").hash(),
    (_LENGTHS[0] - _LENGTHS[1]).sign().fill_null(0).alias("longer"),
    pl.col("eaf").cast(pl.Float64),
)


class Keys(NamedTuple):
    """What identifies variants. 0 stands for an unknown name, locus or allele."""

    name: Integers
    made_up_name: Booleans
    """The name may only repeat the position, as in `1:12345:A:G`."""
    rsid: Booleans
    locus: Integers
    effect: Integers
    other: Integers
    longer: Integers
    """1 if the effect allele is spelt longer than the other, -1 if shorter."""
    eaf: Floats

    @classmethod
    def of(cls, variants: pl.DataFrame) -> Self:
        """From the columns variant, chrom, pos, effect_allele, other_allele and eaf."""
        name, made_up, rsid, place, effect, other, longer, eaf = variants.select_seq(_COLUMNS)
        known = _known_alleles()
        return cls(
            _coded(name, known[:1]),
            made_up.to_numpy(),
            rsid.to_numpy(),
            place.to_numpy(),
            _coded(effect, known),
            _coded(other, known),
            longer.to_numpy(),
            eaf.to_numpy(),
        )


class Orientation(NamedTuple):
    """How the alleles of pairs of variants compare."""

    sign: Integers
    """1 if they count the same allele, -1 if opposite ones, 0 if they are different variants."""
    other_strand: Booleans
    palindromic: Booleans
    """The letters would fit on the other strand too, with the opposite sign."""


def _complement(allele: Integers) -> Integers:
    return np.where((allele > _NONE) & (allele < _INSERTION), 5 - allele, -1)


def is_palindromic(keys: Keys) -> Booleans:
    """Whether each variant is A/T or C/G."""
    return np.asarray(keys.effect == _complement(keys.other))


def distinct(variants: pl.DataFrame) -> pl.DataFrame:
    """Each variant once, whichever allele and strand its rows count, as its fullest row has it."""
    variants = variants.sort(pl.col("pos").is_null(), pl.col("eaf").is_null(), maintain_order=True)
    keys = Keys.of(variants)
    letters = np.sort([keys.effect, keys.other], axis=0) * (keys.other != _NONE)
    turned = _complement(letters)[::-1]
    letters = np.where((turned > 0).all(axis=0) & (turned[0] < letters[0]), turned, letters)
    kept = np.arange(len(variants))
    for label in (keys.name, np.where(keys.locus > 0, keys.locus, -1 - kept)):
        rows = pl.DataFrame(np.array([label, *letters])[:, kept].T, orient="row")
        kept = kept[rows.to_struct().is_first_distinct().to_numpy()]
    return variants[kept]


def orient(first: Keys, rows: Integers, second: Keys, targets: Integers) -> Orientation:
    """Compare `rows` of the first with `targets` of the second, pair by pair.

    Only swapping changes the sign; taking the other strand does not. Where either side has no
    alleles they are taken as aligned.
    """
    a, b, x, y = (
        first.effect[rows],
        first.other[rows],
        second.effect[targets],
        second.other[targets],
    )
    lone = (b == _NONE) | (y == _NONE)

    def compare(a: Integers, b: Integers) -> Integers:
        same = (a == x) & ((b == y) | lone)
        swapped = np.where(lone, (a == y) | (b == x), (a == y) & (b == x))
        return np.asarray(same.astype(np.int64) - swapped)

    sign = compare(a, b)
    # A lone letter that fits only as its complement is as likely to be a third allele.
    turned = compare(_complement(a), _complement(b)) * ~lone
    other_strand = (sign == 0) & (turned != 0)
    palindromic = (a == _complement(b)) | (x == _complement(y))
    sign = np.where(other_strand, turned, sign)
    if lone.any():
        both_lone = (b == _NONE) & (y == _NONE)
        sign[both_lone & (a != x)] = -1
        palindromic |= both_lone & ((a == x) | (a == _complement(x)))
    coded = (a == _INSERTION) | (a == _DELETION) | (x == _INSERTION) | (x == _DELETION)
    if coded.any():
        inserts = [
            np.select([allele == _INSERTION, allele == _DELETION], [1, -1], longer)
            for allele, longer in ((a, first.longer[rows]), (x, second.longer[targets]))
        ]
        sign = np.where(coded, inserts[0] * inserts[1], sign)
    unspelt = (a == _NONE) | (x == _NONE)
    return Orientation(
        np.where(unspelt, 1, sign), other_strand & ~unspelt, palindromic & ~unspelt & ~coded
    )
