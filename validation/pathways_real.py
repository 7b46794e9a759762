"""PathGPS with default parameters on published data, and its UMAP beside umap-learn's."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import traitgraph as tg
from benchmarks.harness import PUBLIC_DATA
from traitgraph.arrays import Floats
from traitgraph.pathways.result import PathgpsResult
from traitgraph.study import Study, TraitCorrelation
from validation.pathways import PAPER_SETTINGS, agreement, read_metabolites

SEEDS = range(30_000, 30_010)
T2D_VARIABLE = "TRAITGRAPH_T2D_CLUSTERS"
LABEL_WINDOWS_KB = (50, 250, 500)


def _matrix(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def read_cardiometabolic(folder: Path) -> Study:
    """z-scores of hits only, and their noise's correlation."""
    z = _matrix(folder / "z.tsv")
    correlation = _matrix(folder / "trait_correlation.tsv").loc[z.columns, z.columns]
    return Study(
        tuple(z.index),
        tuple(z.columns),
        z.to_numpy(),
        np.ones(z.shape),
        trait_correlation=TraitCorrelation(correlation.to_numpy()),
    )


def read_lipids(folder: Path) -> Study:
    """Hits only, with nothing that shows their noise."""
    beta, se, variants = (_matrix(folder / f"{name}.tsv") for name in ("beta", "se", "variants"))
    return tg.study_from_frames(beta, se=se, variants=variants)


def with_random_signs(study: Study, seed: int) -> Study:
    """Every effect keeps its size, but no two traits share anything."""
    signs = np.random.default_rng(seed).choice([-1, 1], study.beta.shape)
    correlation = study.trait_correlation and TraitCorrelation(np.eye(len(study.traits)))
    return replace(study, beta=study.beta * signs, trait_correlation=correlation)


def _summary(name: str, study: Study, result: PathgpsResult) -> str:
    kinds = Counter(node.kind for node in result.embedding)
    variants = kinds["variant"] + sum(n.kind == "variant" for n in result.unassigned_reasons)
    false = "" if result.noise_variants else f"{_studies_with_false_clusters(study)} of 20"
    return (
        f"| {name} | {result.noise_source.replace('_', ' ')} | {result.rank} | "
        f"{len(result.clusters)} | {min(len(cluster.traits) for cluster in result.clusters)} | "
        f"{kinds['trait']} of {len(result.V)} | {kinds['variant']:,} of {variants:,} | {false} |"
    )


def _studies_with_false_clusters(study: Study) -> int:
    seeds = range(SEEDS.start, SEEDS.start + 20)
    runs = (tg.find_pathways(with_random_signs(study, s), seed=s, resamples=200) for s in seeds)
    return sum(bool(result.clusters) for result in runs)


def _published_tables(data: Path) -> str:
    studies = {
        "Cardiometabolic": read_cardiometabolic(data / "cardiometabolic"),
        "NMR lipids": read_lipids(data / "nmr-lipids"),
        "Metabolites": read_metabolites(data / "metabolites"),
    }
    results = {name: tg.find_pathways(study, seed=SEEDS[0]) for name, study in studies.items()}
    rows = "\n".join(_summary(name, studies[name], result) for name, result in results.items())
    clusters = "; ".join(", ".join(c.traits) for c in results["Cardiometabolic"].clusters)
    metabolites = results["Metabolites"]
    homes = {
        trait: f"in a cluster led by {c.traits[0]}"
        for c in metabolites.clusters
        for trait in c.traits
    }
    homes |= {n.name: f"unassigned (`{n.reason}`)" for n in metabolites.unassigned_reasons}
    return f"""The cardiometabolic z-scores (Yang et al. 2024) and the NMR lipids (Kettunen et al.
2016, Willer et al. 2013) hold hits only. "Smallest" is the fewest traits in a cluster, and the next
two columns count those assigned. "False" repeats the analysis with each effect's sign drawn at
random, which leaves no pathway, and counts the studies that still give a cluster.

| Data | Noise from | Rank | Clusters | Smallest | Traits | Variants | False |
|---|---|---|---|---|---|---|---|
{rows}

The cardiometabolic clusters are {clusters}.
Among the metabolites, SerumTG is {homes["SerumTG"]}, and Glol is {homes["Glol"]}."""


def _t2d_frames(folder: Path) -> dict[str, pd.DataFrame]:
    """The traits' statistics at the T2D loci. A variant's name holds its place and alleles."""
    frames = {}
    for path in sorted((folder / "example_data" / "my_GWAS").glob("*_sample.txt")):
        if not path.name.startswith("T2D"):
            rows = pd.read_csv(path, sep="\t").drop_duplicates("VAR_ID")
            parts, effect = rows.VAR_ID.str.split("_", expand=True), rows.Effect_Allele_PH
            columns = {"SNP": rows.VAR_ID, "CHR": parts[0], "BP": parts[1].astype(int)}
            columns |= {
                "effect_allele": effect,
                "other_allele": parts[2].where(effect == parts[3], parts[3]),
            }
            columns |= {"BETA": rows.BETA, "SE": rows.SE, "P": rows.P_VALUE, "N": rows.N_PH}
            frames[path.name.removesuffix("_sample.txt")] = pd.DataFrame(columns)
    return frames


def _as_matrices(frames: Mapping[str, pd.DataFrame], beside: str) -> Study:
    """Every effect for the second allele of its variant's name, and `se` or `p` beside it."""
    beta, second = {}, {}
    for trait, frame in frames.items():
        rows = frame.set_index("SNP")
        beta[trait] = rows.BETA.where(
            rows.effect_allele == rows.index.str.split("_").str[3], -rows.BETA
        )
        second[trait] = rows[beside.upper()]
    places = pd.concat(frames.values()).drop_duplicates("SNP").set_index("SNP")[["CHR", "BP"]]
    given = {beside: pd.DataFrame(second)}
    return tg.study_from_frames(pd.DataFrame(beta), **given, variants=places)


def _t2d_labels(folder: Path) -> pd.Series[str]:
    """Each published variant's European cluster of highest weight, by its hg19 name."""
    european = folder / "Smith_Deutsch_NatureMedicine_2024" / "EUR"
    paths = [
        p for p in sorted((european / "hg38_score_info").glob("*.csv")) if p.stem != "Total_GRS"
    ]
    weights = pd.concat(pd.read_csv(path).assign(cluster=path.stem) for path in paths)
    names = pd.read_csv(european / "liftover_map.txt").drop_duplicates("rsID")
    weights = weights.merge(names, left_on="RSID", right_on="rsID").sort_values("Weight")
    return weights.drop_duplicates("VAR_ID_hg19", keep="last").set_index("VAR_ID_hg19").cluster


def _nearest_labels(variants: Sequence[str], labels: pd.Series[str], kb: int) -> dict[str, str]:
    def places(names: Sequence[str]) -> Floats:
        return np.array([re.split("[_:]", name)[:2] for name in names], float) @ np.array([1e10, 1])

    distance = np.abs(places(variants)[:, None] - places(list(labels.index)))
    nearest = zip(variants, labels.to_numpy()[distance.argmin(1)], distance.min(1), strict=True)
    return {variant: label for variant, label, apart in nearest if apart <= 1000 * kb}


def _t2d_scores(result: PathgpsResult, labels: pd.Series[str], kb: int) -> list[float]:
    """Labelled loci, the share assigned, and on those the index of PathGPS and of k-means."""
    found = {node.name: node.cluster for node in result.embedding if node.kind == "variant"}
    signal = [*found, *(node.name for node in result.unassigned_reasons if node.kind == "variant")]
    truth = _nearest_labels(signal, labels, kb)
    assigned = [name for name in truth if name in found]

    study = result.prepared
    assert study is not None
    z = pd.DataFrame(study.z(), list(study.variants), list(study.traits)).loc[signal].fillna(0)
    z = z.mul(np.sign(z.HbA1c + z.Glucose) / np.linalg.norm(z, axis=1), axis=0)
    means = KMeans(len(result.clusters), n_init=20, random_state=result.provenance.seed)
    rival = dict(zip(signal, means.fit_predict(z), strict=True))
    indices = [
        adjusted_rand_score([truth[name] for name in assigned], [own[name] for name in assigned])
        for own in (found, rival)
    ]
    return [len(truth), len(assigned) / len(truth), *indices]


def _t2d_rows(folder: Path) -> Iterator[str]:
    frames, labels = _t2d_frames(folder), _t2d_labels(folder)
    # The HbA1c file's p-values are of another test than its betas and standard errors.
    confirmed = {"confirmed": ["p_disagrees"]}
    for name, data, prepare in (
        ("A table a trait", tg.read_sumstats(frames), confirmed),
        ("Matrices of beta and p", _as_matrices(frames, "p"), None),
        ("Matrices of beta and se", _as_matrices(frames, "se"), None),
    ):
        results = [tg.find_pathways(data, seed=seed, prepare=prepare) for seed in SEEDS[:5]]
        ranks = " or ".join(map(str, sorted({result.rank for result in results})))
        for kb in LABEL_WINDOWS_KB:
            loci, share, own, rival = np.mean([_t2d_scores(r, labels, kb) for r in results], axis=0)
            met = "yes" if own >= 0.4 and share >= 0.8 else "**no**"
            yield (
                f"| {name} | {kb} kb | {loci:.0f} | {ranks} | {share:.0%} | {own:.2f} | "
                f"{rival:.2f} | {met} |"
            )


def _t2d_table() -> str:
    if not os.environ.get(T2D_VARIABLE):
        return f"Skipped: `{T2D_VARIABLE}` names no copy of gwas-partitioning/bnmf-clustering."
    rows = "\n".join(_t2d_rows(Path(os.environ[T2D_VARIABLE])))
    return f"""The example statistics of gwas-partitioning/bnmf-clustering (33 traits at T2D loci),
against the 14 European clusters of Smith, Deutsch et al. (2024). The data have no licence, so these
rows need a copy in the folder that `{T2D_VARIABLE}` names. Few of the variants are the
published ones, so a signal variant takes the cluster of the nearest published one in the window.

Figures are means over 5 seeds of the adjusted Rand index, on the labelled loci that PathGPS
assigns. k-means gets as many clusters, and z-scores of length 1 that are signed by their effect on
glucose and HbA1c. An index of 0.40 with 80% assigned is required. The rule that assigns variants
was chosen on these loci, so the figures are optimistic. In the HbA1c file beta / se is 1.5 times
the z-score of p. Given only beta and se, which cannot show that, twice as many loci seem to be led
by HbA1c.

| Input | Window | Labelled loci | Rank | Assigned | PathGPS | k-means | Met |
|---|---|---|---|---|---|---|---|
{rows}"""


def _umap_learn(distance: Floats, seed: int) -> Floats:
    from umap import UMAP

    neighbours = int(np.clip(np.sqrt(len(distance)), 3, 15))
    mapping = UMAP(neighbours, metric="precomputed", random_state=seed, n_jobs=1)
    return np.asarray(mapping.fit_transform(distance), np.float64)


def _umap_table(data: Path) -> str:
    if find_spec("umap") is None:
        return "Skipped: umap-learn is not installed."
    study = replace(read_metabolites(data / "metabolites"), neg_log10_p=None)
    options = PAPER_SETTINGS | {"resamples": 300, "clustering": "umap"}
    seeds = range(SEEDS.start, SEEDS.start + 20)
    own = [tg.find_pathways(study, seed=seed, **options) for seed in seeds]
    with patch("traitgraph.pathways.clustering.umap", _umap_learn):
        peer = [tg.find_pathways(study, seed=seed, **options) for seed in seeds]
    between = np.mean([agreement(pair)[1] for pair in zip(own, peer, strict=True)])
    rows = "\n".join(
        "| {} | {:.2f} | {:.2f} |".format(name, *agreement(runs))
        for name, runs in (("traitgraph", own), ("umap-learn", peer))
    )
    return f"""traitgraph's UMAP starts from smoothed random places, and umap-learn from a spectral
embedding. Both embed the same graphs of the metabolites' betas (the paper's settings, 300
resamples, 20 seeds), with as many neighbours. Figures are adjusted Rand indices of the clusters.
On the same graph, the two agree at {between:.2f}.

| UMAP of | With the lipoprotein classes | Between seeds |
|---|---|---|
{rows}"""


def section(figures: Path) -> str:
    data, missing = PUBLIC_DATA / "data", "The data were not found: set `TRAITGRAPH_TEST_DATA`."
    return f"""## PathGPS on published data

### With no parameter set

{_published_tables(data) if data.is_dir() else missing}

### Clusters of type 2 diabetes loci

{_t2d_table()}

### UMAP beside umap-learn

{_umap_table(data) if data.is_dir() else missing}
"""
