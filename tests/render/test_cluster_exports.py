"""k-means as SQL and ONNX, in the real engines, against `predict`."""

import numpy as np
import polars as pl
import pytest

import cartwheel as cw
from tests.render.engines import ENGINES, assert_same, run_onnx
from tests.render.tables import strangers

each_engine = pytest.mark.parametrize("engine", ENGINES)


@each_engine
@pytest.mark.parametrize("scale", [True, False])
def test_every_kind_of_column_gap_and_level(engine, scale, training):
    assert_same(engine, cw.KMeans(7, scale=scale).fit(training[0]), pl.concat([training[0], strangers()]))


@each_engine
def test_a_tie_goes_to_the_first_centre_even_far_from_the_origin(engine):
    X = pl.DataFrame({"x": 1.7e9 + np.repeat([0, 2, 4], 5)})
    assert_same(engine, cw.KMeans(3).fit(X), pl.DataFrame({"x": 1.7e9 + np.arange(-2, 12) / 2}))


@each_engine
@pytest.mark.parametrize(("width", "k"), [(2, 1), (2, 200), (1100, 2)])
def test_more_centres_or_columns_than_an_expression_holds(engine, width, k):
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(k * 2 + 10, width)))
    assert_same(engine, cw.KMeans(k, refine=False).fit(X), X.cast(pl.Float32))  # or a row outgrows PostgreSQL


def test_onnx_gives_the_distances(clusters):
    np.testing.assert_allclose(run_onnx(clusters.to_onnx(), strangers())[1], clusters.transform(strangers()), rtol=1e-9)
