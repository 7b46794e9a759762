"""The things that the service keeps: datasets, panels, jobs and batches."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self
from urllib.parse import quote

from traitgraph_client.errors import InvalidDataError, JobFailedError, Json, RefusedError
from traitgraph_client.inputs import PathLike, file_ids, one_or_several
from traitgraph_client.progress import progress_bar
from traitgraph_client.transport import Transport

if TYPE_CHECKING:
    import pandas as pd

UNFINISHED = ("validating", "queued", "running")
LONGEST_WAIT = 30.0
"""Seconds that one request waits at the service; proxies often cut a connection at 60."""
BAR_REFRESH = 0.5
LARGEST_PAGE = 1000
DOWNLOADS_AT_ONCE = 3


class Resource:
    """Something at the service. `info` is its JSON as last seen."""

    collection: ClassVar[str]
    id_field: ClassVar[str] = "id"

    def __init__(self, transport: Transport, info: Json, progress: bool) -> None:
        self._transport = transport
        self._progress = progress
        self.info = info
        self.id: str = info[self.id_field]
        self._path = f"{self.collection}/{quote(self.id, safe='')}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.status}>"

    @property
    def status(self) -> str:
        return str(self.info["status"])

    def refresh(self) -> Self:
        """Fetch the present state."""
        self.info = self._transport.get(self._path)
        return self

    def wait(self, timeout: float | None = None) -> Self:
        """Return once this has finished, and raise the service's explanation if it failed."""
        if self.status in UNFINISHED:
            every = BAR_REFRESH if self._progress else LONGEST_WAIT
            with progress_bar(self._progress) as update:
                for state in self._transport.watch(self._path, timeout, every):
                    self.info = state
                    if self.status not in UNFINISHED:
                        break
                    update(*self._work_done())
        self._raise_failure()
        return self

    def delete(self) -> None:
        """Remove this from the service, and free its storage."""
        self._transport.delete(self._path)

    def _work_done(self) -> tuple[str, int, int]:
        progress = self.info.get("progress") or {}
        stage = progress.get("stage") or self.status
        return stage, progress.get("done") or 0, progress.get("total") or 0

    def _raise_failure(self) -> None:
        if self.status in ("invalid", "failed", "cancelled"):
            cancelled = {"code": "cancelled", "detail": f"{self.id} was cancelled"}
            kind = InvalidDataError if self.status == "invalid" else JobFailedError
            raise kind(self.info["error"] or cancelled)


class _Named(Resource):
    def rename(self, name: str) -> Self:
        """Give this another name."""
        self.info = self._transport.patch(self._path, {"name": name})
        return self


class _Input(Resource):
    def delete(self) -> None:
        """Remove this from the service, with the uploads that nothing else was made from."""
        uploads = set(file_ids(self.refresh().info["request"]))
        super().delete()
        for file_id in uploads:
            try:
                self._transport.delete(f"/v1/files/{quote(file_id, safe='')}")
            except RefusedError as error:
                if error.status != 409:
                    raise


class Panel(_Input):
    """A reference panel. Its `id` is its handle."""

    collection = "/v1/panels"
    id_field = "handle"


class Dataset(_Input, _Named):
    """Validated summary statistics."""

    collection = "/v1/datasets"

    @property
    def files(self) -> list[Json]:
        """For tables, each file's `name`, `status` and `error`, as last seen."""
        files: list[Json] = (self.info if "files" in self.info else self.refresh().info)["files"]
        return files

    @property
    def report(self) -> Json:
        """How each file was read, and which rows were dropped."""
        if not self.wait().info.get("report"):
            self.refresh()
        report: Json = self.info["report"]
        return report

    @property
    def traits(self) -> list[str]:
        return list(self.report["traits"])

    def rows(self, trait: str | None = None, limit: int | None = 1000) -> pd.DataFrame:
        """A trait's first rows as they were understood, or all with `limit=None`."""
        import pandas as pd

        self.wait()
        page = min(limit or LARGEST_PAGE, LARGEST_PAGE)
        rows = self._transport.items(f"{self._path}/rows", trait=trait, limit=page)
        return pd.DataFrame(islice(rows, limit))


class _Work(Resource):
    def cancel(self) -> Self:
        """Stop whatever is queued or running."""
        self.info = self._transport.post(f"{self._path}/cancel")
        return self

    def table(self, name: str) -> pd.DataFrame:
        """One table, once there is one. A matrix has its row labels as the index."""
        from traitgraph_client.frames import read_frame

        self.wait()
        path = f"{self._path}/tables/{quote(name, safe='')}.parquet"
        return read_frame(self._transport.read(path))


class Job(_Work, _Named):
    """One analysis."""

    collection = "/v1/jobs"

    @property
    def kind(self) -> str:
        return str(self.info["kind"])

    def result(self) -> Json:
        """The whole result, once there is one."""
        self.wait()
        return self._transport.get(f"{self._path}/result")

    def summary(self) -> Json:
        """The result in words: the report's findings, tables and methods paragraph."""
        self.wait()
        return self._transport.get(f"{self._path}/summary")

    def downloads(self) -> Json:
        """The names of the `tables` and of the figure's `views`, and whether there is a `graph`."""
        self.wait()
        return self._transport.get(f"{self._path}/downloads")

    def download(self, name: str, to: PathLike | None = None, view: str | None = None) -> Path:
        """Save `figure.svg`, `.png` or `.pdf`, `report.html`, `graph.graphml` or `tables/U.csv`."""
        self.wait()
        target = Path(Path(name).name if to is None else to).expanduser()
        self._transport.download(f"{self._path}/{quote(name)}", target, view=view)
        return target

    def save(
        self, folder: PathLike, tables: str = "tsv", figures: str | Iterable[str] = "svg"
    ) -> list[Path]:
        """Save the result, every table and, unless `figures` is empty, all pictures of it."""
        folder = Path(folder).expanduser()
        files = list(self._files(tables, one_or_several(figures) if figures else []))
        folder.mkdir(parents=True, exist_ok=True)

        def fetch(file: str, name: str, view: str | None) -> Path:
            return self.download(name, folder / Path(file).name, view)

        saved: list[Path] = []
        with progress_bar(self._progress) as update, ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
            for path in pool.map(fetch, *zip(*files, strict=True)):
                saved.append(path)
                update("Saving", len(saved), len(files))
        return saved

    def _files(self, tables: str, figures: list[str]) -> Iterator[tuple[str, str, str | None]]:
        offered = self.downloads()
        yield "result.json", "result", None
        for table in offered["tables"]:
            yield f"{table}.{tables}", f"tables/{table}.{tables}", None
        for place, view in enumerate(offered["views"]):
            stem = f"figure-{view}" if place else "figure"
            for format in figures:
                yield f"{stem}.{format}", f"figure.{format}", view
        if figures:
            yield "report.html", "report.html", None
        if figures and offered["graph"]:
            yield "graph.graphml", "graph.graphml", None


class Batch(_Work):
    """Jobs that were accepted together. It finishes whether or not they all succeed.

    `table("results")` stacks each job's main table, and `table("jobs")` has their states.
    """

    collection = "/v1/batches"

    @property
    def counts(self) -> dict[str, int]:
        """The number of jobs in each state."""
        return dict(self.info["counts"])

    def jobs(self) -> list[Job]:
        """The jobs, in the order in which they were given."""
        states = self._transport.items(Job.collection, batch=self.id, limit=LARGEST_PAGE)
        jobs = {job.id: job for job in map(partial(Job, self._transport, progress=False), states)}
        order = self.info.get("job_ids") or self.refresh().info["job_ids"]
        return [jobs[job_id] for job_id in order if job_id in jobs]

    def _work_done(self) -> tuple[str, int, int]:
        done = sum(count for state, count in self.counts.items() if state not in UNFINISHED)
        return "Jobs", done, sum(self.counts.values())
