"""Files are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cartwheel.errors import CartwheelError
from cartwheel.files.pieces.listing import table_files

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft path with the same extension, which takes the place of `path` if the block succeeds."""
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)  # /dev/stdout and its like can be written to, but must not be replaced
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.is_file():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise CartwheelError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """A draft folder, which becomes `path` if the block succeeds. Files that are there already are never replaced."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}")
    try:
        if target.exists() and any(target.iterdir()):
            raise CartwheelError(f"{os.fspath(path)} has files in it. Choose a new or empty folder.")
        draft.mkdir()
        yield draft
        draft.replace(target)
    except OSError as error:
        raise CartwheelError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def refuse_overwriting(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Stop a command, before it does any work, from writing over a file that it reads."""
    if output is not None and os.path.isfile(output):
        for source in (
            file for path in inputs if path for file in (table_files(path) or {"": os.fspath(path)}).values()
        ):
            if os.path.exists(source) and os.path.samefile(source, output):
                raise CartwheelError(f"{os.fspath(output)} is an input of this command. Choose another output file.")
