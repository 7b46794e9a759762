"""What freezes, drips or goes missing holds nothing up for long."""

import errno
import os
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import text

from tests.service.calls import ok, refused
from tests.service.in_process import open_site, with_settings
from tests.support.servers import PgBouncer, eventually
from traitgraph.errors import InputError
from traitgraph_api import probe, server
from traitgraph_services import database
from traitgraph_services.database import UNREACHABLE, Database
from traitgraph_services.housekeeping import hearing_signals
from traitgraph_services.jobs import attempts
from traitgraph_services.jobs.queue import claim
from traitgraph_services.problems import storage_fault
from traitgraph_services.settings import Settings
from traitgraph_services.tables import jobs

only_postgresql = pytest.mark.parametrize("new_database", ["postgresql"], indirect=True)


@only_postgresql
def test_a_frozen_transaction_holds_up_its_owner_briefly_and_no_other(site, client, monkeypatch):
    other = site.client("other")
    mine, theirs = site.small_job(client), site.small_job(other)
    job_id = ok(client.post("/v1/jobs", json=mine))["id"]
    held, frozen = site.claim(), Database(site.service.settings)

    def finish(meanwhile):
        with frozen.writing(held.owner) as transaction:
            values = held.identity | {"seconds": 0, "bytes": 0}
            attempts.end_jobs(site.service, transaction, attempts._SUCCEED, values)
            meanwhile()

    def another_job_ends_alike():
        assert site.finished(other, "jobs", theirs)["status"] == "succeeded"
        raise KeyboardInterrupt

    monkeypatch.setattr("traitgraph_services.metrics.BUCKET_SECONDS", ())
    with pytest.raises(KeyboardInterrupt):
        finish(another_job_ends_alike)
    with monkeypatch.context() as briefly:

        def its_lease_is_recovered():
            briefly.undo()
            assert attempts.lose(site.service, held, "it froze")

        briefly.setattr(database, "IDLE_SECONDS", 0.5)
        with pytest.raises(UNREACHABLE):
            finish(its_lease_is_recovered)
    assert ok(client.get(f"/v1/jobs/{job_id}"))["status"] == "queued"
    frozen.engine.dispose()


def test_readiness_is_refused_while_the_database_is_silent(site, monkeypatch):
    thawed = threading.Event()
    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr(probe, "live_workers", lambda _: thawed.wait())
    try:
        refused(site.client().get("/readyz"), 503, "database_unreachable")
    finally:
        thawed.set()


def test_a_job_whose_files_fail_waits_and_then_runs(site, client, monkeypatch):
    body = site.small_job(client)
    url = client.post("/v1/jobs", json=body).headers["location"]
    folder = site.service.storage.input(body["datasets"][0])
    away = folder.rename(folder.with_name("away"))
    site.work()
    waiting = ok(client.get(url))
    assert (waiting["status"], waiting["error"]) == ("queued", None)
    assert "storage" in waiting["progress"]["stage"]

    def skip_the_pause():
        due = jobs.update().where(jobs.c.id == waiting["id"]).values(lease_until=0)
        site.service.database.change(due.returning(jobs.c.id))
        attempts.recover_expired(site.service)

    skip_the_pause()
    away.rename(folder)
    site.work()
    assert ok(client.get(url))["status"] == "succeeded"

    monkeypatch.setattr(attempts, "MOST_TRIES_AT_STORAGE", 1)
    folder.rename(away)
    assert site.finished(client, "jobs", body)["error"]["code"] == "storage_unavailable"
    away.rename(folder)


def test_an_io_error_is_known_under_a_readers_words_but_not_in_a_users():
    wrapped = InputError("unreadable_file", "The file cannot be read.")
    wrapped.__context__ = OSError(errno.EIO, os.strerror(errno.EIO))
    assert storage_fault(wrapped)
    assert storage_fault(RuntimeError(f"{os.strerror(errno.ESTALE)} (os error 116)"))
    assert not storage_fault(InputError("bad_value", "'Input/output error' is not a number."))
    assert not storage_fault(OSError("Not a gzipped file"))


def test_an_attempt_replaces_what_an_earlier_one_left_which_can_then_do_no_harm(site, client):
    service = site.service
    job_id = ok(client.post("/v1/jobs", json=site.small_job(client)))["id"]
    first = claim(with_settings(site, lease_seconds=-1), "analysis")
    with attempts.scratch_for(service, first) as folder:
        (folder / "of the first").mkdir(parents=True)
        assert attempts.put_in_place(service, first, folder)
        attempts.recover_expired(service)
        assert site.perform(site.claim())
        assert not folder.parent.exists()
        (folder / "of the first").mkdir(parents=True)
        assert not attempts.put_in_place(service, first, folder)
    assert not (service.storage.job(job_id) / "of the first").exists()


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("sent", "dripped"),
    [
        (b"", b""),
        (b"GET /healthz HTTP/1.1\r\nHost: x\r\nX: ", b"x"),
        (b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n", b"\r\n"),
        (b"POST /v1/files?name=a HTTP/1.1\r\nHost: x\r\nContent-Length: 999999\r\n\r\n", b"x"),
    ],
)
def test_a_keyless_request_that_never_ends_is_closed(site, monkeypatch, sent, dripped):
    monkeypatch.setattr(server, "REQUEST_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", site.client().base_url.port), 0.02) as connection:
        connection.sendall(sent)

        def is_closed():
            with suppress(ConnectionError):
                connection.sendall(dripped)
                try:
                    return not connection.recv(10_000)
                except TimeoutError:
                    return False
            return True

        eventually(is_closed, 20)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_slow_upload_with_a_key_goes_on(client, monkeypatch):
    def slowly():
        for _ in range(4):
            yield b"x"
            time.sleep(0.2)

    monkeypatch.setattr(server, "REQUEST_SECONDS", 0.5)
    assert ok(client.post("/v1/files?name=a", content=slowly()))["size"] == 4


def test_an_old_sqlite_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"3\.35 or later"):
        Database(Settings(data_dir=tmp_path, database_url=None))


def test_a_faulty_statement_is_not_taken_for_an_unreachable_database(site):
    with pytest.raises(Exception, match="syntax") as caught:
        site.service.database.rows(text("SELECT RETURNING FROM FROM"))
    assert not isinstance(caught.value, UNREACHABLE)


def test_it_works_behind_pgbouncer_in_transaction_mode(postgres, tmp_path):
    with (
        PgBouncer(postgres) as pooler,
        open_site(tmp_path, pooler.new_database()) as site,
        hearing_signals(site.service),
        ThreadPoolExecutor(6) as pool,
    ):
        client = site.client("ana")
        body = site.small_job(client)

        def submit_and_read(_):
            ok(client.get(client.post("/v1/jobs", json=body).headers["location"]))
            return ok(client.get("/v1/me"))

        list(pool.map(submit_and_read, range(40)))
        assert site.perform(site.claim())
        listening = text("SELECT count(*) FROM pg_listening_channels()")
        assert not any(pool.map(site.service.database.value, [listening] * 20))
