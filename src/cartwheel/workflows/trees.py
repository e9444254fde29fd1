"""The main job: fit a tree, and score it beside baselines on rows that it has not seen, here or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import polars as pl

from cartwheel import progress
from cartwheel.arrays import Floats, Mask
from cartwheel.data.blocks import Blocks, Rows, count_rows
from cartwheel.data.outliers import Fence, is_ordinary
from cartwheel.data.schema import NO_NOTATION, Notation
from cartwheel.data.targets import row_weights
from cartwheel.data.threads import Threads
from cartwheel.evaluation.baselines import Constant, generalised_linear, linear_regression
from cartwheel.evaluation.class_scores import ClassTotals, class_totals_on
from cartwheel.evaluation.holding_out import can_spare_rows, divisions, held_out_rows, scored_fold_count
from cartwheel.evaluation.predictors import Predictor
from cartwheel.evaluation.scores import Scores, scores_on
from cartwheel.fitting.trees import TreeFit, fit_tree
from cartwheel.fitting.wild_rows import counted_from_one, fences_for, wild_row_notes
from cartwheel.notes import Note
from cartwheel.tree.decisions import Decision
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training, class_totals, prepare
from cartwheel.workflows.suiting import suits_logistic, trial_sample

HELD_OUT = "{rows:,} held-out rows, which played no part in growing or pruning this tree"
TEST = "{rows:,} test row{s}"
# Logistic regression takes many passes, and gains next to nothing from more rows than these.
_MOST_BASELINE_ROWS, _MOST_BASELINE_CELLS = 100_000, 2_000_000
_FOLDS = "{rows:,} row{s}, each predicted by a tree grown and pruned without it"


class Labelled(NamedTuple):
    features: pl.DataFrame
    target: pl.Series
    weight: Floats | None = None

    def where(self, chosen: Mask) -> "Labelled":
        weight = None if self.weight is None else self.weight[chosen]
        return Labelled(self.features.filter(chosen), self.target.filter(chosen), weight)


class Test(NamedTuple):
    """A fit, and rows that it has not seen."""

    fit: TreeFit
    rows: Blocks[Rows]


@dataclass(frozen=True, eq=False)
class Experiment:
    """Encoded rows to fit trees on and to score them on. Class weights are left to each fit."""

    training: Training
    seed: int  # of the folds
    fences: Sequence[Fence]  # beyond which rows are wild, and are neither scored nor given to the baselines
    held_out: Blocks[Rows] | None = None  # None to score by cross-validation
    wording: str = _FOLDS
    shown: Labelled | None = None  # the held-out rows, or else the training rows, unless they lie on a cluster
    notes: Sequence[Note] = ()
    decision: Decision | None = None  # for every model that gives probabilities

    @classmethod
    def of(cls, training: Training, settings: TreeSettings) -> "Experiment":
        training = training.without_weightless()
        return cls(training, settings.random_state, fences_for(training, settings))

    def holding_out(self, held_out: Training) -> "Experiment":
        return replace(self, held_out=self._ordinary(held_out).blocks, wording=HELD_OUT)

    def tested_on(self, table: Labelled) -> "Experiment":
        return replace(self, held_out=self.training.blocks_of(*table), wording=TEST, shown=table)

    def run(self, settings: TreeSettings) -> "FitResult":
        with progress.stage("Fitting", 0, 0.95):
            fit, tests = self._tested(settings)
        result = FitResult(fit.model, fit.grown, [*self.notes, *fit.notes], self, tests, {}, "")
        if not tests:
            return result
        with progress.stage("Scoring", 0.95, 1):
            scores = scores_on(self.training, *((test.fit.model, test.rows) for test in tests))
            row_count = sum(count_rows(test.rows) for test in tests)
            scored_on = self.wording.format(rows=row_count, s="s" * (row_count != 1))
            return replace(result, scores={"tree": scores} | self._baseline_scores, scored_on=scored_on)

    def cross_validated(self, settings: TreeSettings) -> Iterator[Test]:
        count = scored_fold_count(self.training.row_count)
        for number, (training, held_out) in enumerate(divisions(self.ordinary_training, self.seed)):
            with progress.stage("Scoring", number / count, (number + 1) / count):
                fit = self._fit(training, settings)
            yield Test(fit, held_out.blocks)

    @cached_property
    def ordinary_training(self) -> Training:
        return self._ordinary(self.training)

    @cached_property
    def baseline_scores_in_training(self) -> dict[str, Scores]:
        """Only the two leading scores, since an AUC would sort all the rows."""
        training, names = self.ordinary_training, self.training.loss.score_names[:2]
        return {
            name: scores_on(training, (baseline, training.blocks), names=names)
            for name, baseline in self._baselines.items()
        }

    def _fit(self, training: Training, settings: TreeSettings) -> TreeFit:
        fit = fit_tree(training, settings)
        if self.decision is None:
            return fit
        return fit._replace(
            model=replace(fit.model, decision=self.decision), grown=replace(fit.grown, decision=self.decision)
        )

    def _ordinary(self, training: Training) -> Training:
        return training.where(partial(is_ordinary, fences=self.fences)) if self.fences else training

    def _tested(self, settings: TreeSettings) -> tuple[TreeFit, list[Test]]:
        if self.held_out is not None:
            return (fit := self._fit(self.training, settings)), [Test(fit, self.held_out)]
        share = 1 / (1 + scored_fold_count(self.training.row_count))
        with progress.stage("Fitting", 0, share):
            fit = self._fit(self.training, settings)
        with progress.stage("Scoring", share, 1):
            return fit, list(self.cross_validated(settings))

    @cached_property
    def _baselines(self) -> dict[str, Predictor]:
        return _fit_baselines(self.ordinary_training, self.decision)

    @cached_property
    def _baseline_scores(self) -> dict[str, Scores]:
        if self.held_out is None:
            parts = divisions(self.ordinary_training, self.seed)
            folds = [(_fit_baselines(training, self.decision), held_out.blocks) for training, held_out in parts]
        else:
            folds = [(self._baselines, self.held_out)]
        names = [name for name in folds[0][0] if all(name in fits for fits, _ in folds)]
        return {name: scores_on(self.training, *((fits[name], rows) for fits, rows in folds)) for name in names}


@dataclass(frozen=True)
class FitResult:
    model: TreeModel
    grown: TreeModel  # before pruning
    notes: list[Note]
    experiment: Experiment
    tests: list[Test]  # this fit on the held-out rows, or those of cross-validation
    scores: dict[str, Scores]  # of "tree", then of each baseline
    scored_on: str

    @cached_property
    def class_totals(self) -> ClassTotals | None:
        """What was found and missed among the scored rows."""
        if not (self.tests and self.model.loss.predicts_classes):
            return None
        return class_totals_on([(test.fit.model, test.rows) for test in self.tests], len(self.model.classes))


def experiment_on(
    table: Labelled,
    settings: TreeSettings,
    all_rows: bool = False,
    n_jobs: int | None = None,
    notation: Notation = NO_NOTATION,
    name_row: Callable[[int], str] = counted_from_one,
    exposure: str | None = None,
) -> Experiment:
    """An experiment that holds out a fifth of the rows, unless `all_rows` is set or the table is small.

    The table is divided before it is encoded, so that the model is the one that its training rows alone give.
    """
    threads, kept = Threads(n_jobs), table
    if (weight := row_weights(table.weight, len(table.target))) is not None:
        kept = table.where(weight > 0)
    if all_rows or not can_spare_rows(len(kept.target)):
        experiment = replace(
            Experiment.of(encoded_training(kept, settings, threads, notation, exposure), settings), shown=kept
        )
        has_wild_rows = False
    else:
        is_held_out = held_out_rows(kept.target, settings)
        training, held_out = (
            encoded_training(kept.where(~is_held_out), settings, threads, notation, exposure),
            kept.where(is_held_out),
        )
        experiment = Experiment.of(training, settings)
        is_scored = is_ordinary(rows := training.rows_of(*held_out), experiment.fences)
        has_wild_rows = not is_scored.all()
        experiment = replace(experiment.holding_out(training.on(rows)), shown=held_out.where(is_scored))
    if has_wild_rows or any(fence.has_effect for fence in experiment.fences):
        whole = experiment.training.blocks_of(*table)
        return replace(experiment, notes=wild_row_notes(experiment.training, whole, experiment.fences, name_row))
    return experiment


def encoded_training(
    table: tuple[Any, Any, Any],
    settings: TreeSettings,
    threads: Threads,
    notation: Notation = NO_NOTATION,
    exposure: str | None = None,
) -> Training:
    """The table encoded for fitting, with the `notation` of its file in the schema."""
    training = prepare(*table, settings, threads)
    return replace(training, schema=replace(training.schema, notation=notation), exposure=exposure)


def _fit_baselines(training: Training, decision: Decision | None) -> dict[str, Predictor]:
    loss, fitted = training.loss, dict[str, Predictor]()
    if not loss.predicts_classes:
        settings = (
            generalised_linear(loss) if loss.link == "log" else linear_regression(training.schema, training.row_count)
        )
        linear = fit_tree(training, settings).model
        return {loss.regression_name: linear, "mean": Constant.at_root(linear)}
    sample = trial_sample(training, _MOST_BASELINE_ROWS, _MOST_BASELINE_CELLS)
    if suits_logistic(sample) or loss.link == "logit":
        fitted[loss.regression_name] = replace(fit_tree(sample, generalised_linear(loss)).model, decision=decision)
    return fitted | {"commonest class": Constant.of_shares(class_totals(training))}
