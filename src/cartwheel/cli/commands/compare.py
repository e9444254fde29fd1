"""`cartwheel compare`"""

import click

from cartwheel.cli import options as shared
from cartwheel.cli.options import command, option, reads_table
from cartwheel.cli.output import note, progress_bar, show, show_json
from cartwheel.cli.trees import max_leaves, preset, textbook_options
from cartwheel.errors import CartwheelError
from cartwheel.files.read_options import ReadOptions


@command
@click.argument("file")
@shared.target
@option("--test", metavar="FILE", help="Score on this table, not by cross-validation.")
@shared.weights
@shared.as_json
@shared.seed
@shared.jobs
@max_leaves
@textbook_options
@shared.drop_and_keep
@reads_table
def compare(
    file: str,
    target: str | None,
    test: str | None,
    weights: str | None,
    as_json: bool,
    seed: int,
    jobs: int | None,
    max_leaf_nodes: int | None,
    textbook: bool,
    tol_s: float | None,
    tol_n: int | None,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    options: ReadOptions,
) -> None:
    """Score linear regression, a regression tree and a model tree on the same unseen rows.

    FILE is a file, a folder, a pattern in quotes, or - for standard input.
    """
    from cartwheel.render.text.scores import score_table
    from cartwheel.tree.settings import TreeSettings
    from cartwheel.workflows.comparing import compare_models
    from cartwheel.workflows.labelled import TrainingFile

    trees = [
        TreeSettings(kind, max_leaf_nodes=max_leaf_nodes, random_state=seed, **preset(kind, textbook, tol_s, tol_n))
        for kind in ("regression", "model")
    ]
    source = TrainingFile.read(file, options, target, weights, drop, keep)
    note(*source.notes)
    target = source.table.target.name
    if not source.table.target.dtype.is_numeric():
        raise CartwheelError(f"compare needs a numeric target, and {target!r} is not one. Name another with --target.")
    experiment = source.experiment(trees[0], test, all_rows=True, n_jobs=jobs)
    note(*experiment.notes)
    with progress_bar():
        _, scores, scored_on = compare_models(experiment, trees)
    if as_json:
        notes = list(map(str, [*source.notes, *experiment.notes]))
        show_json({"target": target, "scores": scores, "scored_on": scored_on, "notes": notes})
    else:
        show([f"Scores on {scored_on}:\n{score_table(scores)}"])
