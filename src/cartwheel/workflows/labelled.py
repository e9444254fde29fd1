"""Files as the labelled rows that trees are fitted, scored and pruned on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cartwheel.data.schema import Column, Notation
from cartwheel.data.targets import row_weights
from cartwheel.files.atomic import PathLike
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.names import find_column
from cartwheel.notes import Note
from cartwheel.tree.settings import TreeSettings
from cartwheel.tree.training import Task
from cartwheel.workflows.reading import NUMERIC_TARGET, Reading, class_column, read_for_model, read_training
from cartwheel.workflows.trees import Experiment, Labelled, experiment_on


@dataclass(frozen=True)
class TrainingFile:
    table: Labelled
    notes: list[Note]
    notation: Notation
    options: ReadOptions
    weights: str | None  # the name of a column
    name_row: Callable[[int], str]  # as the file has it, by its index in the table

    @classmethod
    def read(
        cls,
        path: PathLike,
        options: ReadOptions,
        target: str | None,
        weights: str | None,
        drop: Sequence[str],
        keep: Sequence[str],
    ) -> "TrainingFile":
        reading = read_training(path, options, target, drop=drop, keep=keep, verbatim=False)
        table = _labelled(reading, weights)
        return cls(table, reading.notes, reading.notation, options, weights, reading.cells.row_namer())

    def experiment(
        self, settings: TreeSettings, test: PathLike | None, all_rows: bool, n_jobs: int | None
    ) -> Experiment:
        experiment = experiment_on(
            self.table, settings, all_rows or test is not None, n_jobs, self.notation, self.name_row
        )
        if test is None:
            return experiment
        table, notes = read_held_out(test, self.options, experiment.training, self.weights)
        return replace(experiment.tested_on(table), notes=[*experiment.notes, *notes])


def read_held_out(
    path: PathLike, options: ReadOptions, known: Task, weights: str | None = None
) -> tuple[Labelled, list[Note]]:
    """Rows with the known columns and target, and notes on how they were read."""
    schema = known.schema
    if weights is not None:
        schema = replace(schema, columns=(*schema.columns, Column(weights)))
    target_column = class_column(known.classes) if known.loss.predicts_classes else NUMERIC_TARGET
    reading = read_for_model(path, options, schema, known.target, target_column)
    return _labelled(reading, weights), reading.notes


def _labelled(reading: Reading, weights: str | None) -> Labelled:
    assert reading.target is not None
    if weights is None:
        return Labelled(reading.features, reading.target)
    name = find_column(weights, reading.features.columns)
    weight = row_weights(reading.features[name], len(reading.target))
    features = pl.DataFrame([column for column in reading.features if column.name != name])  # drop takes patterns
    return Labelled(features, reading.target, weight)
