"""Whether a table will fit in memory, judged before it is read."""

import gzip
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from cartwheel.errors import ON_WORKERS, CartwheelError
from cartwheel.files.atomic import PathLike
from cartwheel.files.partitions.listing import table_files
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.formats.choice import is_parquet

# The peak of reading a table and fitting a model to it while its text is kept. Without the text, a third less.
_BYTES_PER_CELL, _BYTES_PER_ROW = 34, 80
_HEAD_BYTES = 1 << 18
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_MOST_PROBED = 16  # files, which then stand for the rest by their size


def refuse_too_large(path: PathLike) -> None:
    """Raise if the table would not fit in memory, where the system would kill the process without a message."""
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
    import psutil

    machine, process = psutil.virtual_memory(), psutil.Process().memory_info()
    # macOS and Windows page other programs out, where Linux may kill one.
    limits = [machine.available if sys.platform == "linux" else machine.total]
    for limit_file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or the word "max"
            limits.append(int(Path(limit_file).read_bytes()) - process.rss)
    if sys.platform != "win32":
        import resource

        if (space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(space - process.vms)
    return max(0, min(limits))


def _needed(path: str) -> float:
    """The bytes that reading one file and fitting a model would take, estimated from its head."""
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
