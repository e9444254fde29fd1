"""k-means from start to finish: seeds, refinement, and Lloyd's iterations on every row."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.cluster.lloyd import Solution, descend, lloyd
from cartwheel.cluster.parallel_seeding import candidate_means
from cartwheel.cluster.points import Dataset, split_rows
from cartwheel.cluster.refinement import refine
from cartwheel.cluster.seeding import greedy_seeds, importance_sample, needs_sample, random_seeds, strided_sample
from cartwheel.data.blocks import LocalBlocks, Rows
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError, require_choice, require_integer, require_number

_SEEDINGS = {"k-means++": greedy_seeds, "random": random_seeds}


@dataclass(frozen=True)
class KMeansParams:
    """The parameters of the search for centres, as `KMeans` documents them."""

    init: Any = "k-means++"  # a name, or the centres
    n_init: int | str = "auto"
    refine: bool = True
    max_iter: int = 300
    tol: float = 1e-4

    def __post_init__(self) -> None:
        if isinstance(self.init, str) or not np.iterable(self.init):
            require_choice("init", self.init, _SEEDINGS)
        else:
            object.__setattr__(self, "init", _as_centres(self.init))
        if not (isinstance(self.n_init, str) and self.n_init == "auto"):
            require_integer("n_init", self.n_init, 1)
        if not isinstance(self.refine, bool | np.bool_):
            raise CartwheelError(f"refine must be True or False, not {self.refine!r}.")
        require_integer("max_iter", self.max_iter, 1)
        require_number("tol", self.tol, 0)

    @property
    def starts(self) -> int:
        return 1 if self.n_init == "auto" else int(self.n_init)


def _as_centres(init: Any) -> Floats:
    try:
        centres = np.array(init, np.float64)
    except (TypeError, ValueError):
        centres = np.empty(0)
    if centres.ndim != 2 or not centres.size or not (np.abs(centres) < 1e150).all():
        raise CartwheelError("init must be 'k-means++', 'random', or a table of finite numbers with a row a centre.")
    return centres


def k_means(
    data: Dataset, n_clusters: int, params: KMeansParams, rng: np.random.Generator, threads: Threads
) -> Solution:
    """Seed, refine and iterate. The solution has fewer clusters than asked if there are fewer distinct rows."""
    if isinstance(params.init, np.ndarray):
        centres = params.init
    else:
        with progress.stage("Looking for centres", 0.1, 0.1):  # how long this takes is not known
            centres = _find_centres(data, n_clusters, params, rng, threads)
    with progress.stage("Settling the centres", 0.5, 1):
        return lloyd(data, centres, params.max_iter, params.tol)


def _find_centres(
    data: Dataset, n_clusters: int, params: KMeansParams, rng: np.random.Generator, threads: Threads
) -> Floats:
    """(n_clusters, n_axes) centres for the last run to start from. A large table finds them on a sample."""
    if data.single_block and not needs_sample(data, n_clusters):
        sample, shared = data.single_block.points, data
    else:
        sample = (importance_sample if isinstance(data.blocks, LocalBlocks) else candidate_means)(data, n_clusters, rng)
        shared = Dataset.of(split_rows(Rows(sample.matrix, None, sample.weight), n_clusters, threads), data.scaler)
    seeded = strided_sample(sample, n_clusters) if params.refine else sample
    seedings = (_padded(_SEEDINGS[params.init](seeded, n_clusters, rng), n_clusters) for _ in range(params.starts))
    if params.refine:
        centres, weights = refine(shared, sample, seedings, rng, is_whole_table=len(sample.matrix) == data.size)
    elif params.starts == 1:
        return next(seedings)
    else:
        best = min(
            (descend(shared, seeds, params.max_iter, params.tol) for seeds in seedings), key=attrgetter("inertia")
        )
        centres, weights = best.centres, best.weights
    # Largest first, so that the same clusters get the same numbers however they were found.
    return _padded(centres[np.lexsort((*centres.T[2::-1], -weights))], n_clusters)


def _padded(centres: Floats, n_clusters: int) -> Floats:
    """Repeat the first centre up to `n_clusters`. The copies become empty clusters, to be refilled or dropped."""
    if len(centres) == n_clusters:
        return centres
    return np.concatenate([centres, centres[:1].repeat(n_clusters - len(centres), axis=0)])
