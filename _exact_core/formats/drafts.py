"""What a reader finds in a file, before anything is checked. The table builder takes it on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from _exact_core.errors import ExactError, FormatError, ModelError, Problems
from _exact_core.formats.model import ImpossibleRow, Normal
from _exact_core.formats.tokens import Words
from _exact_core.names import Name

MAX_PROBLEMS = 1000

# For each variable, its observed state or a likelihood.
SavedEvidence: TypeAlias = dict[Name, Name | dict[Name, Fraction]]


class DraftVariable(NamedTuple):
    """A variable as it is declared."""

    name: Name
    states: tuple[Name, ...]
    line: int
    continuous: bool = False


class DraftRow(NamedTuple):
    """The numbers of one distribution, as they are written."""

    numbers: tuple[str, ...]
    line: int


class NoisyMax(NamedTuple):
    """GeNIe's noisy-max gate.

    `parameters` has a distribution of the child for each state of each parent, and then one for
    the leak. `strengths` gives the position of the state that each belongs to, if they are not in
    the order of the states.
    """

    parameters: Words
    strengths: Words | None


@dataclass
class DraftTable:
    """A conditional distribution as it is written, in one of the forms that the formats have."""

    child: Name
    parents: tuple[Name, ...]
    line: int
    # All the numbers in one list, with the last parent fastest. JavaBayes may give several lists.
    flat: list[Words] = field(default_factory=list)
    child_slowest: bool = False
    # Whether the first parent is fastest instead, and what suggests so if the user has not said.
    agrum_order: bool = False
    agrum_sign: str | None = None
    # Rows that are labelled with their parents' states, and one for all the rows not given.
    labelled: list[tuple[Sequence[Name], DraftRow]] = field(default_factory=list)
    default: DraftRow | None = None
    # For a deterministic variable, its state in each row.
    outcomes: Words | None = None
    noisy_max: NoisyMax | None = None
    normals: list[Normal] = field(default_factory=list)


@dataclass
class Draft:
    """What a reader has found in the file called `file`."""

    file: str
    name: str = ""
    variables: list[DraftVariable] = field(default_factory=list)
    tables: list[DraftTable] = field(default_factory=list)
    evidence: SavedEvidence = field(default_factory=dict)
    impossible_rows: list[ImpossibleRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    holds_bounds: bool = False  # whether it is read as one file of an aGrUM pair
    # An oddity that is harmless in a sound network, and otherwise the likely cause of its faults.
    suspicion: FormatError | None = None

    def place(self, line: int) -> str:
        """Name a line for a message."""
        return f"{self.file}:{line}"

    def error(self, message: str, line: int) -> FormatError:
        """Return an error at `line`."""
        return FormatError(message, self.place(line))

    def report(self, error: ExactError, line: int) -> None:
        """Record a problem, and give up once there are more than anyone would read."""
        self.problems.add(error, self.place(line))
        if len(self.problems.found) >= MAX_PROBLEMS:
            message = f"The check stops at {MAX_PROBLEMS:,} problems."
            self.problems.add(ModelError(message, self.place(line)))
            self.problems.raise_if_any()

    def rename(self, names: dict[Name, Name]) -> None:
        """Give some variables new names, in their tables too."""
        self.variables = [v._replace(name=names.get(v.name, v.name)) for v in self.variables]
        for table in self.tables:
            table.child = names.get(table.child, table.child)
            table.parents = tuple(names.get(parent, parent) for parent in table.parents)
