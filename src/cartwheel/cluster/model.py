"""The fitted clustering: its schema, space and centres, and prediction with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.distances import as_tiles, squared_distances
from cartwheel.cluster.nearest import centre_state, nearest_centres
from cartwheel.cluster.points import Scaler32, points_of, read_only, squared_errors
from cartwheel.cluster.profiles import Profiles, TrainingSample
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import Space
from cartwheel.data.blocks import Rows
from cartwheel.data.distributed import is_distributed, lazily
from cartwheel.data.encoding import Encoded, encode, encode_lazily, refuse_infinite
from cartwheel.data.schema import Schema
from cartwheel.data.targets import row_weights
from cartwheel.data.threads import Threads, spans
from cartwheel.kernels.cluster.means import CentreState

if TYPE_CHECKING:
    from cartwheel.cluster.kernel.functions import KernelExpansion
    from cartwheel.cluster.kernel.graph import NeighbourVote

_TASK_CELLS = 1 << 18
_CACHED_CELLS = 1 << 17

Answer = TypeVar("Answer")


@dataclass(frozen=True, eq=False)
class ClusterModel:
    """Without a kernel, a row goes to the nearest of `centres` in `space`, and to the first in a tie."""

    schema: Schema
    space: Space
    settings: ClusterSettings
    centres: Floats  # (n_clusters, n_axes). With a kernel, the clusters' means, which only describe them
    sizes: Integers  # (n_clusters,) training rows
    weights: Floats  # (n_clusters,) their weight
    history: Floats  # the objective at the start and after each iteration
    description: TrainingSample | Profiles  # the sample only in the process that fitted it
    kernel: "KernelExpansion | NeighbourVote | None" = None

    @property
    def n_clusters(self) -> int:
        return len(self.centres)

    @property
    def inertia(self) -> float:
        return float(self.history[-1])

    @property
    def centres_in_units(self) -> Floats:
        return self.space.in_units(self.centres)

    @property
    def used_names(self) -> list[str]:
        """The columns that have an axis."""
        return [column.name for column in self.schema.columns if column.used]

    @cached_property
    def profiles(self) -> Profiles:
        if isinstance(self.description, Profiles):
            return self.description
        return self.description.profiles(self.schema, self.space, self.n_clusters)

    @property
    def contrasts(self) -> Floats:
        """(n_clusters, n_axes): how many standard deviations each centre lies from the overall mean."""
        known = vars(self).get("profiles", self.description)  # finding the profiles' rules can take seconds
        deviations = known.deviations if isinstance(known, Profiles) else known.deviations(self.space)
        offsets = self.centres - self.centres[0]
        offsets -= np.average(offsets, axis=0, weights=self.weights)
        return np.divide(offsets, deviations, out=np.zeros_like(offsets), where=deviations > 0)

    def coordinates(self, X: Any, n_jobs: int | None = None) -> Array:
        """A table's rows as points, (n_rows, n_axes)."""
        return self.space.coordinates(encode(X, self.schema, n_jobs=n_jobs))

    def predict(self, X: Any, n_jobs: int | None = None) -> Integers:
        if is_distributed(X):
            return lazily(X, self.schema, self.for_workers().predict, np.empty(0, np.int32), "prediction")
        return self.labels_of(encode_lazily(X, self.schema, n_jobs), n_jobs)

    def labels_of(self, matrix: Encoded, n_jobs: int | None) -> Integers:
        """(n_rows,) labels of rows that are already encoded."""
        labels = np.empty(len(matrix), np.int32)

        def label(span: slice) -> None:
            labels[span] = self._labelled(matrix, span)[1]

        self._in_parts(label, len(matrix), n_jobs)
        return labels

    def transform(self, X: Any, n_jobs: int | None = None) -> Floats:
        """(n_rows, n_clusters) distances to the centres."""
        if is_distributed(X):
            empty = np.empty((0, self.n_clusters))
            return lazily(X, self.schema, self.for_workers().transform, empty, range(self.n_clusters))
        matrix = encode_lazily(X, self.schema, n_jobs)
        distances = np.empty((len(matrix), self.n_clusters))

        def measure(span: slice) -> None:
            points, out = self._points(matrix, span), distances[span]
            if self.kernel is not None:
                out[:] = self.kernel.distances(points)
                return
            for part in spans(len(points), max(16, _CACHED_CELLS // (len(self.space) + self.n_clusters))):
                np.sqrt(squared_distances(points[part], self._tiles)[:, : self.n_clusters], out=out[part])

        self._in_parts(measure, len(matrix), n_jobs)
        return distances

    def total_error(self, X: Any, sample_weight: Any = None, n_jobs: int | None = None) -> float:
        """The weighted sum of the rows' squared distances to their centres."""
        if is_distributed(X):
            from cartwheel.data.distributed.learning import encode_distributed

            blocks = encode_distributed(X, None, sample_weight, self.schema)
            return blocks.reduce(self.for_workers()._error_of_rows)
        matrix = encode_lazily(X, self.schema, n_jobs)
        return self._error_of(matrix, row_weights(sample_weight, len(matrix)), n_jobs)

    def _error_of_rows(self, rows: Rows) -> float:
        return self._error_of(rows.matrix, rows.weight, 1)

    def _error_of(self, matrix: Encoded, weight: Floats | None, n_jobs: int | None) -> float:
        def error(span: slice) -> float:
            if self.kernel is not None:
                squares = self.kernel.distances(self._points(matrix, span)).min(axis=1) ** 2
            else:
                points, labels = self._labelled(matrix, span)
                squares = squared_errors(points_of(points), self._centre_state.exact, labels)
            return float((squares if weight is None else squares * weight[span]).sum())

        return sum(self._in_parts(error, len(matrix), n_jobs), 0.0)

    def labels_at(self, points: Array) -> Integers:
        """(n_rows,) labels of points, (n_rows, n_axes)."""
        if self.kernel is not None:
            return self.kernel.scores(points).argmin(axis=1)
        return nearest_centres(points_of(points), self._centre_state)[0]

    def _labelled(self, matrix: Encoded, span: slice) -> tuple[Array, Integers]:
        """The points and the labels of a slice of encoded rows."""
        if self._takes_rows_as_they_are:
            # A margin is NaN where a row is not finite, which spares a pass to check the rows.
            labels, margins = nearest_centres(points := points_of(matrix[span]), self._centre_state)
            if not math.isnan(margins.min()):
                return points.matrix, labels
        return (coordinates := self._points(matrix, span)), self.labels_at(coordinates)

    def _points(self, matrix: Encoded, span: slice) -> Array:
        if np.isinf(rows := matrix[span]).any():
            refuse_infinite(matrix[:], self.schema)
        return read_only(self.space.coordinates(rows))

    def _in_parts(self, answer: Callable[[slice], Answer], count: int, n_jobs: int | None) -> list[Answer]:
        """Map `answer` over equal slices of `count` rows, on threads."""
        most = 2048 if self.kernel is not None else max(512, _TASK_CELLS // (len(self.space) + self.n_clusters))
        threads = Threads(n_jobs)
        return threads.map(answer, spans(count, -(-count // -(-count // most))) if count else [])

    @cached_property
    def _takes_rows_as_they_are(self) -> bool:
        expects_gaps = any(column.has_missing for column in self.schema.columns)
        return self.kernel is None and self.space.is_identity(len(self.schema)) and not expects_gaps

    @cached_property
    def _centre_state(self) -> CentreState:
        return centre_state(self.centres, Scaler32.around(self.centres))

    @cached_property
    def _tiles(self) -> Floats:
        return as_tiles(self.centres)

    def for_workers(self) -> "ClusterModel":
        """A copy that only predicts, and so is pickled without first finding the rules."""
        return replace(self, description=Profiles.none(len(self.space), self.n_clusters))

    def __getstate__(self) -> dict[str, Any]:
        """With finished profiles in place of the training sample, and without the cached working arrays."""
        profiles = replace(self.profiles, rules=tuple(self.profiles.rules))
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"description": profiles}
