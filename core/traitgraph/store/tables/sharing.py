"""How files that are stored side by side, in any order, come to share one list of variants.

A file that finds no list like its own publishes its own. Lists are compared by their sketches: the
smallest of their variants' fingerprints, which are the same random sample of any list.
"""

import fcntl
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from traitgraph.arrays import Integers
from traitgraph.store.manifest import flush, make_folder, seal
from traitgraph.store.tables.variant_list import VariantList

SKETCH_SIZE = 256
_IN_NAME = 4
_NEARLY_ALL = 0.9
_WORTH_SHARING = 0.5


def sketched(sketch: Integers, fingerprints: Integers) -> Integers:
    """The sketch of some variants and of these."""
    if len(sketch) == SKETCH_SIZE:
        fingerprints = fingerprints[fingerprints < sketch[-1]]
    return np.union1d(sketch, fingerprints)[:SKETCH_SIZE]


@contextmanager
def lender_or_turn(shared: Path, sketch: Sequence[int]) -> Iterator[VariantList | None]:
    """The list that has most of these variants. Without one, files like this wait for the block."""
    if (lender := _best_list(shared, sketch)) is not None or len(sketch) < SKETCH_SIZE:
        yield lender
        return
    make_folder(shared)
    with (shared / f"{sketch[0]:x}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (lender := _best_list(shared, sketch)) is not None:
            fcntl.flock(lock, fcntl.LOCK_UN)
        yield lender


def publish(folder: Path, shared: Path, sketch: Sequence[int]) -> str | None:
    """Move a finished list to where other files find it, and give its name; None if short."""
    if len(sketch) < SKETCH_SIZE:
        return None
    name = "-".join(
        [*(f"{fingerprint:x}" for fingerprint in sketch[:_IN_NAME]), secrets.token_hex(4)]
    )
    seal(folder)
    folder.rename(shared / name)
    flush(shared)
    return name


def _best_list(shared: Path, sketch: Sequence[int]) -> VariantList | None:
    # A list's name has the start of its sketch, so only likely lists are opened.
    marks = {f"{fingerprint:x}" for fingerprint in sketch}
    folders = sorted(shared.iterdir()) if shared.is_dir() else []
    best, most = None, _WORTH_SHARING
    for candidate in (VariantList(f) for f in folders if not marks.isdisjoint(f.name.split("-"))):
        end = min(sketch[-1], candidate.sketch[-1])
        ours, theirs = ({f for f in some if f <= end} for some in (sketch, candidate.sketch))
        lent = len(ours & theirs) / len(ours)
        # A file that has all of a list and many more will make the better list for later ones.
        outgrown = lent < _NEARLY_ALL and theirs <= ours
        if lent >= most and not outgrown:
            best, most = candidate, lent
    return best
