"""pandas frames to and from the service's files. polars does the work, and needs no pyarrow."""

import csv
import io
from pathlib import Path

import pandas as pd
import polars as pl

from traitgraph_client.errors import LocalInputError


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write tab-separated text that keeps every digit.

    The index comes first, unless it is only the rows' numbers.
    """
    if not isinstance(frame, pd.DataFrame):
        raise LocalInputError(f"A {type(frame).__name__} is neither a path nor a pandas DataFrame.")
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        names = [name or "variant" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    # Columns go by position, so that the service is the one to explain repeated names.
    columns = {str(place): _to_polars(column) for place, (_, column) in enumerate(frame.items())}
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerow(frame.columns)
    with path.open("ab") as file:
        pl.DataFrame(columns).write_csv(file, separator="\t", include_header=False, null_value="NA")


def _to_polars(column: pd.Series) -> pl.Series:
    if pd.api.types.is_float_dtype(column):
        values = column.to_numpy(dtype=float, na_value=float("nan"))
        return pl.Series(values, nan_to_null=True)
    if pd.api.types.is_integer_dtype(column) and not column.hasnans:
        return pl.Series(column.to_numpy(dtype="int64"))
    return pl.Series(column.astype("string").fillna("NA").tolist(), dtype=pl.String)


def read_frame(parquet: bytes) -> pd.DataFrame:
    """A table of a result. Parquet keeps names such as `NA` and `007` as the text they are."""
    table = pl.read_parquet(io.BytesIO(parquet))
    frame = pd.DataFrame({column.name: column.to_numpy(writable=True) for column in table})
    index = pl.read_parquet_metadata(io.BytesIO(parquet)).get("index")
    return frame.set_index(index) if index else frame
