"""What every method's result shares: warnings, the account of variants, provenance, tables."""

import math
import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

import traitgraph
from traitgraph.errors import unknown_name

if TYPE_CHECKING:
    import os
    from pathlib import Path

    import pandas as pd
    from matplotlib.figure import Figure

    from traitgraph.study import Study

TableMakers = dict[str, Callable[[], "pd.DataFrame"]]


class Record(BaseModel):
    """A part of a result. A number that does not exist is None, never NaN."""

    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class Notice(Record):
    """A warning, in words that say what to do next."""

    code: str
    message: str
    traits: list[str] = []
    variants: list[str] = []


class VariantStep(Record):
    """One step from the variants given to the variants used."""

    step: str
    description: str
    dropped: int
    kept: int


@cache
def _versions() -> dict[str, str]:
    libraries = ("traitgraph", "numpy", "scipy", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


class Provenance(Record):
    """What it takes to get the same result again."""

    parameters: dict[str, Any]
    """The parameters as they were used, with defaults and automatic choices filled in."""
    seed: int | None = None
    inputs: list[dict[str, str]] = []
    """The `role`, `name` and `sha256` of each input file."""
    versions: dict[str, str] = Field(default_factory=_versions)


@dataclass
class _Beside:
    """Bulk that stays with a result in memory, and is no part of its value."""

    prepared: Study | None = field(default=None, compare=False)


class Result(Record):
    """The outcome of one analysis."""

    warnings: list[Notice]
    variant_account: list[VariantStep]
    """The variants used and dropped, step by step."""
    provenance: Provenance
    kind: str
    _beside: _Beside = PrivateAttr(default_factory=_Beside)

    @property
    def prepared(self) -> Study | None:
        """The matrices that were analysed; None in a result that was read from JSON."""
        return self._beside.prepared

    def keep_prepared(self, study: Study) -> None:
        self._beside = _Beside(study)

    def table_makers(self) -> TableMakers:
        """Name each table without building it. A matrix has its labels in a named index."""
        return {
            "warnings": partial(records_frame, Notice, self.warnings),
            "variant_account": partial(records_frame, VariantStep, self.variant_account),
        }

    # `traitgraph.figures` knows every method, so it is loaded only when one of these is called.

    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(traitgraph.figures.files.all_tables(self))

    def table(self, name: str) -> pd.DataFrame:
        """One table as a pandas frame. `prepared_*` are the matrices that were analysed."""
        makers = self.table_makers()
        if name not in makers and name not in (makers := traitgraph.figures.files.all_tables(self)):
            raise unknown_name("table", name, makers, "The result has")
        return makers[name]()

    def views(self) -> list[str]:
        """The names that `plot` takes, the default first."""
        return traitgraph.figures.render.views(self)

    def plot(self, view: str | None = None) -> Figure:
        """A matplotlib figure: the main one, or one of `views()`."""
        return traitgraph.figures.render.plot(self, view)

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        tables: Literal["tsv", "csv", "parquet"] = "tsv",
        figures: str | Sequence[str] = "svg",
        overwrite: bool = False,
    ) -> list[Path]:
        """Write the folder that the command writes: result, tables, figures, report and graph.

        `figures` is any of `svg`, `png` and `pdf`; with none there is no report or graph either.
        Nothing is written if a file would be replaced, unless `overwrite` is set.
        """
        return traitgraph.figures.files.save(self, folder, tables, figures, overwrite)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        for name, value in self:
            if name not in ("kind", "provenance"):
                yield name, _Counted(len(value)) if isinstance(value, list | dict) else value

    def _repr_html_(self) -> str:
        return traitgraph.figures.report.notebook_html(self)


class _Counted(int):
    def __repr__(self) -> str:
        return f"<{int(self):,}>"


def records_frame(kind: type[Record], records: Sequence[Record]) -> pd.DataFrame:
    """A row a record, with lists joined by semicolons so that every cell is a scalar."""
    import pandas as pd

    def cell(value: object) -> object:
        return "; ".join(map(str, value)) if isinstance(value, list) else value

    names = list(kind.model_fields)
    return pd.DataFrame(
        [[cell(getattr(record, name)) for name in names] for record in records], columns=names
    )


def number(value: float) -> float | None:
    """`value` if it exists, for a field of a `Record`."""
    return float(value) if math.isfinite(value) else None
