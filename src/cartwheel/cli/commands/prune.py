"""`cartwheel prune`"""

import click

from cartwheel.cli import options as shared
from cartwheel.cli.options import command, option, reads_table
from cartwheel.cli.output import note, show, show_json
from cartwheel.cli.trees import tree_blocks, tree_summary
from cartwheel.errors import CartwheelError, counted
from cartwheel.files.read_options import ReadOptions

_CAVEAT = "Fit to the rows that chose the pruning (new rows will do somewhat worse):"


@command
@click.argument("model_file", metavar="MODEL")
@click.argument("file", required=False)
@shared.output("Save the result here.")
@option("--leaves", type=int, help="Prune to N leaves, with no FILE.")
@shared.weights
@shared.full
@shared.as_json
@reads_table
def prune(
    model_file: str,
    file: str | None,
    output: str | None,
    leaves: int | None,
    weights: str | None,
    full: bool,
    as_json: bool,
    options: ReadOptions,
) -> None:
    """Cut a saved tree back to the subtree that does best on held-out rows, or to a size.

    MODEL is a saved tree. FILE has rows, with their target, that the tree was not fitted on.
    """
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import load_model, save_model
    from cartwheel.render.text.scores import score_table
    from cartwheel.tree.model import TreeModel

    refuse_overwriting(output, model_file, file)
    model = load_model(model_file)
    if not isinstance(model, TreeModel):
        raise CartwheelError(f"{model_file} holds a clustering. Only trees can be pruned.")
    if file is not None and leaves is None:
        from cartwheel.workflows.labelled import read_held_out
        from cartwheel.workflows.pruning import pruned_on_table

        table, notes = read_held_out(file, options, model, weights)
        note(*notes)
        pruned, scores = pruned_on_table(model, table)
    elif file is None and leaves is not None:
        pruned, scores = model.pruned_to(leaves), {}
    else:
        raise CartwheelError("Give either a FILE of held-out rows or --leaves N.")

    if output is not None:
        save_model(pruned, output)
    if as_json:
        show_json(tree_summary(pruned) | {"leaves_before": len(model.tree.leaves), "scores": scores})
    else:
        show([*tree_blocks(pruned, full), f"{_CAVEAT}\n{score_table(scores)}" if scores else ""])
    sizes = f"Pruned {counted(len(model.tree.leaves), 'leaf', 'leaves')} to {len(pruned.tree.leaves):,}."
    note(f"{sizes} Saved {output}." if output else f"{sizes} To keep the result, add -o FILE.")
