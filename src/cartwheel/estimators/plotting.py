"""The estimators' plots. Matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

from cartwheel.data.blocks import Rows
from cartwheel.data.encoding import encode
from cartwheel.data.exposure import as_rates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class _Plots:
    if TYPE_CHECKING:

        @property
        def _model(self) -> Any: ...

    def _draw(self, name: str, *data: Any, **options: Any) -> Any:
        from cartwheel.render import plots

        return plots.shown(getattr(plots, name)(self._model, *data, **options), options.get("ax"))


class TreePlots(_Plots):
    """Each plot draws on `ax`, or on a new figure, and returns the axes."""

    def plot(self, *, max_leaves: int | None = None, max_depth: int | None = None, ax: "Axes | None" = None) -> "Axes":
        """The tree. A large one is cut to its strongest splits, and says so."""
        return self._draw("plot_tree", max_leaves=max_leaves, max_depth=max_depth, ax=ax)

    def plot_fit(self, X: Any, y: Any, column: str | int | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """The rows along one column (by default the most important), with the tree's steps or line segments."""
        return self._draw("plot_fit", self._model.rows_of(X, y), column, ax=ax)

    def plot_partition(self, X: Any, y: Any = None, columns: Any = None, *, ax: "Axes | None" = None) -> "Axes":
        """The regions into which the tree cuts two columns (by default the most important), under the rows."""
        rows = Rows(encode(X, self._model.schema), None, None) if y is None else self._model.rows_of(X, y)
        return self._draw("plot_partition", rows, columns, ax=ax)

    def plot_predictions(self, X: Any, y: Any, *, ax: "Axes | None" = None) -> "Axes":
        """Predicted against actual values. For classes, the confusion matrix."""
        return self._draw("plot_predictions", self._model.rows_of(X, y), ax=ax)

    def plot_gains(self, X: Any, y: Any, *, exposure: Any = None, ax: "Axes | None" = None) -> "Axes":
        """How much of the positive class, or of the total, is found among the rows with the highest predictions."""
        return self._draw("plot_gains", self._model.rows_of(X, *as_rates(y, None, exposure)), ax=ax)

    def plot_calibration(self, X: Any, y: Any, *, exposure: Any = None, ax: "Axes | None" = None) -> "Axes":
        """Actual against expected, in ten groups of rows from the lowest predictions to the highest."""
        return self._draw("plot_calibration", self._model.rows_of(X, *as_rates(y, None, exposure)), ax=ax)

    def plot_pruning(self, *, ax: "Axes | None" = None) -> "Axes":
        """The error of each size of tree, with this tree's size marked."""
        return self._draw("plot_pruning", ax=ax)

    def plot_importances(self, *, max_columns: int = 15, ax: "Axes | None" = None) -> "Axes":
        """The columns that remove the most error."""
        return self._draw("plot_importances", max_columns=max_columns, ax=ax)


class ClusterPlots(_Plots):
    """Each plot draws on `ax`, or on a new figure, and returns the axes."""

    def plot(self, X: Any = None, labels: Any = None, *, columns: Any = None, ax: Any = None) -> "Axes | Figure":
        """The rows and centres, on two `columns` or on principal components. `X` defaults to a training sample.

        True `labels` add a second panel: `ax` is then a pair, and the figure is returned.
        """
        return self._draw("plot_clusters", X, labels, columns=columns, ax=ax)

    def plot_centers(self, *, columns: Any = None, clusters: Any = None, ax: "Axes | None" = None) -> "Axes":
        """A radar chart of the centres: by default, of the largest clusters on the columns that part them most."""
        return self._draw("plot_centers", columns=columns, clusters=clusters, ax=ax)

    def plot_silhouette(self, X: Any, *, ax: "Axes | None" = None) -> "Axes":
        """Each row's silhouette, sorted within its cluster."""
        return self._draw("plot_silhouette", X, ax=ax)
