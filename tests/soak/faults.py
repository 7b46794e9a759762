"""What goes wrong in a soak. Each fault hits only processes that the run started."""

import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import psycopg

from tests.support.servers import eventually

MEGABYTE = bytes(range(256)) * 4096


@contextmanager
def unmounted(store):
    """The data folder's content is gone for a while, as when its disk is not mounted."""
    away = store.rename(store.with_name("away"))
    try:
        yield
    finally:
        away.rename(store)


@contextmanager
def frozen_in_a_transaction(deployment, processes):
    """Freeze one of the processes just as it gets the first owner's lock, which it thus keeps."""
    waiting = "SELECT client_port FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
    with psycopg.connect(deployment.settings.database_url, autocommit=True) as database:

        def first_in_line():
            ports = {port for (port,) in database.execute(waiting, [database.info.backend_pid])}
            for process in processes:
                if ports & {c.laddr.port for c in psutil.Process(process.pid).net_connections()}:
                    return process
            return None

        database.execute("BEGIN")
        database.execute("SELECT FROM owners WHERE name = 'local' FOR NO KEY UPDATE")
        frozen = eventually(
            lambda: database.execute("SELECT pg_stat_clear_snapshot()") and first_in_line(),
            what="a transaction",
        )
        frozen.freeze()
    try:
        yield
    finally:
        frozen.thaw()


class Faults:
    """Each public method does its harm, and then restarts what a supervisor would."""

    def __init__(self, deployment, store, random, postgres=None, redis=None):
        self._deployment, self._store, self._random = deployment, store, random
        self._postgres, self._redis = postgres, redis
        self._runners = deployment.workers or [deployment.api]
        self.bereaved = []
        """The children of every killed process, which must have ended by themselves."""

    def every_kind(self, quick_only):
        kinds = [self.kill_children, self.kill_api_mid_upload]
        slow = [self.freeze_children, self.unmount]
        if self._postgres is None:
            kinds += [self.kill_api]
        else:
            kinds += [self.kill_worker, self.freeze_worker, self.kill_redis, self.flush_redis]
            kinds += [self.freeze_redis, self.kill_postgres]
            slow += [self.restart_postgres, self.freeze_postgres]
        return kinds if quick_only else kinds + slow

    def _pause(self):
        time.sleep(self._random.uniform(0.1, 1.5))

    def _outlast_a_lease(self):
        time.sleep(self._deployment.settings.lease_seconds * self._random.uniform(1.3, 1.8))

    def _kill(self, process):
        self.bereaved += process.children()
        process.kill()

    def _kill_and_start(self, process):
        self._kill(process)
        self._pause()
        process.start()

    def kill_children(self):
        for runner in self._runners:
            for child in runner.children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()

    def freeze_children(self):
        """They never wake."""
        for runner in self._runners:
            for child in runner.children():
                with suppress(psutil.NoSuchProcess):
                    child.suspend()

    def unmount(self):
        with unmounted(self._store):
            self._pause()

    def kill_worker(self):
        self._kill_and_start(worker := self._random.choice(self._runners))

        def has_reached_redis():
            connections = psutil.Process(worker.pid).net_connections()
            return any(one.raddr and one.raddr.port == self._redis.port for one in connections)

        # A worker refuses to start without the database, which the next fault may take away.
        eventually(has_reached_redis, what="the worker to start")

    def freeze_worker(self):
        """It wakes to find that its job went to another: the way to finish one twice."""
        worker = self._random.choice(self._runners)
        worker.freeze()
        self._outlast_a_lease()
        worker.thaw()

    def kill_api(self):
        self._kill_and_start(self._deployment.api)

    def kill_api_mid_upload(self):
        folder = self._store / "files"
        before = set(folder.iterdir())

        def partly_written():
            with suppress(FileNotFoundError):  # another upload has just ended
                return any(path.stat().st_size for path in set(folder.iterdir()) - before)
            return False

        def body():
            yield from [MEGABYTE] * 16
            eventually(partly_written, what="a part of the upload on the disk")
            self._kill(self._deployment.api)
            yield from [MEGABYTE] * 16

        with self._deployment.client() as http, suppress(httpx.TransportError):
            answer = http.post("/v1/files", params={"name": "cut"}, content=body())
            raise AssertionError(f"the upload was not cut off: {answer.text}")
        self._kill_and_start(self._deployment.api)

    def kill_redis(self):
        self._kill_and_start(self._redis)

    def flush_redis(self):
        self._redis.flush()

    def freeze_redis(self):
        self._redis.freeze()
        self._outlast_a_lease()
        self._redis.thaw()

    def restart_postgres(self):
        self._postgres.stop()
        self._pause()
        self._postgres.start()

    def freeze_postgres(self):
        self._postgres.freeze()
        self._outlast_a_lease()
        self._postgres.thaw()

    def kill_postgres(self):
        self._postgres.kill()
        self._outlast_a_lease()
        self._postgres.start()
