"""A proteome's stored form: 100 traits that share 2 million variants, and one trait of 20 million.

This needs 9 GB of disk and a quarter of an hour, most of it to simulate. Set TRAITGRAPH_BENCH_DATA
to a folder to keep the simulated data for the next run.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import proteome
from benchmarks.harness import Measurement, against_peer, duration, median_seconds, r_seconds
from benchmarks.summary_files import store_alone
from traitgraph.store.dataset import TableDataset, open_dataset
from traitgraph.store.sumstats_ingest import join_tables
from traitgraph_services.storage import size_of

LARGE_ROWS = 20_000_000
INSTRUMENTS = 6_000


def measure() -> Iterator[Measurement]:
    with TemporaryDirectory() as name:
        kept = Path(os.environ.get("TRAITGRAPH_BENCH_DATA", name))
        shared, large = kept / "shared", kept / "large"
        if not shared.exists():
            proteome.store_shared_traits(shared, traits=100, variants=2_000_000, files_kept=4)
        if not large.exists():
            proteome.write_large_trait(large, LARGE_ROWS, INSTRUMENTS)
        yield from shared_traits(shared)
        yield from two_workers(shared, Path(name))
        yield from ingestion(large, Path(name) / "stored")
        yield from large_trait(large, Path(name) / "stored")


def _tables(folder: Path) -> TableDataset:
    dataset = open_dataset(folder)
    assert isinstance(dataset, TableDataset)
    return dataset


def _bytes_a_row(work: str, folder: Path, most: int) -> Measurement:
    size = size_of(folder) / _tables(folder).report.rows_kept
    return Measurement(work, f"{size:.1f} bytes a row", "", str(most), size <= most)


def shared_traits(folder: Path) -> Iterator[Measurement]:
    yield _bytes_a_row("Stored, 100 traits that share 2 million variants", folder / "dataset", 20)
    command = [sys.executable, "-m", proteome.__name__, str(folder)]  # for its own peak memory
    run = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    yield Measurement(
        "A network from those, cold",
        f"{duration(run['cold'])}, {run['peak'] / 1e9:.2f} GB, {run['read'] / 1e6:.0f} MB read, "
        f"precision {run['precision']:.3f}, recall {run['recall']:.3f}",
        target="10 s, 2 GB",
        met=run["cold"] <= 10 and run["peak"] <= 2e9,
    )
    work = "The same again, with other thresholds for variants, clumping and edges"
    yield Measurement(work, duration(run["again"]), "", "3 s", run["again"] <= 3)


def two_workers(folder: Path, scratch: Path) -> Iterator[Measurement]:
    """A worker alone spreads a file over all cores, so each is also timed with one core."""
    files = [
        f"{path.stem}{copy}={path}" for path in (folder / "files").iterdir() for copy in "abcdefgh"
    ]
    cores = sorted(os.sched_getaffinity(0))

    def seconds(workers: int, core_count: int) -> float:
        command = [sys.executable, "-m", "traitgraph_cli", "datasets", "import", *files]
        start = time.perf_counter()
        subprocess.run(
            [*command, "--workers", str(workers)],
            env=os.environ | {"TRAITGRAPH_DATA_DIR": str(scratch / "data")},
            preexec_fn=partial(os.sched_setaffinity, 0, cores[:core_count]),
            capture_output=True,
            check=True,
        )
        elapsed = time.perf_counter() - start
        shutil.rmtree(scratch / "data")
        return elapsed

    work, two = f"Importing {len(files)} of those files with two workers", seconds(2, 2)
    yield against_peer(work, two, "one worker on one core", seconds(1, 1), 0, 1.7)
    yield Measurement("The same with one worker on both cores", duration(seconds(1, 2)))


def ingestion(folder: Path, stored: Path) -> Iterator[Measurement]:
    """Leaves the large file in `stored` twice: as its first trait, and as one that borrows."""
    seconds, peak = store_alone(folder / "large.gz", stored / "0")
    peer = r_seconds("R.utils", Path(__file__).with_name("fread.R"), folder / "large.gz")
    work = "20 million rows like UKB-PPP's, validated and stored"
    yield against_peer(work, seconds, "fread, only reading,", peer, 60, 3.3)
    yield Measurement(f"{work}: memory", f"{peak / 1e6:.0f} MB", "", "under 1 GB", peak < 1e9)
    join_tables(stored, ["0"])
    yield _bytes_a_row("Stored, that trait alone", stored, 50)

    (second := stored.with_name("second.gz")).symlink_to(folder / "large.gz")
    seconds, peak = store_alone(second, stored / "1")
    size = size_of(stored / "1") / LARGE_ROWS
    measured = f"{duration(seconds)}, {peak / 1e6:.0f} MB, {size:.1f} bytes a row"
    yield Measurement("A second trait with those variants", measured)
    join_tables(stored, ["0", "1"])


def large_trait(folder: Path, stored: Path) -> Iterator[Measurement]:
    for work, dropped, trait in (
        ("alone, with its variants' names", stored, "large"),
        ("for each further one", stored / "1", "second"),
    ):
        read, instruments = proteome.bytes_for_network(folder, stored, dropped, trait)
        yield Measurement(
            f"Read cold by a network job of {instruments:,} instruments, 20 million rows, {work}",
            f"{read / 1e6:.1f} MB",
            target="35 MB",
            met=read <= 35e6,
        )

    def region(trait: str) -> int:
        return len(_tables(stored).region([trait], "7", 50_000_000, 51_000_000))

    for trait, which in (("large", "the first"), ("second", "a further")):
        warm = median_seconds(partial(region, trait), 21)
        proteome.drop_from_cache(stored)
        start = time.perf_counter()
        rows = region(trait)
        yield Measurement(
            f"Opening the dataset and reading 1 Mb ({rows:,} rows) of {which} trait",
            f"{duration(warm)}; cold {duration(time.perf_counter() - start)}",
            target="10 ms",
            met=warm <= 0.01,
        )
