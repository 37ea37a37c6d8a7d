"""What a notebook shows for each kind of object."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

from _exact_core.display import markup
from _exact_core.display.kinds import diagram, view
from _exact_core.display.markup import Bundle, Html, folded, page, paragraph, table
from _exact_core.display.text import assignments, decimal_text, fraction_text, listed
from _exact_core.names import counted
from credal_exact.answers import Answer, Bracket, Interval, Marginals, Witness
from credal_exact.display.diagrams import (
    MAX_BUCKETS,
    bucket_name,
    count_text,
    pruned_text,
    set_name,
)
from credal_exact.engine.plans import Plan
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Polytope, Unlisted
from credal_exact.model.potentials import CredalSet, Potential
from credal_exact.queries.traces import Bucket, Pruned, Trace

_MAX_PRUNINGS = 4
_MAX_TABLES = 12
_MAX_STATES = 8
_OPEN_ROWS = 12  # a longer explanation starts folded
_NOT_EXACT = "Not exact: each true bound lies between the attained value and the outer bound."


def _number(value: Fraction) -> Html:
    return markup.beside(decimal_text(value), fraction_text(value))


def _entry(value: Fraction) -> object:
    """Show a number of a large table, where a decimal that is exact needs nothing beside it."""
    text = decimal_text(value)
    is_exact = text[0] != "≈" and "e" not in text and Fraction(text) == value
    return text if is_exact else _number(value)


def _bounds_table(
    header: Sequence[object], rows: Sequence[tuple[Sequence[object], Interval | Bracket]]
) -> Bundle:
    """Show each interval after its labels. If it has any, they name a state, and it gets a bar."""
    exact = all(bounds.exact for _, bounds in rows)

    def row(labels: Sequence[object], bounds: Interval | Bracket) -> list[object]:
        low, high = bounds.lower, bounds.upper
        outer = getattr(bounds, "outer_lower", low), getattr(bounds, "outer_upper", high)
        ends = [low, high] if exact else [outer[0], low, high, outer[1]]
        return [*labels, *map(_number, ends), markup.bar(float(low), float(high)) if labels else ""]

    names = ["outer lower", "attained lower", "attained upper", "outer upper"]
    header = [*header, *(["lower", "upper"] if exact else names), ""]
    shown = table(header, itertools.starmap(row, rows), len(rows))
    return page(shown) if exact else page(shown, paragraph(_NOT_EXACT))


@view.register
def _(bounds: Interval | Bracket) -> Bundle:
    return _bounds_table([], [([], bounds)])


@view.register
def _(answer: Answer) -> Bundle:
    given = f" | {assignments(answer.evidence)}" * bool(answer.evidence)
    return _bounds_table([f"{answer.target}{given}"], [([s], p) for s, p in answer.items()])


@view.register
def _(answers: Marginals) -> Bundle:
    rows = [
        (["" if number else name, state], bounds)
        for name, answer in answers.items()
        for number, (state, bounds) in enumerate(answer.items())
    ]
    return _bounds_table(["variable", "state"], rows)


def _range(lower: Fraction, upper: Fraction) -> object:
    if lower == upper:
        return _entry(lower)
    return markup.element("span", _entry(lower), " to ", _entry(upper))


def _node_table(node: Node) -> Html:
    """List the tables of an extensive set, and otherwise the bounds of each row."""
    states = [f"{node.name} = {state}" for state in node.states]
    if node.kind == "extensive":
        members = (
            [number + 1, *given, *map(_entry, row[number])]
            for number in range(node.table_count)
            for given, row in zip(node.configurations(), node.rows, strict=True)
        )
        return table(["table", *node.parents, *states], members, node.table_count * len(node.rows))
    varies = node.listed and not node.precise
    rows = (
        [*given, *itertools.starmap(_range, Polytope(row).intervals())]
        + ([len(row)] if varies else [])
        for given, row in zip(node.configurations(), node.rows, strict=True)
    )
    return table([*node.parents, *states, *["vertices"] * varies], rows, len(node.rows))


@view.register
def _(node: Node) -> Bundle:
    return page(_node_table(node))


@view.register
def _(witness: Witness) -> Bundle:
    nodes = list(witness.network().nodes.values())
    more = [paragraph(f"… and {counted(len(nodes) - _MAX_TABLES, 'more table')}")]
    return page(*map(_node_table, nodes[:_MAX_TABLES]), *more * (len(nodes) > _MAX_TABLES))


@view.register
def _(polytope: Polytope) -> Bundle:
    if isinstance(polytope.vertices, Unlisted):
        ranges = polytope.intervals()
        bounds = ([state, _range(*ends)] for state, ends in enumerate(ranges))
        return page(table(["state", "probability"], bounds, len(ranges)))
    header = ["vertex", *(f"p[{state}]" for state in range(len(polytope.vertices[0])))]
    rows = ([n + 1, *map(_entry, vertex)] for n, vertex in enumerate(polytope.vertices))
    return page(table(header, rows, len(polytope.vertices)))


@view.register
def _(potential: Potential) -> Bundle:
    configurations = itertools.product(*potential.states.values())
    pairs = zip(configurations, potential.values.flat, strict=True)
    rows = ([*states, _number(value)] for states, value in pairs)
    return page(table([*potential.variables, "value"], rows, potential.values.size))


def _members(potentials: Sequence[Potential], fates: Sequence[object] = ()) -> Html:
    """Show a row for each potential, and a column for each of the first configurations."""
    states = potentials[0].states
    configurations = itertools.islice(itertools.product(*states.values()), _MAX_STATES)
    more = ["…"] * (math.prod(map(len, states.values())) > _MAX_STATES)
    columns = [listed(configuration) or "value" for configuration in configurations]

    def row(number: int, potential: Potential) -> list[object]:
        entries = map(_entry, potential.spread(states).flat[:_MAX_STATES])
        return [f"#{number + 1}", *entries, *more, *fates[number : number + 1]]

    rows = itertools.starmap(row, enumerate(potentials))
    return table([listed(states), *columns, *more, *[""] * bool(fates)], rows, len(potentials))


@view.register
def _(members: CredalSet) -> Bundle:
    return page(_members(members.potentials))


def _fate(pruning: Pruned, number: int) -> object:
    if number not in pruning.dominated_by:
        return markup.element("b", "kept")
    if (winner := pruning.dominated_by[number]) is None:
        return markup.muted("a mixture of those kept")
    same = pruning.candidates[winner] == pruning.candidates[number]
    return markup.muted(f"{'equal to' if same else 'dominated by'} #{winner + 1}")


def _pruning(pruning: Pruned) -> Html:
    shown = range(min(len(pruning.candidates), markup.MAX_ROWS))
    heading = [paragraph(f"In the row {assignments(pruning.row)}:")] * bool(pruning.row)
    fates = [_fate(pruning, number) for number in shown]
    return markup.element("div", *heading, _members(pruning.candidates, fates))


@view.register
def _(pruning: Pruned) -> Bundle:
    return page(_pruning(pruning))


def _prunings(prunings: Sequence[Pruned]) -> list[Html]:
    """Show the first prunings, with those that dropped something ahead of the rest."""
    shown = sorted(prunings, key=lambda pruning: not pruning.dominated_by)[:_MAX_PRUNINGS]
    hidden = len(prunings) - len(shown)
    return [*map(_pruning, shown), *[paragraph(f"… and {hidden:,} more")] * bool(hidden)]


def _bucket(bucket: Bucket, is_open: bool) -> Html:
    inputs = listed((f"{set_name(each)} of {count_text(each.size)}" for each in bucket.inputs), 5)
    said = f": multiplies {inputs}; {pruned_text(bucket)}; leaves {count_text(bucket.message.size)}"
    summary = markup.element("span", markup.element("b", bucket_name(bucket)), said)
    return folded(summary, *_prunings(bucket.prunings), is_open=is_open)


@view.register
def _(bucket: Bucket) -> Bundle:
    return page(_bucket(bucket, is_open=True))


@view.register
def _(steps: Trace) -> Bundle:
    buckets = [*steps.buckets[-MAX_BUCKETS:], *[steps.final] * bool(steps.final.prunings)]
    rows = sum(len(pruning.candidates) for bucket in buckets for pruning in bucket.prunings)
    given = f" | {assignments(steps.evidence)}" * bool(steps.evidence)
    within = f", within a factor {1 + steps.epsilon}" if steps.epsilon else ""
    question = f"The {steps.bound} bound of P({steps.target} = {steps.state}{given}) is "
    blocks = [paragraph(question, _number(steps.value), within, "."), diagram(steps).html()]
    if steps.side:
        pairs = "Potentials carry p(q, e) and p(not q, e), and dominance is reversed on the second."
        blocks.append(paragraph(pairs))
    if dropped := sum(len(pruning.dominated_by) for pruning in steps.initial):
        summary = f"the network's own sets: {dropped:,} pruned"
        blocks.append(folded(summary, *_prunings(steps.initial)))
    return page(*blocks, *(_bucket(bucket, rows <= _OPEN_ROWS) for bucket in buckets))


@view.register
def _(plan: Plan) -> Bundle:
    header = ["bucket", "message over", "entries", "predicted size", "size met"]
    rows = (
        [
            step.variable,
            listed(step.scope) or "–",
            count_text(step.entries),
            count_text(round(step.predicted)),
            "–" if step.met is None else count_text(step.met),
        ]
        for step in plan.steps
    )
    searched = f" Search nodes: {plan.search_nodes:,}." * bool(plan.search_nodes)
    ignored = f" Barren or d-separated: {listed(plan.ignored)}." * bool(plan.ignored)
    summary = paragraph(f"Method: {plan.method}.{searched}{ignored}")
    return page(table(header, rows, len(plan.steps)), summary)
