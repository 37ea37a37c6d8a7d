"""Evidence as users give it, turned into findings for the engines."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

from _exact_core.aliases import EvidenceLike, Name
from _exact_core.errors import QueryError, asking
from _exact_core.evidence import discrete_finding, observed_items
from _exact_core.names import is_truth_value
from symmte.algebra import trees
from symmte.algebra.conditions import truth_tree
from symmte.algebra.expressions import (
    CONDITIONS,
    NEVER,
    Comparison,
    Condition,
    check_names,
    conjuncts,
    is_sloped,
    names_in,
)
from symmte.algebra.leaves import ONE_LEAF, UNIT, Leaf, Monomial
from symmte.algebra.potentials import Potential
from symmte.algebra.regions import Region
from symmte.algebra.trees import Point, Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy, to_exact
from symmte.model.negativity import refuse_negative
from symmte.model.problem import Event, Findings
from symmte.model.values import (
    ScopedTree,
    is_condition,
    is_event,
    parameters_of,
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
Evidence: TypeAlias = "EvidenceLike | Basic | Condition | Findings"

_MAX_TABLE_AXES = 8  # a condition on more variables is broken into a chain


class Position(int):
    """An unsigned integer in an Elvira evidence file: the position of a state, or else a number."""


@asking()
def read_findings(evidence: Evidence, variables: Mapping[Name, Variable]) -> Findings:
    """Interpret a mapping from variables to what is known of them, or a sympy condition."""
    if isinstance(evidence, Findings):  # as the command gathers them from several sources
        return evidence
    is_symbol = getattr(evidence, "is_Symbol", False)  # of a variable with truth values
    if is_symbol or is_condition(evidence) or isinstance(evidence, CONDITIONS):
        return _read_condition(evidence, variables)
    if is_truth_value(evidence):
        raise QueryError(
            f"The evidence is just {evidence}, which Python's == and != give at once. Write "
            "Eq(x, 1.5) or Ne(x, 1.5), or a dict such as {x: 1.5}."
        )
    findings = Findings()
    for name, value in observed_items(evidence, variables).items():
        variable = variables[name]
        symbols = getattr(value, "free_symbols", ())
        if symbols and is_condition(value) and isinstance(variable, Continuous):
            _refuse_other_variables(variable, {symbol.name for symbol in symbols}, variables)
            own = _read_condition(value, {name: variable})
            findings.observed |= own.observed
            findings.likelihoods += own.likelihoods
            continue
        finding = _finding(variable, value)
        if isinstance(finding, int | Point):
            findings.observed[variable] = finding
        else:
            findings.likelihoods.append(Potential(finding, (variable,)))
        if not isinstance(finding, int):
            tree = Leaf.constant(finding.value) if isinstance(finding, Point) else finding
            _refuse_other_variables(variable, parameters_of(tree), variables)
    return findings


def _read_condition(condition: Basic | Condition, variables: Mapping[Name, Variable]) -> Findings:
    """Read each part of a conjunction as an observed point, or as the indicator of an event."""
    findings, events = Findings(), list[Condition]()
    for part in _conjuncts(condition, variables):
        if not isinstance(part, tuple):
            events.append(part)
        elif (known := findings.observed.setdefault(*part)) is not part[1]:
            assert isinstance(known, Point)
            gap = known.value - part[1].value
            if is_symbolic(gap) and not is_zero(gap):
                raise QueryError(f"The evidence gives {part[0].name} a symbol and another value.")
            events += [] if is_zero(gap) else [NEVER]
    # An event need not mention a variable whose value is known, so Eq(x, 1) & (x < 2) is a point.
    points = {
        v: x for v, x in findings.observed.items() if isinstance(x, Point) and not is_symbolic(x[0])
    }
    by_scope: dict[tuple[Variable, ...], Tree] = {}
    for event in events:
        if is_sloped(event) or len(names_in(event)) > _MAX_TABLE_AXES:
            findings.likelihoods.append(Event(event, variables))
            continue
        tree = trees.observe(truth_tree(event, variables), points, EXACT)
        if isinstance(tree, Leaf) and tree.terms:
            continue
        used = sorted(tree.split_names, key=str) if isinstance(tree, Split) else list(variables)[:1]
        key = tuple(variables[name] for name in used)
        by_scope[key] = operations.combine(by_scope.get(key, ONE_LEAF), tree)
    findings.likelihoods += [Potential(tree, scope) for scope, tree in by_scope.items()]
    return findings


def _conjuncts(
    condition: Basic | Condition, variables: Mapping[Name, Variable]
) -> Iterator[Condition | tuple[Variable, Point]]:
    """Yield the parts of a conjunction. An equation in one variable gives it with its value."""
    if isinstance(condition, CONDITIONS):
        check_names(condition, variables)
        for part in conjuncts(condition):
            line = (
                part.difference if isinstance(part, Comparison) and part.relation == "==" else None
            )
            if line and len(line.terms) == len(line.slopes) == 1:
                [(name, slope)] = line.slopes.items()
                yield variables[name], Point(-line.constant / slope, -line.constant / slope)
            else:
                yield part
        return
    import sympy

    from symmte.symbolic.expressions import condition_from_sympy

    for part in sympy.And.make_args(condition):
        symbols = part.free_symbols if part.is_Equality else ()
        scope = [variables[symbol.name] for symbol in symbols if symbol.name in variables]
        if len(scope) == 1 and (point := _point_of(part, scope[0])):
            yield scope[0], point
        else:
            yield from conjuncts(condition_from_sympy(part, variables))


def _point_of(equation: Basic, variable: Variable) -> Point | None:
    """Return the point that a linear equation in one continuous variable observes."""
    if not isinstance(variable, Continuous):
        return None
    difference = to_tree(equation.lhs - equation.rhs, [variable])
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
        return to_indicator(variable, value)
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
    return trees.states_indicator(variable, finding) if isinstance(finding, set) else finding


def _is_function_of(expr: Basic, variable: Variable) -> bool:
    """Tell whether `expr` is a likelihood. A bare symbol stands for a value instead."""
    return not expr.is_Symbol and any(s.name == str(variable.name) for s in expr.free_symbols)


def _refuse_other_variables(variable: Variable, names: set[str], known: Container[Name]) -> None:
    if others := [name for name in names if name != variable.name and name in known]:
        raise QueryError(
            f"The evidence on {variable.name} may not mention {min(others)}. For a condition on "
            "several variables, give it as the evidence itself, and join any others to it with &."
        )


def _checked_likelihood(variable: Variable, tree: Tree) -> Tree:
    refuse_negative(tree, [variable], Region(), f"The likelihood of {variable.name}")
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
