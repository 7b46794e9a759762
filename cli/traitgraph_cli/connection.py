"""Which service a command talks to: the one at `--url`, or else one that it starts itself."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from traitgraph_client import Client

if TYPE_CHECKING:
    from traitgraph_services.settings import Settings


def service_options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--url"],
            envvar="TRAITGRAPH_URL",
            show_envvar=True,
            help="A running service. Without it the command runs its own, on the data folder.",
        ),
        click.Option(
            ["--key"],
            envvar="TRAITGRAPH_KEY",
            show_envvar=True,
            help="Your key; on this machine, by default the one in the data folder. Prefer the "
            "variable, which other users cannot see.",
        ),
    ]


def settings(**overrides: Any) -> Settings:
    """The service's settings from the environment, with the options that were given."""
    from traitgraph_services.settings import Settings

    return Settings(**{name: value for name, value in overrides.items() if value is not None})


@contextmanager
def connect(url: str | None, key: str | None, runs_jobs: bool = False) -> Iterator[Client]:
    """A client of the service at `url`, or of one that lasts as long as the block.

    That one runs its user's jobs only if the command waits for some.
    """
    with ExitStack() as stack:
        if url is None:
            from traitgraph_cli.hosting import embedded

            url, key = stack.enter_context(embedded(settings(), runs_jobs, key))
        yield stack.enter_context(Client(url, key))
