"""Pictures and exports as scikit-learn's users make them."""

import io

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn import tree
from sklearn.decomposition import PCA
from sklearn.metrics import PredictionErrorDisplay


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
