"""The scores of predictions that are at hand."""

from cartwheel.arrays import Floats
from cartwheel.data.blocks import LocalBlocks
from cartwheel.data.scores import Outcomes, summed_class_scores, summed_regression_scores
from cartwheel.data.scores import Scores as Scores
from cartwheel.data.threads import Threads


def regression_scores(truth: Floats, predicted: Floats, weight: Floats | None = None) -> Scores:
    return summed_regression_scores(LocalBlocks([Outcomes(truth, predicted, weight)], Threads(1)))


def class_scores(truth: Floats, predicted: Floats, weight: Floats | None = None) -> Scores:
    """From class codes, in which -1 is a class that the model does not know."""
    return summed_class_scores(LocalBlocks([Outcomes(truth, predicted, weight)], Threads(1)), int(truth.max()) + 1)
