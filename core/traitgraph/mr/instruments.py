"""Which variants are offered as instruments, and what is prepared from them for the fit."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.harmonise.traits import Trait, pooled, strong_each
from traitgraph.mr.parameters import MrParameters
from traitgraph.mr.result import LostVariants, Selection
from traitgraph.selection.inputs import Prepared

LONGEST_LIST = 20_000
# A list's effects may come from a smaller study than the one that chose its variants.
_LIST_LEVEL, _LIST_SHARE = -math.log10(0.05), 0.8
SUGGESTIVE = 4.0
"""Rows that several traits share are a list only if every one reaches this -log10 p."""
JOINT = None
"""In place of an exposure: all of them at once, for multivariable MR."""


class Offer(NamedTuple):
    """The variants that may become one exposure's instruments, strongest first."""

    targets: Integers
    neg_log10_p: Floats
    loci: Integers
    selection: Selection
    prepared: bool
    """Whether someone has chosen these rows, and so has probably pruned them."""

    def where(self, kept: Booleans) -> Offer:
        return self._replace(
            targets=self.targets[kept], neg_log10_p=self.neg_log10_p[kept], loci=self.loci[kept]
        )

    def significant(self, p_threshold: float) -> Offer:
        kept = self.neg_log10_p >= -math.log10(p_threshold)
        return self.where(kept)._replace(selection="significant")


class Instruments(NamedTuple):
    """One exposure's rows of the prepared study."""

    rows: Integers
    selection: Selection
    proxies: Mapping[int, Integers]
    """For a row that some outcome lacks, the rows that may stand in for it, best first."""


def takes_lists_whole(parameters: MrParameters) -> bool:
    """A threshold that the user sets applies to a list too."""
    return parameters.instruments != "significant" and parameters.prepare.is_default("p_threshold")


def lists_of_instruments(traits: Sequence[Trait]) -> set[str]:
    """The traits whose rows are few and nearly all associated, as no GWAS's are."""
    short = [t for t in traits if t.row_count <= LONGEST_LIST and not t.from_matrices]
    counts: Counter[str] = Counter()
    for rows in strong_each(pooled(short), _LIST_LEVEL).values():
        counts.update(rows["trait"].to_list())
    return {t.name for t in short if counts[t.name] >= _LIST_SHARE * t.row_count}


def is_joint_list(traits: Sequence[Trait]) -> bool:
    """Whether each of the traits' variants was evidently chosen for one of them."""
    if any(trait.row_count > LONGEST_LIST for trait in traits):
        return False
    frames = strong_each(pooled(traits), SUGGESTIVE).values()
    chosen = {name for rows in frames for name in rows["variant"]}
    return all(
        chosen.issuperset(rows["variant"]) for rows in strong_each(pooled(traits), 0).values()
    )


def joint_offer(offers: Sequence[Offer], loci: Integers) -> Offer:
    """Every exposure's variants, each as strong as it is for its best exposure."""
    targets = np.concatenate([offer.targets for offer in offers])
    strength = np.concatenate([offer.neg_log10_p for offer in offers])
    order = np.lexsort((targets, -strength))
    order = order[np.sort(np.unique(targets[order], return_index=True)[1])]
    kinds = {offer.selection for offer in offers}
    selection = kinds.pop() if len(kinds) == 1 else "list"
    prepared = all(offer.prepared for offer in offers)
    return Offer(targets[order], strength[order], loci[targets[order]], selection, prepared)


@dataclass(frozen=True)
class PreparedMr(Prepared):
    """A cell of `study` is NaN where the trait lacks the variant or could not be aligned."""

    exposures: list[str]
    outcomes: list[str]
    instruments: dict[str | None, Instruments]
    lost: list[LostVariants]
    panel_loci: Integers | None = None
    """Each row's place, if `ld` comes from genotypes and so has none between distant variants."""
    eaf: NDArray[np.float32] | None = None
    """From tables, each cell's own allele frequency."""
    fates: NDArray[np.int8] | None = None
    """From tables, what became of each cell when alleles were aligned."""
