"""A model as it is saved, pickled or exported: with no value of the table that it does not need.

It needs the levels that its rules and equations name. For a column that it uses, and that has few levels, it also
keeps the common ones, so that it can tell a user of a new one. A long list or a rare level may identify a person.
"""

from dataclasses import replace

import numpy as np

from cartwheel.arrays import Integers
from cartwheel.data.blocks import Rows
from cartwheel.data.schema import UNSEEN, Schema
from cartwheel.tree.model import TreeModel
from cartwheel.tree.nodes import Tree
from cartwheel.tree.training import Training

_MOST_LEVELS_OF_A_CATEGORY = 30
_LEAST_ROWS_OF_A_CATEGORY = 5


def rare_levels(tree: Tree, training: Training) -> dict[int, Integers]:
    """The codes of the rare levels, for each column with few levels that the tree uses."""
    level_counts = training.schema.level_counts
    sizes = {feature: int(level_counts[feature]) for feature in tree.used_features.tolist()}
    if not (sizes := {feature: size for feature, size in sizes.items() if 0 < size <= _MOST_LEVELS_OF_A_CATEGORY}):
        return {}
    counts = zip(sizes, training.blocks.reduce(_level_rows, sizes), strict=True)
    return {feature: np.flatnonzero(rows < _LEAST_ROWS_OF_A_CATEGORY) for feature, rows in counts}


def shareable(model: TreeModel) -> TreeModel:
    """The same predictions, rules and explanations from a schema with fewer levels."""
    tree = model.tree.without_hidden_levels()
    level_features, levels, terms = tree.level_features, tree.levels.copy(), tree.terms.copy()
    needed = dict.fromkeys(tree.used_features.tolist(), levels[:0])
    for feature in needed:
        if size := len(model.schema[feature].levels):
            in_splits, in_terms = level_features == feature, (terms["feature"] == feature) & (terms["level"] >= 0)
            is_kept = np.full(size, size <= _MOST_LEVELS_OF_A_CATEGORY)
            is_kept[model.rare_levels.get(feature, levels[:0])] = False
            is_kept[levels[in_splits]] = is_kept[terms["level"][in_terms]] = True
            needed[feature], new_codes = np.flatnonzero(is_kept), is_kept.cumsum() - 1
            levels[in_splits], terms["level"][in_terms] = (
                new_codes[levels[in_splits]],
                new_codes[terms["level"][in_terms]],
            )
    tree = replace(tree, levels=levels, terms=terms)
    return replace(model, schema=model.schema.reduced_to(needed), tree=tree, rare_levels={})


def recoded(rows: Rows, schema: Schema, shared: Schema) -> Rows:
    """Rows of a model's schema, in that of its shareable form."""
    matrix = rows.matrix
    for feature, (old, new) in enumerate(zip(schema.columns, shared.columns, strict=True)):
        if len(old.levels) > len(new.levels):
            matrix = matrix.astype(np.float64, copy=matrix is rows.matrix)
            codes = np.array([*(new.codes.get(level, UNSEEN) for level in old.levels), np.nan, UNSEEN])
            matrix[:, feature] = codes[np.nan_to_num(matrix[:, feature], nan=-2).astype(np.intp)]
    return rows._replace(matrix=matrix)


def _level_rows(rows: Rows, sizes: dict[int, int]) -> tuple[Integers, ...]:
    columns = ((rows.matrix[:, feature], size) for feature, size in sizes.items())
    return tuple(np.bincount(codes[codes >= 0].astype(np.intp), minlength=size) for codes, size in columns)
