"""What is on screen, as files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from cartwheel.explorer.data_panel import Table
from cartwheel.explorer.forms import FieldError, Form
from cartwheel.files.atomic import write_text
from cartwheel.files.models import save_model
from cartwheel.files.writing.tables import write_table
from cartwheel.render.exports import to_sql
from cartwheel.render.plots import figure_bytes
from cartwheel.render.report.page import Report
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


class OnScreen(Protocol):
    """A tree or a clustering, as the form that was sent has it."""

    table: Table
    noun: str

    def model(self, form: Form) -> Any: ...
    def report(self, form: Form) -> Report: ...
    def picture(self, form: Form, of_fit: bool) -> Any: ...
    def script(self, form: Form) -> str: ...


def take_away(shown: OnScreen, form: Form, new_path: Callable[[str], Path]) -> Path:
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
        path.write_bytes(figure_bytes(shown.picture(form, of_fit=what == "fit"), path.suffix[1:], dpi=200))
    return path
