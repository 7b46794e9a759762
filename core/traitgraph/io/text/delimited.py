"""Delimited text: its separator and header, and its rows, each of the header's width."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitgraph.arrays import Booleans, Integers
from traitgraph.errors import InputError
from traitgraph.io.text.cleaning import MISSING
from traitgraph.io.text.compression import Block

SPACES = " "
"""As a separator: any run of spaces and tabs."""
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_WORD = re.compile(r'"((?:[^"]|"")*)"(?=[ \t]|$)|([^ \t]+)')
_MISSING = frozenset(MISSING)
# A matrix's rows can have thousands of cells, and its first few tell as much as all.
_CELLS_JUDGED = 60


class Header(NamedTuple):
    """How a file's lines are to be split."""

    separator: str
    names: list[str]
    """A name a field. R's row names, which have none in the file, get an empty one."""
    position: int
    """Which of the given lines it is."""


def split(line: str, separator: str) -> list[str]:
    """The fields of a line, without their quotes."""
    if '"' not in line:
        return line.split() if separator == SPACES else line.split(separator)
    if separator == SPACES:
        return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a quote that is never closed
        return line.split(separator)


def find_separator(lines: Sequence[str], width: int) -> str:
    """For a file without a header."""
    for separator in _SEPARATORS:
        if all(len(split(line, separator)) == width for line in lines[:5]):
            return separator
    return SPACES


def find_header(lines: Sequence[str], known: Callable[[str], bool] | None) -> Header | None:
    """The header of the table that these non-empty lines start. `known` recognises names.

    The right separator gives rows of one width under a line of names, and the most numbers.
    """
    found = []
    plain = [line for line in lines if not line.startswith("#")] or lines
    for separator in _SEPARATORS:
        if separator != SPACES and sum(separator in line for line in plain) * 2 < len(plain) - 6:
            continue
        rows = [split(line, separator) for line in lines]
        if header := _header(lines, rows, separator, known):
            body = rows[header.position + 1 :]
            agreeing = sum(len(row) == len(header.names) for row in body) >= 0.8 * len(body)
            numbers = sum(_numbers(row) for row in rows[-5:])
            # Spaces inside the cells of a delimited file can only add numbers, never take them.
            is_known, worded = _is_known(header.names, known), not _is_data(header.names)
            tabbed = agreeing and separator == "\t"
            rank = (
                not header.names[0].endswith((",", ";")),
                agreeing and (is_known or (tabbed and worded and len(header.names) > 2)),
                is_known,
                worded,
                tabbed,
                separator in lines[header.position],
                numbers,
                agreeing,
            )
            found.append((rank, header))
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def _header(
    lines: Sequence[str],
    rows: list[list[str]],
    separator: str,
    known: Callable[[str], bool] | None,
) -> Header | None:
    last = [row for line, row in zip(lines, rows, strict=True) if line[0] != "#"][-20:] or rows
    # Where counts tie, as in a file of two lines, the later line's is the rows' width.
    width = Counter(map(len, reversed(last))).most_common(1)[0][0]
    if width < 2:
        return None
    fullest = max(sum(bool(cell.strip()) for cell in row) for row in last[-3:])
    fitting, recognised = [], []
    for position, (line, row) in enumerate(zip(lines, rows, strict=True)):
        names = _names(line, row, separator, width)
        if sum(map(bool, names)) * 2 < fullest:
            continue  # a title, which a spreadsheet pads with empty cells
        fits = len(names) in (width - 1, width)
        if _is_known(names, known) and (fits or not line.startswith("# ")):
            recognised.append((fits, len(names), position, names))
        if fits:
            fitting.append((position, names))
            if _is_data(names):
                break
    # A title can fit by chance. The header is then the line of words just above the numbers.
    worded = [(position, names) for position, names in fitting[:-1] if not _numbers(names)]
    if recognised:
        position, names = max(recognised)[2:]
    elif worded and known is None and _is_data(fitting[-1][1]):
        position, names = worded[-1]
    elif fitting:
        position, names = fitting[0]
    else:
        return None
    if len(names) == width - 1:
        trailing = not any(row[-1].strip() for row in rows[position + 1 :] if len(row) == width)
        names = [*names, ""] if trailing else ["", *names]
    if known is not None and separator != SPACES:
        for upper in (position, position - 1):
            pair = rows[upper : upper + 2] if upper >= 0 else []
            if len(pair) == 2 and (joined := _two_rows(pair[0], pair[1], len(names), known)):
                return Header(separator, joined, upper + 1)
    return Header(separator, names, position)


def _two_rows(
    upper: list[str], lower: list[str], width: int, known: Callable[[str], bool]
) -> list[str] | None:
    """The names, if these rows are one header: headings, each over a span of columns."""
    upper, lower = ([*map(str.strip, row), *[""] * width][:width] for row in (upper, lower))
    if _is_data(lower) or sum(map(bool, lower)) < 2 or not any(upper[1:]):
        return None
    starts = [at for at, name in enumerate(upper) if not at or name not in ("", upper[at - 1])]
    counts, names = Counter(lower), []
    for start, end in pairwise([*starts, width]):
        heading, span = upper[start], lower[start:end]
        # A heading such as "Variant" adds nothing to names that stand by themselves.
        repeated = any(name and counts[name] > 1 for name in span)
        needed = repeated or (len(span) <= 3 and not all(map(known, span)))
        for at, name in enumerate(span):
            own = name if name != heading else ""
            names.append(
                f"{heading} {own}".strip() if (needed and name) or not (at or own) else own
            )
    spans = any(
        a and (not b or b == a) and c and d
        for (a, b), (c, d) in zip(pairwise(upper), pairwise(lower), strict=True)
    )
    return (
        names if spans and any(known(name) or name.lower() == "lower" for name in lower) else None
    )


def _names(line: str, row: list[str], separator: str, width: int) -> list[str]:
    if separator == "\t" and len(row) < width - 1:
        row = split(line, SPACES)  # a header typed above the rows of a program
    names = [name.strip() for name in row]
    while len(names) > width and not names[-1]:
        names.pop()
    return names[1:] if names[:1] == ["#"] and len(names) == width + 1 else names


def _is_known(names: Sequence[str], known: Callable[[str], bool] | None) -> bool:
    return known is not None and sum(map(known, names[:_CELLS_JUDGED])) > 1


def _numbers(row: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in row[:_CELLS_JUDGED])


def _is_data(row: Sequence[str]) -> bool:
    """Whether a third of the cells are numbers, or stand for missing ones."""
    cells = [cell for cell in row[:_CELLS_JUDGED] if cell]
    return (_numbers(cells) + sum(cell in _MISSING for cell in cells)) * 3 >= len(cells)


class Rows(NamedTuple):
    """Text that a CSV parser cannot misread, and the line of the file that each row was on."""

    data: bytes
    separator: str
    lines: Integers


def regular_rows(block: Block, header: Header, file: str) -> Rows:
    """Drop empty lines and comments, even out spaces, and refuse a row of another width."""
    data, ends, separator, width = block.data, block.ends, header.separator, len(header.names)
    lines = np.arange(block.first_line, block.first_line + len(ends))
    has_quotes = b'"' in data
    stray_quotes = has_quotes and _has_stray_quotes(block, separator)
    if separator == SPACES and not stray_quotes:
        data, ends = _single_spaced(data, ends)
    characters, starts = np.frombuffer(data, np.uint8), _starts(ends)
    is_separator = characters == ord(separator)
    if has_quotes and not stray_quotes:
        is_separator &= ~_quoted(characters)
    # Sums of bytes wrap at 256, which the exact total makes up for.
    separators = np.add.reduceat(is_separator.view(np.uint8), starts, dtype=np.uint8)
    regular = (separators == (width - 1) % 256).all()
    regular &= np.count_nonzero(is_separator) == len(ends) * (width - 1)
    # Only a line with one of these first bytes can be empty or a comment.
    blank = [*b' \t\n"', ord(separator)]
    first, second = characters[starts], characters[np.minimum(starts + 1, ends)]
    skipped = (first == ord("#")) & (second != ord("N"))  # #NA is a missing cell
    if (np.isin(first, blank) & np.isin(second, blank)).any():
        content = np.logical_and.reduce([characters != byte for byte in blank])
        skipped |= ~np.logical_or.reduceat(content, starts)
    if regular and not stray_quotes and not skipped.any():
        return Rows(data, separator, lines)

    odd = np.add.reduceat(is_separator, starts, dtype=np.int32) != width - 1
    if stray_quotes:
        odd |= np.logical_or.reduceat(characters == 34, starts) | (separator == SPACES)
    lengths = ends + 1 - starts
    data = characters[np.repeat(~skipped, lengths)].tobytes()
    odd, lines, ends = odd[~skipped], lines[~skipped], np.cumsum(lengths[~skipped]) - 1
    pieces, copied, starts = [], 0, _starts(ends)
    for row in np.flatnonzero(odd).tolist():
        fields = _fields(data[starts[row] : ends[row]].decode(), header, file, int(lines[row]))
        cells = ('"' + field.replace('"', '""') + '"' if field else "" for field in fields)
        pieces += [data[copied : starts[row]], separator.join(cells).encode()]
        copied = ends[row]
    return Rows(b"".join([*pieces, data[copied:]]), separator, lines)


def _starts(ends: Integers) -> Integers:
    return np.concatenate(([0], ends[:-1] + 1))


def _fields(line: str, header: Header, file: str, number: int) -> list[str]:
    fields, width = split(line, header.separator), len(header.names)
    if not any(header.names[len(fields) :]) and not any(map(str.strip, fields[width:])):
        return (fields + [""] * width)[:width]
    if line.count('"') % 2:
        cause = "A quote is left open, or a cell holds a line break: keep each row on one line."
    elif len(fields) < width:
        cause = (
            "The file may be cut short, or a cell may be left out: write NA for a missing value."
        )
    else:
        cause = "A cell may hold the separator: put it in quotes."
    detail = f"the row has {len(fields):,} fields where the table has {width:,}. {cause}"
    raise InputError("ragged_row", detail, file=file, line=number)


def _single_spaced(data: bytes, ends: Integers) -> tuple[bytes, Integers]:
    data = data.replace(b"\t", b" ") if b"\t" in data else data
    characters = np.frombuffer(data, np.uint8)
    is_space = characters == 32
    if b'"' in data:
        is_space &= ~_quoted(characters)
    is_padded = is_space[_starts(ends)].any() or is_space[ends - 1].any()
    if not (is_padded or (is_space[:-1] & is_space[1:]).any()):
        return data, ends
    spare = is_space.copy()
    spare[:-1] &= is_space[1:] | (characters[1:] == 10)
    if spare.any():
        characters = characters[~spare]
        ends = np.flatnonzero(characters == 10)
    starts = _starts(ends)
    indented = characters[starts] == 32
    if indented.any():
        characters, ends = np.delete(characters, starts[indented]), ends - np.cumsum(indented)
    return characters.tobytes(), ends


def _quoted(characters: NDArray[np.uint8]) -> Booleans:
    return np.logical_xor.accumulate(characters == 34)


def _has_stray_quotes(block: Block, separator: str) -> bool:
    """Whether any quote does not open or close a field, and is not doubled inside one."""
    characters = np.frombuffer(block.data, np.uint8)
    quotes = np.flatnonzero(characters == 34)
    borders = np.zeros(256, bool)
    borders[list(b'\n" \t' if separator == SPACES else f'\n"{separator}'.encode())] = True
    # The data end in a line feed, which also stands before their first byte.
    return bool(
        (quotes.searchsorted(block.ends) % 2).any()
        or not borders[characters[quotes[::2] - 1]].all()
        or not borders[characters[quotes[1::2] + 1]].all()
    )
