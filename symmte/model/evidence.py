"""Evidence as users give it, turned into findings for the engines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from _exact_core.errors import QueryError
from _exact_core.names import Name
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Potential
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy, to_exact
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Findings
from symmte.model.validation import refuse_negative
from symmte.model.values import find, is_event, parameters_of, to_indicator, to_tree, to_value


class Position(int):
    """An unsigned integer in an Elvira evidence file: the position of a state, or else a number."""


def read_findings(evidence: Any, variables: Mapping[Name, Variable]) -> Findings:
    """Interpret a mapping from variables to what is known of them, or a sympy condition."""
    findings = Findings()
    seen: set[Variable] = set()
    for key, value in _items(evidence, variables):
        variable = find(key, variables)
        if variable in seen:
            raise QueryError(f"The evidence gives {variable.name} twice.")
        seen.add(variable)
        finding = _finding(variable, value)
        if isinstance(finding, int | Point):
            findings.observed[variable] = finding
        else:
            findings.likelihoods.append(Potential(finding, (variable,)))
        for name in _symbols_in(finding):
            if name != variable.name and name in variables:
                raise QueryError(f"The evidence on {variable.name} may not mention {name}.")
    return findings


def _items(evidence: Any, variables: Mapping[Name, Variable]) -> Iterator[tuple[Any, Any]]:
    if isinstance(evidence, Mapping) or hasattr(evidence, "items"):  # a pandas row has items too
        yield from evidence.items()
    elif is_sympy(evidence) and is_event(evidence):
        from symmte.symbolic.piecewise import conditions_by_variable

        yield from conditions_by_variable(evidence, variables).items()
    elif evidence is not None:
        raise QueryError(f"Evidence is a dict such as {{'X': 0.3}}, not {evidence!r:.60}.")


def _finding(variable: Variable, value: Any) -> int | Point | Tree:
    if isinstance(variable, Discrete) and isinstance(value, Position):
        if value >= len(variable.states):
            raise QueryError(f"{variable.name} has no state at position {value}, counting from 0.")
        return int(value)
    if isinstance(variable, Discrete) and _looks_like_weights(value):
        raise QueryError(f"Give a likelihood for {variable.name} as a dict of weights by state.")
    if is_event(value):
        return _event(variable, value)
    if isinstance(value, Mapping) and isinstance(variable, Discrete):
        return _checked_likelihood(variable, _weights(variable, value))
    is_formula = is_sympy(value) and not value.is_Symbol and _mentions(value, variable)
    if is_formula or isinstance(value, MixedTree | Leaf):
        return _checked_likelihood(variable, to_tree(value, [variable]))
    return to_value(variable, value)


def _looks_like_weights(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return is_list and any(isinstance(each, float) for each in value)


def _mentions(expr: Any, variable: Variable) -> bool:
    return any(symbol.name == str(variable.name) for symbol in expr.free_symbols)


def _symbols_in(finding: int | Point | Tree) -> set[str]:
    if isinstance(finding, int):
        return set()
    tree = Leaf.constant(finding.value) if isinstance(finding, Point) else finding
    return parameters_of(tree)


def _event(variable: Variable, event: Any) -> Point | Tree:
    """Return the indicator of an event. One that is a single point means that point."""
    if (
        isinstance(variable, Continuous)
        and getattr(event, "is_FiniteSet", False)
        and len(event) == 1
    ):
        return to_value(variable, *event)  # type: ignore[return-value]
    indicator = to_indicator(variable, event)
    arcs = [region.get(variable) for region, leaf in trees.branches(indicator) if leaf.terms]
    if len(arcs) == 1 and isinstance(arcs[0], Span) and arcs[0].is_point and _is_equation(event):
        return Point(arcs[0].low.value, arcs[0].low.value)
    return indicator


def _is_equation(event: Any) -> bool:
    # x >= 1 on the range [0, 1] holds at one point too, but it is an event of probability zero.
    return bool(event.is_Equality if is_sympy(event) else event[0] == event[1])


def _weights(variable: Discrete, weights: Mapping[Any, Any]) -> Tree:
    given = {variable.index(state): to_exact(weight) for state, weight in weights.items()}
    if len(given) < len(weights):
        raise QueryError(f"The likelihood of {variable.name} has two weights for one state.")
    if missing := [state for i, state in enumerate(variable.states) if i not in given]:
        raise QueryError(f"The likelihood of {variable.name} has no weight for {missing[0]!r}.")
    return trees.split(variable, [Leaf.constant(given[i]) for i in range(len(given))])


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
