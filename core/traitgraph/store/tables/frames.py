"""What a query found in any number of parts, as one frame.

Text is costly to handle in small amounts, so it waits until here.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from traitgraph.arrays import Floats
from traitgraph.store.tables import labels
from traitgraph.store.tables.batches import Columns, chosen, joined
from traitgraph.store.tables.part import Part, Rows
from traitgraph.store.tables.variant_list import Found, Sought

NUMBERS = ("beta", "se", "z", "neg_log10_p", "eaf", "maf", "n", "info")
FOR_SCORES = ("beta", "se", "z")
SCHEMA = pl.Schema(
    [("trait", pl.String()), *labels.SCHEMA.items(), *((name, pl.Float64()) for name in NUMBERS)]
)


Answers = Iterable[tuple[Part, Sequence[str], list[Rows]]]
"""From each part, the traits that were asked of it and their rows."""


def long_frame(answers: Answers) -> pl.DataFrame:
    """The rows by part, by trait as asked, and by key."""
    names, parts, found = _collected(answers, NUMBERS)
    if not parts:
        return pl.DataFrame(schema=SCHEMA)
    rows = joined([*map(_in_order, parts)])
    rows["z"] = _z_scores(rows)
    rows["maf"] = _filled(np.minimum(rows["eaf"], 1 - rows["eaf"]), rows["maf"])
    shown = labels.decode([some.labels for some in found])[rows["variant"]]
    return pl.DataFrame(
        [
            pl.Series("trait", names).gather(rows["trait"]),
            *labels.exchange_alleles(shown, rows["swapped"] > 0),
            *(pl.Series(name, rows[name], nan_to_null=True) for name in NUMBERS),
        ]
    )


def score_matrix(answers: Answers, traits: Sequence[str], sought: Sought) -> Floats:
    """Traits x sought variants: z for the effect allele, where just one row has both alleles."""
    scores = np.full((len(traits), len(sought.keys)), np.nan)
    names, parts, found = _collected(answers, FOR_SCORES)
    if parts:
        targets, signs = sought.at_sites(found)
        row_of = {trait: row for row, trait in enumerate(traits)}
        starts = np.array([row_of[name] for name in names]) * len(sought.keys)
        for rows in parts:
            z = _z_scores(rows) * signs[rows["variant"]] * (1 - 2 * rows["swapped"])
            own = targets[rows["variant"]]
            cells = (starts[rows["trait"]] + own)[own >= 0]
            scores.reshape(-1)[cells] = z[own >= 0]
            cells.sort(kind="stable")
            scores.reshape(-1)[cells[1:][cells[1:] == cells[:-1]]] = np.nan
    return scores


def _collected(
    answers: Answers, numbers: Sequence[str]
) -> tuple[list[str], list[Columns], list[Found]]:
    """Traits, each part's rows and variants. A row's `trait` and `variant` count among those."""
    names: list[str] = []
    starts: dict[Found, int] = {}
    variants, parts = 0, []
    for part, traits, pieces in answers:
        codes = part.codes(traits)
        order, columns = codes.argsort(), []
        for found, fields in pieces:
            if found not in starts:
                starts[found], variants = variants, variants + len(found.keys)
            trait = len(names) + order[codes[order].searchsorted(fields["trait"])]
            own = {"trait": trait, "key": fields["key"], "swapped": fields["swapped"]}
            own["variant"] = starts[found] + fields["place"]
            columns.append(own | part.statistics(fields, numbers))
        names += traits
        parts += [joined(columns)] if columns else []
    return names, parts, list(starts)


def _z_scores(numbers: Columns) -> Floats:
    """beta / se, or else what the file gave."""
    return _filled(numbers["beta"] / numbers["se"], numbers["z"])


def _in_order(rows: Columns) -> Columns:
    order = rows["key"].argsort(kind="stable")
    return chosen(rows, order[rows["trait"][order].argsort(kind="stable")])


def _filled(values: Floats, others: Floats) -> Floats:
    return np.where(np.isnan(values), others, values)
