"""What routes work with: the process's state, and the parameters that many of them take."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from fastapi import Depends, Header, Query, Request
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from sqlalchemy import Table, true

from traitgraph.errors import InputError
from traitgraph_api.probe import Probe
from traitgraph_api.rendering import Rendering
from traitgraph_api.sharing import FairShare
from traitgraph_api.waiting import JobReader, Waits
from traitgraph_services.database import Condition
from traitgraph_services.idempotency import Caller
from traitgraph_services.metrics import JobMetrics
from traitgraph_services.records import ID_PATTERN, ONE_LINE, Paging, View
from traitgraph_services.service import Service


class Context:
    """The state of one API process."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.waits = Waits(service.database.signals)
        self.jobs = JobReader(service)
        self.probe = Probe(service)
        self.registry = CollectorRegistry()
        self.registry.register(JobMetrics(service))
        ProcessCollector(registry=self.registry)
        self.request_seconds = Histogram(
            "traitgraph_request_duration_seconds",
            "The time to answer an HTTP request, with any `wait`.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self.threads = FairShare(in_all=6, for_each=2)
        self.rendering = Rendering(service, self.threads)


class Visit(NamedTuple):
    """A request that the gate has let through."""

    context: Context
    service: Service
    owner: str

    async def compute[Value](self, work: Callable[[], Value]) -> Value:
        """Run what reads files in a thread, few at a time, so that other requests stay quick."""
        return await self.context.threads.run(self.owner, work)


async def _visit(request: Request) -> Visit:
    context: Context = request.app.state.context
    return Visit(context, context.service, getattr(request.state, "owner", ""))


async def _caller(
    request: Request,
    idempotency_key: Annotated[
        str | None,
        Header(
            min_length=1,
            max_length=255,
            pattern=ONE_LINE,
            description="Makes a retry safe: the same request gets the first answer again.",
        ),
    ] = None,
) -> Caller:
    body = getattr(request.state, "json", None)
    return Caller(request.state.owner, idempotency_key).asking(request.scope["path"], body)


Id = Annotated[str | None, Query(pattern=ID_PATTERN)]
Search = Annotated[
    str | None,
    Query(max_length=255, pattern=ONE_LINE, description="Words that the name must all hold."),
]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]


async def _paging(
    limit: Limit = 100,
    cursor: Annotated[
        str | None, Query(pattern=ID_PATTERN, description="The last answer's `next`.")
    ] = None,
) -> Paging:
    return Paging(limit, cursor)


async def _selection(
    before: Annotated[
        datetime | None, Query(description="Delete what was created before this time.")
    ] = None,
    everything: Annotated[bool, Query(alias="all", description="Delete everything.")] = False,
) -> Callable[[Table], Condition]:
    if before is not None:
        seconds = before.replace(tzinfo=before.tzinfo or UTC).timestamp()
        return lambda table: table.c.created_at < seconds
    if everything:
        return lambda _: true()
    raise InputError(
        "nothing_selected", "Say what to delete: add `before=TIME`, or `all=true` for everything."
    )


class Deleted(View):
    """The answer to deleting from a collection, which deletes all that is selected or nothing."""

    deleted: int


Visiting = Annotated[Visit, Depends(_visit)]
Calling = Annotated[Caller, Depends(_caller)]
Paged = Annotated[Paging, Depends(_paging)]
Selected = Annotated[Callable[[Table], Condition], Depends(_selection)]
Wait = Annotated[
    float, Query(ge=0, le=60, description="Answer as soon as it has finished, or after so long.")
]
