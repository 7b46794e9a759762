"""Making a thing once, however often the request is sent."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from sqlalchemy import bindparam, select

from traitgraph_services.database import NOW, AnyRow, Transaction
from traitgraph_services.problems import RefusalError
from traitgraph_services.records import View
from traitgraph_services.service import Service
from traitgraph_services.tables import answers

REMEMBERED_SECONDS = 7 * 86400


_ANSWER = select(answers).where(
    answers.c.owner == bindparam("owner"), answers.c.idempotency_key == bindparam("key")
)


@dataclass(frozen=True)
class Caller:
    """Who asks, and under which `Idempotency-Key`."""

    owner: str
    key: str | None = None
    request_sha256: str = ""

    def asking(self, *request: object) -> Self:
        """The same caller, with the JSON values that tell their request from another."""
        if self.key is None:
            return self
        text = json.dumps(request, sort_keys=True)
        return replace(self, request_sha256=hashlib.sha256(text.encode()).hexdigest())


def _replay[Answer: View](row: AnyRow, caller: Caller, view: type[Answer]) -> Answer:
    if row.request_sha256 != caller.request_sha256:
        raise RefusalError(
            409,
            "idempotency_key_reused",
            "This Idempotency-Key was first sent with another request. Use a new key for each "
            "request, and the same one only to retry it.",
        )
    return view.model_validate_json(row.body)


def earlier_answer[Answer: View](
    service: Service, caller: Caller, view: type[Answer]
) -> Answer | None:
    """The answer to an earlier try. It stands even if the request would now be refused."""
    if caller.key is None:
        return None
    row = service.database.row(_ANSWER, {"owner": caller.owner, "key": caller.key})
    return None if row is None else _replay(row, caller, view)


def create_once[Answer: View](
    service: Service, caller: Caller, view: type[Answer], create: Callable[[Transaction], Answer]
) -> Answer:
    """Run `create` and keep its answer in one transaction, unless an earlier try has."""
    with service.database.writing(caller.owner) as transaction:
        if caller.key is None:
            return create(transaction)
        row = transaction.execute(_ANSWER, {"owner": caller.owner, "key": caller.key}).first()
        if row is not None:
            return _replay(row, caller, view)
        answer = create(transaction)
        transaction.execute(
            answers.insert().values(
                owner=caller.owner,
                idempotency_key=caller.key,
                request_sha256=caller.request_sha256,
                body=answer.model_dump_json(),
                created_at=NOW,
            )
        )
        return answer
