"""What a reader has found in a file, and the checks on its variables and arcs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

from _exact_core.errors import ExactError, FormatError, ModelError, Problems
from _exact_core.formats.model import ImpossibleRow, NormalNode
from _exact_core.formats.sources import Source
from _exact_core.formats.tokens import Words
from _exact_core.graphs import topological_order
from _exact_core.names import Name, suggest
from _exact_core.rows import Adjustment

MAX_PROBLEMS = 1000

# For each variable, its observed state or a likelihood.
SavedEvidence: TypeAlias = dict[Name, Name | dict[Name, Fraction]]
# The numbers of one distribution as they are written, and their line.
DraftRow: TypeAlias = tuple[tuple[str, ...], int]


@dataclass
class DraftTable:
    """A conditional distribution as it is written, in one of the forms that the formats have."""

    child: Name
    parents: tuple[Name, ...]
    line: int
    # All the numbers in one list, with the last parent fastest. JavaBayes may give several lists.
    flat: list[Words] = field(default_factory=list)
    child_slowest: bool = False
    # What suggests that the first parent is fastest instead, as aGrUM has it.
    agrum_sign: str | None = None
    # Rows that are labelled with their parents' states, and one for all the rows not given.
    labelled: list[tuple[Sequence[Name], DraftRow]] = field(default_factory=list)
    default: DraftRow | None = None
    # For a deterministic variable, its state in each row.
    outcomes: Words | None = None
    # For a noisy-max gate, the two lists that `gates.noisy_max_causes` explains.
    parameters: Words | None = None
    strengths: Words | None = None


@dataclass
class Draft:
    """A network as it is written in `source`. Only discrete variables have `states`."""

    source: Source
    name: str = ""
    noun: str = "table"  # what the format calls a conditional
    states: dict[Name, tuple[Name, ...]] = field(default_factory=dict)
    lines: dict[Name, int] = field(default_factory=dict)  # where each variable is declared
    tables: list[DraftTable] = field(default_factory=list)
    normal_nodes: list[NormalNode] = field(default_factory=list)
    impossible_rows: list[ImpossibleRow] = field(default_factory=list)
    evidence: SavedEvidence = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    adjustments: list[Adjustment | None] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    # An oddity that is harmless in a sound network, and otherwise the likely cause of its faults.
    suspicion: FormatError | None = None

    def report(self, fault: ExactError | str, line: int) -> None:
        """Record a problem, and give up once there are more than anyone would read."""
        place = self.source.place(line)
        self.problems.add(ModelError(fault) if isinstance(fault, str) else fault, place)
        if len(self.problems.found) >= MAX_PROBLEMS:
            self.problems.add(ModelError(f"The check stops at {MAX_PROBLEMS:,} problems."), place)
            self.problems.raise_if_any()

    def checking(self, line: int) -> AbstractContextManager[None]:
        """Record the problem that a block raises, and go on after the block."""
        return self.problems.at(self.source.place(line))

    def hint(self, name: Name, known: Iterable[Name]) -> str:
        """Suggest names for the first few problems only, since it takes a pass over all names."""
        return f" {suggest(name, list(known))}" if len(self.problems.found) < 20 else ""

    def declare(self, name: Name, states: Sequence[Name] | None, line: int) -> bool:
        """Add a variable, which is continuous if `states` is None. Tell whether it is sound."""
        self.source.check_decoded([name, *(states or ())], line)
        faults = [f"has the state {state!r} twice" for state in repeated(states or ())]
        if name in self.lines:
            faults.append(f"is declared twice, first on line {self.lines[name]}")
        elif states is not None:
            self.states[name] = tuple(states)
            faults += [] if states else ["has no states"]
        self.lines.setdefault(name, line)
        for fault in faults:
            self.report(f"The variable {name!r} {fault}.", line)
        return not faults

    def add_table(self, child: Name, parents: Iterable[Name], line: int) -> DraftTable:
        """Start the table of `child`, and return it to be filled in."""
        self.tables.append(DraftTable(child, tuple(parents), line))
        return self.tables[-1]

    def checked_tables(self, may_be_empty: bool = False) -> list[DraftTable]:
        """Check the graph, and list the tables that can be read, in the order of the variables."""
        self.source.check_decoded([self.name], 1)
        if not (self.lines or may_be_empty):
            self.report(FormatError("The file declares no variables."), 1)
        tables: dict[Name, DraftTable] = {}
        for table in self.tables:
            child, line = table.child, table.line
            if (first := tables.setdefault(child, table)) is not table:
                message = f"{child!r} has two {self.noun}s; the first is on line {first.line}."
                self.report(message, line)
            self.check_declared((child, *table.parents), line)
            for parent in repeated(table.parents):
                self.report(f"{child!r} has the parent {parent!r} twice.", line)
        for name, line in self.lines.items():
            if name not in tables:
                self.report(f"The variable {name!r} has no {self.noun}.", line)
        with self.problems.at(None):
            parents = {child: table.parents for child, table in tables.items()}
            topological_order(parents, lambda child: self.source.place(tables[child].line))
        sound = {name for name in self.lines if self.states.get(name) != ()}
        families = {name: {name, *parents[name]} for name in self.lines if name in tables}
        return [tables[v] for v, own in families.items() if len(own & sound) > len(parents[v])]

    def check_declared(self, names: Iterable[Name], line: int) -> None:
        """Report each of `names` that is not a variable."""
        for name in names:
            if name not in self.lines:
                hint = self.hint(name, self.lines)
                self.report(f"{name!r} is not a declared variable.{hint}", line)


def repeated(names: Collection[Name]) -> list[Name]:
    """List the names that occur more than once."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]
