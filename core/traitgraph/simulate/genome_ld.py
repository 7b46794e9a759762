"""A population with linkage disequilibrium that is known exactly.

The genome is cut into independent segments. In each, a haplotype copies one of a few founders,
with rare errors. Founders' alleles are cut from a process that forgets its past along the
segment, quickly at recombination hotspots, so LD comes in blocks and fades with distance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from traitgraph.io.genotypes.packed import CODE_OF_COPIES, Bytes, pack

SEGMENT_VARIANTS = 100
_FOUNDERS = 64
_COPY_ERROR = 0.004
_SEGMENT_GAP_BP = 700_000
_SEGMENTS_AT_ONCE = 200
_ALLELE_PAIRS = {"A/G": 0.335, "C/T": 0.335, "A/C": 0.08, "G/T": 0.08, "A/T": 0.07, "C/G": 0.08}
_ALLELE_PAIRS |= {"A/AT": 0.01, "C/CAG": 0.01}


@dataclass(frozen=True)
class Population:
    """Variants and their founders' haplotypes. The counted allele is `alt`."""

    variants: pl.DataFrame
    """variant, chrom, pos, ref, alt, eaf."""
    founders: Bytes
    """Segments x variants x founders."""

    @classmethod
    def draw(cls, variants: int, rng: np.random.Generator) -> Self:
        """At least this many variants, in whole segments on up to 22 chromosomes."""
        founders = _draw_founders(-(-variants // SEGMENT_VARIANTS), rng)
        segments, count = len(founders), len(founders) * SEGMENT_VARIANTS
        chrom = np.repeat(np.arange(segments) * min(22, segments) // segments, SEGMENT_VARIANTS)
        steps = 1 + rng.exponential(3_000, count).astype(np.int64)
        # Many segments must still fit on chromosomes of a real length.
        steps[::SEGMENT_VARIANTS] += min(_SEGMENT_GAP_BP, 10**9 // segments)
        distance = np.cumsum(steps)
        pairs = np.array([pair.split("/") for pair in _ALLELE_PAIRS])
        pair = rng.choice(len(pairs), count, p=list(_ALLELE_PAIRS.values()))
        first, alleles = rng.integers(0, 2, count), pl.Series(pairs.ravel())
        share = founders.mean(axis=2).ravel()
        frame = pl.DataFrame(
            {
                "variant": "rs" + pl.Series(1_000 + 7 * rng.permutation(count)).cast(pl.String),
                "chrom": pl.Series(chrom + 1).cast(pl.String),
                "pos": 10**6 + distance - distance[np.searchsorted(chrom, chrom)],
                "ref": alleles.gather(2 * pair + first),
                "alt": alleles.gather(2 * pair + 1 - first),
                "eaf": share + _COPY_ERROR * (1 - 2 * share),
            }
        )
        return cls(frame, founders)

    def ld_factor(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """B and d, by segment, such that the correlation of genotypes is B B' + diag(d)."""
        eaf = self.variants["eaf"].to_numpy().reshape(-1, SEGMENT_VARIANTS, 1)
        factor = self.founders.astype(np.float32)
        factor -= factor.mean(axis=2, keepdims=True)
        factor *= (1 - 2 * _COPY_ERROR) / np.sqrt(_FOUNDERS * eaf * (1 - eaf))
        return factor, 1 - np.square(factor).sum(axis=2, keepdims=True)

    def genotypes(self, people: int, rng: np.random.Generator) -> Bytes:
        """A sample of people, packed as in a bed file."""
        parts = []
        for start in range(0, len(self.founders), _SEGMENTS_AT_ONCE):
            founders = self.founders[start : start + _SEGMENTS_AT_ONCE]
            copied = rng.integers(0, _FOUNDERS, (len(founders), 2 * people))
            alleles = np.concatenate(
                [segment.take(picks, 1) for segment, picks in zip(founders, copied, strict=True)]
            )
            errors = rng.integers(0, alleles.size, rng.binomial(alleles.size, _COPY_ERROR))
            alleles.ravel()[errors] ^= 1
            parts.append(pack(CODE_OF_COPIES[alleles[:, :people] + alleles[:, people:]]))
        return np.concatenate(parts)


def _draw_founders(segments: int, rng: np.random.Generator) -> Bytes:
    founders = np.empty((segments, SEGMENT_VARIANTS, _FOUNDERS), dtype=np.uint8)
    latent = rng.standard_normal((segments, _FOUNDERS), dtype=np.float32)
    cut = np.zeros((segments, 1))
    for variant in range(SEGMENT_VARIANTS):
        memory = np.where(rng.random((segments, 1)) < 0.08, 0.5, 0.99).astype(np.float32)
        latent *= memory
        latent += np.sqrt(1 - memory**2) * rng.standard_normal(latent.shape, dtype=np.float32)
        # Neighbours often arose on the same branch, and so share a frequency.
        fresh = special.ndtri(0.03 + 0.94 * rng.beta(0.7, 1.1, cut.shape))
        cut = np.where(rng.random(cut.shape) < 0.5, cut, fresh) if variant else fresh
        founders[:, variant] = latent < cut
    return founders
