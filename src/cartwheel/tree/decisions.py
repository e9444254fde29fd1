"""The class that matters, and the probability from which it is predicted."""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.columns import level_name
from cartwheel.data.targets import class_codes
from cartwheel.errors import CartwheelError, require_number


class Decision(NamedTuple):
    positive: int  # a class's code
    threshold: float | None = None  # None to predict the most probable class

    @classmethod
    def of(cls, classes: Array, positive: Any, threshold: float | None) -> "Decision":
        """Of two classes, the positive one is by default the second."""
        if threshold is not None:
            require_number("The threshold", threshold, 0)
            if not 0 < threshold < 1:
                raise CartwheelError(f"The threshold must be a probability between 0 and 1, not {threshold!r}.")
        if len(classes) < 2:
            raise CartwheelError("A positive class or a threshold needs at least two classes.")
        if positive is None and len(classes) > 2:
            raise CartwheelError(f"With {len(classes)} classes, name the positive one that the threshold is for.")
        return cls(1 if positive is None else class_code(classes, positive), threshold and float(threshold))

    def classes_for(self, probabilities: Floats) -> Integers:
        """The code of the class to predict for each row. Of equally probable ones, it is the first."""
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        others = np.where(np.arange(probabilities.shape[1]) == self.positive, -1, probabilities).argmax(axis=1)
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, others)


MOST_PROBABLE = Decision(0)


def class_code(classes: Array, label: Any) -> int:
    """That of a label, which may be typed as text, and in another letter case."""
    names = [level_name(name) for name in classes]
    alike = [code for code, name in enumerate(names) if name.casefold() == str(label).casefold()]
    if (code := alike[0] if len(alike) == 1 else int(class_codes([label], classes, 1)[0])) < 0:
        raise CartwheelError(f"{label!r} is not among the classes: {', '.join(map(repr, names[:10]))}.")
    return code


def threshold_for_costs(miss: float, false_alarm: float) -> float:
    """The probability from which predicting the positive class costs less, on average, than not to."""
    if not (0 < miss < np.inf and 0 < false_alarm < np.inf):
        raise CartwheelError(f"The costs of a miss and of a false alarm must be above 0, not {miss} and {false_alarm}.")
    return false_alarm / (miss + false_alarm)
