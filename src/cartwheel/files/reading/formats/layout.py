"""Where the table starts among a file's first rows, and whether it has a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from cartwheel.data.limits import MOST_COLUMNS, refuse_past
from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Origin
from cartwheel.files.reading.names import folded, quoted
from cartwheel.files.reading.types.numbers import GAPS
from cartwheel.notes import Guess, Note, Remedy

SAMPLE_ROWS = 120
_BODY_ROWS = 40
_VALUE = re.compile(r"(?i)[-+−(]?[$€£¥]?[.,]?\d[-\d.,:/'+ ]*(e[-+]?\d+|t[-\d:.+]+z?)? ?[%)€]?|true|false|-?inf")


@dataclass(frozen=True)
class Record:
    """One of a file's first rows, split into cells."""

    line: int
    cells: list[str]
    written: str = ""  # its line, if the table's commas have no space after them

    @property
    def is_prose(self) -> bool:
        return ", " in self.written

    @property
    def is_filled(self) -> bool:
        return any(map(str.strip, self.cells))

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

    def padded(self, width: int) -> list[str]:
        return (self.cells + [""] * width)[:width]

    def cell(self, index: int) -> str:
        return self.cells[index].strip() if index < len(self.cells) else ""


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a boolean, and so not like a name."""
    return _VALUE.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def find_start(records: Sequence[Record], origin: Origin, expected: Collection[str]) -> tuple[Record, bool]:
    """The table's first record, and whether it is a header. `expected` are the names that a model wants."""
    rows = [record for record in records if record.is_filled]
    if not rows:
        raise CartwheelError(f"{origin.name} is empty.")
    refuse_past(MOST_COLUMNS, len(rows[0].cells), origin.name, "columns")
    wanted = set(map(folded, expected))
    start = 0 if origin.options.skip_rows is not None else _count_titles(rows, origin, wanted)
    if start:
        first_title = quoted(rows[0].filled[0])
        fact = f"Skipped what stands above {origin.at(rows[start].line)} as a title, from {first_title} on."
        # Lone words and comments cannot be rows of the table, but a line of several cells might be one.
        is_certain = all(len(row.filled) == 1 or row.filled[0].startswith("#") for row in rows[:start])
        origin.note((Note if is_certain else Guess)(fact, Remedy("skip-rows"), ("title",)))
    first = rows[start]
    has_header = origin.options.header
    if has_header is None:
        has_header = _is_header(first, rows[start + 1 :], wanted)
    if has_header is None:
        raise origin.error(first.line, "this could be column names or data. Say which, with --header or --no-header.")
    return first, has_header


def column_names(header: Record | None, width: int, origin: Origin) -> list[str]:
    """Names without the spaces around them. An unnamed column is called x0, x1, ... after its index."""
    refuse_past(MOST_COLUMNS, width, origin.name, "columns")
    if header is None:
        origin.note(
            Note("There is no header, so the columns are called x0, x1, ...", Remedy("header", "overrides this"))
        )
        return [f"x{index}" for index in range(width)]
    names = [unicodedata.normalize("NFC", re.sub(r"\s*\n\s*", " ", name.strip())) for name in header.padded(width)]
    taken = Counter(filter(None, names))
    for name, count in taken.most_common(1):
        if count > 1:
            raise origin.error(
                header.line,
                f"{count} columns have the duplicate name {quoted(name)}. Rename them, or if this is not the header, "
                "give --no-header or --skip-rows.",
            )
    for index, name in enumerate(names):
        if not name:
            names[index] = f"x{index}"
            while names[index] in taken:
                names[index] += "_"
    return names


def _count_titles(rows: Sequence[Record], origin: Origin, wanted: set[str]) -> int:
    """The number of rows above the table: comments or rows of few words, above one that starts it better."""
    tail = rows[len(rows) // 2 :]
    width = max(len(row.filled) for row in tail)
    fields = Counter(len(row.cells) for row in tail).most_common(1)[0][0]
    start, all_lone = 0, True
    for index, (row, following) in enumerate(pairwise(rows)):
        words, next_words = row.filled, following.filled
        if wanted and wanted <= set(map(folded, words)):
            return index
        misfits = len(row.cells) != fields
        set_apart = following.line > row.line + 1
        comment = words[0].startswith("#") and (misfits or len(words) == 1)
        remark = comment or row.is_prose or words[0].startswith("# ")
        lone = len(words) == 1 and not is_value(words[0]) and (width > 2 or (width == 2 and bool(row.cell(0))))
        sparse = len(words) <= max(2, width // 2) and not all(map(is_value, words))
        if not (remark or lone or sparse or misfits):
            break
        all_lone = all_lone and (lone or comment) and not is_value(row.cell(0))
        if len(next_words) <= width // 2 or (next_words[0].startswith("#") and len(following.cells) != fields):
            continue  # more of the title

        names, values = _votes(following, rows[index + 2 :])
        is_wider, is_wordy = len(next_words) > len(words), not any(map(is_value, next_words))
        if names > values:
            starts = set_apart or ((remark or is_wider or misfits) and len(next_words) >= width - 1)
        elif all_lone and width > 1:
            # Above two columns of bare numbers, a lone word may be the name of one column with decimal commas.
            starts = set_apart or comment or width > 2 or origin.separator != "," or (is_wordy and misfits)
        else:
            starts = set_apart and is_wider and is_wordy and bool(row.cell(0))
        if starts and not (start and names <= values):
            start = index + 1
    return start


def _votes(first: Record, body: Sequence[Record]) -> tuple[int, int]:
    """Votes for `first` being a header and being data: its words, and its values, that stand above values.

    Words are counted only until they outnumber the values.
    """

    def has_values(index: int) -> bool:
        column = (row.cell(index) for row in reversed(body[:_BODY_ROWS]))
        below = list(islice((cell for cell in column if cell.lower() not in GAPS), 5))
        return 2 * sum(map(is_value, below)) > len(below)

    indices = [index for index, cell in enumerate(first.cells[:300]) if cell.strip().lower() not in GAPS]
    words = {index for index in indices if not is_value(first.cell(index))}
    values = sum(has_values(index) for index in indices if index not in words)
    return len(list(islice(filter(has_values, sorted(words)), values + 1))), values


def _is_header(first: Record, body: Sequence[Record], wanted: set[str]) -> bool | None:
    """Whether `first` holds column names, or None if it could be names or data."""
    words = first.filled
    if wanted and 2 * len(wanted & set(map(folded, words))) > len(wanted):
        return True
    body = [row for row in body if row.cells != first.cells]
    if not body:
        return not any(map(is_value, words))
    names, values = _votes(first, body)
    if names > values:
        return True
    recurring = sum(
        any(row.cell(index) == cell for row in body)
        for index, cell in enumerate(map(str.strip, first.cells[:300]))
        if cell and not is_value(cell)
    )
    if not values:
        return 2 * recurring < len(words) or len(words) == 1

    # Numbers can be names too: years, wavelengths, or the 0, 1, 2 that pandas writes.
    indices = [index for index in range(len(first.cells)) if is_value(first.cell(index))]
    rising = _is_rising(first, indices) and not recurring
    if names:
        return True if rising or (values == 1 and not recurring) else None
    if not rising or 2 * sum(_is_rising(row, indices) for row in body) > len(body):
        return False
    run = [first.cell(index) for index in indices]
    if all(re.fullmatch(r"(19|20)\d\d", cell) for cell in run):
        return len(run) < len(words) or None
    whole_below = all(row.cell(index).lstrip("-").isdecimal() for row in body for index in indices)
    if run == list(map(str, range(len(run)))) and len(run) > 2 + whole_below:
        return True
    return False if len(run) < 4 and (whole_below or run[0] != "0") else None


def _is_rising(row: Record, indices: Sequence[int]) -> bool:
    """Whether the cells are whole numbers or months that rise evenly."""
    cells = [row.cell(index) for index in indices]
    if len(cells) > 1 and all(re.fullmatch(r"\d{4}-\d\d(-\d\d)?", cell) for cell in cells):
        return len(cells) > 2 and cells == sorted(set(cells))
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {int(second) - int(first) for first, second in pairwise(cells)}
    return len(steps) == 1 and (steps == {1} or (min(steps) > 0 and len(cells) > 3))
