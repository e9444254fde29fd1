"""The RBF, polynomial and precomputed kernels, and centres in their feature space."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, squared_distances
from cartwheel.cluster.points import read_only
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import CartwheelError
from cartwheel.kernels.cluster.cholesky import finish_column
from cartwheel.kernels.cluster.pairs import decay
from cartwheel.kernels.cluster.polynomial import centred_power

_CHUNK_CELLS = 1 << 16  # kernel values held at once by a thread
_STRIPE_ROWS = 200  # not a power of 2, whose rows would collide in the cache
_SYMMETRIC_COLUMNS = 32
_LARGEST = 1e140
_EXPLAINED = 1e-10  # a row with less of its kernel value left is no pivot


@dataclass(frozen=True, eq=False)
class KernelFunction:
    """rbf: exp(-gamma |x - y|²). poly: (gamma x·y + coef0)^degree. precomputed: a row holds its own values."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    origin: Floats | None = None  # (n_axes,), about which poly is centred. Format version 1 has none

    def against(self, support: Array) -> Callable[[Array], Floats]:
        """A function from points, (n, n_axes), to their (n, n_support) kernel values with the rows of `support`."""
        if self.name == "precomputed":
            return lambda points: points
        if self.name == "poly":
            return self._poly_against(support)
        tiles = as_tiles(support)

        def values(points: Array) -> Floats:
            squares = squared_distances(points, tiles)
            decay(squares, self.gamma)
            return squares[:, : len(support)]

        return values

    def diagonal(self, points: Array) -> Floats:
        if self.name == "precomputed":
            return points.diagonal().astype(np.float64)
        if self.name == "rbf":
            return np.ones(len(points))
        if self.origin is None:
            return self._power(np.einsum("ij,ij->i", points, points))
        # The recurrence of `centred_power`, where q is p.
        offsets = points - self.origin
        r, p = self.gamma * np.einsum("ij,ij->i", offsets, offsets), self.gamma * (offsets @ self.origin)
        self._refuse_overflow(self._origin_base + 2 * np.abs(p).max() + r.max())
        b, values, p_power = self._origin_base, r, p
        for power in range(1, self.degree):
            values = (b + 2 * p + r) * values + 2 * (p + r) * p_power + r * b**power
            p_power = (b + p) * p_power + p * b**power
        return values

    def times(self, points: Array, support: Array, coefficients: Floats, threads: Threads) -> Floats:
        """K(points, support) @ coefficients, without holding K."""
        values, product = self.against(support), np.empty((len(points), coefficients.shape[1]))

        def fill(span: slice) -> None:
            np.matmul(values(points[span]), coefficients, out=product[span])

        threads.map(fill, spans(len(points), max(16, _CHUNK_CELLS // len(coefficients))))
        return product

    def gram_times(self, points: Array, coefficients: Floats, threads: Threads) -> Floats:
        """K(points, points) @ coefficients. With few columns of coefficients, symmetry spares nearly half the work."""
        if coefficients.shape[1] > _SYMMETRIC_COLUMNS:
            return self.times(points, points, coefficients, threads)

        def stripe(span: slice) -> Floats:
            """What the kernel values between a stripe of rows and all later rows add to the product."""
            values, own = self.against(points[span]), coefficients[span]
            part = np.zeros((len(points) - span.start, coefficients.shape[1]))
            for start in range(span.start, len(points), _STRIPE_ROWS):
                block = values(points[start : start + _STRIPE_ROWS])
                part[start - span.start :][:_STRIPE_ROWS] += block @ own
                if start > span.start:
                    part[:_STRIPE_ROWS] += block.T @ coefficients[start : start + _STRIPE_ROWS]
            return part

        product = np.zeros_like(coefficients)
        for part in threads.map(stripe, spans(len(points), _STRIPE_ROWS)):
            product[-len(part) :] += part
        return product

    def factor(self, points: Array, weight: Floats, rank: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
        """Randomly pivoted Cholesky: the pivot rows, and F, (n_rows, n_pivots), with K close to F F'.

        F[pivots] is lower triangular.
        """
        residual, weight = np.maximum(self.diagonal(points), 0), read_only(weight)
        factor_t, floor = np.zeros((min(rank, len(points)), len(points))), _EXPLAINED * residual
        values, odds, pivots = self.against(points), np.cumsum(weight * residual), []
        for done, column in enumerate(factor_t):
            if not odds[-1]:
                break
            pivots.append(pivot := int(odds.searchsorted((1 - rng.random()) * odds[-1])))
            np.subtract(values(points[pivot : pivot + 1])[0], factor_t[:done, pivot] @ factor_t[:done], out=column)
            finish_column(column, pivot, residual, floor, weight, odds)
        return np.array(pivots or [0]), factor_t[: len(pivots) or 1].T

    @property
    def _origin_base(self) -> float:
        assert self.origin is not None
        return self.gamma * float(self.origin @ self.origin) + self.coef0

    def _poly_against(self, support: Array) -> Callable[[Array], Floats]:
        if (origin := self.origin) is None:
            return lambda points: self._power(points @ support.T)
        scaled = self.gamma * (support - origin)
        q, b, longest = scaled @ origin, self._origin_base, np.linalg.norm(scaled, axis=1).max()
        largest_q = np.abs(q).max()

        def values(points: Array) -> Floats:
            offsets = points - origin
            p, largest_r = self.gamma * (offsets @ origin), longest * np.abs(offsets).max() * len(origin) ** 0.5
            self._refuse_overflow(b + np.abs(p).max() + largest_q + largest_r)
            centred_power(products := offsets @ scaled.T, p, q, b, self.degree, np.empty((2, len(q))))
            return products

        return values

    def _refuse_overflow(self, largest_base: float) -> None:
        if not largest_base <= _LARGEST ** (1 / self.degree):
            raise CartwheelError("The polynomial kernel overflows. Lower gamma or degree, or scale the columns.")

    def _power(self, products: Array) -> Floats:
        base = products.astype(np.float64, copy=False) * self.gamma + self.coef0
        self._refuse_overflow(max(base.max(), -base.min()))
        values = base.copy()
        for _ in range(self.degree - 1):
            values *= base
        return values


@dataclass(frozen=True, eq=False)
class KernelExpansion:
    """Centres in feature space: centre c is the sum over j of coefficients[j, c] * phi(support[j])."""

    function: KernelFunction
    support: Floats  # (n_support, n_axes) means of training rows. A precomputed kernel's has no columns
    coefficients: Floats  # (n_support, n_clusters)
    norms: Floats  # (n_clusters,) squared

    def scores(self, points: Array) -> Floats:
        """(n_rows, n_clusters) squared distances to the centres, less K(x, x)."""
        return self.norms - 2 * self.function.times(points, self.support, self.coefficients, Threads(1))

    def distances(self, points: Array) -> Floats:
        if self.function.name == "precomputed":
            raise CartwheelError("Distances need each row's kernel value with itself, which a precomputed row lacks.")
        return np.sqrt(np.maximum(self.scores(points) + self.function.diagonal(points)[:, None], 0))
