"""k-means for every k in a range, on the rows and on reference rows that have no clusters."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Floats, Integers
from cartwheel.cluster.lloyd import Solution, descend
from cartwheel.cluster.points import Dataset
from cartwheel.cluster.refinement import merged, short_lloyd

_OVERSHOOT = 1  # merging starts from this many centres above k_max


class FitAtK(NamedTuple):
    centres: Floats
    inertia: float

    @classmethod
    def of(cls, solution: Solution) -> "FitAtK":
        return cls(solution.centres, solution.inertia)


def fits_up_to(data: Dataset, k_max: int, rng: np.random.Generator) -> list[FitAtK]:
    """A fit for each k from 1: the better of adding centres one by one, and then merging them one by one.

    The list stops early at the number of distinct rows.
    """
    solution = short_lloyd(data, data.mean[None])
    fits = [FitAtK.of(solution)]
    while len(fits) < k_max + _OVERSHOOT and solution.inertia > 0:
        grown = short_lloyd(data, _with_split_centre(solution, rng))
        if len(grown.centres) == len(fits):  # the error was only the rounding of the means
            fits[-1] = FitAtK.of(grown)
            break
        fits.append(FitAtK.of(solution := grown))
    for count in range(len(fits) - 1, 1, -1):
        solution = short_lloyd(data, merged(solution, count)[0])
        if solution.inertia < fits[count - 1].inertia:
            fits[count - 1] = FitAtK.of(solution)
        elif solution.inertia > fits[count - 1].inertia * 1.01:
            solution = descend(data, fits[count - 1].centres, 0, 0)
    return fits[:k_max]


def _with_split_centre(solution: Solution, rng: np.random.Generator) -> Floats:
    """The centres, and a new one close beside that of the cluster with the largest error."""
    centres, worst = solution.centres, solution.errors.argmax()
    nudge = 0.01 * np.sqrt(solution.errors[worst] / solution.weights[worst] / centres.shape[1])
    return np.concatenate([centres, centres[worst] + nudge * rng.standard_normal((1, centres.shape[1]))])


class Reference(NamedTuple):
    """Draws rows like the table's, but with no clusters in them.

    Numbers are uniform in a box that spans the columns ("uniform") or the principal components ("pca"),
    or that has those components' variances ("matched"). The axes of a text or boolean column are
    shuffled instead, so that its levels alone do not count as clusters.
    """

    sides: Floats  # the box's length along each numeric axis
    discrete: list[Floats]  # (n_rows, n_levels) for each text or boolean column

    @classmethod
    def like(cls, points: Floats, discrete: list[Integers], kind: str) -> "Reference":
        numbers = np.delete(points, np.concatenate([np.empty(0, int), *discrete]), axis=1)
        numbers = numbers - numbers.mean(axis=0)
        if kind != "uniform" and numbers.size:  # k-means is blind to rotation, so the box is not turned back
            numbers = principal_components(numbers)
        sides = np.sqrt(12) * numbers.std(axis=0) if kind == "matched" else np.ptp(numbers, axis=0)
        return cls(sides, [points[:, axes] for axes in discrete])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        box = rng.random((count, len(self.sides))) * self.sides
        return np.hstack([box, *(rng.permutation(column) for column in self.discrete)])


def principal_components(centred: Floats) -> Floats:
    """The scores of centred rows on their principal components, largest first."""
    if centred.shape[1] <= len(centred):
        return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    values, vectors = np.linalg.eigh(centred @ centred.T)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
