"""What all stored things share: ids, the bases of requests and views, and pages of a list."""

import re
import secrets
import threading
import time
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from traitgraph.parameters import Parameters

ID_PATTERN = r"^[a-z]+_[0-9a-f]{26}$"
HANDLE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
ONE_LINE = r"^[^\x00-\x1f\x7f]*$"

Name = Annotated[str, Field(min_length=1, max_length=255, pattern=ONE_LINE)]

_clock_lock = threading.Lock()
_last_tick = 0


def new_id(prefix: str) -> str:
    """An id that sorts after all that this process made before, so that it can be a cursor."""
    global _last_tick
    with _clock_lock:
        _last_tick = tick = max(time.time_ns() // 1000, _last_tick + 1)
    return f"{prefix}_{tick:014x}{secrets.token_hex(6)}"


def as_id(text: str) -> str:
    """`text` if it could be an id, else one that nothing has. PostgreSQL refuses some text."""
    return text if re.fullmatch(ID_PATTERN, text) else ""


class Body(Parameters):
    """A request's JSON, or a part of it. Unknown fields are refused."""


class View(BaseModel):
    """A stored thing as users see it."""

    model_config = ConfigDict(
        from_attributes=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class ProgressView(View):
    """How far the work has come."""

    stage: str
    done: int
    total: int


class Page[Item](View):
    """A part of a list."""

    items: list[Item]
    next: str | None
    """The `cursor` of the next part, or null after the last."""


@dataclass(frozen=True)
class Paging:
    """Which part of a list is wanted."""

    limit: int = 100
    cursor: str | None = None
