"""`cartwheel export`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cartwheel.cli.output import note
from cartwheel.errors import CartwheelError, require_choice

_PICTURES = ("png", "svg", "pdf")
_BINARY = ("onnx", "png", "pdf")
_FORMATS = ("rules", "dot", "sql", "onnx", *_PICTURES)
_BY_EXTENSION = {"txt": "rules", "gv": "dot"} | {name: name for name in _FORMATS}


def _option(panel: str, text: str, metavar: str | None, *names: str, default: str | bool = False) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=default)


def export(
    model_file: Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")],
    format: Annotated[
        str | None,
        typer.Option(
            "--format", "-f", metavar="FORMAT", help=", ".join(_FORMATS) + ".", show_default="by the extension of FILE"
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write here.", show_default="standard output")
    ] = None,
    dialect: Annotated[
        str | None, _option("SQL", "duckdb, sqlite or postgresql.", "NAME", "--dialect", default="duckdb")
    ] = None,
    table: Annotated[
        str | None, _option("SQL", "The table that the query reads.", "NAME", "--table", default="data")
    ] = None,
    keep: Annotated[
        list[str] | None, _option("SQL", "Return this column too, such as a key. Repeat for more.", "COL", "--keep")
    ] = None,
    probabilities: Annotated[bool, _option("SQL", "Add each class's probability.", None, "--probabilities")] = False,
    max_leaves: Annotated[
        int | None, _option("Rules, DOT and pictures", "Show only the N strongest branches.", "N")
    ] = None,
    max_depth: Annotated[int | None, _option("Rules, DOT and pictures", "Show only N levels of the tree.", "N")] = None,
) -> None:
    """Write a saved model as rules, a picture, a SQL query or an ONNX file."""
    from cartwheel.files.atomic import refuse_overwriting, replacing
    from cartwheel.files.models import load_model

    refuse_overwriting(output, model_file)
    format = _chosen_format(format, output)
    for_sql = _given(dialect=dialect, table=table, keep=keep or None, probabilities=probabilities or None)
    limits = _given(max_leaves=max_leaves, max_depth=max_depth)
    if for_sql and format != "sql":
        raise CartwheelError(f"--{next(iter(for_sql))} goes with --format sql.")
    if limits and format in ("sql", "onnx"):
        raise CartwheelError(f"An export to {format} holds the whole model. For a smaller tree, run cartwheel prune.")
    if output is None and format in _BINARY and sys.stdout.isatty():
        raise CartwheelError(f"{format.upper()} is not text. Name a file for it, as in: -o model.{format}")

    content = _content(load_model(model_file), format, for_sql | limits)
    if output is None:
        sys.stdout.buffer.write(content)
        return
    with replacing(output) as draft:
        draft.write_bytes(content)
    note(f"Saved {output}.")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _chosen_format(format: str | None, output: str | None) -> str:
    implied = "rules" if output is None else _BY_EXTENSION.get(Path(output).suffix[1:].lower())
    if format is None:
        if implied is None:
            raise CartwheelError(
                f"The name {output} does not say which format to write. Add --format: {', '.join(_FORMATS)}."
            )
        return implied
    require_choice("--format", format := format.lower(), _FORMATS)
    if implied not in (None, "rules", format):
        raise CartwheelError(f"--format is {format}, but {output} is named as a file of {implied}. Change one of them.")
    return format


def _content(model: Any, format: str, options: dict[str, Any]) -> bytes:
    from cartwheel.render import exports
    from cartwheel.render.text.rules import rules
    from cartwheel.tree.model import TreeModel

    if format == "onnx":
        return bytes(exports.to_onnx(model).SerializeToString())
    if format == "sql":
        return exports.to_sql(model, **options).encode()
    if not isinstance(model, TreeModel):
        return _clusters(model, format, options)
    if format in _PICTURES:
        from cartwheel.render.plots import figure_bytes, plot_tree

        return figure_bytes(plot_tree(model, **options), format)
    return (exports.to_dot(model, **options) if format == "dot" else rules(model, **options) + "\n").encode()


def _clusters(model: Any, format: str, options: dict[str, Any]) -> bytes:
    from cartwheel.render.view.clusters import Profile

    if options or format == "dot":
        asked = "--" + next(iter(options)).replace("_", "-") if options else "DOT"
        raise CartwheelError(f"{asked} is for trees, and this model is a clustering.")
    if format == "rules":
        return (Profile(model).text() + "\n").encode()
    from cartwheel.render.plots import figure_bytes, plot_centers

    return figure_bytes(plot_centers(model), format)
