"""One owner's large downloads, beside another's small ones."""

import socket
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil

from tests.service.calls import run, simulated_job
from tests.support.servers import Deployment

TRAITS = 3000


def large_downloads(folder, postgres=None, redis=None):
    with (
        Deployment(folder, postgres=postgres, redis=redis) as deployment,
        deployment.client() as heavy,
        deployment.client(deployment.new_key("other")) as other,
        ThreadPoolExecutor(1) as pool,
    ):
        large = f"/v1/jobs/{run(heavy, simulated_job(heavy, TRAITS))}"
        small = f"/v1/jobs/{run(other, simulated_job(other, 20))}/tables/edges.csv"
        api = psutil.Process(deployment.api.pid)
        before, waits, grown = api.memory_info().rss, [], []

        def beside(work):
            task = pool.submit(work)
            while not task.done():
                started = time.monotonic()
                other.get(small).raise_for_status()
                waits.append(time.monotonic() - started)
                grown.append(api.memory_info().rss - before)
                time.sleep(0.1)
            return task.result()

        def abandon():
            slow_tables = [f"tables/prepared_{name}.tsv" for name in ("beta", "se", "n")]
            head = f"HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {deployment.key}\r\n\r\n"
            with ExitStack() as requests:
                for path in ["figure.png"] * 12 + slow_tables:
                    connection = socket.create_connection(("127.0.0.1", deployment.port))
                    requests.enter_context(connection)
                    connection.sendall(f"GET {large}/{path} {head}".encode())
                time.sleep(3)
            time.sleep(1)
            used = _cpu_seconds(api)
            time.sleep(2)
            return _cpu_seconds(api) - used

        def fetch_archive():
            started, times = time.monotonic(), []
            with heavy.stream("GET", f"{large}/all.zip") as answer, archive.open("wb") as file:
                for piece in answer.raise_for_status().iter_bytes():
                    times.append(time.monotonic() - started)
                    file.write(piece)
            return times[0], times[-1]

        archive = folder / "all.zip"
        wasted, (first_byte, whole) = beside(abandon), beside(fetch_archive)
        _, again = beside(fetch_archive)
    print(
        f"`all.zip` of {TRAITS:,} traits ({archive.stat().st_size / 1e6:.0f} MB) began after "
        f"{first_byte:.1f} s and took {whole:.0f} s, and {again:.1f} s the second time. Of "
        f"{len(waits)} small downloads meanwhile, the slowest took {max(waits):.2f} s. The API "
        f"grew by {max(grown) / 1e6:.0f} MB.\n"
    )
    return {
        "another owner's table comes in under 1 s": [wait for wait in waits if wait >= 1],
        "the API grows by under 200 MB": [size for size in grown if size >= 200e6],
        "abandoned work is dropped": [f"{wasted:.1f} s of CPU"] if wasted > 1 else [],
        "the zip is whole": list(filter(None, [zipfile.ZipFile(archive).testzip()])),
    }


def _cpu_seconds(api):
    return sum(sum(child.cpu_times()[:2]) for child in api.children())
