"""HTTP with a key: requests that are safe to repeat, waiting, and paging."""

import json
import math
import random
import ssl
import time
import uuid
from collections.abc import Callable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import httpx

from traitgraph_client.address import is_loopback
from traitgraph_client.errors import (
    Json,
    LocalInputError,
    RefusedError,
    UnreachableError,
    WaitTimeoutError,
)

FIRST_PAUSE = 0.05
FIRST_CONTACT_SECONDS = 1.0
"""An address that has never answered is more likely wrong than restarting."""


def encode(body: object) -> bytes:
    """JSON, in which NumPy's and pandas' numbers and arrays count as plain ones."""
    return json.dumps(body, default=_plain).encode()


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise LocalInputError(f"{value!r} cannot be sent: use numbers, text, lists and dicts")
    return value.tolist()


class Transport:
    """One connection pool to one service. Safe to share between threads."""

    def __init__(self, url: str, key: str, retry_seconds: float) -> None:
        self.url = url
        self._retry_seconds = retry_seconds
        self._has_answered = False
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(300, connect=10),
            # A proxy from the environment cannot reach this machine, and must not see its key.
            trust_env=not is_loopback(url),
            # Loading certificates is slow, and plain HTTP needs none: this context trusts nobody.
            verify=url.startswith("https:") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Json:
        return self._send("GET", path, _json, query)

    def post(self, path: str, body: Json | None = None, idempotency_key: str | None = None) -> Json:
        """Every try carries the same idempotency key, so the service acts once."""
        headers = {
            "Idempotency-Key": idempotency_key or uuid.uuid4().hex,
            "Content-Type": "application/json",
        }
        content = b"" if body is None else encode(body)
        return self._send("POST", path, _json, {}, headers, content)

    def send_rest(self, path: str, upload: Json, chunks: Callable[[int], Iterator[bytes]]) -> Json:
        """Complete the upload at `path`. `chunks` starts at an offset: that which has arrived."""

        def tries(received: int) -> Iterator[Json]:
            while True:
                headers = {"Content-Length": str(upload["size"] - received)}
                yield {
                    "params": {"offset": received},
                    "headers": headers,
                    "content": chunks(received),
                }
                received = self.get(path)["received"]

        return self._try_until_answered("PATCH", path, _json, tries(upload["received"]))

    def patch(self, path: str, body: Json) -> Json:
        headers = {"Content-Type": "application/json"}
        return self._send("PATCH", path, _json, {}, headers, encode(body))

    def delete(self, path: str) -> None:
        """What is already gone counts as deleted: an earlier try may have done it."""
        try:
            self._send("DELETE", path, httpx.Response.read, {})
        except RefusedError as error:
            if error.status != 404:
                raise

    def read(self, path: str, **query: Any) -> bytes:
        return self._send("GET", path, httpx.Response.read, query)

    def download(self, path: str, target: Path, **query: Any) -> None:
        """Stream to `target`, which appears only once it is whole."""
        partial = target.with_name(f".{uuid.uuid4().hex}.part")

        def write(response: httpx.Response) -> None:
            with partial.open("wb") as file:
                file.writelines(response.iter_bytes())

        try:
            self._send("GET", path, write, query)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def items(self, path: str, /, **query: Any) -> Iterator[Json]:
        """Every item of a list, fetching pages as they are needed."""
        cursor = None
        while True:
            page = self.get(path, cursor=cursor, **query)
            yield from page["items"]
            cursor = page["next"]
            if cursor is None:
                return

    def watch(self, path: str, timeout: float | None, every: float) -> Iterator[Json]:
        """The state of `path`, at once when it has finished and else every `every` seconds."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            yield self.get(path, wait=round(max(0, min(every, deadline - time.monotonic())), 3))
            if time.monotonic() >= deadline:
                raise WaitTimeoutError(f"{self.url}{path} has not finished after {timeout:g} s")

    def _send[Answer](
        self,
        method: str,
        path: str,
        receive: Callable[[httpx.Response], Answer],
        query: Json,
        headers: dict[str, str] | None = None,
        content: bytes = b"",
    ) -> Answer:
        query = {name: value for name, value in query.items() if value is not None}
        request = {"params": query, "headers": headers, "content": content}
        return self._try_until_answered(method, path, receive, repeat(request))

    def _try_until_answered[Answer](
        self,
        method: str,
        path: str,
        receive: Callable[[httpx.Response], Answer],
        tries: Iterator[Json],
    ) -> Answer:
        pause, give_up_at, last_query = FIRST_PAUSE, None, None
        while True:
            failure: Exception
            request = next(tries)
            if request["params"] != last_query:  # an upload has got further
                pause, give_up_at, last_query = FIRST_PAUSE, None, request["params"]
            try:
                with self._http.stream(method, path, **request) as response:
                    self._has_answered = True
                    if response.is_success:
                        return receive(response)
                    failure, asked_pause = _refusal(response), _pause_asked(response)
                    if asked_pause is None:
                        raise failure
            except httpx.TransportError as error:
                asked_pause = 0
                failure = UnreachableError(
                    f"No answer from {self.url} ({error or type(error).__name__}). "
                    "Check the address, and that the service is running."
                )
            patience = self._retry_seconds if self._has_answered else FIRST_CONTACT_SECONDS
            give_up_at = give_up_at or time.monotonic() + min(patience, self._retry_seconds)
            # Jitter keeps clients that lost the service together from returning together.
            sleep = asked_pause + pause * random.uniform(0.5, 1)
            if time.monotonic() + sleep > give_up_at:
                raise failure
            time.sleep(sleep)
            pause = min(2 * pause, 3)


def _json(response: httpx.Response) -> Json:
    response.read()
    if "json" not in response.headers.get("Content-Type", ""):
        raise _not_traitgraph(response)
    body: Json = response.json()
    return body


def _refusal(response: httpx.Response) -> Exception:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        return RefusedError(_json(response))
    return _not_traitgraph(response)


def _not_traitgraph(response: httpx.Response) -> UnreachableError:
    moved = f" to {response.headers['Location']}" if response.has_redirect_location else ""
    return UnreachableError(
        f"{response.url} answered {response.status_code} {response.reason_phrase}{moved}, but not "
        "as traitgraph does. Check the address, and any proxy in front of the service."
    )


def _pause_asked(response: httpx.Response) -> float | None:
    """The seconds to leave before trying again, or None if trying again would not help."""
    seconds = response.headers.get("Retry-After", "")
    if response.status_code in (429, 503) and seconds.isdigit():
        return int(seconds)
    # An upload that has stalled, or that another try has added to, can go on.
    resumable = "offset" in response.url.params and response.status_code in (408, 409)
    return 0 if resumable or response.status_code in (502, 503, 504) else None
