"""The estimators among scikit-learn's tools, and in threads and forks."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter

import grimp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.ensemble import BaggingRegressor
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cartwheel as cw
from cartwheel.errors import import_extra
from tests.tree.tables import friedman

TREES = [cw.RegressionTree(), cw.ClassificationTree(), cw.ModelTree(), cw.LogisticTree()]
every_estimator = pytest.mark.parametrize("estimator", [*TREES, cw.KMeans(3), cw.KernelKMeans(3)], ids=repr)
every_regressor = pytest.mark.parametrize("kind", [cw.RegressionTree, cw.ModelTree])


def expected_failures(estimator):
    reason = "Limits on leaves, folds and the evidence for a split all count rows, so copies are not weights."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [*TREES, cw.ModelTree(criterion="poisson"), cw.RegressionTree(criterion="gamma")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def problem(estimator, row_count=400):
    X, y = friedman(row_count)
    return X, y > 14 if is_classifier(estimator) else y


def predictions(estimator, X, y):
    return clone(estimator).fit(X, y).predict(X)


@every_estimator
def test_pipeline_and_pickle(estimator):
    X, y = problem(estimator)
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X, y)
    expected = predictions(estimator, StandardScaler().fit_transform(X), y)
    assert (pickle.loads(pickle.dumps(pipeline)).predict(X) == expected).all()


@every_estimator
def test_grid_search_in_processes(estimator):
    name = "n_clusters" if hasattr(estimator, "n_clusters") else "max_leaf_nodes"
    searches = [GridSearchCV(estimator, {name: [2, 6]}, cv=2, n_jobs=jobs).fit(*problem(estimator)) for jobs in (1, 2)]
    scores = [search.cv_results_["mean_test_score"] for search in searches]
    np.testing.assert_allclose(*scores, equal_nan=False)
    assert scores[0][0] != scores[0][1]


@every_regressor
def test_bagging_helps(kind):
    (X, y), test = friedman(500), friedman(2_000, seed=1)
    assert BaggingRegressor(kind(), 10, random_state=0).fit(X, y).score(*test) > kind().fit(X, y).score(*test)


@every_regressor
def test_partial_dependence_on_a_table_with_text(kind):
    table = pd.DataFrame({"x": np.linspace(0, 1, 400), "city": ["a", "b"] * 200})
    tree = kind().fit(table, 10 * table["x"] + 3 * (table["city"] == "b"))
    [by_city] = partial_dependence(tree, table, ["city"], categorical_features=["city"])["average"]
    assert by_city[1] - by_city[0] == pytest.approx(3, abs=0.3)


@every_estimator
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forks_get_the_same_result(estimator):
    X, y = problem(estimator, 2_000 if isinstance(estimator, cw.KernelKMeans) else 40_000)
    estimator = clone(estimator).set_params(n_jobs=2)
    expected = predictions(estimator, X, y)
    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(lambda _: predictions(estimator, X, y), range(2)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results.append(pool.apply_async(predictions, (estimator, X, y)).get(timeout=120))
    assert all((result == expected).all() for result in results)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("other", [pl.Float64, pl.Int64, pl.Int32, pl.String])
def test_a_fork_can_use_a_polars_table_though_polars_own_threads_are_gone(other):
    X, y = problem(cw.RegressionTree(), 2_000)
    table = pl.DataFrame(X).with_columns(pl.nth(0).round().cast(other))
    table.to_numpy()
    expected = predictions(cw.RegressionTree(), table, y)
    results = multiprocessing.get_context("fork").Queue()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: results.put(predictions(cw.RegressionTree(), table, y)), daemon=True
    )
    child.start()
    assert (results.get(timeout=60) == expected).all()


def test_the_command_line_imports_no_heavy_library_that_it_does_not_need(examples):
    code = "import sys; from cartwheel.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, "fit", examples / "concrete.csv"], text=True).split()
    assert "polars" in modules
    assert not {"sklearn", "pandas", "matplotlib", "dask"} & set(modules)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(cw.CartwheelError, match=r'pip install "\.\[onnx\]"'):
        import_extra("onnx", "onnx")


def test_a_second_process_loads_kernels_without_the_compiler(examples):
    code = "import sys; from cartwheel.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "fit", examples / "penguins.csv", "--target", "species"]
    subprocess.run(command, check=True, capture_output=True)
    assert "numba.np.linalg" not in subprocess.check_output(command, text=True).split()


def test_no_imports_form_a_circle():
    """Imports inside functions and under TYPE_CHECKING count. A circle raises CycleError, which names it."""
    graph = grimp.build_graph("cartwheel", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("cartwheel.estimators.cart") < order.index("cartwheel")
