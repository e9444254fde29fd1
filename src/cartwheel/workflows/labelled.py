"""Files as the labelled rows that trees are fitted, scored and pruned on."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from cartwheel.arrays import Array
from cartwheel.data.encoding import learn
from cartwheel.data.schema import Column, Notation, Schema
from cartwheel.data.targets import row_weights
from cartwheel.files.atomic import PathLike
from cartwheel.files.read_options import ReadOptions
from cartwheel.tree.model import TreeModel
from cartwheel.workflows.reading import Reading, find_column, read_for_model, read_training
from cartwheel.workflows.trees import Labelled, encoded_target


def read_labelled(
    path: PathLike,
    options: ReadOptions,
    target: str | None = None,
    weights: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> tuple[Labelled, list[str], Notation]:
    """Training rows, notes on how they were read, and what a model is to remember of it. `weights` names a column."""
    reading = read_training(path, options, target, drop=drop, keep=keep)
    return *_labelled(reading, weights), reading.notation


def read_held_out(
    path: PathLike, options: ReadOptions, model: TreeModel, weights: str | None = None
) -> tuple[Labelled, list[str]]:
    """Rows with the model's columns and target."""
    return _read_like(path, options, model.schema, model.target, model.classes, weights)


def read_test(
    path: PathLike,
    options: ReadOptions,
    training: Labelled,
    notation: Notation,
    classifies: bool,
    weights: str | None = None,
) -> tuple[Labelled, list[str]]:
    """Rows with the columns and target of the training rows."""
    classes, _ = encoded_target(training.target, classifies)
    schema = replace(learn(training.features)[0], notation=notation)
    return _read_like(path, options, schema, training.target.name, classes, weights)


def _read_like(
    path: PathLike, options: ReadOptions, schema: Schema, target: str, classes: Array | None, weights: str | None
) -> tuple[Labelled, list[str]]:
    if weights is not None:
        schema = replace(schema, columns=(*schema.columns, Column(weights)))
    return _labelled(read_for_model(path, options, schema, target, classes), weights)


def _labelled(reading: Reading, weights: str | None) -> tuple[Labelled, list[str]]:
    assert reading.target is not None
    if weights is None:
        return Labelled(reading.features, reading.target), reading.notes
    name = find_column(weights, reading.features.columns)
    weight = row_weights(reading.features[name], len(reading.target))
    features = pl.DataFrame([column for column in reading.features if column.name != name])  # drop takes patterns
    return Labelled(features, reading.target, weight), reading.notes
