"""The kinds of note that a caller may treat differently. Any other note is a plain string."""


class Guess(str):
    """A choice that the file did not prove, and that changes values if it is wrong. `read_table` warns of it."""


class RowsLeftOut(Guess):
    """Rows that were taken for totals or footnotes."""
