"""Putting the service together: database, API and runner, as a server, a worker or a thread.

Imports are inside the functions so that a child process can begin warming up on another core
before this one loads the web and database libraries.
"""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from traitgraph.errors import InputError
from traitgraph_cli.output import note
from traitgraph_client.progress import progress_bar, someone_is_watching
from traitgraph_services.children import Children
from traitgraph_worker import CHILD

if TYPE_CHECKING:
    from traitgraph_services.service import Service
    from traitgraph_services.settings import Settings


@contextmanager
def open_service(
    settings: Settings, accept_older: bool = False, strict: bool = False
) -> Iterator[Service]:
    """The service's state, with the database and the data folder paired and up to date.

    A stored input that cannot be converted stops this only if it is `strict`.
    """
    from traitgraph_migrations.upgrade import upgrade
    from traitgraph_services.background import first_line
    from traitgraph_services.database import UNREACHABLE
    from traitgraph_services.pairing import attach_storage, open_database

    with ExitStack() as stack:
        try:
            database = open_database(settings)
            stack.callback(database.engine.dispose)
            upgrade(database)
            service = attach_storage(settings, database, accept_older)
        except UNREACHABLE as error:
            detail = f"The database cannot be used: {first_line(error)}"
            raise InputError("database_unreachable", detail) from None
        except OSError as error:
            detail = f"The data folder cannot be used ({error}). Set TRAITGRAPH_DATA_DIR."
            raise InputError("bad_setting", detail) from None
        if failures := _convert_stored(service):
            lines = (
                f"{input_id} could not be converted: {why}" for input_id, why in failures.items()
            )
            message = "\n".join(
                [*lines, "Nothing is lost. Mend the cause, and run `traitgraph migrate`."]
            )
            if strict:
                raise InputError("migration_failed", message)
            note(message)
        yield service


def _convert_stored(service: Service) -> dict[str, str]:
    from traitgraph_services.inputs.migration import migrate_inputs, old_inputs

    if not (count := len(old_inputs(service))):
        return {}
    note(f"Converting {count:,} stored datasets and panels. If stopped, this goes on next time.")
    with progress_bar(someone_is_watching()) as update:
        return migrate_inputs(service, update)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket and its URL. Requests wait in its backlog while the server starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        detail = f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port."
        raise InputError("port_unavailable", detail) from None
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


@contextmanager
def _started(
    settings: Settings, log_level: str, runs_jobs: bool
) -> Iterator[tuple[Service, Children | None]]:
    """What an API needs behind it, with child processes if jobs may be its to run."""
    with ExitStack() as stack:
        is_alone = settings.broker_url is None
        children = stack.enter_context(Children(CHILD)) if runs_jobs and is_alone else None

        from traitgraph_services.housekeeping import hearing_signals
        from traitgraph_services.logs import configure_logs

        configure_logs(log_level)
        service = stack.enter_context(open_service(settings))
        stack.enter_context(hearing_signals(service))
        if runs_jobs and not is_alone:
            from traitgraph_worker.broker import Tickets

            stack.enter_context(Tickets(service).running())
        yield service, children


@contextmanager
def _running_jobs(service: Service, children: Children, owner: str | None) -> Iterator[None]:
    from traitgraph_worker.runner import Runner, thread_pool

    runner = Runner(service, children, owner=owner)
    with runner.running(), thread_pool(runner):
        yield


def _exit_on_signals() -> None:
    """Unwind on SIGTERM as on Ctrl-C, so that running jobs are handed back."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))


def serve(
    settings: Settings, host: str, port: int, announce: Callable[[str, str | None], None]
) -> None:
    """Serve until SIGTERM or SIGINT. `announce` gets the URL and the key in the data folder."""
    _exit_on_signals()
    listener, url = listen(host, port)
    gc.disable()
    with listener, ExitStack() as stack:
        service, children = stack.enter_context(_started(settings, settings.log_level, True))

        from traitgraph_api.server import Server
        from traitgraph_services.housekeeping import keeping_house
        from traitgraph_services.keys import first_key

        if children is not None:
            stack.enter_context(_running_jobs(service, children, None))
        stack.enter_context(keeping_house(service))
        server, key = Server(service), first_key(service)
        # What has been imported lives for ever; collections that visit it would only stall reads.
        gc.freeze()
        gc.enable()
        # A thread that draws a figure must not keep the event loop waiting for long.
        sys.setswitchinterval(0.0002)
        announce(url, key)
        server.run([listener])


@contextmanager
def embedded(
    settings: Settings, runs_jobs: bool = True, key: str | None = None
) -> Iterator[tuple[str, str | None]]:
    """A quiet service for one command, on a free port: its URL, and `key` or else the first key.

    It deletes nothing by itself. It runs only the jobs of the key's owner, and none where the
    installation has workers.
    """
    brief = settings.model_copy(update={"shutdown_seconds": 0})
    listener, url = listen("127.0.0.1", 0)
    with listener, ExitStack() as stack:
        service, children = stack.enter_context(_started(brief, "error", runs_jobs))

        from traitgraph_api.server import Server
        from traitgraph_services.housekeeping import lease_watch
        from traitgraph_services.jobs.queue import live_workers
        from traitgraph_services.keys import first_key, owner_of

        key = key or first_key(service)
        owner = key and owner_of(service, key.strip())
        # SQLite tells a server of no job and no result, so there a command is quicker by itself.
        if children and owner and (service.database.is_sqlite or not live_workers(service)):
            stack.enter_context(_running_jobs(service, children, owner))
            stack.enter_context(lease_watch(service, owner).running())
        server = Server(service)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url, key
        finally:
            server.should_exit = True
            thread.join(5)


def work(settings: Settings, queues: Sequence[str]) -> int:
    """Be a Celery worker on these queues until SIGTERM or SIGINT, and give its exit status."""
    if settings.broker_url is None:
        raise InputError(
            "bad_setting",
            "A worker needs TRAITGRAPH_BROKER_URL, such as redis://HOST:6379/0. Without a broker, "
            "`traitgraph serve` runs jobs itself.",
        )
    _exit_on_signals()
    with Children(CHILD) as children:
        from traitgraph_services.housekeeping import lease_watch
        from traitgraph_services.logs import configure_logs
        from traitgraph_worker.consumer import consume
        from traitgraph_worker.runner import Runner

        configure_logs(settings.log_level)
        with open_service(settings) as service:
            runner = Runner(service, children, queues)
            gc.freeze()
            with runner.running(), lease_watch(service).running():
                return consume(runner)


def worker_is_alive(settings: Settings) -> bool:
    """Whether a worker on this host has reported lately."""
    from traitgraph_services.jobs.queue import live_workers

    with open_service(settings) as service:
        return live_workers(service, socket.gethostname()) > 0
