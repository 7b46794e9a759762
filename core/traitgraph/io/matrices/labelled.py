"""A matrix with named rows and columns that knows where each of its cells came from."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from traitgraph.arrays import Booleans, Floats, Integers
from traitgraph.errors import InputError, name_some
from traitgraph.io.report import check_trait_names

if TYPE_CHECKING:
    import pandas as pd


# A p-value of 0 has underflowed, so all that is known is that it is below the smallest float.
NEG_LOG10_OF_ZERO = 323.3


@dataclass(frozen=True)
class Labelled:
    """Numbers from the file or frame called `name`. NaN marks a missing cell."""

    name: str
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: Floats
    lines: Integers | None = None
    """The line of each row, if it came from a file."""
    text_columns: tuple[str, ...] = ()
    """The file's columns of words, such as a gene's name, which are no part of the matrix."""

    def __post_init__(self) -> None:
        if not self.values.size:
            raise self.error("empty_file", "there are no numbers. Give a labelled matrix.")
        check_trait_names(self.columns, self.name)
        if len(set(self.columns)) < len(self.columns):
            repeated = name_some(name for name, count in Counter(self.columns).items() if count > 1)
            detail = f"more than one column is named {repeated}. Give each its own name."
            raise self.error("duplicate_label", detail)
        if len(set(self.rows)) < len(self.rows):
            seen: dict[str, int] = {}
            row = next(
                row for row, name in enumerate(self.rows) if seen.setdefault(name, row) != row
            )
            detail = f"{self.rows[row]} names more than one row. Keep one, or rename the others."
            raise self.error("duplicate_label", detail, row)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, name: str) -> Self:
        """Take the labels from the index and the columns."""
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise InputError("not_a_frame", f"{name} must be a pandas frame with labels.")
        rows, columns = (tuple(map(str, labels.tolist())) for labels in frame.axes)
        try:
            values = frame.to_numpy(dtype=float, na_value=np.nan)
        except TypeError, ValueError:
            numbers = frame.apply(pd.to_numeric, errors="coerce")
            row, column = np.unravel_index(
                np.argmax((numbers.isna() & frame.notna()).to_numpy()), frame.shape
            )
            detail = (
                f"{frame.iat[int(row), int(column)]!r} in row {rows[row]} is not a number. "
                "Labels belong in the index, and a missing cell is NaN."
            )
            raise InputError("not_a_number", detail, file=name, column=columns[column]) from None
        return cls(name, rows, columns, np.array(values, order="C"))

    def error(
        self, code: str, detail: str, row: int | None = None, column: int | None = None
    ) -> InputError:
        """A refusal that points at a row, a column or a cell."""
        return InputError(
            code,
            detail,
            file=self.name,
            line=None if row is None or self.lines is None else int(self.lines[row]),
            column=None if column is None else self.columns[column],
        )

    def refuse(self, bad: Booleans, code: str, rule: str) -> None:
        """Raise for the first cell that is `bad`, saying which `rule` it breaks."""
        if bad.any():
            row, column = divmod(int(bad.argmax()), bad.shape[1])
            others = int(bad.sum()) - 1
            detail = f"{self.rows[row]} has {self.values[row, column]:g}, but {rule}."
            more = f" {others:,} more of the cells have this fault." if others else ""
            raise self.error(code, detail + more, row, column)

    def as_effects(self) -> Self:
        """These effects, checked."""
        self.refuse(np.isinf(self.values), "not_finite", "an effect must be finite, or NA")
        return self

    def as_standard_errors(self) -> Self:
        """These standard errors, checked."""
        self.refuse(
            (self.values <= 0) | np.isinf(self.values),
            "se_not_positive",
            "a standard error (se) must be positive and finite. Correct it or write NA, "
            "and check that this file holds standard errors",
        )
        return self

    def as_neg_log10_p(self) -> Self:
        """These p-values, checked, as -log10 p."""
        self.refuse(
            (self.values < 0) | (self.values > 1),
            "p_out_of_range",
            "a p-value lies between 0 and 1. Give p itself, not its logarithm",
        )
        with np.errstate(divide="ignore"):
            return replace(self, values=np.minimum(0 - np.log10(self.values), NEG_LOG10_OF_ZERO))

    def matched_to(self, other: Labelled) -> Floats:
        """The values in the order of `other`, which must have the same variants and traits."""
        values = self.values
        if self.columns != other.columns:
            values = values.take(self.trait_positions(other), 1)
        if self.rows != other.rows:
            values = values.take(self.positions(self.rows, other.rows, "variant", other.name), 0)
        return values

    def trait_positions(self, other: Labelled, extra_allowed: bool = False) -> list[int]:
        """Where the columns of `other` are among this matrix's."""
        if self.columns[0] in other.rows and self.columns[0] not in other.columns:
            detail = f"its columns are the rows of {other.name}. Put variants in rows in both."
            raise self.error("labels_differ", detail)
        return self.positions(self.columns, other.columns, "trait", other.name, extra_allowed)

    def positions(
        self,
        labels: Sequence[str],
        wanted: Sequence[str],
        kind: str,
        wanted_by: str,
        extra_allowed: bool = False,
    ) -> list[int]:
        """Where each `wanted` label is among this matrix's `labels`."""
        found, spare = match_labels(labels, wanted)
        absent = [label for label, place in zip(wanted, found, strict=True) if place < 0]
        if absent or (spare and not extra_allowed):
            faults = [f"it lacks {name_some(absent)}"] if absent else []
            faults += [f"it alone has {name_some(spare)}"] if spare else []
            detail = (
                f"its {kind} labels do not match those of {wanted_by}: {'; '.join(faults)}. "
                f"Give both the same {kind}s, in any order."
            )
            raise self.error("labels_differ", detail)
        return found


def match_labels(labels: Sequence[str], wanted: Sequence[str]) -> tuple[list[int], list[str]]:
    """Where each wanted label is, or -1; and the labels that are left over.

    A label without an exact match may have been retyped, or changed by R's `read.table`.
    """
    spare = dict(zip(labels, range(len(labels)), strict=True))
    found = [spare.pop(label, -1) for label in wanted]
    for ours, theirs in ((_retyped, _retyped), (_r_name, str), (str, _r_name)):
        absent = {label: at for at, label in enumerate(wanted) if found[at] < 0}
        if not (absent and spare):
            break
        offered, asked = _by_key(spare, ours), _by_key(absent, theirs)
        for key in offered.keys() & asked.keys():
            found[absent[asked[key]]] = spare.pop(offered[key])
    return found, list(spare)


def _by_key(labels: dict[str, int], key: Callable[[str], str]) -> dict[str, str]:
    """The labels that have a key of their own."""
    keys = list(map(key, labels))
    counts = Counter(keys)
    return {key: label for key, label in zip(keys, labels, strict=True) if counts[key] == 1}


def _retyped(label: str) -> str:
    return " ".join(label.casefold().split())


def _r_name(label: str) -> str:
    return re.sub(r"[^\w.]", ".", label if label[:1].isalpha() else f"X{label}")
