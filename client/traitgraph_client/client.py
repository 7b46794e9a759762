"""The client: from files or frames to finished jobs."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

from traitgraph_client.address import DEFAULT_URL, checked_url, key_for
from traitgraph_client.errors import Json, RefusedError
from traitgraph_client.inputs import (
    Matrices,
    PanelFiles,
    Source,
    Tables,
    dataset_body,
    names_panel_files,
    one_or_several,
    panel_body,
    without_nones,
)
from traitgraph_client.progress import progress_bar, someone_is_watching
from traitgraph_client.resources import Batch, Dataset, Job, Panel, Resource
from traitgraph_client.transport import Transport, encode
from traitgraph_client.uploads import upload

type Data = Tables | Matrices | Dataset | Iterable[Tables | Matrices | Dataset]
"""Summary statistics: files or frames to upload, datasets that the service has, or both."""
type PanelChoice = PanelFiles | Panel
"""A panel to upload, or one that the service has; text that names no file is a handle."""

LISTED_AT_ONCE = 500


class Client:
    """A connection to a traitgraph service. Safe to share between threads.

    `url` and `key` default to `TRAITGRAPH_URL` and `TRAITGRAPH_KEY`, and then to a service on
    this machine and the key in its data folder. Progress bars show in a terminal or notebook
    unless `progress` says otherwise. When the service stops answering, each request is tried
    again for `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        progress: bool | None = None,
        retry_seconds: float = 120,
    ) -> None:
        self.url = checked_url(url or os.environ.get("TRAITGRAPH_URL") or DEFAULT_URL)
        self._transport = Transport(self.url, key_for(self.url, key), retry_seconds)
        self._progress = someone_is_watching() if progress is None else progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    # Analyses from start to end. Keywords not named here are the job's parameters.

    def run(
        self,
        kind: str,
        data: Data | None = None,
        panel: PanelChoice | None = None,
        **settings: Any,
    ) -> Job:
        """Run a job of any kind that `service_info()` lists, and wait for it."""
        return self.submit(self.request(kind, data, panel, **settings)).wait()

    def dag(self, data: Data, panel: PanelChoice | None = None, **settings: Any) -> Job:
        """Fit a directed network of traits, and wait for it."""
        return self.run("dag", data, panel, **settings)

    def lrt(self, fit: Job | str, hypotheses: Sequence[Json], **settings: Any) -> Job:
        """Test edges and paths on the network of the `dag` job `fit`, and wait for that."""
        return self.run("lrt", fit=fit, hypotheses=hypotheses, **settings)

    def pathgps(self, data: Data, panel: PanelChoice | None = None, **settings: Any) -> Job:
        """Find clusters of genes and traits, and wait for them."""
        return self.run("pathgps", data, panel, **settings)

    def mr(self, data: Data, panel: PanelChoice | None = None, **settings: Any) -> Job:
        """Estimate the effects of `exposures` on `outcomes`, and wait for them."""
        return self.run("mr", data, panel, **settings)

    def coloc(self, data: Data, panel: PanelChoice | None = None, **settings: Any) -> Job:
        """Test whether pairs of traits share causal variants, and wait for the answer."""
        return self.run("coloc", data, panel, **settings)

    # The same in steps.

    def request(
        self,
        kind: str,
        data: Data | None = None,
        panel: PanelChoice | None = None,
        *,
        genes: Source | None = None,
        selection_datasets: Data | None = None,
        fit: Job | str | None = None,
        name: str | None = None,
        webhook: str | None = None,
        params: Mapping[str, Any] | None = None,
        **more_params: Any,
    ) -> Json:
        """Upload what needs it, and give the body of a job for `submit` or `submit_batch`."""
        return without_nones(
            kind=kind,
            name=name,
            webhook=webhook,
            panel=None if panel is None else self._panel_handle(panel),
            genes=None if genes is None else self.upload(genes, "genes"),
            datasets=self._dataset_ids(data),
            selection_datasets=self._dataset_ids(selection_datasets),
            fit=fit.id if isinstance(fit, Job) else fit,
            params={**(params or {}), **more_params},
        )

    def submit(self, request: Json, idempotency_key: str | None = None) -> Job:
        """Queue a job. With a key of your own, a script that is run again gets the same job."""
        return self._wrap(Job, self._transport.post(Job.collection, request, idempotency_key))

    def submit_batch(
        self,
        requests: Iterable[Json],
        *,
        name: str | None = None,
        webhook: str | None = None,
        idempotency_key: str | None = None,
    ) -> Batch:
        """Queue many jobs: all of them or, if one is refused, none."""
        body = without_nones(jobs=list(requests), name=name, webhook=webhook)
        return self._wrap(Batch, self._transport.post(Batch.collection, body, idempotency_key))

    def upload(self, source: Source, name: str = "frame") -> str:
        """The id of a file or frame at the service. What it already has is not sent again."""
        with progress_bar(self._progress) as update:
            return upload(self._transport, update, source, name)

    def add_dataset(
        self,
        data: Tables | Matrices = (),
        name: str | None = None,
        *,
        base: Dataset | str | None = None,
        remove: str | int | Iterable[str | int] = (),
    ) -> Dataset:
        """Upload summary statistics and start validating them; `wait()` sees that through.

        The same files and options give the same dataset again, and no file is read twice. With a
        `base`, ready or invalid, the new dataset also has its files, but for those in `remove`:
        each a file's name, its `trait` or its position.
        """
        base_id = base.id if isinstance(base, Dataset) else base
        with progress_bar(self._progress) as update:
            store = partial(upload, self._transport, update)
            body = dataset_body(data, store, base_id, one_or_several(remove))
        body |= without_nones(name=name)
        key = _digest(body)
        while True:
            answer = self._transport.post(Dataset.collection, body, key)
            if dataset := _unless_missing(partial(self.dataset, answer["id"])):
                break
            key = _digest(key)  # what this key once made has been deleted
        if dataset.status == "invalid":  # perhaps for a passing cause, such as a full disk
            return self._wrap(Dataset, self._transport.post(Dataset.collection, body))
        return dataset

    def add_panel(self, files: PanelFiles, handle: str | None = None) -> Panel:
        """Upload a panel and start validating it. Without a `handle`, its files decide one."""
        with progress_bar(self._progress) as update:
            body = panel_body(files, partial(upload, self._transport, update))
        body["handle"] = handle or f"panel-{_digest(body)[:16]}"
        try:
            return self._wrap(Panel, self._transport.post(Panel.collection, body))
        except RefusedError as error:
            panel = error.status == 409 and _unless_missing(partial(self.panel, body["handle"]))
            if not panel or panel.info["request"] != body:
                raise
            return panel

    # What the service has. Lists are newest first, and fetched as they are read.

    def job(self, id: str) -> Job:
        return self._wrap(Job, {"id": id}).refresh()

    def batch(self, id: str) -> Batch:
        return self._wrap(Batch, {"id": id}).refresh()

    def dataset(self, id: str) -> Dataset:
        return self._wrap(Dataset, {"id": id}).refresh()

    def panel(self, handle: str) -> Panel:
        return self._wrap(Panel, {"handle": handle}).refresh()

    def jobs(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        name: str | None = None,
        batch: str | None = None,
        fit: str | None = None,
        search: str | None = None,
        dataset: str | None = None,
        panel: str | None = None,
        genes: str | None = None,
    ) -> Iterator[Job]:
        """Jobs that match every filter given. `search` finds words in the name; `fit`, `dataset`,
        `panel` and `genes` find the jobs that used one."""
        used = {"fit": fit, "dataset": dataset, "panel": panel, "genes": genes}
        return self._list(
            Job, status=status, kind=kind, name=name, batch=batch, search=search, **used
        )

    def batches(self) -> Iterator[Batch]:
        return self._list(Batch)

    def datasets(self, *, search: str | None = None) -> Iterator[Dataset]:
        return self._list(Dataset, search=search)

    def panels(self) -> Iterator[Panel]:
        return self._list(Panel)

    def service_info(self) -> Json:
        """The service's version, job kinds and limits."""
        return self._transport.get("/v1/service-info")

    def _wrap[Kind: Resource](self, kind: type[Kind], info: Json) -> Kind:
        return kind(self._transport, info, self._progress)

    def _list[Kind: Resource](self, kind: type[Kind], /, **filters: str | None) -> Iterator[Kind]:
        return map(
            partial(self._wrap, kind),
            self._transport.items(kind.collection, limit=LISTED_AT_ONCE, **filters),
        )

    def _dataset_ids(self, data: Any) -> list[str] | None:
        if data is None:
            return None
        parts = one_or_several(data)
        whole = [part for part in parts if isinstance(part, Dataset | Matrices | Mapping)]
        tables = [part for part in parts if not isinstance(part, Dataset | Matrices | Mapping)]
        datasets = [
            part if isinstance(part, Dataset) else self.add_dataset(part).wait()
            for part in [*whole, *([tables] if tables or not whole else [])]
        ]
        return [dataset.id for dataset in datasets]

    def _panel_handle(self, panel: PanelChoice) -> str:
        if isinstance(panel, Panel):
            return panel.id
        if isinstance(panel, str) and not names_panel_files(panel):
            return self.panel(panel).id
        return self.add_panel(panel).wait().id


def _digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()


def _unless_missing[Kind: Resource](fetch: Callable[[], Kind]) -> Kind | None:
    try:
        return fetch()
    except RefusedError as error:
        if error.status != 404:
            raise
        return None
