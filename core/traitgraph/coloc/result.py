"""The result of colocalisation."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from traitgraph.result import Record, Result, TableMakers, records_frame

if TYPE_CHECKING:
    import pandas as pd

SHARED_H4 = 0.8
SENSITIVITY_P12 = (1e-8, 1e-7, 1e-6, 5e-6, 1e-5, 5e-5, 1e-4)


class Colocalisation(Record):
    """One signal of each of two traits, in one region."""

    trait_a: str
    trait_b: str
    region: str
    """As `chrom:start-end`, or `block N` for variants without positions."""
    chrom: str | None
    start: int | None
    end: int | None
    variants: int
    """How many variants both traits have there."""
    signal_a: int
    """The number of this signal among the trait's in the region, from 1."""
    signal_b: int
    lead_a: str
    lead_b: str
    r2: float | None
    """Between the two lead variants."""
    h0: float
    """The posterior probability that neither trait has a causal variant."""
    h1: float
    """That only the first has."""
    h2: float
    """That only the second has."""
    h3: float
    """That they have different ones."""
    h4: float
    """That they have the same one."""
    shared: bool
    """Whether `h4` is at least 0.8."""
    min_p12: float | None
    """The smallest prior `p12` under which they are shared; None if no allowed one is enough."""
    shared_variant: str | None
    """The likeliest causal variant of both, where `h4` is above a half."""
    shared_variant_probability: float | None
    """That it is the one, given that they share one."""


class Signal(Record):
    """One of a trait's association signals in a region, given its others."""

    trait: str
    region: str
    signal: int
    lead: str
    pos: int | None
    neg_log10_p: float
    conditional_neg_log10_p: float
    """Given the other signals, and allowing for the panel's error."""
    significant: bool
    """False for the best variant of a trait that has no significant one in the region."""
    credible_set: list[str]
    """The likeliest variants first. Empty unless the signal is significant."""
    probabilities: list[float]
    """That each of them is the causal one."""


class RegionalPlot(Record):
    """Two traits' p-values over a region, a list item a variant. Weak variants are thinned."""

    trait_a: str
    trait_b: str
    region: str
    variants: list[str]
    pos: list[int]
    """Or the variants' order, where they have no positions."""
    neg_log10_p_a: list[float]
    neg_log10_p_b: list[float]
    index_variant: str
    """The first trait's lead variant in the signal that is shared, or else in the closest LD."""
    r2: list[float | None]
    """With the index variant. Empty without a panel."""


class ColocResult(Result):
    """Which signals of pairs of traits share a causal variant."""

    kind: Literal["coloc"] = "coloc"
    colocalisations: list[Colocalisation]
    """Highest `h4` first."""
    signals: list[Signal]
    plots: list[RegionalPlot]
    """Highest `h4` first."""
    separated: bool
    """Whether a trait could have more than one signal in a region."""

    def h4_under(self, row: Colocalisation, p12: float) -> float:
        """What a row's `h4` would be with another prior."""
        weight: float = row.h4 * p12 / self.provenance.parameters["p12"]
        return weight / (weight + row.h0 + row.h1 + row.h2 + row.h3)

    def table_makers(self) -> TableMakers:
        own: TableMakers = {
            "colocalisations": partial(records_frame, Colocalisation, self.colocalisations),
            "signals": self._signals,
            "credible_sets": self._credible_sets,
            "sensitivity": self._sensitivity,
        }
        return own | super().table_makers()

    def _signals(self) -> pd.DataFrame:
        return records_frame(Signal, self.signals).drop(columns="probabilities")

    def _credible_sets(self) -> pd.DataFrame:
        import pandas as pd

        rows = [
            (signal.trait, signal.region, signal.signal, *member)
            for signal in self.signals
            for member in zip(signal.credible_set, signal.probabilities, strict=True)
        ]
        return pd.DataFrame(rows, columns=["trait", "region", "signal", "variant", "probability"])

    def _sensitivity(self) -> pd.DataFrame:
        import pandas as pd

        labels = ["trait_a", "trait_b", "region", "signal_a", "signal_b"]
        rows = [
            (*(getattr(row, label) for label in labels), p12, h4, h4 >= SHARED_H4)
            for row in self.colocalisations
            for p12 in SENSITIVITY_P12
            for h4 in [self.h4_under(row, p12)]
        ]
        return pd.DataFrame(rows, columns=[*labels, "p12", "h4", "shared"])
