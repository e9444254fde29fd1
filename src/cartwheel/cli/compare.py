"""`cartwheel compare`"""

from typing import Annotated, Any

import typer

from cartwheel.cli.options import Drop, Keep, reads_table
from cartwheel.cli.output import AsJson, Jobs, Seed, note, progress_bar, show, show_json
from cartwheel.cli.trees import Target, Textbook, TolN, TolS, Weights, preset
from cartwheel.errors import CartwheelError
from cartwheel.files.read_options import ReadOptions


@reads_table
def compare(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The table, or - for standard input.")],
    options: ReadOptions,
    target: Target = None,
    test: Annotated[
        str | None, typer.Option("--test", metavar="FILE", help="Score on this table, not by cross-validation.")
    ] = None,
    weights: Weights = None,
    as_json: AsJson = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    max_leaf_nodes: Annotated[
        int | None,
        typer.Option("--max-leaves", "--max-leaf-nodes", metavar="N", help="The most leaves in either tree."),
    ] = None,
    textbook: Textbook = False,
    tol_s: TolS = None,
    tol_n: TolN = None,
    drop: Drop = None,
    keep: Keep = None,
) -> None:
    """Score linear regression, a regression tree and a model tree on the same unseen rows."""
    from cartwheel.render.text.scores import score_table
    from cartwheel.tree.settings import TreeSettings
    from cartwheel.workflows.comparing import compare_models
    from cartwheel.workflows.labelled import read_labelled, read_test

    shared: dict[str, Any] = {"max_leaf_nodes": max_leaf_nodes, "random_state": seed}
    trees = [TreeSettings(kind, **preset(kind, textbook, tol_s, tol_n), **shared) for kind in ("regression", "model")]
    table, notes, notation = read_labelled(file, options, target, weights, drop or (), keep or ())
    note(*notes)
    if not table.target.dtype.is_numeric():
        raise CartwheelError(
            f"compare needs a numeric target, and {table.target.name!r} is not one. Name another with --target."
        )
    test_table = None
    if test is not None:
        test_table, test_notes = read_test(test, options, table, notation, False, weights)
        note(*test_notes)
    with progress_bar():
        _, scores, scored_on = compare_models(table, test_table, trees, jobs)
    if as_json:
        show_json({"target": table.target.name, "scores": scores, "scored_on": scored_on, "notes": notes})
    else:
        show([f"Scores on {scored_on}:\n{score_table(scores)}"])
