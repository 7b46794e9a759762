"""The faults of real studies, simulated one at a time: each is survived, and named."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from tests.network.studies import edge, planted, significant, warning, with_study
from traitgraph.ld.matrix import Ld
from traitgraph.network.analysis import fit_network
from traitgraph.simulate.network import TrueNetwork, random_graph, sample_study, simulate_pqtl
from traitgraph.study import Region, Study, TraitCorrelation
from validation.pqtl import CONFOUNDED, studies
from validation.scoring import score


def fit(simulated, **options):
    return fit_network(simulated.study, simulated.ld, **options).result


def own_loci(first, last):
    return [{trait: 0.25} for trait in range(first, last + 1)]


def positions(chroms, places):
    return pd.DataFrame({"chrom": [str(chrom) for chrom in chroms], "pos": places})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("traits_flipped", [slice(None), 0, 1], ids=["all", "source", "target"])
def test_a_flipped_allele_is_named_and_makes_no_false_edge(seed, traits_flipped):
    variants = [{1: 0.3}, {1: 0.05}, {1: 0.1}, *own_loci(2, 10)]
    ld = {(1, 2): 0.8, (1, 3): 0.6, (2, 3): 0.5}
    simulated = planted(10, {(1, 2): 0.3, (2, 3): -0.3}, variants, ld, seed=seed)
    assert not warning(fit(simulated), "ld_mismatch")

    beta = simulated.study.beta.copy()
    beta[1, traits_flipped] *= -1
    result = fit(with_study(simulated, beta=beta))
    assert warning(result, "ld_mismatch").variants == ["x2"]
    assert significant(result) == simulated.edges
    assert edge(result, "y1", "y2").effect > 0


@pytest.mark.parametrize("ld", [0.5, 0.8])
def test_sound_ld_is_rarely_called_a_mismatch(ld):
    results = [fit(simulated) for simulated in studies(CONFOUNDED | {"ld": ld}, 10, 0)]
    assert sum(warning(result, "ld_mismatch") is not None for result in results) <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_shared_locus_makes_no_edge(seed):
    simulated = planted(4, {(2, 3): 0.3}, own_loci(1, 4), {(1, 2): 0.5}, seed=seed)
    network = fit_network(simulated.study, simulated.ld)
    assert significant(network.result) == {("y2", "y3")}
    test = network.test([{"edges": [("y1", "y2")]}]).tests[0]
    assert (test.status, test.p_value, test.untestable) == ("untestable", 1, [("y1", "y2")])


def test_a_variant_by_the_targets_gene_is_no_instrument_for_it():
    simulated = planted(3, {}, [{1: 0.3, 2: 0.1}, {3: 0.3}])
    located = with_study(simulated, variant_info=positions([1, 2], [5e6, 5e6]))
    assert significant(fit(located)) == {("y1", "y2")}
    assert not fit(with_study(located, trait_genes={"y2": Region("1", 5_500_000, 5_600_000)})).U


def test_positions_overrule_a_panels_correlation_between_chromosomes():
    simulated = planted(3, {(1, 2): 0.3}, own_loci(1, 3))
    wrong = np.eye(3) + 0.3 * np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    simulated = replace(simulated, ld=Ld.from_matrix(simulated.ld.variants, wrong, 2_000))
    located = with_study(simulated, variant_info=positions([1, 2, 3], [5e6] * 3))
    assert significant(fit(located)) == {("y1", "y2")}


def test_copies_of_a_variant_count_once():
    simulated = planted(3, {(1, 2): 0.3}, [{1: 0.3}, {}, *own_loci(2, 3)], {(1, 2): 0.999})
    result = fit(simulated)
    assert significant(result) == simulated.edges
    assert {step.step: step.dropped for step in result.variant_account}["near_duplicate"] == 1
    assert max(abs(w.effect) for w in result.W) < 0.35


def test_a_mediator_without_instruments_is_flagged_and_the_edge_not_significant():
    result = fit(planted(3, {(1, 2): 0.4, (2, 3): 0.3}, [{1: 0.3}, {3: 0.3}]))
    assert significant(result) == {("y1", "y2")}
    assert "possible_mediator" in edge(result, "y1", "y3").flags
    assert warning(result, "traits_without_instruments").traits == ["y2"]


def test_a_hotspot_is_named_and_not_used():
    result = fit(planted(5, {}, [*own_loci(1, 4), dict.fromkeys(range(1, 6), 0.1)]))
    assert warning(result, "pleiotropic_variants").variants == ["x5"]
    assert not significant(result)


def test_edges_that_cancel_are_read_as_pleiotropy():
    result = fit(planted(3, {(1, 2): 0.4}, [{1: 0.35}, {2: 0.25, 3: 0.1}, {3: 0.3}]))
    assert significant(result) == {("y1", "y2")}
    assert warning(result, "direct_effects").variants == ["x2"]


def test_a_traits_cause_exposes_a_hidden_cause_that_outvotes_its_own_loci():
    own = [{trait: 0.05} for trait in (1, 2, 3) for _ in range(20)]
    result = fit(planted(3, {(1, 2): 0.4}, own + [{2: 0.06, 3: 0.036}] * 30, n=300_000))
    assert significant(result) == {("y1", "y2")}
    assert warning(result, "direct_effects").traits == ["y3"]


def test_flags_describe_the_instruments():
    variants = [{1: 0.2}, {1: 0.2}, {1: 0.3, 2: 0.08}, {2: 0.3}, {3: 0.3}]
    result = fit(planted(3, {(1, 2): 0.3, (2, 3): 0.3}, variants))
    assert edge(result, "y1", "y2").flags == ["instruments_disagree"]
    assert edge(result, "y1", "y2").effect_in_units == pytest.approx(0.3, abs=0.05)
    assert edge(result, "y2", "y3").flags == ["single_locus"]


def test_weak_instruments_are_flagged():
    simulated = planted(2, {(1, 2): 0.5}, [{1: 0.008}, {2: 0.3}], confounder=0)
    known = {"instruments": {"x1": "y1", "x2": "y2"}, "ancestors": [("y1", "y2")]}
    assert "weak_instruments" in fit(simulated, errors="independent", **known).U[0].flags


def test_instruments_with_opposite_signs_give_no_edge():
    assert not significant(fit(planted(2, {}, [{1: 0.3, 2: 0.1}, {1: 0.3, 2: -0.08}, {2: 0.3}])))


def with_noise(simulated, extra_variance, rng, **changes):
    study = simulated.study
    noise = study.se * np.sqrt(extra_variance) * rng.standard_normal(study.se.shape)
    return with_study(simulated, beta=study.beta + noise, **changes)


def test_missing_cells_cost_power_but_make_no_false_edges():
    rng, holed = np.random.default_rng(0), []
    for simulated in studies(CONFOUNDED, 12, 0):
        beta = np.where(rng.random(simulated.study.beta.shape) < 0.05, np.nan, simulated.study.beta)
        holed.append(with_study(simulated, beta=beta))
    measured = score(holed)
    assert measured.precision > 0.98
    assert measured.recall > 0.85
    assert measured.size < 0.065
    assert warning(fit(holed[0]), "missing_cells")


def test_sample_sizes_may_differ_by_trait_and_by_variant():
    rng, uneven = np.random.default_rng(0), []
    for simulated in studies({"n": 350_000, "ld": 0, "separate_cohorts": True}, 8, 0):
        q, p = simulated.study.beta.shape
        share = rng.uniform(0.2, 1, p) * rng.uniform(0.2, 1, (q, p))
        se = simulated.study.se / np.sqrt(share)
        uneven.append(with_noise(simulated, 1 / share - 1, rng, se=se, n=350_000 * share))
    measured = score(uneven)
    assert min(measured.precision, measured.recall) > 0.98
    assert 0.035 < measured.size < 0.065


def test_polygenic_background_is_noise():
    rng, polygenic = np.random.default_rng(0), []
    for simulated in studies({"ld": 0, "separate_cohorts": True}, 8, 0):
        correlation = TraitCorrelation(np.eye(30), inflation=np.full(30, 2.5))
        polygenic.append(with_noise(simulated, 1.5, rng, trait_correlation=correlation))
    measured = score(polygenic)
    assert measured.precision > 0.98
    assert 0.035 < measured.size < 0.065


def test_an_indefinite_trait_correlation_is_repaired():
    matrix = np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]])
    simulated = planted(3, {(1, 2): 0.3}, own_loci(1, 3))
    result = fit(with_study(simulated, trait_correlation=TraitCorrelation(matrix)))
    assert "0.4" in warning(result, "trait_correlation_repaired").message


def test_without_a_trait_correlation_only_the_instrument_test_is_given():
    simulated = simulate_pqtl(seed=1, traits=10, confounders=1)
    result = fit(with_study(simulated, trait_correlation=None))
    assert significant(result) == simulated.edges
    assert {e.p_lrt for e in result.U} == {None}
    assert warning(result, "no_trait_correlation")


def polygenic_hits(seed, correlation=0.5, traits=5, loci=2_000):
    """Unrelated traits of the same people, at the variants that reach significance."""
    rng = np.random.default_rng(seed)
    noise = correlation + (1 - correlation) * np.eye(traits)
    z = np.kron(np.eye(traits), np.ones((loci, 1))) * rng.laplace(0, 1.7, (traits * loci, 1))
    z += rng.multivariate_normal(np.zeros(traits), noise, len(z))
    z = z[np.abs(z).max(1) > 5.45]
    names, columns = tuple(f"x{q}" for q in range(len(z))), tuple("abcde")
    study = Study(names, columns, z, np.ones_like(z), n=np.full((1, traits), 4e5))
    ld = Ld.from_matrix(names, np.eye(len(z)), None)
    return replace(study, trait_correlation=TraitCorrelation(noise)), ld


@pytest.mark.parametrize("correlation_known", [True, False])
def test_the_winners_curse_makes_no_edge_between_confounded_traits(correlation_known):
    p_values = []
    for seed in range(8):
        study, ld = polygenic_hits(seed)
        study = study if correlation_known else replace(study, trait_correlation=None)
        network = fit_network(study, ld)
        assert not significant(network.result)
        singles = [{"edges": [pair]} for pair in permutations(study.traits, 2)]
        p_values += [test.p_value for test in network.test(singles).tests]
    assert np.mean(np.array(p_values) < 0.05) < 0.1


def test_many_instruments_of_an_ancestor_make_no_edge_from_a_trait_with_one():
    variants = [{1: 0.04}] * 300 + [{2: 0.04}, {3: 0.3}]
    studies = [planted(3, {(1, 3): 0.3}, variants, seed=seed, confounder=1) for seed in range(10)]
    networks = [fit_network(simulated.study, simulated.ld) for simulated in studies]
    p_values = [network.test([{"edges": [("y2", "y3")]}]).tests[0].p_value for network in networks]
    assert min(p_values) > 0.001


def dense_loci(seed, *, ld, panel_ld, size, traits=12):
    """Unclumped loci in which two variants are causal, and a panel with other LD."""
    rng = np.random.default_rng(seed)
    w = np.zeros((traits * size, traits))
    for trait in range(traits):
        w[trait * size + rng.permutation(size)[:2], trait] = rng.choice([-0.25, 0.25], 2)
    distance = np.abs(np.subtract.outer(range(size), range(size)))
    study_ld, panel = (np.kron(np.eye(traits), decay**distance) for decay in (ld, panel_ld))
    loadings = np.full((1, traits), 0.4)
    truth = TrueNetwork(random_graph(rng, traits, 1.2), w, np.ones(traits), study_ld, loadings)
    simulated = sample_study(truth, rng, n=100_000, panel_n=503)
    return replace(simulated, ld=sample_study(replace(truth, ld=panel), rng, n=9, panel_n=503).ld)


@pytest.mark.parametrize("panel_ld", [0.9, 0.75])
def test_unclumped_loci_give_the_same_network(panel_ld):
    measured = score(dense_loci(seed, ld=0.9, panel_ld=panel_ld, size=20) for seed in range(5))
    assert measured.precision > 0.97
    assert measured.recall > 0.9


def test_a_panel_of_another_ancestry_is_named_and_makes_few_false_edges():
    wrong = [dense_loci(seed, ld=0.3, panel_ld=0.9, size=6, traits=20) for seed in range(5)]
    assert score(wrong).precision > 0.97
    assert any("ancestry" in notice.message for notice in fit(wrong[0]).warnings)
