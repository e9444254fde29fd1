"""What can be scored: a tree, or a baseline."""

from typing import Protocol

from cartwheel.arrays import Array, Floats


class Predictor(Protocol):
    def predict_encoded(self, matrix: Array) -> Array:
        """A number, or the code of a class, for each row."""

    def outputs_encoded(self, matrix: Array) -> Floats:
        """Shape (rows, width): the number, or each class's probability."""
