"""The explorer's downloads: the model on screen as a file, a report, SQL, a picture, a script or predictions."""

from collections.abc import Callable
from pathlib import Path

from cartwheel.explorer.cluster_panel import Clusterings
from cartwheel.explorer.forms import FieldError, Form
from cartwheel.explorer.tree_panel import GrownTree
from cartwheel.files.atomic import write_text
from cartwheel.files.models import save_model
from cartwheel.files.writing.tables import write_table
from cartwheel.render.exports import to_sql
from cartwheel.workflows.predicting import Predictions

_ENDINGS = {
    "model": ".json",
    "report": ".html",
    "sql": ".sql",
    "png": ".png",
    "svg": ".svg",
    "fit": "-fit.png",
    "predictions": "-predictions.csv",
    "python": ".py",
}


def take_away(shown: GrownTree | Clusterings, form: Form, new_path: Callable[[str], Path]) -> Path:
    if (what := form.choice("what", _ENDINGS)) is None:
        raise FieldError("what", "Say what to take away.")
    choice = shown.table.choice
    path = new_path(f"{choice.path.name.partition('.')[0]}-{shown.noun}{_ENDINGS[what]}")
    if what == "model":
        save_model(shown.model(form), path)
    elif what == "report":
        shown.report(form).save(path)
    elif what == "sql":
        write_text(path, to_sql(shown.model(form), form.text("dialect") or "duckdb"))
    elif what == "python":
        write_text(path, shown.script(form))
    elif what == "predictions":  # from the file itself, so that rows with no target get one too
        write_table(Predictions(shown.model(form), choice.path, choice.options), path)
    else:
        from cartwheel.render.plots import figure_bytes

        path.write_bytes(figure_bytes(shown.picture(form, of_fit=what == "fit"), path.suffix[1:], dpi=200))
    return path
