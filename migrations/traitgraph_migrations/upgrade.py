"""Bringing a database up to this version of traitgraph."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, inspect, select, text

from traitgraph.errors import InputError
from traitgraph_services.database import Database

if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent
_LOCK = 0x7472616974  # any number that other users of the database are unlikely to lock


def _revisions() -> list[str]:
    """Revisions are numbered, and each file is named `NUMBER_what.py`."""
    return sorted(path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))


def _current(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def alembic_config(connection: Connection) -> Config:
    """What Alembic's commands need to work on this connection."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def upgrade(database: Database) -> None:
    """Apply the missing revisions in one transaction. Several processes may try at once."""
    with database.engine.connect() as connection:
        if _current(connection) == _revisions()[-1]:
            return  # without a lock, which a process that froze while starting would keep
    with database.writing(patient=True) as transaction:
        if not database.is_sqlite:
            transaction.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        current, known = _current(transaction.connection), _revisions()
        if current is not None and current not in known:
            raise InputError(
                "newer_database",
                f"The database is at revision {current}, which a later version of traitgraph "
                "made. Upgrade traitgraph, or restore a backup from before.",
            )
        if current != known[-1]:  # Alembic is slow to import, and most starts do not need it
            from alembic import command

            command.upgrade(alembic_config(transaction.connection), "head")
