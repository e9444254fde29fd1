"""Kernel k-means: start from k-means on the leading components of the feature space, then descend."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from cartwheel import progress
from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.choosing.choice import Choice, ChoiceParams, choose_for_rows
from cartwheel.cluster.distances import as_tiles, squared_distances
from cartwheel.cluster.kernel.descent import Gram, descend
from cartwheel.cluster.kernel.functions import KernelExpansion, KernelFunction
from cartwheel.cluster.kernel.graph import NeighbourGraph, NeighbourVote, usual_neighbour_count
from cartwheel.cluster.kernel.pooling import distinct_rows
from cartwheel.cluster.kernel.predictors import Predictor, landmarks, predicted, predictor_for, vote_for
from cartwheel.cluster.kernel.spectrum import spectrum
from cartwheel.cluster.kmeans import KMeansParams, k_means
from cartwheel.cluster.lloyd import Solution
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.points import Dataset, refuse_overflow, split_rows
from cartwheel.cluster.profiles import Profiles, TrainingSample
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import Space, learn_space
from cartwheel.data.blocks import Rows, in_blocks
from cartwheel.data.limits import refuse_past
from cartwheel.data.sampling import some_rows
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import CartwheelError
from cartwheel.notes import Note

EXACT_ROWS = 10_000  # more rows are sampled for a graph, or projected for a formula
MOST_CLUSTERS = 500
_START_RANK, _NYSTROM_RANK = 64, 256
_GRAPH_CELLS = 1_000_000  # the search for neighbours grows with the columns, so wide tables link fewer rows
_FEW_DISTINCT = 1_024
_LEAST_WEIGHT = 1e-30  # of the greatest. Less would change no sum, and products of such weights would vanish
_GRAPH_K_MAX = 20
# The eigenvalues of a plain chain of rows grow by a factor of up to 4.
_CLEAR_JUMP, _LEAST_JUMP = 6.0, 4.0


class _KernelFit(NamedTuple):
    kernel: Predictor
    labels: Integers
    history: Floats
    choice: Choice | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class _Problem:
    points: Array  # (n_rows, n_axes), or the kernel matrix where that is precomputed
    weight: Floats  # (n_rows,)
    settings: ClusterSettings
    rng: np.random.Generator
    threads: Threads
    choose: Callable[[], Choice]  # chooses k as for plain k-means

    def start(self, features: Floats, weight: Floats, k: int, points: Array) -> Integers:
        """(n_rows,) starting labels for `points`, whose approximate coordinates in feature space are `features`."""
        settings = self.settings
        if not isinstance(settings.init, str):
            return squared_distances(points, as_tiles(settings.init))[:, :k].argmin(axis=1)
        params = KMeansParams(settings.init, settings.n_init, settings.refine)
        return self.k_means(features, weight, k, params).labels()

    def k_means(self, features: Floats, weight: Floats, k: int, params: KMeansParams) -> Solution:
        data = Dataset.of(split_rows(Rows(features, None, weight), k, self.threads))
        return k_means(data, k, params, self.rng, self.threads)

    @property
    def single_moves(self) -> bool:
        return self.settings.refine and isinstance(self.settings.init, str)


def fit_kernel(
    schema: Schema, every_row: Rows, rows: Rows, settings: ClusterSettings, threads: Threads
) -> tuple[ClusterModel, Integers, Choice | None, tuple[Note, ...]]:
    """The model, the labels of `rows` (those of `every_row` that have weight), any choice of k, and notes."""
    refuse_past(MOST_CLUSTERS, settings.count or settings.k_max or 1, "This kernel k-means", "clusters")
    rng, precomputed = np.random.default_rng(settings.random_state), settings.kernel == "precomputed"
    weight = np.ones(len(rows.matrix)) if rows.weight is None else rows.weight
    weight = np.maximum(weight, _LEAST_WEIGHT * weight.max())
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
    choose = partial(choose_for_rows, schema, space, rows, ChoiceParams(settings.k_max), settings.random_state, threads)
    problem = _Problem(points, weight, settings.in_space(space), rng, threads, choose)
    kernel, labels, history, choice, notes = (_fit_graph if settings.kernel == "neighbors" else _fit_function)(problem)
    if precomputed and isinstance(kernel, KernelExpansion):
        coefficients = np.zeros((len(schema), len(kernel.norms)))
        coefficients[used] = kernel.coefficients
        kernel = replace(kernel, support=np.empty((len(schema), 0)), coefficients=coefficients)
        points = rows.matrix
    sizes, weights = np.bincount(labels), np.bincount(labels, weight).astype(float)
    means = np.stack([np.bincount(labels, column * weight) for column in points.T], axis=1) / weights[:, None]
    # The columns of a kernel matrix describe nothing, so it gets no rules.
    description = Profiles.none(len(space), len(sizes)) if precomputed else TrainingSample.of(rows, labels, sizes, rng)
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


def _fit_graph(problem: _Problem) -> _KernelFit:
    """Minimise the normalised cut of the nearest-neighbour graph, starting from its spectral embedding."""
    settings, total = problem.settings, len(problem.points)
    sample = some_rows(total, min(EXACT_ROWS, max(4_000, _GRAPH_CELLS // problem.points.shape[1])), problem.rng)
    support, copies = np.unique(problem.points[sample], axis=0, return_inverse=True)
    weight = problem.weight[sample] / problem.weight[sample].mean()
    mass, size = np.bincount(copies, weight).astype(float), len(support)
    if size == 1:
        vote = NeighbourVote(support, np.ones(1), mass, np.zeros(1, int), 1)
        return _KernelFit(vote, np.zeros(total, int), np.zeros(2))
    neighbours = min(settings.n_neighbors or usual_neighbour_count(size), size - 1)
    with progress.stage("Linking neighbours", 0, 0.6):
        graph = NeighbourGraph.of(support, mass, mass**2 - np.bincount(copies, weight**2), neighbours, problem.threads)
        n_vectors = min(settings.count or (settings.k_max or _GRAPH_K_MAX) + 1, size)
        eigenvalues, embedding = spectrum(graph, n_vectors, problem.rng)
    k, notes = (len(eigenvalues), []) if settings.count else _count_by_eigenvalues(eigenvalues)
    choice = None
    if not k:
        with progress.stage("Choosing k", 0.6, 0.6):
            choice = problem.choose()
        k, notes = choice.k, [*notes, *choice.typed_notes]
        embedding = embedding if k <= len(eigenvalues) else spectrum(graph, min(k, size), problem.rng)[1]
    gram = graph.gram
    with progress.stage("Cutting the graph", 0.6, 0.9):
        start = problem.start(embedding[:, :k], gram.weight, k, support)
        partition = descend(gram, start, settings.count or k, settings.max_iter, settings.refine)
    kernel, labels = vote_for(support, partition.labels, graph.neighbours, graph.reach, problem.threads)
    history = partition.history_ending_at(gram, labels)
    if len(sample) == total:
        return _KernelFit(kernel, labels[copies], history, choice, tuple(notes))
    notes.append(
        Note(f"The graph links a random {len(sample):,} of the {total:,} rows. The rest follow their neighbours.")
    )
    return _KernelFit(kernel, predicted(kernel, problem.points, problem.threads), history, choice, tuple(notes))


def _count_by_eigenvalues(values: Floats) -> tuple[int, list[Note]]:
    """k and notes, by the eigengap: a graph of k loose parts has k eigenvalues near 0. k is 0 with no gap."""
    values = np.maximum(values, 1e-13)
    jumps = np.concatenate([[0, 0], values[2:] / values[1:-1]])
    if jumps.max() < _LEAST_JUMP:
        return 0, [Note("The graph of neighbours has no clear number of parts, so k was chosen as for k-means.")]
    k = int(np.flatnonzero(jumps >= min(_CLEAR_JUMP, jumps.max()))[-1])
    return k, [Note(f"Chose {k} clusters: the graph's next eigenvalue is {jumps[k]:,.0f} times the one before.")]


def _kernel_function(problem: _Problem) -> KernelFunction:
    """By default gamma is 1 over the rows' mean squared distance from their mean or, for poly, from 0."""
    settings, gamma = problem.settings, problem.settings.gamma
    if gamma is None and settings.kernel != "precomputed":
        mean = np.average(problem.points, axis=0, weights=problem.weight) if settings.kernel == "rbf" else 0
        offsets = problem.points - mean
        gamma = 1 / (np.average(np.einsum("ij,ij->i", offsets, offsets), weights=problem.weight) or 1)
    origin = None
    if settings.kernel == "poly":  # the mean of the middle half of each column, which wild values do not move
        ordered = np.sort(problem.points[:: 1 + len(problem.points) // 256], axis=0)
        origin = ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4].mean(axis=0)
    return KernelFunction(settings.kernel, float(gamma or 1), int(settings.degree), float(settings.coef0), origin)


def _fit_function(problem: _Problem) -> _KernelFit:
    """Fit a kernel function.

    A long table of few distinct rows has too few means to project onto, so those rows are fitted exactly.
    """
    points, function = problem.points, _kernel_function(problem)
    if len(points) > EXACT_ROWS and function.name != "precomputed":
        sample = points[:: len(points) // (4 * _FEW_DISTINCT)]
        if len(distinct_rows(sample)[0]) < _FEW_DISTINCT:
            distinct, copies = distinct_rows(points)
            collapsed = replace(
                problem, points=points[distinct], weight=np.bincount(copies, problem.weight).astype(float)
            )
            fit = _fit_expansion(collapsed, function)
            return fit._replace(labels=fit.labels[copies])
    return _fit_expansion(problem, function)


def _fit_expansion(problem: _Problem, function: KernelFunction) -> _KernelFit:
    """Descend exactly on up to `EXACT_ROWS` rows, and use the Nyström approximation on more."""
    points, weight, settings = problem.points, problem.weight, problem.settings
    exact = len(points) <= EXACT_ROWS or function.name == "precomputed"
    with progress.stage("Choosing k", 0, 0.3):
        choice = None if settings.count else problem.choose()
    k, notes = (choice.k, choice.typed_notes) if choice else (settings.count or 1, ())
    with progress.stage("Projecting the rows", 0.3, 0.5):
        rank = max(_START_RANK if exact else _NYSTROM_RANK, 4 * k)
        candidates, candidate_weight = (points, weight) if exact else _pooled_sample(problem)
        pivots, factor = function.factor(candidates, candidate_weight, rank, problem.rng)
        # The leading components hold the differences between clusters, and make k-means cheap.
        centred = factor - factor.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, : max(16 if exact else 32, 2 * k)]
        features = factor @ axes
    with progress.stage("Clustering", 0.5, 1):
        if exact:
            return _descend_exactly(problem, function, features, pivots, k)._replace(choice=choice, notes=notes)
        projection = solve_triangular(factor[pivots].T, np.column_stack([axes, _rest_of_mean(factor, axes)]))
        note = f"With {len(points):,} rows, the kernel is approximated from {len(pivots)} means of them (Nyström)."
        return _fit_projected(problem, function, candidates[pivots], projection, k)._replace(
            choice=choice, notes=(*notes, Note(note))
        )


def _pooled_sample(problem: _Problem) -> tuple[Floats, Floats]:
    """Means of a sample's rows, from which the Nyström landmarks are drawn, and their equal weights."""
    sample = problem.points[some_rows(len(problem.points), EXACT_ROWS, problem.rng)]
    means = landmarks(sample, np.zeros(len(sample), int), np.empty(0, int), EXACT_ROWS)
    return means, np.ones(len(means))


def _rest_of_mean(factor: Floats, axes: Floats) -> Floats:
    """The unit direction of the mean's part outside `axes`, which centres need in order to lie among the rows."""
    rest = (mean := factor.mean(axis=0)) - axes @ (mean @ axes)
    length = np.linalg.norm(rest)
    return rest / length if length > 1e-7 * np.linalg.norm(mean) else np.zeros_like(rest)


def _descend_exactly(
    problem: _Problem, function: KernelFunction, features: Floats, pivots: Integers, k: int
) -> _KernelFit:
    points = problem.points

    def times(rows: Integers, coefficients: Floats) -> Floats:
        if function.name == "precomputed":
            return (points if len(rows) == len(points) else points[rows]).T @ coefficients
        if len(rows) == len(points):
            return function.gram_times(points, coefficients, problem.threads)
        return function.times(points, points[rows], coefficients, problem.threads)

    start = problem.start(features, problem.weight, k, points)
    gram = Gram(function.diagonal(points), problem.weight, times)
    found = descend(gram, start, k, problem.settings.max_iter, problem.single_moves)
    if function.name == "precomputed":
        centres = KernelExpansion(function, points[:, :0], found.shares(problem.weight), found.norms(problem.weight))
        return _KernelFit(centres, found.labels, found.history)
    kernel, labels = predictor_for(function, points, problem.weight, found, pivots, problem.threads)
    return _KernelFit(kernel, labels, found.history_ending_at(gram, labels))


def _fit_projected(
    problem: _Problem, function: KernelFunction, support: Floats, projection: Floats, k: int
) -> _KernelFit:
    """k-means on the rows' projections. The objective counts what the projection leaves out, too."""
    features, params = function.times(problem.points, support, projection, problem.threads), problem.settings
    if not isinstance(params.init, str):
        params = replace(params, init=function.times(params.init, support, projection, problem.threads))
    found = problem.k_means(features, problem.weight, k, params)
    left_out = problem.weight @ (function.diagonal(problem.points) - np.einsum("ij,ij->i", features, features))
    kernel = KernelExpansion(function, support, projection @ found.centres.T, (found.centres**2).sum(axis=1))
    return _KernelFit(kernel, found.labels(), found.history + max(left_out, 0))
