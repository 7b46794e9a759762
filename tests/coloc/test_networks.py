"""Neighbouring genes whose causal variants are in tight LD, given as whole regions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.regions import (
    SE,
    SIZE,
    TRUE_LD,
    VARIANTS,
    N,
    genotypes,
    panel_ld,
    study_of,
    z_scores,
)
from traitgraph import InputError, Ld, fit_network, read_panel, read_sumstats, study_from_frames
from traitgraph.coloc.evidence import Claim, Evidence
from traitgraph.coloc.source import StudySource
from traitgraph.ld.matrix import LdBlock
from traitgraph.study import TraitCorrelation
from validation.loci import write_panel

# The genes of a and b are neighbours. a acts on child_a, and b on child_b.
LOCI = [
    z_scores(1, a={100: 40}, b={101: 25}, child_a={100: 12}, child_b={101: 11}),
    z_scores(2, a={}, b={}, child_a={50: 30}, child_b={}),
    z_scores(3, a={}, b={}, child_a={}, child_b={50: 30}),
]
SITES = pd.concat(
    VARIANTS.assign(chrom=str(k + 1), variant=[f"rs{k}{v:03}" for v in range(SIZE)])
    for k in range(3)
)
Z = pd.concat(LOCI).set_axis(SITES.variant)
STUDY = study_from_frames(Z * SE, Z * 0 + SE, n=N, variants=SITES)
LD = Ld(
    STUDY.variants,
    tuple(LdBlock(rows, panel_ld().dense()) for rows in np.arange(3 * SIZE).reshape(3, -1)),
    500,
)


def called(result):
    return {(edge.source, edge.target): edge for edge in result.U if edge.significant}


@pytest.mark.parametrize("form", ["matrices", "no positions", "files"])
def test_each_neighbour_keeps_its_signal_and_its_own_edge(form, tmp_path):
    inputs = STUDY, LD
    if form == "no positions":
        inputs = study_from_frames(Z * SE, Z * 0 + SE, n=N), LD
    if form == "files":
        tables = {trait: SITES.assign(beta=Z[trait].to_numpy() * SE, se=SE, n=N) for trait in Z}
        bed = write_panel(SITES, np.tile(genotypes(500, 0), 3), tmp_path / "eur")
        inputs = read_sumstats(tables), read_panel(bed)
    result = fit_network(*inputs).result
    assert {"rs0100", "rs0101"} <= set(result.variants)
    assert len(result.variants) <= 5
    assert set(called(result)) == {("a", "child_a"), ("b", "child_b")}
    assert all(edge.h4 > 0.8 for edge in called(result).values())


def test_an_edge_from_a_neighbours_variant_is_withheld_and_left_out_of_totals():
    options = {"traits": ["a", "child_a", "child_b"], "instruments": {"rs0100": "a"}}
    assert ("a", "child_b") in called(fit_network(STUDY, LD, coloc=False, **options).result)
    result = fit_network(STUDY, LD, **options).result
    assert set(called(result)) == {("a", "child_a")}
    (edge,) = (edge for edge in result.U if edge.target == "child_b")
    assert (edge.grade, edge.flags[-1]) == ("D", "different_causal_variants")
    assert edge.h4 < 0.01
    assert [total.target for total in result.total_effects] == ["child_a"]
    assert "different_causal_variants" in {notice.code for notice in result.warnings}


def test_a_signal_that_either_neighbour_could_explain_is_contested():
    z = LOCI[0].assign(between=2.5 * (TRUE_LD[100] + TRUE_LD[101]))
    evidence = Evidence(StudySource(study_of(z), panel_ld()), study_of(z))
    claims = [Claim("a", target, np.array([100]), ["b"]) for target in ("between", "child_a")]
    assert [one[1:] for one in evidence.judge(claims)] == [(False, True), (False, False)]


def differ(z, se=SE, inflation=None):
    study = study_from_frames(z * se, z * 0 + se, n=N, variants=VARIANTS)
    study = replace(study, trait_correlation=TraitCorrelation(np.eye(2), inflation=inflation))
    claim = Claim(*z.columns, np.array([100]), least_h4=0.98)
    return Evidence(StudySource(study, panel_ld()), study).judge([claim])[0].distinct


def test_a_lead_that_some_people_lack_is_no_other_causal_variant():
    z = z_scores(a={100: 150}, b={100: 50})
    se = z * 0 + SE
    z.iloc[100, 0], se.iloc[100, 0] = z.iloc[100, 0] * 0.75**0.5, SE / 0.75**0.5
    assert z.a.idxmax() != z.b.idxmax()
    assert not differ(z, se)


def test_a_polygenic_background_is_no_other_causal_variant():
    z = z_scores(a={100: 40}, b={100: 3, 102: 4})
    assert differ(z)
    assert not differ(z, inflation=np.array([1, 2.0]))


def test_links_to_outcomes_are_checked_too():
    result = fit_network(STUDY, LD, traits=["a", "child_a"], outcomes=["child_b"]).result
    (link,) = (link for link in result.outcome_links if link.trait == "a")
    assert (link.significant, link.withheld) == (False, "different_causal_variants")


def test_settings_for_regions_apply_only_to_matrices_that_hold_them():
    strict = fit_network(STUDY, LD, instrument_p=1e-200, prepare={"p_threshold": 1e-190})
    assert "rs0101" not in strict.result.variants
    few = STUDY.select(np.array([100, 250, 450]), np.arange(4))
    with pytest.raises(InputError, match="would have no effect"):
        fit_network(few, LD, prepare={"duplicate_r2": 0.5})
