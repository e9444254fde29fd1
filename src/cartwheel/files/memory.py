"""Whether a table will fit in memory, judged before it is read."""

import gzip
import os
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from cartwheel.errors import ON_WORKERS, CartwheelError
from cartwheel.files.atomic import PathLike
from cartwheel.files.pieces.listing import table_files
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.formats.choice import is_parquet

# The peak of reading a table and fitting a model to it.
_BYTES_PER_CELL, _BYTES_PER_ROW = 40, 80
_HEAD_BYTES = 1 << 18
_MOST_PROBED = 16  # files, which then stand for the rest by their size


def refuse_too_large(path: PathLike) -> None:
    """The system would kill the process without a word, and perhaps others with it."""
    files = list((table_files(path) or {"": os.path.expanduser(path)}).values())
    if path == "-" or not all(map(os.path.isfile, files)):
        return
    probed = files[:: -(-len(files) // _MOST_PROBED)]
    with suppress(OSError, EOFError, zlib.error, ZeroDivisionError):  # the reader will say what is wrong
        needed = sum(map(_needed, probed)) * sum(map(os.path.getsize, files)) / sum(map(os.path.getsize, probed))
        if needed > 1 << 26 and needed > (free := free_bytes()):
            raise CartwheelError(
                f"{os.fspath(path)} will not fit in memory: it needs about {needed / 1e9:,.1f} GB, "
                f"and {free / 1e9:,.1f} GB is free.\n{ON_WORKERS}"
            )


def free_bytes() -> float:
    """The least of what the machine, a container's limit and the limit on address space leave."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    limits.append(_figure("/proc/meminfo", "MemAvailable:", limits[-1]) * 1024)
    used = _figure("/proc/self/status", "VmRSS:", 0) * 1024
    for group_limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        limits.append(_figure(group_limit, "", limits[0]) - used)
    if sys.platform != "win32":
        import resource

        if (space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(space - _figure("/proc/self/status", "VmSize:", 0) * 1024)
    return max(0, min(limits))


def _figure(path: str, label: str, otherwise: float) -> float:
    with suppress(OSError):
        if found := re.search(rf"(?m)^{label}\s*(\d+)", Path(path).read_text(errors="replace")):
            return int(found[1])
    return otherwise


def _needed(path: str) -> float:
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
        if is_parquet(head[:8]):
            rows, columns = parquet.shape(path)
            return rows * (columns * _BYTES_PER_CELL + _BYTES_PER_ROW)
        if head.startswith(b"\x1f\x8b"):
            file.seek(0)
            head = gzip.GzipFile(fileobj=file).read(16 * _HEAD_BYTES)
        elif head.startswith(b"PK"):
            return 0  # a sheet has at most a million rows
        rows = head.count(b"\n")
        cells = rows + (max(map(head.count, (b",", b";", b"\t", b"|"))) or len(head.split()) - rows)
        return (len(head) + cells * _BYTES_PER_CELL + rows * _BYTES_PER_ROW) * os.path.getsize(path) / file.tell()
