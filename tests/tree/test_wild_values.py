"""A few wild values decide nothing, while a real heavy tail keeps its mean."""

import json

import dask.array as da
import numpy as np
import polars as pl
import pytest

import cartwheel as cw

pytestmark = pytest.mark.filterwarnings("ignore:.*far beyond")
TREES = [cw.ModelTree, cw.RegressionTree]
TABLES = [
    *(f"regression/{name}" for name in ("ames", "auto", "car_prices", "carseats", "college", "concrete")),
    *(f"regression/{name}" for name in ("deliveries", "diamonds", "hitters", "sacramento", "txhousing", "wage")),
    *(f"amounts/{name}.poisson" for name in ("boat_trips", "car_claims", "doctor_visits", "office_visits")),
    *(f"amounts/{name}" for name in ("car_costs.tweedie", "medical_spend.tweedie")),
    *(f"amounts/{name}.gamma" for name in ("injury_costs", "weekly_wages")),
]


def least_squares():
    return cw.ModelTree(split_features=(), pruning=None, ridge=0, drop_terms=False, extrapolation=None)


def out_of_fold_error(tree, X, y, spoil=lambda X, y, random: (X, y)):
    folds, errors = np.random.RandomState(0).permutation(len(y)) % 5, np.empty(len(y))
    for fold in range(5):
        tree.fit(*spoil(X.filter(folds != fold), y[folds != fold], np.random.default_rng(fold)))
        errors[folds == fold] = tree.predict(X.filter(folds == fold)) - y[folds == fold]
    return np.sqrt(np.mean(errors**2))


def multiplied(factor, count=3):
    def spoil(X, y, random):
        y[random.choice(np.flatnonzero(y), count, replace=False)] *= factor
        return X, y

    return spoil


def split_off_target(table):
    return table[:, :-1], table[:, -1].cast(pl.Float64).to_numpy()


@pytest.fixture(scope="module")
def concrete(examples):
    return split_off_target(cw.read_table(examples / "concrete.csv"))


@pytest.mark.parametrize("name", TABLES)
def test_real_tables_withstand_wild_targets_and_match_their_baseline(shared, name):
    X, y = split_off_target(pl.read_csv(shared / f"{name}.csv", infer_schema_length=None))
    clean = out_of_fold_error(cw.ModelTree(), X, y)
    assert out_of_fold_error(cw.ModelTree(), X, y, multiplied(10_000)) < 1.15 * clean
    assert clean < 1.05 * out_of_fold_error(least_squares(), X, y)


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize(("factor", "count"), [(10, 3), (-100, 1), (10_000, 3), (10_000, 12)])
def test_mistyped_targets_do_not_spoil_ordinary_rows(concrete, tree, factor, count):
    spoilt = out_of_fold_error(tree(), *concrete, multiplied(factor, count))
    assert spoilt < 1.15 * out_of_fold_error(tree(), *concrete)


def test_mistyped_inputs_do_not_spoil_ordinary_rows(concrete):
    def spoil(X, y, random):
        return X.with_columns(X["cement"].clone().scatter(random.choice(len(y), 2), 99_999)), y

    assert out_of_fold_error(cw.ModelTree(), *concrete, spoil) < 1.05 * out_of_fold_error(cw.ModelTree(), *concrete)


@pytest.mark.parametrize("tree", TREES)
def test_the_fit_is_that_without_the_row_and_a_note_names_it(concrete, tree):
    X, y = concrete[0], concrete[1].copy()
    y[700] = 99_999
    weight, others = np.arange(len(y)) > 9, np.arange(len(y)) != 700
    with pytest.warns(UserWarning, match="Left out row 701, where 'y' lies far beyond"):
        fitted = tree().fit(X, y, weight)
    assert len(fitted.notes_) == 1
    assert str(fitted) == str(tree().fit(X.filter(others), y[others], weight[others]))


def test_workers_leave_out_the_same_row(concrete):
    X, y = concrete[0].to_numpy(), concrete[1].copy()
    y[700] = 99_999
    spread = cw.ModelTree().fit(da.from_array(X, (300, -1)), da.from_array(y, 300))
    assert spread.notes_ == cw.ModelTree().fit(X, y).notes_ != []
    assert spread.leaves()["rows"].sum() == len(y) - 1


@pytest.mark.parametrize("options", [[], ["--all-rows"], ["--kind", "regression"]])
def test_the_command_names_the_lines_and_scores_the_rest(cartwheel, examples, options):
    table = pl.read_csv(examples / "concrete.csv", infer_schema_length=None).with_row_index()
    training, held_out = cw.hold_out(table, "compressive_strength")
    wild = sorted([training["index"][5], held_out["index"][5]])
    table.drop("index").with_columns(table[:, -1].scatter(wild, 99_999)).write_csv("wild.csv")
    code, output, notes = cartwheel("fit", "wild.csv", "--json", *options)
    assert code == 0
    assert f"Left out line {wild[0] + 2}, line {wild[1] + 2}, where 'compressive_strength'" in notes
    scores = json.loads(output)["scores"]
    assert scores["tree"]["r2"] > 0.75 > scores["linear regression"]["r2"] > 0.5


def test_one_wild_rating_among_many_levels():
    random = np.random.default_rng(0)
    X = pl.DataFrame({"seller": random.integers(0, 1_500, 4_000).astype(str), "x": random.random(4_000)})
    y = random.integers(3, 6, 4_000).astype(float)
    y[7] = 6e8
    assert np.abs(cw.ModelTree().fit(X, y).predict(X) - 4).max() < 0.3


@pytest.mark.parametrize("tree", [cw.RegressionTree(pruning=None), cw.RegressionTree.textbook(), least_squares()])
def test_exact_algorithms_take_every_row(concrete, tree):
    X, y = concrete[0], concrete[1].copy()
    y[700] = 99_999
    assert tree.fit(X, y).predict(X).mean() == pytest.approx(y.mean())
    assert tree.notes_ == []


@pytest.mark.parametrize("tree", TREES)
def test_a_few_far_values_that_a_column_explains_are_a_real_group(tree):
    random = np.random.default_rng(0)
    X = pl.DataFrame({"area": random.random(1_000), "kind": ["castle"] * 8 + ["flat"] * 992})
    y = X["area"].to_numpy() + random.normal(0, 0.1, 1_000) + 5_000 * (np.arange(1_000) < 8)
    assert tree().fit(X, y).predict(X[:1]) == pytest.approx(5_000, abs=5)


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("tail", ["lognormal", "pareto", "rare claims"])
def test_a_real_heavy_tail_keeps_its_mean(tree, tail):
    for random in map(np.random.default_rng, range(5)):
        X = random.normal(size=(5_000, 3))
        noise = random.pareto(2, 5_000) if tail == "pareto" else random.lognormal(0, 1.5, 5_000)
        y = np.exp(0.3 * X[:, 0]) * noise * (random.random(5_000) < 0.03 if tail == "rare claims" else 1)
        assert tree().fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.05)


def test_heavy_tailed_spending_is_never_clearly_worse_than_least_squares():
    for random in map(np.random.default_rng, range(8)):
        X = np.column_stack([random.normal(size=(20_000, 5)), random.random((20_000, 5)) < 0.2])
        mean = np.exp(0.3 * X[:, 0] + 0.2 * X[:, 1] + 0.4 * X[:, 5])
        y = mean * random.lognormal(0, 1.7, 20_000) * (random.random(20_000) < 0.78)
        trees = cw.ModelTree(), least_squares()
        ours, baseline = (tree.fit(X[:16_000], y[:16_000]).score(X[16_000:], y[16_000:]) for tree in trees)
        assert ours > baseline - 0.01


def test_a_few_dear_models_among_many_levels_do_not_stop_growth(shared):
    table = pl.read_csv(shared / "published" / "used_cars.csv", infer_schema_length=None)
    X, y = table.drop("selling_price"), table["selling_price"].cast(pl.Float64).to_numpy()
    forced = cw.ModelTree(max_leaf_nodes=8, pruning=None)
    assert out_of_fold_error(cw.ModelTree(), X, y) < out_of_fold_error(forced, X, y)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_noise_earns_no_coefficient(dtype):
    for random in map(np.random.default_rng, range(30)):
        x, price = random.random((2, 400)).astype(dtype)
        discount = random.choice(np.array([0.1, 0.2, 0.3, np.nextafter(dtype(0.3), dtype(1))], dtype), 400)
        ratio = (price + 1) * dtype(1.19) / (price + 1)
        y = np.where(discount > 0.25, 10 - 3 * x, 3 * x) + random.normal(0, 0.3, 400)
        for tree in cw.ModelTree(), cw.ModelTree.textbook(5, 30):
            tree.fit(np.column_stack([discount, x, ratio]), y)
            assert np.abs(tree.to_dict()["terms"]["coefficient"]).max() < 100
            assert tree.predict([[0.29, 0, 1.2]]) == pytest.approx(10, abs=0.5) or tree.split_point == "value"


@pytest.mark.parametrize(
    ("shape", "note"), [("levels", "Only the 400 commonest levels"), ("columns", "no node of under 32 rows")]
)
def test_a_limit_that_a_model_tree_meets_is_noted(shape, note):
    random = np.random.default_rng(0)
    X = random.normal(size=(2_000, 510)) if shape == "columns" else {"shop": (np.arange(2_000) % 500).astype(str)}
    assert any(note in text for text in cw.ModelTree(max_depth=1).fit(X, random.normal(size=2_000)).notes_)
