"""`cartwheel fit`"""

from typing import Annotated, Any

import typer

from cartwheel.cli.distributed import Table, scales
from cartwheel.cli.options import Drop, Keep, reads_table
from cartwheel.cli.output import AsJson, Jobs, ReportFile, Seed, check_report, note, progress_bar, show, show_json
from cartwheel.cli.trees import Full, Target, Textbook, TolN, TolS, Weights, preset, shaping, tree_blocks, tree_summary
from cartwheel.errors import CartwheelError, require_choice
from cartwheel.files.read_options import ReadOptions


def _equations(text: str, metavar: str | None, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Model trees", show_default=default)


def _number_or(word: str, option: str, text: str | None) -> float | str | None:
    if text is None or text.lower() == word:
        return text and word
    try:
        return float(text)
    except ValueError:
        raise CartwheelError(f"{option} must be a number or {word}, not {text!r}.") from None


@reads_table
@scales
def fit(
    file: Table,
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
    pruning: Annotated[str | None, shaping("auto, 1se (smaller) or none.", "RULE", default="auto")] = None,
    max_leaf_nodes: Annotated[int | None, shaping("The most leaves.", "N", "--max-leaves", "--max-leaf-nodes")] = None,
    max_depth: Annotated[int | None, shaping("The most conditions on the way to a leaf.", "N")] = None,
    min_samples_leaf: Annotated[int | None, shaping("The fewest rows in a leaf.", "N")] = None,
    min_gain: Annotated[float | None, shaping("The least drop in total error that a split must bring.", "X")] = None,
    ccp_alpha: Annotated[float | None, shaping("Prune at this price per leaf.", "X")] = None,
    max_bins: Annotated[int | None, shaping("Search between N bins of each column, not all values.", "N")] = None,
    criterion: Annotated[str | None, shaping("For classes: gini or entropy.", "NAME", default="gini")] = None,
    class_weight: Annotated[str | None, shaping("balanced makes all classes count the same.", "RULE")] = None,
    textbook: Textbook = False,
    tol_s: TolS = None,
    tol_n: TolN = None,
    max_terms: Annotated[int | None, _equations("The most columns in an equation.", "N")] = None,
    all_terms: Annotated[bool, _equations("Keep terms that do not pay their way.", None, "--all-terms")] = False,
    split_on: Annotated[list[str] | None, _equations("Split only on this column. Repeatable.", "COL")] = None,
    linear_in: Annotated[list[str] | None, _equations("Put only this column in equations. Repeatable.", "COL")] = None,
    ridge: Annotated[str | None, _equations("A fixed ridge penalty; 0 is least squares.", "X", default="auto")] = None,
    extrapolation: Annotated[
        str | None, _equations("How far equations reach past their rows, or none for no limit.", "SHARE", default="0.1")
    ] = None,
    drop: Drop = None,
    keep: Keep = None,
    distributed: bool = False,
) -> None:
    """Fit a tree, print its rules, and score it on rows that it has not seen."""
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import save_model
    from cartwheel.render.text.scores import score_table
    from cartwheel.tree.settings import TreeSettings
    from cartwheel.workflows.labelled import read_labelled, read_test
    from cartwheel.workflows.reading import find_column
    from cartwheel.workflows.trees import default_kind, fit_table

    refuse_overwriting(output, file, test)
    check_report(report, output, file, test)
    require_choice("--pruning", pruning or "auto", ("auto", "1se", "none"))
    given = {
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
    for_equations: dict[str, Any] = {
        "max_terms": max_terms,
        "drop_terms": False if all_terms else None,
        "split_features": split_on,
        "linear_features": linear_in,
        "ridge": _number_or("auto", "--ridge", ridge),
        "extrapolation": _number_or("none", "--extrapolation", extrapolation),
    }

    if distributed and textbook:
        raise CartwheelError("--textbook tries every value of every column, which workers cannot. Leave one out.")
    if distributed:
        from cartwheel.workflows.distributed.reading import read_distributed
        from cartwheel.workflows.distributed.trees import fit_distributed

        parts = read_distributed(file, options, target, weights, drop=drop or (), keep=keep or ())
        table, notes = parts.sample, parts.notes
    else:
        table, notes, notation = read_labelled(file, options, target, weights, drop or (), keep or ())
    note(*notes)
    kind = kind or default_kind(table.target)
    if kind != "model" and any(value is not None for value in for_equations.values()):
        raise CartwheelError(f"Options for equations, such as --max-terms, need a model tree, not --kind {kind}.")
    for role in ("split_features", "linear_features"):
        if for_equations[role]:
            for_equations[role] = [find_column(name, table.features.columns) for name in for_equations[role]]
    parameters: dict[str, Any] = preset(kind, textbook, tol_s, tol_n) | {"kind": kind}
    for name, value in (given | for_equations).items():
        if value is not None:
            parameters[name] = None if value == "none" else value
    settings = TreeSettings(**parameters)
    test_table = None
    if test is not None and not distributed:
        test_table, test_notes = read_test(test, options, table, notation, settings.classifies, weights)
        note(*test_notes)
    with progress_bar():
        if distributed:
            result: Any = fit_distributed(parts, settings, test, all_rows, jobs)
        else:
            result = fit_table(table, settings, test_table, all_rows or textbook, jobs, notation)
    if distributed:
        note(*result.notes)
        notes = [*notes, *result.notes]

    if output is not None:
        save_model(result.model, output)
    if report is not None:
        from cartwheel.workflows.reporting import report_of_fit

        (result.report(notes) if distributed else report_of_fit(result, notes)).save(report)
        note(f"Wrote {report}.")
    if as_json:
        show_json(tree_summary(result.model) | {"scores": result.scores, "scored_on": result.scored_on, "notes": notes})
    else:
        scores = f"Scores on {result.scored_on}:\n{score_table(result.scores)}" if result.scores else ""
        show([*tree_blocks(result.model, full), scores])
    if output is not None:
        held_out = test is None and result.held_out is not None
        note(f"Saved {output}." + " To fit on the held-out rows too, add --all-rows." * held_out)
