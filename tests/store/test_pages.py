"""The pieces of the stored form, against plain NumPy."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitgraph.store.tables import decimals, labels, pages, sorting
from traitgraph.store.tables.batches import chosen, joined
from traitgraph.store.tables.pages import PagedTable, PageWriter


@given(st.integers(0, 10**6), st.integers(1, 3000), st.integers(1, 56), st.integers(0, 56))
def test_a_paged_table_gives_back_the_rows_asked_for(tmp_path_factory, seed, count, key_bits, bits):
    random, path = np.random.default_rng(seed), tmp_path_factory.mktemp("pages") / "table"
    rows = {
        "key": np.sort(random.integers(0, 2**key_bits, count)),
        "stepped": random.integers(0, 1000, count) * 300 - 7,
        "wide": random.integers(0, 2**bits, count),
        "same": np.full(count, 5),
        "row": np.arange(count),
    }
    with ThreadPoolExecutor(1) as pool, mock.patch.object(pages, "_FEWEST_BLOCK_ROWS", 100):
        writer, cut = PageWriter(path, pool), random.integers(count)
        for some in (chosen(rows, slice(cut)), chosen(rows, slice(cut, None))):
            writer.add(some["key"], {name: some[name] for name in ("stepped", "wide", "same")})
        writer.finish()
    table = PagedTable(path)

    def assert_rows(found, which):
        np.testing.assert_equal(found, chosen(rows, which) if which.any() else None)

    bounds = np.unique(
        np.append(random.choice(rows["key"], 20), random.integers(0, 2**key_bits, 6))
    )
    lowest, highest = bounds[: len(bounds) // 2 * 2].reshape(-1, 2).T
    keys = rows["key"][:, None]
    assert_rows(table.between(lowest, highest), ((keys >= lowest) & (keys <= highest)).any(axis=1))
    assert_rows(table.at(bounds), np.isin(rows["key"], bounds))
    taken = random.random(count) < 0.01
    assert_rows(table.take(np.flatnonzero(taken)), taken)
    whole = [table.between(*np.array([some]).T) for some in table.key_ranges()]
    np.testing.assert_equal(joined(whole), rows)


def through_decimals(values):
    return decimals.decode(decimals.encode({"x": np.array(values)}), ["x"])["x"]


@given(st.lists(st.tuples(st.integers(-9_999_999, 9_999_999), st.integers(-15, 15)), min_size=1))
def test_numbers_of_seven_digits_come_back_exactly(written):
    values = [float(f"{digits}e{exponent}") for digits, exponent in written]
    assert through_decimals(values).tolist() == values


@given(st.floats(1e-230, 1e230), st.sampled_from([1, -1]))
def test_other_numbers_keep_seven_digits(size, sign):
    assert through_decimals([sign * size])[0] == pytest.approx(sign * size, rel=5.1e-7, abs=0)


def test_numbers_at_the_edges():
    found = through_decimals([np.nan, 0, np.inf, 0.99999999, 1e-320, -1e300])
    np.testing.assert_allclose(found, [np.nan, 0, np.nan, 1, 1e-230, -1e230])


@pytest.mark.parametrize("spread", [0, 5, 10**9])
def test_the_sorter_keeps_rows_of_one_key_together(tmp_path, monkeypatch, spread):
    monkeypatch.setattr(sorting, "RUN_BYTES", 4000)
    keys = np.arange(5000) // 3 + np.random.default_rng(0).integers(0, spread + 1, 5000)
    with ThreadPoolExecutor(2) as pool:
        sorter = sorting.Sorter(tmp_path, pool)
        for start in range(0, 5000, 100):
            sorter.add({"key": keys[start : start + 100], "row": np.arange(start, start + 100)})
        batches = list(sorter.batches())
    assert len(batches) > 5
    assert sum(len(set(batch["key"])) for batch in batches) == len(set(keys))
    found = joined(batches)
    assert found["key"].tolist() == sorted(keys) == keys[found["row"]].tolist()
    assert sorted(found["row"]) == list(range(5000))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "odd",
    [
        "1:7:A:G",
        "1:007:A:G",
        "1:+77:A:G",
        "1:77 :A",
        "1:9999999999:A",
        "é:123:A",
        "1:123",
        "::",
        "rs1x",
    ],
)
def test_an_odd_name_among_positions_comes_back_as_it_was(tmp_path, odd):
    names = ["1:1234:A:G:imp:v1", odd, "X:4294967295:AT:A"]
    nothing = pl.DataFrame(schema=labels.SCHEMA).clear(3)
    places = np.zeros(3, np.uint32)
    rows = nothing.with_columns(variant=pl.Series(names), pos=places, other_pos=places)
    fields = labels.append(*labels.encode(rows), tmp_path / "labels")
    assert fields["number"][[0, 2]].tolist() == [1234, 2**32 - 1]
    shown = labels.decode([labels.load(fields, places, tmp_path / "labels")])
    assert shown["variant"].to_list() == names
