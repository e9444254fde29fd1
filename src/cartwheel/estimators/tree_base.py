"""What the tree estimators share."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sklearn.exceptions import DataConversionWarning

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.exposure import as_rates
from cartwheel.data.targets import target_name
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.estimators.base import Estimator
from cartwheel.estimators.exporting import Exports
from cartwheel.estimators.plotting import TreePlots
from cartwheel.evaluation.node_errors import pruned_on
from cartwheel.evaluation.scores import Scores, scores_on
from cartwheel.files.atomic import PathLike
from cartwheel.fitting.refitting import refit_tree
from cartwheel.fitting.trees import TreeFit, fit_tree
from cartwheel.fitting.wild_rows import wild_row_notes
from cartwheel.notes import Guess
from cartwheel.render.exports import to_dot
from cartwheel.render.text.rules import rules
from cartwheel.render.words import PrintableText
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeKind, TreeSettings
from cartwheel.tree.training import Training, prepare, prepare_again

if TYPE_CHECKING:
    import polars as pl


@dataclass(kw_only=True, repr=False, eq=False)
class TreeEstimator(TreePlots, Exports, Estimator[TreeModel]):
    """The parameters of every tree.

    max_depth, max_leaf_nodes: caps on the size. Under `max_leaf_nodes` the best split is always taken next.
    min_samples_leaf, min_samples_split: the least rows in a leaf and in a node that is split, or a share of all rows.
    min_gain: the least drop in total error that a split must bring.
    max_bins: search only between so many bins of each column, where None tries every distinct value.
    split_point: "midpoint" puts a threshold between two values, and "value" on the lower one.
    pruning: "auto" takes the size that does best on held-out rows, "1se" the smallest size within one
        standard error of that, and None the tree as grown.
    ccp_alpha: if above 0, prune at this price per leaf instead.
    monotonic_cst: 1 or -1 for each column that the prediction may only rise or fall with, as {"income": -1}. For
        two classes, that is the probability of the second.
    categorical_features: columns of numbers to treat as levels, by name, position or mask.
    random_state: seeds the folds. n_jobs: threads; None is all cores. The tree does not depend on it.
    """

    _kind: ClassVar[TreeKind]

    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: float | None = None
    min_samples_split: float = 2
    min_gain: float = 0.0
    max_bins: int | None = None
    split_point: str = "midpoint"
    pruning: str | None = "auto"
    ccp_alpha: float = 0.0
    categorical_features: Any = None
    monotonic_cst: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow and prune a tree. `X` may hold numbers, text, booleans, dates and missing values."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any, exposure: Any = None) -> Self:
        settings = TreeSettings(self._kind, **self._setting_values())
        if type(y).__module__ == "numpy" and y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. It is read as one."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        training = prepare(X, *as_rates(y, sample_weight, exposure), settings, Threads(self.n_jobs))
        if exposure is not None:
            training = replace(training, exposure=target_name(exposure) or "exposure")
        return self._adopt_fit(fit_tree(training, settings), training, stacklevel=4)

    def refit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """A new estimator with the same splits, and all other numbers fitted to these rows."""
        training = prepare_again(self._model, X, *self._rates(y, sample_weight, exposure), Threads(self.n_jobs))
        return copy(self)._adopt_fit(refit_tree(self._model, training), training, stacklevel=3)

    def _adopt_fit(self, fit: TreeFit, training: Training, stacklevel: int) -> Self:
        fences = [fence for fence in fit.fences if fence.has_effect]
        self._notes = [*wild_row_notes(training, training.blocks, fences), *fit.notes]
        self.notes_ = [note.for_python() for note in self._notes]
        for note in self._notes:
            if isinstance(note, Guess):
                warnings.warn(note.for_python(), stacklevel=stacklevel)
        return self._adopt(fit.model)

    def predict(self, X: Any) -> Array:
        """The predictions, of shape (n_rows,). A table's columns are matched by name."""
        return self._model.predict(X, self.n_jobs)

    def apply(self, X: Any) -> Integers:
        """The leaf that each row reaches, of shape (n_rows,), numbered as in `leaves()`."""
        return self._model.apply(X, self.n_jobs)

    def prune(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        n_leaves: int | None = None,
        nodes: Iterable[int] | None = None,
    ) -> Self:
        """A new estimator: the subtree that does best on held-out rows, or the one with `n_leaves` leaves.

        Or the tree in which `nodes`, numbered as the tree view numbers them, are leaves.
        """
        if sum(given is not None for given in (X, n_leaves, nodes)) != 1:
            raise CartwheelError(
                "prune takes either held-out rows, as prune(X, y), or a size, as prune(n_leaves=8), "
                "or branches, as prune(nodes=[5, 6])."
            )
        model = self._model
        if nodes is not None:
            return copy(self)._adopt(model.collapsing(nodes))
        if n_leaves is not None:
            return copy(self)._adopt(model.pruned_to(n_leaves))
        return copy(self)._adopt(
            pruned_on(model, model.blocks_of(X, *self._rates(y, sample_weight, exposure), self.n_jobs))
        )

    def rules(self, max_leaves: int | None = None, max_depth: int | None = None) -> str:
        """The tree as text: all of it or, under a limit, its top."""
        return PrintableText(rules(self._model, max_leaves, max_depth))

    def to_dot(self, max_leaves: int | None = None, max_depth: int | None = None) -> str:
        """The tree in Graphviz's DOT language: all of it or, under a limit, its top."""
        return to_dot(self._model, max_leaves, max_depth)

    def leaves(self) -> "pl.DataFrame":
        """A table of the leaves, with the conditions, size, prediction and training error of each."""
        from cartwheel.render.text.tables import leaf_table

        return leaf_table(self._model)

    def explain(self, X: Any, *, positive: Any = None) -> "pl.DataFrame":
        """For each row, its path and each column's contribution, which add up from `baseline` to the prediction.

        For classes, they follow the class `positive`, or else the model's positive class, or else the predicted one.
        Under a link, they add up to the log of the prediction or of the odds.
        """
        from cartwheel.render.text.tables import explanation_table

        return explanation_table(self._model, X, self.n_jobs, positive)

    def report(self, path: PathLike, X: Any = None, y: Any = None, *, exposure: Any = None) -> None:
        """Write one offline HTML page: a summary, the tree, its leaves and plots, and scores on `X` and `y`.

        If those are the training rows, the scores come from cross-validation.
        """
        from cartwheel.workflows.reporting import report_on_rows

        report_on_rows(self._model, X, y, self.n_jobs, getattr(self, "_notes", ()), exposure).save(path)

    def get_n_leaves(self) -> int:
        return len(self._model.tree.leaves)

    def get_depth(self) -> int:
        return self._model.tree.depth

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the error that the tree removes, of shape (n_features,)."""
        return self._model.importances

    @property
    def pruning_path_(self) -> "pl.DataFrame":
        """The size, price and errors of each subtree that cost-complexity pruning can give."""
        from cartwheel.render.text.tables import path_table

        return path_table(self._model)

    def _rates(self, y: Any, sample_weight: Any, exposure: Any) -> tuple[Any, Any]:
        if exposure is not None and self._model.loss.predicts_classes:
            raise CartwheelError("An exposure is for counts and amounts, and this tree predicts classes.")
        return as_rates(y, sample_weight, exposure)

    def _scores(self, X: Any, y: Any, sample_weight: Any, *names: str) -> Scores:
        """scikit-learn's own `score` would read targets differently, and gather a Dask table."""
        model = self._model
        return scores_on(model, (model, model.blocks_of(X, y, sample_weight, self.n_jobs)), names=names)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """What a notebook shows: the fitted tree, or else the parameters."""
        if "model_" not in vars(self):
            return super()._repr_mimebundle_(**options)
        from cartwheel.render.report.page import notebook_html

        return {"text/plain": self.rules(max_leaves=20), "text/html": notebook_html(self.model_)}

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def __str__(self) -> str:
        return str(self.rules()) if "model_" in vars(self) else repr(self)
