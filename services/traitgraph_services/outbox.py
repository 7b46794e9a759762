"""Webhooks that are owed: where they may go, and their rows."""

import json
from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import select

from traitgraph.errors import InputError
from traitgraph_services.database import NOW, Transaction
from traitgraph_services.records import Page, Paging, View, new_id
from traitgraph_services.service import Service
from traitgraph_services.settings import Settings
from traitgraph_services.signals import OUTBOX
from traitgraph_services.tables import deliveries

_INSERT = deliveries.insert().values(status="pending", attempts=0, due_at=NOW, created_at=NOW)


class DeliveryView(View):
    """One webhook, and what became of it."""

    id: str
    """Sent as `webhook-id`, the same in every attempt."""
    subject: str = Field(validation_alias="subject_id")
    """The id of the job or batch."""
    url: str
    status: Literal["pending", "delivered", "failed"]
    attempts: int
    last_error: str | None
    created_at: datetime


def is_allowed(settings: Settings, url: str) -> bool:
    """Whether the operator lists the host, as the client that will send to it reads the URL."""
    import httpx

    try:
        parsed = httpx.URL(url)
        host = f"[{parsed.host}]" if ":" in parsed.host else parsed.host
    except httpx.InvalidURL, UnicodeError:
        return False
    usual_port = {"http": 80, "https": 443}.get(parsed.scheme)
    listed = {entry.lower() for entry in settings.webhook_hosts}
    port = usual_port if parsed.port is None else parsed.port
    return usual_port is not None and bool({host, f"{host}:{port}"} & listed)


def require_allowed(settings: Settings, url: str | None, pointer: str) -> None:
    """Refuse a webhook that could never be sent."""
    if url is not None and not is_allowed(settings, url):
        raise InputError(
            "webhook_not_allowed",
            "A webhook must be an http or https URL on a host that the operator has allowed. "
            "Ask them to add yours to TRAITGRAPH_WEBHOOK_HOSTS.",
            pointer=pointer,
        )


def add(transaction: Transaction, owner: str, url: str, event: str, data: dict[str, Any]) -> None:
    """Owe a webhook about a job or a batch that has ended, if the transaction commits."""
    payload = json.dumps({"type": event, "timestamp": data["finished_at"], "data": data})
    row = {"id": new_id("msg"), "owner": owner, "subject_id": data["id"], "url": url}
    transaction.execute(_INSERT, row | {"payload": payload})
    transaction.topics.add(OUTBOX)


def list_deliveries(service: Service, owner: str, paging: Paging) -> Page[DeliveryView]:
    """The owner's recent webhooks."""
    query = select(deliveries).where(deliveries.c.owner == owner)
    return service.page(query, paging, DeliveryView.model_validate)
