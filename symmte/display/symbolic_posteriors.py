"""Posteriors that depend on a symbol, as formulas and as curves against that symbol."""

from __future__ import annotations

from collections.abc import Iterator

import sympy

from _exact_core.display.text import latex_text
from _exact_core.errors import QueryError
from _exact_core.names import Name
from symmte.algebra.leaves import Leaf
from symmte.display.curves import Piece, grid, plot_range
from symmte.display.formulas import tree_latex
from symmte.display.latex import cases_latex, environment, name_latex
from symmte.display.sympy_text import expression_latex
from symmte.posteriors import ContinuousPosterior, DiscretePosterior, Posterior
from symmte.symbolic.numbers import to_sympy

_MAX_STATES = 6


def _quantities(posterior: Posterior, limit: int) -> Iterator[tuple[Name | None, list[sympy.Expr]]]:
    """Yield each state with its probability in each case, or else None with the mean."""
    cases = [case for _, case in posterior.cases]
    if isinstance(posterior, DiscretePosterior):
        columns = zip(*(case.probabilities()[:limit] for case in cases), strict=True)
        for state, column in zip(posterior, columns, strict=False):
            yield state, list(map(to_sympy, column))
    else:
        identity = Leaf.variable(str(posterior.variables[0].name))
        yield None, [to_sympy(case.expectation(identity)) for case in cases]


def _condition_latex(condition: sympy.Basic) -> str:
    """Write the two bounds of each symbol as one chain, as in 0 < x ≤ 1."""
    write, signs = expression_latex, {"<": "<", "<=": r"\le", ">": "<", ">=": r"\le", "==": "="}
    chains: dict[sympy.Symbol, str] = {}
    for bound in sympy.And.make_args(condition):
        if bound.is_Relational:
            chain, sign = chains.get(bound.lhs, write(bound.lhs)), signs[bound.rel_op]
            parts = [chain, sign, write(bound.rhs)]
            chains[bound.lhs] = " ".join(reversed(parts) if ">" in bound.rel_op else parts)
    return r",\ ".join(chains.values())


def posterior_latex(posterior: DiscretePosterior | ContinuousPosterior) -> str:
    """Write each state's probability, or the density and the mean, in terms of the symbols."""
    name, rows = name_latex(posterior.variable.name), []
    conditions = [condition for condition, _ in posterior.cases]
    for state, values in _quantities(posterior, _MAX_STATES):
        left = rf"\mathrm{{E}}[{name}]" if state is None else f"P({name} = {latex_text(state)})"
        if conditions[0] is None:
            right = expression_latex(values[0])
        else:
            formulas = map(expression_latex, values)
            pairs = zip(formulas, map(_condition_latex, conditions), strict=True)
            right = cases_latex(pairs, len(values))
        rows.append(f"{left} &= {right}")
    if isinstance(posterior, DiscretePosterior) and len(posterior) > _MAX_STATES:
        rows.append(r"&\vdots")
    if isinstance(posterior, ContinuousPosterior) and conditions[0] is None:
        rows.insert(0, tree_latex(posterior.tree, "&="))
    return environment("aligned", rows)


def response_curves(
    posterior: Posterior, over: tuple[float, float] | None, limit: int
) -> tuple[str, dict[Name | None, list[Piece]]]:
    """Return the one symbol of a posterior, and each state's curve against it, or the mean's."""
    quantities = dict(_quantities(posterior, limit))
    conditions = [sympy.true if when is None else when for when, _ in posterior.cases]
    everything = [*conditions, *(value for values in quantities.values() for value in values)]
    symbols = set().union(*(expr.free_symbols for expr in everything))
    if len(symbols) != 1:
        raise QueryError(f"A plot runs along one symbol, and this posterior has {len(symbols)}.")
    [symbol] = symbols
    plain = {symbol: sympy.Dummy()}  # as_set would drop what a symbol's assumptions exclude
    cells = [sympy.S.Reals if c is sympy.true else c.xreplace(plain).as_set() for c in conditions]
    ends = float(min(cell.inf for cell in cells)), float(max(cell.sup for cell in cells))
    window = plot_range(over or ends, symbol.name)
    curves: dict[Name | None, list[Piece]] = {state: [] for state in quantities}
    for number, cell in enumerate(cells):
        xs = grid(float(cell.inf), float(cell.sup), window, 100)
        closed = not getattr(cell, "left_open", False), not getattr(cell, "right_open", False)
        for state, values in quantities.items() if xs else ():
            curves[state].append(Piece(xs, _values(values[number], symbol, xs), *closed))
    return symbol.name, curves


def _values(expr: sympy.Expr, symbol: sympy.Symbol, xs: list[float]) -> list[float]:
    """Evaluate with digits to spare. The constants are slow to find, so that is done only once."""
    constants = (node for node in sympy.preorder_traversal(expr) if node.is_number)
    rounded = {node: node.evalf(50) for node in constants if not node.is_Integer}
    found = [expr.xreplace({**rounded, symbol: sympy.Float(x, 50)}).evalf(50) for x in xs]
    return [float(value) if value.is_real else float("nan") for value in found]
