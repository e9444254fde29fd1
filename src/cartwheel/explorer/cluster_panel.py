"""A clustering as the page asks for it: k is studied once, and then any k is fitted when the slider reaches it."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import polars as pl

from cartwheel import progress
from cartwheel.cluster.choosing.choice import ChoiceParams
from cartwheel.cluster.fitting import choose_for_table
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.data.columns import unnamed
from cartwheel.data.encoding import encode
from cartwheel.explorer.data_panel import LoadedTable
from cartwheel.explorer.forms import Form, blaming, note_texts
from cartwheel.explorer.scripts import cluster_script
from cartwheel.notes import Note
from cartwheel.render.charts.clusters import centre_chart, choice_charts, scatter_chart
from cartwheel.render.charts.scales import MOST_DOTS
from cartwheel.render.geometry.rulers import shuffled_rows
from cartwheel.render.text.choice import verdict
from cartwheel.render.text.scores import agreement_text
from cartwheel.render.words import counted, percent
from cartwheel.workflows.clustering import MOST_LABELS, ClusterResult, cluster_table

if TYPE_CHECKING:
    from cartwheel.render.report.page import Report

_MOST_K = 100
_KEPT_FITS = 12


def cluster_settings(form: Form) -> ClusterSettings:
    kernel = form.choice("kernel", ("linear", "neighbors", "rbf")) or "linear"
    return ClusterSettings(
        kind="kmeans" if kernel == "linear" else "kernel_kmeans", kernel=kernel, scale=form.flag("scale")
    )


def holds_classes(column: pl.Series) -> bool:
    """Whether a column has a few values that repeat, and so neither measures the rows nor names them."""
    if column.dtype.is_numeric():
        return False
    present = unnamed(column).drop_nulls()
    return present.n_unique() <= min(MOST_LABELS, len(present) // 2)


class Clusterings:
    noun = "clusters"

    def __init__(self, table: LoadedTable, settings: ClusterSettings) -> None:
        self.table, reading, features = table, table.reading, table.reading.features
        clustered = partial(cluster_table, features, label=reading.target, notation=reading.notation)
        with progress.stage("Clustering", 0, 0.7 if settings.kernel == "neighbors" else 1):
            self._recommended = clustered(settings)
        with progress.stage("Trying each k", 0.7, 1):  # a graph finds its own k, and so has no curves
            self._choice = self._recommended.choice or choose_for_table(features, ChoiceParams(), settings)
        self._fitted = lru_cache(_KEPT_FITS)(lambda k: clustered(replace(settings, n_clusters=k)))
        self._dotted = shuffled_rows(len(features), MOST_DOTS)
        self._dots = encode(features[self._dotted], self._recommended.model.schema)

    def result(self, form: Form) -> ClusterResult:
        k = form.integer("k", 1, min(_MOST_K, len(self._recommended.labels)))
        if k in (None, self._recommended.model.n_clusters):
            return self._recommended
        with blaming("k"):
            return replace(self._fitted(k), choice=self._recommended.choice)

    def model(self, form: Form) -> ClusterModel:
        return self.result(form).model

    def report(self, form: Form) -> "Report":
        from cartwheel.workflows.reporting import report_of_clusters  # matplotlib is slow to import

        return report_of_clusters(self.result(form), self.table.reading)

    def picture(self, form: Form, of_fit: bool) -> Any:
        from cartwheel.render import plots

        if of_fit:
            return plots.plot_centers(self.model(form))
        return plots.plot_clusters(self.model(form), self.table.reading.features, columns=self._columns(form))

    def script(self, form: Form) -> str:
        model = self.model(form)
        is_plain = model.settings.kind == "kmeans"  # a kernel that finds its own k may start from other rows
        return cluster_script(
            self.table, replace(model.settings, n_clusters=model.n_clusters) if is_plain else model.settings
        )

    def screen(self, form: Form) -> dict[str, Any]:
        """The JSON from which the page draws the Clusters view."""
        result, recommended = self.result(form), self._recommended
        model, cross = result.model, result.cross_table
        scatter = scatter_chart(model, self._dots, result.labels[self._dotted], self._columns(form))
        if len(self._dotted) < len(result.labels):
            scatter["note"] = f"A sample of {len(self._dotted):,} rows."
        notes = verdict(result.choice)[1:] if result is recommended and result.choice else []
        notes += [Note("The three curves are those of plain k-means.")] * (model.kernel is not None)
        notes += result.notes
        silhouette = "" if result.silhouette is None else f", silhouette {result.silhouette:z.2f}"
        return {
            "table": self.table.outline,
            "title": counted(model.n_clusters, "cluster") + silhouette,
            "k": model.n_clusters,
            "kMax": max(self._choice.k_max, recommended.model.n_clusters),
            "recommended": recommended.model.n_clusters,
            "reason": recommended.choice.reason if recommended.choice else "",
            "notes": note_texts(notes),
            "curves": choice_charts(self._choice, model.n_clusters),
            "scatter": scatter | {"columns": model.used_names},
            "centres": centre_chart(model),
            "profiles": [
                {
                    "size": f"{counted(cluster.size, 'row')} · {percent(cluster.share)}",
                    "traits": [trait.text for trait in cluster.traits],
                    "rule": cluster.rule,
                    "fit": cluster.rule_fit,
                }
                for cluster in result.profile
            ],
            "crossTable": cross and cross.to_dict() | {"agreement": agreement_text(cross.adjusted_rand)},
        }

    def _columns(self, form: Form) -> list[str] | None:
        """The scatter plot's two columns, or None for principal components."""
        names = self._recommended.model.used_names
        if (across := form.choice("across", names)) is None or len(names) < 2:
            return None
        return [across, next(name for name in (form.choice("up", names), *names) if name not in (None, across))]
