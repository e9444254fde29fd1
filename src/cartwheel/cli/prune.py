"""`cartwheel prune`"""

from typing import Annotated

import typer

from cartwheel.cli.options import reads_table
from cartwheel.cli.output import AsJson, note, show, show_json
from cartwheel.cli.trees import Full, Weights, tree_blocks, tree_summary
from cartwheel.errors import CartwheelError
from cartwheel.files.read_options import ReadOptions


@reads_table
def prune(
    model_file: Annotated[str, typer.Argument(metavar="MODEL", help="A saved tree.")],
    options: ReadOptions,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Rows, with their target, that the tree was not fitted on.")
    ] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Save the result here.")] = None,
    leaves: Annotated[
        int | None, typer.Option("--leaves", metavar="N", help="Prune to N leaves, with no FILE.")
    ] = None,
    weights: Weights = None,
    full: Full = False,
    as_json: AsJson = False,
) -> None:
    """Cut a saved tree back to the subtree that does best on held-out rows, or to a size."""
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import load_model, save_model
    from cartwheel.render.text.scores import score_table
    from cartwheel.render.words import counted
    from cartwheel.tree.model import TreeModel
    from cartwheel.workflows.labelled import read_held_out
    from cartwheel.workflows.trees import score_tree

    refuse_overwriting(output, model_file, file)
    model = load_model(model_file)
    if not isinstance(model, TreeModel):
        raise CartwheelError(f"{model_file} holds a clustering. Only trees can be pruned.")
    scores = {}
    if file is not None and leaves is None:
        table, notes = read_held_out(file, options, model, weights)
        note(*notes)
        pruned = model.pruned_on(*table)
        for name, version in (("before", model), ("after", pruned)):
            scores[name] = {"leaves": len(version.tree.leaves), **score_tree(version, table)}
    elif file is None and leaves is not None:
        pruned = model.pruned_to(leaves)
    else:
        raise CartwheelError("Give either a FILE of held-out rows or --leaves N.")

    if output is not None:
        save_model(pruned, output)
    if as_json:
        show_json(tree_summary(pruned) | {"leaves_before": len(model.tree.leaves), "scores": scores})
    else:
        fit = (
            f"Fit to the rows that chose the pruning (new rows will do somewhat worse):\n{score_table(scores)}"
            if scores
            else ""
        )
        show([*tree_blocks(pruned, full), fit])
    sizes = f"Pruned {counted(len(model.tree.leaves), 'leaf', 'leaves')} to {len(pruned.tree.leaves):,}."
    note(f"{sizes} Saved {output}." if output else f"{sizes} To keep the result, add -o FILE.")
