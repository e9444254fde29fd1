"""From a user's table, target and weights to the rows that a tree is fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, Rows, in_blocks
from cartwheel.data.distributed import is_distributed
from cartwheel.data.encoding import encode, learn
from cartwheel.data.schema import Schema
from cartwheel.data.targets import class_codes, class_target, numeric_target, row_weights, target_name
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, require_number
from cartwheel.tree.settings import TreeSettings

if TYPE_CHECKING:
    from cartwheel.tree.model import TreeModel

# Within these magnitudes, no sum of weighted squares overflows or vanishes.
_TARGET_LIMIT = 1e100
_WEIGHT_LIMIT = 1e20


@dataclass(frozen=True)
class Training:
    """Rows of weight zero are left out, as if they had never been there."""

    schema: Schema
    target: str
    classes: Array | None
    class_weights: Floats | None
    row_count: int
    blocks: Blocks[Rows]
    rows: Rows | None  # all of them, where they lie in this process

    @property
    def width(self) -> int:
        """Of a node's value."""
        return 1 if self.classes is None else len(self.classes)

    def on(self, rows: Rows, threads: Threads) -> "Training":
        """With other rows of the same encoding, which lie in this process."""
        return replace(self, row_count=len(rows.matrix), blocks=in_blocks(rows, threads), rows=rows)


def prepare(X: Any, y: Any, sample_weight: Any, settings: TreeSettings, threads: Threads) -> Training:
    rows = None
    blocks: Blocks[Rows]
    if is_distributed(X):
        from cartwheel.data.distributed.learning import learn_distributed

        kind = "classes" if settings.classifies else "numbers"
        schema, blocks, count, classes, name = learn_distributed(
            X, y, sample_weight, settings.categorical_features, kind
        )
    else:
        schema, matrix = learn(X, settings.categorical_features, n_jobs=threads.count)
        count, name, weight = len(matrix), target_name(y), row_weights(sample_weight, len(matrix))
        classes, target = class_target(y, count) if settings.classifies else (None, numeric_target(y, count))
        blocks = in_blocks(rows := Rows(matrix, target, weight), threads)
    training = Training(schema, name or "y", classes, None, count, blocks, rows)
    return weighed(_checked(training, sample_weight is not None, threads), settings, threads)


def encoded_like(known: "Training | TreeModel", X: Any, y: Any, weight: Any = None) -> Rows:
    """Rows to score on, which have no class weights. An unknown class has the code -1."""
    matrix = encode(X, known.schema)
    target = numeric_target(y, len(matrix)) if known.classes is None else class_codes(y, known.classes, len(matrix))
    return Rows(matrix, target, row_weights(weight, len(matrix)))


def weighed(training: Training, settings: TreeSettings, threads: Threads) -> Training:
    """With the weights of the classes."""
    if (classes := training.classes) is None or settings.class_weight is None:
        return training
    of_classes = class_weights(settings.class_weight, classes, training.blocks.reduce(class_totals, len(classes)))
    if training.rows is None:
        training = replace(training, blocks=training.blocks.map(with_class_weights, of_classes))
    else:
        training = training.on(with_class_weights(training.rows, of_classes), threads)
    return _checked(replace(training, class_weights=of_classes), True, threads)


def _checked(training: Training, has_weights: bool, threads: Threads) -> Training:
    """Without the rows of weight zero."""
    if (rows := training.rows) is not None:
        _refuse_magnitudes(_magnitudes(rows))
        return (
            training if rows.weight is None or rows.weight.all() else training.on(rows.take(rows.weight > 0), threads)
        )
    from cartwheel.data.distributed.selecting import without_weightless

    _refuse_magnitudes(training.blocks.reduce(_magnitudes, merge=np.maximum))
    blocks, row_count = without_weightless(training.blocks) if has_weights else (training.blocks, training.row_count)
    return replace(training, blocks=blocks, row_count=row_count)


def class_totals(rows: Rows, class_count: int) -> Array:
    assert rows.target is not None
    return np.bincount(rows.target.astype(np.intp), rows.weight, class_count)


def _magnitudes(rows: Rows) -> Floats:
    """The greatest of the target and of the weights."""
    assert rows.target is not None
    return np.array([max(rows.target.max(), -rows.target.min()), 1 if rows.weight is None else rows.weight.max()])


def _refuse_magnitudes(magnitudes: Floats) -> None:
    refuse_extreme("The target", magnitudes[0], _TARGET_LIMIT)
    refuse_weights(magnitudes[1])
    if not magnitudes[1]:
        raise CartwheelError("Every row has weight zero once class_weight is applied.")


def class_weights(setting: Mapping[Any, float] | str, classes: Array, totals: Array) -> Floats:
    """The weight of each class, given the total weight of its rows."""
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


def with_class_weights(rows: Rows, of_classes: Floats) -> Rows:
    """Rows of an unknown class, with the code -1, keep their weight."""
    assert rows.target is not None
    weight = np.append(of_classes, 1.0)[rows.target.astype(np.intp)]
    return rows._replace(weight=weight if rows.weight is None else weight * rows.weight)


def refuse_weights(heaviest: float) -> None:
    refuse_extreme("sample_weight", heaviest, _WEIGHT_LIMIT)


def refuse_extreme(subject: str, magnitude: float, limit: float) -> None:
    if magnitude and not 1 / limit <= magnitude <= limit:
        raise CartwheelError(
            f"{subject} reaches {magnitude:.3g} in size. Rescale it to lie between {1 / limit:g} and {limit:g}."
        )
