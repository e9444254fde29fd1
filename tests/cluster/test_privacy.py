"""Marker values are planted in a table, and sought in everything that can be written about its clusters."""

import json
import pickle
import re
from pathlib import Path

import dask.array as da
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import cartwheel as cw
from cartwheel.explorer.forms import Form
from cartwheel.explorer.sources import Sources, Start
from cartwheel.explorer.tabs import Tab
from cartwheel.kernels.tree.level_sets import new_scratch
from tests.cluster import naive
from tests.render.engines import ENGINES, assert_same

KERNELS = ["linear", "neighbors", "rbf", "poly"]
GROUP = np.arange(600) // 200


def customers(emails):
    """Every private text has MARK in it, and every number has digits of its own."""
    rng = np.random.default_rng(0)
    plan = np.array(["basic", "plus", "gold"], object)[GROUP]
    plan[[5, 6, 300]] = "MARK-typo", "MARK-typo", "MARK-note"
    return pl.DataFrame(
        {
            "spend": 100 + 20 * GROUP + rng.normal(size=600),
            "email": [f"MARK{number}@example.org" for number in emails],
            "visits": 50 + 9 * (GROUP == 1) + rng.normal(size=600),
            "plan": plan.tolist(),
        }
    )


EMAILS = {
    "unique": np.arange(600),
    "in runs": np.arange(600) // 10,
    "a few, unrelated": np.random.default_rng(1).integers(15, size=600),
}
TABLE = customers(EMAILS["in runs"])


def leaks(written, numbers):
    """The markers in some bytes, as text or as doubles."""
    values = np.ravel(numbers)
    found = re.findall(rb"MARK[\w-]*", written)
    printed = np.array(re.findall(rb"-?\d+\.\d{6,}(?:e-?\d+)?", written), float)
    stored = [np.frombuffer(written[start:], count=(len(written) - start) // 8) for start in range(8)]
    return found + values[np.isin(values, np.concatenate([printed, *stored]))].tolist()


def private_numbers(model, table):
    return np.c_[table["spend", "visits"].to_numpy(), model.model_.coordinates(table)[:, :2]]


def test_the_search_finds_what_is_there():
    numbers = TABLE["spend"].to_numpy()
    assert len(leaks(pickle.dumps(numbers), numbers)) == len(leaks(json.dumps([*numbers]).encode(), numbers)) == 600


@pytest.mark.parametrize("emails", EMAILS)
def test_k_means_shares_no_marker(emails, tmp_path):
    table = customers(EMAILS[emails])
    model = cw.KMeans("auto", k_max=4, scale=True).fit(table)
    assert adjusted_rand_score(GROUP, model.labels_) == 1
    assert model.center_names_.tolist() == ["spend", "visits", "plan=basic", "plan=gold", "plan=plus"]
    assert model.notes_[-1].endswith("unrelated to the other columns: 'email'.")
    model.save(tmp_path / "model.json")
    shared = [(tmp_path / "model.json").read_bytes(), model.to_onnx().SerializeToString(), model.to_sql().encode()]
    shared += [str(model).encode(), *map(pickle.dumps, (model, model.choice_, model.profile()))]
    assert not leaks(b" ".join(shared), private_numbers(model, table))
    np.testing.assert_array_equal(cw.load(tmp_path / "model.json").predict(table), model.labels_)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("columns", [TABLE.columns, TABLE.columns[:3]])
def test_exports_skip_a_column_that_is_not_used(engine, columns):
    assert_same(engine, cw.KMeans(3).fit(TABLE[columns]), TABLE[columns])


def test_a_column_that_is_not_used_is_plotted_only_when_asked_for():
    model = cw.KMeans(3).fit(TABLE[:, :3])
    assert model.plot(TABLE).get_ylabel() == "visits"
    assert "commonest of 60 levels" in model.plot(TABLE, columns=["spend", "email"]).get_ylabel()
    ticks = cw.KMeans(3).fit(TABLE).plot(TABLE, columns=["spend", "plan"]).get_yticklabels()
    assert [tick.get_text() for tick in ticks] == ["basic", "gold", "plus", "(others)"]
    pyplot.close("all")


def test_many_levels_that_follow_the_numbers_keep_their_indicators():
    table = TABLE.select("spend", region=pl.Series(np.arange(600) // 40).cast(str))
    assert len(cw.KMeans(3).fit(table).center_names_) == 16


def test_a_dropped_spelling_counts_in_the_fit_as_in_predict():
    table = pl.DataFrame({"word": ["a"] * 100 + ["b"] * 200 + [" a"]})
    model = cw.KMeans(2).fit(table)
    np.testing.assert_array_equal(model.predict(table), model.labels_)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("scale", "copies"), [(False, 1), (True, 5), (False, 20)])
def test_no_kernel_keeps_a_row(kernel, scale, copies):
    table = pl.concat([TABLE] + [TABLE.filter(~pl.col("plan").str.contains("MARK"))] * (copies - 1))
    model = cw.KernelKMeans(3, kernel=kernel, scale=scale).fit(table)
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    pickled = pickle.dumps(model)
    assert not leaks(pickled + json.dumps(model.to_dict()).encode(), private_numbers(model, TABLE))
    assert str(pickle.loads(pickled)) == str(model)


@pytest.mark.parametrize("kernel", KERNELS[1:])
@pytest.mark.parametrize("rows", [60, 11_000])
def test_no_kept_mean_is_nearly_a_row_even_a_stray_or_a_heavy_one(kernel, rows):
    X, weight = np.random.default_rng(0).normal(size=(rows, 6)), np.ones(rows)
    X[: rows // 2] += 10
    X[7, 0], weight[8] = 17, 1e4
    saved = cw.KernelKMeans(2, kernel=kernel).fit(X, sample_weight=weight).to_dict()
    assert cdist(np.reshape(saved["kernel"]["support"], (-1, 6)), X).min() > 0.05


@pytest.mark.parametrize("kernel", KERNELS)
def test_starting_rows_are_not_kept_and_a_copy_still_refits(kernel, tmp_path):
    X = naive.blobs()
    model = cw.KernelKMeans(3, kernel=kernel, init=X[[0, 50, 100]]).fit(X)
    model.save(tmp_path / "model.json")
    assert not leaks(pickle.dumps(model) + (tmp_path / "model.json").read_bytes(), X)
    np.testing.assert_array_equal(model.init, X[[0, 50, 100]])
    for copy in (cw.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)), clone(model)):
        np.testing.assert_array_equal(copy.fit(X).labels_, model.labels_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model.set_params(init=X[:3]))).init, X[:3])


def test_the_lazy_labels_of_a_dask_table_are_not_pickled():
    X = naive.blobs()
    model = cw.KMeans(3).fit(da.from_array(X, chunks=(50, 2)))
    pickled = pickle.dumps(model)
    assert not leaks(pickled, X)
    np.testing.assert_array_equal(pickle.loads(pickled).predict(X), model.labels_.compute())


def test_the_command_and_reports_list_no_label_that_names_rows(cartwheel):
    table = customers(EMAILS["unique"])
    table.write_csv("in.csv")
    code, out, err = cartwheel("cluster", "in.csv", "-k", 3, "--label", "email", "-o", "m.json", "--report", "r.html")
    assert code == 0
    (model := cw.load("m.json")).report("python.html", table[:25], table["email"][:25])
    written = b" ".join(Path(name).read_bytes() for name in ("m.json", "r.html", "python.html"))
    pictures = rb"base64,[\w+/=]+"
    assert not leaks(re.sub(pictures, b"", written) + (out + err).encode(), private_numbers(model, table))


@pytest.mark.parametrize("emails", ["unique", "in runs"])
def test_the_explorer_takes_no_default_label_that_names_rows(emails, tmp_path):
    table = customers(EMAILS[emails]).select("spend", "visits", "email")
    table.write_csv(path := tmp_path / "in.csv")
    start = Start(str(path))
    sources, fields = Sources(start), {"table": json.loads(json.dumps(start.as_fields())), "scale": True}
    tab = Tab(sources)
    try:
        assert tab.answer("clusters", Form(fields))["crossTable"] is None
        for what in ("model", "report", "sql", "svg", "python"):
            written = tab.take_away("clusters", Form(fields | {"what": what})).read_bytes()
            assert b"@example.org" not in written
    finally:
        sources.close()


def test_the_search_for_rules_has_room_for_hidden_levels_beside_missing_ones(monkeypatch):
    sizes = []

    def recording(*shape):
        sizes.append(len((scratch := new_scratch(*shape)).groups))
        return scratch

    monkeypatch.setattr("cartwheel.tree.cart.exact.new_scratch", recording)
    cities = ["Oslo"] * 40 + ["Rome"] * 40 + [None] * 40 + ["Lund", "Bern"] + [f"town {n}" for n in range(12)]
    table = pl.DataFrame({"city": cities, "size": np.arange(len(cities)) % 7})
    [column, _] = cw.KMeans(3).fit(table).to_dict()["columns"]
    assert column["levels"] == ["Oslo", "Rome"] and min(sizes) >= 4
