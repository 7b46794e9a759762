"""Finding, showing and deleting datasets and panels."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Select, bindparam, func, select

from traitgraph.io.genotypes.panel_files import PanelFormat, PanelReport
from traitgraph.io.options import Layout
from traitgraph.io.report import DatasetReport, Row
from traitgraph.result import Notice
from traitgraph_services import owners
from traitgraph_services.database import AnyRow, Condition, Database, Transaction, in_chunks
from traitgraph_services.inputs.parts import FileState, file_states, hand_over
from traitgraph_services.jobs.ending import drop_steps
from traitgraph_services.jobs.states import QUEUED, RUNNING, SUCCEEDED
from traitgraph_services.jobs.status import progress_view
from traitgraph_services.naming import holds_words, mentions, rename
from traitgraph_services.owners import SHARED
from traitgraph_services.problems import Problem, RefusalError, not_found
from traitgraph_services.records import Page, Paging, ProgressView, View
from traitgraph_services.service import Service, refuse_if_used
from traitgraph_services.storage import remove
from traitgraph_services.tables import inputs, jobs, uses

InputKind = Literal["dataset", "panel"]
Reader = Database | Transaction


class InputSummary(View):
    """What lists show of both datasets and panels."""

    id: str
    status: Literal["validating", "ready", "invalid"]
    shared: bool
    """Whether the operator has provided it for all."""
    progress: ProgressView
    error: Problem | None
    """Why it is invalid."""
    size: int
    """Stored bytes, apart from the uploads and from what it shares with an earlier dataset."""
    created_at: datetime
    finished_at: datetime | None


class DatasetSummary(InputSummary):
    """A dataset, without its report."""

    name: str | None
    layout: Layout
    trait_count: int | None


class DatasetView(DatasetSummary):
    """Summary statistics, and how they were read."""

    traits: list[str] | None
    files: list[FileState] = Field(default_factory=list)
    """For `tables`, what became of each file, in the order of `request`."""
    report: DatasetReport | None
    warnings: list[Notice] = Field(default_factory=list)
    request: dict[str, Any]
    """The body that made it."""


class PanelView(InputSummary):
    """A reference panel."""

    handle: str
    format: PanelFormat
    report: PanelReport | None
    warnings: list[Notice] = Field(default_factory=list)
    request: dict[str, Any]
    """The body that made it."""


def _lookup(kind: InputKind, *columns: Any) -> Select[*tuple[Any, ...]]:
    """An owner's own panel comes before a shared one that later took the same handle."""
    name = inputs.c.id if kind == "dataset" else inputs.c.name
    visible = inputs.c.owner.in_((bindparam("owner"), SHARED))
    query = select(*columns).where(inputs.c.kind == kind, name == bindparam("name"), visible)
    return query.order_by(inputs.c.owner == SHARED)


_KINDS: tuple[InputKind, ...] = ("dataset", "panel")
_BRIEF = {k: _lookup(k, *inputs.c["id", "owner", "status", "traits", "error"]) for k in _KINDS}
_KEPT = {kind: query.with_for_update(read=True, key_share=True) for kind, query in _BRIEF.items()}
_WHOLE = {kind: _lookup(kind, inputs) for kind in _KINDS}


def find_input(
    reader: Reader, owner: str, kind: InputKind, name: str, whole: bool = False
) -> AnyRow | None:
    """A dataset by its id or a panel by its handle, if the owner can see it.

    What a transaction has found cannot be deleted until it ends. The owner's lock does not ensure
    that for a shared input.
    """
    query = (_WHOLE if whole else _KEPT if isinstance(reader, Transaction) else _BRIEF)[kind]
    rows = reader.rows(query, {"owner": owner, "name": name}) if name.isprintable() else ()
    return next(iter(rows), None)


def require_input(
    reader: Reader, owner: str, kind: InputKind, name: str, whole: bool = False
) -> AnyRow:
    """`find_input`, or a 404."""
    if (row := find_input(reader, owner, kind, name, whole)) is None:
        raise not_found(kind, name)
    return row


def _progress(reader: Reader, row: AnyRow) -> ProgressView:
    if row.status != "validating":
        return progress_view(SUCCEEDED if row.status == "ready" else row.status, None)
    if row.steps > 2:
        done = select(func.count()).where(jobs.c.input_id == row.id, jobs.c.status == SUCCEEDED)
        return ProgressView(
            stage="reading files", done=reader.rows(done)[0][0], total=row.steps - 1
        )
    steps = select(jobs.c.status, jobs.c.progress).where(jobs.c.input_id == row.id)
    for step in reader.rows(steps.where(jobs.c.status.in_((QUEUED, RUNNING)))):
        return progress_view(*step)
    return progress_view(SUCCEEDED, None)


def show[Shown: InputSummary](reader: Reader, view: type[Shown], row: AnyRow) -> Shown:
    """A row of `inputs` as one of the views."""
    fields = row._asdict()
    return view.model_validate(
        fields
        | {"layout": row.form, "format": row.form, "handle": row.name}
        | {"shared": row.owner == SHARED, "progress": _progress(reader, row)}
        | {"warnings": fields.get("warnings") or []}
    )


def get_dataset(reader: Reader, owner: str, dataset_id: str) -> DatasetView:
    """A dataset that the owner can see."""
    row = require_input(reader, owner, "dataset", dataset_id, True)
    view = show(reader, DatasetView, row)
    view.files = file_states(reader, row.id, row.status == "validating")
    return view


def get_panel(reader: Reader, owner: str, handle: str) -> PanelView:
    """A panel that the owner can see."""
    return show(reader, PanelView, require_input(reader, owner, "panel", handle, True))


def list_inputs[Shown: InputSummary](
    service: Service,
    owner: str,
    kind: InputKind,
    view: type[Shown],
    paging: Paging,
    search: str | None = None,
    file: str | None = None,
) -> Page[Shown]:
    """The owner's datasets or panels and the shared ones, or those of this name or file."""
    bulky = {"traits", "report", "warnings", "request", "sources"} - set(view.model_fields)
    columns: Sequence[Any] = [column for column in inputs.c if column.name not in bulky]
    query = select(*columns).where(inputs.c.kind == kind, inputs.c.owner.in_((owner, SHARED)))
    query = query.where(holds_words(inputs.c.name, search), mentions(inputs.c.request, file))
    return service.page(query, paging, partial(show, service.database, view))


def rename_dataset(service: Service, owner: str, dataset_id: str, name: str) -> DatasetView:
    """Give one of the owner's datasets another name."""
    row = require_input(service.database, owner, "dataset", dataset_id)
    if row.owner != owner:
        raise RefusalError(403, "shared", "This dataset is shared, so you cannot rename it.")
    rename(service, inputs, owner, row.id, name)
    return get_dataset(service.database, owner, row.id)


def dataset_rows(
    service: Service, owner: str, dataset_id: str, trait: str | None, limit: int, offset: int
) -> Page[Row]:
    """Some of a trait's rows, as they were understood."""
    from traitgraph.store.dataset import open_dataset

    row = require_input(service.database, owner, "dataset", dataset_id)
    if row.status != "ready":
        why = row.error["detail"] if row.error else "Ask for it with `?wait=60` until it is ready."
        raise RefusalError(409, "not_ready", f"The dataset is {row.status}. {why}")
    rows = open_dataset(service.storage.input(row.id)).rows(trait, limit + 1, offset)
    return Page(items=rows[:limit], next=str(offset + limit) if len(rows) > limit else None)


def remove_inputs(service: Service, transaction: Transaction, owner: str, chosen: Condition) -> int:
    """Delete the owner's inputs that meet the condition, and stop their validation."""
    chosen &= inputs.c.owner == owner
    staying = hand_over(
        transaction, owner, [row.id for row in transaction.rows(select(inputs.c.id).where(chosen))]
    )
    # Deleting first waits for any owner who is just naming a shared input; see `find_input`.
    rows = transaction.rows(inputs.delete().where(chosen).returning(inputs.c.id, inputs.c.size))
    for row in rows:
        drop_steps(transaction, row.id, keep_files=False)
        transaction.after_commit.append(partial(remove, service.storage.input(row.id)))
        transaction.topics.add(row.id)
    for ids in in_chunks(row.id for row in rows):
        fix = "Wait for that to finish, or cancel it."
        refuse_if_used(transaction, uses.c.used_id.in_(ids), fix)
    owners.add_stored_bytes(service, transaction, owner, staying - sum(row.size for row in rows))
    return len(rows)


def delete_inputs(service: Service, owner: str, kind: InputKind, chosen: Condition) -> int:
    """Delete the owner's datasets or panels that meet the condition, all or none."""
    with service.database.writing(owner) as transaction:
        return remove_inputs(service, transaction, owner, chosen & (inputs.c.kind == kind))


def delete_input(service: Service, owner: str, kind: InputKind, name: str) -> None:
    """Delete one dataset or panel. Shared ones are deleted in the name of `SHARED`."""
    row = require_input(service.database, owner, kind, name)
    if row.owner != owner:
        how = f"`traitgraph {kind}s delete --shared {name}`"
        detail = f"This {kind} is shared: only the operator can delete it, with {how}."
        raise RefusalError(403, "shared", detail)
    delete_inputs(service, owner, kind, inputs.c.id == row.id)
