"""The main job: fit a tree, and score it beside a baseline on rows that it has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Mask
from cartwheel.data.schema import NO_NOTATION, Notation
from cartwheel.data.targets import class_codes, class_target, numeric_target, row_weights
from cartwheel.render.words import counted
from cartwheel.tree.fitting import fit_tree
from cartwheel.tree.linear.baseline import linear_regression
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeKind, TreeSettings
from cartwheel.workflows.scoring import Scores, class_scores, regression_scores

FOLDS = 5
LEAST_ROWS_TO_SPARE = 100
MOST_HELD_OUT = 50_000


class Labelled(NamedTuple):
    features: pl.DataFrame
    target: pl.Series
    weight: Floats | None = None

    def where(self, chosen: Mask) -> "Labelled":
        weight = None if self.weight is None else self.weight[chosen]
        return Labelled(self.features.filter(chosen), self.target.filter(chosen), weight)


@dataclass(frozen=True)
class FitResult:
    model: TreeModel
    grown: TreeModel  # before pruning
    training: Labelled
    held_out: Labelled | None  # None where the scores come from cross-validation
    scores: dict[str, Scores]  # of "tree", then of each baseline
    scored_on: str
    twins: tuple[tuple[TreeModel, Mask], ...] = ()  # of cross-validation: each unpruned tree, and the rows it left out


def default_kind(target: pl.Series) -> TreeKind:
    return "model" if target.dtype.is_numeric() else "classification"


def fit_table(
    table: Labelled,
    settings: TreeSettings,
    test: Labelled | None = None,
    all_rows: bool = False,
    n_jobs: int | None = None,
    notation: Notation = NO_NOTATION,
) -> FitResult:
    """Without a test table, a fifth of the rows is held out, unless `all_rows` or a small table forbids it.

    `notation` is that of the file that the table was read from.
    """
    classes, truth = encoded_target(table.target, settings.classifies)
    if (weight := row_weights(table.weight, len(truth))) is not None:
        table, truth = table.where(weight > 0), truth[weight > 0]
    folds = fold_numbers(truth, settings)
    scored_on = "" if test is None else counted(len(test.target), "test row")
    if test is None and not all_rows and len(truth) >= LEAST_ROWS_TO_SPARE:
        table, test = table.where(folds != 0), table.where(folds == 0)
        scored_on = f"{len(test.target):,} held-out rows, which played no part in growing or pruning this tree"
    with progress.stage("Fitting", 0, 1 if test else 1 / (FOLDS + 1)):
        model, grown = fit_tree(table.features, table.target, settings, table.weight, n_jobs)
    schema = replace(model.schema, notation=notation)
    model, grown = replace(model, schema=schema), replace(grown, schema=schema)
    if test is not None:
        return FitResult(model, grown, table, test, score_beside_baselines(model, table, test, n_jobs), scored_on)

    predicted: dict[str, Floats] = {}
    twins = []
    scored = folds < FOLDS if len(truth) > 1 else np.zeros(1, bool)
    for fold in np.unique(folds[scored]):
        rest = table.where(folds != fold)
        with progress.stage("Scoring", (fold + 1) / (FOLDS + 1), (fold + 2) / (FOLDS + 1)):
            twin, grown_twin = fit_tree(rest.features, rest.target, settings, rest.weight, n_jobs)
        twins.append((grown_twin, folds == fold))
        for name, values in _predictions(twin, rest, table.features.filter(folds == fold), classes, n_jobs):
            predicted.setdefault(name, np.empty(len(truth)))[folds == fold] = values
    measure, weight = class_scores if settings.classifies else regression_scores, table.where(scored).weight
    scores = {name: measure(truth[scored], values[scored], weight) for name, values in predicted.items()}
    scored_on = f"{counted(int(scored.sum()), 'row')}, each predicted by a tree grown and pruned without it"
    return FitResult(model, grown, table, None, scores, scored_on, tuple(twins))


def score_tree(model: TreeModel, table: Labelled, n_jobs: int | None = None) -> Scores:
    return _score(model, table, _encoded(model.predict(table.features, n_jobs), model.classes))


def score_beside_baselines(
    model: TreeModel, training: Labelled, test: Labelled, n_jobs: int | None = None
) -> dict[str, Scores]:
    predictions = _predictions(model, training, test.features, model.classes, n_jobs)
    return {name: _score(model, test, values) for name, values in predictions}


def encoded_target(target: pl.Series, classifies: bool) -> tuple[Array | None, Floats]:
    return class_target(target, len(target)) if classifies else (None, numeric_target(target, len(target)))


def fold_numbers(truth: Floats, settings: TreeSettings) -> Array:
    """Rows dealt at random into folds, class by class. A large table has more than five, to keep each small."""
    order = np.random.default_rng(settings.random_state).permutation(len(truth))
    if settings.classifies:
        order = order[np.argsort(truth[order].astype(np.int16), kind="stable")]
    folds = np.empty(len(truth), np.int64)
    folds[order] = np.arange(len(truth)) % max(FOLDS, len(truth) // MOST_HELD_OUT)
    if settings.classifies:  # a class's only row stays in training
        codes = truth.astype(np.intp)
        folds[(np.bincount(codes)[codes] == 1) & (folds == 0) & (len(truth) >= LEAST_ROWS_TO_SPARE)] = 1
    return folds


def _predictions(
    model: TreeModel, training: Labelled, features: pl.DataFrame, classes: Array | None, n_jobs: int | None
) -> Iterator[tuple[str, Floats]]:
    """The tree's, then each baseline's, as numbers or as places in `classes`."""
    yield "tree", _encoded(model.predict(features, n_jobs), classes)
    truth = _encoded(training.target, classes)
    if classes is None:
        settings = linear_regression(model.schema, len(truth))
        settings = replace(settings, categorical_features=model.settings.categorical_features)
        linear = fit_tree(training.features, training.target, settings, training.weight, n_jobs).model
        yield "linear regression", linear.predict(features, n_jobs)
        yield "mean", np.full(len(features), np.average(truth, weights=training.weight))
    else:
        commonest = np.bincount(truth.astype(np.intp), training.weight).argmax()
        yield "commonest class", np.full(len(features), float(commonest))


def _encoded(values: Array | pl.Series, classes: Array | None) -> Floats:
    return numeric_target(values, len(values)) if classes is None else class_codes(values, classes, len(values))


def _score(model: TreeModel, table: Labelled, predicted: Floats) -> Scores:
    measure = regression_scores if model.classes is None else class_scores
    return measure(_encoded(table.target, model.classes), predicted, table.weight)
