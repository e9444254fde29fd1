"""`cartwheel export`"""

import sys
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from cartwheel.cli import options as shared
from cartwheel.cli.options import command, given, option
from cartwheel.cli.output import note
from cartwheel.errors import CartwheelError, require_choice
from cartwheel.escapes import printable

_PICTURES = ("png", "svg", "pdf")
_BINARY = ("onnx", "png", "pdf")
_FORMATS = ("rules", "dot", "sql", "onnx", *_PICTURES)
_BY_EXTENSION = {"txt": "rules", "gv": "dot"} | {name: name for name in _FORMATS}

_sql, _limit = partial(option, section="SQL"), partial(option, type=int, section="Rules, DOT and pictures")


@command
@click.argument("model_file", metavar="MODEL")
@option("--format", "-f", metavar="FORMAT", help=", ".join(_FORMATS) + ". By default, by the extension of FILE.")
@shared.output("Write here, and not to standard output.")
@_sql("--dialect", metavar="NAME", help="duckdb (the default), sqlite or postgresql.")
@_sql("--table", metavar="NAME", help="The table that the query reads. By default, data.")
@_sql("--keep", metavar="COL", multiple=True, help="Return this column too, such as a key. Repeat for more.")
@_sql("--probabilities", is_flag=True, default=None, help="Add each class's probability.")
@_sql("--reasons", type=int, help="Add the N columns that do most for each row's prediction.")
@_limit("--max-leaves", help="Show only the N strongest branches.")
@_limit("--max-depth", help="Show only N levels of the tree.")
def export(
    model_file: str, format: str | None, output: str | None, max_leaves: int | None, max_depth: int | None, **sql: Any
) -> None:
    """Write a saved model as rules, a picture, a SQL query or an ONNX file."""
    from cartwheel.files.atomic import refuse_overwriting, replacing
    from cartwheel.files.models import load_model

    output = None if output == "-" else output
    refuse_overwriting(output or "-", model_file)
    format = _chosen_format(format, output)
    for_sql, limits = given(**sql), given(max_leaves=max_leaves, max_depth=max_depth)
    if for_sql and format != "sql":
        raise CartwheelError(f"--{next(iter(for_sql))} goes with --format sql.")
    if limits and format in ("sql", "onnx"):
        raise CartwheelError(f"An export to {format} holds the whole model. For a smaller tree, run cartwheel prune.")

    content = _content(load_model(model_file), format, for_sql | limits)
    if output is None:
        _write(content, format, sys.stdout.buffer, sys.stdout.isatty())
        return
    with replacing(output) as draft, open(draft, "wb") as stream:
        _write(content, format, stream, stream.isatty())
    note(f"Saved {output}.")


def _write(content: bytes, format: str, stream: BinaryIO, is_terminal: bool) -> None:
    """Write the exact bytes to a file or a pipe, and to a terminal with control characters escaped."""
    if not is_terminal:
        stream.write(content)
        return
    if format in _BINARY:
        raise CartwheelError(f"{format.upper()} is not text. Name a file for it, as in: -o model.{format}")
    stream.write(shown := printable(content.decode(), keep="\n").encode())
    if shown != content:
        note("Control characters are shown here as escapes. For the exact text, add -o FILE.")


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
