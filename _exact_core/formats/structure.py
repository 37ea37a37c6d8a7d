"""The checks on the variables and arcs of a draft, which come before any number is read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from _exact_core.errors import FormatError, ModelError
from _exact_core.files import check_decoded
from _exact_core.formats.drafts import Draft, DraftTable, DraftVariable
from _exact_core.graphs import topological_order
from _exact_core.names import Name, suggest


def checked_structure(draft: Draft) -> tuple[dict[Name, DraftVariable], dict[Name, DraftTable]]:
    """Return the variables and the tables by name. What is wrong goes to `draft.problems`."""
    check_decoded([draft.name], draft.place(1))
    variables = _variables_by_name(draft)
    tables = _tables_by_child(draft, variables)
    with draft.problems.at(None):
        parents = {child: table.parents for child, table in tables.items()}
        topological_order(parents, lambda child: draft.place(tables[child].line))
    return variables, tables


def repeated(names: Sequence[Hashable]) -> list[Hashable]:
    """List the names that occur more than once."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


def _variables_by_name(draft: Draft) -> dict[Name, DraftVariable]:
    variables: dict[Name, DraftVariable] = {}
    for variable in draft.variables:
        name, states, line, continuous = variable
        check_decoded([name, *states], draft.place(line))
        if (first := variables.setdefault(name, variable)) is not variable:
            message = f"The variable {name!r} is declared twice, first on line {first.line}."
            draft.report(ModelError(message), line)
        if not states and not continuous:
            draft.report(ModelError(f"The variable {name!r} has no states."), line)
        for state in repeated(states):
            draft.report(ModelError(f"The variable {name!r} has the state {state!r} twice."), line)
    if not variables:
        draft.report(FormatError("The file declares no variables."), 1)
    return variables


def _tables_by_child(draft: Draft, variables: dict[Name, DraftVariable]) -> dict[Name, DraftTable]:
    tables: dict[Name, DraftTable] = {}
    for table in draft.tables:
        child, line = table.child, table.line
        if (first := tables.setdefault(child, table)) is not table:
            message = f"{child!r} has two tables; the first is on line {first.line}."
            draft.report(ModelError(message), line)
        for name in (child, *table.parents):
            if name not in variables:
                message = f"{name!r} is not a declared variable.{hint(draft, name, variables)}"
                draft.report(ModelError(message), line)
        for parent in repeated(table.parents):
            draft.report(ModelError(f"{child!r} has the parent {parent!r} twice."), line)
    for name, variable in variables.items():
        if name not in tables:
            draft.report(ModelError(f"The variable {name!r} has no table."), variable.line)
    return tables


def hint(draft: Draft, name: Name, known: Iterable[Name]) -> str:
    """Suggest names for the first few problems only, since it takes a pass over all names."""
    return f" {suggest(name, list(known))}" if len(draft.problems.found) < 20 else ""
