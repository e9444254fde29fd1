"""The only files that the explorer reads: the one it was started with, the examples, and uploads.

A page names a file by an id from here, and never by a path.
"""

import os
import re
import secrets
import shutil
from collections.abc import AsyncIterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cartwheel.errors import CartwheelError
from cartwheel.files.read_options import SEPARATORS, ReadOptions

MOST_UPLOAD_BYTES = 1_000_000_000
EXAMPLES = {
    "concrete.csv": "Predict a number: the strength of 1,030 concrete mixes",
    "penguins.csv": "Predict a class, or find clusters: 344 penguins of three species",
}
_EXAMPLE_FOLDER = Path(__file__).parents[1] / "examples"


class TooLargeError(CartwheelError):
    pass


@dataclass(frozen=True)
class Start:
    """The file that the explorer was started with, and its command-line options."""

    file: str
    options: ReadOptions = ReadOptions()  # noqa: RUF009  (it is frozen)
    target: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.path.is_file():
            cause = "there is no such file" if self.file != "-" and not self.path.exists() else "it is not a file"
            raise CartwheelError(f"Cannot explore {self.file}: {cause}.")

    @property
    def path(self) -> Path:
        return Path(os.path.expanduser(self.file))

    def as_fields(self) -> dict[str, Any]:
        """The options as the values of the page's fields."""
        options, separators = self.options, {character: name for name, character in SEPARATORS.items()}
        return asdict(options) | {
            "source": "start",
            "name": self.path.name,
            "encoding": "" if options.encoding == "utf-8" else options.encoding,
            "separator": separators.get(options.separator or "", options.separator),
            "header": {None: None, True: "names", False: "data"}[options.header],
            "target": self.target,
            "drop": self.drop,
            "keep": self.keep,
        }


def upload_limit() -> str:
    return (
        f"An upload may be up to {MOST_UPLOAD_BYTES / 1e6:,g} MB, and this file is larger. "
        "Open it with: cartwheel explore FILE"
    )


class Sources:
    def __init__(self, start: Start | None) -> None:
        self._paths = {name: _EXAMPLE_FOLDER / name for name in EXAMPLES}
        if start is not None:
            self._paths["start"] = start.path

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="cartwheel-", ignore_cleanup_errors=True)

    def path(self, source: str) -> Path:
        if source not in self._paths:
            raise CartwheelError("The explorer does not have that file. Open it again.")
        return self._paths[source]

    def new_path(self, name: str) -> Path:
        """A path in a new folder, which only this user can open, and whose name can serve as an id."""
        name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", name).encode()[-200:].decode(errors="ignore").strip(". ")
        (folder := Path(self._folder.name, secrets.token_hex(12))).mkdir()
        return folder / (name or "table")

    async def receive(self, name: str, size: int, chunks: AsyncIterable[bytes]) -> str:
        """Keep an upload, and return its id. `size` is only what the sender claims."""
        if size > MOST_UPLOAD_BYTES:
            raise TooLargeError(upload_limit())
        path = self.new_path(name)
        try:
            with path.open("wb") as stream:
                async for chunk in chunks:
                    if stream.tell() + len(chunk) > MOST_UPLOAD_BYTES:
                        raise TooLargeError(upload_limit())
                    stream.write(chunk)
            self._paths[path.parent.name] = path
        except OSError as error:
            raise CartwheelError(f"Cannot keep a copy of {path.name}: {error.strerror}.") from error
        finally:
            if path.parent.name not in self._paths:
                shutil.rmtree(path.parent)
        return path.parent.name

    def close(self) -> None:
        self._folder.cleanup()
