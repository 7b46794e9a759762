"""Looking instruments' effects and LD up in the prepared study, with proxies for missing ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.harmonise.account import FATE_STEPS
from traitgraph.harmonise.matching import Fate
from traitgraph.ld.flat import entries, from_ld
from traitgraph.ld.loci import ld_regions
from traitgraph.ld.matrix import Ld, LdBlock
from traitgraph.mr.instruments import Instruments, PreparedMr
from traitgraph.mr.result import LostVariants
from traitgraph.selection.noise_correlation import unshrunk
from traitgraph.study import name_order

NO_ROW = -1
MIN_EIGENVALUE = 0.01


class Linked(NamedTuple):
    ld: Ld
    shrunk: bool


class Linkage:
    """Takes one pair's LD out of the job's, so that the job's other variants do not bear on it."""

    def __init__(self, ld: Ld, panel_loci: Integers | None) -> None:
        self._ld, self._loci, self._matrix = ld, panel_loci, from_ld(ld)

    def between(self, first: Integers, second: Integers) -> Floats:
        return entries(self._matrix, first, second)

    def among(self, rows: Integers, sign: Floats) -> Linked | None:
        """Safe to invert, and for the alleles that `sign` counts; None if no two are linked."""
        block = self._matrix.block[rows]
        blocks = []
        for shared in np.flatnonzero(np.bincount(block) > 1):
            own = np.flatnonzero(block == shared)
            regions = [slice(None)] if self._loci is None else ld_regions(self._loci[rows[own]])
            for members in (own[region] for region in regions):
                if len(members) > 1:
                    at = rows[members]
                    blocks.append(LdBlock(members, self.between(at[:, None], at)))
        names = tuple(self._ld.variants[row] for row in rows.tolist())
        if not blocks or not (links := Ld(names, tuple(blocks), self._ld.n).links()).nnz:
            return None
        return Linked(*Ld.from_links(names, links, self._ld.n).invertible(sign, MIN_EIGENVALUE))


class Cells(NamedTuple):
    """Some cells of the study. NaN marks what is unknown."""

    beta: Floats
    se: Floats
    n: Floats
    effective_n: Floats
    eaf: Floats

    @property
    def z(self) -> Floats:
        return self.beta / self.se

    @property
    def r(self) -> Floats:
        """The correlation of variant and trait."""
        return np.asarray(self.z / np.sqrt(self.z**2 + self.effective_n))

    def take(self, *index: Integers | slice) -> Cells:
        return Cells(*(values[index] for values in self))

    def turned(self, sign: Floats) -> Cells:
        """Counting the other allele where `sign` is -1."""
        return self._replace(beta=sign * self.beta, eaf=np.where(sign < 0, 1 - self.eaf, self.eaf))


class Effects:
    """The prepared study, by rows and columns that broadcast."""

    def __init__(self, prepared: PreparedMr) -> None:
        self.prepared, self.study = prepared, prepared.study
        study, info = self.study, self.study.variant_info
        self.column = {trait: place for place, trait in enumerate(study.traits)}
        self.linkage = None if prepared.ld is None else Linkage(prepared.ld, prepared.panel_loci)
        self.name_rank = np.argsort(name_order(study.variants))
        """Instruments are taken in this order, so that the files' order does not bear on draws."""
        self._se = study.standard_errors()
        self._n, self._effective_n = (
            np.broadcast_to(np.nan if n is None else n, study.beta.shape)
            for n in (study.n, study.effective_n())
        )
        self._shared_eaf = np.full(len(study.variants), np.nan)
        if info is not None and "eaf" in info:
            self._shared_eaf = info["eaf"].to_numpy(float, na_value=np.nan)

    @cached_property
    def log_odds(self) -> Booleans:
        return self.study.log_odds()

    def noise_correlation(self, traits: Sequence[str]) -> Floats:
        """Of these traits' z-scores, from shared people; NaN where it is unknown."""
        at = [self.column[trait] for trait in traits]
        if (given := self.study.trait_correlation) is None:
            return np.where(np.eye(len(at)), 1, np.nan)
        return unshrunk(given.matrix[np.ix_(at, at)], given.null_p_threshold)

    def noise_between(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """The same for each pair of traits."""
        if (given := self.study.trait_correlation) is None:
            return np.full(len(pairs), np.nan)
        first, second = np.array([[self.column[trait] for trait in pair] for pair in pairs]).T
        return unshrunk(given.matrix[first, second], given.null_p_threshold)

    def known(self, rows: Integers, columns: Integers | int) -> Booleans:
        at = rows, columns
        return np.asarray(np.isfinite(self.study.beta[at]) & (self._se[at] > 0))

    def cells(self, rows: Integers, columns: Integers) -> Cells:
        at = rows, columns
        beta = self.study.beta[at]
        eaf = np.broadcast_to(self._shared_eaf[rows], beta.shape)
        if self.prepared.eaf is not None:
            eaf = self.prepared.eaf[at].astype(float).round(6)
        return Cells(beta, self._se[at], self._n[at], self._effective_n[at], eaf)

    def through_proxies(self, rows: Integers, leads: Integers, columns: Integers) -> Cells:
        """The cells at `rows`; one that is missing is what LD with its lead makes of the lead's."""
        derived = ~self.known(rows, columns)
        cells = self.cells(np.where(derived, leads, rows), columns)
        if self.linkage is None or not derived.any():
            return cells
        rows, leads = rows[derived], leads[derived]
        spread = np.sqrt(self._shared_eaf * (1 - self._shared_eaf))
        factor = np.ones(len(derived))
        factor[derived] = self.linkage.between(rows, leads)
        factor[derived] *= np.nan_to_num(spread[leads] / spread[rows], nan=1, posinf=1)
        eaf = np.where(derived, np.nan, cells.eaf)
        return cells._replace(beta=cells.beta * factor, se=cells.se * np.abs(factor), eaf=eaf)

    def losses(
        self, exposure: str | None, outcome: str, leads: Integers, rows: Integers
    ) -> Iterator[LostVariants]:
        """The instruments that a pair lost, with the proxies that it has in their place."""
        lost, names, y = np.flatnonzero(rows != leads), self.study.variants, self.column[outcome]
        reasons = np.where(self.known(leads[lost], y), "not_in_exposure", "not_in_outcome")
        if self.prepared.fates is not None:
            fates = self.prepared.fates[leads[lost], y]
            for fate in (Fate.PALINDROMIC, Fate.OTHER_FREQUENCY):
                reasons[fates == fate] = FATE_STEPS[fate][0]
        for reason in sorted(set(reasons.tolist())):
            own = lost[reasons == reason]
            yield LostVariants(
                exposure=exposure,
                outcome=outcome,
                reason=reason,
                variants=[names[row] for row in leads[own].tolist()],
                instead=[None if row == NO_ROW else names[row] for row in rows[own].tolist()],
            )


def with_proxies(
    own: Instruments, usable: Booleans, can_stand_in: Callable[[int, Integers], Booleans]
) -> Integers:
    """Each instrument's row if it is `usable`, else its best proxy's, else NO_ROW."""
    rows = np.where(usable, own.rows, NO_ROW)
    for place in np.flatnonzero(~usable).tolist():
        lead = int(own.rows[place])
        if (proxies := own.proxies.get(lead)) is not None:
            free = proxies[can_stand_in(lead, proxies) & ~np.isin(proxies, rows)]
            rows[place] = free[0] if len(free) else NO_ROW
    return rows
