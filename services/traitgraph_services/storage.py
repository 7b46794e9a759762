"""The data folder: uploads, datasets, panels and the bulk that jobs leave.

An entry is named after the row that owns it. Whoever writes one before its row exists holds its
lock, which dies with the process, so a sweep can tell work in progress from what a crash left.
"""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from traitgraph.store.manifest import flush
from traitgraph_services.problems import disk_full

AREAS = ("files", "inputs", "jobs")
RESERVE_BYTES = 256 * 10**6
_MARK_BYTES = 2048


class Storage:
    """The paths of one installation's stored things."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._locks = root / "locks"
        # Among the locks, which backups leave out: only the folder that is in use has a mark.
        self._mark = self._locks / "mark"

    def is_present(self) -> bool:
        """False if the folder has not been made, or its disk is not mounted."""
        return all(os.path.isdir(self.root / area) for area in AREAS)  # noqa: PTH112 (never raises)

    def has_been_used(self) -> bool:
        """False if the folder is new, or has just been restored from a backup."""
        return (self.root / "scratch").exists()

    def prepare(self) -> None:
        """Make whatever a new or restored folder lacks."""
        self.root.mkdir(mode=0o700, exist_ok=True)
        for area in (*AREAS, "locks"):
            (self.root / area).mkdir(exist_ok=True)
        if not self._mark.exists():
            self.write_mark("", 0)
        (self.root / "scratch").mkdir(exist_ok=True)

    def write_mark(self, owner: str, changes: int) -> None:
        """Note a change that the database has committed. If this fails, an older mark stays."""
        # One write of a fixed length, so that the file is whole at every moment.
        mark = json.dumps([owner, changes]).ljust(_MARK_BYTES).encode()
        with suppress(OSError):
            self._mark.touch()
            with self._mark.open("r+b") as file:
                file.write(mark)

    def read_mark(self) -> tuple[str, int] | None:
        """The owner and the count of changes that were noted last."""
        try:
            owner, changes = json.loads(self._mark.read_bytes())
        except FileNotFoundError, ValueError:
            return None
        return owner, changes

    def file(self, file_id: str) -> Path:
        """An upload."""
        return self.root / "files" / file_id

    def input(self, input_id: str) -> Path:
        """The folder of a dataset or a panel."""
        return self.root / "inputs" / input_id

    def job(self, job_id: str) -> Path:
        """The folder of a job's fit and prepared matrices."""
        return self.root / "jobs" / job_id

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """A path for a new folder, which is removed afterwards unless it was moved into place."""
        desk = self.root / "scratch" / name
        with self.holding(name):
            desk.mkdir(exist_ok=True)
            try:
                yield desk / "new"
            finally:
                shutil.rmtree(desk, ignore_errors=True)

    def take_scratch_away(self, name: str, folder: Path) -> None:
        """Move another's scratch into that of `folder`, so that they can put nothing in place."""
        with suppress(FileNotFoundError):
            (self.root / "scratch" / name).rename(folder.with_name(name))

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Keep sweeps away from the entries of this name."""
        path = self._locks / name
        with path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                with suppress(OSError):  # a later sweep removes it
                    path.unlink()

    def locks(self, grace_seconds: float) -> Iterator[tuple[Path, bool]]:
        """Each lock, and whether it is held. A new one may be just about to be."""
        for path in set(self._locks.iterdir()) - {self._mark}:
            with suppress(FileNotFoundError), path.open("r+") as lock:
                held = time.time() - path.stat().st_mtime < grace_seconds
                if not held:
                    try:
                        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    except BlockingIOError:
                        held = True
                yield path, held

    def require_room(self, size: int) -> None:
        """Refuse bytes that would leave no room for a database on the same disk."""
        disk = shutil.disk_usage(self.root)
        if disk.free - size < min(RESERVE_BYTES, disk.total // 50):
            raise disk_full()


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def size_of(folder: Path) -> int:
    """The bytes in a folder that may be being written."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).stat().st_size
    return size


def move_into_place(folder: Path, destination: Path) -> None:
    """Rename a finished folder. Do this before the commit that makes it count."""
    destination.parent.mkdir(exist_ok=True)
    folder.rename(destination)
    flush(destination.parent)
