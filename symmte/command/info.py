"""What `symmte info` says of a network."""

from __future__ import annotations

from _exact_core.subcommands import Description, listed
from symmte.algebra import trees
from symmte.algebra.expressions import walk
from symmte.algebra.variables import Continuous, Discrete
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.network import Network


def describe(network: Network) -> Description:
    """List each variable with its values, its parents and the size of its conditional."""
    conditionals = network._conditionals.values()
    rows: list[tuple[object, ...]] = [("variable", "values", "parents", "size")]
    entries: list[dict[str, object]] = []
    for conditional in conditionals:
        variable, size = conditional.variable, _size(conditional)
        parents = [parent.name for parent in conditional.parents]
        values, entry = _values(conditional)
        entries.append({"name": variable.name, **entry, "parents": parents, "size": size})
        rows.append((variable.name, values, listed(parents), size))
    discrete = sum(isinstance(each.variable, Discrete) for each in conditionals)
    arcs = sum(len(each.parents) for each in conditionals)
    summary = f"{discrete} discrete, {len(network) - discrete} continuous, {arcs} arcs"
    cost = None
    if any(each.fault for each in conditionals):
        summary += "\nIt is no distribution, so it answers no query. `symmte check` says why."
    elif not any(each.is_sloped for each in conditionals):
        cost = network.plan().cost
        summary += f"\nAll marginals without evidence take {cost:,} table entries."
    return Description(summary, rows, {"variables": entries, "cost": cost})


def _values(conditional: Conditional) -> tuple[str, dict[str, object]]:
    """Describe the values of a variable for the table, and for JSON."""
    variable = conditional.variable
    if isinstance(variable, Discrete):
        return listed(variable.states), {"states": variable.states}
    assert isinstance(variable, Continuous)
    ends = [str(end) for end in variable.span]
    if isinstance(conditional, Deterministic):
        function = str(conditional.expression)
        return f"= {function}", {"range": ends, "function": function}
    return f"[{listed(ends)}]", {"range": ends}


def _size(conditional: Conditional) -> int:
    if isinstance(conditional, ConditionalTable):
        return conditional.numerators.size
    if isinstance(conditional, Deterministic):
        return sum(isinstance(part, str) for part in walk(conditional.expression))
    return trees.size(conditional.tree)
