"""Pictures and exports as scikit-learn's users make them."""

import io

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.sparse import csr_array
from sklearn import tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.metrics import PredictionErrorDisplay
from sklearn.pipeline import Pipeline, make_pipeline


def png(ax):
    ax.figure.savefig(buffer := io.BytesIO(), format="png", dpi=150)
    return buffer.getvalue()


def new_axes(size=(6.8, 4.4), layout="constrained"):
    return FigureCanvasAgg(Figure(size, layout=layout)).figure.add_subplot()


def tree_picture(model, max_depth):
    tree.plot_tree(model, max_depth=max_depth, filled=True, ax=(ax := new_axes((15, 8), None)))
    return png(ax)


def predictions_picture(model, X, y):
    ax = new_axes()
    PredictionErrorDisplay.from_estimator(model, X, y, kind="actual_vs_predicted", subsample=None, ax=ax)
    return png(ax)


def fit_picture(model, X, y):
    ax, grid = new_axes(), np.linspace(X.min(), X.max(), 500)[:, None]
    ax.plot(X[:, 0], y, ".", markersize=1)
    ax.plot(grid, model.predict(grid))
    return png(ax)


def clusters_picture(model, X):
    ax = new_axes()
    ax.scatter(*PCA(2).fit_transform(X).T, 1, model.predict(X))
    return png(ax)


def dot(model):
    return tree.export_graphviz(model, filled=True)


def onnx(model, X):
    from skl2onnx import to_onnx

    return to_onnx(model, X[:1].astype(np.float32))


def onnx_by_column(model, names):
    """With one input a column, as ours has. In double precision, onnxruntime refuses its tree."""
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    joining = make_column_transformer(("passthrough", list(range(len(names))))).fit(np.zeros((1, len(names))))
    inputs = [(name, FloatTensorType([None, 1])) for name in names]
    return convert_sklearn(make_pipeline(joining, model), initial_types=inputs)


def rules(model):
    return tree.export_text(model[-1] if isinstance(model, Pipeline) else model, max_depth=10_000)


def contributions(model, X):
    """Each column's part in each prediction, from the rows' paths. It gives no rules and no ranges."""
    nodes = model.tree_
    splits = np.flatnonzero(nodes.children_left >= 0)
    parents, children = np.tile(splits, 2), np.append(nodes.children_left[splits], nodes.children_right[splits])
    changes = nodes.value[children, 0, 0] - nodes.value[parents, 0, 0]
    by_node = csr_array((changes, (children, nodes.feature[parents])), (nodes.node_count, X.shape[1]))
    return (model.decision_path(X) @ by_node).toarray()
