"""Kernels given by a formula, and centres as weighted sums of rows in their feature space."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, squares_to
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import CartwheelError
from cartwheel.kernels.cluster.pairs import decay

_CHUNK_CELLS = 1 << 16  # kernel values held at once by a thread
_LARGEST = 1e140
_EXPLAINED = 1e-10  # a row with less of its kernel value left is no pivot


@dataclass(frozen=True)
class Formula:
    """rbf: exp(-gamma |x - y|²). poly: (gamma x·y + coef0)^degree. precomputed: a row holds its own values."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def against(self, support: Array) -> Callable[[Array], Floats]:
        """A function from points to their kernel values with each row of `support`."""
        if self.name == "precomputed":
            return lambda points: points
        if self.name == "poly":
            return lambda points: self._power(points @ support.T)
        tiles = as_tiles(support)

        def values(points: Array) -> Floats:
            squares = squares_to(points, tiles)
            decay(squares, self.gamma)
            return squares[:, : len(support)]

        return values

    def diagonal(self, points: Array) -> Floats:
        if self.name == "precomputed":
            return points.diagonal().astype(np.float64)
        return self._power(np.einsum("ij,ij->i", points, points)) if self.name == "poly" else np.ones(len(points))

    def times(self, points: Array, support: Array, coefficients: Floats, threads: Threads) -> Floats:
        """K(points, support) @ coefficients, without holding K."""
        values, product = self.against(support), np.empty((len(points), coefficients.shape[1]))

        def fill(span: slice) -> None:
            np.matmul(values(points[span]), coefficients, out=product[span])

        threads.map(fill, spans(len(points), max(16, _CHUNK_CELLS // len(coefficients))))
        return product

    def factor(self, points: Array, weight: Floats, rank: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
        """Randomly pivoted Cholesky: pivot rows, and F with K close to F F' and F[pivots] lower triangular."""
        rest = np.maximum(self.diagonal(points), 0)
        lines, pivots, enough = np.zeros((min(rank, len(points)), len(points))), [], _EXPLAINED * rest
        values = self.against(points)
        for done, line in enumerate(lines):
            passed = np.cumsum(np.where(rest > enough, weight * rest, 0))
            if not passed[-1]:
                break
            pivots.append(pivot := int(np.searchsorted(passed, (1 - rng.random()) * passed[-1])))
            line[:] = (values(points[pivot : pivot + 1])[0] - lines[:done, pivot] @ lines[:done]) / np.sqrt(rest[pivot])
            rest -= line * line
        return np.array(pivots or [0]), lines[: len(pivots) or 1].T

    def _power(self, products: Array) -> Floats:
        base = products.astype(np.float64, copy=False) * self.gamma + self.coef0
        if max(base.max(), -base.min()) > _LARGEST ** (1 / self.degree):
            raise CartwheelError("The polynomial kernel overflows. Lower gamma or degree, or scale the columns.")
        values = base.copy()
        for _ in range(self.degree - 1):
            values *= base
        return values


@dataclass(frozen=True, eq=False)
class Expansion:
    """Centre c is the sum over j of coefficients[j, c] times the image of support[j]."""

    formula: Formula
    support: Floats  # with no columns for a precomputed kernel
    coefficients: Floats
    norms: Floats  # squared, of each centre

    def scores(self, points: Array) -> Floats:
        """Squared distances to the centres, less K(x, x)."""
        return self.norms - 2 * self.formula.times(points, self.support, self.coefficients, Threads(1))

    def distances(self, points: Array) -> Floats:
        if self.formula.name == "precomputed":
            raise CartwheelError("Distances need each row's kernel value with itself, which a precomputed row lacks.")
        return np.sqrt(np.maximum(self.scores(points) + self.formula.diagonal(points)[:, None], 0))
