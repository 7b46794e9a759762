"""Ways to say what to analyse, and the request bodies that they become."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from traitgraph_client.errors import Json, LocalInputError

if TYPE_CHECKING:
    import pandas as pd

type PathLike = str | os.PathLike[str]
type Source = PathLike | pd.DataFrame
"""A file, or a frame to send as one."""
Store = Callable[[Source, str], str]
"""Turns a source, and a name for it should it have none, into what a request calls it."""


@dataclass(frozen=True)
class Table:
    """One file of GWAS results: a trait's, or a long one with a trait column."""

    file: Source
    trait: str | None = None
    """By default the file's trait column, or else its name."""
    n: float | None = None
    """The sample size, if the file has none."""
    format: str = "auto"
    columns: Mapping[str, str | None] = field(default_factory=dict)
    """Corrections to how columns are read, such as `{"effect_allele": "A2"}`."""
    cases: float | Mapping[str, float] | None = None
    """For a disease, how many of the `n` people are cases: a number, or one for each trait."""
    effect_allele: str | None = None
    """If the header does not say which allele the effects count, the column that holds it."""
    swap_alleles: bool = False
    """The effects count the other allele than the one that would be read."""
    sheet: str | None = None
    """The sheet to read, in a workbook with several."""

    def body(self, store: Store) -> Json:
        return without_nones(
            file=store(self.file, self.trait or "trait"),
            trait=self.trait,
            n=self.n,
            format=self.format,
            columns=dict(self.columns),
            cases=dict(self.cases) if isinstance(self.cases, Mapping) else self.cases,
            effect_allele=self.effect_allele,
            swap_alleles=self.swap_alleles or None,
            sheet=self.sheet,
        )


@dataclass(frozen=True)
class Matrices:
    """Labelled matrices of variants by traits, to be analysed as they are."""

    beta: Source | None = None
    se: Source | None = None
    p: Source | None = None
    n: float | Mapping[str, float] | pd.Series | Source | None = None
    """One sample size, one a trait, or a matrix of them."""
    variants: Source | None = None
    """Positions, alleles, frequencies and genes."""
    trait_correlation: Source | None = None
    null_variants: float | None = None
    """Independent variants behind the trait correlation; None if it is exact."""
    null_p_threshold: float | None = None
    """The trait correlation came from variants with p above this."""
    z: Source | None = None
    """Signed z-scores, in place of `beta` and `se`."""
    cases: Mapping[str, float] | pd.Series | None = None
    """The number of cases of each trait that is a disease. `n` counts the controls too."""

    def body(self, store: Store) -> Json:
        sources = {role: getattr(self, role) for role in ("beta", "se", "z", "p", "variants")}
        body: Json = {
            role: store(source, role) for role, source in sources.items() if source is not None
        }
        if self.trait_correlation is not None:
            body["trait_correlation"] = without_nones(
                file=store(self.trait_correlation, "trait_correlation"),
                null_variants=self.null_variants,
                null_p_threshold=self.null_p_threshold,
            )
        elif self.null_variants is not None or self.null_p_threshold is not None:
            raise LocalInputError(
                "null_variants and null_p_threshold describe a trait correlation; give one too"
            )
        if self.cases is not None:  # a frame's column has NaN for the other traits
            body["cases"] = {str(t): float(n) for t, n in self.cases.items() if n == n}
        return {"layout": "matrices"} | body | without_nones(n=_sample_sizes(self.n, store))


@dataclass(frozen=True)
class LdMatrix:
    """A panel given as the correlation or covariance of variants in `n` people."""

    ld: Source
    n: float
    variants: Source | None = None
    """The variants' positions and counted alleles."""

    def body(self, store: Store) -> Json:
        variants = None if self.variants is None else store(self.variants, "ld_variants")
        return without_nones(ld=store(self.ld, "ld"), n=self.n, variants=variants)


type Tables = Source | Table | Iterable[Source | Table] | Mapping[str, Source]
"""GWAS results: one table, several, or a mapping from each trait to its table."""
type PanelFiles = PathLike | Iterable[PathLike] | LdMatrix
"""Genotypes (a file, a PLINK prefix, or one of those a chromosome), or an LD matrix."""


def one_or_several(given: Any) -> list[Any]:
    """The items of a list, of `Path.glob` or the like; or else `given` alone."""
    is_several = isinstance(given, Sequence | Iterator | Set | ValuesView)
    return list(given) if is_several and not isinstance(given, str | bytes) else [given]


def dataset_body(
    data: Tables | Matrices,
    store: Store,
    base: str | None = None,
    remove: Sequence[str | int] = (),
) -> Json:
    """The body of `POST /v1/datasets`."""
    if remove and base is None:
        raise LocalInputError("Files can be removed only from a base dataset. Name one.")
    if base is not None and isinstance(data, Matrices):
        raise LocalInputError("Matrices are read as a whole, and cannot be added to a base.")
    if isinstance(data, Matrices):
        return data.body(store)
    if isinstance(data, Mapping):
        tables = [Table(source, trait) for trait, source in data.items()]
    else:
        tables = [part if isinstance(part, Table) else Table(part) for part in one_or_several(data)]
    if not tables and base is None:
        raise LocalInputError("There are no files to analyse. If a pattern named them, check it.")
    # A mistyped last path should not show only after hours of uploading the others.
    for table in tables:
        if isinstance(table.file, str | os.PathLike):
            existing_file(table.file)
    body = {"layout": "tables", "files": [table.body(store) for table in tables]}
    return body | without_nones(base=base, remove=list(remove) or None)


def panel_body(files: PanelFiles, store: Store) -> Json:
    """The body of `POST /v1/panels`, but for its handle."""
    if isinstance(files, LdMatrix):
        return files.body(store)
    paths = panel_paths(one_or_several(files))
    return {role: [store(path, role) for path in found] for role, found in paths.items()}


_FILE_SETS: tuple[tuple[str, ...], ...] = (
    ("bed", "bim", "fam"),
    ("pgen", "pvar", "psam"),
    ("vcf",),
)
_COMPRESSIONS = ("", ".gz", ".bgz", ".zst")
_PANEL_SUFFIX = re.compile(r"\.(bed|bim|fam|pgen|pvar|psam|vcf)(\.gz|\.bgz|\.zst)?$", re.IGNORECASE)


def panel_paths(paths: Sequence[PathLike]) -> dict[str, list[Path]]:
    """Sort genotype files or PLINK prefixes by role, adding the files that belong with them."""
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise LocalInputError("A panel is genotype files, or an LD matrix as `LdMatrix(ld, n)`.")
    sets = dict.fromkeys(_file_set(Path(path).expanduser()) for path in paths)
    by_role: dict[str, list[Path]] = {}
    for file_set in sets:
        for role, path in file_set:
            by_role.setdefault(role, []).append(path)
    return by_role


def names_panel_files(text: str) -> bool:
    """Whether `text` is a path or a PLINK prefix, and not the handle of a stored panel."""
    return (
        os.sep in text
        or bool(_PANEL_SUFFIX.search(text))
        or any(_beside(text, roles[0]) for roles in _FILE_SETS)
    )


def _file_set(path: Path) -> tuple[tuple[str, Path], ...]:
    suffix = _PANEL_SUFFIX.search(path.name)
    if suffix:
        prefix = str(path)[: -len(suffix[0])]
        given = {suffix[1].lower(): existing_file(path)}
        roles = next(roles for roles in _FILE_SETS if suffix[1].lower() in roles)
    else:
        prefix, given = str(path), {}
        roles = next((roles for roles in _FILE_SETS if _beside(prefix, roles[0])), ())
    if not roles:
        raise LocalInputError(
            f"{path} is not a .bed, .pgen or .vcf file, nor the prefix of one. "
            "An LD matrix must be given as such, with its number of people."
        )
    found = []
    for role in roles:
        file = given.get(role) or _beside(prefix, role)
        if file is None:
            raise LocalInputError(f"{prefix}.{role} is missing; {', '.join(roles)} go together")
        found.append((role, file))
    return tuple(found)


def _beside(prefix: str, role: str) -> Path | None:
    endings = (f"{spelling}{end}" for spelling in (role, role.upper()) for end in _COMPRESSIONS)
    return next((path for end in endings if (path := Path(f"{prefix}.{end}")).is_file()), None)


def file_ids(body: object) -> Iterator[str]:
    """The files that the body of a dataset or a panel names."""
    if isinstance(body, str):
        yield body
    elif isinstance(body, list):
        for entry in body:
            yield from file_ids(entry)
    elif isinstance(body, dict):
        if "file" in body or "files" in body:  # the rest are options
            yield from file_ids(body.get("file") or [entry.get("file") for entry in body["files"]])
            return
        labels = ("layout", "name", "handle")
        yield from file_ids([value for field, value in body.items() if field not in labels])


def _sample_sizes(
    n: float | Mapping[str, float] | pd.Series | Source | None, store: Store
) -> float | Json | None:
    if n is None or isinstance(n, int | float):
        return n
    if isinstance(n, str | os.PathLike):
        return {"file": store(n, "n")}
    if isinstance(n, Mapping):
        return dict(n)

    import pandas as pd

    if isinstance(n, pd.DataFrame):
        return {"file": store(n, "n")}
    return {str(trait): size for trait, size in n.items()} if isinstance(n, pd.Series) else n


def existing_file(path: PathLike) -> Path:
    """`path`, if it is a file that can be read more than once."""
    file = Path(path).expanduser()
    if file.is_dir():
        raise LocalInputError(f"{file} is a folder. Name the files in it, as in {file / '*.gz'}")
    if not file.is_file():
        fault = "is not a regular file" if file.exists() else "does not exist"
        raise LocalInputError(f"{file} {fault}")
    return file


def without_nones(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
