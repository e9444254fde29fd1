"""An ONNX graph works through its rows a block at a time."""

import numpy as np
import pytest

from cartwheel.render.exports import onnx_graph
from tests.render.engines import assert_same, run_onnx


@pytest.mark.parametrize("row_count", [1, 7, 8, 21, 200])
def test_blocks_join_up(trees, clusters, training, monkeypatch, row_count):
    monkeypatch.setattr(onnx_graph, "_MOST_BLOCK", 7)
    monkeypatch.setattr(onnx_graph, "_MOST_BLOCKS", 9)
    rows = training[0].head(row_count)
    for model in (*trees.values(), clusters):
        assert_same("onnx", model, rows)
    np.testing.assert_allclose(run_onnx(clusters.to_onnx(), rows)[1], clusters.transform(rows), rtol=1e-9)


def test_no_rows_give_no_predictions(trees, clusters, training):
    for model in (*trees.values(), clusters):
        assert run_onnx(model.to_onnx(), training[0].head(0))[0].shape == (0,)
