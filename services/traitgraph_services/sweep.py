"""Clearing the data folder of what no row owns, in a way that can be undone for a week."""

import os
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from traitgraph.store.manifest import make_folder
from traitgraph_services.jobs.states import SUCCEEDED, UNFINISHED
from traitgraph_services.logs import log
from traitgraph_services.service import Service
from traitgraph_services.storage import AREAS, remove
from traitgraph_services.tables import files, inputs, jobs, uploads

TRASH = "trash"
TRASH_SECONDS = 7 * 86400

OWNED = {
    "files": select(select(files.c.id).union_all(select(uploads.c.id)).subquery()),
    "inputs": select(inputs.c.id).where(
        (inputs.c.status != "invalid") | (inputs.c.form == "tables")
    ),
    "jobs": select(jobs.c.id).where(jobs.c.status.in_((*UNFINISHED, SUCCEEDED))),
}
"""For each area, the names of the entries that belong there."""


def is_owned(service: Service, entry: Path) -> bool:
    """Whether a row owns an entry, which may be in its area or in that area's trash."""
    query = OWNED[entry.parent.name]
    return service.database.row(query.where(query.selected_columns[0] == entry.name)) is not None


def orphans(service: Service) -> list[Path]:
    """What is in the data folder with no row to own it and no live process at work on it.

    The order matters. A writer locks, writes, commits and unlocks, so an entry that was listed
    and is then found unlocked has its row by the time that the rows are read.
    """
    root = service.storage.root
    listed = {area: {path.name for path in root.glob(f"{area}/*")} for area in (*AREAS, "scratch")}
    locks = list(service.storage.locks(grace_seconds=service.settings.lease_seconds))
    held = {path.name for path, is_held in locks if is_held}
    found = [path for path, is_held in locks if not is_held]
    for area, names in listed.items():
        if names and area in OWNED:
            names -= {row[0] for row in service.database.rows(OWNED[area])}
        found += [root / area / name for name in sorted(names - held)]
    return [path for path in found if path.exists()]


def bring_back(service: Service) -> None:
    """Take out of the trash whatever the database knows again, as after a newer dump's restore."""
    root = service.storage.root
    for area in AREAS:
        if names := {path.name for path in root.glob(f"{TRASH}/{area}/*")}:
            for name in names & {row[0] for row in service.database.rows(OWNED[area])}:
                if not (root / area / name).exists():
                    with suppress(FileNotFoundError):  # another process was quicker
                        (root / TRASH / area / name).rename(root / area / name)


def sweep(service: Service) -> None:
    """Move orphans to the trash, and delete scratch and what has been in the trash for a week."""
    trash = service.storage.root / TRASH
    bring_back(service)
    for path in orphans(service):
        if path.parent.name not in AREAS:
            remove(path)
            continue
        name = f"{path.parent.name}/{path.name}"
        make_folder((trash / name).parent)
        with suppress(FileNotFoundError):  # its owner is just deleting it
            os.utime(path)  # the week begins now
            remove(trash / name)
            path.rename(trash / name)
            log.warning("orphan_trashed", name=name)
    for path in trash.glob("*/*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - TRASH_SECONDS and not is_owned(service, path):
                remove(path)
                log.info("trash_emptied", name=f"{path.parent.name}/{path.name}")
