"""From a user's table, target and weights to the rows that a tree is fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, Rows, in_blocks
from cartwheel.data.encoding import learn
from cartwheel.data.schema import Schema
from cartwheel.data.targets import class_codes, class_target, numeric_target, row_weights, target_name
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, require_number
from cartwheel.tree.settings import TreeSettings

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


def prepare(X: Any, y: Any, sample_weight: Any, settings: TreeSettings, threads: Threads) -> Training:
    schema, matrix = learn(X, settings.categorical_features, n_jobs=threads.count)
    weight = row_weights(sample_weight, len(matrix))
    classes = of_classes = None
    if settings.classifies:
        classes, target = class_target(y, len(matrix))
        if settings.class_weight is not None:
            totals = np.bincount(target.astype(np.intp), weight, len(classes))
            of_classes = class_weights(settings.class_weight, classes, totals)
            weight = weigh_classes(target, weight, of_classes)
    else:
        target = numeric_target(y, len(matrix))
        refuse_extreme("The target", max(target.max(), -target.min()), _TARGET_LIMIT)
    rows = Rows(matrix, target, weight)
    if weight is not None:
        refuse_extreme("sample_weight", weight.max(), _WEIGHT_LIMIT)
        if not weight.any():
            raise CartwheelError("Every row has weight zero once class_weight is applied.")
        rows = rows if weight.all() else rows.take(weight > 0)
    return Training(
        schema, target_name(y) or "y", classes, of_classes, len(rows.matrix), in_blocks(rows, threads), rows
    )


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


def weigh_classes(codes: Floats, weight: Floats | None, of_classes: Floats) -> Floats:
    """Rows of an unknown class, with the code -1, keep their weight."""
    return np.append(of_classes, 1.0)[codes.astype(np.intp)] * (1.0 if weight is None else weight)


def refuse_extreme(subject: str, magnitude: float, limit: float) -> None:
    if magnitude and not 1 / limit <= magnitude <= limit:
        raise CartwheelError(
            f"{subject} reaches {magnitude:.3g} in size. Rescale it to lie between {1 / limit:g} and {limit:g}."
        )
