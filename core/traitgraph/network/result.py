"""Results of a network and of tests on it."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from pydantic import TypeAdapter

from traitgraph.result import Record, Result, TableMakers, records_frame

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["tested", "degenerate", "untestable"]
Grade = Literal["A", "B", "C", "D"]
Flag = Literal[
    "weak_instruments",
    "instruments_disagree",
    "single_locus",
    "possible_mediator",
    "possible_feedback",
    "hidden_cause",
    "untestable",
    "different_causal_variants",
    "contested_locus",
]

FLAG_ADVICE: dict[Flag, str] = {
    "weak_instruments": "The source's instruments are weak (conditional F below 10), so the effect "
    "may be biased. Add instruments or use a larger study.",
    "instruments_disagree": "Many of the instruments were set aside for acting on the target "
    "directly. The effect is that of the rest: see the edge's scatter.",
    "single_locus": "One locus carries the evidence, and an effect of the source cannot be told "
    "from a direct effect of that locus. Look for a second locus, and for colocalisation.",
    "possible_mediator": "A trait without instruments may lie between the two, so the effect may "
    "be indirect. Add an instrument for that trait.",
    "possible_feedback": "The data also support the opposite direction. Report both, or neither.",
    "hidden_cause": "A cluster of the source's loci seems to act through a hidden cause of both "
    "traits. They had little weight, but look up what else they act on.",
    "untestable": "No instrument identifies this edge, so a `p_instrument` of 1 is no evidence "
    "against it. Add an instrument for the source.",
    "different_causal_variants": "The target seems to have a causal variant of its own at the "
    "edge's one locus, so the edge is not called. A `coloc` job shows the signals.",
    "contested_locus": "Another trait's causal variant at the edge's one locus fits the target "
    "about as well, so the edge is not called. Look for a second locus of either trait.",
}


@cache
def _list_of(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind])


def records[Kind: Record](kind: type[Kind], **columns: Any) -> list[Kind]:
    """A record for each row of these arrays or lists. NaN becomes None."""
    cells = [
        column if isinstance(column, list) else [x if x == x else None for x in column.tolist()]
        for column in columns.values()
    ]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    made: list[Kind] = _list_of(kind).validate_python(rows)
    return made


class Edge(Record):
    """A direct effect, in standard deviations of the target for one of the source."""

    source: str
    target: str
    effect: float
    se: float
    ci_low: float
    ci_high: float
    effect_in_units: float | None
    """In the units of the two traits' betas."""
    se_in_units: float | None
    p_value: float
    """Under the chosen error model."""
    neg_log10_p: float
    p_lrt: float | None
    """Under independent errors, which needs all traits measured in the same people."""
    p_instrument: float
    """From the instruments alone."""
    q_value: float
    """The false discovery rate at which the edge is called."""
    significant: bool
    loci: int
    """Separate loci among the source's instruments that the test used."""
    conditional_f: float | None
    flags: list[Flag]
    grade: Grade | None = None
    """A: significant and stable, from several loci, with no doubt raised. B: significant, from
    several loci. C: significant, from one locus. D: not significant."""
    stability: float | None = None
    """The share of resamples of the loci in which the instruments' test stays significant."""
    odds_ratio: float | None = None
    """For a target with `cases`: the odds of the disease for one standard deviation of the
    source."""
    odds_ratio_low: float | None = None
    odds_ratio_high: float | None = None
    h4: float | None = None
    """For an edge from one locus: the chance that both traits share its causal variant."""


def is_withheld(edge: Edge) -> bool:
    """Whether colocalisation speaks against it."""
    return "different_causal_variants" in edge.flags or "contested_locus" in edge.flags


class EdgeInstruments(Record):
    """The instruments behind an edge, each turned to raise the source. Effects are standardised."""

    source: str
    target: str
    variants: list[str]
    on_source: list[float]
    on_target: list[float]
    """Less what passes through the target's other parents."""
    weights: list[float]
    """From 0, set aside, to 1."""


class HiddenCause(Record):
    """Instruments of a source that move a target in another ratio than its others do, all the
    same way. They may act through a trait that was not measured."""

    source: str
    target: str
    variants: list[str]
    ratio: float
    """Their usual standardised effect on the target, for one on the source."""
    p_value: float
    """Of so one-sided a set of outliers."""


class VariantEffect(Record):
    """A variant's direct effect on a trait, both standardised."""

    variant: str
    trait: str
    effect: float


class Instrument(Record):
    """A variant that is taken to act on a trait directly."""

    variant: str
    trait: str
    locus: int
    """Variants in LD with each other share a number."""


class TotalEffect(Record):
    """The effect along all paths of the network together, standardised."""

    source: str
    target: str
    effect: float
    effect_in_units: float | None
    se: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    odds_ratio: float | None = None
    direct_effect: float | None = None
    """The edge's part of it; 0 if there is none."""


class MediatedEffect(Record):
    """The part of a total effect that would go if the mediator were held fixed, standardised."""

    source: str
    mediator: str
    target: str
    effect: float
    se: float
    ci_low: float
    ci_high: float
    p_value: float
    share: float | None
    """Of the total effect. Mediators on one path each count that path."""


class OutcomeLink(Record):
    """A trait's effect on an outcome by Mendelian randomisation, in the traits' own units."""

    trait: str
    outcome: str
    method: str
    effect: float
    se: float
    p_value: float
    variants: int
    significant: bool
    ci_low: float | None = None
    ci_high: float | None = None
    odds_ratio: float | None = None
    withheld: str | None = None
    """Why it is not significant, however small its p-value."""
    h4: float | None = None


class DagResult(Result):
    """A directed network of traits."""

    kind: Literal["dag"] = "dag"
    traits: list[str]
    variants: list[str]
    U: list[Edge]
    """The selected edges, strongest evidence first."""
    W: list[VariantEffect]
    ancestors: list[tuple[str, str]]
    """Pairs of ancestor and descendant."""
    instruments: list[Instrument]
    total_effects: list[TotalEffect]
    threshold: float
    """An edge is significant if its p-value is at most this."""
    outcome_links: list[OutcomeLink] = []
    linked_traits: list[str] = []
    """Traits with a significant link to an outcome."""
    mediated_effects: list[MediatedEffect] = []
    edge_instruments: list[EdgeInstruments] = []
    """In the order of `U`."""
    hidden_causes: list[HiddenCause] = []

    def table_makers(self) -> TableMakers:
        own: TableMakers = {
            "edges": partial(records_frame, Edge, self.U),
            "U": lambda: self._matrix(
                "trait", self.traits, ((e.source, e.target, e.effect) for e in self.U)
            ),
            "W": lambda: self._matrix(
                "variant", self.variants, ((w.variant, w.trait, w.effect) for w in self.W)
            ),
            "ancestors": self._ancestors,
            "instruments": partial(records_frame, Instrument, self.instruments),
            "total_effects": partial(records_frame, TotalEffect, self.total_effects),
            "mediated_effects": partial(records_frame, MediatedEffect, self.mediated_effects),
            "edge_instruments": self._edge_instruments,
            "hidden_causes": partial(records_frame, HiddenCause, self.hidden_causes),
            "outcome_links": partial(records_frame, OutcomeLink, self.outcome_links),
        }
        return own | super().table_makers()

    def _ancestors(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.ancestors, columns=["ancestor", "descendant"])

    def _edge_instruments(self) -> pd.DataFrame:
        import pandas as pd

        rows = [
            (edge.source, edge.target, *row)
            for edge in self.edge_instruments
            for row in zip(edge.variants, edge.on_source, edge.on_target, edge.weights, strict=True)
        ]
        columns = ["source", "target", "variant", "on_source", "on_target", "weight"]
        return pd.DataFrame(rows, columns=columns)

    def _matrix(
        self, label: str, rows: list[str], cells: Iterable[tuple[str, str, float]]
    ) -> pd.DataFrame:
        import numpy as np
        import pandas as pd

        row_of = {name: position for position, name in enumerate(rows)}
        column_of = {name: position for position, name in enumerate(self.traits)}
        values = np.zeros((len(rows), len(self.traits)))
        for row, column, value in cells:
            values[row_of[row], column_of[column]] = value
        return pd.DataFrame(values, index=pd.Index(rows, name=label), columns=self.traits)


class HypothesisTest(Record):
    """The test of one hypothesis."""

    type: Literal["edges", "path"]
    edges: list[tuple[str, str]]
    status: Status
    """`degenerate` (ruled out by assumption) and `untestable` (no instrument) have p = 1, and are
    no evidence that the effect is absent."""
    degenerate: list[tuple[str, str]]
    """The edges that `tiers`, `forbidden` or an acyclic model rules out; they add nothing."""
    untestable: list[tuple[str, str]]
    """The edges that no instrument identifies; they add nothing either."""
    statistic: float
    df: int
    p_value: float
    neg_log10_p: float
    p_lrt: float | None
    """Under independent errors, which needs all traits measured in the same people."""
    p_instrument: float


class LrtResult(Result):
    """Tests of edges and paths, in the order asked."""

    kind: Literal["lrt"] = "lrt"
    tests: list[HypothesisTest]

    def table_makers(self) -> TableMakers:
        return {"tests": self._tests} | super().table_makers()

    def _tests(self) -> pd.DataFrame:
        frame = records_frame(HypothesisTest, self.tests)
        for column in ("edges", "degenerate", "untestable"):
            frame[column] = [
                "; ".join(f"{source} -> {target}" for source, target in getattr(test, column))
                for test in self.tests
            ]
        return frame


NO_EVIDENCE = (
    "A degenerate test asks about an edge that the network's assumptions rule out, and an "
    "untestable one has no instrument. Neither was tested, so neither is evidence that the "
    "effect is absent."
)


def is_weak(edge: Edge) -> bool:
    """With fewer than two loci, an effect cannot be told from one of the locus itself."""
    return edge.loci < 2


def chain(test: HypothesisTest, name: Callable[[str], str] = str) -> list[str]:
    """A hypothesis in arrows: one item for an unbroken path, else one for each edge."""
    if test.type == "path" and all(a[1] == b[0] for a, b in pairwise(test.edges)):
        return [" → ".join(map(name, [test.edges[0][0], *(target for _, target in test.edges)]))]
    return [f"{name(source)} → {name(target)}" for source, target in test.edges]


def has_independent_errors(result: DagResult | LrtResult) -> bool:
    return bool(result.provenance.parameters["errors"] == "independent")


def left_out(result: LrtResult, test: HypothesisTest) -> list[tuple[str, str]]:
    """The edges that add nothing to `p_value`. The likelihood ratio needs no instrument."""
    return test.degenerate + ([] if has_independent_errors(result) else test.untestable)
