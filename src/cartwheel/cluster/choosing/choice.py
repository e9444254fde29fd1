"""How many clusters a table has: three methods' picks, one recommendation, and how far to trust it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Floats, Integers
from cartwheel.cluster.choosing.curves import FitAtK, Reference, fits_up_to
from cartwheel.cluster.choosing.evidence import Valley, adjusted_rand, valleys
from cartwheel.cluster.distances import mean_silhouettes
from cartwheel.cluster.lloyd import descend
from cartwheel.cluster.points import Dataset, points_of
from cartwheel.cluster.refinement import breathe, short_lloyd
from cartwheel.cluster.seeding import greedy_seeds
from cartwheel.cluster.space import Space
from cartwheel.data.blocks import Blocks, LocalBlocks, Rows
from cartwheel.data.sampling import rows_at, some_rows
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads
from cartwheel.errors import require_choice, require_integer
from cartwheel.notes import HigherLimit, Note

if TYPE_CHECKING:
    import polars as pl

MOST_K = 1_000
_USUAL_K_MAX = 10
_WIDEST_K_MAX = 64  # with no k_max, the range widens to take in a sharp elbow up to here
_SHARP_ELBOW = 1.8, 4.0  # between these, it must also be the sharpest
_RESAMPLES = 8
_SURE_VALLEY, _FAIR_VALLEY = 2.5, 1.5  # in standard errors
_LEAST_SHARE = 1e-12  # of the total error: keeps the logarithm finite where a fit is perfect


@dataclass(frozen=True)
class ChoiceParams:
    """The range to search, and the gap statistic's references."""

    k_max: int | None = None
    n_references: int = 10
    reference: str = "pca"

    def __post_init__(self) -> None:
        if self.k_max is not None:
            require_integer("k_max", self.k_max, 1, MOST_K)
        require_integer("n_references", self.n_references, 2, 1_000)
        require_choice("reference", self.reference, ("pca", "uniform"))

    def sample_size(self, width: int) -> int:
        return max(min(10_000, 1_000_000 // width), 2_000, 40 * (self.k_max or 0))


@dataclass(frozen=True, eq=False)
class Choice:
    k: int  # the recommendation; 1 means no clusters
    reason: str
    stability: float | None  # the mean adjusted Rand index of refits on bootstrap samples; None for k = 1
    elbow: int
    silhouette: int
    gap: int  # by the one-standard-error rule, which stops at the first peak
    gap_peak: int  # the least k within a standard error of the highest peak
    # The curves, for k = 1, 2, ...
    inertias: Floats
    silhouettes: Floats  # NaN for k = 1
    gaps: Floats
    gap_errors: Floats
    rows_used: int
    typed_notes: tuple[Note, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(note.for_python() for note in self.typed_notes)

    @property
    def k_max(self) -> int:
        return len(self.inertias)

    @property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self._columns(), nan_to_null=True)

    def to_dict(self) -> dict[str, Any]:
        names = ("k", "reason", "stability", "elbow", "silhouette", "gap", "gap_peak", "rows_used")
        table = self.table.to_dicts()
        return {name: getattr(self, name) for name in names} | {
            "notes": list(map(str, self.typed_notes)),
            "table": table,
        }

    def _columns(self) -> dict[str, Any]:
        curves = {"inertia": self.inertias, "silhouette": self.silhouettes, "gap": self.gaps, "gap_se": self.gap_errors}
        return {"k": np.arange(1, self.k_max + 1), **curves}


class Picks(NamedTuple):
    elbow: int
    silhouette: int
    gap: int
    gap_peak: int


@dataclass(frozen=True)
class ChoiceSample:
    """The sample of rows on which k is chosen."""

    points: Floats  # (n_rows, n_axes)
    weight: Floats  # (n_rows,)
    discrete: list[Integers]  # the axes of each text or boolean column
    steps: Floats  # (n_axes,) the spacing of integers along each axis of integers, and 0 along the others
    row_count: int  # of the whole table


def choose_for_rows(
    schema: Schema, space: Space, rows: Rows, params: ChoiceParams, seed: int, threads: Threads
) -> Choice:
    return choose_for_blocks(schema, space, LocalBlocks([rows], threads), len(rows.matrix), params, seed, threads)


def choose_for_blocks(
    schema: Schema,
    space: Space,
    blocks: Blocks[Rows],
    row_count: int,
    params: ChoiceParams,
    seed: int,
    threads: Threads,
) -> Choice:
    rng = np.random.default_rng(seed)
    drawn_rows = rows_at(blocks, some_rows(row_count, params.sample_size(len(space)), rng))
    points = np.ascontiguousarray(space.coordinates(drawn_rows.matrix), np.float64)
    weight = np.ones(len(points)) if drawn_rows.weight is None else drawn_rows.weight
    whole = ~(np.nan_to_num(drawn_rows.matrix) % 1).any(axis=0) & [column.kind == "number" for column in schema.columns]
    sample = ChoiceSample(points, weight, space.discrete(schema), whole[space.feature] / space.spread, row_count)
    return choose(sample, params, rng, threads)


def choose(sample: ChoiceSample, params: ChoiceParams, rng: np.random.Generator, threads: Threads) -> Choice:
    data = Dataset.single(sample.points, sample.weight)
    with progress.stage("Fitting each k", 0, 0.15):
        fits, k_max = _fit_range(data, params.k_max, rng)
    inertias = np.array([fit.inertia for fit in fits])
    labels = [descend(data, fit.centres, 0, 0).labels() for fit in fits[:k_max]]
    with progress.stage("Comparing with rows that have no clusters", 0.15, 0.7):
        reference = Reference.like(sample.points, sample.discrete, params.reference)
        logs = _reference_logs(sample, reference, k_max, params.n_references, rng, threads)
    gaps, errors = logs.mean(axis=0) - _logs(inertias)[:k_max], _standard_errors(logs)
    widths = np.full(k_max, np.nan)
    if k_max > 1:
        with progress.stage("Measuring silhouettes", 0.7, 0.9):
            widths[1:] = mean_silhouettes(sample.points, sample.weight, labels[1:], threads)

    picks = Picks(
        elbow=_elbow(inertias[: k_max + 1])[0],
        silhouette=int(np.nanargmax(widths)) + 1 if k_max > 1 else 1,
        gap=int(np.argmax(np.append(gaps[:-1] >= gaps[1:] - errors[1:], True))) + 1,
        gap_peak=int(np.argmax(gaps >= gaps.max() - errors[gaps.argmax()])) + 1,
    )
    with progress.stage("Checking the choice", 0.9, 1):
        exhausted = len(fits) == k_max and not fits[-1].inertia
        if exhausted and (k_max == 1 or 2 * k_max <= data.size):
            k, reason = k_max, f"The table has only {k_max} distinct row{'s' * (k_max > 1)}."
        else:
            k, reason = _recommend(sample, picks, fits, labels, gaps.argmax() + 1 == k_max, rng, threads)
        stability = _stability(sample, data, labels[k - 1], rng, threads) if k > 1 else None
    notes = _notes(sample, k, picks, stability, at_edge=k_max in (k, picks.gap_peak) and not exhausted)
    return Choice(k, reason, stability, *picks, inertias[:k_max], widths, gaps, errors, data.size, notes)


def _fit_range(data: Dataset, k_max: int | None, rng: np.random.Generator) -> tuple[list[FitAtK], int]:
    """The fits from k = 1, and the largest k to consider. The fits go one further, which the elbow needs."""
    if k_max is None:
        k_max = min(_USUAL_K_MAX, max(2, data.size // 3))
        fits = fits_up_to(data, max(k_max, min(_WIDEST_K_MAX, data.size // 15)) + 1, rng)
        inertias = np.array([fit.inertia for fit in fits if fit.inertia])
        elbow, sharpness = _elbow(inertias, first=_USUAL_K_MAX - 1)
        if sharpness >= np.clip(_elbow(inertias)[1], *_SHARP_ELBOW):
            k_max = elbow + 5
    else:
        fits = fits_up_to(data, k_max + 1, rng)
    return fits, max(1, min(k_max, len(fits), data.size - 1))


def _logs(inertias: Floats) -> Floats:
    """The logarithms of inertias, floored so that a perfect fit stays finite."""
    return np.log(np.maximum(inertias, inertias[0] * _LEAST_SHARE or 1.0))


def _standard_errors(logs: Floats) -> Floats:
    return logs.std(axis=0) * np.sqrt(1 + 1 / len(logs))


def _elbow(inertias: Floats, first: int = 2) -> tuple[int, float]:
    """The k whose relative gain most exceeds the next one's, and by what factor."""
    if not inertias[-1:].all() or len(inertias) <= first:
        return (len(inertias) if not inertias[-1:].all() else min(len(inertias), 2)), 0.0
    gains = np.maximum(-np.diff(np.log(inertias)), 1e-9)
    bends = (gains[:-1] / gains[1:])[first - 2 :]
    return int(bends.argmax()) + first, float(bends.max())


def _reference_logs(
    sample: ChoiceSample, reference: Reference, k_max: int, count: int, rng: np.random.Generator, threads: Threads
) -> Floats:
    """(count, k_max) log inertias of reference tables, which are fitted just as the real one was."""

    def fit(task: tuple[int, np.random.Generator]) -> Floats:
        index, own_rng = task
        progress.report(index / count)
        fits = fits_up_to(Dataset.single(reference.draw(len(sample.points), own_rng), sample.weight), k_max, own_rng)
        return _logs(np.pad([fit.inertia for fit in fits], (0, k_max - len(fits))))

    return np.array(threads.map(fit, enumerate(rng.spawn(count))))


def _recommend(
    sample: ChoiceSample,
    picks: Picks,
    fits: list[FitAtK],
    labels: list[Integers],
    gap_still_rises: bool,
    rng: np.random.Generator,
    threads: Threads,
) -> tuple[int, str]:
    """The recommended k and the reason for it, by the rules in docs/methods-clusters.md."""
    # Jitter integer columns: the gaps between integers are no sign of clusters.
    blurred = sample.points + sample.steps * rng.uniform(-0.5, 0.5, sample.points.shape)

    def valleys_at(k: int) -> list[Valley]:
        return valleys(blurred, sample.weight, fits[k - 1].centres, labels[k - 1])

    peak = picks.gap_peak
    if peak == 1:
        return 1, "No clusters found: no k fits the rows better than it fits rows spread evenly."
    agreeing = [f"the {name}" for name in ("elbow", "silhouette") if getattr(picks, name) == peak]
    candidates = {picks.elbow, picks.silhouette, picks.elbow if gap_still_rises else peak}
    if agreeing:
        over = "" if picks.gap == peak else ", over its whole range,"
        k, reason = peak, f"{', '.join(agreeing).capitalize()} and the gap statistic{over} agree."
    elif len(candidates) == 1:
        k, reason = picks.elbow, "The elbow and the silhouette agree, and the gap statistic has no peak in the range."
    elif parted := [k for k in candidates if min(valley.depth for valley in valleys_at(k)) >= _FAIR_VALLEY]:
        k, reason = (
            max(parted),
            "It is the largest of the picks at which sparse ground parts all neighbouring clusters.",
        )
    else:
        k = picks.elbow
        reason = "It is the elbow's pick. At none of the picks are all the clusters clearly parted."

    # A box that spans the rows is larger than they are, and so can lose to rows that are merely uniform.
    matched = Reference.like(blurred, sample.discrete, "matched")
    logs = _reference_logs(sample, matched, k, 4 if len(sample.points) > 1_000 else 16, rng, threads)
    data, falls = Dataset.single(blurred, sample.weight), logs[:, -1] - logs[:, 0]
    logs = _logs(np.array([data.error, short_lloyd(data, fits[k - 1].centres).inertia]))
    advantage = falls.mean() - (logs[1] - logs[0])
    if advantage <= 2.5 * _standard_errors(falls):
        return 1, f"No clusters found: {k} groups fit the rows no better than they fit rows spread evenly."
    # In a table of a few rows no valley can be sure, and an empty one with a large advantage must do.
    if not any(
        valley.depth >= _SURE_VALLEY or (advantage > 1.5 and not valley.floor and valley.peak >= 2)
        for valley in valleys_at(k)
    ):
        return 1, f"No clusters found: the rows form one mass, with no sparse ground between its {k} best groups."
    return k, reason


def _stability(
    sample: ChoiceSample, data: Dataset, labels: Integers, rng: np.random.Generator, threads: Threads
) -> float:
    """The mean adjusted Rand index between `labels` and refits on bootstrap samples."""
    count, k = len(labels), int(labels.max()) + 1

    def agreement(own_rng: np.random.Generator) -> float:
        copies = np.bincount(own_rng.integers(count, size=count), minlength=count)
        points = points_of(sample.points[copies > 0], (sample.weight * copies)[copies > 0])
        drawn_rows = Dataset.single(*points)
        refit = breathe(
            drawn_rows, points.matrix, short_lloyd(drawn_rows, greedy_seeds(points, k, own_rng)), own_rng, failures=1.5
        )
        return adjusted_rand(labels, descend(data, refit.centres, 0, 0).labels())

    return float(np.mean(threads.map(agreement, rng.spawn(_RESAMPLES))))


def _notes(sample: ChoiceSample, k: int, picks: Picks, stability: float | None, at_edge: bool) -> tuple[Note, ...]:
    notes = []
    if len(sample.points) < sample.row_count:
        notes.append(
            Note(f"k was chosen on a random sample of {len(sample.points):,} of the {sample.row_count:,} rows.")
        )
    if set(picks) != {k} and (k > 1 or picks.gap > 1):
        peak = "" if picks.gap_peak == picks.gap else f" ({picks.gap_peak} over its whole range)"
        said = f"the elbow picks {picks.elbow}, the silhouette {picks.silhouette} and the gap {picks.gap}{peak}"
        notes.append(Note(f"The methods disagree: {said}." if k > 1 else f"Taken alone, {said}."))
    if k > 1 and at_edge:
        notes.append(Note("A pick sits at the edge of the range, so there may be more clusters.", HigherLimit("k-max")))
    if stability is not None and stability < 0.75:
        notes.append(
            Note("The clusters change much when the rows are resampled. Treat them as one division among several.")
        )
    return tuple(notes)
