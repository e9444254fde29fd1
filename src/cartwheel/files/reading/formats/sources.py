"""A path or standard input, opened, unzipped and decoded."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from cartwheel.errors import CartwheelError
from cartwheel.files.atomic import PathLike
from cartwheel.files.reading.cells import Origin

BLOCK_BYTES = 1 << 23
MOST_LINE_BYTES = 1 << 26
_CHUNK_BYTES = 1 << 16  # small enough to be decoded within the processor's cache


@contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """A binary stream that can `peek`. What goes wrong with it in the block becomes a clear error."""
    with ExitStack() as stack:
        try:
            if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
                raise CartwheelError("Nothing is piped to standard input. Give a file, or pipe one in.")
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(os.path.expanduser(path), "rb"))
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(io.BytesIO(stream.read()))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = io.BufferedReader(stack.enter_context(gzip.GzipFile(fileobj=stream)))
            yield stream
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise CartwheelError(f"Cannot read {'standard input' if path == '-' else path}: {cause}.") from error


def disk_path(stream: Any) -> str | None:
    """The stream's path, if a library can open the same bytes there for itself."""
    plain = isinstance(getattr(stream, "raw", None), io.FileIO) and stream is not getattr(sys.stdin, "buffer", None)
    return os.path.abspath(stream.name) if plain and os.path.isfile(stream.name) else None


def text_blocks(stream: IO[bytes], origin: Origin, line: int = 1) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole records as UTF-8 with \\n for a line end, each with the number of its first line."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(origin.options.encoding)(), translate=True)
    chunks, size, blank_size, finished = [b""], 0, 0, False
    while not finished:
        raw = stream.read(min(_CHUNK_BYTES, BLOCK_BYTES))
        size, finished = size + len(raw), not raw
        try:
            chunks.append(decoder.decode(raw, finished).encode())
        except UnicodeError as error:
            raise _undecodable(error, line + b"".join(chunks).count(b"\n"), origin) from None
        if size < BLOCK_BYTES and not finished:
            continue
        # Joined up to a line end, the block seldom needs to be copied again.
        last, line_end, rest = (chunks.pop(), b"", b"") if finished else chunks.pop().rpartition(b"\n")
        text = b"".join([*chunks, last, line_end])
        text = text.removeprefix(codecs.BOM_UTF8) if line == 1 else text
        if (index := text.find(b"\0")) >= 0:
            raise origin.error(
                line + text.count(b"\n", 0, index),
                "there is a NUL byte, so this is not a text table. If it is UTF-16, give --encoding utf-16.",
            )
        end = len(text) if finished else last_record_end(text)
        block, chunks, size = text[:end], [text[end:], rest], 0
        blank_size = blank_size + len(block) if block.isspace() else 0
        if blank_size > MOST_LINE_BYTES:
            raise origin.error(line, f"the blank lines here run past the limit of {MOST_LINE_BYTES >> 20} MB.")
        if block:
            yield line, block if block.endswith(b"\n") else block + b"\n"
            line += count_of("\n", block)
        if len(text) - end > MOST_LINE_BYTES:
            raise origin.error(line, f"the line is longer than the limit of {MOST_LINE_BYTES >> 20} MB.")


def last_record_end(text: bytes) -> int:
    """The last line end outside quotes. After a stray quote, as in 5" disk, any line end is the best there is."""
    last = end = text.rfind(b"\n") + 1
    quotes = count_of('"', text) - text.count(b'"', end)
    while quotes % 2 and last - end < BLOCK_BYTES // 8:
        previous = text.rfind(b"\n", 0, end - 1) + 1
        quotes -= text.count(b'"', previous, end)
        end = previous
    return last if quotes % 2 else end


def count_of(character: str, text: bytes) -> int:
    """`bytes.count`, which NumPy does several times faster."""
    if character.encode() not in text:
        return 0
    codes, step = np.frombuffer(text, np.uint8), 4 * _CHUNK_BYTES
    return sum(int(np.count_nonzero(codes[at : at + step] == ord(character))) for at in range(0, len(codes), step))


def _undecodable(error: UnicodeError, line: int, origin: Origin) -> CartwheelError:
    encoding = origin.options.encoding
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].decode(encoding, "ignore").count("\n")
    return origin.error(
        line,
        f"the bytes are not {encoding.upper()} text. "
        "Name the file's encoding with --encoding, for example cp1252, gbk or utf-16.",
    )
