"""`cartwheel fit`"""

from typing import Annotated, Any

import typer

from cartwheel.cli.options import Drop, Keep, reads_table
from cartwheel.cli.output import AsJson, Jobs, ReportFile, Seed, check_report, note, progress_bar, show, show_json
from cartwheel.cli.trees import Full, Target, Weights, tree_blocks, tree_summary
from cartwheel.errors import CartwheelError, require_choice
from cartwheel.files.read_options import ReadOptions


def _shape(text: str, metavar: str | None = None, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Shaping the tree", show_default=default)


@reads_table
def fit(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The table, or - for standard input.")],
    options: ReadOptions,
    target: Target = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="model (an equation in each leaf), regression (a mean) or classification.",
            show_default="by the target",
        ),
    ] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Save the model here.")] = None,
    report: ReportFile = None,
    test: Annotated[
        str | None, typer.Option("--test", metavar="FILE", help="Score on this table, and fit on all of FILE.")
    ] = None,
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Hold no rows out, and score by cross-validation instead.")
    ] = False,
    weights: Weights = None,
    full: Full = False,
    as_json: AsJson = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    pruning: Annotated[str | None, _shape("auto, 1se (smaller) or none.", "RULE", default="auto")] = None,
    max_leaf_nodes: Annotated[int | None, _shape("The most leaves.", "N", "--max-leaves", "--max-leaf-nodes")] = None,
    max_depth: Annotated[int | None, _shape("The most conditions on the way to a leaf.", "N")] = None,
    min_samples_leaf: Annotated[int | None, _shape("The fewest rows in a leaf.", "N")] = None,
    min_gain: Annotated[float | None, _shape("The least drop in total error that a split must bring.", "X")] = None,
    ccp_alpha: Annotated[float | None, _shape("Prune at this price per leaf.", "X")] = None,
    max_bins: Annotated[int | None, _shape("Search between N bins of each column, not all values.", "N")] = None,
    criterion: Annotated[str | None, _shape("For classes: gini or entropy.", "NAME", default="gini")] = None,
    class_weight: Annotated[str | None, _shape("balanced makes all classes count the same.", "RULE")] = None,
    textbook: Annotated[bool, _shape("The classic algorithm, on all rows, unpruned.", None, "--textbook")] = False,
    tol_s: Annotated[float | None, _shape("With --textbook: the least drop in error.", "S", default="1")] = None,
    tol_n: Annotated[int | None, _shape("With --textbook: the fewest rows in a leaf.", "N", default="4")] = None,
    drop: Drop = None,
    keep: Keep = None,
) -> None:
    """Fit a tree, print its rules, and score it on rows that it has not seen."""
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import save_model
    from cartwheel.render.scores import score_table
    from cartwheel.tree.settings import TreeSettings, textbook_parameters
    from cartwheel.workflows.fitting import default_kind, fit_table
    from cartwheel.workflows.labelled import read_labelled, read_test

    refuse_overwriting(output, file, test)
    check_report(report, output, file, test)
    if not textbook and (tol_s is not None or tol_n is not None):
        raise CartwheelError(
            "--tol-s and --tol-n go with --textbook. Without it, use --min-gain and --min-samples-leaf."
        )
    require_choice("--pruning", pruning or "auto", ("auto", "1se", "none"))
    given = {
        "kind": kind,
        "pruning": pruning,
        "max_leaf_nodes": max_leaf_nodes,
        "max_depth": max_depth,
        "min_samples_leaf": min_samples_leaf,
        "min_gain": min_gain,
        "ccp_alpha": ccp_alpha,
        "max_bins": max_bins,
        "criterion": criterion,
        "class_weight": class_weight,
        "random_state": seed,
    }
    parameters = textbook_parameters(1 if tol_s is None else tol_s, 4 if tol_n is None else tol_n) if textbook else {}
    parameters |= {name: None if value == "none" else value for name, value in given.items() if value is not None}

    table, notes = read_labelled(file, options, target, weights, drop or (), keep or ())
    note(*notes)
    parameters.setdefault("kind", default_kind(table.target))
    settings = TreeSettings(**parameters)
    test_table = None
    if test is not None:
        test_table, test_notes = read_test(test, options, table, settings.classifies, weights)
        note(*test_notes)
    with progress_bar():
        result = fit_table(table, settings, test_table, all_rows or textbook, jobs)

    if output is not None:
        save_model(result.model, output)
    if report is not None:
        from cartwheel.workflows.reporting import report_of_fit

        report_of_fit(result, notes).save(report)
        note(f"Wrote {report}.")
    if as_json:
        show_json(tree_summary(result.model) | {"scores": result.scores, "scored_on": result.scored_on, "notes": notes})
    else:
        scores = f"Scores on {result.scored_on}:\n{score_table(result.scores)}" if result.scores else ""
        show([*tree_blocks(result.model, full), scores])
    if output is not None:
        held_out = test is None and result.held_out is not None
        note(f"Saved {output}." + " To fit on the held-out rows too, add --all-rows." * held_out)
