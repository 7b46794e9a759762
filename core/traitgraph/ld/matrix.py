"""Linkage disequilibrium between named variants."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from traitgraph.arrays import Floats, Integers
from traitgraph.errors import InputError, name_some
from traitgraph.ld.loci import chance_ld
from traitgraph.ld.regularise import least_shrinkage, shrunk

if TYPE_CHECKING:
    from scipy import sparse

_PEOPLE_PER_VARIANT = 10


class LdBlock(NamedTuple):
    """The signed correlation of the variants at the positions `members`."""

    members: Integers
    correlation: Floats


@dataclass(frozen=True, repr=False)
class Ld:
    """A block-diagonal correlation matrix: 0 between blocks, and for a variant that is in none."""

    variants: tuple[str, ...]
    blocks: tuple[LdBlock, ...]
    n: float | None
    """People in the panel; None means that the correlations are exact."""

    @classmethod
    def from_matrix(cls, variants: tuple[str, ...], correlation: Floats, n: float | None) -> Self:
        """All variants in one block."""
        return cls(variants, (LdBlock(np.arange(len(variants)), correlation),), n)

    @classmethod
    def from_links(
        cls, variants: tuple[str, ...], links: sparse.csr_array, n: float | None
    ) -> Self:
        """From the correlations between different variants: linked ones share a block."""
        from scipy.sparse.csgraph import connected_components

        group = connected_components(links, directed=False)[1]
        size, order = np.bincount(group)[group], np.argsort(group, kind="stable")
        blocks: list[LdBlock] = []
        for count in np.unique(size[size > 1]).tolist():
            rows = order[size[order] == count].reshape(-1, count)
            cells = links[rows.ravel()][:, rows.ravel()].tocoo()
            stack = np.tile(np.eye(count), (len(rows), 1, 1))
            stack[cells.row // count, cells.row % count, cells.col % count] = cells.data
            blocks += map(LdBlock, rows, stack, strict=True)
        return cls(variants, tuple(blocks), n)

    def __repr__(self) -> str:
        people = "exact" if self.n is None else f"from {self.n:,.0f} people"
        return f"<Ld of {len(self.variants):,} variants, {people}>"

    def dense(self) -> Floats:
        """The whole matrix."""
        matrix = np.eye(len(self.variants))
        for members, correlation in self.blocks:
            matrix[np.ix_(members, members)] = correlation
        return matrix

    def select(self, variants: Integers) -> Self:
        """Keep the variants at these positions, in this order."""
        new_position = np.full(len(self.variants), -1)
        new_position[variants] = np.arange(len(variants))
        blocks = []
        for members, correlation in self.blocks:
            kept = np.flatnonzero(new_position[members] >= 0)
            if len(kept):
                kept = kept[np.argsort(new_position[members[kept]])]
                blocks.append(
                    LdBlock(new_position[members[kept]], correlation.take(kept, 0).take(kept, 1))
                )
        names = tuple(self.variants[row] for row in variants.tolist())
        return replace(self, variants=names, blocks=tuple(blocks))

    def named(self, variants: tuple[str, ...]) -> Self:
        """Keep the variants with these names, in this order."""
        if variants == self.variants:
            return self
        position = {name: row for row, name in enumerate(self.variants)}
        if absent := [variant for variant in variants if variant not in position]:
            raise InputError(
                "variants_not_in_panel",
                f"The LD matrix lacks {name_some(absent)}. Add them, or leave them out.",
            )
        return self.select(np.array([position[variant] for variant in variants], np.int64))

    def squared(self, order: Integers) -> Callable[[int, Integers], Floats]:
        """For clumping: the r-squared of one variant with others, by their places in `order`."""
        squares = self.select(order).dense() ** 2
        return lambda variant, others: squares[variant, others]

    def links(self) -> sparse.csr_array:
        """The correlations between different variants, for `from_links`."""
        from scipy import sparse

        rows, columns, values = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [np.empty(0)]
        for members, correlation in self.blocks:
            linked = (correlation != 0) & ~np.eye(len(members), dtype=bool)
            if self.n is not None and len(members) * _PEOPLE_PER_VARIANT > self.n:
                # With so many pairs, the panel's chance correlations add up to false precision.
                linked &= np.abs(correlation) > chance_ld(self.n, len(members) ** 2 / 2)
            first, second = linked.nonzero()
            rows.append(members[first])
            columns.append(members[second])
            values.append(correlation[linked])
        cells = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array(cells, (len(self.variants),) * 2)

    def invertible(self, sign: Floats, floor: float) -> tuple[Self, bool]:
        """For the alleles that `sign` counts, and whether a block had to be shrunk to `floor`."""
        blocks: list[LdBlock] = []
        was_shrunk = False
        for members, stack in self._stacks:
            signed = stack * sign[members][:, None] * sign[members][:, :, None]
            shrinkage = least_shrinkage(signed, floor)
            was_shrunk |= bool(shrinkage.any())
            blocks += map(LdBlock, members, shrunk(signed, shrinkage), strict=True)
        return replace(self, blocks=tuple(blocks)), was_shrunk

    def solve(self, rows: Floats) -> Floats:
        """Each row times the inverse."""
        return self._times(self._inverses, rows)

    def correlate(self, rows: Floats) -> Floats:
        """Rows of independent normal draws, given this correlation."""
        return self._times(self._roots, rows)

    def inverse_diagonal(self) -> Floats:
        diagonal = np.ones(len(self.variants))
        for (members, _), inverse in zip(self._stacks, self._inverses, strict=True):
            diagonal[members] = inverse.diagonal(axis1=1, axis2=2)
        return diagonal

    @cached_property
    def _stacks(self) -> list[tuple[Integers, Floats]]:
        """The blocks of each size together, so that thousands of them take a few calls."""
        by_size: dict[int, list[LdBlock]] = {}
        for block in self.blocks:
            by_size.setdefault(len(block.members), []).append(block)
        return [
            (np.array([b.members for b in alike]), np.array([b.correlation for b in alike]))
            for alike in by_size.values()
        ]

    @cached_property
    def _inverses(self) -> list[Floats]:
        return [np.asarray(np.linalg.inv(stack)) for _, stack in self._stacks]

    @cached_property
    def _roots(self) -> list[Floats]:
        return [np.asarray(np.linalg.cholesky(stack)) for _, stack in self._stacks]

    def _times(self, factors: list[Floats], rows: Floats) -> Floats:
        columns = rows.T.copy()
        for (members, _), factor in zip(self._stacks, factors, strict=True):
            columns[members] = factor @ columns[members]
        return columns.T
