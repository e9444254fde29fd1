"""`cartwheel explore`"""

import click

from cartwheel.cli import options as shared
from cartwheel.cli.options import command, option, reads_table
from cartwheel.cli.output import note
from cartwheel.files.read_options import ReadOptions


@command
@click.argument("file", required=False)
@shared.target
@option("--port", type=int, default=0, help="The port. By default, any free one.")
@option("--no-browser", is_flag=True, help="Only print the address.")
@shared.drop_and_keep
@reads_table
def explore(
    file: str | None,
    target: str | None,
    port: int,
    no_browser: bool,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    options: ReadOptions,
) -> None:
    """Build trees and clusterings in a page that only this machine can open.

    FILE is a table to start with.
    """
    from cartwheel.explorer.server import Server
    from cartwheel.explorer.sources import Start

    server = Server(None if file is None else Start(file, options, target, drop, keep), port)
    print(server.address, flush=True)
    note("The explorer is running at that address. Press Ctrl+C to stop it.")
    server.run(opens_browser=not no_browser)
