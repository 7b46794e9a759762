"""A stored dataset answers as a plain filter of its files' rows would."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.files import Files, refusal
from traitgraph.io.options import TableOptions
from traitgraph.io.source import Source
from traitgraph.io.text import compression
from traitgraph.store.dataset import open_dataset
from traitgraph.store.parts import share_part
from traitgraph.store.sumstats_ingest import join_tables, read_tables, store_table
from traitgraph.store.tables import pages, part_writer, sorting
from traitgraph.store.tables.keys import name_keys, position_keys, sample_keys
from traitgraph.tails import neg_log10_p_from_z

VARIANTS = 6000
ALLELES = "effect_allele", "other_allele"
TRAITS = ("whole", "patchy", "a", "b", "c", "unplaced")


def simulated_variants(random):
    """With names of every kind, indels, contigs, and several variants at some positions."""
    pos = random.permutation(10**6)[:VARIANTS] + 1
    chrom = random.choice(["1", "2", "X", "KI270"], VARIANTS)
    pos[1::10], chrom[1::10] = pos[::10], chrom[::10]
    names = (
        "rs{0}",
        "rs0{0}",
        "{2}:{1}:A:G:imp:v1",
        "probe" * 12 + "_{0}",
        "é{0}x",
        "rs99{0}0000000",
    )
    return pl.DataFrame(
        {
            "variant": [names[i % 6].format(i, pos[i], chrom[i]) for i in range(VARIANTS)],
            "chrom": chrom,
            "pos": pos,
            "effect_allele": ["AT" * (1 + i % 23) if i % 10 == 1 else "A" for i in range(VARIANTS)],
            "other_allele": "G",
        }
    ).unique("variant", keep="none", maintain_order=True)


def with_statistics(variants, trait, random):
    count = len(variants)
    swap = pl.Series(random.random(count) < 0.3)
    z = random.standard_normal(count) * 1.5
    return variants.with_columns(
        trait=pl.lit(trait),
        effect_allele=variants["other_allele"].zip_with(swap, variants["effect_allele"]),
        other_allele=variants["effect_allele"].zip_with(swap, variants["other_allele"]),
        beta=z / 50,
        se=0.02,
        neg_log10_p=neg_log10_p_from_z(z),
        eaf=pl.Series(np.where(z > 3, np.nan, random.random(count)), nan_to_null=True),
    ).with_columns(pl.col(pl.Float64).round_sig_figs(6))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Files that share most variants, some unsorted and one long, in many runs and blocks."""
    random = np.random.default_rng(1)
    variants = simulated_variants(random)
    whole = with_statistics(variants[:5700].sort("chrom", "pos"), "whole", random)
    patchy = with_statistics(variants.sample(fraction=0.9, shuffle=True, seed=1), "patchy", random)
    long = pl.concat(with_statistics(variants, trait, random) for trait in "abc")
    long = long.sample(fraction=0.95, shuffle=True, seed=2)
    named = variants[:900].filter(~pl.col("variant").str.contains(":"))
    unplaced = with_statistics(named, "unplaced", random).drop("chrom", "pos")
    files = Files(tmp_path_factory.mktemp("stored"))
    tables = [whole, patchy, pl.concat([long, long[:50]]), unplaced]
    folder, moved = files.fresh(), files.fresh()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compression, "BLOCK_BYTES", 1)
        patch.setattr(sorting, "RUN_BYTES", 200_000)
        patch.setattr(pages, "_BLOCK_ROWS", 1500)
        patch.setattr(part_writer, "FEWEST_SAMPLED", 5000)
        read_tables([(files.source(table.write_csv()), TableOptions()) for table in tables], folder)
    shutil.move(folder, moved)
    rows = pl.concat([whole, patchy, long, unplaced], how="diagonal")
    # As the file's text is parsed.
    return open_dataset(moved), pl.read_csv(rows.write_csv().encode(), schema=rows.schema)


def assert_same(found, expected):
    assert len(expected)
    assert_frame_equal(
        found.select(expected.columns), expected, check_row_order=False, check_exact=True
    )


@pytest.mark.parametrize("trait", TRAITS)
def test_rows_are_paged_in_the_files_order(stored, trait):
    dataset, rows = stored
    expected = rows.filter(trait=trait).drop("trait")
    assert dataset.row_count(trait) == len(expected)
    assert dataset.has_positions(trait) == (trait != "unplaced")
    for offset in (0, len(expected) - 150):
        page = [
            row.model_dump(include=set(expected.columns))
            for row in dataset.rows(trait, 200, offset)
        ]
        assert page == expected[offset : offset + 200].to_dicts()
    assert dataset.rows(trait, 100, 10**30) == []
    assert dataset.report.rows_dropped == {"duplicate": 50}


@pytest.mark.parametrize("threshold", [0, 1, 3, 4.5])
def test_strong(stored, threshold):
    dataset, rows = stored
    expected = rows.filter(pl.col("trait") != "b", pl.col("neg_log10_p") >= threshold)
    assert_same(dataset.strong([trait for trait in TRAITS if trait != "b"], threshold), expected)


@pytest.mark.parametrize("chrom", ["2", "KI270"])
def test_region(stored, chrom):
    dataset, rows = stored
    start, end = rows.filter(chrom=chrom)["pos"].sort()[[100, 900]]
    found = dataset.region(TRAITS, chrom, start, end)
    assert_same(found, rows.filter(pl.col("pos").is_between(start, end), chrom=chrom))
    assert all(own["pos"].is_sorted() for own in found.partition_by("trait"))
    assert_same(dataset.region(["b"], chrom, -5, 10**12), rows.filter(chrom=chrom, trait="b"))
    assert dataset.region(TRAITS, "7", start, end).is_empty()


@pytest.mark.parametrize(
    "columns", [["chrom", "pos"], ["variant"], ["variant", "chrom", "pos", *ALLELES]]
)
@pytest.mark.parametrize("shift", [0, 7])
def test_look_up_gives_every_row_at_the_variants_positions(stored, columns, shift):
    dataset, rows = stored
    wanted = rows.filter(trait="a")[:600]
    asked = wanted.with_columns(pl.col("pos") + shift).select(columns)
    found = dataset.look_up(TRAITS, asked)
    key = ["variant"] if "variant" in columns else columns
    assert_same(found.join(asked, key, "semi"), rows.join(asked, key, "semi"))
    assert found.select("trait", "variant").is_unique().all()
    assert len(found) < 1.3 * len(TRAITS) * len(wanted)


def test_z_scores_count_the_allele_that_is_asked_for(stored):
    dataset, rows = stored
    site = ["chrom", "pos", *ALLELES]
    asked = rows.filter(trait="a")[:700].select(site).with_row_index()
    asked = asked.with_columns(other_allele=pl.when(pl.col("index") >= 9).then("other_allele"))
    turned = rows.rename(dict(zip(ALLELES, ALLELES[::-1], strict=True))).with_columns(
        -pl.col("beta")
    )
    either = pl.concat([rows, turned], how="diagonal").with_columns(z=pl.col("beta") / pl.col("se"))
    for trait, found in zip(TRAITS, dataset.z_scores(TRAITS, asked), strict=True):
        expected = asked.join(either.filter(trait=trait), site, "left").sort("index")["z"]
        np.testing.assert_allclose(found, expected.to_numpy(), rtol=1e-12)
        assert (expected.count() > 500) == (trait != "unplaced")


def test_look_up_of_nothing(stored):
    dataset, rows = stored
    absent = pl.DataFrame({"chrom": ["7"], "pos": [rows["pos"][900]], "variant": ["rs4"]})
    assert dataset.look_up(TRAITS, absent).is_empty()
    assert dataset.look_up(TRAITS, absent.clear()).is_empty()
    assert dataset.look_up([], rows[:1]).schema == dataset.look_up(["whole"], rows[:1]).schema


@pytest.mark.parametrize(("by", "fraction"), [("position", 0.03), ("position", 0.2), ("name", 0.2)])
def test_thinning_keeps_the_same_variants_of_every_trait(stored, by, fraction):
    dataset, rows = stored
    placed = rows.drop_nulls("pos")
    found = dataset.thinned(TRAITS[:-1], fraction, by)
    assert len(found) == pytest.approx(fraction * len(placed), rel=0.25)
    if by == "position":
        assert_same(found, placed.join(found, ["chrom", "pos"], "semi"))
    else:
        chosen = name_keys(placed["variant"]) < fraction * 2**32
        assert_same(found.join(placed.filter(chosen), "variant", "semi"), placed.filter(chosen))
    assert set(dataset.thinned(["a"], fraction / 2, by)["variant"]) < set(found["variant"])


def test_thinning_can_keep_all(stored):
    dataset, rows = stored
    assert_same(dataset.thinned(TRAITS, 1, "name"), rows)
    assert_same(dataset.thinned(TRAITS, 1), rows.drop_nulls("pos"))


def test_rows_are_found_by_their_other_names_and_positions(tmp_path):
    header = "rsid\tID\tCHROM\tPOS\teffect_allele\tother_allele\tbeta\tse\n"
    rows = (
        f"rs{k},rs{k + 500}\t1:{k + 7000}:A:G\t1\t{k}\tG\tA\t0.1\t0.2\n" for k in range(100, 130)
    )
    dataset = Files(tmp_path).table(header + "".join(rows))
    for asked in ({"variant": ["rs605"]}, {"chrom": ["1"], "pos": [7105]}):
        found = dataset.look_up(dataset.traits, pl.DataFrame(asked))
        assert found["variant", "other_names", "pos", "other_pos"].rows() == [
            ("rs105", "rs605", 105, 7105)
        ]


def test_an_insertion_and_a_deletion_that_are_spelt_alike_stay_two(tmp_path):
    header = "SNP\tCHR\tBP\tEA\tNEA\tBETA\tSE\n"
    dataset = Files(tmp_path).table(header + "rs1\t1\t5\tA\tAT\t0.1\t1\nrs1\t1\t5\tAT\tA\t0.2\t1\n")
    assert [(row.effect_allele, row.beta) for row in dataset.rows()] == [("A", 0.1), ("AT", 0.2)]


def test_files_stored_at_once_share_one_list_and_outlive_their_dataset(tmp_path):
    random, files = np.random.default_rng(2), Files(tmp_path)
    variants, first, second = simulated_variants(random), files.fresh(), files.fresh()
    tables = [with_statistics(variants, trait, random) for trait in "abc"]
    sources = [files.source(table.write_csv()) for table in tables]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda k: store_table(sources[k], TableOptions(), first / str(k)), range(3)))
    join_tables(first, ["0", "1", "2"])
    assert len(list((first / "variants").iterdir())) == 1

    for part in "12":
        share_part(first / part, second / part)
    join_tables(second, ["1", "2"])
    assert (first / "1" / "manifest.json").samefile(second / "1" / "manifest.json")
    shutil.rmtree(first)
    found = open_dataset(second).strong(["b", "c"], 0)
    assert_frame_equal(
        found.select(tables[1].columns), pl.concat(tables[1:]), check_row_order=False
    )


def test_every_bad_file_is_named(tmp_path):
    files, table = Files(tmp_path), "SNP\tEA\tNEA\tBETA\tSE\nrs1\tA\tG\t{}\t1\n"
    tables = [(files.source(table.format(beta), f"{beta}.tsv"), TableOptions()) for beta in "x1y"]
    error = refusal("not_a_number", read_tables, tables, files.fresh())
    assert [(at.pointer, at.file) for at in error.places] == [
        ("/files/0", "x.tsv"),
        ("/files/2", "y.tsv"),
    ]


def test_keys_never_change():
    """Stored tables hold them, so other values would need a new version of the stored form."""
    names = pl.Series(["rs1", "1:12345:ACGT:A"])
    assert name_keys(names).tolist() == [770449270, 3433846865]
    assert name_keys(names[:1]).tolist() == [770449270]
    keys = position_keys(pl.Series(["1", "X", "KI270"]), pl.Series([5, 10**9, 1]))
    assert (keys >> 32).tolist() == [1, 23, 2894072]
    assert (sample_keys(keys[:2]) >> 32).tolist() == [3457128280 >> 5, 2797284821 >> 5]


@pytest.mark.parametrize(("version", "fix"), [(1, "traitgraph migrate"), (99, "Upgrade")])
def test_another_stored_version_is_refused(tmp_path, version, fix):
    (tmp_path / "manifest.json").write_text(f'{{"version": {version}}}')
    assert fix in refusal("stored_version", open_dataset, tmp_path).detail


def test_nothing_is_stored_where_a_disk_is_not_mounted(tmp_path):
    (file := tmp_path / "a.tsv").write_text("SNP\tEA\tNEA\tBETA\tSE\nrs1\tA\tG\t0.1\t0.01\n")
    with pytest.raises(FileNotFoundError):
        store_table(Source(file, file.name), TableOptions(), tmp_path / "disk" / "dataset" / "0")
    assert list(tmp_path.iterdir()) == [file]
