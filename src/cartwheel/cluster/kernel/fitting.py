"""Kernel k-means: a start from k-means on a few coordinates of the feature space, then descent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.choosing.choice import Choice, Trial, choose_for_rows
from cartwheel.cluster.distances import as_tiles, squares_to
from cartwheel.cluster.kernel.descent import Gram, descend
from cartwheel.cluster.kernel.functions import Expansion, Formula
from cartwheel.cluster.kernel.graph import Graph, Neighbourhood, usual_neighbour_count
from cartwheel.cluster.kernel.spectrum import spectrum
from cartwheel.cluster.kmeans import Search, k_means
from cartwheel.cluster.lloyd import Solution
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.points import Cloud, cut, refuse_overflow
from cartwheel.cluster.profiles import Profiles, Specimens
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import Space, learn_space
from cartwheel.data.blocks import Rows, in_blocks
from cartwheel.data.limits import refuse_past
from cartwheel.data.sampling import some_rows
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import CartwheelError

EXACT_ROWS = 10_000  # more rows are sampled for a graph, or projected for a formula
MOST_CLUSTERS = 500
_START_RANK, _NYSTROM_RANK = 64, 256
_GRAPH_CELLS = 1_000_000  # the search for neighbours grows with the columns, so wide tables link fewer rows
_GRAPH_K_MAX = 20
# The eigenvalues of a plain chain of rows grow by a factor of up to 4.
_CLEAR_JUMP, _LEAST_JUMP = 6.0, 4.0


class _Found(NamedTuple):
    kernel: Expansion | Neighbourhood
    labels: Integers
    history: Floats
    choice: Choice | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Job:
    points: Array
    weight: Floats
    settings: ClusterSettings
    rng: np.random.Generator
    threads: Threads
    choose: Callable[[], Choice]  # k, by the columns themselves

    def start(self, features: Floats, weight: Floats, count: int, points: Array) -> Integers:
        """First labels for `points`, whose places in the feature space are roughly `features`."""
        settings = self.settings
        if not isinstance(settings.init, str):
            return squares_to(points, as_tiles(settings.init))[:, :count].argmin(axis=1)
        search = Search(settings.init, settings.n_init, settings.refine)
        return self.k_means(features, weight, count, search).labels()

    def k_means(self, features: Floats, weight: Floats, count: int, search: Search) -> Solution:
        cloud = Cloud.of(cut(Rows(features, None, weight), count, self.threads))
        return k_means(cloud, count, search, self.rng, self.threads)

    @property
    def single_moves(self) -> bool:
        return self.settings.refine and isinstance(self.settings.init, str)


def fit_kernel(
    schema: Schema, every_row: Rows, rows: Rows, settings: ClusterSettings, threads: Threads
) -> tuple[ClusterModel, Integers, Choice | None, tuple[str, ...]]:
    refuse_past(MOST_CLUSTERS, settings.count or settings.k_max or 1, "This kernel k-means", "clusters")
    rng, precomputed = np.random.default_rng(settings.random_state), settings.kernel == "precomputed"
    weight = np.ones(len(rows.matrix)) if rows.weight is None else rows.weight
    if precomputed:
        _check_kernel_matrix(schema, every_row.matrix)
        space, used = Space.plain(np.zeros(len(schema))), np.ones(len(schema), bool)
        if every_row.weight is not None:
            used = every_row.weight > 0
        points = rows.matrix if used.all() else rows.matrix[:, used]
    else:
        space = learn_space(schema, in_blocks(rows, threads), settings.scale)
        points = np.ascontiguousarray(space.coordinates(rows.matrix), np.float64)
        refuse_overflow(np.einsum("ij,ij->", points, points))
    choose = partial(choose_for_rows, schema, space, rows, Trial(settings.k_max), settings.random_state, threads)
    job = _Job(points, weight, settings.in_space(space), rng, threads, choose)
    kernel, labels, history, choice, notes = (_cut_graph if settings.kernel == "neighbors" else _expand)(job)
    if precomputed and isinstance(kernel, Expansion):
        coefficients = np.zeros((len(schema), len(kernel.norms)))
        coefficients[used] = kernel.coefficients
        kernel = replace(kernel, support=np.empty((len(schema), 0)), coefficients=coefficients)
        points = rows.matrix
    sizes, weights = np.bincount(labels), np.bincount(labels, weight).astype(float)
    means = np.stack([np.bincount(labels, column * weight) for column in points.T], axis=1) / weights[:, None]
    # The columns of a kernel matrix describe nothing, so it gets no rules.
    description = Profiles.none(len(space), len(sizes)) if precomputed else Specimens.of(rows, labels, sizes, rng)
    model = ClusterModel(schema, space, settings, means, sizes, weights, history, description, kernel)
    return model, labels.astype(np.int32), choice, notes


def _check_kernel_matrix(schema: Schema, matrix: Array) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise CartwheelError(f"A precomputed kernel must be a square matrix, but its shape is {matrix.shape}.")
    if not schema.is_plain or any(column.has_missing for column in schema.columns):
        raise CartwheelError("A precomputed kernel must hold numbers, with no NaN.")
    tolerance = 1e-5 * max(matrix.max(), -matrix.min())
    if any(np.abs(matrix[span] - matrix[:, span].T).max() > tolerance for span in spans(len(matrix), 128)):
        raise CartwheelError("A precomputed kernel must be symmetric, and this matrix is not.")
    if matrix.diagonal().max() <= 0 < tolerance:
        raise CartwheelError(
            "Nothing on this matrix's diagonal is above 0, as with distances. A precomputed kernel holds similarities, "
            "such as exp(-gamma * distance**2)."
        )


def _cut_graph(job: _Job) -> _Found:
    settings, total = job.settings, len(job.points)
    sample = some_rows(total, min(EXACT_ROWS, max(4_000, _GRAPH_CELLS // job.points.shape[1])), job.rng)
    support, copies = np.unique(job.points[sample], axis=0, return_inverse=True)
    weight = job.weight[sample] / job.weight[sample].mean()
    mass, size = np.bincount(copies, weight).astype(float), len(support)
    if size == 1:
        return _Found(Neighbourhood(support, np.ones(1), mass, np.zeros(1, int), 1), np.zeros(total, int), np.zeros(2))
    neighbours = min(settings.n_neighbors or usual_neighbour_count(size), size - 1)
    with progress.stage("Linking neighbours", 0, 0.6):
        graph = Graph.of(support, mass, mass**2 - np.bincount(copies, weight**2), neighbours, job.threads)
        values, places = spectrum(graph, min(settings.count or (settings.k_max or _GRAPH_K_MAX) + 1, size), job.rng)
    count, notes = (len(values), []) if settings.count else _count_by_eigenvalues(values)
    choice = None
    if not count:
        with progress.stage("Choosing k", 0.6, 0.6):
            choice = job.choose()
        count, notes = choice.k, [*notes, *choice.notes]
        places = places if count <= len(values) else spectrum(graph, min(count, size), job.rng)[1]
    gram = graph.gram
    with progress.stage("Cutting the graph", 0.6, 0.9):
        start = job.start(places[:, :count], gram.weight, count, support)
        partition = descend(gram, start, settings.count or count, settings.max_iter, settings.refine)
    kernel = Neighbourhood(support, graph.reach, mass, partition.labels, neighbours)
    if len(sample) == total:
        return _Found(kernel, partition.labels[copies], partition.history, choice, tuple(notes))
    notes.append(f"The graph links a random {len(sample):,} of the {total:,} rows. The rest follow their neighbours.")
    return _Found(kernel, _labels(kernel, job), partition.history, choice, tuple(notes))


def _count_by_eigenvalues(values: Floats) -> tuple[int, list[str]]:
    """A graph of k loosely linked parts has k eigenvalues near 0, and then a jump. 0 means no jump."""
    values = np.maximum(values, 1e-13)
    jumps = np.concatenate([[0, 0], values[2:] / values[1:-1]])
    if jumps.max() < _LEAST_JUMP:
        return 0, ["The graph of neighbours has no clear number of parts, so k was chosen as for k-means."]
    count = int(np.flatnonzero(jumps >= min(_CLEAR_JUMP, jumps.max()))[-1])
    return count, [f"Chose {count} clusters: the graph's next eigenvalue is {jumps[count]:,.0f} times the one before."]


def _labels(kernel: Expansion | Neighbourhood, job: _Job) -> Integers:
    def label(span: slice) -> Integers:
        return kernel.scores(job.points[span]).argmin(axis=1)

    return np.concatenate(job.threads.map(label, spans(len(job.points), 2048)))


def _formula(job: _Job) -> Formula:
    """By default gamma is 1 over the rows' mean squared distance from their mean or, for poly, from 0."""
    settings, gamma = job.settings, job.settings.gamma
    if gamma is None and settings.kernel != "precomputed":
        offsets = job.points - (np.average(job.points, axis=0, weights=job.weight) if settings.kernel == "rbf" else 0)
        gamma = 1 / (np.average(np.einsum("ij,ij->i", offsets, offsets), weights=job.weight) or 1)
    return Formula(settings.kernel, float(gamma or 1), int(settings.degree), float(settings.coef0))


def _expand(job: _Job) -> _Found:
    points, weight, settings, formula = job.points, job.weight, job.settings, _formula(job)
    exact = len(points) <= EXACT_ROWS or formula.name == "precomputed"
    sample = np.arange(len(points)) if exact else some_rows(len(points), EXACT_ROWS, job.rng)
    with progress.stage("Choosing k", 0, 0.3):
        choice = None if settings.count else job.choose()
    count, notes = (choice.k, choice.notes) if choice else (settings.count or 1, ())
    with progress.stage("Projecting the rows", 0.3, 0.5):
        rank = max(_START_RANK if exact else _NYSTROM_RANK, 4 * count)
        pivots, factor = formula.factor(points if exact else points[sample], weight[sample], rank, job.rng)
        # The leading components hold the differences between clusters, and make k-means cheap.
        centred = factor - factor.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : max(16 if exact else 32, 2 * count)]
        features = factor @ axes
    with progress.stage("Clustering", 0.5, 1):
        if exact:
            return _descend_exactly(job, formula, features, count)._replace(choice=choice, notes=notes)
        landmarks = points[sample[pivots]]
        projection = solve_triangular(factor[pivots].T, np.column_stack([axes, _rest_of_mean(factor, axes)]))
        note = f"With {len(points):,} rows, the kernel is approximated from {len(landmarks)} of them (Nyström)."
        return _fit_projected(job, formula, landmarks, projection, count)._replace(choice=choice, notes=(*notes, note))


def _rest_of_mean(factor: Floats, axes: Floats) -> Floats:
    """The unit direction of the mean's part outside `axes`, which centres need in order to lie among the rows."""
    rest = (mean := factor.mean(axis=0)) - axes @ (mean @ axes)
    length = np.linalg.norm(rest)
    return rest / length if length > 1e-7 * np.linalg.norm(mean) else np.zeros_like(rest)


def _descend_exactly(job: _Job, formula: Formula, features: Floats, count: int) -> _Found:
    points = job.points

    def times(rows: Integers, coefficients: Floats) -> Floats:
        if formula.name == "precomputed":
            return (points if len(rows) == len(points) else points[rows]).T @ coefficients
        return formula.times(points, points[rows], coefficients, job.threads)

    start = job.start(features, job.weight, count, points)
    gram = Gram(formula.diagonal(points), job.weight, times)
    found = descend(gram, start, count, job.settings.max_iter, job.single_moves)
    return _Found(
        Expansion(
            formula, points.copy() if formula.name != "precomputed" else points[:, :0], found.coefficients, found.norms
        ),
        found.labels,
        found.history,
    )


def _fit_projected(job: _Job, formula: Formula, landmarks: Floats, projection: Floats, count: int) -> _Found:
    """k-means on the rows' projections. The objective counts what the projection leaves out, too."""
    features, search = formula.times(job.points, landmarks, projection, job.threads), job.settings
    if not isinstance(search.init, str):
        search = replace(search, init=formula.times(search.init, landmarks, projection, job.threads))
    found = job.k_means(features, job.weight, count, search)
    left_out = job.weight @ (formula.diagonal(job.points) - np.einsum("ij,ij->i", features, features))
    kernel = Expansion(formula, landmarks, projection @ found.centres.T, (found.centres**2).sum(axis=1))
    return _Found(kernel, found.labels(), found.history + max(left_out, 0))
