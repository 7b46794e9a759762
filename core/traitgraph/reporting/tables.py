"""A result's tables with the headings, rounding and notes that a reader needs."""

from collections.abc import Callable, Sequence
from typing import Protocol

from traitgraph.reporting.wording import figure, interval, p_text
from traitgraph.result import Record, Result

Cell = str | tuple[str, float]
"""Text, or a number as it is printed and as it sorts."""

MOST_ROWS = 10_000


class Table(Record):
    """The first rows of one of the result's tables, ready to print."""

    name: str
    """The name under which it is downloaded in full."""
    title: str
    notes: list[str]
    headers: list[str]
    rows: list[list[Cell]]
    total: int
    """How many rows there are in all."""


class Estimated(Protocol):
    effect: float
    ci_low: float
    ci_high: float


def printed_table[Item](
    name: str,
    title: str,
    records: Sequence[Item],
    columns: dict[str, Callable[[Item], Cell]],
    *notes: str,
) -> Table:
    rows = [[cell(record) for cell in columns.values()] for record in records[:MOST_ROWS]]
    return Table(
        name=name,
        title=title,
        notes=list(notes),
        headers=list(columns),
        rows=rows,
        total=len(records),
    )


def number_cell(value: float | None, digits: int = 3) -> Cell:
    return figure(value) if value is None else (figure(value, digits), value)


def count_cell(value: int) -> Cell:
    return f"{value:,}", value


def p_cell(value: float | None, neg_log10_p: float | None = None) -> Cell:
    # A p-value too small for a float sorts by its logarithm, below all others.
    return (
        figure(value)
        if value is None
        else (p_text(value, neg_log10_p), value or -(neg_log10_p or 0))
    )


def effect_cell(estimate: Estimated) -> Cell:
    return interval(estimate.effect, estimate.ci_low, estimate.ci_high), estimate.effect


def yes_cell(value: bool) -> Cell:
    return "yes" if value else "no"


def account_table(result: Result) -> Table:
    return printed_table(
        "variant_account",
        "Account of variants",
        result.variant_account,
        {
            "Step": lambda step: step.description,
            "Dropped": lambda step: count_cell(step.dropped),
            "Kept": lambda step: count_cell(step.kept),
        },
    )
