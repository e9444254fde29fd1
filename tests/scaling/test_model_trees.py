import numpy as np
import pytest

import cartwheel as cw
from cartwheel.errors import CartwheelError
from tests.scaling.tables import awkward_frame, cut, evenly, losing_a_worker
from tests.tree.tables import friedman, splits_of


@pytest.mark.parametrize("places", [(), (0, 700, 700, 701, 2_960)], ids=["whole", "uneven"])
def test_any_partitioning_gives_the_local_tree(client, places):
    X, y, weight = awkward_frame(3_000)
    y = y + 2 * X["smooth"].abs()
    on_dask, local = (
        cw.ModelTree().fit(*table) for table in ([cut(part, *places) for part in (X, y, weight)], (X, y, weight))
    )
    assert splits_of(on_dask) == splits_of(local) and local.get_n_leaves() > 1
    np.testing.assert_allclose(on_dask.predict(cut(X, *places)).compute(), local.predict(X), atol=1e-6)


def test_a_larger_tree_is_as_good_as_the_local_one():
    (X, y), test = friedman(40_000), friedman(10_000, seed=1)
    ours, local = (cw.ModelTree().fit(rows, y).score(*test) for rows in (evenly(X, 3), X))
    assert ours == pytest.approx(local, abs=0.001)


def test_a_killed_worker_changes_nothing(client):
    X, y = (evenly(part, 3) for part in friedman(3_000))
    tree = cw.ModelTree(max_depth=3)
    undisturbed = tree.fit(X, y).to_dict()
    with losing_a_worker(client, "Growing", at_report=3):
        assert tree.fit(X, y).to_dict() == undisturbed


def test_the_classic_search_says_that_it_needs_the_rows():
    X, y = friedman(100)
    with pytest.raises(CartwheelError, match="needs all rows in this process"):
        cw.ModelTree.textbook().fit(evenly(X, 2), y)
