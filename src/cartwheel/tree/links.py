"""Links: from the values of a node's equations, of shape (rows, equations), to what it predicts."""

from typing import Literal

import numpy as np

from cartwheel.arrays import Floats

Link = Literal["identity", "log", "logit"]

# Limits on an equation for classes, within which no probability rounds to 0 or 1.
MOST_LOG_ODDS = float(np.log(1e6))
MOST_LOG = 300.0  # of a mean, while it is being fitted


def inverse_link(link: Link, linear: Floats) -> Floats:
    """Shape (rows, width): the mean, or the probability of each class.

    Two classes have one equation, for the log odds of the second. More have one each, and go through the softmax.
    """
    if link != "logit":
        return np.exp(linear) if link == "log" else linear
    odds = np.exp(linear)
    if linear.shape[1] == 1:
        return np.concatenate([1 / (1 + odds), odds / (1 + odds)], axis=1)
    return odds / odds.sum(axis=1, keepdims=True)
