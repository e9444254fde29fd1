"""One view of a clustering, in words and figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.profiles import ClusterRule
from cartwheel.cluster.space import NUMBER
from cartwheel.data.schema import Schema
from cartwheel.files.reading.names import quoted_list
from cartwheel.notes import Note
from cartwheel.render.view.conditions import Condition, all_of
from cartwheel.render.words import (
    aligned,
    counted,
    digits_for,
    encodable,
    level_text,
    percent,
    printable,
    rounded,
    value_text,
)

if TYPE_CHECKING:
    import polars as pl

_MOST_TRAITS = 3
_LEAST_CONTRAST = 0.25  # in standard deviations
_KERNEL_NAMES = {"neighbors": "nearest-neighbour", "rbf": "RBF", "poly": "polynomial"}


@dataclass(frozen=True)
class Trait:
    """One way in which a cluster differs from the whole table. For a level, the values are shares."""

    column: str
    level: str | None
    value: float
    overall: float
    contrast: float  # in standard deviations
    text: str


@dataclass(frozen=True)
class ClusterProfile:
    cluster: int
    size: int
    share: float  # of the weight
    centre: dict[str, float]
    traits: tuple[Trait, ...]  # the strongest first
    rule: str
    precision: float  # the share of the rows that the rule picks that are in the cluster
    recall: float  # the share of the cluster that it picks

    @property
    def rule_fit(self) -> str:
        return f"finds {percent(self.recall)} of the cluster; {percent(self.precision)} of its rows belong"

    def __str__(self) -> str:
        return encodable(self.text())

    def text(self) -> str:
        lines = [f"Cluster {self.cluster}: {counted(self.size, 'row')} ({percent(self.share)})"]
        lines += [f"  {trait.text}" for trait in self.traits]
        if self.rule:
            lines += [f"  Rule: {self.rule}", f"    {self.rule_fit}"]
        return "\n".join(lines)


class Profile(Sequence[ClusterProfile]):
    """Each cluster's size, centre, most distinguishing columns and rule. Print it, index it, or take its `table`."""

    def __init__(self, model: ClusterModel) -> None:
        self.model = model
        self._centres, self._contrasts = model.centres_in_units, model.contrasts
        self._names = model.space.names(model.schema)
        self._overall = np.average(self._centres, axis=0, weights=model.weights)
        self._deviations = model.profiles.deviations * model.space.spread
        self._described: dict[int, ClusterProfile] = {}

    def _profile(self, cluster: int) -> ClusterProfile:
        if cluster not in self._described:
            model, centre, rule = self.model, self._centres[cluster], self.model.profiles.rules[cluster]
            self._described[cluster] = ClusterProfile(
                cluster,
                int(model.sizes[cluster]),
                float(model.weights[cluster] / model.weights.sum()),
                dict(zip(self._names, centre.tolist(), strict=True)),
                tuple(self._traits(centre, self._contrasts[cluster])),
                rule_text(rule, model.schema),
                rule.precision,
                rule.recall,
            )
        return self._described[cluster]

    @overload
    def __getitem__(self, cluster: int) -> ClusterProfile: ...
    @overload
    def __getitem__(self, cluster: slice) -> list[ClusterProfile]: ...
    def __getitem__(self, cluster: Any) -> Any:
        chosen = range(len(self))[cluster]
        return list(map(self._profile, chosen)) if isinstance(chosen, range) else self._profile(chosen)

    def __len__(self) -> int:
        return self.model.n_clusters

    @property
    def title(self) -> str:
        model, kernel = self.model, self.model.settings.kernel
        method = (
            "k-means" if model.settings.kind == "kmeans" else f"Kernel k-means ({_KERNEL_NAMES.get(kernel, kernel)})"
        )
        return f"{method}: {counted(len(self), 'cluster')}, from {counted(int(model.sizes.sum()), 'row')}"

    @property
    def table(self) -> "pl.DataFrame":
        """The profiles as a DataFrame with one row for each cluster."""
        import polars as pl

        plain = ("cluster", "size", "share", "rule", "precision", "recall")
        columns = {name: [getattr(cluster, name) for cluster in self] for name in plain}
        columns["traits"] = ["; ".join(trait.text for trait in cluster.traits) for cluster in self]
        return pl.DataFrame(
            columns | {f"centre[{name}]": [one.centre[name] for one in self] for name in self[0].centre}
        )

    def to_dicts(self) -> list[dict[str, Any]]:
        return [asdict(cluster) | {"traits": list(map(asdict, cluster.traits))} for cluster in self]

    def text(self, most_clusters: int | None = None) -> str:
        blocks = [self.title, *(cluster.text() for cluster in self[:most_clusters])]
        if len(blocks) <= len(self):
            blocks.append(f"… and {counted(len(self) - len(blocks) + 1, 'more cluster')}.")
        if len(self) > 1 and 0 < (used := self.model.profiles.rows_used) < self.model.sizes.sum():
            blocks.append(f"The rules were found and scored on a sample of {counted(used, 'row')}.")
        return "\n\n".join(blocks)

    def centre_table(self) -> str:
        """A text table of the centres in the columns' own units, with one line for each axis."""
        centres = self.model.centres_in_units
        rows = [["Centres", *map(str, range(len(self))), "all"]]
        for axis, name in enumerate(self.model.space.names(self.model.schema)):
            rows.append(
                [printable(name), *(self.value_text(axis, value) for value in (*centres[:, axis], self._overall[axis]))]
            )
        return aligned(rows)

    def value_text(self, axis: int, value: float) -> str:
        """A mean along an axis, in its column's own terms."""
        column = self.model.schema[self.model.space.feature[axis]]
        if column.kind in ("text", "boolean"):
            return percent(round(value, 9))
        if column.kind != "number":
            return value_text(column, round(value))
        deviation = self._deviations[axis]
        tidy = round(value, 3 - math.floor(math.log10(deviation))) if deviation else value
        return rounded(tidy, digits_for(value, deviation, 3))

    def _traits(self, centre: Any, contrasts: Any) -> Iterator[Trait]:
        space, schema = self.model.space, self.model.schema
        seen: set[str] = set()
        # Having a level says more than lacking another, which is as strong where there are two.
        strengths = np.where((space.level != NUMBER) & (contrasts < 0), -0.7 * contrasts, np.abs(contrasts))
        for axis in np.argsort(-strengths, kind="stable").tolist():
            if strengths[axis] < _LEAST_CONTRAST or len(seen) == _MOST_TRAITS:
                return
            column = schema[space.feature[axis]]
            if column.name in seen:
                continue
            seen.add(column.name)
            level = None if space.level[axis] == NUMBER else column.levels[space.level[axis]]
            here, overall = (self.value_text(axis, value) for value in (centre[axis], self._overall[axis]))
            if column.kind in ("text", "boolean"):
                words = f"is {'true' if level is None else level_text(level)} in {here}, against {overall} overall"
            else:
                ends = ("low", "high") if column.kind == "number" else ("early", "late")
                words = f"is {ends[int(contrasts[axis] > 0)]}: {here}, against {overall} overall"
            figures = float(centre[axis]), float(self._overall[axis]), float(contrasts[axis])
            yield Trait(column.name, level, *figures, f"{printable(column.name)} {words}")

    def __repr__(self) -> str:
        return encodable(self.text())


def level_notes(schema: Schema) -> list[Note]:
    """Notes that name the text columns in which some or all levels have no indicator."""
    reduced, notes = [column for column in schema.columns if column.omitted_levels], []
    if names := [column.name for column in reduced if column.used]:
        notes.append(Note(f"Only the common levels are told apart in {quoted_list(names)}."))
    if names := [column.name for column in reduced if not column.used]:
        notes.append(Note(f"Not used, as the levels are rare or unrelated to the other columns: {quoted_list(names)}."))
    return notes


def rule_text(rule: ClusterRule, schema: Schema) -> str:
    conditions: dict[int, Condition] = {}
    for feature, low, high, levels, excludes, takes_missing in rule.clauses:
        column = schema[feature]
        condition = Condition(column, low, high, levels, excludes, takes_missing, column.has_missing)
        conditions[feature] = conditions[feature] & condition if feature in conditions else condition
    return all_of(conditions.values()) if conditions else ""
