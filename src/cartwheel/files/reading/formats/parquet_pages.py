"""Checking a Parquet file's page headers against its footer.

polars allocates whatever a page header asks for, so one damaged count ends the process, and it has no call that
checks them. Field numbers are those of parquet.thrift in the format's specification.
"""

import mmap
import zlib
from contextlib import ExitStack
from typing import Any

from cartwheel.files.reading.formats.parquet import damaged

_DICTIONARY_PAGE = 2
_BYTES_PER_VALUE = {0: 1, 1: 4, 2: 8, 4: 4, 5: 8}  # by physical type; strings and the rest take 16

Struct = dict[int, Any]  # by field number


def row_group_sizes(source: str | bytes, name: str) -> list[int]:
    """About how many bytes each row group takes once decoded. A file whose counts disagree is refused."""
    try:
        with ExitStack() as stack:
            content: Any = source
            if isinstance(source, str):
                file = stack.enter_context(open(source, "rb"))
                content = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            footer = _Thrift(content, len(content) - 8 - int.from_bytes(content[-8:-4], "little")).struct()
            groups = [(group[3], [chunk[3] for chunk in group[1]]) for group in footer[4]]
            return [sum(_chunk_size(content, chunk, row_count) for chunk in chunks) for row_count, chunks in groups]
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise damaged(name) from error


def _chunk_size(content: bytes, chunk: Struct, row_count: int) -> int:
    """The decoded bytes of one column of a row group. `chunk` is its ColumnMetaData."""
    value_count, data_offset, dictionary_offset = chunk[5], chunk[9], chunk.get(11)
    reader = _Thrift(content, min(filter(None, [data_offset, dictionary_offset]), default=0))  # 0 stands for none
    size, seen = 0, 0
    while seen < value_count:
        page = reader.struct()
        kind, unpacked, body, checksum = page[1], page[2], reader.skip(page[3]), page.get(4)
        count = (page.get(5) or page.get(7) or page[8])[1]  # of a data, dictionary or version 2 page
        if min(count, unpacked) < 0 or (checksum is not None and checksum % 2**32 != zlib.crc32(content[body])):
            raise ValueError("a page has a negative count or a wrong checksum")
        size += unpacked + count * _BYTES_PER_VALUE.get(chunk[1], 16)
        seen += 0 if kind == _DICTIONARY_PAGE else count
    if not 0 <= row_count <= value_count == seen:
        raise ValueError("the pages do not hold the values that the footer counts")
    return size


class _Thrift:
    """A reader of Thrift's compact protocol, which skips strings and doubles."""

    def __init__(self, content: bytes, offset: int) -> None:
        self.content, self.offset = content, offset

    def struct(self) -> Struct:
        fields, number = {}, 0
        while header := self._byte():
            number = number + (header >> 4) if header >> 4 else self._value(4)
            fields[number] = header & 15 == 1 if header & 15 in (1, 2) else self._value(header & 15)
        return fields

    def skip(self, length: int) -> slice:
        if length < 0:
            raise ValueError("a length is negative")
        self.offset += length
        return slice(self.offset - length, self.offset)

    def _value(self, kind: int) -> Any:
        match kind:
            case 1 | 2 | 3:
                return self._byte()
            case 4 | 5 | 6:
                zigzag = self._varint()
                return (zigzag >> 1) ^ -(zigzag & 1)
            case 7 | 8:
                return self.skip(8 if kind == 7 else self._varint())
            case 9 | 10:
                length, item_kind = divmod(self._byte(), 16)
                if (length := self._varint() if length == 15 else length) > len(self.content):
                    raise ValueError("a list is longer than the file")
                return [self._value(item_kind) for _ in range(length)]
            case 12:
                return self.struct()
        raise ValueError("a field has a type that Parquet does not use")

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._byte()) & 127) << shift
            if byte < 128:
                return value
        raise ValueError("a number is too long")

    def _byte(self) -> int:
        self.offset += 1
        return self.content[self.offset - 1]
