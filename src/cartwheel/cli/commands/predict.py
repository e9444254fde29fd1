"""`cartwheel predict`"""

from typing import Any

import click

from cartwheel.cli import options as shared
from cartwheel.cli.distributed import distributes, predictions_kind, write_predictions
from cartwheel.cli.options import command, option, reads_table
from cartwheel.cli.output import note, show_json
from cartwheel.errors import counted
from cartwheel.files.read_options import ReadOptions
from cartwheel.notes import Note, Remedy


@command
@click.argument("model_file", metavar="MODEL")
@click.argument("file")
@shared.output("Write .csv, .tsv, .csv.gz, .xlsx, .parquet, or by workers a folder/.")
@option("--probabilities", is_flag=True, help="Add a column for the probability of each class.")
@option("--reasons", type=int, help="Add the N columns that do most for each row's prediction.")
@option("--exposure", metavar="COL", help="Predict totals over this column, and not rates for one unit.")
@shared.jobs
@shared.as_json
@reads_table
@distributes
def predict(
    model_file: str,
    file: str,
    output: str | None,
    probabilities: bool,
    reasons: int | None,
    exposure: str | None,
    jobs: int | None,
    as_json: bool,
    options: ReadOptions,
    distributed: bool,
) -> None:
    """Print every row of a file, in order, with a column `prediction` added.

    MODEL is a saved model. FILE is a file, a folder, a pattern in quotes, or - for standard input.
    """
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import load_model

    output = None if output == "-" else output
    refuse_overwriting(output or "-", model_file, file)
    predictions = predictions_kind(distributed)(
        model := load_model(model_file), file, options, probabilities, jobs, reasons=reasons, exposure=exposure
    )
    if exposure is None and (fitted_over := getattr(model, "exposure", None)):
        note(Note(f"Predictions are for one unit of {fitted_over!r}.", Remedy("exposure", "gives totals", "COL")))
    result: dict[str, Any] = {"output": output}
    if as_json and output is None:
        result = predictions.as_lists()
    else:
        write_predictions(predictions, output)
    note(*predictions.notes)
    if as_json:
        show_json({"rows": predictions.row_count, **result})
    if output is not None:
        note(f"Wrote {counted(predictions.row_count, 'row')} to {output}.")
