"""What a user is told about a table or a fit. Code tells notes apart by their type or topic, never by their words."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    """An option that changes what a note reports."""

    option: str  # as on the command line, without the leading dashes
    effect: str = "sets this"
    value: str = ""  # to give the option, as a literal

    @property
    def flag(self) -> str:
        return f"--{self.option} {self.value}".rstrip()

    @property
    def parameter(self) -> str:
        return f"{self.option.replace('-', '_')}={self.value}"

    def after(self, fact: str, control: str) -> str:
        """The fact and this remedy, where `control` is a front end's name for the option."""
        clause = fact if fact.endswith("...") else fact.removesuffix(".")
        return f"{clause} ({control} {self.effect})."


class HigherLimit(Remedy):
    """A limit to raise."""

    @property
    def flag(self) -> str:
        return f"{self.parameter} (--{self.option})"

    @property
    def parameter(self) -> str:
        return self.option.replace("-", "_")

    def after(self, fact: str, control: str) -> str:
        return f"{fact} Raise {control}."


@dataclass(frozen=True)
class Note:
    """`str` words it for the command line. A report shows the `fact` alone."""

    fact: str  # in whole sentences
    remedy: Remedy | None = None
    topic: tuple[str, ...] = ()  # shared by notes that differ only in their examples, of which one is enough

    def __str__(self) -> str:
        return self.remedy.after(self.fact, self.remedy.flag) if self.remedy else self.fact

    def for_python(self) -> str:
        return self.remedy.after(self.fact, self.remedy.parameter) if self.remedy else self.fact

    def with_labels(self, labels: Mapping[str, str]) -> str:
        """The note for a page that has these labels for options. It omits a remedy that has none."""
        if not self.remedy or self.remedy.option not in labels:
            return self.fact
        return self.remedy.after(self.fact, f"“{labels[self.remedy.option]}” {self.remedy.value}".rstrip())


class Guess(Note):
    """A choice that the data did not prove, and that changes the result if it is wrong. Python warns of it."""


class RowsLeftOut(Guess):
    """Rows that were taken for totals or footnotes."""


KEEP_COLUMN = Remedy("keep", "uses a column anyway")
