"""A file's bytes, whatever their compression, as blocks of whole lines within the limits."""

import bz2
import errno
import io
import lzma
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import IO, Any, Literal, NamedTuple, cast

import numpy as np
from isal import igzip, isal_zlib

from traitgraph.arrays import Integers
from traitgraph.errors import InputError, LimitError, name_some
from traitgraph.io.source import Source
from traitgraph.limits import Limits

Container = Literal["text", "gzip", "zstd", "bzip2", "xz", "zip", "parquet", "xlsx"]

FIRST_BLOCK_BYTES = 2**18
"""Small, so that checking a file's first rows is quick."""
BLOCK_BYTES = 2**24
# Statistics shrink 3 to 20 times. A file that expands far more holds one line over and over.
MOST_EXPANSION = 100
_FREE_BYTES = 2**23
_MOST_BLANK_LINES = 2**21
_MOST_MEMBERS = 1000

_MAGIC: dict[bytes, Container] = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd starts with a skippable frame
    b"BZh": "bzip2",
    b"\xfd7zXZ": "xz",
    b"PK\x03\x04": "zip",
    b"PAR1\x15": "parquet",
}
_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file (xls, doc). Save it as xlsx or CSV",
    b"%PDF": "a PDF. Give the table as text or xlsx",
    b"X\n\0\0\0": "R data (rds). Write the table with `data.table::fwrite`",
    b"RDX": "R data (RData). Write the table with `data.table::fwrite`",
    b"7z\xbc\xaf": "a 7z archive. Unpack it",
    b"Rar!\x1a": "a RAR archive. Unpack it",
    b"BCF\x02": "BCF. Convert it with `bcftools view`",
    b"TBI\x01": "a tabix index. Give the file that it belongs to",
    b"\x6c\x1b\x01": "PLINK genotypes. Add them as a panel",
    b"\x89HDF": "HDF5. Write the table as text or Parquet",
    b"ARROW1": "an Arrow (feather) file. Write the table as text or Parquet",
    b"PK\x03\x04": "a workbook or zip archive inside another archive. Unpack it",
    b"PAR1\x15": "Parquet inside an archive. Unpack it",
}
_NOT_DATA = re.compile(r"__MACOSX/|(^|/)(\.[^/]*|readme[^/]*|md5[^/]*)$|\.(md5|tbi|csi)$", re.I)
_CHROMOSOME = re.compile(
    r"(?<![a-z])(chr|chrom|chromosome)[._-]?(\d\d?|XY|X|Y|MT?)(?![a-z\d])", re.I
)
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    UnicodeDecodeError,  # of a name in a zip
    OSError,
    RuntimeError,  # zipfile's word for encryption and for methods that it lacks
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    cast(type[Exception], isal_zlib.error),  # its stub declares an instance
    lzma.LZMAError,
    zstd.ZstdError,
)


class Block(NamedTuple):
    """Lines of UTF-8 text, each ending in a line feed."""

    data: bytes
    first_line: int
    ends: Integers
    """Where each line's line feed is."""
    progress: float = 1.0
    """The share of the file that has been read."""
    file: str = ""
    """In an archive of several files, which this is. Each counts its lines from 1."""


def container(source: Source) -> Container:
    """What kind of file this is. Names mislead, so its first bytes decide."""
    with source.path.open("rb") as file:
        kind = _kind(file)
    if kind == "zip":
        with refusing_damage(source, kind), zipfile.ZipFile(source.path) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
    return kind


def is_compressed_tar(source: Source) -> bool:
    """Such an archive's list of files cannot be had without decompressing all of it."""
    with source.path.open("rb") as raw, refusing_damage(source, container(source)):
        stream = _decompressed(raw)
        return stream is not raw and _is_tar(stream)


def _is_tar(stream: IO[bytes]) -> bool:
    return _start(stream, 262)[257:] == b"ustar"


def _start(stream: IO[bytes], size: int) -> bytes:
    start = stream.read(size)
    stream.seek(0)
    return start


def _kind(stream: IO[bytes]) -> Container:
    start = _start(stream, 8)
    return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), "text")


@contextmanager
def refusing_damage(source: Source, kind: str, line: int | None = None) -> Iterator[None]:
    """Turn a decompressor's failure into a refusal. The system's own errors pass."""
    try:
        yield
    except _DAMAGE as error:
        # A damaged zip makes zipfile seek to an invalid place.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        state = "is truncated" if isinstance(error, EOFError) else "is damaged or truncated"
        what = "archive" if kind == "text" else f"{kind} data"
        detail = f"the {what} {state} ({error}). Download or upload the file again."
        raise InputError("damaged_file", detail, file=source.name, line=line) from None


def text_blocks(
    source: Source,
    limits: Limits,
    block_bytes: int = 0,
    *,
    repetitive: bool = True,
    by_chromosome: bool = False,
) -> Generator[Block]:
    """The file's text. After the first, blocks are larger than usual if `block_bytes` is.

    Unless the file is `repetitive`, as genotypes and LD are, expansion is capped. With
    `by_chromosome`, it may be an archive of one file a chromosome.
    """
    kind, size = container(source), source.path.stat().st_size
    total, blank_lines, want = 0, 0, FIRST_BLOCK_BYTES
    with source.path.open("rb") as raw:
        for member, text in _texts(raw, kind, source, by_chromosome):
            part, line = replace(source, name=member or source.name), 1
            while piece := _read_lines(text, want, limits, part, kind, line):
                piece = _first_piece(piece, part) if line == 1 else piece
                data = unicodedata.normalize("NFC", piece).encode(errors="replace")
                total += len(data)
                ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 10)
                blank_lines += max(0, 2 * len(ends) - len(data))
                expands = not repetitive and total > _FREE_BYTES + MOST_EXPANSION * raw.tell()
                _check_size(part, limits, total, expands or blank_lines > _MOST_BLANK_LINES)
                _check_lines(part, limits, ends, line)
                if b"\0" in data:
                    detail = "this is binary data, not text. Give a table as text, xlsx or Parquet."
                    line += data.count(b"\n", 0, data.index(b"\0"))
                    raise InputError("not_text", detail, file=part.name, line=line)
                yield Block(data, line, ends, min(1, raw.tell() / size), member)
                line, want = line + len(ends), max(BLOCK_BYTES, block_bytes)
            if line == 1:
                raise InputError(
                    "empty_file", "the file is empty. Upload it again.", file=part.name
                )


def _texts(
    raw: IO[bytes], kind: Container, source: Source, by_chromosome: bool
) -> Iterator[tuple[str, IO[str]]]:
    """The file's text, or that of each file in an archive, named if there are several."""
    from ftfy import guess_bytes  # slow to import

    with refusing_damage(source, kind):
        members = _members(raw if kind == "zip" else _decompressed(raw), kind == "zip")
        _check_members(list(members), source, by_chromosome)
        for name, opened in members.items():
            stream = _decompressed(opened())
            start = _start(stream, FIRST_BLOCK_BYTES)
            for magic, what in _NOT_TABLES.items():
                if start.startswith(magic):
                    raise InputError("not_text", f"this is {what}.", file=source.name)
            if len(start) == FIRST_BLOCK_BYTES:  # which may have cut a character in two
                start = start.rstrip(bytes(range(128, 256)))
            with io.TextIOWrapper(stream, guess_bytes(start)[1], "backslashreplace") as text:
                yield f"{source.name}: {name}" if len(members) > 1 else "", text


def _members(stream: IO[bytes], is_zip: bool) -> dict[str, Callable[[], IO[bytes]]]:
    """How to open each file of data in a zip or tar archive. Anything else is its own one file."""
    members: dict[str, Any]
    if is_zip:
        archive = zipfile.ZipFile(stream)
        members = {f.filename: partial(archive.open, f) for f in archive.filelist if not f.is_dir()}
    elif _is_tar(stream):
        tar = tarfile.TarFile(fileobj=stream)
        files = [file for file in islice(tar, _MOST_MEMBERS) if file.isfile()]
        stream.seek(tar.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            # Cut between two files, a tar is still valid; only its closing zeros tell.
            raise EOFError(f"the tar archive has no end, or over {_MOST_MEMBERS} files")
        members = {file.name: partial(tar.extractfile, file) for file in files}
    else:
        return {"": lambda: stream}
    return {name: opened for name, opened in members.items() if not _NOT_DATA.search(name)}


def _check_members(names: list[str], source: Source, by_chromosome: bool) -> None:
    """Files that differ in anything but the chromosome may be of different traits."""
    patterns = {_CHROMOSOME.sub("chr", name) for name in names}
    if len(patterns) != 1 or (len(names) > 1 and not by_chromosome):
        detail = (
            f"the archive holds {len(names):,} files ({name_some(names, 3)}). Unpack it and give "
            "each one. It is read as one table only if their names differ in nothing but the "
            "chromosome, as chr1 and chr2 do."
        )
        raise InputError("archive", detail, file=source.name)


def _decompressed(raw: IO[bytes]) -> IO[bytes]:
    kind = _kind(raw)
    if kind == "gzip":
        _check_bgzip_end(raw)
        return cast(IO[bytes], igzip.IGzipFile(fileobj=raw, mode="rb"))  # type: ignore[no-untyped-call]
    openers = {"zstd": zstd.ZstdFile, "bzip2": bz2.BZ2File, "xz": lzma.LZMAFile}
    return cast(IO[bytes], openers[kind](raw)) if kind in openers else raw


def _check_bgzip_end(raw: IO[bytes]) -> None:
    """Cut between two blocks, bgzip is still valid gzip; only its empty last block tells."""
    if raw.read(16)[10:] == _BGZIP_END[10:16]:
        raw.seek(max(0, raw.seek(0, io.SEEK_END) - len(_BGZIP_END)))
        if raw.read()[10:] != _BGZIP_END[10:]:
            raise EOFError("bgzip's end-of-file block is missing")
    raw.seek(0)


def _read_lines(
    text: IO[str], size: int, limits: Limits, source: Source, kind: str, line: int
) -> str:
    # Read in steps, so that a failure is placed near its line and not at the block's start.
    pieces: list[str] = []
    try:
        while len(pieces) * FIRST_BLOCK_BYTES < size and (piece := text.read(FIRST_BLOCK_BYTES)):
            pieces.append(piece)
        if pieces and not pieces[-1].endswith("\n"):
            pieces.append(text.readline(limits.line_bytes + 1).removesuffix("\n") + "\n")
    except _DAMAGE:
        with refusing_damage(source, kind, line + sum(piece.count("\n") for piece in pieces)):
            raise
    return "".join(pieces)


def _first_piece(piece: str, source: Source) -> str:
    """Without its byte-order mark, unless it shows that a download went wrong."""
    piece = piece.removeprefix("\ufeff")
    start = piece[:1000].lstrip().lower()
    if start.startswith(("<!doctype", "<html", "<?xml", "<head", "<body", "<error")):
        detail = (
            "this is an HTML or XML page, not data: the download probably failed or needed "
            "a login. Download the file again."
        )
        raise InputError("html_page", detail, file=source.name, line=1)
    if start.startswith("version https://git-lfs"):
        detail = "this is a Git LFS pointer, not data. Fetch the file with `git lfs pull`."
        raise InputError("lfs_pointer", detail, file=source.name, line=1)
    return piece


def _check_size(source: Source, limits: Limits, total: int, bomb: bool) -> None:
    if total > limits.decompressed_bytes:
        detail = (
            f"decompressed, it is past the limit of {limits.decompressed_bytes:,} bytes "
            "(decompressed_bytes). Split it, for instance by chromosome."
        )
        raise LimitError("file_too_large", detail, file=source.name)
    if bomb:
        detail = (
            f"it is past the limit on repetition: it expands over {MOST_EXPANSION} times, or has "
            "millions of empty lines. Remove the repeated lines."
        )
        raise LimitError("file_too_repetitive", detail, file=source.name)


def _check_lines(source: Source, limits: Limits, ends: Integers, first_line: int) -> None:
    lengths = np.diff(ends, prepend=-1) - 1
    if lengths.max() > limits.line_bytes:
        detail = (
            f"the line is longer than the limit of {limits.line_bytes:,} bytes (line_bytes). "
            "Check that this is a table with a line for each row."
        )
        line = first_line + int(np.argmax(lengths > limits.line_bytes))
        raise LimitError("line_too_long", detail, file=source.name, line=line)
