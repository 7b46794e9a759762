"""Large downloads: made once, in a child process, for those who still wait, in a fair share."""

import io
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.calls import ok, refused
from tests.service.in_process import open_site, with_settings
from tests.soak.faults import unmounted
from tests.support.servers import eventually
from traitgraph_services.jobs import exports
from traitgraph_services.jobs.renderer import Renderer
from traitgraph_services.problems import RefusalError


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("downloads")) as opened:
        yield opened


def finished_job(site, client):
    return f"/v1/jobs/{site.finished(client, 'jobs', site.small_job(client))['id']}"


def count_all_as_large(monkeypatch):
    monkeypatch.setattr(exports, "LARGE_FOR_TABLES", 0)
    monkeypatch.setattr(exports, "LARGE_FOR_PICTURES", 0)


def test_a_child_makes_the_same_files_and_refusals(site, client, monkeypatch):
    job = finished_job(site, client)
    batch = site.finished(client, "batches", {"jobs": [ok(client.get(f"{job}/request"))]})["id"]
    urls = [
        f"{job}/tables/estimates.csv",
        f"{job}/summary",
        f"/v1/batches/{batch}/tables/results.tsv",
    ]
    small = [client.get(url).raise_for_status().content for url in urls]
    count_all_as_large(monkeypatch)
    assert [client.get(url).content for url in urls] == small
    refused(client.get(f"{job}/tables/nothing.csv"), 404, "unknown_table")
    archive = client.get(f"{job}/all.zip")
    assert "content-length" not in archive.headers
    assert zipfile.ZipFile(io.BytesIO(archive.content)).read("tables/estimates.csv") == small[0]


def test_no_archive_leaves_out_the_files_of_a_missing_data_folder(site, client):
    job = finished_job(site, client)
    with unmounted(site.service.storage.root):
        refused(client.get(f"{job}/all.zip"), 503, "storage_unavailable")
        assert client.get(f"{job}/tables/estimates.csv").is_success


def test_a_download_is_held_to_a_jobs_memory_limit(site):
    renderer = Renderer(with_settings(site, max_job_memory_bytes=10**6))
    with renderer.children, pytest.raises(RefusalError, match="job_memory_bytes"):
        renderer.render(bytes, io.BytesIO(), threading.Event())


@pytest.fixture
def slow(monkeypatch):
    """Each large download's `abandoned`, as it begins; it ends at that, or once `go` is set."""
    begun, go = [], threading.Event()

    def render(_, make, file, abandoned):
        begun.append(abandoned)
        eventually(lambda: go.is_set() or abandoned.is_set())
        file.write(b"made")

    count_all_as_large(monkeypatch)
    monkeypatch.setattr(Renderer, "render", render)
    yield begun, go
    go.set()


def ask(client, url):
    """A request that the test can hang up on."""
    connection = socket.create_connection(("127.0.0.1", client.base_url.port))
    key = client.headers["authorization"]
    connection.sendall(f"GET {url} HTTP/1.1\r\nHost: x\r\nAuthorization: {key}\r\n\r\n".encode())
    return connection


def test_many_requests_for_one_file_make_it_once(site, client, slow):
    (begun, go), url = slow, f"{finished_job(site, client)}/figure.png"
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(client.get, [url] * 3)
        eventually(lambda: begun)
        go.set()
        assert {answer.content for answer in (*answers, client.get(url))} == {b"made"}
    assert len(begun) == 1


def test_an_owner_takes_one_process_and_abandoned_work_is_dropped(site, client, slow):
    begun, other = slow[0], site.client("other")
    mine, theirs = finished_job(site, client), finished_job(site, other)
    first = ask(client, f"{mine}/figure.png")
    eventually(lambda: begun)
    more = [ask(client, f"{mine}/figure.png?view={number}") for number in range(11)]
    with ask(other, f"{theirs}/figure.png"):
        eventually(lambda: len(begun) == 2, what="the other owner's turn")
    eventually(begun[1].is_set, what="their work to be dropped")
    assert not begun[0].is_set()
    for connection in more:
        connection.close()
    ok(client.get(mine))
    first.close()
    eventually(begun[0].is_set, what="the first to be dropped")
    assert len(begun) == 2
