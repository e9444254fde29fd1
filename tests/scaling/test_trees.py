import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import cartwheel as cw
from cartwheel.data.distributed.runners import OnThreads
from cartwheel.errors import CartwheelError
from cartwheel.tree.cart import binned, distributed
from tests.scaling.tables import assert_same_tree, awkward_frame, cut, evenly, losing_a_worker
from tests.tree.tables import friedman, splits_of

CUTS = [(), (0, 700, 700, 701, 2_960), tuple(range(100, 3_000, 100))]


@pytest.mark.parametrize("places", CUTS, ids=["whole", "uneven", "many"])
@pytest.mark.parametrize(
    ("tree", "class_count"),
    [
        (cw.RegressionTree(max_bins=16, pruning=None), 0),
        (cw.ClassificationTree(max_bins=16, max_leaf_nodes=12, class_weight="balanced", pruning=None), 3),
    ],
    ids=["deep", "capped"],
)
def test_any_partitioning_gives_the_local_tree(client, tree, class_count, places):
    table = awkward_frame(3_000, class_count)
    parameters = tree.get_params()
    assert_same_tree(type(tree)(**parameters).fit(*(cut(part, *places) for part in table)), tree.fit(*table))


def test_pruning_on_workers_chooses_the_local_size(client):
    X, y, weight = awkward_frame(7_000)
    fitted = [
        cw.RegressionTree(max_bins=16, max_depth=3, min_samples_leaf=50).fit(*table)
        for table in ((evenly(X, 2), evenly(y, 3), weight), (X, y, weight))
    ]
    assert_same_tree(*fitted)
    np.testing.assert_allclose(*(tree.model_.path.cv_error for tree in fitted))


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"criterion": "entropy", "class_weight": {"class 1": 0}, "pruning": "1se"},
        {"max_leaf_nodes": 300, "min_samples_leaf": 2, "pruning": None},
        {"max_depth": 9, "split_point": "value", "categorical_features": ["tied"], "ccp_alpha": 1e-4},
    ],
)
def test_deep_trees_are_the_local_ones(parameters):
    X, y, _ = awkward_frame(6_000, 3)
    fitted = [cw.ClassificationTree(max_bins=24, **parameters).fit(*t) for t in ((evenly(X, 3), evenly(y, 3)), (X, y))]
    assert_same_tree(*fitted)
    assert fitted[0].classes_.tolist() == fitted[1].classes_.tolist()


def test_a_level_too_wide_for_one_pass_gives_the_same_tree(monkeypatch):
    X, y, _ = awkward_frame(2_000)
    local = cw.RegressionTree(max_bins=16, max_depth=5, pruning=None).fit(X, y)
    monkeypatch.setattr(binned, "_PASS_BYTES", 5_000)
    monkeypatch.setattr(binned, "_MOST_KEPT_BYTES", 5_000)
    assert_same_tree(cw.RegressionTree(**local.get_params()).fit(evenly(X, 2), y), local)


def test_a_killed_worker_changes_nothing(client):
    X, y, weight = (evenly(part, 4) for part in awkward_frame(4_000))
    tree = cw.RegressionTree(max_bins=16, pruning=None)
    undisturbed = tree.fit(X, y, weight).to_dict()
    with losing_a_worker(client, "Growing", at_report=4):
        assert tree.fit(X, y, weight).to_dict() == undisturbed


def hard_for_bins(seed, count=60_000):
    """A long tail and a rare step, which bins of equal counts blur."""
    random = np.random.default_rng(seed)
    X = np.column_stack([random.lognormal(size=count), random.random(count)])
    return X, np.minimum(X[:, 0], 25) + 20 * (X[:, 1] > 0.9871) + random.normal(size=count)


@pytest.mark.parametrize("parameters", [{}, {"max_leaf_nodes": 30, "pruning": None}])
@pytest.mark.parametrize("table", [lambda seed: friedman(60_000, seed=seed), hard_for_bins], ids=["smooth", "hard"])
def test_default_bins_are_as_good_as_the_exact_search(table, parameters):
    (X, y), test = table(0), table(1)
    ours, exact = (cw.RegressionTree(**parameters).fit(rows, y).score(*test) for rows in (evenly(X, 4), X))
    assert ours == pytest.approx(exact, abs=0.005)


def test_the_default_leaf_grows_with_a_huge_table(monkeypatch):
    monkeypatch.setattr(distributed, "MOST_LEAVES", 100)
    X, y = friedman(4_000)
    for parameters, least in (({}, 40), ({"min_samples_leaf": 7}, 7), ({"max_leaf_nodes": 100}, 5)):
        tree = cw.RegressionTree(pruning=None, **parameters).fit(evenly(X, 2), y)
        assert least <= tree.model_.tree.nodes["count"].min() < 2 * least


def test_what_the_client_gets_grows_with_depth_and_not_with_rows(monkeypatch):
    from dask.sizeof import sizeof

    received, fetch = [], OnThreads.values
    monkeypatch.setattr(OnThreads, "values", lambda *given: received.append(fetch(*given)) or received[-1])

    def traffic(row_count, depth):
        received.clear()
        X, y = friedman(row_count)
        cw.RegressionTree(max_depth=depth, max_bins=32, pruning=None).fit(evenly(X, 4), evenly(y, 4))
        return len(received), sum(map(sizeof, received))

    (shallow_trips, _), (trips, size), (more_trips, more_size) = (
        traffic(100_000, 2),
        traffic(100_000, 7),
        traffic(400_000, 7),
    )
    assert trips == more_trips == shallow_trips + 2 * 5
    assert more_size < 1.05 * size


def test_predictions_are_lazy_and_keep_the_partitions(client):
    X, y, _ = awkward_frame(500, 3)
    X.index += 1_000
    tree, seen = cw.ClassificationTree(max_depth=3).fit(X, y), cut(X.iloc[:, ::-1], 0, 120, 400)
    for method in (tree.predict, tree.apply, tree.predict_proba):
        lazy = method(seen)
        assert isinstance(lazy, dd.Series | dd.DataFrame)
        assert lazy.map_partitions(len).compute().tolist() == [0, 120, 280, 100]
        found = lazy.compute()
        assert found.index.equals(X.index)
        np.testing.assert_array_equal(found.to_numpy(), method(X))
    assert tree.predict_proba(seen).columns.tolist() == tree.classes_.tolist()
    used = X.columns[tree.feature_importances_.argmax()]
    with pytest.raises(CartwheelError, match=f"lacks the model's column '{used}'"):
        tree.predict(seen.drop(columns=used))


def test_an_array_gives_an_array():
    X, y = friedman(300)
    tree = cw.ClassificationTree(max_depth=3).fit(X, y > 14)
    for method in (tree.predict, tree.predict_proba):
        lazy = method(da.from_array(X, chunks=((100, 0, 200), 4)))
        assert lazy.chunks[0] == (100, 0, 200) and lazy.dtype == method(X).dtype
        np.testing.assert_array_equal(lazy.compute(), method(X))


def test_a_bad_value_is_told_when_its_partition_is_predicted():
    table = pd.DataFrame({"x": np.arange(10.0)})
    tree = cw.RegressionTree().fit(table, table["x"])
    for rows in (table, table.to_numpy()):
        lazy = tree.predict(evenly(rows + np.where(rows == 7, np.inf, 0), 2))
        with pytest.raises(CartwheelError, match="infinite value in partition 2, row 3 "):
            lazy.compute()


def test_pruning_on_held_out_partitions():
    X, y, weight = awkward_frame(2_000, 3)
    tree = cw.ClassificationTree(pruning=None, class_weight="balanced").fit(X[::2], y[::2])
    held_out = X[1::2], y[1::2], weight[1::2]
    assert tree.prune(*(evenly(part, 3) for part in held_out)).rules() == tree.prune(*held_out).rules() != tree.rules()


@pytest.mark.parametrize(
    ("tree", "class_count"), [(cw.RegressionTree(), 0), (cw.ClassificationTree(class_weight="balanced"), 3)]
)
def test_the_score_is_summed_over_partitions(tree, class_count):
    table = awkward_frame(600, class_count)
    assert tree.fit(*table).score(*(evenly(part, 3) for part in table)) == pytest.approx(tree.score(*table))


def test_a_small_table_gets_the_exact_tree_by_default():
    X, y, _ = awkward_frame(1_500)
    on_dask, local = (cw.RegressionTree(pruning=None).fit(rows, y) for rows in (evenly(X, 3), X))
    assert splits_of(on_dask) == splits_of(local)
