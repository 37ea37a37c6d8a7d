"""What a notebook shows for each kind of object."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from flint import fmpq

from _exact_core.display import cards, markup
from _exact_core.display.diagram import Diagram
from _exact_core.display.kinds import diagram, view
from _exact_core.display.markup import Bundle, Html, page, paragraph, table
from _exact_core.display.text import fraction_text, listed
from _exact_core.names import counted
from symmte.algebra import trees
from symmte.algebra.leaves import Leaf
from symmte.algebra.variables import Discrete
from symmte.display.diagrams import sketch
from symmte.display.formulas import formula, leaf_latex, number_text, tree_latex
from symmte.engine.messages import Message, Propagation
from symmte.engine.reports import PlanReport
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import Exact, is_symbolic, size_of
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import decimal, to_float
from symmte.posteriors import ContinuousPosterior, DiscretePosterior, Posterior
from symmte.posteriors.marginals import Posteriors

_TRY_CLOSED_FORM = 120  # operations


@view.register
def _(leaf: Leaf) -> Bundle:
    return formula(leaf_latex(leaf))


@view.register
def _(tree: MixedTree) -> Bundle:
    if not _is_table(tree) and len(tree.variables) <= 1:
        return formula(tree_latex(tree))
    return page(_tree_html(tree))


def _is_table(tree: MixedTree) -> bool:
    return bool(tree.variables) and all(isinstance(v, Discrete) for v in tree.variables)


def _exact_text(number: Exact) -> str:
    if isinstance(number, fmpq):
        return fraction_text(number)
    if size_of(number) > _TRY_CLOSED_FORM:
        return ""
    from symmte.display.sympy_text import closed_form_text

    return closed_form_text(number)


def _number(number: Exact, exact: bool = True) -> object:
    if is_symbolic(number):
        return number_text(number)
    form = _exact_text(number) if exact else ""
    return markup.beside(decimal(number, 6), form) if form else f"≈{decimal(number, 6)}"


def _tree_html(tree: MixedTree, exact: bool = True) -> Html:
    """Show a discrete potential as a table with a column for each state of its last variable."""
    if not _is_table(tree):
        return diagram(tree).html()
    *given, last = (variable for variable in tree.variables if isinstance(variable, Discrete))
    columns = range(len(last.states))[: markup.MAX_COLUMNS]
    hidden = len(columns) < len(last.states)

    def row(states: tuple[int, ...]) -> list[object]:
        at = dict(zip(given, states, strict=True))
        values = [trees.value_at({**at, last: state}, tree.root, EXACT) for state in columns]  # type: ignore[dict-item]
        labels = [variable.states[state] for variable, state in at.items()]
        return [*labels, *(_number(value, exact) for value in values), *["…"] * hidden]

    header = [v.name for v in given] + [f"{last.name} = {last.states[s]}" for s in columns]
    rows = map(row, itertools.product(*(range(len(v.states)) for v in given)))
    return table(header + ["…"] * hidden, rows, math.prod(len(v.states) for v in given))


def _quantities(posterior: Posterior) -> Iterator[tuple[object, Exact]]:
    case = posterior.distribution
    if isinstance(posterior, DiscretePosterior):
        yield from zip(posterior, case.probabilities(), strict=True)
    elif isinstance(posterior, ContinuousPosterior):
        yield from posterior._moments().items()
        if not case.point_mass:
            yield from ((f"P(= {number_text(x, 6)})", mass) for x, mass in case.atoms)


def _not_exact(posterior: Posterior) -> list[Html]:
    return [] if posterior.exact else [paragraph(f"Approximate: {posterior.approximation}.")]


@view.register
def _(posterior: Posterior) -> Bundle:
    if not isinstance(posterior, DiscretePosterior | ContinuousPosterior):
        has_points = any(not isinstance(x, int) for x in posterior.cases[0][1].observed.values())
        if posterior.cases[0][0] is not None or has_points or not posterior.cases[0][1].has_density:
            return {}
        return page(_tree_html(posterior.tree, posterior.exact), *_not_exact(posterior))
    if posterior.is_symbolic:
        from symmte.display.symbolic_posteriors import posterior_latex

        return formula(posterior_latex(posterior))
    blocks = _posterior_table(posterior)
    if isinstance(posterior, ContinuousPosterior):
        description = f"the density of {posterior.variable.name}"
        blocks.insert(0, Diagram(cards.card([sketch(posterior, 2)]), description).html())
    return page(*blocks, *_not_exact(posterior))


def _posterior_table(posterior: DiscretePosterior | ContinuousPosterior) -> list[Html]:
    is_discrete = isinstance(posterior, DiscretePosterior)
    shown = list(itertools.islice(_quantities(posterior), markup.MAX_ROWS))
    forms = [_exact_text(number) if posterior.exact else "" for _, number in shown]
    header = [posterior.variable.name, "probability" if is_discrete else "value"]
    header += ["exact"] * any(forms) + [""] * is_discrete
    rows = [
        [label, decimal(number, 6), *[form or "…"] * any(forms)]
        + ([markup.bar(0, to_float(number))] if is_discrete else [])
        for (label, number), form in zip(shown, forms, strict=True)
    ]
    count = len(posterior) if isinstance(posterior, DiscretePosterior) else len(rows)
    note = paragraph(markup.muted("Exact, with closed forms too long to show: see evalf and doit."))
    return [table(header, rows, count), *[note] * (posterior.exact and not all(forms))]


@view.register
def _(posteriors: Posteriors) -> Bundle:
    def row(name: object, posterior: Posterior) -> list[object]:
        if posterior.is_symbolic:
            return [name, "depends on a symbol", ""]
        shown = list(itertools.islice(_quantities(posterior), cards.MAX_BARS + 1))
        labels = [label for label, _ in shown[: cards.MAX_BARS]]
        values = [_number(number, posterior.exact) for _, number in shown[: cards.MAX_BARS]]
        more = ["…"] * (len(shown) > cards.MAX_BARS)
        return [name, markup.lines(labels + more), markup.lines(values + more)]

    rows = itertools.starmap(row, posteriors.items())
    notes = dict.fromkeys(note for each in posteriors.values() for note in _not_exact(each))
    return page(table(["variable", "", "posterior"], rows, len(posteriors)), *notes)


@view.register
def _(message: Message) -> Bundle:
    over = listed(message.variables) or "no variables"
    heading = f"C{message.sender} → C{message.receiver}, over {over}: size {message.size:,}"
    return page(paragraph(heading), _tree_html(message.tree))


@view.register
def _(propagation: Propagation) -> Bundle:
    header = ["", "message", "size combined", "eliminates", "keeps", "size sent"]

    def row(number: int, message: Message) -> list[object]:
        scopes = (listed(names) or "–" for names in (message.eliminated, message.variables))
        way = f"C{message.sender} → C{message.receiver}"
        return [number, way, f"{message.combined_size:,}", *scopes, f"{message.size:,}"]

    rows = itertools.starmap(row, enumerate(propagation.messages))
    messages = [table(header, rows, len(propagation.messages))] if propagation.messages else []
    return page(diagram(propagation).html(), *messages, paragraph(f"{propagation.summary()}."))


@view.register
def _(plan: PlanReport) -> Bundle:
    header = ["step", "multiplies", "eliminates", "keeps", "entries"]
    rows = (
        [step.label, *(listed(names) or "–" for names in step[1:4]), f"{step.entries:,}"]
        for step in plan.steps
    )
    unused = f" Barren or d-separated: {listed(plan.unused)}." * bool(plan.unused)
    cost = f"{counted(len(plan.steps), 'step')}; with the inputs, {plan.cost:,} table entries."
    return page(table(header, rows, len(plan.steps)), paragraph(cost, unused))
