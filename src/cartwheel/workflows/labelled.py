"""Files as the labelled rows that trees are fitted, scored and pruned on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from cartwheel.data.exposure import as_rates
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
    exposure: str | None  # the name of a column, by which the table's target has been divided
    totals: pl.Series  # the target as the file has it

    @classmethod
    def read(
        cls,
        path: PathLike,
        options: ReadOptions,
        target: str | None,
        weights: str | None,
        drop: Sequence[str],
        keep: Sequence[str],
        exposure: str | None = None,
    ) -> "TrainingFile":
        reading = read_training(path, options, target, drop=drop, keep=keep, verbatim=False)
        assert reading.target is not None
        exposure = exposure and find_column(exposure, reading.features.columns)
        table, name_row = _labelled(reading, weights, exposure), reading.cells.row_namer()
        return cls(table, reading.notes, reading.notation, options, weights, name_row, exposure, reading.target)

    def experiment(
        self, settings: TreeSettings, test: PathLike | None, all_rows: bool, n_jobs: int | None
    ) -> Experiment:
        experiment = experiment_on(
            self.table, settings, all_rows or test is not None, n_jobs, self.notation, self.name_row, self.exposure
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
    schema = replace(
        schema, columns=(*schema.columns, *map(Column, dict.fromkeys(filter(None, (weights, known.exposure)))))
    )
    target_column = class_column(known.classes) if known.loss.predicts_classes else NUMERIC_TARGET
    reading = read_for_model(path, options, schema, known.target, target_column)
    return _labelled(reading, weights, known.exposure), reading.notes


def _labelled(reading: Reading, weights: str | None, exposure: str | None) -> Labelled:
    assert reading.target is not None
    table = reading.features
    names = [name and find_column(name, table.columns) for name in (weights, exposure)]
    if not any(names):
        return Labelled(table, reading.target)
    weight, exposures = (table[name] if name else None for name in names)
    features = pl.DataFrame([column for column in table if column.name not in names])  # drop takes patterns
    return Labelled(features, *as_rates(reading.target, row_weights(weight, len(table)), exposures))
