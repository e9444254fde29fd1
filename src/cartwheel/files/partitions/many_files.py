"""The partitions of a folder or a pattern, and their rows as one table."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace

from cartwheel.files.atomic import PathLike
from cartwheel.files.partitions.agreement import Agreement, style_of
from cartwheel.files.partitions.file_partition import FilePartition, FirstFile
from cartwheel.files.partitions.listing import folder_values, table_files
from cartwheel.files.reading.batches import file_cells
from cartwheel.files.reading.cells import LINES_PER_FILE, Cells, Origin
from cartwheel.files.reading.formats import parquet
from cartwheel.notes import Note


def whole_files(table: Origin, expected: Collection[str] = ()) -> list[FilePartition]:
    """A partition for each file of a folder or a pattern, or for one file."""
    path, options = table.path, table.options
    files = table_files(path) or {os.path.basename(path): os.path.abspath(os.path.expanduser(path))}
    name, file = next(iter(files.items()))
    first = next(file_cells(Origin(file, options, label=name), expected, streaming=True))
    if first.header is None:
        options = replace(options, header=False)
    named = [index for index in range(first.table.width) if not first.is_unnamed(index)]
    first = first.pick(range(max([*named, *first.used_indices()], default=first.table.width - 1) + 1))
    first_file = FirstFile(name, first.table.columns, first.header, first.origin.form == parquet.FORM)
    return [
        FilePartition(file, name, number, options, table.training, first_file, values)
        for number, ((name, file), values) in enumerate(zip(files.items(), folder_values(list(files)), strict=True))
    ]


class ManyFiles:
    """One `Origin` for the rows of all the files, whose messages still name the file and the line."""

    def __init__(self, path: PathLike, partitions: list[FilePartition]) -> None:
        names = tuple({partition.number: partition.name for partition in partitions}.values())
        self.origin = Origin(path, partitions[0].options, partitions[0].training, files=names)
        self._noted: set[Note | tuple[str, ...]] = set()

    def adopt(self, partition: FilePartition, cells: Cells) -> Cells:
        origin = self.origin
        if not origin.form:
            origin.form, origin.separator = cells.origin.form, cells.origin.separator
            origin.pandas = cells.origin.pandas
        self.note(partition.name, cells.origin.notes)
        return replace(cells, origin=origin, lines=cells.lines + partition.number * LINES_PER_FILE)

    def note(self, name: str, notes: list[Note]) -> None:
        """Add one file's notes to the table's. Files tend to be alike, so only the first on each topic is kept."""
        for note in notes:
            if (topic := note.topic or note) not in self._noted:
                self._noted.add(topic)
                self.origin.note(replace(note, fact=f"{name}: {note.fact}") if len(self.origin.files) > 1 else note)


def folder_batches(origin: Origin, expected: Collection[str], streaming: bool) -> Iterator[Cells]:
    table = ManyFiles(origin.path, partitions := whole_files(origin, expected))
    agreement = Agreement()
    for partition in partitions:
        for cells in partition.batches() if streaming else [partition.cells_without_totals()]:
            if len(partitions) > 1:
                agreement.add(style_of(cells, expected))
            yield table.adopt(partition, cells)
