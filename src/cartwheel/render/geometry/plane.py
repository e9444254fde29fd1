"""The plane on which clusters are drawn: two columns, or the first two principal components."""

from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.space import NUMBER
from cartwheel.data.schema import Column
from cartwheel.data.threads import spans
from cartwheel.render.geometry.rulers import Ruler, feature_indices, jitter, shuffled_rows

_SAMPLE_CELLS = 2_000_000  # from which the components are found
_CHUNK_CELLS = 1 << 18


class Plane(NamedTuple):
    rulers: list[Ruler]  # each with the positions of the rows
    centres: Floats  # clusters by the two rulers


def plane_for(model: ClusterModel, matrix: Array, columns: Any) -> Plane:
    """The plane to draw the encoded rows of `matrix`, (n_rows, n_features), on. There may be no rows."""
    used = np.unique(model.space.feature).tolist()
    if columns is None and (len(used) > 2 or 1 < len(model.space) != len(used)):
        return _principal_plane(model, matrix)
    features = used if columns is None else feature_indices(columns, model.schema.names, 2)
    rulers, centres = map(list, zip(*(_along(model, matrix, feature) for feature in features), strict=True))
    if len(rulers) == 1:  # the rows are spread out only to be seen
        rulers.append(Ruler(Column(""), jitter(len(matrix), 1), np.array([-1.0, 1.0])))
        centres.append(np.zeros(model.n_clusters))
    return Plane(rulers, np.column_stack(centres))


def _along(model: ClusterModel, matrix: Array, feature: int) -> tuple[Ruler, Floats]:
    """A column's ruler, and the centres on it, (n_clusters,): their means or, for text, their commonest levels."""
    axes = np.flatnonzero(model.space.feature == feature)
    column, values = model.schema[feature], matrix[:, feature]
    if not len(axes):  # the model does not use the column
        return Ruler(column, values), np.full(model.n_clusters, np.nan)
    means, levels = model.centres_in_units[:, axes], model.space.level[axes]
    centres = means[:, 0] if levels[0] == NUMBER else levels[means.argmax(axis=1)].astype(float)
    ruler = Ruler(column, values, centres)
    if levels[0] != NUMBER and ruler.levels is not None:
        return ruler, np.where(np.isin(centres, ruler.levels), np.searchsorted(ruler.levels, centres), np.nan)
    return ruler, centres / ruler.unit


def _principal_plane(model: ClusterModel, matrix: Array) -> Plane:
    space, width = model.space, len(model.space)
    rows = shuffled_rows(len(matrix), min(20_000, max(200, _SAMPLE_CELLS // width)))
    sample = space.coordinates(matrix[rows]).astype(float) if len(matrix) > 2 else model.centres
    mean = sample.mean(axis=0)
    directions, shares = _components(sample - mean)
    positions = np.empty((len(matrix), 2))
    for span in spans(len(matrix), max(64, _CHUNK_CELLS // width)):
        positions[span] = (space.coordinates(matrix[span]) - mean) @ directions
    centres = (model.centres - mean) @ directions
    names = [f"principal component {index + 1} ({share:.0%} of variance)" for index, share in enumerate(shares)]
    return Plane(
        [Ruler(Column(name), positions[:, axis], centres[:, axis]) for axis, name in enumerate(names)], centres
    )


def _components(centred: Floats) -> tuple[Floats, Floats]:
    """The first two principal directions, (n_axes, 2), and their shares of the variance, (2,)."""
    centred = np.pad(centred / (np.abs(centred).max() or 1), ((0, 1), (0, 0)))
    is_wide = centred.shape[1] > len(centred)  # the rows' Gram matrix is then the smaller one
    variances, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    directions = centred.T @ vectors[:, :-3:-1] if is_wide else vectors[:, :-3:-1]
    lengths = np.linalg.norm(directions, axis=0)
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])  # so that every machine draws the same
    return directions * signs / np.where(lengths, lengths, 1), np.abs(variances[:-3:-1]) / (variances.sum() or 1)


def central_rows(plane: Plane, clusters: Integers) -> Floats:
    """(n_clusters, 2): the position of the row nearest to each centre, or NaN for a cluster with no rows."""
    positions = np.column_stack([ruler.positions for ruler in plane.rulers])
    spans = [np.ptp(ruler.limits) for ruler in plane.rulers]
    squares = np.nan_to_num((((positions - plane.centres[clusters]) / spans) ** 2).sum(axis=1), nan=np.inf)
    least = np.full(len(plane.centres), np.inf)
    np.minimum.at(least, clusters, squares)
    central, nearest = np.full_like(plane.centres, np.nan), squares == least[clusters]
    central[clusters[nearest]] = positions[nearest]
    return central
