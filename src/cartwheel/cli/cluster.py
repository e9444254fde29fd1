"""`cartwheel cluster`"""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from cartwheel.cli.distributed import Table, predictions_kind, scales, write_predictions
from cartwheel.cli.options import Drop, Keep, reads_table
from cartwheel.cli.output import AsJson, Jobs, ReportFile, Seed, check_report, note, progress_bar, show, show_json
from cartwheel.errors import CartwheelError, require_choice, require_integer
from cartwheel.files.read_options import ReadOptions

if TYPE_CHECKING:
    from cartwheel.cluster.settings import ClusterSettings
    from cartwheel.workflows.clustering import ClusterResult

_MOST_CLUSTERS, _MOST_AXES = 12, 30  # printed without --full


def _option(name: str, metavar: str | None, text: str, default: str | bool = False, *names: str) -> Any:
    return typer.Option(name, *names, metavar=metavar, help=text, show_default=default)


@reads_table
@scales
def cluster(
    file: Table,
    options: ReadOptions,
    k: Annotated[str, _option("--clusters", "N|auto", "The number of clusters.", True, "-k")] = "auto",
    k_max: Annotated[int | None, _option("--k-max", "N", "The largest k that auto tries.", "10 or more")] = None,
    label: Annotated[
        str | None, _option("--label", "COL", "Leave a column out, and cross-tabulate it with the clusters.")
    ] = None,
    scale: Annotated[bool, _option("--scale/--no-scale", None, "Standardise the columns.", True)] = True,
    kernel: Annotated[
        str | None, _option("--kernel", "NAME", "For clusters that are not round: neighbors, rbf, poly or linear.")
    ] = None,
    gamma: Annotated[float | None, _option("--gamma", "X", "Of the rbf and poly kernels.", "by the spread")] = None,
    neighbors: Annotated[int | None, _option("--neighbors", "N", "Of the neighbors kernel.", "7 or more")] = None,
    output: Annotated[str | None, _option("--output", "FILE", "Save the model here.", False, "-o")] = None,
    assignments: Annotated[
        str | None, _option("--assignments", "FILE", "Write every row with a column `cluster` added.")
    ] = None,
    report: ReportFile = None,
    full: Annotated[bool, _option("--full", None, "Print every cluster and every centre.")] = False,
    as_json: AsJson = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    drop: Drop = None,
    keep: Keep = None,
    distributed: bool = False,
) -> None:
    """Find how many groups a table has, how sure that is, and what sets each one apart."""
    from pathlib import Path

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
    settings = _settings(k, k_max, scale, kernel, gamma, neighbors, seed)

    if distributed:
        from cartwheel.workflows.distributed.clustering import cluster_distributed
        from cartwheel.workflows.distributed.reading import read_distributed

    read: Any = read_distributed if distributed else read_training
    reading = read(file, options, label, supervised=False, drop=drop or (), keep=keep or ())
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
        show_json(result.to_dict() | {"notes": [*reading.notes, *result.notes]})
    elif assignments != "-":
        show(_blocks(result, full))
    if output is not None:
        note(f"Saved {output}." + " It holds rows of the table, which the kernel needs." * bool(result.model.kernel))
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
    for option, value in ("--k-max", k_max), ("--neighbors", neighbors):
        if value is not None:
            require_integer(option, value, 1, 1_000)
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
