"""Storing the files of an import in child processes, several at once.

As a program this is such a child. For each `Work` it sends any number of percentages, and then
the file's size and checksum or the `Problem` with it.
"""

import traceback
from collections import deque
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, wait

from traitgraph_services.children import Child, connect_to_parent
from traitgraph_services.compute.work import Work
from traitgraph_services.problems import Problem, explain, problem
from traitgraph_services.settings import usable_cores

Stored = tuple[int, str]
"""The bytes that a file takes once it is stored, and its checksum."""


def store_each(
    works: Mapping[int, Work], workers: int, advance: Callable[[int, int], None]
) -> Generator[tuple[int, Stored | Problem]]:
    """How each file ends, by its position. `advance` hears positions and percentages."""
    waiting, workers = deque(works), min(workers, len(works))
    threads = {"POLARS_MAX_THREADS": str(max(1, usable_cores() // max(1, workers)))}
    busy: dict[object, tuple[Child, int]] = {}

    def give_work(child: Child | None) -> None:
        if waiting:
            child, position = (
                child or Child("traitgraph_services.compute.importer", threads),
                waiting.popleft(),
            )
            busy[child.connection] = child, position
            child.send(works[position])
        elif child:
            child.kill()

    try:
        for _ in range(workers):
            give_work(None)
        while busy:
            for connection in wait([child.connection for child, _ in busy.values()]):
                child, position = busy[connection]
                try:
                    message = child.connection.recv()
                except EOFError, OSError:
                    message = None
                if isinstance(message, int):
                    advance(position, message)
                    continue
                del busy[connection]
                if message is None:
                    detail = f"its reader died ({child.kill()}). It is damaged, or memory is short."
                    message = problem(503, "worker_lost", detail)
                give_work(child if child.process.returncode is None else None)
                yield position, message
    finally:
        for child, _ in busy.values():
            child.kill()


def _store(work: Work, parent: Connection) -> Stored | Problem:
    from traitgraph_services.compute.ingestion import run_step

    try:
        [source] = work.files.values()
        size = run_step(work, lambda _, percent, __: parent.send(int(percent))).size
        return size, source.checksum("files")["sha256"]
    except BaseException as error:  # a panic in polars is no Exception
        if known := explain(error):
            return known
        if isinstance(error, OSError):
            return problem(503, "storage_unavailable", str(error))
        traceback.print_exc()
        return problem(500, "internal_error", f"traitgraph failed on it: {error!r}")


def main() -> None:
    """Serve the parent."""
    parent = connect_to_parent()
    with suppress(EOFError, ConnectionError):
        while True:
            parent.send(_store(parent.recv(), parent))


if __name__ == "__main__":
    main()
