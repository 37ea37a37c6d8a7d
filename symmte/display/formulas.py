"""Leaves and piecewise functions as LaTeX and as plain text.

A short constant is written exactly. A long one is rounded, and then ends in an ellipsis.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from flint import fmpq

from _exact_core.display.markup import Bundle
from _exact_core.display.text import latex_text, shortened
from _exact_core.rationals import parse_rational, rounded_decimal
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.trees import Arc
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.display.latex import cases_latex, environment, name_latex, rounded_latex
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import Exact, is_symbolic, size_of
from symmte.numbers.signs import decimal, to_float

MAX_TERMS = 9
_LINE = 150  # characters of LaTeX
_TRY_CLOSED_FORM = 40  # operations
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def short_rational(number: fmpq, digits: int) -> str | None:
    """Write a rational exactly, as a decimal or else a fraction, if either is short."""
    text = rounded_decimal(number, digits)
    if "e" not in text and parse_rational(text) == number:
        return text
    return str(number) if number.height_bits() <= 2 * digits + 2 else None


def number_text(number: Exact, digits: int = 4) -> str:
    """Write a number for a diagram."""
    if is_symbolic(number):
        from symmte.display.sympy_text import expression_text

        return expression_text(number)
    if isinstance(number, fmpq) and (text := short_rational(number, digits)):
        return text
    return re.sub(r"^(?!0$)[^e]+", r"\g<0>…", decimal(number, digits))


def number_latex(number: Exact) -> str:
    """Write a number as a factor of a product."""
    if isinstance(number, fmpq):
        if text := short_rational(number, 6):
            return re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", text)
    elif is_symbolic(number) or size_of(number) <= _TRY_CLOSED_FORM:
        from symmte.display.sympy_text import factor_latex

        return factor_latex(number)
    return rounded_latex(decimal(number, 6))


class Notation(NamedTuple):
    """How to write the parts of a term. `exponential` and `more` have a place to fill."""

    number: Callable[[Exact], str]
    name: Callable[[str], str]
    power: Callable[[int], str]
    exponential: str
    space: str
    minus: str
    more: str


LATEX = Notation(
    number=number_latex,
    name=name_latex,
    power="^{{{}}}".format,
    exponential="e^{{{}}}",
    space=r"\,",
    minus="-",
    more=r"\cdots\ (\text{{{} more terms}})",
)
TEXT = Notation(
    number=number_text,
    name=shortened,
    power=lambda power: str(power).translate(_SUPERSCRIPTS),
    exponential="exp({})",
    space=" ",
    minus="−",
    more="{} more terms",
)


def terms(leaf: Leaf, notation: Notation, limit: int = MAX_TERMS) -> list[str]:
    """Write the first terms of a leaf, from the constant on. All but the first have a sign."""
    first = sorted(islice(leaf.terms, limit), key=_place)
    written = _sum([(leaf.terms[m], _factors(m, notation)) for m in first], notation)
    if len(leaf.terms) > limit:
        written.append("+ " + notation.more.format(f"{len(leaf.terms) - limit:,}"))
    return written


def _place(monomial: Monomial) -> list[tuple[str, float, int]]:
    return [(z, abs(to_float(b)) if isinstance(b, fmpq) else 0, k) for z, k, b in monomial.factors]


def _factors(monomial: Monomial, notation: Notation) -> list[str]:
    powers = [
        notation.name(name) + (notation.power(power) if power != 1 else "")
        for name, power, _ in monomial.factors
        if power
    ]
    if rates := [(rate, [notation.name(z)]) for z, _, rate in monomial.factors if rate != 0]:
        powers.append(notation.exponential.format(" ".join(_sum(rates, notation))))
    return powers


def _sum(products: Iterable[tuple[Exact, list[str]]], notation: Notation) -> list[str]:
    """Write each coefficient before its factors, with no 0 and no needless 1."""
    written: list[str] = []
    for coefficient, factors in products:
        if (number := notation.number(coefficient)) != "0":
            size = number.removeprefix("-").lstrip()
            signs = ("+ ", f"{notation.minus} ") if written else ("", notation.minus)
            parts = factors if factors and size == "1" else [size, *factors]
            written.append(signs[number[0] == "-"] + notation.space.join(parts))
    return written or ["0"]


def leaf_latex(leaf: Leaf) -> str:
    """Write a leaf, on several lines if it is long."""
    first, *rest = terms(leaf, LATEX)
    rows = [first]
    for term in rest:
        if len(rows[-1]) + len(term) > _LINE:
            rows.append("")
        rows[-1] += f" {term}"
    if len(rows) == 1:
        return rows[0]
    return environment("aligned", [f"&{row}" for row in rows], r"\quad{}")


def arc_latex(variable: Variable, arc: Arc) -> str:
    """Write the condition that a variable has a state, or a linear form is in an interval."""
    if not isinstance(arc, Span):
        assert isinstance(variable, Discrete)
        return f"{name_latex(variable.name)} = {latex_text(variable.states[arc])}"
    assert isinstance(variable, Continuous)
    name = " ".join(_sum([(fmpq(c), [name_latex(v.name)]) for v, c in variable.terms], LATEX))
    low, high = (number_latex(end.value) for end in arc)
    if arc.is_point:
        return f"{name} = {low}"
    below, at_most = " < ", r" \le "
    left = low + (below if arc.low.side else at_most) if arc.low.is_finite else r"-\infty < "
    right = (at_most if arc.high.side else below) + high if arc.high.is_finite else r" < \infty"
    return left + name + right


def tree_latex(tree: MixedTree, equals: str = "=") -> str:
    """Write a potential with a case for each leaf."""
    if not tree.variables:
        return leaf_latex(trees.leaves(tree.root)[0])

    rows = (
        (leaf_latex(leaf), r",\ ".join(arc_latex(v, arc) for v, arc in region.items()))
        for region, leaf in trees.branches(tree.root, trees.Region.of(tree.variables))
    )
    names = ", ".join(name_latex(variable.name) for variable in tree.variables)
    return f"f({names}) {equals} {cases_latex(rows, len(trees.leaves(tree.root)))}"


class Formula(str):
    """LaTeX source, which a notebook typesets."""

    def _repr_mimebundle_(self, **selection: object) -> Bundle:
        return formula(self)


def tree_formula(tree: MixedTree) -> Formula:
    """Write a potential so that a notebook shows it as a formula, whatever its variables."""
    return Formula(tree_latex(tree))


def formula(latex: str) -> Bundle:
    """Return what a notebook needs to show a formula."""
    return {"text/latex": rf"$\displaystyle {latex}$"}
