"""The file that says what a stored folder holds, and that it is complete. It is written last."""

import json
import os
from pathlib import Path
from typing import Any

from traitgraph.errors import InputError

VERSION = 2
MANIFEST = "manifest.json"


def make_folder(folder: Path) -> None:
    """Make it and its parent, but no more: a disk that is not mounted must not be written over."""
    folder.parent.mkdir(exist_ok=True)
    folder.mkdir(exist_ok=True)


def write_manifest(folder: Path, **fields: object) -> None:
    """Mark `folder` as complete."""
    (folder / MANIFEST).write_text(json.dumps({"version": VERSION, **fields}))


def read_manifest(folder: Path) -> dict[str, Any]:
    """What `write_manifest` was given."""
    manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
    if manifest["version"] > VERSION:
        detail = "This was stored by a later release of traitgraph. Upgrade to open it."
        raise InputError("stored_version", detail)
    if manifest["version"] < VERSION:
        detail = "This was stored by an earlier release of traitgraph. Run `traitgraph migrate`."
        raise InputError("stored_version", detail)
    return manifest


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def seal(folder: Path) -> int:
    """Flush all that is in a folder, and give its size in bytes."""
    size = 0
    for path in (*folder.rglob("*"), folder):
        flush(path)
        size += path.stat().st_size if path.is_file() else 0
    return size
