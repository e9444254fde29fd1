"""`cartwheel predict`"""

from typing import Annotated, Any

import typer

from cartwheel.cli.distributed import Table, predictions_kind, scales, write_predictions
from cartwheel.cli.options import reads_table
from cartwheel.cli.output import AsJson, Jobs, note, show_json
from cartwheel.files.read_options import ReadOptions


@reads_table
@scales
def predict(
    model_file: Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")],
    file: Table,
    options: ReadOptions,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write .csv, .tsv, .csv.gz, .xlsx, .parquet, or by workers a folder/.",
        ),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add a column for the probability of each class.")
    ] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
    distributed: bool = False,
) -> None:
    """Print every row of a file, in order, with a column `prediction` added."""
    from cartwheel.files.atomic import refuse_overwriting
    from cartwheel.files.models import load_model
    from cartwheel.render.words import counted

    output = None if output == "-" else output
    refuse_overwriting(output, model_file, "/dev/stdin" if file == "-" else file)
    predictions = predictions_kind(distributed)(load_model(model_file), file, options, probabilities, jobs)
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
