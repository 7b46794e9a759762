"""The result of PathGPS."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from traitgraph.result import Record, Result, TableMakers, records_frame

if TYPE_CHECKING:
    import pandas as pd

NodeKind = Literal["variant", "trait"]
NoiseSource = Literal["variants", "trait_correlation", "none"]
Reason = Literal[
    "no_pathway", "one_trait", "noise", "rare", "low_weight", "no_cluster", "ambiguous"
]
REASONS: dict[tuple[NodeKind, Reason], str] = {
    ("trait", "no_pathway"): "No pathway stands out from the noise",
    ("trait", "noise"): "It shares no more effects with other traits than noise would give",
    ("trait", "one_trait"): "Its pathway holds no other trait",
    ("trait", "rare"): "It is in a pathway with another trait in too few resamples",
    ("trait", "low_weight"): "It has no co-appearance weight above `min_weight`",
    ("variant", "no_pathway"): "No pathway stands out from the noise",
    ("variant", "noise"): "Noise explains its loadings",
    ("variant", "one_trait"): "It acts on one trait alone",
    ("variant", "rare"): "It is in a pathway in too few resamples",
    ("variant", "low_weight"): "It has no co-appearance weight above `min_weight`",
    ("variant", "no_cluster"): "It does not clearly act on the traits of any cluster",
    ("variant", "ambiguous"): "Its effects fit several clusters about equally well",
}


class Cluster(Record):
    """Two or more traits that keep sharing a pathway, and its variants; the most stable first."""

    id: int
    """From 1."""
    label: str
    """Its leading genes and traits."""
    traits: list[str]
    variants: list[str]
    genes: list[str]
    stability: float | None
    """From 0 to 1: the mean of its members' stability. None without resampling."""
    trait_subsample_stability: float | None
    """How often two of its members stay together when half of the traits are dropped."""


class Node(Record):
    """A member of a cluster, and its place in the picture."""

    name: str
    kind: NodeKind
    label: str
    """A variant's gene or a trait's description where one is known, else the name."""
    cluster: int
    x: float
    y: float
    frequency: float
    """Of the resamples that drew it, the share in which it is in some pathway."""
    stability: float | None
    """Of the resamples that drew it, the share in which it is in the pathway that is most like
    its cluster. None without resampling."""


class Unassigned(Record):
    """A trait or signal variant that is in no cluster, and why."""

    name: str
    kind: NodeKind
    reason: Reason
    explanation: str
    """The reason as a sentence."""


class Coappearance(Record):
    """The share of all resamples' pathways that hold both nodes, times their pair weight."""

    a: str
    b: str
    weight: float
    a_kind: NodeKind
    b_kind: NodeKind


class Loadings(Record):
    """A row of U or V on all the data, before small entries are set to 0."""

    name: str
    loadings: list[float]
    """One for each pathway."""


class Pathway(Record):
    """The largest entries of a column of U and V: the answer without resampling."""

    id: int
    """The column, from 1."""
    traits: list[str]
    variants: list[str]


class Eigenvalue(Record):
    """A point of the scree."""

    component: int
    eigenvalue: float
    threshold: float | None
    """What it must exceed to stand out from the noise; None where that was not tested."""
    shared: float | None = None
    """The eigenvalue without what each variant's lead trait explains."""
    shared_threshold: float | None = None
    """What `shared` must exceed for the component to join traits."""
    kept: bool


class PathgpsResult(Result):
    """Clusters of variants and traits. With `rank` 0 there is no pathway, and only a scree."""

    kind: Literal["pathgps"] = "pathgps"
    rank: int
    clusters: list[Cluster]
    unassigned: list[str]
    """The traits, then the signal variants, that are in no cluster."""
    unassigned_reasons: list[Unassigned] = []
    """The same, each with its reason. Empty in a result of release 0.1.0."""
    U: list[Loadings]
    """A row for each signal variant that was analysed."""
    V: list[Loadings]
    """A row for each trait."""
    pathways: list[Pathway]
    coappearance: list[Coappearance]
    """Strongest first, and at most `max_edges`. An end may be unassigned."""
    embedding: list[Node]
    """Every member of a cluster."""
    scree: list[Eigenvalue]
    common_factors: int | None = None
    """How many factors the covariances of different traits call for. An automatic rank is no
    higher. None where that was not tested."""
    signal_variants: int
    noise_variants: int
    noise_source: NoiseSource = "variants"
    """Where the traits' shared noise was learnt from. With `none`, it was not subtracted."""
    missing_cells: int
    """Cells without a value among the variants and traits analysed."""

    def table_makers(self) -> TableMakers:
        makers: TableMakers = {
            "clusters": partial(records_frame, Cluster, self.clusters),
            "embedding": partial(records_frame, Node, self.embedding),
            "unassigned": self._unassigned,
            "U": partial(self._matrix, "variant", self.U),
            "V": partial(self._matrix, "trait", self.V),
            "pathways": partial(records_frame, Pathway, self.pathways),
            "coappearance": partial(records_frame, Coappearance, self.coappearance),
            "scree": partial(records_frame, Eigenvalue, self.scree),
        }
        return makers | super().table_makers()

    def _unassigned(self) -> pd.DataFrame:
        import pandas as pd

        if self.unassigned and not self.unassigned_reasons:
            return pd.DataFrame({"name": self.unassigned})
        return records_frame(Unassigned, self.unassigned_reasons)

    def _matrix(self, label: str, rows: list[Loadings]) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(
            [row.loadings for row in rows],
            index=pd.Index([row.name for row in rows], name=label),
            columns=[f"pathway{column + 1}" for column in range(self.rank)],
        )
