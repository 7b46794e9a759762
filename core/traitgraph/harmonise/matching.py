"""Find one file's variants among reference variants, and say which allele each counts.

Every trait is matched to the same reference by this one rule, so all agree with each other.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from traitgraph.arrays import Booleans, Floats, Integers, spans
from traitgraph.harmonise.alleles import Keys, orient
from traitgraph.harmonise.parameters import Preparation
from traitgraph.harmonise.synonyms import Build, Spellings, respelt

Frequencies = Literal["agree", "inverted", "unrelated", "absent"]

# Two unrelated SNPs have the same alleles, up to strand and order, about this often.
_CHANCE_OF_SAME_ALLELES = 0.55
_RELIABLE_SHARE = 0.97
_COMMON_MAF = 0.05
_ENOUGH_EVIDENCE = 20
_FEWEST_MINOR = 5
# A palindrome's frequency must miss by this many times the usual gap to rule a strand out.
_CLEAR_GAPS = 6
# More names than this share at other positions mean that the file mixes genome builds.
_STRAY_SHARE = 0.05
# What a row and a target share, best first.
_BOTH, _POSITION, _NAME, _POSITION_BUT_OTHER_RSID = range(4)


class Fate(IntEnum):
    """What became of a row."""

    MATCHED = 0
    ABSENT = 1
    OTHER_ALLELES = 2
    AMBIGUOUS = 3
    PALINDROMIC = 4
    OTHER_FREQUENCY = 5


@dataclass(frozen=True)
class Match:
    """For each row its fate, its place in the reference and the sign that aligns it."""

    fate: Integers
    target: Integers
    sign: Integers
    same_build: bool
    """Whether positions were trusted. If not, rows were matched by name alone."""
    moved: bool
    """Whether names showed that the positions differ."""
    named: bool
    """Whether names showed the build at all, or only positions could."""
    frequencies: Frequencies
    frequency_gap: float
    """The mean distance of common variants' frequencies from the reference's."""
    reversed: bool
    """Whether the frequencies mostly are those of the other allele, as after a misreading."""
    build: Build

    @property
    def rows(self) -> Integers:
        """The rows that matched."""
        return np.flatnonzero(self.fate == Fate.MATCHED)


class _Pairs(NamedTuple):
    rows: Integers
    targets: Integers
    rank: Integers
    same_build: bool
    moved: bool
    named: bool


class _Index:
    def __init__(self, keys: Integers) -> None:
        known = np.flatnonzero(keys)
        self._order = known[np.argsort(keys[known], kind="stable")]
        self._keys = keys[self._order]
        self._ends = np.searchsorted(self._keys, self._keys, "right")

    def pairs(self, keys: Integers) -> tuple[Integers, Integers]:
        """Each row and target that share a key."""
        if not len(self._keys):
            return self._order, self._order
        first = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        counts = (self._ends[first] - first) * (self._keys[first] == keys)
        asked, slots = spans(first, first + counts)
        return asked, self._order[slots]


class Reference:
    """Variants that fix the counted allele: a panel's, or without one the data's own."""

    def __init__(self, variants: pl.DataFrame, *, of_panel: bool = False) -> None:
        self.variants = variants
        self.keys = Keys.of(variants)
        self._spellings = Spellings(variants, self.keys.locus)
        self.of_panel = of_panel
        self._by_locus, self._by_name = _Index(self.keys.locus), _Index(self.keys.name)

    def match(
        self,
        frame: pl.DataFrame,
        rule: Preparation,
        possible: int,
        *,
        given: bool = False,
        owners: Integers | None = None,
    ) -> Match:
        """Match by position and alleles, or else by name and alleles.

        The rows also show whether to trust their positions and frequencies, so the more the
        better; `possible` is how many would match if either side held all of the other. `given`
        rows were prepared by the user: unless some are on the other strand, a palindromic one
        that frequency cannot settle is read by its letters. If the rows are of several traits,
        `owners` tells them apart, since each trait may have its own row for a variant.
        """
        keys = Keys.of(frame)
        spelt_alike, build = respelt(frame, keys.locus, self._spellings)
        keys = keys if spelt_alike is frame else Keys.of(spelt_alike)
        rows, targets, rank, same_build, moved, named = self._pairs(keys, possible)
        fate = np.full(len(frame), Fate.ABSENT)
        fate[rows] = Fate.OTHER_ALLELES
        sign, other_strand, palindromic = orient(keys, rows, self.keys, targets)
        fits = np.flatnonzero(sign)
        fate[rows[fits]] = Fate.AMBIGUOUS
        slots = targets
        if owners is not None and owners.any():
            slots = np.unique(owners[rows] * len(self.variants) + targets, return_inverse=True)[1]
        ranks = 2 * rank + other_strand
        best = fits[self._best(rows[fits], targets[fits], slots[fits], ranks[fits])]
        rows, targets, sign, palindromic = rows[best], targets[best], sign[best], palindromic[best]
        fate[rows] = Fate.MATCHED

        expected = self.keys.eaf[targets]
        eaf = np.where(sign > 0, keys.eaf[rows], 1 - keys.eaf[rows])
        spelt = (keys.effect[rows] > 0) & (self.keys.effect[targets] > 0)
        telling = spelt & (np.maximum(_minor(eaf), _minor(expected)) <= rule.palindrome_max_maf)
        evidence = spelt & ~palindromic & (_minor(expected) > _COMMON_MAF) & np.isfinite(eaf)
        frequencies = _compare(eaf[evidence & telling], expected[evidence & telling])
        if np.isnan(keys.eaf).all():
            frequencies = "absent"
        strand_known = spelt & ~palindromic & ~_is_vague(keys, rows)
        is_reversed = frequencies == "inverted" or _mirror(
            eaf[strand_known], expected[strand_known]
        )
        if frequencies == "inverted":
            eaf = 1 - eaf
        reliable = frequencies in ("agree", "inverted")
        gap, turned_gap = np.abs(eaf - expected), np.abs(1 - eaf - expected)
        mean_gap = float(gap[evidence].mean()) if evidence.sum() >= _ENOUGH_EVIDENCE else 0.0

        if rule.palindromes == "frequency":
            mixed_strands = other_strand[best].any()
            turn = turned_gap < gap
            # A small panel or another ancestry moves frequencies across a half by itself.
            clear = np.maximum(gap, turned_gap) > _CLEAR_GAPS * mean_gap
            settled = palindromic & telling & reliable & (clear | ~(turn | mixed_strands))
            if np.count_nonzero(keys.eaf <= 0.5) >= _FEWEST_MINOR and not (keys.eaf > 0.5).any():
                settled &= ~turn  # whatever its name, the column may be the minor allele's
            turn &= settled
            sign[turn], gap[turn] = -sign[turn], turned_gap[turn]
            if not given or mixed_strands:
                fate[rows[palindromic & ~settled]] = Fate.PALINDROMIC
        elif rule.palindromes == "drop":
            fate[rows[palindromic]] = Fate.PALINDROMIC
        far = reliable & spelt & (gap > rule.max_frequency_difference)
        if self.of_panel and not given:
            fate[rows[far & (fate[rows] == Fate.MATCHED)]] = Fate.OTHER_FREQUENCY

        target, signs = np.full(len(frame), -1), np.zeros(len(frame), dtype=np.int64)
        target[rows], signs[rows] = targets, sign
        # Some letters fit another variant at the same position: a single allele, or an indel's,
        # since an insertion and a deletion are spelt alike, as A/AT and AT/A.
        vague = _is_vague(keys, rows) | _is_vague(self.keys, targets)
        twins = rows[spelt & vague & (far | (rank[best] == _POSITION_BUT_OTHER_RSID))]
        fate[twins], target[twins] = Fate.OTHER_ALLELES, -1
        return Match(
            fate, target, signs, same_build, moved, named, frequencies, mean_gap, is_reversed, build
        )

    def _pairs(self, keys: Keys, possible: int) -> _Pairs:
        """Rows and targets that share a name or, on the same genome build, a position."""
        own = self.keys
        rows, targets = self._by_locus.pairs(keys.locus)
        same_name = keys.name[rows] == own.name[targets]
        # A row whose name and position both fit has been settled, which spares most searches.
        open_ = np.ones(len(keys.name), dtype=bool)
        fitting = orient(keys, rows, own, targets).sign != 0
        open_[rows[same_name & fitting]] = False
        open_rows = np.flatnonzero(open_)
        named, named_targets = self._by_name.pairs(keys.name[open_rows])
        named = open_rows[named]
        here, there = keys.locus[named], own.locus[named_targets]

        confirmed = same_name & ~keys.made_up_name[rows]
        # Programs disagree on where an indel starts, even on one build.
        snp = (keys.longer[named] == 0) & (own.longer[named_targets] == 0)
        stayed = int(confirmed.sum())
        moved = int((snp & (here != there) & (here > 0) & (there > 0)).sum())
        if names_tell := stayed + moved > len(rows) / 5:
            same_build = moved < min(stayed, max(5, _STRAY_SHARE * stayed))
        else:
            same_build = _beyond_chance(rows, fitting, possible)
        kept = np.ones_like(confirmed) if same_build else confirmed
        elsewhere = (here != there) | (here == 0)
        other_rsid = keys.rsid[rows] & own.rsid[targets]
        rank = np.select([same_name, other_rsid], [_BOTH, _POSITION_BUT_OTHER_RSID], _POSITION)
        return _Pairs(
            np.concatenate([rows[kept], named[elsewhere]]),
            np.concatenate([targets[kept], named_targets[elsewhere]]),
            np.concatenate([rank[kept], np.full(elsewhere.sum(), _NAME)]),
            same_build,
            moved > 0 and not same_build,
            names_tell,
        )

    def _best(self, rows: Integers, targets: Integers, slots: Integers, rank: Integers) -> Integers:
        """The pairs that are the one best choice of their row, and of their target in its trait."""
        pairs = np.flatnonzero(_is_lowest(rows, rank))
        # A panel may hold one record twice, which is no ambiguity.
        first = np.empty(rows.max(initial=0) + 1, dtype=np.int64)
        first[rows[pairs[::-1]]] = targets[pairs[::-1]]
        twin, own = first[rows[pairs]], self.keys
        repeat = targets[pairs] != twin
        for key in (own.locus, own.effect, own.other, np.nan_to_num(own.eaf)):
            repeat &= key[targets[pairs]] == key[twin]
        pairs = pairs[~repeat]
        pairs = pairs[np.bincount(rows[pairs])[rows[pairs]] == 1]
        pairs = pairs[_is_lowest(slots[pairs], rank[pairs])]
        return np.asarray(pairs[np.bincount(slots[pairs])[slots[pairs]] == 1])


def _is_vague(keys: Keys, rows: Integers) -> Booleans:
    return np.asarray((keys.longer[rows] != 0) | (keys.other[rows] == 0))


def _is_lowest(groups: Integers, rank: Integers) -> Booleans:
    lowest = np.full(groups.max(initial=0) + 1, rank.max(initial=0))
    np.minimum.at(lowest, groups, rank)
    return np.asarray(rank == lowest[groups])


def _beyond_chance(rows: Integers, fitting: Booleans, possible: int) -> bool:
    """Whether shared positions are more than the coincidences that two genome builds give."""
    shared, alike = (np.count_nonzero(np.bincount(which)) for which in (rows, rows[fitting]))
    excess = alike - _CHANCE_OF_SAME_ALLELES * shared
    many = excess > 1.5 * np.sqrt(shared) or alike >= 0.2 * possible
    return bool(alike and many and alike >= (0.8 if shared >= 10 else 0.5) * shared)


def _minor(eaf: Floats) -> Floats:
    # Rounded so that 0.58 and 0.42 are alike.
    return np.asarray(np.minimum(eaf, 1 - eaf).round(9))


def _mirror(eaf: Floats, expected: Floats) -> bool:
    """Whether most frequencies that can tell fit the other allele. One clear variant is enough."""
    gap, turned_gap = np.abs(eaf - expected), np.abs(1 - eaf - expected)
    against, agreeing = (
        np.count_nonzero(a > 2 * b + 0.1) for a, b in ((gap, turned_gap), (turned_gap, gap))
    )
    return bool(against > 3 * agreeing)


def _compare(eaf: Floats, expected: Floats) -> Frequencies:
    """How the rule for palindromes fares on variants whose strand is known."""
    right = np.mean((eaf > 0.5) == (expected > 0.5)) if len(eaf) else 1
    if right >= _RELIABLE_SHARE:
        return "agree"
    return "inverted" if right <= 1 - _RELIABLE_SHARE and len(eaf) >= 3 else "unrelated"
