"""The report of a clustering."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cartwheel.cluster.choosing.choice import Choice
from cartwheel.notes import Note
from cartwheel.render import plots
from cartwheel.render.report.page import Picture, Report, Table, picture
from cartwheel.render.text.choice import verdict
from cartwheel.render.text.scores import agreement_text
from cartwheel.render.view.clusters import ClusterProfile, Profile
from cartwheel.render.words import counted, percent, printable

_MOST_CLUSTERS, _MOST_AXES, _MOST_CELLS = 500, 200, 10_000
_ONE_ROW = "(a single row, so not shown)"


class Findings(NamedTuple):
    """What is known of a clustering besides the model. Any part may be absent."""

    X: Any = None
    labels: Any = None
    choice: Choice | None = None
    silhouette: float | None = None
    cross_table: Any = None


def cluster_report(profile: Profile, findings: Findings, notes: Sequence[Note] = ()) -> Report:
    model, largest = profile.model, sorted(profile, key=lambda cluster: -cluster.size)
    shown = sorted(largest[:_MOST_CLUSTERS], key=lambda cluster: cluster.cluster)
    headlines = {"Clusters": f"{len(profile):,}", "Rows": f"{model.sizes.sum():,}"}
    if findings.silhouette is not None:
        headlines["Mean silhouette"] = f"{findings.silhouette:z.2f}"
    if findings.choice and findings.choice.k == len(profile) and findings.choice.stability is not None:
        headlines["Stability"] = f"{findings.choice.stability:.2f}"
    tables = [_cluster_table(profile, shown)]
    if model.settings.kernel != "precomputed":
        tables.append(_centre_table(profile, shown))
    if findings.cross_table and findings.cross_table.counts.size <= _MOST_CELLS:
        tables.append(_cross_table(findings.cross_table))
    summary = [_what_it_found(profile, largest, findings.silhouette)]
    if choice := findings.choice:
        lead = "The number of clusters was chosen from the data: " if choice.k == len(profile) else "The data suggests "
        summary.append(lead + " ".join(note.fact for note in verdict(choice)))
    title = f"{counted(len(profile), 'cluster')} in {counted(int(model.sizes.sum()), 'row')}"
    return Report(
        profile.title.partition(":")[0], title, summary, headlines, tables, list(_pictures(profile, findings)), notes
    )


def _what_it_found(profile: Profile, largest: list[ClusterProfile], silhouette: float | None) -> str:
    columns = counted(len(profile.model.used_names), "column")
    if len(profile) == 1:
        return f"On {columns}, all rows are in one cluster."
    first, last = largest[0], largest[-1]
    text = f"Rows that are alike in {columns} were grouped together. The largest cluster, number {first.cluster}, "
    text += f"has {percent(first.share)} of them, and the smallest has {counted(last.size, 'row')}."
    if first.traits and first.size > 1:
        text += f" In the largest, {first.traits[0].text}."
    if silhouette is not None:
        apart = (
            "lie well apart" if silhouette > 0.5 else "are distinct, but touch" if silhouette > 0.25 else "overlap much"
        )
        text += f" The clusters {apart}: the mean silhouette is {silhouette:z.2f}, of a possible 1."
    return text


def _cluster_table(profile: Profile, shown: list[ClusterProfile]) -> Table:
    rows = [
        [
            str(cluster.cluster),
            "\n".join(trait.text for trait in cluster.traits) if cluster.size > 1 else _ONE_ROW,
            cluster.rule if len(cluster.rule) < 500 else f"{cluster.rule[:500]}…",
            f"{cluster.size:,}",
            f"{cluster.share:.1%}",
            *(percent(share) if cluster.rule else "-" for share in (cluster.recall, cluster.precision)),
        ]
        for cluster in shown
    ]
    note = "A rule finds some share of its cluster, and is right about some share of the rows that it picks."
    note += f" These are the {len(shown):,} largest." * (len(shown) < len(profile))
    return Table(
        "Clusters", note, ["Cluster", "What sets it apart", "Rule", "Rows", "Share", "Finds", "Right"], rows, 3
    )


def _centre_table(profile: Profile, shown: list[ClusterProfile]) -> Table:
    """The table of centres. That of a cluster of one row is left out, since it is the row."""
    model = profile.model
    names, centres = model.space.names(model.schema), model.centres_in_units
    axes = range(min(len(names), _MOST_AXES, _MOST_CELLS // len(shown)))
    rows = [
        [
            str(one.cluster),
            *(profile.value_text(axis, centres[one.cluster, axis]) if one.size > 1 else "-" for axis in axes),
        ]
        for one in shown
    ]
    note = "Each cluster's mean, in the column's own units. For a level, it is the share of rows that have it."
    note += f" These are the first {len(axes):,} of {len(names):,} columns and levels." * (len(axes) < len(names))
    return Table("Centres", note, ["Cluster", *(printable(names[axis]) for axis in axes)], rows)


def _cross_table(cross: Any) -> Table:
    lines = zip(cross.labels, cross.counts.tolist(), strict=True)
    rows = [[printable(label), *(f"{count:,}" for count in line)] for label, line in lines]
    head = [printable(cross.column), *(f"Cluster {cluster}" for cluster in range(cross.counts.shape[1]))]
    return Table(f"Rows by {printable(cross.column)}", agreement_text(cross.adjusted_rand), head, rows)


def _pictures(profile: Profile, findings: Findings) -> Iterator[Picture]:
    model, X = profile.model, findings.X
    pairs = (
        [*picture("The rows by cluster, and by label.", plots.plot_clusters, model, X, findings.labels, is_wide=True)]
        if findings.cross_table
        else []
    )
    yield from pairs or picture("The rows by cluster.", plots.plot_clusters, model, X)
    if len(profile) > 1:
        yield from picture("How the clusters differ, column by column.", plots.plot_centers, model)
    if X is not None and model.kernel is None:
        yield from picture("How well each row sits in its cluster.", plots.plot_silhouette, model, X)
    if findings.choice:
        yield from picture(
            "The evidence for each number of clusters.", plots.plot_choice, findings.choice, is_wide=True
        )
