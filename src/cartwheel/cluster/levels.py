"""Which levels of the text columns get indicators. A model keeps no others, since they may name people."""

import math
from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Floats, Mask
from cartwheel.cluster.points import points_of
from cartwheel.data.blocks import Blocks, Rows, count_rows
from cartwheel.data.encoding import encode
from cartwheel.data.sampling import rows_at, some_rows
from cartwheel.data.schema import UNSEEN, Schema
from cartwheel.kernels.cluster.axes import add_level_totals

FEW_LEVELS = 10  # a column with more may name people, not categories
LEAST_LEVEL_ROWS = 5
_MOST_INDICATORS = 32
_MAJOR_SHARE = 0.1  # no one person has this much of a table
_TEST_ROWS = 2_000


class Recoding(NamedTuple):
    """A schema with fewer levels, and the way from the old encoding to it."""

    schema: Schema
    new_codes: dict[int, Floats]  # by feature: (n_old_levels + 1,), of which the last is for a missing value

    def apply(self, rows: Rows) -> Rows:
        if not self.new_codes:
            return rows
        matrix = rows.matrix.copy("K")
        for feature, codes in self.new_codes.items():
            matrix[:, feature] = codes[np.fmax(matrix[:, feature], -1).astype(np.intp)]
        return rows._replace(matrix=matrix)


def select_levels(schema: Schema, blocks: Blocks[Rows]) -> Recoding:
    """Drop rare levels, and the minor levels of a many-valued column that is unrelated to the rest of the table.

    This depends on neither k nor the fit, so the centres of one model can start another.
    """
    texts = np.flatnonzero(schema.level_counts).tolist()
    if not texts:
        return Recoding(schema, {})
    kept, doubtful, shares = {}, {}, {}
    totals = blocks.reduce(_level_totals, schema, texts)
    for feature, (counts, weights) in zip(texts, totals, strict=True):
        shares[feature] = share = weights[1:] / weights.sum()
        has_rows, has_share = counts[1:] >= LEAST_LEVEL_ROWS, share > 1 / _MOST_INDICATORS
        if len(share) <= FEW_LEVELS:
            kept[feature] = has_rows | has_share
        else:
            kept[feature] = share >= _MAJOR_SHARE
            if (minor := has_rows & has_share & ~kept[feature]).any():
                doubtful[feature] = minor
    for feature in _related(schema, blocks, kept, doubtful) if doubtful else ():
        kept[feature] |= doubtful[feature]
    if all(mask.all() for mask in kept.values()):
        return Recoding(schema, {})
    needed = {feature: np.flatnonzero(mask) for feature, mask in kept.items() if mask.any()}
    needed |= {
        feature: np.empty(0, int)
        for feature, column in enumerate(schema.columns)
        if column.used and column.kind != "text"
    }
    if not needed:  # there is nothing else to cluster on
        needed = {f: np.sort(np.argsort(-share, kind="stable")[:_MOST_INDICATORS]) for f, share in shares.items()}
    reduced = schema.reduced_to(needed)
    return Recoding(reduced, {f: _new_codes(schema, reduced, f) for f in texts if reduced[f].omitted_levels})


def _level_totals(rows: Rows, schema: Schema, features: list[int]) -> tuple[Floats, ...]:
    """For each feature, (2, 1 + n_levels): the rows and the weight of missing values, and then of each level."""
    totals = tuple(np.zeros((2, schema.level_counts[feature] + 1)) for feature in features)
    for feature, out in zip(features, totals, strict=True):
        add_level_totals(*points_of(rows.matrix[:, feature], rows.weight), out)
    return totals


def _related(schema: Schema, blocks: Blocks[Rows], kept: dict[int, Mask], doubtful: dict[int, Mask]) -> list[int]:
    """The features whose doubtful levels predict a number, or a kept level of another column, beyond chance."""
    matrix = rows_at(blocks, some_rows(count_rows(blocks), _TEST_ROWS, np.random.default_rng(0))).matrix
    columns = [
        matrix[:, [feature]] == np.flatnonzero(kept[feature]) if feature in kept else matrix[:, [feature]]
        for feature in range(len(schema))
    ]
    owners = np.repeat(np.arange(len(schema)), [column.shape[1] for column in columns])
    scores = _standardised(np.hstack(columns, dtype=float))
    related = []
    for feature, mask in doubtful.items():
        indicators = (matrix[:, feature] == np.flatnonzero(mask)[:, None]).astype(float)
        chi_squares = ((indicators @ scores) ** 2 / np.maximum(indicators.sum(axis=1), 1)[:, None]).sum(axis=0)
        others, degrees = chi_squares[owners != feature], len(indicators)
        if not len(others) or others.max() > degrees + 6 * math.sqrt(2 * degrees) + 20:  # by chance, once in 10^8
            related.append(feature)
    return related


def _standardised(matrix: Floats) -> Floats:
    """Columns of mean 0 and variance 1, with 0 for a missing value."""
    known = ~np.isnan(matrix)
    values = np.where(known, matrix, 0)
    values /= np.maximum(np.abs(values).max(axis=0), 1e-300)  # so that no square overflows
    values -= known * (values.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    return values / np.maximum(np.sqrt((values**2).mean(axis=0)), 1e-14)


def _new_codes(old: Schema, new: Schema, feature: int) -> Floats:
    """By the encoding that `predict` uses, so that a dropped spelling of a kept level counts alike in both."""
    column, levels = new[feature], old[feature].levels
    if not column.used:
        return np.full(len(levels) + 1, float(UNSEEN))
    return np.append(encode({column.name: np.array(levels, object)}, Schema((column,))), np.nan)
