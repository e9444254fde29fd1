"""`cartwheel cluster`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cartwheel.cli import options as shared
from cartwheel.cli.distributed import distributes, predictions_kind, write_predictions
from cartwheel.cli.options import command, option, reads_table
from cartwheel.cli.output import check_report, note, progress_bar, show, show_json
from cartwheel.errors import CartwheelError, require_choice, require_integer
from cartwheel.files.read_options import ReadOptions

if TYPE_CHECKING:
    from cartwheel.cluster.settings import ClusterSettings
    from cartwheel.workflows.clustering import ClusterResult

_MOST_CLUSTERS, _MOST_AXES = 12, 30  # printed without --full


@command
@click.argument("file")
@option("--clusters", "-k", "k", metavar="N|auto", default="auto", help="The number of clusters. By default, auto.")
@option("--k-max", type=int, help="The largest k that auto tries. By default, 10 or more.")
@option("--label", metavar="COL", help="Leave a column out, and cross-tabulate it with the clusters.")
@option("--scale/--no-scale", default=True, help="Standardise the columns, as by default, or do not.")
@option("--kernel", metavar="NAME", help="For clusters that are not round: neighbors, rbf, poly or linear.")
@option("--gamma", type=float, help="Of the rbf and poly kernels. By default, by the spread of the rows.")
@option("--neighbors", type=int, help="Of the neighbors kernel. By default, 7 or more.")
@shared.output("Save the model here.")
@option("--assignments", metavar="FILE", help="Write every row with a column `cluster` added.")
@shared.report
@shared.full
@shared.as_json
@shared.seed
@shared.jobs
@shared.drop_and_keep
@reads_table
@distributes
def cluster(
    file: str,
    label: str | None,
    output: str | None,
    assignments: str | None,
    report: str | None,
    full: bool,
    as_json: bool,
    jobs: int | None,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    options: ReadOptions,
    distributed: bool,
    **parameters: Any,
) -> None:
    """Find how many groups a table has, how sure that is, and what sets each one apart.

    FILE is a file, a folder, a pattern in quotes, or - for standard input.
    """
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import save_model
    from cartwheel.files.writing.tables import check_table_path
    from cartwheel.workflows.clustering import cluster_table
    from cartwheel.workflows.reading import read_training

    refuse_overwriting(output, file)
    refuse_overwriting(assignments, file)
    check_report(report, output, assignments, file)
    check_table_path(assignments)
    if output is not None and assignments is not None and Path(output).resolve() == Path(assignments).resolve():
        raise CartwheelError("--output and --assignments name the same file.")
    if assignments == "-" and as_json:
        raise CartwheelError("--json and --assignments - would both write to standard output. Name a file.")
    settings = _settings(**parameters)

    if distributed:
        from cartwheel.workflows.distributed.clustering import cluster_distributed
        from cartwheel.workflows.distributed.reading import read_distributed

    read: Any = read_distributed if distributed else partial(read_training, verbatim=assignments is not None)
    reading = read(file, options, label, supervised=False, drop=drop, keep=keep)
    note(*reading.notes)
    with progress_bar():
        if distributed:
            result = cluster_distributed(reading, settings, jobs)
        else:
            result = cluster_table(reading.features, settings, reading.target, n_jobs=jobs, notation=reading.notation)
    note(*result.notes)

    if output is not None:
        save_model(result.model, output)
    if assignments is not None and distributed:
        write_predictions(predictions_kind(distributed)(result.model, file, options, column="cluster"), assignments)
    elif assignments is not None:
        said = len(reading.cells.origin.notes)
        reading.write_with({"cluster": result.labels}, assignments)
        note(*reading.cells.origin.notes[said:])
    if report is not None:
        from cartwheel.workflows.reporting import report_of_clusters

        report_of_clusters(result, reading.shown() if distributed else reading).save(report)
        note(f"Wrote {report}.")
    if as_json:
        show_json(result.to_dict() | {"notes": list(map(str, [*reading.notes, *result.notes]))})
    elif assignments != "-":
        show(_blocks(result, full))
    if output is not None:
        note(f"Saved {output}." + " A cluster of one row has that row as its centre." * (1 in result.model.sizes))
    if assignments not in (None, "-"):
        note(f"Wrote {assignments}.")


def _settings(
    k: str, k_max: int | None, scale: bool, kernel: str | None, gamma: float | None, neighbors: int | None, seed: int
) -> "ClusterSettings":
    from cartwheel.cluster.settings import KERNELS, ClusterSettings, kernel_name

    count = k.strip().lower()
    if count != "auto" and not (count.isdecimal() and len(count) < 10 and int(count)):
        raise CartwheelError(f"-k must be a whole number of at least 1, or auto, not {k!r}.")
    if k_max is not None and count != "auto":
        raise CartwheelError("--k-max goes with -k auto.")
    for name, value in ("--k-max", k_max), ("--neighbors", neighbors):
        if value is not None:
            require_integer(name, value, 1, 1_000)
    name = kernel_name((kernel or "linear").lower().replace("-", "_"))
    require_choice("--kernel", name, [known for known in KERNELS if known != "precomputed"])
    if gamma is not None and name not in ("rbf", "poly"):
        raise CartwheelError("--gamma goes with --kernel rbf or --kernel poly.")
    if neighbors is not None and name != "neighbors":
        raise CartwheelError("--neighbors goes with --kernel neighbors.")
    return ClusterSettings(
        kind="kmeans" if kernel is None else "kernel_kmeans",
        n_clusters=count if count == "auto" else int(count),
        k_max=k_max,
        scale=scale,
        kernel=name,
        gamma=gamma,
        n_neighbors=neighbors,
        random_state=seed,
    )


def _blocks(result: "ClusterResult", full: bool) -> list[str]:
    from cartwheel.render.text.choice import choice_text

    profile = result.profile
    if (choice := result.choice) and choice.k == 1:
        advice = f"-k {choice.elbow} divides the rows anyway, at the elbow. --kernel neighbors looks for other shapes."
        return [choice_text(choice), advice * (choice.elbow > 1 and result.model.kernel is None)]
    blocks = [choice_text(result.choice) if result.choice else "", profile.text(None if full else _MOST_CLUSTERS)]
    if full or (len(profile) <= _MOST_CLUSTERS and len(result.model.space) <= _MOST_AXES):
        blocks.append(profile.centre_table())
    else:
        blocks.append("--full prints every cluster and every centre.")
    if result.silhouette is not None:
        blocks.append(f"Mean silhouette: {result.silhouette:.3f} (near 1 is well apart, near 0 is overlapping)")
    return [*blocks, result.cross_table.text() if result.cross_table else ""]
