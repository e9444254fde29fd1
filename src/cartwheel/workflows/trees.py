"""The main job: fit a tree, and score it beside baselines on rows that it has not seen, here or on a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from cartwheel import progress
from cartwheel.arrays import Floats, Mask
from cartwheel.data.blocks import Blocks, Rows, count_rows, in_blocks
from cartwheel.data.schema import NO_NOTATION, Notation
from cartwheel.data.targets import row_weights
from cartwheel.data.threads import Threads
from cartwheel.tree.fitting import Fit, fit_prepared
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeKind, TreeSettings
from cartwheel.tree.training import Training, encoded_like, prepare, weighed
from cartwheel.workflows.holding_out import Division, can_spare_rows, divisions, held_out_rows, scored_fold_count
from cartwheel.workflows.scoring import Predictor, Scores, fit_baselines, pooled_scores

HELD_OUT = "{rows:,} held-out rows, which played no part in growing or pruning this tree"
TEST = "{rows:,} test row{s}"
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

    fit: Fit
    rows: Blocks[Rows]


@dataclass(frozen=True, eq=False)
class Experiment:
    """Encoded rows to fit trees on and to score them on. Class weights are left to each fit."""

    training: Training
    threads: Threads
    dealing: TreeSettings  # whose kind and seed deal the rows into folds
    held_out: Blocks[Rows] | None = None  # None to score by cross-validation
    wording: str = _FOLDS
    shown: Labelled | None = None  # the held-out rows, or else the training rows, unless they lie on a cluster
    notes: Sequence[str] = ()

    def run(self, settings: TreeSettings) -> "FitResult":
        with progress.stage("Fitting", 0, 0.95):
            fit, tests = self._tested(settings)
        if not tests:
            return FitResult(*fit, self, tests, {}, "")
        with progress.stage("Scoring", 0.95, 1):
            scores = pooled_scores([(test.fit.model, test.rows) for test in tests], self.training.classes)
            row_count = sum(count_rows(test.rows) for test in tests)
            scored_on = self.wording.format(rows=row_count, s="s" * (row_count != 1))
            return FitResult(*fit, self, tests, {"tree": scores} | self._baseline_scores, scored_on)

    def _tested(self, settings: TreeSettings) -> tuple[Fit, list[Test]]:
        if self.held_out is not None:
            return (fit := self.fitted(self.training, settings)), [Test(fit, self.held_out)]
        share = 1 / (1 + scored_fold_count(self.training.row_count))
        with progress.stage("Fitting", 0, share):
            fit = self.fitted(self.training, settings)
        with progress.stage("Scoring", share, 1):
            return fit, list(self.cross_validated(settings))

    def cross_validated(self, settings: TreeSettings) -> Iterator[Test]:
        turns = scored_fold_count(self.training.row_count)
        for turn, (training, held_out) in enumerate(self._divisions()):
            with progress.stage("Scoring", turn / turns, (turn + 1) / turns):
                fit = self.fitted(training, settings)
            yield Test(fit, held_out)

    def fitted(self, training: Training, settings: TreeSettings) -> Fit:
        return fit_prepared(weighed(training, settings, self.threads), settings, self.threads)

    @cached_property
    def baseline_scores_in_training(self) -> dict[str, Scores]:
        rows, classes = self.training.blocks, self.training.classes
        return {name: pooled_scores([(baseline, rows)], classes) for name, baseline in self._baselines.items()}

    @cached_property
    def _baselines(self) -> dict[str, Predictor]:
        return fit_baselines(self.training, self.threads)

    @cached_property
    def _baseline_scores(self) -> dict[str, Scores]:
        if self.held_out is None:
            folds = [(fit_baselines(training, self.threads), rows) for training, rows in self._divisions()]
        else:
            folds = [(self._baselines, self.held_out)]
        return {
            name: pooled_scores([(fitted[name], rows) for fitted, rows in folds], self.training.classes)
            for name in folds[0][0]
        }

    def _divisions(self) -> Iterator[Division]:
        return divisions(self.training, self.dealing, self.threads)


@dataclass(frozen=True)
class FitResult:
    model: TreeModel
    grown: TreeModel  # before pruning
    experiment: Experiment
    tests: list[Test]  # this fit on the held-out rows, or those of cross-validation
    scores: dict[str, Scores]  # of "tree", then of each baseline
    scored_on: str


def default_kind(target: pl.Series) -> TreeKind:
    return "model" if target.dtype.is_numeric() else "classification"


def experiment_on(
    table: Labelled,
    settings: TreeSettings,
    all_rows: bool = False,
    n_jobs: int | None = None,
    notation: Notation = NO_NOTATION,
) -> Experiment:
    """A fifth of the rows is held out, unless `all_rows` or a small table forbids it.

    The table is divided before it is encoded, so that the model is the one that its training rows alone give.
    """
    threads = Threads(n_jobs)
    if (weight := row_weights(table.weight, len(table.target))) is not None:
        table = table.where(weight > 0)
    if all_rows or not can_spare_rows(len(table.target)):
        return Experiment(encoded_training(table, settings, threads, notation), threads, settings, shown=table)
    is_held_out = held_out_rows(table.target, settings)
    training = encoded_training(table.where(~is_held_out), settings, threads, notation)
    return tested_on(Experiment(training, threads, settings), table.where(is_held_out), HELD_OUT)


def tested_on(experiment: Experiment, table: Labelled, wording: str = TEST) -> Experiment:
    held_out = in_blocks(encoded_like(experiment.training, *table), experiment.threads)
    return replace(experiment, held_out=held_out, wording=wording, shown=table)


def encoded_training(
    table: tuple[Any, Any, Any], settings: TreeSettings, threads: Threads, notation: Notation = NO_NOTATION
) -> Training:
    """`notation` is that of the file that the table was read from, which models remember."""
    training = prepare(*table, replace(settings, class_weight=None), threads)
    return replace(training, schema=replace(training.schema, notation=notation))
