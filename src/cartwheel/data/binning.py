"""Bins of about equal counts for each column, and blocks of rows in terms of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers, Mask
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.sampling import one_in
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads
from cartwheel.kernels.tree.bin_codes import assign_bins, widen_ranges
from cartwheel.kernels.tree.routing import flat_matrix
from cartwheel.kernels.tree.thresholds import midpoints

MOST_BINS = 65_535
_SAMPLE_ROWS = 50_000
_SAMPLE_ROWS_PER_BIN = 200


@dataclass(frozen=True)
class Bins:
    """Feature f owns the bins from offsets[f] up to offsets[f + 1]: one for each level, if it is text.

    Its last bin holds the missing values. A value lies in the first bin whose edge it does not exceed.
    """

    offsets: Integers
    is_text: Mask
    edges: Floats
    lows: Floats  # the least and the greatest sampled value in each bin
    highs: Floats
    ranges: Floats  # the least and the greatest value of each feature, over all rows

    @property
    def most_per_feature(self) -> int:
        return int(np.diff(self.offsets).max())

    def thresholds(self, features: Integers, below: Integers, above: Integers, midpoint: bool) -> Floats:
        """Thresholds that part the codes up to `below` from those from `above`, with none between."""
        below, above = self.offsets[features] + below, self.offsets[features] + above
        if not midpoint:
            return self.edges[below]
        return np.clip(midpoints(self.highs[below], self.lows[above]), self.edges[below], self.edges[above - 1])

    def bounds(self, features: Integers, first: Integers, last: Integers) -> tuple[Floats, Floats]:
        """Limits on the values that have the codes from `first` to `last`."""
        start = self.offsets[features]
        low = np.where(first > 0, self.edges[start + first - 1], self.ranges[features, 0])
        return low, np.minimum(self.edges[start + last], self.ranges[features, 1])


class Coded(NamedTuple):
    rows: Rows  # whose matrix holds bin codes
    ranges: Floats


def bin_rows(
    blocks: Blocks[Rows], schema: Schema, row_count: int, max_bins: int, threads: Threads, midpoint: bool = True
) -> tuple[Bins, Blocks[Rows]]:
    """Bins learnt from a sample, and the blocks with bin codes in place of values."""
    return code_blocks(blocks, learn_bins(blocks, schema, row_count, max_bins, threads, midpoint))


def code_blocks(blocks: Blocks[Rows], bins: Bins) -> tuple[Bins, Blocks[Rows]]:
    """The bins, now with the ranges of all the rows, and the blocks as codes."""
    coded = blocks.map(code_rows, bins)
    return replace(bins, ranges=coded.reduce(_ranges_of, merge=widest)), coded.map(_rows_of)


def learn_bins(
    blocks: Blocks[Rows], schema: Schema, row_count: int, max_bins: int, threads: Threads, midpoint: bool
) -> Bins:
    return bins_of(sample_columns(blocks, schema, row_count, max_bins), schema, max_bins, threads, midpoint)


def sample_columns(
    blocks: Blocks[Rows], schema: Schema, row_count: int, max_bins: int | None, least_rows: int = _SAMPLE_ROWS
) -> Floats:
    """Shape (columns that are not text, sampled rows). Each line is sorted within each block."""
    period = max(1, row_count // max(least_rows, _SAMPLE_ROWS_PER_BIN * (max_bins or 0)))
    return np.concatenate(blocks.reduce(_sampled_columns, period, np.flatnonzero(schema.level_counts == 0)), axis=1)


def bins_of(
    sample: Floats, schema: Schema, max_bins: int, threads: Threads, midpoint: bool, fine_tails: bool = False
) -> Bins:
    """Bins with empty ranges, from the result of `sample_columns`, whose lines it sorts.

    An edge is a midpoint, or else a bin's greatest value. With `fine_tails`, bins hold ever fewer rows toward both
    ends, where a few rows can hold much of the error.
    """
    is_text = schema.level_counts > 0
    numeric_ends = iter(threads.map(lambda line: _ends_of_bins(line, max_bins, fine_tails), sample))
    ends = [(np.arange(count + 0.0),) * 2 if count else next(numeric_ends) for count in schema.level_counts]
    lows, highs = (np.concatenate([np.append(pair[side], np.inf) for pair in ends]) for side in (0, 1))
    offsets = np.cumsum([0] + [len(pair[0]) + 1 for pair in ends])
    edges = np.full(len(lows), np.inf)
    inner = np.flatnonzero(np.isfinite(lows[:-1]) & np.isfinite(lows[1:]))
    edges[inner] = midpoints(highs[inner], lows[inner + 1]) if midpoint else highs[inner]
    return Bins(offsets, is_text, edges, lows, highs, np.tile([np.inf, -np.inf], (len(schema), 1)))


def _sampled_columns(rows: Rows, period: int, features: Integers) -> list[Array]:
    """Each column is sorted on its own, so that values leave the block but rows do not."""
    sample = rows.matrix[one_in(rows, period, seed=0)].T[features].astype(np.float64, order="C", copy=False)
    sample.sort(axis=1)
    return [sample]


def _ends_of_bins(sample: Floats, max_bins: int, fine_tails: bool) -> tuple[Floats, Floats]:
    sample.sort()
    sample = sample[: np.searchsorted(sample, np.inf)]
    if not len(sample):
        return np.zeros(1), np.zeros(1)
    starts = np.flatnonzero(np.append(True, sample[1:] != sample[:-1]))
    values = sample[starts]
    if len(values) <= max_bins:
        return values, values
    # A very common value counts as one bin's worth of rows, which leaves the other bins to the rest.
    counts = np.diff(starts, append=len(sample)).astype(np.float64)
    while counts.max() > 1.1 * (share := counts.sum() / max_bins):
        np.minimum(counts, share, out=counts)
    ranks = (np.cumsum(counts) - counts / 2) / share
    bin_of_value = (np.arccos(1 - 2 * ranks / max_bins) / np.pi * max_bins if fine_tails else ranks).astype(np.int64)
    firsts = np.flatnonzero(np.diff(bin_of_value, prepend=-1))
    return values[firsts], values[np.append(firsts[1:], len(values)) - 1]


def code_rows(rows: Rows, bins: Bins) -> Coded:
    codes = np.empty(rows.matrix.shape[::-1], np.min_scalar_type(bins.most_per_feature - 1))
    ranges = bins.ranges.copy()
    assign_bins(flat_matrix(rows.matrix), bins.edges, bins.offsets, bins.is_text, codes, ranges)
    return Coded(rows._replace(matrix=codes.T), ranges)


def codes_as_values(codes: Array, bins: Bins) -> Array:
    """A matrix for the exact search, in which a missing value is NaN again."""
    return np.where(codes == np.diff(bins.offsets) - 1, np.float32(np.nan), codes.astype(np.float32))


def _ranges_of(coded: Coded) -> Floats:
    return coded.ranges


def _rows_of(coded: Coded) -> Rows:
    return coded.rows


def ranges_by_group(rows: Rows, groups: Integers, group_count: int) -> Floats:
    """Shape (groups, features + 1, 2): the least and the greatest value of each feature, and last of the target."""
    ranges = np.tile([np.inf, -np.inf], (group_count, rows.matrix.shape[1] + 1, 1))
    widen_ranges(flat_matrix(rows.matrix), np.array(rows.target), groups, ranges)
    return ranges


def widest(first: Floats, second: Floats) -> Floats:
    """The ranges that take in both, where the last axis holds a least and a greatest value."""
    return np.stack([np.minimum(first[..., 0], second[..., 0]), np.maximum(first[..., 1], second[..., 1])], axis=-1)
