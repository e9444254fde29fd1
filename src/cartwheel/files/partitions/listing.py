"""The files that a folder or a pattern stands for."""

import glob
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from cartwheel.errors import CartwheelError

_TABLE = re.compile(r"(?i)\.(parquet|parq|pq|(csv|tsv|part)(\.gz)?)$")
_WILD = re.compile(r"[*?[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def table_files(path: str | os.PathLike[str]) -> dict[str, str] | None:
    """Each file's full path, by its name below the folder, in natural order. None unless `path` stands for many."""
    text = os.path.expanduser(path)
    if os.path.isdir(text):
        root, found = text, _tables_in(text)
        advice = "has no .csv, .tsv or .parquet files. For others, give a pattern in quotes, such as 'folder/*.txt'."
    elif (wild := _WILD.search(text)) and not os.path.lexists(text):
        root, advice = os.path.dirname(text[: wild.start()]), "matches no file."
        matched = [match for match in glob.glob(text, recursive=True) if not _is_bookkeeping(match, root)]
        found = [file for match in matched for file in (_tables_in(match) if os.path.isdir(match) else [match])]
    else:
        return None
    files = {os.path.relpath(file, root or "."): os.path.abspath(file) for file in found if not _is_empty(file)}
    if not files:
        raise CartwheelError(f"{os.fspath(path)} {advice}")
    return {name: files[name] for name in sorted(files, key=_natural)}


def folder_values(names: list[str]) -> list[dict[str, Any]]:
    """What each file's folders say of all its rows, as `year=2024/part-0.parquet` does."""
    pairs = [dict(part.split("=", 1) for part in Path(name).parts[:-1] if "=" in part[1:]) for name in names]
    found: list[dict[str, Any]] = [{} for _ in names]
    for key in dict.fromkeys(key for own in pairs for key in own):
        cells = [None if own.get(key, "") in ("", _NO_VALUE) else unquote(own[key]) for own in pairs]
        are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", cell) for cell in cells if cell)
        for values, cell in zip(found, cells, strict=True):
            values[unquote(key)] = int(cell) if cell and are_whole else cell
    return found


def _tables_in(folder: str) -> list[str]:
    inside = glob.glob(os.path.join(glob.escape(folder), "**"), recursive=True)
    return [
        file for file in inside if _TABLE.search(file) and not (os.path.isdir(file) or _is_bookkeeping(file, folder))
    ]


def _is_bookkeeping(file: str, root: str) -> bool:
    """Such as _SUCCESS, _metadata, and what an unfinished job leaves in _temporary."""
    return any(part.startswith("_") and "=" not in part for part in Path(os.path.relpath(file, root or ".")).parts)


def _is_empty(file: str) -> bool:
    return os.path.isfile(file) and not os.path.getsize(file)


def _natural(name: str) -> tuple[list[Any], str]:
    """part-2 comes before part-10."""
    return [int(run) if index % 2 else run for index, run in enumerate(re.split(r"([0-9]+)", name))], name
