"""What a user is told about a table or a fit. Code tells notes apart by their type, and never by their words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str

    def __str__(self) -> str:
        return self.text


class Guess(Note):
    """A choice that the data did not prove, and that changes the result if it is wrong. Python warns of it."""
