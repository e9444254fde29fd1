"""`cartwheel explore`"""

from typing import Annotated

import typer

from cartwheel.cli.options import Drop, Keep, reads_table
from cartwheel.cli.output import note
from cartwheel.cli.trees import Target
from cartwheel.files.read_options import ReadOptions


@reads_table
def explore(
    options: ReadOptions,
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="A table to start with.")] = None,
    target: Target = None,
    port: Annotated[int, typer.Option("--port", metavar="N", help="The port.", show_default="any free one")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    drop: Drop = None,
    keep: Keep = None,
) -> None:
    """Build trees and clusterings in a page that only this machine can open."""
    from cartwheel.explorer.server import Server
    from cartwheel.explorer.sources import Start

    server = Server(None if file is None else Start(file, options, target, drop or (), keep or ()), port)
    print(server.address, flush=True)
    note("The explorer is running at that address. Press Ctrl+C to stop it.")
    server.run(opens_browser=not no_browser)
