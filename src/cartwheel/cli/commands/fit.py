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
    from cartwheel.tree.settings import TreeSettings


_equations = partial(option, section="Model trees")
_columns = partial(_equations, metavar="COL", multiple=True)


@command
@click.argument("file")
@shared.target
@option("--kind", metavar="KIND", help="model (an equation in each leaf), regression (a mean) or classification.")
@shared.output("Save the model here.")
@shared.report
@option("--test", metavar="FILE", help="Score on this table, and fit on all of FILE.")
@option("--all-rows", is_flag=True, help="Hold no rows out, and score by cross-validation instead.")
@shared.weights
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
@shaping("--criterion", metavar="NAME", help="For classes: gini (the default) or entropy.")
@shaping("--class-weight", metavar="RULE", help="balanced makes all classes count the same.")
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
    model tree, and any other, or one of two whole numbers such as 0 and 1, a classification tree.
    """
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.render.text.scores import score_table
    from cartwheel.tree.settings import OF_MODEL_TREES
    from cartwheel.workflows.labelled import TrainingFile
    from cartwheel.workflows.trees import default_kind, two_values_note

    refuse_overwriting(output, file, test)
    check_report(report, output, file, test)
    parameters = _parameters(**shape)
    if distributed and textbook:
        raise CartwheelError("--textbook tries every value of every column, which workers cannot. Leave one out.")
    if distributed:
        from cartwheel.workflows.distributed.trees import DistributedTrainingFile

    source = (DistributedTrainingFile if distributed else TrainingFile).read(file, options, target, weights, drop, keep)
    notes = list(source.notes)
    if kind is None and source.table.target.dtype.is_numeric():
        kind = "model" if textbook or parameters.keys() & OF_MODEL_TREES else default_kind(source.table.target)
        notes += [two_values_note(source.table.target)] * (kind == "classification")
    note(*notes)
    kind = kind or "classification"
    settings = _settings(kind, preset(kind, textbook, tol_s, tol_n), parameters, source.table.features.columns)
    with progress_bar():
        experiment = source.experiment(settings, test, all_rows or textbook, jobs)
        del source  # frees the file's own cells
        result = experiment.run(settings)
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
            tree_summary(result.model)
            | {"scores": result.scores, "scored_on": result.scored_on, "notes": list(map(str, [*notes, *result.notes]))}
        )
    else:
        scores = f"Scores on {result.scored_on}:\n{score_table(result.scores)}" if result.scores else ""
        show([*tree_blocks(result.model, full), scores])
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


def _settings(kind: Any, defaults: dict[str, Any], parameters: dict[str, Any], columns: list[str]) -> "TreeSettings":
    from cartwheel.files.reading.names import find_column
    from cartwheel.tree.settings import OF_MODEL_TREES, TreeSettings

    if kind != "model" and parameters.keys() & OF_MODEL_TREES:
        raise CartwheelError(f"Options for equations, such as --max-terms, need a model tree, not --kind {kind}.")
    roles = {"split_features", "linear_features"} & parameters.keys()
    found: dict[str, Any] = {role: [find_column(name, columns) for name in parameters[role]] for role in roles}
    return TreeSettings(kind, **defaults | parameters | found)
