"""Connections and transactions, alike on SQLite and PostgreSQL."""

import importlib
import secrets
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from pydantic_core import to_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    CursorResult,
    Double,
    Engine,
    Executable,
    Row,
    Table,
    bindparam,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
    text,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from traitgraph.errors import InputError
from traitgraph_services.settings import Settings
from traitgraph_services.signals import Signals
from traitgraph_services.tables import owners

AnyRow = Row[*tuple[Any, ...]]
Condition = ColumnElement[bool]
Values = Mapping[str, Any]

UNREACHABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
"""What is raised when the database is down, busy or full."""

CHANNEL = "traitgraph"
SQLITE_FILE = "traitgraph.db"
OLDEST_SQLITE = (3, 35)  # the first with RETURNING

IDLE_SECONDS = 10.0
"""PostgreSQL ends a transaction whose process is silent for this long, and frees its locks."""
LOCK_SECONDS = 15.0
"""How long a lock is waited for: enough to outlast a holder that has frozen."""


class Clock(FunctionElement[float]):
    """The database's time, which all workers share, in seconds since 1970."""

    type = Double()
    inherit_cache = True


@compiles(Clock)
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "round((julianday('now') - 2440587.5) * 86400, 3)"


NOW = Clock()

_LOCK_OWNER = (
    select(owners.c.name).where(owners.c.name == bindparam("owner")).with_for_update(key_share=True)
)
_NOTIFY = select(func.pg_notify(CHANNEL, bindparam("message")))


def in_chunks[Item](items: Iterable[Item], size: int = 1000) -> Iterator[list[Item]]:
    """Lists short enough for the parameters of one statement."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


class Transaction:
    """Statements that commit together, and the signals that go out if they do."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.topics: set[str] = set()
        self.after_commit: list[Callable[[], object]] = []

    def execute(
        self, statement: Executable, values: Values | Sequence[Values] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        """Run a statement, once or for each of many sets of values."""
        return self.connection.execute(statement, values)

    def rows(self, statement: Executable, values: Values | None = None) -> Sequence[AnyRow]:
        """What a statement selects or returns."""
        return self.execute(statement, values).all()

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        """Add many rows that have the same columns. PostgreSQL gets them as one JSON value."""
        if not rows:
            return
        if self.connection.dialect.name == "sqlite":
            self.execute(table.insert(), rows)
            return
        quote = self.connection.dialect.identifier_preparer.quote
        columns, name = ", ".join(map(quote, rows[0])), table.name
        source = f"json_populate_recordset(NULL::{name}, CAST(:rows AS json))"
        insert = text(f"INSERT INTO {name} ({columns}) SELECT {columns} FROM {source}")
        self.execute(insert, {"rows": to_json(rows).decode()})

    def upsert(self, table: Table) -> Any:
        """An INSERT that offers `on_conflict_...`, which both databases spell alike."""
        dialect = importlib.import_module(f"sqlalchemy.dialects.{self.connection.dialect.name}")
        return dialect.insert(table)


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / SQLITE_FILE))
    try:
        url = make_url(settings.database_url)
        if url.get_backend_name() == "sqlite":
            return url
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    except exc.ArgumentError, ValueError:
        pass
    raise InputError(
        "bad_setting", "TRAITGRAPH_DATABASE_URL must read postgresql://USER:PASSWORD@HOST/DATABASE."
    )


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgresql(connection: Any, record: Any) -> None:
    """A pooler such as PgBouncer greets with a process id of its own making. Behind one, each
    transaction may meet another session, so none may leave a prepared statement or a LISTEN."""
    [process] = connection.execute("SELECT pg_backend_pid()").fetchone()
    record.info["pooled"] = process != connection.info.backend_pid
    if record.info["pooled"]:
        connection.prepare_threshold = None


def _one_by_one(cursor: Any, statement: str, many: Sequence[Any], _: object) -> bool:
    """Else psycopg would use a pipeline, in which PostgreSQL never finds a frozen client idle."""
    for values in many:
        cursor.execute(statement, values)
    return True


def _classify(context: ExceptionContext) -> Exception | None:
    """Make `UNREACHABLE` mean what it says. The drivers' classes differ from it in two ways."""
    error = context.original_exception
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:  # a faulty statement
        return exc.ProgrammingError(context.statement, None, error)
    if context.is_disconnect and isinstance(error, Exception):  # as after `IDLE_SECONDS`
        return exc.OperationalError(context.statement, None, error, connection_invalidated=True)
    return None


def _sqlite_engine(url: URL, **pool: Any) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InputError(
            "old_sqlite",
            f"This Python has SQLite {sqlite3.sqlite_version}, and traitgraph needs 3.35 or later. "
            "Use a Python from uv or conda, which bring their own SQLite, or set "
            "TRAITGRAPH_DATABASE_URL to a PostgreSQL database.",
        )
    engine = create_engine(url, connect_args={"timeout": 2 * LOCK_SECONDS}, **pool)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _postgresql_engine(url: URL, **pool: Any) -> Engine:
    patience = {"connect_timeout": 5, "tcp_user_timeout": 15000, "keepalives_idle": 10}
    engine = create_engine(url, connect_args=patience, **pool)
    event.listen(engine, "connect", _prepare_postgresql)
    event.listen(engine, "do_executemany", _one_by_one)
    return engine


class Database:
    """The one source of truth."""

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        # Transactions are begun by hand, so that a lone read costs one round trip.
        self.engine = (_sqlite_engine if self.is_sqlite else _postgresql_engine)(
            url,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=10,
            max_overflow=10,
            pool_use_lifo=True,
        )
        event.listen(self.engine, "handle_error", _classify)
        self._writers: dict[str | None, threading.Lock] = defaultdict(threading.Lock)
        self._sender = secrets.token_hex(4)
        self.signals = Signals()

    def rows(self, statement: Executable, values: Values | None = None) -> Sequence[AnyRow]:
        """Read, outside any transaction."""
        try:
            return self._rows(statement, values)
        except exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
        # The pooled connection dated from before a restart of the database.
        return self._rows(statement, values)

    def _rows(self, statement: Executable, values: Values | None) -> Sequence[AnyRow]:
        with self.engine.connect() as connection:
            return connection.execute(statement, values).all()

    def row(self, statement: Executable, values: Values | None = None) -> AnyRow | None:
        """The first row that a read gives, if any."""
        return next(iter(self.rows(statement, values)), None)

    def value(self, statement: Executable, values: Values | None = None) -> Any:
        """The first value that a read gives, or None."""
        row = self.row(statement, values)
        return None if row is None else row[0]

    def change(self, statement: Executable, values: Values | None = None) -> Sequence[AnyRow]:
        """One write that is its own transaction, and the rows that it returns."""
        with self._turn(None):
            return self.rows(statement, values)

    @contextmanager
    def _turn(self, owner: str | None) -> Iterator[None]:
        """Threads queue up here for a lock that the database would make them wait for anyway.

        In SQLite they would sleep and poll. In PostgreSQL each would hold a connection meanwhile,
        and one owner's waiting requests could leave none for the other owners.
        """
        if owner is None and not self.is_sqlite:
            yield
            return
        lock = self._writers[None if self.is_sqlite else owner]
        if not lock.acquire(timeout=2 * LOCK_SECONDS):
            raise exc.TimeoutError("Earlier writes still wait for the database.")
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self, owner: str | None = None, patient: bool = False) -> Iterator[Transaction]:
        """A transaction. Those that name the same owner run one after the other.

        Whatever makes, ends or deletes an owner's things names the owner. That one lock settles
        every race between them. Work on files belongs before a transaction or in its
        `after_commit`, since a slow disk would keep the lock. Only migrations are `patient`,
        which lifts the time limits.
        """
        with self._turn(owner), self.engine.connect() as connection:
            self._begin(connection, patient)
            transaction = Transaction(connection)
            if owner is not None and not self.is_sqlite:
                transaction.execute(_LOCK_OWNER, {"owner": owner})
            yield transaction
            if not self.is_sqlite:
                for topics in in_chunks(transaction.topics, 200):
                    transaction.execute(_NOTIFY, {"message": " ".join([self._sender, *topics])})
            connection.commit()
        for step in transaction.after_commit:
            step()
        self.signals.publish(transaction.topics)

    def _begin(self, connection: Connection, patient: bool) -> None:
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN"
        if not (self.is_sqlite or patient):
            # Set for each transaction, because a pooler keeps no settings of a session.
            begin += (
                f"; SET LOCAL idle_in_transaction_session_timeout = {IDLE_SECONDS * 1000:.0f}"
                f"; SET LOCAL lock_timeout = {LOCK_SECONDS * 1000:.0f}"
            )
        try:
            connection.exec_driver_sql(begin)
        except exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
            connection.rollback()
            connection.exec_driver_sql(begin)

    def relay_signals(self, stopping: threading.Event) -> None:
        """Publish here what other processes signal through PostgreSQL, until told to stop."""
        with self.engine.connect() as connection:
            if connection.info["pooled"]:
                stopping.wait()
                return
            connection.exec_driver_sql(f"LISTEN {CHANNEL}")
            listener: Any = connection.connection.driver_connection
            try:
                while not stopping.is_set():
                    for notice in listener.notifies(timeout=0.25):
                        sender, *topics = notice.payload.split()
                        if sender != self._sender:
                            self.signals.publish(topics)
            except self.engine.dialect.loaded_dbapi.OperationalError as error:
                raise exc.OperationalError(None, None, error) from None
            finally:
                connection.invalidate()
