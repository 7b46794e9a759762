"""From a user's files or frames to a stored dataset or panel, without the service."""

import json
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path
from typing import Any

import pandas as pd

from traitgraph.errors import InputError, unknown_name
from traitgraph.io.genotypes.panel_files import PanelFiles
from traitgraph.io.options import TableOptions, share_cases, trait_of_file
from traitgraph.io.source import Checksum, Source, sources
from traitgraph.limits import DEFAULT_LIMITS, Limits
from traitgraph.progress import Progress, reporting
from traitgraph.store.dataset import Dataset, open_dataset
from traitgraph.store.panel import Panel, open_panel
from traitgraph.store.panel_ingest import store_panel
from traitgraph.store.sumstats_ingest import read_tables

type PathLike = str | os.PathLike[str]
type File = PathLike | pd.DataFrame
type Entry = File | Mapping[str, Any]

_ORIGIN = "origin.json"
"""In a stored folder: what it holds, and the files and options that it was read from."""
_GENOTYPE_SETS = (("bed", "bim", "fam"), ("pgen", "pvar", "psam"), ("vcf",))
_GENOTYPE_ENDING = re.compile(r"\.(bed|bim|fam|pgen|pvar|psam|vcf)(\.gz|\.bgz|\.zst)?$", re.I)


def read_sumstats(
    files: Entry | Iterable[Entry] | Mapping[str, Entry | Iterable[Entry]],
    *,
    trait: str | None = None,
    n: float | Mapping[str, float] | None = None,
    cases: float | Mapping[str, float] | None = None,
    effect_allele: str | None = None,
    swap_alleles: bool = False,
    sheet: str | None = None,
    format: str = "auto",
    columns: Mapping[str, str | None] | None = None,
    folder: PathLike | None = None,
    progress: Progress | bool | None = None,
    limits: Limits | None = None,
) -> Dataset:
    """Read, check and index GWAS results that have a row for each variant.

    Parameters
    ----------
    files
        A path, a pattern such as `gwas/*.gz`, a pandas frame, a list of those, or a dict from
        each trait's name to those. A file with options of its own is a dict such as
        `{"file": "chd.gz", "n": 184_305}`. A `folder` that was stored earlier is opened again.
    trait
        The trait's name. By default, a file's trait column or else its name.
    n
        The sample size for rows that give none: one number, or one for each named trait.
    cases
        For a disease whose file does not give them, the number of cases among its `n` people:
        one number, or one for each named trait.
    effect_allele
        For files whose header does not say which allele the effects count, the column that holds
        it, such as `"A1"`, or several with commas between. Such files are refused without it.
    swap_alleles
        The effects count the other allele than the one that would be read.
    sheet
        The sheet to read, in a workbook with several.
    format
        The program or consortium that wrote the files; `auto` tells it from each header.
    columns
        The column that holds a quantity, such as `{"effect_allele": "A2"}`; None ignores one.
    folder
        A new folder to keep the result in. The same call then opens it without reading again.
        By default a temporary one, which goes when the dataset does.
    progress
        Whether long work shows a bar; by default it does in a terminal or a notebook.
    limits
        The sizes past which input is refused.

    Returns
    -------
    Dataset
        What every method takes. Its `report` says how each file was read.

    References
    ----------
    The manual's page on inputs lists the formats and the columns.

    Examples
    --------
    >>> gwas = tg.read_sumstats("gwas/*.gz", folder="stored")
    >>> gwas = tg.read_sumstats("stored")
    """
    shared: dict[str, Any] = {"trait": trait, "n": n, "format": format, "columns": columns}
    shared |= {"cases": cases, "effect_allele": effect_allele, "sheet": sheet}
    shared |= {"swap_alleles": swap_alleles or None}
    shared = {name: value for name, value in shared.items() if value not in (None, "auto")}
    if _is_stored(files, options=bool(shared or folder)):
        return _reopened(files, "dataset", open_dataset)
    with sources() as source, reporting(progress) as report:
        tables = []
        for place, entry in enumerate(_entries(files), 1):
            file = source(entry.pop("file"), entry.get("trait") or trait or f"frame{place}")
            tables.append((file, entry))
        if not tables:
            raise InputError("missing_file", "There are no files to read.")
        options = _options(tables, shared)
        named = [("files", file) for file, _ in tables]

        def write(into: Path) -> None:
            pairs = zip((file for file, _ in tables), options, strict=True)
            read_tables(list(pairs), into, limits or DEFAULT_LIMITS, report)

        settings = [one.model_dump(mode="json", exclude_defaults=True) for one in options]
        return _stored("dataset", named, settings, folder, write, open_dataset)


def read_panel(
    files: File | Iterable[PathLike],
    *,
    n: float | None = None,
    variants: File | None = None,
    folder: PathLike | None = None,
    progress: Progress | bool | None = None,
    limits: Limits | None = None,
) -> Panel:
    """Read a reference panel: genotypes, or an LD matrix.

    Parameters
    ----------
    files
        A `.bed`, `.pgen` or `.vcf` file or a PLINK prefix; a pattern or a list of those, such as
        one for each chromosome; or an LD matrix as a file or a frame. A `folder` that was stored
        earlier is opened again.
    n
        For an LD matrix, the number of people behind it.
    variants
        For an LD matrix, a table of its variants' positions and counted alleles.
    folder
        A new folder to keep the result in. The same call then opens it without reading again.
        By default a temporary one, which goes when the panel does.
    progress
        Whether long work shows a bar; by default it does in a terminal or a notebook.
    limits
        The sizes past which input is refused.

    Returns
    -------
    Panel
        What every method takes as `ld`. Its `report` says what it holds.

    References
    ----------
    The manual's page on preparation describes panels, and how alleles are aligned with them.

    Examples
    --------
    >>> panel = tg.read_panel("eur.bed")
    """
    is_matrix = n is not None or variants is not None or isinstance(files, pd.DataFrame)
    if _is_stored(files, options=is_matrix or bool(folder)):
        return _reopened(files, "panel", open_panel)
    with sources() as source, reporting(progress) as report:
        given: dict[str, Any] = {}
        if is_matrix:
            if isinstance(files, str | os.PathLike) and _GENOTYPE_ENDING.search(os.fspath(files)):
                detail = "`n` and `variants` would have no effect: genotype files hold both."
                raise InputError("unused_parameter", detail)
            given = {"ld": source(files, "ld")}
            given |= {} if variants is None else {"variants": source(variants, "ld_variants")}
            named = list(given.items())
        else:
            sets = dict.fromkeys(_genotype_set(entry["file"]) for entry in _entries(files))
            for role, path in (pair for members in sets for pair in members):
                given.setdefault(role, []).append(source(path, role))
            named = [(role, file) for role, found in given.items() for file in found]
        panel_files = PanelFiles(n=n, **given)

        def write(into: Path) -> None:
            store_panel(panel_files, into, limits or DEFAULT_LIMITS, report)

        return _stored("panel", named, n, folder, write, open_panel)


def _entries(given: Any) -> Iterator[dict[str, Any]]:
    """Each file, with the options that are its own."""
    if isinstance(given, str | os.PathLike):
        text = os.fspath(Path(given).expanduser())
        matches = [] if Path(text).exists() else sorted(glob(text))  # noqa: PTH207
        yield from ({"file": path} for path in matches or [text])
    elif isinstance(given, Mapping) and "file" in given:
        yield from ({**given, **entry} for entry in _entries(given["file"]))
    elif isinstance(given, Mapping):
        yield from ({"trait": name, **one} for name in given for one in _entries(given[name]))
    elif isinstance(given, Iterable) and not isinstance(given, pd.DataFrame | bytes):
        yield from (entry for part in given for entry in _entries(part))
    else:
        yield {"file": given}


def _options(
    tables: list[tuple[Source, dict[str, Any]]], shared: dict[str, Any]
) -> list[TableOptions]:
    """A file's own options, then those for its trait, then those for all."""
    names = [
        own.get("trait") or shared.get("trait") or trait_of_file(file.name) for file, own in tables
    ]
    if isinstance(shared.get("cases"), Mapping):
        for (_, own), cases in zip(tables, share_cases(shared.pop("cases"), names), strict=True):
            own.setdefault("cases", cases)
    by_trait = {
        key: by for key, by in shared.items() if key != "columns" and isinstance(by, Mapping)
    }
    for key, values in by_trait.items():
        for name in values.keys() - set(names):
            raise unknown_name("trait", name, names, f"For `{key}`, the files are named")
    for_all = {key: value for key, value in shared.items() if key not in by_trait}
    return [
        TableOptions(**for_all | {k: by[name] for k, by in by_trait.items() if name in by} | own)
        for (_, own), name in zip(tables, names, strict=True)
    ]


def _genotype_set(path: str) -> tuple[tuple[str, Path], ...]:
    """The files that go with a genotype file or a PLINK prefix, by role."""
    ending = _GENOTYPE_ENDING.search(path)
    prefix = Path(path[: ending.start()] if ending else path)
    beside = {
        match[1].lower(): file
        for file in sorted(prefix.parent.glob("*"), reverse=True)
        if file.name.startswith(prefix.name)
        and (match := _GENOTYPE_ENDING.fullmatch(file.name, len(prefix.name)))
    }
    if ending:
        beside[ending[1].lower()] = Path(path)
    for roles in _GENOTYPE_SETS:
        if ending[1].lower() in roles if ending else roles[0] in beside:
            return tuple((role, beside.get(role, Path(f"{prefix}.{role}"))) for role in roles)
    raise InputError(
        "invalid_panel_files",
        f"{path} is not a .bed, .pgen or .vcf file, nor the prefix of one. If it is an LD matrix, "
        "give `n`, the number of people behind it.",
    )


def _is_stored(files: Any, options: bool) -> bool:
    if not (isinstance(files, str | os.PathLike) and Path(files).expanduser().is_dir()):
        return False
    if not Path(files, _ORIGIN).expanduser().exists():
        detail = f"{files} is a folder. Name the files in it, as in {Path(files, '*.gz')}"
        raise InputError("missing_file", detail)
    if options:
        detail = f"{files} has been read already, so options would have no effect. Leave them out."
        raise InputError("unused_parameter", detail)
    return True


def _reopened[Stored: (Dataset, Panel)](
    folder: Any, kind: str, opener: Callable[[Path, list[Checksum]], Stored]
) -> Stored:
    path = Path(folder).expanduser().absolute()
    origin = json.loads((path / _ORIGIN).read_bytes())
    if origin["kind"] != kind:
        raise InputError("wrong_folder", f"{folder} holds a {origin['kind']}, not a {kind}.")
    return opener(path, origin["sources"])


def _stored[Stored: (Dataset, Panel)](
    kind: str,
    files: list[tuple[str, Source]],
    settings: object,
    folder: PathLike | None,
    write: Callable[[Path], None],
    opener: Callable[[Path, list[Checksum]], Stored],
) -> Stored:
    """Write into a folder that gets its name only when it is whole, and open that."""

    def origin() -> dict[str, Any]:
        checksums = [file.checksum(role) for role, file in files]
        return {"kind": kind, "sources": checksums, "options": settings}

    target = None if folder is None else Path(folder).expanduser().absolute()
    if target and target.exists() and (target.is_file() or any(target.iterdir())):
        if (target / _ORIGIN).exists() and json.loads((target / _ORIGIN).read_bytes()) == origin():
            return _reopened(target, kind, opener)
        detail = f"{folder} holds something other than these files. Choose a new `folder`."
        raise InputError("files_exist", detail)
    if target:
        target.parent.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix="traitgraph-", dir=target and target.parent))
    try:
        with ThreadPoolExecutor(1) as pool:
            checked = pool.submit(origin)
            write(work / kind)
        (work / kind / _ORIGIN).write_text(json.dumps(checked.result()))
        stored = _reopened((work / kind).rename(target or work / kind), kind, opener)
    except BaseException:
        shutil.rmtree(work)
        raise
    if target:
        work.rmdir()
    else:
        weakref.finalize(stored, shutil.rmtree, work, ignore_errors=True)
    return stored
