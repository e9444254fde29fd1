"""From a table's columns to the regressors that equations are made of."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.binning import Bins, code_rows, widest
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.sampling import one_in
from cartwheel.data.threads import spans
from cartwheel.kernels.linear.rows import Design
from cartwheel.kernels.linear.vectors import CONSTANT, FIRST_TERM, TARGET, aligned_zeros, padded
from cartwheel.kernels.records import MISSING_TERM, NUMERIC_TERM
from cartwheel.notes import Note
from cartwheel.tree.losses import Loss

MOST_NUMERIC = 1_000
MOST_INDICATORS = 400
MOST_LEVELS_APART = 8_192
_FEW_LEVELS = 256
# An indicator with few rows would mistake an outlier for an effect, unless its column has so many like it
# that their spread can be learnt.
_ENOUGH_ROWS = 20
LEAST_LEVEL_ROWS = 3
_MANY_RARE_LEVELS = 10
_PRECISION = 1e-12  # far above that of a double, since a difference keeps the rounding errors of its larger parts
_TARGET_SAMPLE = 4_000
_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Regressors:
    """Arrays have an item for each regressor: first those stored in a `Design`, then the indicators of levels.

    A numeric one is (value - centre) / scale. The centre is a median, so that an outlier costs the other rows
    no precision; it also fills gaps.
    """

    features: Integers
    levels: Integers  # as in a TERM
    centres: Floats
    scales: Floats
    stored: int
    is_rare: Mask  # of indicators with so few rows that only the root fits them; padded
    mean_weight: float
    target_spread: float  # a variance of the scaled target that outliers do not sway; 0 if most rows tie
    precision: float  # values within this share of their size differ only by rounding
    bins: Bins
    recoded: Integers  # each bin's code in a `Design`, where the rare levels of a long list share one
    shared_codes: Integers  # that one, for each column, or -1
    notes: list[Note]  # of the limits that left some columns or levels out

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def width(self) -> int:
        """The padded length of a vector over the regressors."""
        return len(self.is_rare)

    @property
    def error_unit(self) -> float:
        """A squared error of 1, in the user's units and weights."""
        return float(self.scales[TARGET]) ** 2 * self.mean_weight

    @cached_property
    def own(self) -> Integers:
        """For each column, the regressor that is its value, or CONSTANT if it has none."""
        own = np.full(len(self.bins.is_text), CONSTANT)
        numeric = FIRST_TERM + np.flatnonzero(self.levels[FIRST_TERM:] == NUMERIC_TERM)
        own[self.features[numeric]] = numeric
        return own

    @cached_property
    def least_variances(self) -> Floats:
        """Below these, a regressor varies only by the rounding of its column's values, as 0.3 and 0.1 + 0.2 do."""
        variances, [numeric] = np.full(self.width, 1e-200), (self.levels[FIRST_TERM:] == NUMERIC_TERM).nonzero()
        sizes = np.abs(self.bins.ranges[self.features[FIRST_TERM + numeric]]).max(axis=1)
        variances[FIRST_TERM + numeric] = np.square(self.precision * sizes / self.scales[FIRST_TERM + numeric])
        return variances

    @cached_property
    def group_starts(self) -> Integers:
        """Where each group starts. A text column's indicators are one group, and any other regressor is its own."""
        starts, indicated = np.ones(self.width, bool), self.features[self.stored :]
        starts[self.stored + 1 : len(self)] = indicated[1:] != indicated[:-1]
        return starts.nonzero()[0]

    @cached_property
    def groups(self) -> Integers:
        return self.group_starts.searchsorted(np.arange(self.width), "right") - 1

    @cached_property
    def is_flag(self) -> Mask:
        flags = np.zeros(self.width, bool)
        flags[: len(self)] = self.levels != NUMERIC_TERM
        return flags

    @cached_property
    def is_level(self) -> Mask:
        return self.is_flag & (np.arange(self.width) >= self.stored)

    @property
    def has_levels(self) -> bool:
        return len(self) > self.stored

    def group_sums(self, values: Floats) -> Floats:
        """For each regressor, the sum over its group."""
        return np.add.reduceat(values, self.group_starts, axis=1).take(self.groups, axis=1)


class Designed(NamedTuple):
    rows: Rows
    design: Design


class _Binned(NamedTuple):
    rows: Rows
    codes: Array
    ranges: Floats  # of each column, then of the target


def design_rows(
    blocks: Blocks[Rows], bins: Bins, row_count: int, allowed: Mask, loss: Loss
) -> tuple[Regressors, Blocks[Designed]]:
    """Choose regressors among the `allowed` columns, and put every block in terms of them."""
    binned = blocks.map(_binned, bins)
    period = max(1, row_count // _TARGET_SAMPLE)
    ranges, counts, weight, samples = binned.reduce(_summary, bins.offsets, period, merge=_merge_summaries)
    bins = replace(bins, ranges=ranges[:-1])
    sample = np.sort(np.concatenate(samples))
    lower, median, upper = sample[np.array([1, 2, 3]) * len(sample) // 4]
    centres, scales = np.append(_medians(bins, counts), median), ranges[:, 1] / 2 - ranges[:, 0] / 2
    numeric = allowed & ~bins.is_text & (scales[:-1] > 0)
    scales[~(scales > 0)] = 1
    missing = counts[bins.offsets[1:] - 1]
    least_rows = min(_ENOUGH_ROWS, max(1, int(0.4 * row_count**0.5)))
    flagged = allowed & ~bins.is_text & (missing >= least_rows) & (missing < row_count)
    notes = []
    if np.count_nonzero(numeric | flagged) > MOST_NUMERIC:
        notes.append(Note(f"Equations use only the {MOST_NUMERIC:,} numeric columns most correlated with the target."))
        strength = _correlations(blocks.reduce(_trend_sums, centres, scales), row_count) * (numeric | flagged)
        weak = np.argsort(-strength, kind="stable")[MOST_NUMERIC:]
        numeric[weak] = flagged[weak] = False
    if loss.link != "identity":
        centres[-1], scales[-1] = 0, 1
    stored, is_flag = np.nonzero(np.column_stack([numeric, flagged]))
    indicated, codes, rows = _indicated_levels(bins, counts, allowed, least_rows, row_count)
    if len(indicated) == MOST_INDICATORS:
        notes.append(Note(f"Only the {MOST_INDICATORS} commonest levels can have a term. The rest act through splits."))
    recoded, shared_codes = _recoded(bins, counts)
    if shared_codes.max() == MOST_LEVELS_APART:
        notes.append(Note(f"Splits tell apart only the {MOST_LEVELS_APART:,} commonest levels of a column."))

    features = np.concatenate([[-1, -1], stored, indicated])
    levels = np.concatenate([[NUMERIC_TERM] * FIRST_TERM, np.where(is_flag, MISSING_TERM, NUMERIC_TERM), codes])
    scaled = (levels == NUMERIC_TERM) & (np.arange(len(levels)) != CONSTANT)
    is_rare = np.zeros(padded(len(features) + 1), bool)
    is_rare[FIRST_TERM + len(stored) : len(features)] = rows < least_rows
    regressors = Regressors(
        features,
        levels,
        np.where(scaled, centres[features], 0),
        np.where(scaled, scales[features], 1),
        FIRST_TERM + len(stored),
        is_rare,
        weight / row_count,
        float((upper - lower) / 1.35 / scales[-1]) ** 2,
        max(_PRECISION, blocks.reduce(_epsilon, merge=max)),
        bins,
        recoded,
        shared_codes,
        notes,
    )
    return regressors, binned.map(_designed, regressors, loss.is_least_squares)


def _epsilon(rows: Rows) -> float:
    return float(np.finfo(rows.matrix.dtype).eps)


def _binned(rows: Rows, bins: Bins) -> _Binned:
    assert rows.target is not None
    coded = code_rows(rows, bins)
    ends = rows.target.min(initial=np.inf), rows.target.max(initial=-np.inf)
    return _Binned(rows, coded.rows.matrix, np.vstack([coded.ranges, ends]))


_Summary = tuple[Floats, Integers, float, list[Floats]]


def _summary(block: _Binned, offsets: Integers, period: int) -> _Summary:
    """The ranges, the count in each bin, the total weight, and a sorted sample of the target."""
    rows = block.rows
    assert rows.target is not None
    sizes = (offsets[1:] - offsets[:-1]).tolist()
    counts = [np.bincount(codes, minlength=size) for codes, size in zip(block.codes.T, sizes, strict=True)]
    weight = len(rows.target) if rows.weight is None else rows.weight.sum()
    return block.ranges, np.concatenate(counts), weight, [np.sort(rows.target[one_in(rows, period, seed=0)])]


def _merge_summaries(first: _Summary, second: _Summary) -> _Summary:
    return widest(first[0], second[0]), first[1] + second[1], first[2] + second[2], first[3] + second[3]


def _medians(bins: Bins, counts: Integers) -> Floats:
    """For each column, a value that occurs, from the bin that holds its median."""
    before = np.concatenate([[0], counts.cumsum()])
    firsts, missing = bins.offsets[:-1], bins.offsets[1:] - 1
    middle = (before[firsts] + before[missing]) / 2
    holder = np.maximum(before.searchsorted(middle) - 1, firsts)
    medians = np.where(2 * middle > before[holder] + before[holder + 1], bins.highs[holder], bins.lows[holder])
    return np.where(before[missing] > before[firsts], medians.clip(*bins.ranges.T), 0)


def _trend_sums(rows: Rows, centres: Floats, scales: Floats) -> Floats:
    """Shape (3, features + 1): the sums of each scaled column, of its square, and of its product with the target."""
    assert rows.target is not None
    sums = np.zeros((3, len(centres)))
    for span in spans(len(rows.target), max(1, _CELLS_AT_ONCE // len(centres))):
        values = np.nan_to_num((np.column_stack([rows.matrix[span], rows.target[span]]) - centres) / scales)
        sums += [part.sum(axis=0) for part in (values, values * values, values * values[:, -1:])]
    return sums


def _correlations(sums: Floats, row_count: int) -> Floats:
    """Each column's squared correlation with the target, up to a common factor."""
    totals, squares, products = sums
    return ((products - totals * totals[-1] / row_count) ** 2 / (squares - totals**2 / row_count + 1e-300))[:-1]


def _indicated_levels(
    bins: Bins, counts: Integers, allowed: Mask, least_rows: int, row_count: int
) -> tuple[Integers, Integers, Integers]:
    """The column, level and rows of each indicator: the commonest levels, but for any that holds half the rows."""
    if not (allowed & bins.is_text).any():
        return counts[:0], counts[:0], counts[:0]
    owners = np.repeat(np.arange(len(allowed)), np.diff(bins.offsets))
    rare = (counts >= LEAST_LEVEL_ROWS) & (counts < least_rows)
    wanted = (counts >= least_rows) | (rare & (np.bincount(owners, rare) >= _MANY_RARE_LEVELS)[owners])
    wanted &= (allowed & bins.is_text)[owners]
    majorities = np.flatnonzero(2 * counts >= row_count)
    wanted[majorities[np.diff(owners[majorities], prepend=-1) > 0]] = False
    indices = np.flatnonzero(wanted)
    indices = np.sort(indices[np.argsort(-counts[indices], kind="stable")[:MOST_INDICATORS]])
    features = owners[indices]
    levels = np.where(indices == bins.offsets[features + 1] - 1, MISSING_TERM, indices - bins.offsets[features])
    return features, levels, counts[indices]


def _recoded(bins: Bins, counts: Integers) -> tuple[Integers, Integers]:
    """`Regressors.recoded` and `Regressors.shared_codes`."""
    sizes = bins.offsets[1:] - bins.offsets[:-1]
    recoded, shared = np.arange(len(counts)) - np.repeat(bins.offsets[:-1], sizes), np.full(len(sizes), -1)
    for feature in np.flatnonzero(bins.is_text & (sizes > _FEW_LEVELS)):
        start, missing = bins.offsets[feature], bins.offsets[feature + 1] - 1
        own = counts[start:missing]
        apart = np.sort(np.argsort(-own, kind="stable")[: min(MOST_LEVELS_APART, (own >= LEAST_LEVEL_ROWS).sum())])
        recoded[start:missing] = shared[feature] = len(apart)
        recoded[start + apart], recoded[missing] = np.arange(len(apart)), len(apart) + 1
    return recoded, shared


def _designed(block: _Binned, regressors: Regressors, is_weighted: bool) -> Designed:
    """Unless `is_weighted`, the rows are raw, and their target is 0: each of Newton's steps gives them its own."""
    rows, used, offsets = block.rows, regressors.stored, regressors.bins.offsets
    assert rows.target is not None
    values, codes = aligned_zeros(len(rows.target), padded(used)), np.empty(block.codes.shape, np.uint16)
    centres, scales = regressors.centres[TARGET:used, None], regressors.scales[TARGET:used, None]
    features, flags = regressors.features[FIRST_TERM:used], np.flatnonzero(regressors.levels[:used] == MISSING_TERM)
    for span in spans(len(values), max(64, _CELLS_AT_ONCE // used)):
        tile = np.empty((used, span.stop - span.start))
        tile[CONSTANT], tile[TARGET], tile[FIRST_TERM:] = 1, rows.target[span], rows.matrix[span].T[features]
        gaps = np.isnan(tile)
        tile[TARGET:] -= centres
        tile[TARGET:] /= scales
        tile[gaps], tile[flags] = 0, gaps[flags]
        if not is_weighted:
            tile[TARGET] = 0
        elif rows.weight is not None:
            tile *= np.sqrt(rows.weight[span] / regressors.mean_weight)
        values[span, :used], codes[span] = tile.T, block.codes[span]
    for feature in np.flatnonzero(regressors.shared_codes >= 0):
        codes[:, feature] = regressors.recoded[offsets[feature] :][block.codes[:, feature]]

    features, levels = regressors.features[used:], regressors.levels[used:]
    indices = np.where(levels == MISSING_TERM, offsets[features + 1] - 1, offsets[features] + levels)
    indicators = np.zeros(offsets[-1], np.int64)
    indicators[offsets[features] + regressors.recoded[indices]] = np.arange(used, len(regressors))
    text_columns = np.bincount(features).nonzero()[0]
    return Designed(rows, Design(values, used, codes, text_columns, offsets[text_columns], indicators))
