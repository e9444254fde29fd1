"""Fit a tree on workers, and score it there beside its baselines, on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Mask
from cartwheel.cluster.seeding import some_rows
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.distributed.learning import encode_distributed
from cartwheel.data.distributed.selecting import only
from cartwheel.data.sampling import Fold, rows_at
from cartwheel.data.scores import Outcomes, Scores, summed_class_scores, summed_regression_scores
from cartwheel.data.threads import Threads
from cartwheel.files.atomic import PathLike
from cartwheel.render.words import counted
from cartwheel.tree.fitting import fit_prepared
from cartwheel.tree.linear.baseline import linear_regression
from cartwheel.tree.model import TreeModel
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Training, class_totals, prepare, weighed
from cartwheel.workflows.distributed.reading import DistributedTable
from cartwheel.workflows.trees import FOLDS, LEAST_ROWS_TO_SPARE, MOST_HELD_OUT

if TYPE_CHECKING:
    from cartwheel.render.report.page import Report

_SHOWN_ROWS = 20_000


class DistributedFit(NamedTuple):
    model: TreeModel
    scores: dict[str, Scores]
    scored_on: str
    held_out: Blocks[Rows] | None  # rows that `model` has not seen
    training: Training
    notes: Sequence[str] = ()

    def report(self, notes: Sequence[str]) -> "Report":
        """Its pictures show a few of the held-out rows, or else of the training rows."""
        from cartwheel.workflows.reporting import report_on_sample

        blocks = self.training.blocks if self.held_out is None else self.held_out
        count = blocks.reduce(_count)
        sample = rows_at(blocks, some_rows(count, _SHOWN_ROWS, np.random.default_rng(0)))
        if count > _SHOWN_ROWS:
            notes = [*notes, f"Apart from the scores, what is shown of rows is from a sample of {_SHOWN_ROWS:,}."]
        return report_on_sample(self.model, self.scores, self.scored_on, sample, self.held_out is not None, notes)


def fit_distributed(
    table: DistributedTable, settings: TreeSettings, test: PathLike | None, all_rows: bool, n_jobs: int | None
) -> DistributedFit:
    test_table = None if test is None else table.for_testing(test)
    fit = _fit(table, settings, test_table, all_rows, n_jobs)
    model = replace(fit.model, schema=replace(fit.model.schema, notation=table.notation))
    return fit._replace(model=model, notes=table.later_notes() + (test_table.later_notes() if test_table else []))


def _fit(
    table: DistributedTable, settings: TreeSettings, test: DistributedTable | None, all_rows: bool, n_jobs: int | None
) -> DistributedFit:
    """With `all_rows`, the scores are those of a twin that is fitted without the held-out rows."""
    with Threads(n_jobs) as threads:
        with progress.stage("Reading", 0, 0.1):
            whole = prepare(table.features, table.target, table.weight, replace(settings, class_weight=None), threads)

        def fitted(training: Training, label: str, start: float, stop: float) -> TreeModel:
            with progress.stage(label, start, stop):
                return fit_prepared(weighed(training, settings), settings, threads).model

        if test is not None:
            rows = encode_distributed(test.features, test.target, test.weight, whole.schema, whole.classes)
            model, scored_on = fitted(whole, "Fitting", 0.1, 0.9), counted(rows.reduce(_count), "test row")
            return DistributedFit(model, _scores(model, whole, rows, threads), scored_on, rows, whole)
        if whole.row_count < FOLDS:
            return DistributedFit(fitted(whole, "Fitting", 0.1, 1), {}, "", None, whole)

        fold = Fold(0, max(FOLDS, whole.row_count // MOST_HELD_OUT), settings.random_state)
        held_out, held_count = only(whole.blocks, _held_out, fold)
        blocks, count = only(whole.blocks, fold.trains_on)
        rest = replace(whole, blocks=blocks, row_count=count)
        if all_rows or whole.row_count < LEAST_ROWS_TO_SPARE:
            scores = _scores(fitted(rest, "Scoring", 0.1, 0.5), rest, held_out, threads)
            scored_on = f"{counted(held_count, 'row')}, predicted by a tree grown and pruned without them"
            return DistributedFit(fitted(whole, "Fitting", 0.5, 1), scores, scored_on, None, whole)
        del whole  # frees the workers' memory
        model = fitted(rest, "Fitting", 0.1, 0.9)
        scored_on = f"{held_count:,} held-out rows, which played no part in growing or pruning this tree"
        return DistributedFit(model, _scores(model, rest, held_out, threads), scored_on, held_out, rest)


def _scores(model: TreeModel, training: Training, rows: Blocks[Rows], threads: Threads) -> dict[str, Scores]:
    scores = {"tree": model.scores_on(rows)}
    if model.classes is not None:
        commonest = training.blocks.reduce(class_totals, len(model.classes)).argmax()
        return scores | {"commonest class": summed_class_scores(rows.map(_always, commonest), len(model.classes))}
    with progress.stage("Scoring", 0.9, 1):
        linear = fit_prepared(training, linear_regression(model.schema, training.row_count), threads).model
    mean = summed_regression_scores(rows.map(_always, model.tree.values[0, 0]))
    return scores | {"linear regression": linear.scores_on(rows), "mean": mean}


def _always(rows: Rows, value: float) -> Outcomes:
    assert rows.target is not None
    return Outcomes(rows.target, np.full(len(rows.target), float(value)), rows.weight)


def _held_out(rows: Rows, fold: Fold) -> Mask:
    return ~fold.trains_on(rows)


def _count(rows: Rows) -> int:
    return len(rows.matrix)
