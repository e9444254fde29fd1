"""The regions into which a tree cuts the plane of two columns."""

from typing import NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.data.schema import Schema
from cartwheel.render.geometry.rulers import Ruler, shuffled_rows
from cartwheel.render.geometry.slices import cuts_along
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of

_CELLS = 120  # along each axis, for the gradients of equations


class Regions(NamedTuple):
    """A grid of cells, with an edge at each split."""

    rulers: list[Ruler]  # across, then up
    edges: list[Floats]
    leaves: Integers  # up by across
    values: Floats  # the prediction in each cell: a number, or the code of a class

    @property
    def borders(self) -> Floats:
        """The two ends of each line between different leaves."""
        upright, level = _borders(self.leaves, *self.edges), _borders(self.leaves.T, *self.edges[::-1])
        return np.concatenate([upright, level[..., ::-1]])

    def class_areas(self, model: TreeModel) -> Array:
        areas = np.outer(np.diff(self.edges[1]), np.diff(self.edges[0]))
        return np.bincount(self.values.astype(np.intp).ravel(), areas.ravel(), model.tree.values.shape[1])


def regions_of(model: TreeModel, matrix: Array, features: list[int]) -> Regions:
    """The tree's regions over two features, with the others held at their median or commonest value."""
    rulers = [Ruler(model.schema[feature], matrix[:, feature]) for feature in features]
    edges = [_edges_along(model, feature, ruler) for feature, ruler in zip(features, rulers, strict=True)]
    return Regions(rulers, edges, *_cell_predictions(model, matrix, features, rulers, edges))


def _edges_along(model: TreeModel, feature: int, ruler: Ruler) -> Array:
    if ruler.levels is not None:
        return np.arange(len(ruler.levels) + 1) - 0.5
    return np.union1d(np.linspace(*ruler.limits, _CELLS + 1), cuts_along(model, feature, ruler))


def _cell_predictions(
    model: TreeModel, matrix: Array, features: list[int], rulers: list[Ruler], edges: list[Floats]
) -> tuple[Integers, Floats]:
    """The leaf and the prediction in the middle of each cell, a line of cells at a time."""
    across, up = (ruler.encoded((ends[1:] + ends[:-1]) / 2) for ruler, ends in zip(rulers, edges, strict=True))
    line = np.tile(_typical_row(matrix, model.schema), (len(across), 1))
    line[:, features[0]] = across
    leaves, values = np.empty((len(up), len(across)), np.int64), np.zeros((len(up), len(across)))
    for index, value in enumerate(up):
        line[:, features[1]] = value
        leaves[index] = leaves_of(model.tree, line)
        values[index] = model.predictions_at(line, leaves[index])
    return leaves, values


def _typical_row(matrix: Array, schema: Schema) -> Floats:
    row = np.full(len(schema), np.nan)
    for feature, values in enumerate(matrix[shuffled_rows(len(matrix), 10_000)].T):
        if len(present := values[~np.isnan(values)]):
            distinct, counts = np.unique(present, return_counts=True)
            is_discrete = schema[feature].kind in ("text", "boolean")
            row[feature] = distinct[counts.argmax()] if is_discrete else np.median(present)
    return row


def _borders(leaves: Integers, across: Floats, up: Floats) -> Floats:
    """The end points of the vertical borders between different leaves, with adjoining borders merged."""
    differs = np.pad(leaves[:, 1:] != leaves[:, :-1], ((1, 1), (0, 0))).T
    lines, turns = np.nonzero(differs[:, 1:] != differs[:, :-1])
    return np.column_stack([across[lines + 1], up[turns]]).reshape(-1, 2, 2)
