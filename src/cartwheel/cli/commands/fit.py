"""`cartwheel fit`"""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from cartwheel.cli import options as shared
from cartwheel.cli.distributed import distributes
from cartwheel.cli.options import command, given, option, reads_table
from cartwheel.cli.output import check_report, note, progress_bar, show, show_json
from cartwheel.cli.trees import max_leaves, preset, shaping, textbook_options, tree_blocks, tree_summary
from cartwheel.errors import CartwheelError, require_choice
from cartwheel.files.read_options import ReadOptions

if TYPE_CHECKING:
    from cartwheel.workflows.trees import FitResult


_classes = partial(option, section="Classes")
_equations = partial(option, section="Model trees and logistic trees")
_columns = partial(_equations, metavar="COL", multiple=True)


@command
@click.argument("file")
@shared.target
@option("--kind", metavar="KIND", help="model or logistic (equations in the leaves), regression or classification.")
@shared.output("Save the model here.")
@shared.report
@option("--test", metavar="FILE", help="Score on this table, and fit on all of FILE.")
@option("--all-rows", is_flag=True, help="Hold no rows out, and score by cross-validation instead.")
@shared.weights
@option("--exposure", metavar="COL", help="The time or size that a count or a total is over.")
@shared.full
@shared.as_json
@shared.seed
@shared.jobs
@shaping("--pruning", metavar="RULE", help="auto (the default), 1se (smaller) or none.")
@max_leaves
@shaping("--max-depth", type=int, help="The most conditions on the way to a leaf.")
@shaping("--min-samples-leaf", type=int, help="The fewest rows in a leaf.")
@shaping("--min-gain", type=float, help="The least drop in total error that a split must bring.")
@shaping("--ccp-alpha", type=float, help="Prune at this price per leaf.")
@shaping("--max-bins", type=int, help="Search between N bins of each column, not all values.")
@shaping("--criterion", metavar="NAME", help="squared_error, poisson, gamma or tweedie; for classes, gini or entropy.")
@shaping("--tweedie-power", type=float, help="From 1 (Poisson) to 2 (gamma). By default, 1.5.")
@shaping("--increasing", metavar="COL", multiple=True, help="The prediction may only rise with this column.")
@shaping("--decreasing", metavar="COL", multiple=True, help="The prediction may only fall with this column.")
@_classes("--positive", metavar="CLASS", help="The class that matters. Of two, by default the second.")
@_classes("--threshold", type=float, metavar="P", help="Predict that class from this probability on.")
@_classes("--costs", metavar="MISS:FALSE_ALARM", help="Or set the threshold by what each mistake costs, as in 5:1.")
@_classes("--class-weight", metavar="RULE", help="balanced makes all classes count the same.")
@textbook_options
@_equations("--max-terms", type=int, help="The most columns in an equation.")
@_equations("--all-terms", is_flag=True, help="Keep terms that do not pay their way.")
@_columns("--split-on", "split_features", help="Split only on this column. Repeat for more.")
@_columns("--linear-in", "linear_features", help="Put only this column in equations. Repeat for more.")
@_equations("--ridge", metavar="X", help="A fixed ridge penalty; 0 is least squares. By default, auto.")
@_equations(
    "--extrapolation", metavar="SHARE", help="How far past their rows equations reach, or none. By default, 0.1."
)
@shared.drop_and_keep
@reads_table
@distributes
def fit(
    file: str,
    target: str | None,
    kind: str | None,
    output: str | None,
    report: str | None,
    test: str | None,
    all_rows: bool,
    weights: str | None,
    exposure: str | None,
    increasing: tuple[str, ...],
    decreasing: tuple[str, ...],
    positive: str | None,
    threshold: float | None,
    costs: str | None,
    full: bool,
    as_json: bool,
    jobs: int | None,
    textbook: bool,
    tol_s: float | None,
    tol_n: int | None,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    options: ReadOptions,
    distributed: bool,
    **shape: Any,
) -> None:
    """Fit a tree, print its rules, and score it on rows that it has not seen.

    FILE is a file, a folder, a pattern in quotes, or - for standard input. Without --kind, a numeric target gets a
    model tree. Any other, or one of two whole numbers such as 0 and 1, gets a classification tree, unless no option
    shapes the tree and a logistic tree is clearly better.
    """
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.workflows.labelled import TrainingFile
    from cartwheel.workflows.requests import Request

    refuse_overwriting(output, file, test)
    check_report(report, output, file, test)
    request = Request(
        kind, _parameters(**shape), exposure is not None, increasing, decreasing, positive, _threshold(threshold, costs)
    )
    if distributed and textbook:
        raise CartwheelError("--textbook tries every value of every column, which workers cannot. Leave one out.")
    if distributed:
        from cartwheel.workflows.distributed.trees import DistributedTrainingFile

    reader = DistributedTrainingFile if distributed else TrainingFile
    source = reader.read(file, options, target, weights, drop, keep, exposure)
    note(*(notes := list(source.notes)))
    presets = partial(preset, textbook=textbook, tol_s=tol_s, tol_n=tol_n)
    settings, advice = request.settings(source.totals, source.table.features.columns, presets)
    note(*advice)
    with progress_bar():
        prepare = partial(source.experiment, test=test, all_rows=all_rows or textbook, n_jobs=jobs)
        experiment, settings = request.prepared(settings, prepare, may_choose=not textbook)
        del source, prepare  # frees the file's own cells
        result = experiment.run(settings)
    notes += advice
    note(*result.notes)

    if output is not None:
        from cartwheel.files.models import save_model

        save_model(result.model, output)
    if report is not None:
        from cartwheel.workflows.reporting import report_of_fit

        report_of_fit(result, notes).save(report)
        note(f"Wrote {report}.")
    if as_json:
        show_json(
            tree_summary(result.model) | _score_summary(result) | {"notes": list(map(str, [*notes, *result.notes]))}
        )
    else:
        show([*tree_blocks(result.model, full), *_score_blocks(result)])
    if output is not None:
        held_out = test is None and experiment.held_out is not None
        note(f"Saved {output}." + " To fit on the held-out rows too, add --all-rows." * held_out)


def _parameters(
    seed: int, all_terms: bool, ridge: str | None, extrapolation: str | None, **rest: Any
) -> dict[str, Any]:
    """The options that were given, under the names of `TreeSettings`."""
    require_choice("--pruning", rest["pruning"] or "auto", ("auto", "1se", "none"))
    parameters = given(
        random_state=seed,
        drop_terms=False if all_terms else None,
        ridge=_number_or("auto", "--ridge", ridge),
        extrapolation=_number_or("none", "--extrapolation", extrapolation),
        **rest,
    )
    return {name: None if value == "none" else value for name, value in parameters.items()}


def _number_or(word: str, name: str, text: str | None) -> float | str | None:
    if text is None or text.lower() == word:
        return text and word
    try:
        return float(text)
    except ValueError:
        raise CartwheelError(f"{name} must be a number or {word}, not {text!r}.") from None


def _threshold(threshold: float | None, costs: str | None) -> float | None:
    from cartwheel.tree.decisions import threshold_for_costs

    if costs is None:
        return threshold
    if threshold is not None:
        raise CartwheelError("--costs sets the threshold, so it does not go with --threshold.")
    try:
        miss, false_alarm = map(float, costs.split(":"))
    except ValueError:
        raise CartwheelError(f"--costs must be two numbers, as in 5:1, not {costs!r}.") from None
    return threshold_for_costs(miss, false_alarm)


def _score_summary(result: "FitResult") -> dict[str, Any]:
    from cartwheel.render.text.scores import class_figures

    summary: dict[str, Any] = {"scores": result.scores, "scored_on": result.scored_on}
    return summary | ({"classes": class_figures(result.model, totals)} if (totals := result.class_totals) else {})


def _score_blocks(result: "FitResult") -> list[str]:
    from cartwheel.render.text.scores import class_cells, score_table
    from cartwheel.render.words import aligned

    if not result.scores:
        return []
    by_class = aligned(class_cells(result.model, totals)) if (totals := result.class_totals) else ""
    return [f"Scores on {result.scored_on}:\n{score_table(result.scores)}", by_class]
