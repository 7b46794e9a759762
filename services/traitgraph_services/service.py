"""The state that every use case works on, and the queries that several of them share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, select

from traitgraph.errors import name_some
from traitgraph_services.database import AnyRow, Condition, Database, Transaction
from traitgraph_services.problems import RefusalError
from traitgraph_services.records import Page, Paging
from traitgraph_services.settings import Settings
from traitgraph_services.storage import Storage
from traitgraph_services.tables import uses


@dataclass(frozen=True)
class Service:
    """Settings, database and data folder."""

    settings: Settings
    database: Database
    storage: Storage

    def page[Item](
        self, query: Select[*tuple[Any, ...]], paging: Paging, view: Callable[[AnyRow], Item]
    ) -> Page[Item]:
        """A part of what `query` selects, newest first."""
        ids = query.selected_columns.id
        if paging.cursor is not None:
            query = query.where(ids < paging.cursor)
        rows = self.database.rows(query.order_by(ids.desc()).limit(paging.limit + 1))
        shown = rows[: paging.limit]
        cursor = shown[-1].id if len(rows) > len(shown) else None
        return Page(items=[view(row) for row in shown], next=cursor)


def refuse_if_used(transaction: Transaction, used: Condition, fix: str) -> None:
    """Raise a 409 if any row of `uses` meets the condition."""
    rows = transaction.execute(select(uses).where(used).limit(4)).all()
    if rows:
        users = name_some(sorted({row.user_id for row in rows if row.used_id == rows[0].used_id}))
        raise RefusalError(409, "in_use", f"{rows[0].used_id} is in use by {users}. {fix}")
