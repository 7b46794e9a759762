"""Which dataset holds each trait, and its rows in one shape whatever the layout."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl

from traitgraph.arrays import Integers
from traitgraph.errors import InputError, name_some, unknown_name
from traitgraph.harmonise.alleles import loci
from traitgraph.harmonise.synonyms import Spellings, every_spelling, respelt
from traitgraph.store.dataset import Dataset, MatrixDataset
from traitgraph.store.panel_variants import identities
from traitgraph.store.sumstats import Key, TableDataset
from traitgraph.study import Region, Study
from traitgraph.tails import neg_log10_p_from_z

SAMPLE_ROWS = 400
_SHORT_ROWS = 100
_ROWS_AT_ONCE = 200_000
_BP_A_VARIANT = 500


def trait_names(datasets: Sequence[Dataset]) -> list[str]:
    """The traits of all datasets, in order."""
    return list(dict.fromkeys(trait for dataset in datasets for trait in dataset.traits))


def locate(datasets: Sequence[Dataset], traits: Sequence[str]) -> dict[str, Dataset]:
    """The dataset of each trait."""
    holders: dict[str, list[Dataset]] = {}
    for dataset in datasets:
        for trait in dataset.traits:
            holders.setdefault(trait, []).append(dataset)
    if not traits:
        raise InputError("too_few_traits", "No trait is left to analyse.")
    if unknown := [trait for trait in traits if trait not in holders]:
        raise unknown_name("trait", unknown[0], holders, "The datasets have")
    if repeated := [trait for trait in traits if len(holders[trait]) > 1]:
        raise InputError(
            "duplicate_trait",
            f"More than one dataset has {name_some(repeated)}. Rename the trait in one of them, "
            "or leave that dataset out.",
        )
    return {trait: holders[trait][0] for trait in traits}


def all_matrices(datasets: dict[str, Dataset]) -> bool:
    """Whether no trait comes from a table."""
    return all(isinstance(dataset, MatrixDataset) for dataset in datasets.values())


class Trait:
    """One trait's associations, as frames with the columns of a `tables` dataset."""

    sample: pl.DataFrame
    """A few rows from all over, which show its genome build and test its frequencies."""

    aligned = False
    """Whether its author has aligned it with the other traits, as in matrices."""
    pool: Pool | None = None
    """The short traits of its file, if it is one of several. It then has their `sample`."""

    def __init__(self, name: str, dataset: Dataset) -> None:
        self.name, self.dataset, self.members = name, dataset, [name]
        if isinstance(dataset, MatrixDataset):
            self.column = _as_table(dataset.study, dataset.study.traits.index(name))
            self.row_count, self.aligned = len(self.column), True
        else:
            self.row_count = dataset.row_count(name)

    @property
    def from_matrices(self) -> bool:
        """Whether the user has already chosen its variants, which are all in `column`."""
        return isinstance(self.dataset, MatrixDataset)

    @property
    def has_positions(self) -> bool:
        """Whether most of its rows have."""
        if isinstance(self.dataset, TableDataset):
            return all(map(self.dataset.has_positions, self.members))
        return 2 * self.column["pos"].count() > self.row_count

    def look_up(self, variants: pl.DataFrame) -> pl.DataFrame:
        """At least the rows that share a position or a name with one of these."""
        return next(look_up_each([self], variants))

    def named(self, names: Sequence[str]) -> pl.DataFrame:
        """The rows with these names."""
        asked = identities(names, None)
        rows = self.look_up(asked)
        rows = respelt(rows, loci(rows), Spellings(asked, loci(asked)))[0]
        return rows.filter(pl.col("variant").is_in(asked["variant"].implode()))

    def owners(self, rows: pl.DataFrame) -> Integers:
        """Each row's trait, as a place in `members`."""
        if len(self.members) == 1:
            return np.zeros(len(rows), np.int64)
        return rows["trait"].cast(pl.Enum(self.members)).to_physical().to_numpy().astype(np.int64)

    @cached_property
    def usual_n(self) -> float | None:
        """The median sample size, if it has any."""
        if self.pool:
            return self.pool.sizes[self.name]
        return cast(float | None, self.sample["n"].median())

    @cached_property
    def cases(self) -> float | None:
        """The number of cases, if it is a disease."""
        dataset = self.dataset
        return (dataset.study if isinstance(dataset, MatrixDataset) else dataset).cases.get(
            self.name
        )

    @cached_property
    def case_fraction(self) -> float:
        """The share of its people that are cases; NaN if that is unknown, or it is no disease."""
        if not self.cases:
            return math.nan
        sizes = self.sample.filter(trait=self.name)["n"].drop_nulls().to_list()
        largest = max(sizes, default=self.usual_n or 0)
        return self.cases / largest if largest > self.cases else math.nan

    @cached_property
    def identification(self) -> tuple[bool, ...]:
        """Whether it has both alleles, positions, proper names and frequencies."""
        if self.pool:
            return self.pool.identification
        rows = self.sample
        named = sum(":" not in name for name in rows["variant"].to_list())
        counts = rows["other_allele"].count(), rows["pos"].count(), named, rows["eaf"].count()
        return tuple(2 * count > len(rows) for count in counts)


class Pool(Trait):
    """Traits that have a few rows each in one file, such as a published table of pQTLs.

    Alone, each would say too little about the file's genome build and frequencies, and matching
    thousands one by one is slow. So they are queried and matched as one long trait.
    """

    dataset: TableDataset

    def __init__(self, members: list[str], dataset: TableDataset) -> None:
        self.name, self.dataset, self.members = name_some(members), dataset, members
        self.row_count = sum(map(dataset.row_count, members))

    @cached_property
    def sizes(self) -> dict[str, float | None]:
        """Each member's median sample size."""
        rows = self.dataset.thinned(self.members, 1, "name")
        return dict(rows.group_by("trait").agg(pl.col("n").median()).iter_rows())


def open_traits(datasets: Mapping[str, Dataset]) -> list[Trait]:
    """Each trait of its dataset."""
    traits = [Trait(name, dataset) for name, dataset in datasets.items()]
    short = [trait for trait in traits if trait.row_count <= _SHORT_ROWS]
    pools = {dataset: _pools(dataset) for dataset in _tables(short)}
    for trait in short:
        if isinstance(trait.dataset, TableDataset):
            trait.pool = pools[trait.dataset].get(trait.name)
    # A pool's sample comes from its whole file, whichever traits the job asks for.
    sampled = list(dict.fromkeys(trait.pool or trait for trait in traits))
    samples = thinned_each(sampled, SAMPLE_ROWS)
    for trait in [*sampled, *traits]:
        trait.sample = samples[(trait.pool or trait).name]
    return traits


def _tables(traits: Sequence[Trait]) -> set[TableDataset]:
    return {trait.dataset for trait in traits if isinstance(trait.dataset, TableDataset)}


def _pools(dataset: TableDataset) -> dict[str, Pool]:
    """The pool of each trait that has one."""
    pools: dict[str, Pool] = {}
    for file in dataset.report.files:
        short = [t for t in file.traits if t not in pools and dataset.row_count(t) <= _SHORT_ROWS]
        if len(short) > 1:
            pools |= dict.fromkeys(short, Pool(short, dataset))
    return pools


def pooled(traits: Sequence[Trait], apart: Collection[str] = ()) -> list[Trait]:
    """What is matched as one: those of these traits that share a pool, and each other trait."""
    groups: dict[Trait, list[Trait]] = defaultdict(list)
    for trait in traits:
        groups[trait if trait.name in apart else trait.pool or trait].append(trait)
    found = []
    for group, members in groups.items():
        own = Pool(_members(members), group.dataset) if isinstance(group, Pool) else group
        own.sample, own.aligned = group.sample, members[0].aligned
        found.append(own)
    return found


def side_by_side(traits: Sequence[Trait]) -> bool:
    """Whether the traits are in one file, with as many rows each: a wide or harmonised table."""
    dataset, names = traits[0].dataset, set(_members(traits))
    return (
        isinstance(dataset, TableDataset)
        and all(t.dataset is dataset and t.row_count == traits[0].row_count for t in traits)
        and any(names.issubset(file.traits) for file in dataset.report.files)
    )


def _ask_together(
    traits: Sequence[Trait],
    of_tables: Callable[[TableDataset, list[str]], pl.DataFrame],
    of_column: Callable[[pl.DataFrame], pl.DataFrame],
) -> dict[str, pl.DataFrame]:
    """Each trait's rows. A dataset is asked once, since a long file is searched as a whole."""
    frames, by_dataset = {}, defaultdict(list)
    for trait in traits:
        if isinstance(trait.dataset, MatrixDataset):
            frames[trait.name] = of_column(trait.column)
        else:
            by_dataset[trait.dataset].append(trait)
    for dataset, asked in by_dataset.items():
        rows = of_tables(dataset, _members(asked))
        asker = {member: trait.name for trait in asked for member in trait.members}
        rows = rows.with_columns(asker=pl.col("trait").replace(asker))
        parts = rows.partition_by("asker", as_dict=True, include_key=False)
        empty = rows.drop("asker").clear()
        frames |= {trait.name: parts.get((trait.name,), empty) for trait in asked}
    return frames


def _members(traits: Sequence[Trait]) -> list[str]:
    return [member for trait in traits for member in trait.members]


def strong_each(traits: Sequence[Trait], min_neg_log10_p: float) -> dict[str, pl.DataFrame]:
    """Each trait's rows that are at least so significant."""
    return _ask_together(
        traits,
        lambda dataset, names: dataset.strong(names, min_neg_log10_p),
        lambda column: column.filter(pl.col("neg_log10_p") >= min_neg_log10_p),
    )


def thinned_each(
    traits: Sequence[Trait], rows: float, *, by_name: bool = False
) -> dict[str, pl.DataFrame]:
    """About so many rows of each, whatever their p-values, and alike from trait to trait."""

    def of_tables(dataset: TableDataset, _: list[str]) -> pl.DataFrame:
        alike: dict[tuple[float, Key], list[str]] = defaultdict(list)
        for trait in (trait for trait in traits if trait.dataset is dataset):
            # Few fractions, so that traits of about one size share a query.
            fraction = min(1, 2 ** (round(4 * math.log2(rows / trait.row_count)) / 4))
            placed = not by_name and trait.has_positions
            alike[fraction, "position" if placed else "name"] += trait.members
        return pl.concat(dataset.thinned(group, *how) for how, group in alike.items())

    return _ask_together(
        traits,
        of_tables,
        lambda column: column.sort("variant").gather_every(max(1, int(len(column) / rows))),
    )


def look_up_each(traits: Sequence[Trait], variants: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """For each trait in turn, at least the rows that share a position or a name with these."""
    variants = every_spelling(variants)
    step = max(1, _ROWS_AT_ONCE // max(1, len(variants)))
    for start in range(0, len(traits), step):
        some = traits[start : start + step]
        frames = _ask_together(
            some, lambda dataset, names: dataset.look_up(names, variants), lambda column: column
        )
        yield from (frames[trait.name] for trait in some)


def region_each(traits: Sequence[Trait], region: Region) -> Iterator[pl.DataFrame]:
    """For each trait in turn, its rows in a region."""
    inside = (pl.col("chrom") == region.chrom) & pl.col("pos").is_between(region.start, region.end)
    step = max(1, _ROWS_AT_ONCE * _BP_A_VARIANT // (region.end - region.start + 1))
    for start in range(0, len(traits), step):
        some = traits[start : start + step]
        frames = _ask_together(
            some,
            lambda dataset, names: dataset.region(names, *region),
            lambda column: column.filter(inside),
        )
        yield from (frames[trait.name] for trait in some)


def best_described_first(traits: Sequence[Trait]) -> list[Trait]:
    """In an order that does not depend on the job's, with the most complete files first."""
    return sorted(traits, key=lambda t: ([not has for has in t.identification], t.name))


def choosers(traits: Sequence[Trait], selection: Sequence[Dataset]) -> list[Trait]:
    """What each trait's variants are chosen on: its namesake in a selection dataset, or itself."""
    known = set(trait_names(selection))
    shared = [trait.name for trait in traits if trait.name in known]
    if selection and not shared:
        raise InputError(
            "unknown_trait",
            f"The selection datasets have {name_some(sorted(known))}, and none of "
            f"{name_some(trait.name for trait in traits)}. Name each trait alike in both.",
            pointer="/selection_datasets",
        )
    namesakes = {t.name: t for t in open_traits(locate(selection, shared) if shared else {})}
    return [namesakes.get(trait.name, trait) for trait in traits]


def given_rows(
    traits: Sequence[Trait], choosing: Sequence[Trait], instruments: Mapping[str, str]
) -> dict[str, pl.DataFrame]:
    """The variants that the user chose for a trait: by name, or by giving it as matrices."""
    names: dict[str, list[str]] = {}
    for variant, owner in instruments.items():
        names.setdefault(owner, []).append(variant)
    given = {}
    for trait, chooser in zip(traits, choosing, strict=True):
        if trait.from_matrices and chooser is trait:
            given[trait.name] = trait.column
        elif trait.name in names:
            given[trait.name] = chooser.named(names[trait.name])
            found = set(given[trait.name]["variant"])
            refuse_unknown_variants([v for v in names[trait.name] if v not in found], trait.name)
    return given


def refuse_unknown_variants(missing: Sequence[str], where: str) -> None:
    """Refuse named variants that the data lack."""
    if missing:
        raise InputError(
            "unknown_variant",
            f"No variant is named {name_some(missing)} in {where}. Use the names that the "
            "dataset's rows show.",
        )


def _as_table(whole: Study, column: int) -> pl.DataFrame:
    study = whole.select(np.flatnonzero(np.isfinite(whole.beta[:, column])), np.array([column]))
    beta, z = study.beta[:, 0], study.z()[:, 0]
    se = study.standard_errors()[:, 0]
    p = neg_log10_p_from_z(z) if study.neg_log10_p is None else study.neg_log10_p[:, 0]
    return (
        identities(study.variants, study.variant_info)
        .with_columns(
            trait=pl.lit(study.traits[0]),
            beta=beta,
            se=se,
            z=z,
            neg_log10_p=p,
            maf=0.5 - (pl.col("eaf") - 0.5).abs(),
            n=np.broadcast_to(np.nan if study.n is None else study.n[:, 0], len(z)).copy(),
            info=pl.lit(None, pl.Float64),
        )
        .fill_nan(None)
    )
