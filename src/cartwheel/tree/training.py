"""From a user's table, target and weights to the rows that a tree is fitted or scored on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats, Mask
from cartwheel.data.blocks import Blocks, Rows, in_blocks
from cartwheel.data.distributed import is_distributed
from cartwheel.data.encoding import encode, learn, relearn
from cartwheel.data.schema import Schema
from cartwheel.data.targets import class_codes, row_weights, target_name
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, RowError, require_number
from cartwheel.tree.losses import NO_CLASSES, Loss
from cartwheel.tree.settings import TreeSettings

# Within these magnitudes, no sum of weighted squares overflows or vanishes.
_TARGET_LIMIT = 1e100
_WEIGHT_LIMIT = 1e20


@dataclass(frozen=True, eq=False)
class Task:
    """What is predicted from what. It encodes new rows as the training rows were, but with no class weights."""

    schema: Schema
    target: str
    loss: Loss
    classes: Array  # sorted; empty unless the loss predicts classes
    exposure: str | None = field(default=None, kw_only=True)  # its name, where the target is a rate for one unit of it

    def rows_of(self, X: Any, y: Any, sample_weight: Any = None) -> Rows:
        matrix = encode(X, self.schema)
        target = self.loss.encode_target(y, len(matrix), self.classes)
        return Rows(matrix, target, row_weights(sample_weight, len(matrix)))

    def blocks_of(self, X: Any, y: Any, sample_weight: Any = None, n_jobs: int | None = None) -> Blocks[Rows]:
        """The same for a table that may lie on a cluster."""
        if not is_distributed(X):
            return in_blocks(self.rows_of(X, y, sample_weight), Threads(n_jobs))
        from cartwheel.data.distributed.learning import encode_distributed

        return encode_distributed(
            X, y, sample_weight, self.schema, partial(self.loss.encode_target, classes=self.classes)
        )


@dataclass(frozen=True, eq=False)
class Training(Task):
    """A task with its encoded rows, and the threads to work on them."""

    row_count: int
    blocks: Blocks[Rows]
    rows: Rows | None  # all of them, where they lie in this process
    threads: Threads

    @property
    def width(self) -> int:
        """Of a node's value: 1, or the number of classes."""
        return max(len(self.classes), 1)

    def on(self, rows: Rows) -> "Training":
        """With other rows of the same encoding, which lie in this process."""
        return replace(self, row_count=len(rows.matrix), blocks=in_blocks(rows, self.threads), rows=rows)

    def mapped(self, function: Callable[..., Rows], *args: Any) -> "Training":
        """With `function(rows, *args)`, which may change their target or weights, in place of the rows."""
        if self.rows is None:
            return replace(self, blocks=self.blocks.map(function, *args))
        return self.on(function(self.rows, *args))

    def where(self, keeps: Callable[[Rows], Mask]) -> "Training":
        """With only the rows that `keeps` picks, as if the others had never been there."""
        if self.rows is not None:
            return self if (kept := keeps(self.rows)).all() else self.on(self.rows.take(kept))
        from cartwheel.data.distributed.selecting import filter_rows

        blocks, row_count = filter_rows(self.blocks, keeps)
        return replace(self, blocks=blocks, row_count=row_count)

    def without_weightless(self) -> "Training":
        return self.where(_has_weight) if self.blocks.reduce(_has_weightless, merge=max) else self

    @property
    def has_weights(self) -> bool:
        return self.blocks.reduce(_has_weights, merge=max)


def prepare(X: Any, y: Any, sample_weight: Any, settings: TreeSettings, threads: Threads) -> Training:
    """All the rows, with those of weight zero, so that their numbers are the user's."""
    rows, loss = None, settings.loss
    blocks: Blocks[Rows]
    if is_distributed(X):
        from cartwheel.data.distributed.learning import learn_distributed

        kind = "classes" if loss.predicts_classes else "numbers"
        schema, blocks, count, classes, name = learn_distributed(
            X, y, sample_weight, settings.categorical_features, kind
        )
        magnitudes = blocks.reduce(_magnitudes, merge=_greatest)
        if loss.link == "log" and (errors := blocks.reduce(_range_errors, loss, name)):
            raise errors[0].moved(0, sum(error.count for error in errors))
    else:
        schema, matrix = learn(X, settings.categorical_features, n_jobs=threads.count)
        count, name, weight = len(matrix), target_name(y), row_weights(sample_weight, len(matrix))
        classes, target = loss.learn_target(y, count)
        blocks, magnitudes = in_blocks(rows := Rows(matrix, target, weight), threads), _magnitudes(rows)
    _refuse_magnitudes(magnitudes)
    return Training(schema, name or "y", loss, NO_CLASSES if classes is None else classes, count, blocks, rows, threads)


def prepare_again(task: Task, X: Any, y: Any, sample_weight: Any, threads: Threads) -> Training:
    """As `prepare`, for the columns of an earlier task, in a table that lies in this process."""
    schema, matrix = relearn(X, task.schema)
    classes, target = task.loss.learn_target(y, len(matrix))
    _refuse_magnitudes(_magnitudes(rows := Rows(matrix, target, row_weights(sample_weight, len(matrix)))))
    blocks = in_blocks(rows, threads)
    return Training(schema, task.target, task.loss, classes, len(matrix), blocks, rows, threads, exposure=task.exposure)


def apply_class_weights(training: Training, setting: Mapping[Any, float] | str) -> tuple[Training, Floats]:
    """The rows with their weights multiplied by those of their classes, and the weight of each class."""
    weights = _class_weights(setting, training.classes, class_totals(training))
    training = training.mapped(with_class_weights, weights)
    if not (heaviest := training.blocks.reduce(_magnitudes, merge=_greatest)[1]):
        raise CartwheelError("Every row has weight zero once class_weight is applied.")
    refuse_weights(heaviest)
    return training.without_weightless(), weights


def with_class_weights(rows: Rows, class_weights: Floats) -> Rows:
    """Rows of an unknown class, with the code -1, keep their weight."""
    assert rows.target is not None
    return rows.reweighted(np.append(class_weights, 1.0)[rows.target.astype(np.intp)])


def class_totals(training: Training) -> Floats:
    """The weight of the rows of each class."""
    return training.blocks.reduce(_class_totals, len(training.classes))


def refuse_weights(heaviest: float) -> None:
    _refuse_extreme("sample_weight", heaviest, _WEIGHT_LIMIT)


def _class_totals(rows: Rows, class_count: int) -> Array:
    assert rows.target is not None
    return np.bincount(rows.target.astype(np.intp), rows.weight, class_count)


def _range_errors(rows: Rows, loss: Loss, name: str | None) -> list[RowError]:
    assert rows.target is not None
    try:
        loss.check_range(SimpleNamespace(name=name), rows.target)
    except RowError as error:
        return [error.moved(rows.first, error.count)]
    return []


def _has_weights(rows: Rows) -> bool:
    return rows.weight is not None


def _has_weightless(rows: Rows) -> bool:
    return rows.weight is not None and not rows.weight.all()


def _has_weight(rows: Rows) -> Mask:
    assert rows.weight is not None
    return rows.weight > 0


def _magnitudes(rows: Rows) -> Floats:
    """The greatest size of a target, and the greatest weight."""
    assert rows.target is not None
    return np.array([max(rows.target.max(), -rows.target.min()), 1 if rows.weight is None else rows.weight.max()])


def _greatest(first: Floats, second: Floats) -> Floats:
    return np.maximum(first, second)


def _refuse_magnitudes(magnitudes: Floats) -> None:
    _refuse_extreme("The target", magnitudes[0], _TARGET_LIMIT)
    refuse_weights(magnitudes[1])


def _class_weights(setting: Mapping[Any, float] | str, classes: Array, totals: Array) -> Floats:
    if isinstance(setting, str):
        return np.divide(totals.sum(), np.count_nonzero(totals) * totals, out=np.zeros(len(totals)), where=totals > 0)
    weights = np.ones(len(classes))
    codes = [int(class_codes([label], classes, 1)[0]) for label in setting]
    for (label, weight), code in zip(setting.items(), codes, strict=True):
        require_number(f"class_weight[{label!r}]", weight, 0)
        if code >= 0:
            weights[code] = weight
        elif len(set(codes) - {-1}) < len(classes):  # otherwise it is only absent from these rows, as in a fold
            raise CartwheelError(f"class_weight has {label!r}, which is not among the classes {classes.tolist()[:10]}.")
    return weights


def _refuse_extreme(subject: str, magnitude: float, limit: float) -> None:
    if magnitude and not 1 / limit <= magnitude <= limit:
        raise CartwheelError(
            f"{subject} reaches {magnitude:.3g} in size. Rescale it to lie between {1 / limit:g} and {limit:g}."
        )
