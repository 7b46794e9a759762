"""The HTTP server."""

import asyncio
import socket

import uvicorn
from anyio import to_thread
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from traitgraph_api.app import create_app
from traitgraph_api.context import Context
from traitgraph_services.service import Service

REQUEST_SECONDS = 10
THREADS = 200
"""Enough that requests which wait for one owner's lock leave threads for the other owners."""


class _Protocol(HttpToolsProtocol):
    """Closes a connection whose request has neither ended nor shown a valid key in time.

    Uvicorn times only the silence between requests, and any byte stops that clock.
    """

    _timer: asyncio.TimerHandle | None = None
    _has_begun = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes | memoryview) -> None:
        self._start_timer()
        super().data_received(data)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._has_begun = True
        self._start_timer()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._has_begun = False
        self._stop_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    def _start_timer(self) -> None:
        if self._timer is None:
            self._timer = self.loop.call_later(REQUEST_SECONDS, self._time_is_up)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _time_is_up(self) -> None:
        self._timer = None
        is_answering = not self._has_begun and self.cycle and not self.cycle.response_complete
        if not (is_answering or (self._has_begun and "owner" in self.scope["state"])):
            self.transport.abort()


class Server(uvicorn.Server):
    """Serves the API, and on shutdown answers those who are waiting instead of cutting them off."""

    def __init__(self, service: Service) -> None:
        self._context = Context(service)
        config = uvicorn.Config(
            create_app(self._context),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            http=_Protocol,
            # Longer than clients and proxies keep idle connections, so that they close first.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=max(1, round(service.settings.shutdown_seconds)),
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        to_thread.current_default_thread_limiter().total_tokens = THREADS
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._context.waits.close()
        await super().shutdown(sockets)
        self._context.rendering.close()
