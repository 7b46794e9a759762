"""From files to an answer: what could make it wrong stops the job, and nothing usable is lost."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import traitgraph as tg
from tests.prepare import building as make
from tests.support.files import answers, refusal

HITS = {0: 12, 1: -15, 2: 18, 3: 11, 4: -14, 5: 16}


@pytest.fixture(scope="module")
def exposure():
    return make.trait(make.variants(6), HITS)


@pytest.fixture(scope="module")
def outcome(exposure):
    return exposure.assign(beta=exposure["beta"] / 2)


def analyse(x, y, panel=None, **options):
    data = tg.read_sumstats({"x": x, "y": y})
    return tg.mendelian_randomisation(data, panel, outcomes=["y"], resamples=0, **options)


def answer(result):
    row = next(row for row in result.estimates if row.method in ("ivw", "wald"))
    return round(row.effect, 6), row.variants


def confirmed(code, *inputs):
    (options,) = answers(refusal(code, analyse, *inputs))
    result = analyse(*inputs, **options)
    assert code in make.codes(result)
    return answer(result)


@pytest.mark.parametrize("rows", [1, 6])
def test_reversed_frequencies_stop_the_job(exposure, outcome, rows):
    misread = outcome.assign(effect_allele="G", other_allele="A")
    refusal("inverted_frequencies", analyse, exposure[:rows], misread)
    only_frequencies = outcome.assign(eaf=1 - outcome["eaf"])
    assert confirmed("inverted_frequencies", exposure[:rows], only_frequencies) == (0.5, rows)


def test_most_frequencies_reversed_is_enough(exposure, outcome):
    misread = outcome.assign(effect_allele="G", other_allele="A", eaf=[0.7, *outcome["eaf"][1:]])
    refusal("inverted_frequencies", analyse, exposure, misread)


@pytest.mark.parametrize("layout", ["matrices", "long table"])
def test_one_trait_among_many_whose_p_values_contradict_is_named(layout):
    z = pd.DataFrame(np.random.default_rng(0).normal(0, 3, (200, 40))).add_prefix("t")
    z.index = [f"rs{row + 1}" for row in z.index]
    beta, se, p = z / 100, z * 0 + 0.01, 2 * special.ndtr(-z.abs())

    def run():
        if layout == "matrices":
            return tg.find_pathways(tg.study_from_frames(beta, se, p), resamples=10)
        rows = pd.DataFrame({"beta": beta.stack(), "se": se.stack(), "p": p.stack()})
        rows = rows.rename_axis(["variant", "trait"]).reset_index()
        rows = rows.assign(chrom=1, pos=(rows.index // 40 + 1) * 2 * 10**6, ea="A", oa="G")
        return tg.find_pathways(tg.read_sumstats(rows), resamples=10)

    run()
    se["t7"] /= 1.5
    assert "In t7 of " in str(refusal("p_disagrees", run))


def test_contradicting_p_values_stop_the_job(exposure, outcome):
    assert confirmed("p_disagrees", exposure, outcome.assign(se=0.0101, p=0.3)) == (0.5, 6)
    beta = pd.DataFrame({"x": exposure["beta"], "y": outcome["beta"]}).set_index(
        exposure["variant"]
    )
    study = tg.study_from_frames(beta, beta * 0 + 0.0101, beta * 0 + 1e-9, n=20_000)
    refusal("p_disagrees", tg.mendelian_randomisation, study, outcomes=["y"])


def test_another_ancestrys_panel_stops_the_job(tmp_path):
    frame = make.variants(30)
    panel = make.bed_panel(tmp_path, frame.assign(eaf=frame["eaf"] + 0.12))
    x = make.trait(frame, HITS)
    assert confirmed("other_ancestry", x, x.assign(beta=x["beta"] / 2), panel) == (0.5, 6)


def test_alleles_are_taken_on_trust_only_where_the_user_aligned_them(tmp_path, exposure, outcome):
    panel = make.ld_panel(tmp_path, np.eye(6), list(exposure["variant"]))
    assert confirmed("alleles_assumed", exposure, outcome, panel) == (0.5, 6)

    beta = pd.DataFrame({"x": exposure["beta"], "y": outcome["beta"]}).set_index(
        exposure["variant"]
    )
    study = tg.study_from_frames(beta, beta * 0 + 0.01, n=20_000, variants=exposure)

    assert answer(tg.mendelian_randomisation(study, panel, outcomes=["y"], resamples=0)) == (0.5, 6)
    bare = tg.study_from_frames(beta, beta * 0 + 0.01, n=20_000)
    genotypes = make.bed_panel(tmp_path, exposure)
    refusal("alleles_assumed", tg.mendelian_randomisation, bare, genotypes, outcomes=["y"])


def test_a_frequency_that_may_be_the_minor_alleles_turns_no_palindrome(exposure, outcome):
    x = exposure.assign(other_allele=list("GGGGGT"), eaf=[0.2, 0.3, 0.1, 0.25, 0.15, 0.8])
    y = x.assign(beta=outcome["beta"], eaf=np.minimum(x["eaf"], 1 - x["eaf"]))
    assert answer(analyse(x, y)) == (0.5, 5)


def test_a_disease_keeps_its_cases(exposure, outcome):
    disease = outcome.drop(columns="n").assign(ncase=4_000, ncontrol=16_000)
    assert analyse(exposure, disease).prepared.cases == {"y": 4_000}


def on_two_builds(frame):
    """As UKB-PPP has it: the position on GRCh38, and that on GRCh37 in the ID."""
    name = frame["chrom"] + ":" + frame["pos"].astype(str) + ":G:A:imp:v1"
    return frame.assign(variant=name, pos=frame["pos"] + 64_620)


def test_either_position_of_a_variant_matches(tmp_path, exposure, outcome):
    newer = outcome.assign(pos=outcome["pos"] + 64_620)
    for x, y in [
        (on_two_builds(exposure), outcome),
        (on_two_builds(exposure), newer),
        (exposure, on_two_builds(outcome)),
    ]:
        assert answer(analyse(x, y)) == (0.5, 6)
    panel = make.bed_panel(tmp_path, exposure)
    assert answer(analyse(on_two_builds(exposure), on_two_builds(outcome), panel)) == (0.5, 6)


def test_every_rsid_of_a_cell_matches(tmp_path, exposure, outcome):
    def merged(frame):
        return frame.assign(variant=frame["variant"] + "00," + frame["variant"])

    x, y = (frame.drop(columns=["chrom", "pos"]) for frame in (exposure, outcome))
    assert answer(analyse(merged(x), y)) == answer(analyse(x, merged(y))) == (0.5, 6)
    assert answer(analyse(merged(x), y, make.bed_panel(tmp_path, exposure))) == (0.5, 6)


def test_ld_counts_the_first_allele_of_its_labels(exposure, outcome):
    x, y = (frame[:2].assign(pos=[1_000, 2_000]) for frame in (exposure, outcome))

    def error(labels, correlation):
        ld = pd.DataFrame([[1, correlation], [correlation, 1]], labels, labels)
        result = analyse(x, y, tg.read_panel(ld, n=500), prepare={"clump_r2": 0.5})
        return next(row.se for row in result.estimates if row.method == "ivw")

    same = error(["rs0_A_G", "rs1_A_G"], -0.6)
    assert error(["rs0_A_G", "rs1_G_A"], 0.6) == pytest.approx(same)
    assert error(["rs0_A_G", "rs1_A_G"], 0.6) < 0.7 * same
