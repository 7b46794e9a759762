"""Any table (delimited text, xlsx or Parquet) as a header and chunks of typed columns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import polars as pl

from traitgraph.errors import InputError, LimitError
from traitgraph.io.text import cleaning
from traitgraph.io.text.cleaning import MISSING, Kind

Wanted = Mapping[str, tuple[int, Kind]]
"""For each name that a chunk's frame is to have, a position in the header and a kind."""

_MOST_EMPTY_CHUNKS = 8
_LONGEST_MISSING = max(map(len, MISSING))
MOST_COLUMNS = 50_000


@dataclass(frozen=True)
class Chunk:
    """Some rows. `frame` has the wanted columns, null where missing, and `line`."""

    frame: pl.DataFrame
    file: str
    unreadable: pl.DataFrame | None
    """The `line`, `column` and `text` of the cells that should hold a number and do not."""
    progress: float
    again: Callable[[Wanted], Chunk]
    """Reads other columns of the same rows."""

    def checked(self) -> pl.DataFrame:
        """The frame, unless a number cell holds text."""
        if self.unreadable is not None:
            raise not_a_number(self.file, *self.unreadable.row(0))
        return self.frame


def not_a_number(file: str, line: int, column: str, text: str) -> InputError:
    """The refusal of text in a number cell."""
    if re.fullmatch(r"-?\d{1,3}[.,]\d{3}", text):
        detail = f"{text} could be a fraction or thousands. Write numbers without grouped digits."
    else:
        detail = (
            f"{text[:40]!r} is not a number. Write numbers like -0.012 or 1.2e-8, "
            "and NA for a missing one."
        )
    return InputError("not_a_number", detail, file=file, line=line, column=column)


class Table(ABC):
    """A table that can be read any number of times. Made by `open_table`."""

    name: str
    header: list[str]
    header_line: int | None = None
    preamble: Sequence[str] = ()
    """The lines above the header that start with ##."""

    @abstractmethod
    def parsers(self, wanted: Wanted) -> Iterator[Callable[[], Chunk]]:
        """A function for each chunk in turn, which any thread may call. The first is small."""

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        """The rows, a part at a time."""
        empty = 0
        for parse in self.parsers(wanted):
            if len((chunk := parse()).frame):
                yield chunk
            elif (empty := empty + 1) > _MOST_EMPTY_CHUNKS:
                detail = "it is past the limit on empty lines and comments. Remove them."
                raise LimitError("file_too_repetitive", detail, file=self.name)

    def no_rows(self) -> InputError:
        """The refusal of a header alone."""
        detail = "there are no rows below the header. Check that the file is complete."
        return InputError("empty_file", detail, file=self.name, line=self.header_line)

    def _with_numbers(self, chunk: Chunk, wanted: Wanted) -> Chunk:
        """Turn into numbers the columns that should be numbers and are still text."""
        frame, schema = chunk.frame, chunk.frame.schema
        kinds: dict[str, Kind] = {
            name: kind
            for name, (_, kind) in wanted.items()
            if kind != "text" and schema[name] == pl.String
        }
        if not kinds:
            return chunk
        frame = frame.with_columns(
            cleaning.text(pl.col(name), kind) for name, kind in kinds.items()
        )
        numbers = cleaning.numbers(frame, kinds)
        faults = [
            frame.filter(numbers[name].is_null() & frame[name].is_not_null()).select(
                "line", column=pl.lit(self.header[wanted[name][0]]), text=name
            )
            for name in kinds
            if numbers[name].null_count() > frame[name].null_count()
        ]
        faults += [] if chunk.unreadable is None else [chunk.unreadable]
        unreadable = pl.concat(faults).sort("line", maintain_order=True) if faults else None
        return replace(chunk, frame=frame.with_columns(numbers), unreadable=unreadable)


class View(Table):
    """A table whose columns are made from another's."""

    def __init__(self, table: Table) -> None:
        self._table, self.name, self.header = table, table.name, table.header
        self.header_line, self.preamble = table.header_line, table.preamble

    @abstractmethod
    def _underlying(self, wanted: Wanted) -> Wanted:
        """What these columns need of the other table."""

    @abstractmethod
    def _made(self, frame: pl.DataFrame, wanted: Wanted) -> pl.DataFrame:
        """These columns and `line`, from that. Numbers may still be text."""

    def parsers(self, wanted: Wanted) -> Iterator[Callable[[], Chunk]]:
        for parse in self._table.parsers(self._underlying(wanted)):
            yield partial(self._parse, parse, wanted)

    def _parse(self, parse: Callable[[], Chunk], wanted: Wanted) -> Chunk:
        chunk = parse()

        def again(others: Wanted) -> Chunk:
            return self._parse(partial(chunk.again, self._underlying(others)), others)

        frame = self._made(chunk.frame, wanted)
        return self._with_numbers(replace(chunk, frame=frame, again=again), wanted)


def clean_text(frame: pl.DataFrame, wanted: Wanted, padded: bool) -> pl.DataFrame:
    """Make missing text null, and trim text that may be `padded`."""

    def may_be_missing(cells: pl.Series) -> bool:
        lengths = cells.str.len_bytes()
        shortest, longest = cast(int, lengths.min() or 0), cast(int, lengths.max() or 0)
        if longest > _LONGEST_MISSING:  # such as names, of which few are so short
            cells = cells.filter(lengths <= _LONGEST_MISSING)
        words = (word for word in MISSING if shortest <= len(word) <= longest)
        return len(cells) > 0 and any((cells == word).any() for word in words)

    texts = [name for name, (_, kind) in wanted.items() if kind == "text"]
    texts = [name for name in texts if padded or may_be_missing(frame[name])]
    return frame.with_columns(cleaning.text(pl.col(name)) for name in texts) if texts else frame


def check_width(columns: int, file: str, line: int | None = None) -> None:
    """Refuse a table with more columns than any matrix that can be analysed."""
    if columns > MOST_COLUMNS:
        detail = f"it has {columns:,} columns, past the limit of {MOST_COLUMNS:,}."
        raise LimitError("too_many_columns", detail, file=file, line=line)
