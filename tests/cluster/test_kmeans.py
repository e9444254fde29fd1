import json
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import cartwheel as cw
from tests.cluster import naive

B = naive.blobs()
SETS = "s1 s2 s3 s4 a1 a2 a3 d31 r15 unbalance hepta tetra twodiamonds".split()  # noqa: SIM905


@pytest.mark.parametrize("name", SETS)
def test_reaches_the_best_known_inertia(shared, name):
    best = json.loads((shared / "reference/best_inertia.json").read_text())[name]
    X, _ = naive.labelled(shared, name)
    assert max(cw.KMeans(best["k"], random_state=seed).fit(X).inertia_ for seed in range(5)) <= best["inertia"] * 1.002


@pytest.mark.parametrize("seed", range(5))
def test_iris(shared, seed):
    model = cw.KMeans(3, random_state=seed).fit(cw.read_table(shared / "classification/iris.csv")[:, :4])
    assert model.inertia_ == pytest.approx(78.851441, abs=1e-6)
    assert np.bincount(model.labels_).tolist() == [62, 50, 38]


def test_a_large_offset_changes_nothing():
    near, far = cw.KMeans(3).fit(B), cw.KMeans(3).fit(B + 1.7e9)
    np.testing.assert_array_equal(far.labels_, near.labels_)
    np.testing.assert_array_equal(far.predict(B + 1.7e9), far.labels_)
    assert cw.silhouette_score(B + 1.7e9, far.labels_) == pytest.approx(cw.silhouette_score(B, near.labels_), abs=1e-7)


@pytest.mark.parametrize("copies", [10, 20_000])
@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(10.0).reshape(5, 2)])
def test_says_when_too_few_distinct_rows_exist(copies, init):
    with pytest.warns(ConvergenceWarning, match="Only 3 distinct rows exist"):
        model = cw.KMeans(5, init=init).fit(np.tile([[0.1, 0.7], [1.3, 0.2], [5.0, 5.1]], (copies, 1)))
    assert (len(model.cluster_centers_), model.inertia_) == (3, 0)


def test_a_row_of_weight_zero_is_as_if_absent():
    X = np.array([[0.0], [1], [10], [11], [1000]])
    model, without = cw.KMeans(3).fit(X, sample_weight=[1, 1, 1, 1, 0]), cw.KMeans(3).fit(X[:4])
    assert model.inertia_ == without.inertia_ == 0.5
    np.testing.assert_array_equal(model.labels_, without.predict(X))


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kernel", ["linear", "neighbors", "rbf", "poly"])
def test_a_few_rows_with_extreme_weights(kernel):
    rng = np.random.default_rng(0)
    for turn in range(60):
        X = rng.normal(size=(3 + turn % 4, 2)).round(turn % 3)
        weight = rng.permutation([10.0 ** rng.choice([0, 19]), *10.0 ** rng.choice([-300, -150, -20, 0], len(X) - 1)])
        model = cw.KernelKMeans("auto" if turn % 5 else 2, kernel=kernel, scale=turn > 30).fit(X, sample_weight=weight)
        assert np.isfinite(model.inertia_)
        np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_the_sample_of_a_large_table_keeps_tiny_far_clusters():
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    X[[5, 77_777, 199_999]] += [[3000, 0], [0, 3000], [3000, 0]]
    model = cw.KMeans(3).fit(X)
    assert np.bincount(model.labels_).tolist() == [199_997, 2, 1]
    assert [(cluster.precision, cluster.recall) for cluster in model.profile()[1:]] == [(1, 1), (1, 1)]


@pytest.mark.parametrize("kind", [cw.KMeans, cw.KernelKMeans])
@pytest.mark.parametrize(
    ("X", "weight", "parameters", "cause"),
    [
        (np.empty((0, 2)), None, {}, "no rows"),
        (np.empty((5, 0)), None, {}, "no usable column"),
        (np.full((5, 2), np.nan), None, {}, "no usable column"),
        (np.vstack([B, [1, np.inf]]), None, {}, "'x1' has an infinite value in row 151"),
        (B, -np.ones(150), {}, "negative"),
        (B[:2], None, {}, "fewer rows than clusters"),
        (B * 1e200, None, {}, "squares overflow"),
        (B * 1e200, None, {"scale": True}, "squares overflow"),
        (B, None, {"n_clusters": 0}, "n_clusters"),
        (B, None, {"n_clusters": "many"}, "n_clusters"),
        (B, None, {"init": "best"}, "init"),
        (B, None, {"init": B[:4]}, "init has 4 centres"),
        (B, None, {"init": np.ones((3, 5))}, "init has 5 columns"),
        (B, None, {"init": np.full((3, 2), np.nan)}, "finite"),
        (B, None, {"scale": "no"}, "scale"),
    ],
)
def test_bad_input_is_named(kind, X, weight, parameters, cause):
    with pytest.raises(cw.CartwheelError, match=cause):
        kind(**{"n_clusters": 3} | parameters).fit(X, sample_weight=weight)


def test_values_whose_squares_vanish_are_not_taken_for_equal():
    with pytest.raises(cw.CartwheelError, match="squares vanish"):
        cw.KMeans(3).fit(B * 1e-170)


def test_predict_fills_gaps_and_refuses_infinity():
    model = cw.KMeans(3).fit(B)
    assert model.predict([[10, np.nan]]) == model.predict([[10, B[:, 1].mean()]])
    with pytest.raises(cw.CartwheelError, match="infinite value in row 2"):
        model.predict([[0, np.nan], [np.inf, 0]])


def test_transform_and_score_are_distances():
    X = np.random.default_rng(0).normal(size=(131, 5))
    model = cw.KMeans(11).fit(X)
    np.testing.assert_allclose(model.transform(X), cdist(X, model.cluster_centers_), rtol=1e-12)
    assert model.score(X) == pytest.approx(-model.inertia_)


def mixed_table():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=300)
    table = {
        "a:b": np.where(rng.random(300) < 0.1, np.nan, 1e6 + 50 * group + rng.normal(0, 5, 300)),
        "花瓣长度": [None if row % 17 == 0 else ["a,b", "<b>", "\x1b[2J"][code] for row, code in enumerate(group)],
        'it\'s "x"': rng.random(300) < 0.5,
        "day": [date(2020, 1, 1) + timedelta(int(days)) for days in 200 * group + rng.integers(30, size=300)],
        "same": np.full(300, 19.99),
    }
    return pl.DataFrame(table)


@pytest.mark.parametrize("scale", [False, True])
def test_text_and_gaps_follow_the_documented_rule(scale):
    table, weight = mixed_table(), np.random.default_rng(1).exponential(size=300)
    by_hand = []
    for column in table:
        levels = sorted(set(column) - {None}) if column.dtype == pl.String else [None]
        for level in levels:
            values = (column if level is None else column == level).to_physical().cast(float).to_numpy()
            known = ~np.isnan(values)
            mean = np.average(values[known], weights=weight[known])
            spread = np.average((values[known] - mean) ** 2, weights=weight[known]) ** 0.5
            spread = {pl.String: 1, pl.Boolean: 0.5**0.5}.get(column.dtype, spread if spread > 1e-9 else 1)
            by_hand.append((np.where(known, values, mean), spread if scale else 1))
    values, spreads = np.column_stack([values for values, _ in by_hand]), [spread for _, spread in by_hand]

    model = cw.KMeans(4, scale=scale, tol=0).fit(table, sample_weight=weight)
    distances = cdist(values / spreads, model.cluster_centers_ / spreads)
    np.testing.assert_allclose(model.transform(table), distances, rtol=1e-7)
    means = [np.average(values[model.labels_ == c], 0, weight[model.labels_ == c]) for c in range(4)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-7)


def test_columns_are_matched_by_name_and_unseen_levels_are_no_level():
    table = mixed_table()
    model = cw.KMeans(3, scale=True).fit(table)
    shuffled = table.with_columns(extra=1).select(pl.all().reverse()).select(["extra", *table.columns[::-1]])
    np.testing.assert_array_equal(model.predict(shuffled)[::-1], model.labels_)
    assert not model.model_.coordinates(table.with_columns(pl.lit("new").alias("花瓣长度")))[:, 1:4].any()
    with pytest.raises(cw.CartwheelError, match="'day'"):
        model.predict(table.drop("day"))


def test_a_column_of_many_levels_keeps_its_commonest():
    names = ["common"] * 500 + [f"rare {number}" for number in range(500)]
    model = cw.KMeans(2).fit({"name": names})
    assert model.center_names_.tolist() == ["name=common"]
    assert model.profile()[0].rule in ("name is common", "name is not common")


def test_profiles_are_true_of_the_rows(examples):
    table = cw.read_table(examples / "penguins.csv").select(pl.selectors.numeric()).drop_nulls()
    model = cw.KMeans(3, scale=True).fit(table)
    profile = model.profile()
    for cluster in profile:
        inside = model.labels_ == cluster.cluster
        picked = np.array([eval(cluster.rule, {}, row) for row in table.iter_rows(named=True)])
        assert cluster.size == inside.sum()
        assert (cluster.precision, cluster.recall) == pytest.approx((inside[picked].mean(), picked[inside].mean()))
        assert min(cluster.precision, cluster.recall) > 0.8
        assert cluster.centre == pytest.approx(table.filter(inside).mean().row(0, named=True))
        contrasts = {column.name: (column.filter(inside).mean() - column.mean()) / column.std(0) for column in table}
        assert cluster.traits[0].column == max(contrasts, key=lambda name: abs(contrasts[name]))
        assert cluster.traits[0].contrast == pytest.approx(contrasts[cluster.traits[0].column])
    assert "flipper_length_mm > 206" in str(profile)
    assert profile.table["size"].sum() == len(table)


def test_profiles_print_dates_as_dates_and_names_as_text():
    text = str(cw.KMeans(3, scale=True).fit(mixed_table().drop('it\'s "x"')))
    assert "day is early: 2020-01-" in text
    assert '花瓣长度 is "a,b" in' in text
    assert "\x1b" not in text
    assert "same" not in text


@pytest.mark.parametrize("kernel", [None, "neighbors", "rbf", "poly", "linear"])
def test_saving_and_pickling_keep_everything(tmp_path, kernel):
    table = mixed_table()
    model = (cw.KernelKMeans(3, kernel=kernel, scale=True) if kernel else cw.KMeans(3, scale=True)).fit(table)
    model.save(tmp_path / "model.json")
    for copy in (cw.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.get_params(), str(copy)) == (type(model), model.get_params(), str(model))
        assert copy.to_dict() == model.to_dict()
        np.testing.assert_array_equal(copy.predict(table), model.labels_)
        np.testing.assert_array_equal(copy.transform(table), model.transform(table))


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("axes", "feature", [0, 2]),
        ("axes", "level", [-1, 0]),
        ("axes", "spread", [1.0, 0.0]),
        ("clusters", "centre", [1.0]),
        ("clusters", "size", [50, 0, 50]),
        ("profiles", "rules", []),
        ("kernel", "label", [7] * 150),
        ("kernel", "n_neighbors", 151),
        ("kernel", "support", [0.0]),
    ],
)
def test_a_damaged_file_is_refused_for_its_fault(tmp_path, part, key, value):
    document = cw.KernelKMeans(3).fit(B).to_dict()
    document[part][key] = value
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(cw.CartwheelError, match=r"damaged or was edited: (?!its checksum)"):
        cw.load(tmp_path / "model.json")


def expected_failures(estimator):
    reason = "Seeds and neighbours are drawn from rows, so repeating a row is not quite weighting it."
    return {"check_sample_weight_equivalence_on_dense_data": reason} if isinstance(estimator, cw.KernelKMeans) else {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [cw.KMeans(), cw.KernelKMeans(), cw.KernelKMeans(kernel="rbf")], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_a_rule_names_only_the_levels_that_the_clusters_tell_apart():
    rng = np.random.default_rng(0)
    common = rng.random(3_000) < 0.5
    codes = np.where(common, rng.integers(3, size=3_000), 3 + rng.integers(2_000, size=3_000))
    table = pl.DataFrame({"shop": codes.astype(str), "noise": rng.normal(0, 0.01, 3_000)})
    model = cw.KMeans(4).fit(table)
    rules = {cluster.rule: cluster.precision * cluster.recall for cluster in model.profile()}
    assert rules == pytest.approx(dict.fromkeys(["shop is 0", "shop is 1", "shop is 2", "shop not in {0, 1, 2}"], 1))


def test_a_long_frame_gives_what_its_array_gives():
    X = np.random.default_rng(0).normal(size=(60_000, 3))
    model, table = cw.KMeans(5).fit(X[:500]), pl.DataFrame(X)
    assert (model.predict(table) == model.predict(X)).all()
    assert (model.transform(table) == model.transform(X)).all()
    assert model.score(table) == model.score(X)
    X[50_000, 1] = np.inf
    with pytest.raises(cw.CartwheelError, match="infinite value in row 50,001"):
        model.predict(pl.DataFrame(X))
