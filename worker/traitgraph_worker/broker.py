"""The queues in Redis, which hold a ticket for each job that the database has queued.

A ticket names no job: whoever takes one runs the job whose turn it is. So a repeated ticket finds
nothing to do, and a lost one is made good by counting.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from kombu import Exchange, Queue

from traitgraph.errors import InputError
from traitgraph_services.background import Chore, first_line
from traitgraph_services.database import UNREACHABLE
from traitgraph_services.jobs.queue import backlog
from traitgraph_services.jobs.states import ANALYSIS, QUEUES
from traitgraph_services.logs import log
from traitgraph_services.service import Service
from traitgraph_services.settings import Settings
from traitgraph_services.signals import WORK

TASK = "traitgraph.run_job"
COUNT_SECONDS = 1
TICKETS_AT_ONCE = 100
"""Every process publishes what is lacking, so each counts again after this many."""

# Celery lets each of these win over an application's own configuration.
_OVERRIDES = (
    *("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"),
    *("CELERY_RESULT_BACKEND", "CELERY_CONFIG_MODULE", "CELERY_LOADER"),
)


def celery_app(settings: Settings) -> Celery:
    """The application, on the broker that the settings name and no other."""
    if settings.broker_url is None or not settings.broker_url.startswith("redis"):
        raise InputError(
            "bad_setting",
            "Celery needs TRAITGRAPH_BROKER_URL, such as redis://HOST:6379/0. Without a broker, "
            "`traitgraph serve` runs jobs itself.",
        )
    for name in _OVERRIDES:
        if os.environ.pop(name, "") not in ("", settings.broker_url):
            log.warning("variable_ignored", name=name, instead="TRAITGRAPH_BROKER_URL")
    app = Celery("traitgraph", broker=settings.broker_url, set_as_current=False)
    app.conf.update(
        task_queues=[Queue(name, Exchange(name), name) for name in QUEUES],
        task_default_queue=ANALYSIS,
        task_ignore_result=True,
        # Without these, a frozen Redis blocks the sender for half a minute.
        task_publish_retry=False,
        broker_transport_options={
            "socket_timeout": 2,
            "socket_connect_timeout": 2,
            # Counting makes a lost ticket good, so Redis need not track those that are in hand.
            "ack_emulation": False,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_prefetch_multiplier=0,  # `consumer.QueueConsumers` takes what there are slots for
        worker_redirect_stdouts=False,
    )
    return app


class Tickets:
    """Keeps each queue as long as its backlog, from a thread, so that no request waits on Redis."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._app = celery_app(service.settings)
        self._app.conf.broker_transport_options["max_retries"] = 0
        self._chore = Chore("tickets", self._try, COUNT_SECONDS)
        self.broker_is_down = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Count whenever a job is queued, and every second."""
        with (
            self._service.database.signals.listening(WORK, self._chore.wake),
            self._chore.running(),
        ):
            yield

    def _try(self) -> None:
        try:
            self.match_backlog()
        except UNREACHABLE:
            raise
        except Exception as error:  # kombu and redis each raise their own
            self.broker_is_down = True
            log.warning("broker_unreachable", error=first_line(error))
            self._chore.stopping.wait(COUNT_SECONDS)
        else:
            self.broker_is_down = False

    def match_backlog(self) -> None:
        """Publish tickets that are lacking, and drop those of jobs that no longer wait."""
        # The database is read first: a ticket that is taken meanwhile then means one too many.
        waiting = backlog(self._service)
        with (
            self._app.producer_or_acquire() as producer,
            producer.channel.conn_or_acquire() as redis,
        ):
            for queue, jobs in waiting.items():
                lacking = jobs - redis.llen(queue)
                if lacking < 0:
                    redis.ltrim(queue, -lacking, -1)
                for _ in range(min(lacking, TICKETS_AT_ONCE)):
                    self._app.send_task(
                        TASK, [queue], queue=queue, producer=producer, ignore_result=True
                    )
                if lacking > TICKETS_AT_ONCE:
                    self._chore.wake()
