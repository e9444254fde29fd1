"""The `cartwheel` command: its subcommands, and how their failures become exit codes."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from cartwheel import __version__
from cartwheel.cli.cluster import cluster
from cartwheel.cli.compare import compare
from cartwheel.cli.explore import explore
from cartwheel.cli.export import export
from cartwheel.cli.fit import fit
from cartwheel.cli.output import note
from cartwheel.cli.predict import predict
from cartwheel.cli.prune import prune
from cartwheel.errors import ON_WORKERS, CartwheelError

MISTAKE, INTERRUPTED, READER_LEFT = 2, 130, 141

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for _command in (
    fit,
    predict,
    prune,
    compare,
    cluster,
    export,
    explore,
):
    app.command()(_command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Split a table into a few groups that a person can read. Start with: cartwheel fit FILE"""
    if version:
        print(f"cartwheel {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        return int(app(list(arguments), prog_name="cartwheel", standalone_mode=False) or 0)
    except CartwheelError as error:
        note(*f"Error: {error}".split("\n"))
    except MemoryError:
        note("Error: This does not fit in memory.", ON_WORKERS)
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export the class of its usage errors
            raise
        context = getattr(error, "ctx", None)
        message, advice = error.format_message(), f"See {context.command_path if context else 'cartwheel'} --help."
        if "extra argument" in message:
            advice = f"For a table in many files, give their folder, or a pattern in quotes. {advice}"
        note(f"Error: {message}", advice)
    return MISTAKE


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def main() -> None:
    # Imports and compilation make millions of lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.getLogger("cartwheel").addHandler(_Notes())
    logging.getLogger("cartwheel").setLevel(logging.INFO)
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        code = READER_LEFT
    if code in (INTERRUPTED, READER_LEFT):
        os._exit(code)  # without waiting for threads that are still at work
    gc.freeze()
    sys.exit(code)
