"""What commands print: findings on standard output, everything else on standard error."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from traitgraph_client.progress import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(warnings: Iterable[Mapping[str, Any]] | None) -> None:
    for warning in warnings or ():
        note(f"Warning: {warning['message']}")


def print_table(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], most: int | None = None
) -> None:
    """Aligned columns, never wrapped, so that each row stays one line for `grep`."""
    lines = [list(columns), *([_cell(row[name]) for name in columns] for row in rows[:most])]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo(
        "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
    )
    if most is not None and len(rows) > most:
        say(f"... and {len(rows) - most:,} more")


def print_items(items: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    """A listing, for people or for scripts."""
    if as_json:
        print_json(items)
    elif items:
        seconds = [{**item, "created_at": f"{item['created_at'][:19]}Z"} for item in items]
        print_table(seconds, columns)
    else:
        note("There are none.")


def shown_p(test: Mapping[str, Any]) -> str:
    """A p-value too small for a float is shown from its logarithm, not as 0."""
    return f"{test['p_value']:.2g}" if test["p_value"] else f"<1e-{int(test['neg_log10_p'])}"


def _cell(value: object) -> str:
    match value:
        case None | []:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3g}"
        case list():
            return ", ".join(map(_cell, value))
    return printable(value)
