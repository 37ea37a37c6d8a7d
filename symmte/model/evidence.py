"""Evidence as users give it, turned into findings for the engines."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from _exact_core.aliases import EvidenceLike, Name
from _exact_core.errors import QueryError, asking
from _exact_core.evidence import discrete_finding, observed_items
from _exact_core.names import is_truth_value
from symmte.algebra import trees
from symmte.algebra.leaves import ONE_LEAF, UNIT, ZERO_LEAF, Leaf, Monomial
from symmte.algebra.potentials import Potential
from symmte.algebra.trees import Point, Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy, to_exact
from symmte.model.problem import Findings
from symmte.model.validation import refuse_negative
from symmte.model.values import (
    ScopedTree,
    find,
    is_condition,
    is_event,
    parameters_of,
    states_indicator,
    to_indicator,
    to_tree,
    to_value,
)
from symmte.numbers.constants import ZERO, is_symbolic
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.paper import operations

if TYPE_CHECKING:
    from sympy import Basic

# What is known of each variable, by name, or else one sympy condition on any number of them.
Evidence: TypeAlias = "EvidenceLike | Basic"


class Position(int):
    """An unsigned integer in an Elvira evidence file: the position of a state, or else a number."""


@asking()
def read_findings(evidence: Evidence, variables: Mapping[Name, Variable]) -> Findings:
    """Interpret a mapping from variables to what is known of them, or a sympy condition."""
    if is_condition(evidence):
        return _read_condition(evidence, variables)
    if is_truth_value(evidence):
        raise QueryError(
            f"The evidence is just {evidence}, which Python's == and != give at once. Write "
            "Eq(x, 1.5) or Ne(x, 1.5), or a dict such as {x: 1.5}."
        )
    findings = Findings()
    for name, value in observed_items(evidence, variables).items():
        variable = variables[name]
        finding = _finding(variable, value)
        if isinstance(finding, int | Point):
            findings.observed[variable] = finding
        else:
            findings.likelihoods.append(Potential(finding, (variable,)))
        _refuse_other_variables(variable, finding, variables)
    return findings


def _read_condition(condition: Basic, variables: Mapping[Name, Variable]) -> Findings:
    """Read each part of a conjunction as an observed point, or as the indicator of an event."""
    import sympy

    findings, events = Findings(), list[Tree]()
    by_text = {str(name): variable for name, variable in variables.items()}
    for part in sorted(sympy.And.make_args(condition), key=str):
        names = sorted(symbol.name for symbol in part.free_symbols)
        scope = [by_text[name] for name in dict.fromkeys(names) if name in by_text]
        if names and not scope:
            find(names[0], variables)
        point = _point_of(part, scope[0]) if len(scope) == 1 else None
        if point is None:
            events.append(to_tree(part, scope))
        elif (known := findings.observed.setdefault(scope[0], point)) is not point:
            assert isinstance(known, Point)
            events.append(ONE_LEAF if is_zero(known.value - point.value) else ZERO_LEAF)
    # An event need not mention a variable whose value is known, so Eq(x, 1) & (x < 2) is a point.
    points = {
        v: x for v, x in findings.observed.items() if isinstance(x, Point) and not is_symbolic(x[0])
    }
    by_scope: dict[tuple[Variable, ...], Tree] = {}
    for event in events:
        event = trees.observe(event, points, EXACT)
        if isinstance(event, Leaf) and event.terms:
            continue
        used = event.split_names if isinstance(event, Split) else list(variables)[:1]
        key = tuple(variable for name, variable in variables.items() if name in used)
        by_scope[key] = operations.combine(by_scope.get(key, ONE_LEAF), event)
    findings.likelihoods += [Potential(event, scope) for scope, event in by_scope.items()]
    return findings


def _point_of(condition: Basic, variable: Variable) -> Point | None:
    """Return the point that a linear equation in one continuous variable observes."""
    if not (isinstance(variable, Continuous) and getattr(condition, "is_Equality", False)):
        return None
    difference = to_tree(condition.lhs - condition.rhs, [variable])
    linear = Monomial.of(variable.name, 1)
    if not isinstance(difference, Leaf) or difference.terms.keys() - {UNIT} != {linear}:
        return None
    value = -difference.terms.get(UNIT, ZERO) / difference.terms[linear]
    return Point(value, value)


def _finding(variable: Variable, value: object) -> int | Point | Tree:
    """Return a state's position, a point, or the tree of an event or of a likelihood."""
    is_formula = is_sympy(value) and not is_event(value) and _is_function_of(value, variable)
    if is_formula or isinstance(value, ScopedTree | Leaf):
        return _checked_likelihood(variable, to_tree(value, [variable]))
    if isinstance(variable, Discrete):
        return _discrete_finding(variable, value)
    # x > 0 is plainly true if the variable's own symbol is positive, which its range bears out.
    is_settled = is_condition(value) and variable.symbol.is_real
    if is_event(value) or is_settled:
        return _point_of(value, variable) or to_indicator(variable, value)
    return to_value(variable, value)


def _discrete_finding(variable: Discrete, value: object) -> int | Tree:
    if isinstance(value, Position):
        if value >= len(variable.states):
            raise QueryError(f"{variable.name} has no state at position {value}, counting from 0.")
        return int(value)
    if is_sympy(value) and is_event(value):
        return to_indicator(variable, value)
    finding = discrete_finding(value, variable.name, variable.states)
    if isinstance(finding, list):
        leaves = [Leaf.constant(to_exact(number)) for number in finding]
        return _checked_likelihood(variable, trees.split(variable, leaves))
    return states_indicator(variable, finding) if isinstance(finding, set) else finding


def _is_function_of(expr: Basic, variable: Variable) -> bool:
    """A variable's own bare symbol stands for its observed value, and is no likelihood."""
    return not expr.is_Symbol and any(s.name == str(variable.name) for s in expr.free_symbols)


def _refuse_other_variables(
    variable: Variable, finding: int | Point | Tree, variables: Mapping[Name, Variable]
) -> None:
    if not isinstance(finding, int):
        tree = Leaf.constant(finding.value) if isinstance(finding, Point) else finding
        for name in sorted(parameters_of(tree)):
            if name != variable.name and name in variables:
                raise QueryError(f"The evidence on {variable.name} may not mention {name}.")


def _checked_likelihood(variable: Variable, tree: Tree) -> Tree:
    refuse_negative(tree, [variable], {}, f"The likelihood of {variable.name}")
    return tree


def out_of_range(findings: Findings) -> str | None:
    """Describe an observed point that lies outside its variable's range, if there is one."""
    for variable, point in findings.observed.items():
        if isinstance(variable, Continuous) and not trees.in_range(variable, point):
            return f"the value of {variable.name} is outside its range, {variable.span}"
    return None


def jointly(event: Findings, given: Findings) -> Findings:
    """Return the findings that say both things."""
    both = Findings(dict(given.observed), given.likelihoods + event.likelihoods)
    for variable, value in event.observed.items():
        if variable not in both.observed:
            both.observed[variable] = value
        elif isinstance(value, Point):
            raise QueryError(f"{variable.name} is observed, so it has no density.")
        else:
            both.likelihoods.append(Potential(trees.indicator(variable, value), (variable,)))
    return both
