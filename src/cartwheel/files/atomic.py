"""Files are written whole or not at all, and never over an input."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from cartwheel.errors import CartwheelError
from cartwheel.files.partitions.listing import table_files
from cartwheel.files.signals import unwinding_on_termination

PathLike = str | os.PathLike[str]


def full_path(path: PathLike) -> Path:
    """The absolute path, with links followed and `~` expanded, which Python and Windows' shells leave as it is."""
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft path with the same extension, which is renamed to `path` if the block succeeds."""
    with _writing(path):
        if (device := Path(os.path.expanduser(path))).is_char_device() or device.is_fifo():
            yield device  # /dev/stdout and its like can be written to, but must not be replaced
            return
        if (target := full_path(path)).is_dir():
            raise CartwheelError(f"Cannot write {os.fspath(path)}: it is a folder. Name a file.")
        draft = _hidden_beside(target, Path(path).suffix)
        try:
            draft.touch(exist_ok=False)
            if target.is_file():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.chmod(stat.S_IWRITE)  # Windows does not delete a read-only file
            with suppress(OSError):
                draft.unlink()


@contextmanager
def new_folder(path: PathLike) -> Iterator[Path]:
    """A draft folder, which becomes `path` if the block succeeds. Files that are there already are never replaced."""
    with _writing(path):
        if (target := full_path(path)).exists() and any(target.iterdir()):
            raise CartwheelError(f"{os.fspath(path)} has files in it. Choose a new or empty folder.")
        draft = _hidden_beside(target)
        try:
            draft.mkdir()
            yield draft
            with suppress(FileNotFoundError):
                target.rmdir()  # Windows renames nothing onto a folder, even an empty one
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft = draft.rename(_hidden_beside(target))  # out of reach of workers that are still writing
            shutil.rmtree(draft, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def refuse_overwriting(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Stop a command, before it does any work, from writing to a file that it reads.

    An input may be a folder or a pattern. `-` stands for the file that standard input or output is redirected to.
    """
    if output is None or not (written := _regular_file_status(output, sys.stdout)):
        return
    for file in (file for path in inputs if path for file in _files_of(path)):
        if (read := _regular_file_status(file, sys.stdin)) and os.path.samestat(read, written):
            name = "The file that standard output goes to" if output == "-" else os.fspath(output)
            raise CartwheelError(f"{name} is an input of this command. Choose another output file.")


def _files_of(path: PathLike) -> list[PathLike]:
    try:
        return list((table_files(path) or {}).values()) or [path]
    except CartwheelError:  # a folder or pattern with no tables, which the reader will report
        return []


def _regular_file_status(path: PathLike, standard_stream: IO[Any] | None) -> os.stat_result | None:
    with suppress(OSError, ValueError):  # no such file, or a stream with no descriptor
        status = os.fstat(standard_stream.fileno()) if path == "-" and standard_stream else full_path(path).stat()
        return status if stat.S_ISREG(status.st_mode) else None
    return None


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    """Name `path` in any error of the system's, and let drafts be removed if the process is terminated."""
    try:
        with unwinding_on_termination():
            yield
    except BrokenPipeError:
        raise  # a reader that has seen enough is no mistake
    except OSError as error:
        raise CartwheelError(f"Cannot write {os.fspath(path)}: {error.strerror or error}.") from error


def _hidden_beside(target: Path, suffix: str = "") -> Path:
    return target.with_name(f".{secrets.token_hex(6)}{suffix}")
