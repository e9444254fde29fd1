"""A clustering as JSON. It holds no rows of the table."""

import math
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from cartwheel.arrays import Floats
from cartwheel.cluster.kernel.functions import KernelExpansion, KernelFunction
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.profiles import Clause, ClusterRule, Profiles
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import NUMBER, Space
from cartwheel.data.schema import Schema
from cartwheel.files.models.documents import (
    Document,
    array_item,
    item,
    part,
    read_schema,
    read_settings,
    require,
    schema_document,
    settings_document,
)

if TYPE_CHECKING:
    from cartwheel.cluster.kernel.graph import NeighbourVote

_AXIS_FIELDS = {"feature": np.int64, "level": np.int64, "fill": np.float64, "offset": np.float64, "spread": np.float64}


class _SavedClause(msgspec.Struct):
    feature: int
    low: float | None
    high: float | None
    levels: tuple[int, ...]
    excludes: bool
    takes_missing: bool
    only_missing: bool


class _SavedRule(msgspec.Struct):
    clauses: list[_SavedClause]
    precision: float
    recall: float


def cluster_document(model: ClusterModel) -> Document:
    profiles = model.profiles
    rules = [rule._asdict() | {"clauses": list(map(_clause_document, rule.clauses))} for rule in profiles.rules]
    document = {**schema_document(model.schema), "settings": settings_document(model.settings)}
    document["axes"] = {name: getattr(model.space, name) for name in _AXIS_FIELDS}
    document["clusters"] = {"centre": model.centres, "size": model.sizes, "weight": model.weights}
    document["history"] = model.history
    document["profiles"] = {"deviation": profiles.deviations, "rows_used": profiles.rows_used, "rules": rules}
    if isinstance(kernel := model.kernel, KernelExpansion):
        arrays = {"support": kernel.support, "coefficient": kernel.coefficients, "norm": kernel.norms}
        origin = {} if kernel.function.origin is None else {"origin": kernel.function.origin}
        document["kernel"] = {"gamma": kernel.function.gamma, **origin, **arrays}
    elif kernel is not None:
        arrays = {"support": kernel.support, "reach": kernel.reach, "mass": kernel.mass}
        document["kernel"] = {"n_neighbors": int(kernel.n_neighbors), "label": kernel.labels, **arrays}
    return document


def _clause_document(clause: Clause) -> Document:
    """A clause as JSON. An infinite limit is null, and `only_missing` stands for a `low` of plus infinity."""
    feature, low, high, levels, excludes, takes_missing = clause
    limits = {"low": low if math.isfinite(low) else None, "high": high if math.isfinite(high) else None}
    flags = {"excludes": excludes, "takes_missing": takes_missing, "only_missing": low == math.inf}
    return {"feature": feature, "levels": levels, **limits, **flags}


def read_clusters(document: Document) -> ClusterModel:
    schema, settings = read_schema(document), read_settings(document, ClusterSettings)
    space, saved = _read_space(part(document, "axes"), schema), part(document, "clusters")
    sizes = array_item(saved, "size", np.int64)
    weights, history = array_item(saved, "weight", length=len(sizes)), array_item(document, "history")
    require(len(sizes) and sizes.min() > 0 and weights.min() > 0, "a cluster is empty")
    require(len(history), "'history' is empty")
    centres = _matrix(saved, "centre", len(sizes), len(space))
    profiles = _read_profiles(part(document, "profiles"), schema, len(space), len(sizes))
    kernel: KernelExpansion | NeighbourVote | None = None
    if settings.kernel != "linear" and "label" in part(document, "kernel"):
        kernel = _read_vote(part(document, "kernel"), len(space), len(sizes))
    elif settings.kernel != "linear":
        require(settings.kernel != "neighbors", "the kernel has no labels")
        kernel = _read_expansion(part(document, "kernel"), settings, len(space), len(sizes))
    return ClusterModel(schema, space, settings, centres, sizes, weights, history, profiles, kernel)


def _matrix(saved: Document, key: str, rows: int, columns: int) -> Floats:
    return array_item(saved, key, length=rows * columns).reshape(rows, columns)


def _read_space(saved: Document, schema: Schema) -> Space:
    width = len(item(saved, "feature", list))
    space = Space(**{name: array_item(saved, name, dtype, width) for name, dtype in _AXIS_FIELDS.items()})
    features, used = set(space.feature.tolist()), {f for f, column in enumerate(schema.columns) if column.used}
    in_order = width and used <= features <= set(range(len(schema))) and np.diff(space.feature).min(initial=0) >= 0
    require(in_order, "the axes do not match the columns")
    levels = schema.level_counts[space.feature]
    known = np.where(levels > 0, (space.level >= 0) & (space.level < levels), space.level == NUMBER)
    require(known.all(), "an axis has a level that its column lacks")
    require(np.bincount(space.feature[space.level == NUMBER]).max(initial=0) <= 1, "an axis is repeated")
    require(space.spread.min() > 0, "an axis has no spread")
    return space


def _read_profiles(saved: Document, schema: Schema, width: int, n_clusters: int) -> Profiles:
    rules = tuple(
        ClusterRule(tuple(_read_clause(clause, schema) for clause in rule.clauses), rule.precision, rule.recall)
        for rule in item(saved, "rules", list[_SavedRule])
    )
    require(len(rules) == n_clusters, "the rules do not match the clusters")
    return Profiles(array_item(saved, "deviation", length=width), rules, item(saved, "rows_used", int))


def _read_clause(saved: _SavedClause, schema: Schema) -> Clause:
    require(0 <= saved.feature < len(schema), "a rule names a column that is absent")
    if levels := saved.levels:
        require(min(levels) >= 0 and max(levels) < len(schema[saved.feature].levels), "a rule names an absent level")
    low = math.inf if saved.only_missing else -math.inf if saved.low is None else saved.low
    high = math.inf if saved.high is None else saved.high
    return Clause(saved.feature, low, high, levels, saved.excludes, saved.takes_missing)


def _read_expansion(saved: Document, settings: ClusterSettings, width: int, n_clusters: int) -> KernelExpansion:
    origin = array_item(saved, "origin", length=width) if "origin" in saved else None
    function = KernelFunction(settings.kernel, item(saved, "gamma", float), settings.degree, settings.coef0, origin)
    size = len(item(saved, "coefficient", list)) // n_clusters
    precomputed = settings.kernel == "precomputed"
    require(function.gamma > 0 and size and (size == width or not precomputed), "the kernel does not fit the columns")
    support = _matrix(saved, "support", size, 0 if precomputed else width)
    return KernelExpansion(
        function, support, _matrix(saved, "coefficient", size, n_clusters), array_item(saved, "norm", length=n_clusters)
    )


def _read_vote(saved: Document, width: int, n_clusters: int) -> "NeighbourVote":
    from cartwheel.cluster.kernel.graph import NeighbourVote  # SciPy is slow to import

    labels, neighbours = array_item(saved, "label", np.int64), item(saved, "n_neighbors", int)
    reach, mass = (array_item(saved, key, length=len(labels)) for key in ("reach", "mass"))
    require(np.array_equal(np.unique(labels), np.arange(n_clusters)), "the kernel's labels do not match the clusters")
    require(
        0 < neighbours <= len(labels) and reach.min() > 0 and mass.min() > 0, "the kernel's neighbours are not valid"
    )
    return NeighbourVote(_matrix(saved, "support", len(labels), width), reach, mass, labels, neighbours)
