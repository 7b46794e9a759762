"""The tables and pictures that are made from results."""

import errno
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, get_args

from sqlalchemy import func, select

from traitgraph.drawing.emphasis import Emphasis
from traitgraph.errors import name_some
from traitgraph.methods import METHODS
from traitgraph.reporting.table_files import TableFormat, encode_table
from traitgraph.result import Result, TableMakers
from traitgraph.store import prepared
from traitgraph_services.jobs.results import many_results, packed_size, result_json
from traitgraph_services.jobs.states import SUCCEEDED, shown_status
from traitgraph_services.jobs.status import JobView, batch_row
from traitgraph_services.problems import RefusalError
from traitgraph_services.records import View
from traitgraph_services.service import Service
from traitgraph_services.storage import size_of
from traitgraph_services.tables import jobs, results

if TYPE_CHECKING:
    import pandas as pd

FigureFormat = Literal["svg", "png", "pdf"]
MOST_STACKED_CELLS = 50_000_000
# The bytes of a stored result up to which the API itself needs little time and memory for a file.
LARGE_FOR_PICTURES = 50_000
LARGE_FOR_TABLES = 150_000
LARGE_MATRICES_BYTES = 5_000_000

Maker = Callable[[Service], bytes]


@dataclass(frozen=True)
class Export:
    """A file that can be made."""

    make: Maker
    is_large: bool
    identity: str
    """The same only for the same file."""


class Downloads(View):
    """What can be fetched for a finished job."""

    tables: list[str]
    views: list[str]
    """The choices for a figure's `view`; the first is the default."""
    graph: bool
    """Whether there is a `graph.graphml`."""


def _result(service: Service, job: JobView) -> Result:
    return METHODS[job.kind].result.model_validate_json(result_json(service, job))


def _table_makers(service: Service, job: JobView, result: Result) -> TableMakers:
    return result.table_makers() | prepared.table_makers(service.storage.job(job.id))


class Source:
    """A job that has a result, and what can be made from it."""

    def __init__(self, service: Service, job: JobView) -> None:
        self._job, self._has_storage = job, service.storage.is_present()
        self._size = packed_size(service, job)
        self._matrices_are_large = size_of(service.storage.job(job.id)) > LARGE_MATRICES_BYTES

    def export(self, function: Callable[..., bytes], **options: Any) -> Export:
        """What one of this module's functions makes of the job."""
        most = LARGE_FOR_PICTURES if function in (figure, report) else LARGE_FOR_TABLES
        reads_matrices = options.get("name", "").startswith("prepared_")
        if (reads_matrices or function is downloads) and not self._has_storage:
            # Or the job would seem to have no matrices.
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), "the data folder")
        return Export(
            partial(function, job=self._job, **options),
            self._size > most or (reads_matrices and self._matrices_are_large),
            repr((self._job.id, self._job.name, function.__name__, sorted(options.items()))),
        )

    def everything(self, listed: bytes) -> dict[str, Export]:
        """The files of `all.zip` by their paths, given what `downloads` made."""
        names = Downloads.model_validate_json(listed)
        parts = {"result.json": self.export(whole_result), "report.html": self.export(report)}
        if names.graph:
            parts["graph.graphml"] = self.export(graph)
        for name in names.tables:
            parts[f"tables/{name}.csv"] = self.export(table, name=name, format="csv")
        for view, format in product(names.views, get_args(FigureFormat)):
            parts[f"figures/{view}.{format}"] = self.export(figure, format=format, view=view)
        return parts


def whole_result(service: Service, job: JobView) -> bytes:
    """The result as JSON."""
    return _result(service, job).model_dump_json().encode()


def downloads(service: Service, job: JobView) -> bytes:
    """The names of a job's tables and figures, as `Downloads` in JSON."""
    from traitgraph.figures.graphml import has_graph
    from traitgraph.figures.render import views

    result = _result(service, job)
    names = Downloads(
        tables=list(_table_makers(service, job, result)),
        views=views(result),
        graph=has_graph(result),
    )
    return names.model_dump_json().encode()


def _no_table(name: str, known: list[str]) -> RefusalError:
    detail = f"There is no table {name[:100]!r}. The tables are {name_some(known, 30)}."
    return RefusalError(404, "unknown_table", detail)


def table(service: Service, job: JobView, name: str, format: TableFormat) -> bytes:
    """One table of a job's result, or one of the matrices that it analysed."""
    makers = _table_makers(service, job, _result(service, job))
    if name not in makers:
        raise _no_table(name, list(makers))
    return encode_table(makers[name](), format)


def figure(
    service: Service,
    job: JobView,
    format: FigureFormat,
    view: str | None,
    emphasis: Emphasis | None = None,
) -> bytes:
    """A picture of the result."""
    from traitgraph.figures.render import render_figure

    return render_figure(_result(service, job), format, view, emphasis)


def graph(service: Service, job: JobView) -> bytes:
    """The result's graph as GraphML."""
    from traitgraph.figures.graphml import graphml

    return graphml(_result(service, job))


def summary(service: Service, job: JobView) -> bytes:
    """The result in words, as a `Summary` in JSON."""
    from traitgraph.figures.report import summarise

    return summarise(_result(service, job)).model_dump_json().encode()


def report(service: Service, job: JobView) -> bytes:
    """The result as one HTML file."""
    from traitgraph.figures.report import report_html

    return report_html(_result(service, job), job.name).encode()


def of_batch(service: Service, owner: str, batch_id: str, name: str, format: TableFormat) -> Export:
    """One of the batch's tables, as it is now."""
    batch_row(service.database, owner, batch_id)
    columns = select(jobs.c.id, jobs.c.name, jobs.c.status, func.length(results.c.body))
    members = service.database.rows(columns.outerjoin(results).where(jobs.c.batch_id == batch_id))
    state = repr((batch_id, name, format, sorted(members))).encode()
    # Results are read one at a time, and only a table of each is kept.
    sizes = [row[-1] or 0 for row in members if name != "jobs"]
    return Export(
        partial(_batch_file, batch_id=batch_id, name=name, format=format),
        max([sum(sizes) / 10, *sizes]) > LARGE_FOR_TABLES,
        hashlib.sha256(state).hexdigest(),
    )


def _batch_file(service: Service, batch_id: str, name: str, format: TableFormat) -> bytes:
    return encode_table(_batch_table(service, batch_id, name), format)


def _batch_table(service: Service, batch_id: str, name: str) -> pd.DataFrame:
    """The batch's `jobs`, or one table of every job that has succeeded so far, stacked."""
    import numpy as np
    import pandas as pd

    columns = jobs.c["id", "name", "kind", "status", "compute_seconds", "error"]
    members = sorted(service.database.rows(select(*columns).where(jobs.c.batch_id == batch_id)))
    if name == "jobs":
        return pd.DataFrame(
            [
                (*job[:3], shown_status(job.status), job[4], job.error and job.error["detail"])
                for job in members
            ],
            columns=["job_id", "job_name", "kind", "status", "compute_seconds", "error"],
        )
    succeeded = {job.id: job for job in members if job.status == SUCCEEDED}
    frames, known = {}, {"results": None, "jobs": None}
    rows, headings = 0, set[object]()
    for job_id, body in many_results(service, list(succeeded)):
        kind = METHODS[succeeded[job_id].kind]
        makers = kind.result.model_validate_json(body).table_makers()
        known |= dict.fromkeys(makers)
        if make := makers.get(kind.main_table if name == "results" else name):
            frame = frames[job_id] = make()
            rows += len(frame)
            headings.update(frame.columns.tolist())
            if rows * len(headings) > MOST_STACKED_CELLS:
                detail = f"The table passes {MOST_STACKED_CELLS:,} cells. Fetch it job by job."
                raise RefusalError(422, "limit_exceeded", detail)
    if succeeded and name not in known:
        raise _no_table(name, list(known))
    sizes = [len(frame) for frame in frames.values()]
    # An empty table's columns have no type, and would turn the others' numbers into objects.
    filled = [frame for frame in frames.values() if len(frame)] or list(frames.values())
    stacked = pd.concat(filled) if filled else pd.DataFrame()
    labels = {"job_id": list(frames), "job_name": [succeeded[job].name for job in frames]}
    stacked = stacked.reset_index(drop=stacked.index.name is None, allow_duplicates=True)
    first = {key: np.repeat(np.array(texts, dtype=object), sizes) for key, texts in labels.items()}
    return pd.concat([pd.DataFrame(first), stacked], axis=1)
