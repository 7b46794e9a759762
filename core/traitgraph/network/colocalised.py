"""Whether two traits in one locus have two signals, or one that the weaker trait echoes.

In tight LD the lasso may pick different variants for a trait and for its descendant, which would
make each look like the other's neighbour. An echo's marginal effects are proportional to the
stronger trait's, and that holds whatever the panel gets wrong.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from traitgraph.arrays import Floats, Integers, kernel
from traitgraph.ld.flat import BlockMatrix, block_view
from traitgraph.network.causal_order import Pair
from traitgraph.network.moments import Moments
from traitgraph.robust.kernels import invert
from traitgraph.thresholds import InputThresholds


class Signals(NamedTuple):
    v: Floats
    """V, with each echo a multiple of the trait that it echoes."""
    separate: list[Pair]
    """A variant and a trait whose lead signal lies by it, and is no echo."""


@kernel
def _products(ld: BlockMatrix, r: Floats, variants: Integers, strong: int, weak: int) -> Floats:
    """`x' R^-1 x`, `x' R^-1 y` and `y' R^-1 y`, for the two traits' effects in one block."""
    size = len(variants)
    precision, products = np.empty((size, size)), np.zeros(3)
    for a in range(size):
        for b in range(size):
            precision[a, b] = ld.values[ld.row_start[variants[a]] + ld.place[variants[b]]]
    invert(precision, size)
    for a, q in enumerate(variants):
        for b, p in enumerate(variants):
            products[0] += r[q, strong] * precision[a, b] * r[p, strong]
            products[1] += r[q, strong] * precision[a, b] * r[p, weak]
            products[2] += r[q, weak] * precision[a, b] * r[p, weak]
    return products


def _ratio(moments: Moments, variants: Integers, strong: int, weak: int) -> float | None:
    """The weak trait's effects over the strong one's, if they are proportional."""
    first, second = moments.noise_sd[strong], moments.noise_sd[weak]
    if moments.excess_sd.size:
        variants = variants[moments.observed[variants, strong] & moments.observed[variants, weak]]
        if not len(variants):
            return None
        excess = moments.excess_sd[variants[:, None], [strong, weak]].max(0)
        first, second = np.hypot((first, second), excess)
    own, cross, other = _products(moments.ld, moments.r, variants, strong, weak)
    ratio = float(cross / own)
    first *= ratio
    variance = first**2 + second**2 - 2 * first * second * moments.correlation.matrix[strong, weak]
    limit = variance * special.chdtri(len(variants) - 1, InputThresholds.proportional_p)
    return ratio if len(variants) == 1 or other - ratio * cross < limit else None


def _contested(
    moments: Moments, v: Floats, rival: float
) -> Iterator[tuple[Integers, list[int], set[int]]]:
    """Blocks that several traits claim: the usable variants, the traits that `rival` the largest
    V at one of them or have their lead signal there, strongest first, and those with the lead."""
    block, usable = moments.ld.block, moments.conditioning.usable
    size = np.abs(v)
    shared = np.diff(moments.ld.bounds)[block] > 1
    top = size.max(1, keepdims=True)
    claimed = np.nonzero(size >= np.where(shared[:, None] & (top > 0), rival * top, np.inf))
    lead = np.abs(moments.z).argmax(0)
    leading = np.flatnonzero(shared[lead])
    claims: dict[int, set[int]] = {}
    for variants, traits in (claimed, (lead[leading], leading)):
        for number, trait in zip(block[variants].tolist(), traits.tolist(), strict=True):
            claims.setdefault(number, set()).add(trait)
    for number, claimants in claims.items():
        if len(claimants) > 1:
            members = block_view(moments.ld, number)[0]
            members = members[usable[members]]
            present = [trait for trait in sorted(claimants) if v[members, trait].any()]
            present.sort(key=lambda trait: -np.abs(moments.r[members, trait]).max())
            yield members, present, {trait for trait in present if block[lead[trait]] == number}


def align_echoes(moments: Moments, v: Floats, rival: float) -> Signals:
    """Compare each trait in a contested block with the stronger signals there."""
    aligned, separate = v, []
    for members, traits, leading in _contested(moments, v, rival):
        signals: list[int] = []
        for weak in traits:
            peak = members[np.abs(moments.r[members, weak]).argmax()]
            of_weak = (v[members, weak] != 0) | (members == peak)
            for strong in signals:
                telling = members[(v[members, strong] != 0) | of_weak]
                if (ratio := _ratio(moments, telling, strong, weak)) is not None:
                    aligned = v.copy() if aligned is v else aligned
                    aligned[members, weak] = min(max(ratio, -0.999), 0.999) * v[members, strong]
                    break
            else:
                signals.append(weak)
                if weak in leading:
                    separate.append((int(peak), weak))
    return Signals(aligned, separate)
