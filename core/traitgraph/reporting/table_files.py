"""Frames as CSV, TSV and Parquet files."""

import csv
import io
import re
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

TableFormat = Literal["csv", "tsv", "parquet"]

# What a spreadsheet would run as a formula. A leading apostrophe keeps it text.
_FORMULA = r"^([\t\r]|\s*[=+@-][\s\S])"


def cells_of(column: Any) -> list[Any]:
    """A pandas column as Python values, with None for every kind of missing one."""
    return list(column.to_numpy(dtype=object, na_value=None))


def _columns(frame: pd.DataFrame) -> list[pl.Series]:
    """The frame's columns under their positions, since a trait may share the index's name."""
    import polars as pl

    columns = []
    for position, (_, column) in enumerate(frame.items()):
        values = column.to_numpy()
        if values.dtype == object:
            series = pl.Series(str(position), cells_of(column), strict=False)
            columns.append(series.cast(pl.String) if series.dtype == pl.Null else series)
        else:
            columns.append(pl.Series(str(position), values, nan_to_null=True))
    return columns


def encode_table(frame: pd.DataFrame, format: TableFormat) -> bytes:
    """A file of the frame. A named index, which labels a matrix's rows, comes first."""
    import polars as pl

    is_matrix = frame.index.name is not None
    if is_matrix:
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name) for name in frame.columns]
    table = pl.DataFrame(_columns(frame))
    file = io.BytesIO()
    if format == "parquet":
        table.columns = _distinct(names)
        table.write_parquet(file, metadata={"index": table.columns[0]} if is_matrix else None)
        return file.getvalue()
    separator = "," if format == "csv" else "\t"
    header = io.StringIO()
    writer = csv.writer(header, delimiter=separator)  # it quotes what has a part of its line end
    writer.writerow(re.sub(_FORMULA, r"'\1", name) for name in names)
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
    safe = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'${1}"))
    safe.write_csv(file, separator=separator, include_header=False)
    return file.getvalue()


def _distinct(names: list[str]) -> list[str]:
    """Parquet refuses a repeated name. The label column gives way, so that traits keep theirs."""
    taken: dict[str, None] = {}
    for name in reversed(names):
        while name in taken:
            name += "_"
        taken[name] = None
    return list(reversed(taken))
