"""A fitted clustering with all that it needs to meet a user's table."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, squares_to
from cartwheel.cluster.nearest import framed, nearest_centres
from cartwheel.cluster.points import Frame, points_of, squares_of
from cartwheel.cluster.profiles import Profiles, Specimens
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import Space
from cartwheel.data.blocks import Rows
from cartwheel.data.distributed import is_distributed, lazily
from cartwheel.data.encoding import encode, refuse_infinite
from cartwheel.data.schema import Schema
from cartwheel.data.targets import row_weights
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.cluster.means import Centres

if TYPE_CHECKING:
    from cartwheel.cluster.kernel.functions import Expansion
    from cartwheel.cluster.kernel.graph import Neighbourhood

_TASK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """Without a kernel, a row goes to the nearest of `centres` in `space`, and to the first in a tie."""

    schema: Schema
    space: Space
    settings: ClusterSettings
    centres: Floats  # in the space; with a kernel, the clusters' means, which only describe them
    sizes: Integers
    weights: Floats
    history: Floats  # the objective at the start and after each iteration
    description: Specimens | Profiles
    kernel: "Expansion | Neighbourhood | None" = None

    @property
    def n_clusters(self) -> int:
        return len(self.centres)

    @property
    def inertia(self) -> float:
        return float(self.history[-1])

    @property
    def centres_in_units(self) -> Floats:
        return self.space.in_units(self.centres)

    @cached_property
    def profiles(self) -> Profiles:
        if isinstance(self.description, Profiles):
            return self.description
        return self.description.profiles(self.schema, self.space, self.n_clusters)

    @property
    def contrasts(self) -> Floats:
        """How many standard deviations each centre lies from the overall mean, along each axis."""
        known = vars(self).get("profiles", self.description)  # finding the profiles' rules can take seconds
        deviations = known.deviations if isinstance(known, Profiles) else known.deviations(self.space)
        offsets = self.centres - self.centres[0]
        offsets -= np.average(offsets, axis=0, weights=self.weights)
        return np.divide(offsets, deviations, out=np.zeros_like(offsets), where=deviations > 0)

    def coordinates(self, X: Any, n_jobs: int | None = None) -> Array:
        """A table's rows as points of the space."""
        return self.space.coordinates(encode(X, self.schema, n_jobs=n_jobs))

    def predict(self, X: Any, n_jobs: int | None = None) -> Integers:
        if is_distributed(X):
            return lazily(X, self.schema, self.predict, np.empty(0, np.int32), "prediction")
        return self.labels_of(encode(X, self.schema, check_finite=False, n_jobs=n_jobs), n_jobs)

    def labels_of(self, matrix: Array, n_jobs: int | None) -> Integers:
        """Of encoded rows."""

        def label(rows: Array) -> Integers:
            # The leads show whether the rows are finite, which spares a pass over those that are.
            if self.kernel is None and self.space.is_plain:
                labels, leads = nearest_centres(points_of(rows), self._framed)
                if not math.isnan(leads.min()):
                    return labels
            if np.isinf(rows).any():
                refuse_infinite(matrix, self.schema)
            return self.labels_at(self.space.coordinates(rows))

        return self._in_parts(matrix, n_jobs, label, np.int32)

    def transform(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Each row's distance to each centre."""
        if is_distributed(X):
            return lazily(X, self.schema, self.transform, np.empty((0, self.n_clusters)), range(self.n_clusters))
        return self._for_each_point(X, n_jobs, self.distances_at, np.dtype((np.float64, (self.n_clusters,))))

    def errors(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Each row's squared distance to its centre."""
        return self._for_each_point(X, n_jobs, self._errors_at, np.float64)

    def total_error(self, X: Any, sample_weight: Any = None, n_jobs: int | None = None) -> float:
        if is_distributed(X):
            from cartwheel.data.distributed.learning import encode_distributed

            return encode_distributed(X, None, sample_weight, self.schema, None).reduce(self._error_of)
        matrix = encode(X, self.schema, n_jobs=n_jobs)
        return self._error_of(Rows(matrix, None, row_weights(sample_weight, len(matrix))), n_jobs)

    def _error_of(self, rows: Rows, n_jobs: int | None = 1) -> float:
        errors = self._in_parts(rows.matrix, n_jobs, lambda part: self._errors_at(self.space.coordinates(part)), float)
        return float(errors.sum() if rows.weight is None else errors @ rows.weight)

    def labels_at(self, points: Array) -> Integers:
        if self.kernel is not None:
            return self.kernel.scores(points).argmin(axis=1)
        return nearest_centres(points_of(points), self._framed)[0]

    def distances_at(self, points: Array) -> Floats:
        if self.kernel is not None:
            return self.kernel.distances(points)
        squares = squares_to(points, self._tiles)
        return np.sqrt(squares, out=squares)[:, : self.n_clusters]

    def _errors_at(self, points: Array) -> Floats:
        if self.kernel is not None:
            return self.distances_at(points).min(axis=1) ** 2
        rows = points_of(points)
        return squares_of(rows, self._framed.exact, nearest_centres(rows, self._framed)[0])

    def _for_each_point(self, X: Any, n_jobs: int | None, answer: Callable[[Array], Array], dtype: Any) -> Array:
        matrix = encode(X, self.schema, n_jobs=n_jobs)
        return self._in_parts(matrix, n_jobs, lambda rows: answer(self.space.coordinates(rows)), dtype)

    def _in_parts(self, matrix: Array, n_jobs: int | None, answer: Callable[[Array], Array], dtype: Any) -> Array:
        answers = np.empty(len(matrix), dtype)

        def fill(span: slice) -> None:
            answers[span] = answer(matrix[span])

        size = 2048 if self.kernel is not None else max(960, _TASK_CELLS // (len(self.space) + self.n_clusters))
        with Threads(n_jobs) as threads:
            threads.map(fill, spans(len(matrix), size))
        return answers

    @cached_property
    def _framed(self) -> Centres:
        return framed(self.centres, Frame.around(self.centres))

    @cached_property
    def _tiles(self) -> Floats:
        return as_tiles(self.centres)

    def __getstate__(self) -> dict[str, Any]:
        """Without the kernels' working arrays, which must not come back read-only."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
