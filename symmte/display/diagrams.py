"""Networks, mixed trees and join trees as diagrams."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import singledispatch
from typing import Any

from _exact_core.display import cards, shapes
from _exact_core.display.branches import Branch, draw_tree
from _exact_core.display.diagram import MAX_NODES, Diagram, graph_diagram
from _exact_core.display.shapes import Picture
from _exact_core.display.text import listed, shortened
from _exact_core.errors import QueryError
from _exact_core.names import Name, counted
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Arc, Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.display.curves import density_window, trace
from symmte.display.formulas import TEXT, number_text, terms
from symmte.engine.messages import Propagation
from symmte.engine.reports import PlanReport
from symmte.model.deterministic import Deterministic
from symmte.model.evidence import Evidence
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Event, Findings
from symmte.network import Network
from symmte.numbers.signs import decimal, to_float
from symmte.paper.join_tree import JoinTree
from symmte.posteriors import DiscretePosterior, Posterior

_MAX_LEAVES = 32
_MAX_TERMS = 4
_MAX_CLIQUES = MAX_NODES // 2


@singledispatch
def diagram(thing: object) -> Diagram:
    """Return the diagram of a network, a mixed tree, a join tree, a propagation or a plan."""
    raise TypeError(f"A {type(thing).__name__} has no diagram.")


def _variable_card(variable: Variable, *parts: Picture, observed: bool = False) -> Picture:
    """Discrete variables are blue with corners, continuous ones green and round."""
    fill, radius = (shapes.BLUE, 3) if isinstance(variable, Discrete) else (shapes.GREEN, 12)
    return cards.card(
        [cards.title(variable.name), *parts], shapes.AMBER if observed else fill, radius
    )


def _network_diagram(network: Network, node: Callable[[Variable], Picture], what: str) -> Diagram:
    return graph_diagram(
        network.parents, lambda name: node(network[name]), f"{what} {network.name}"
    )


def structure(network: Network) -> Diagram:
    """Draw a network with the states, the range or the formula of each variable."""

    def node(variable: Variable) -> Picture:
        if isinstance(conditional := network._conditionals[variable.name], Deterministic):
            return _variable_card(variable, cards.remark(f"= {shortened(conditional.expression)}"))
        if isinstance(variable, Continuous):
            return _variable_card(variable, cards.remark(variable.span))
        assert isinstance(variable, Discrete)
        states = listed(variable.states)
        count = counted(len(variable.states), "state")
        return _variable_card(variable, cards.remark(states if len(states) <= 24 else count))

    return _network_diagram(network, node, "the network")


@diagram.register(Network)
def _(
    network: Network,
    evidence: Evidence = None,
    *,
    posteriors: Mapping[Name, Posterior] | None = None,
    **options: Any,
) -> Diagram:
    if posteriors is not None and not posteriors and not evidence:
        return structure(network)
    shown = network.marginals(evidence, **options) if posteriors is None else posteriors
    findings = network._findings(evidence)

    def node(variable: Variable) -> Picture:
        parts = [cards.line(text) for text in _findings_text(variable, findings)]
        observed = bool(parts)
        if variable.name in shown and variable not in findings.observed:
            parts.append(sketch(shown[variable.name]))
        return _variable_card(variable, *parts, observed=observed)

    return _network_diagram(network, node, "the posteriors in")


def _findings_text(variable: Variable, findings: Findings) -> list[str]:
    if isinstance(value := findings.observed.get(variable), Point):
        return [f"= {number_text(value.value, 6)}"]
    if value is not None:
        return [f"= {_arc_text(variable, value)}"]
    texts = []
    for likelihood in findings.likelihoods:
        if variable not in likelihood.variables:
            continue
        if isinstance(likelihood, Event):
            texts.append(shortened(likelihood.condition, 28))
        elif len(likelihood.variables) > 1:
            texts.append(f"evidence on {listed((v.name for v in likelihood.variables), 3)}")
        else:
            allowed = [(r, leaf) for r, leaf in trees.branches(likelihood.tree) if leaf.terms]
            is_event = all(region and terms(leaf, TEXT) == ["1"] for region, leaf in allowed)
            arcs = (_arc_text(variable, region[variable]) for region, _ in allowed)
            texts.append(f"in {listed(arcs, 3)}" if is_event else "soft evidence")
    return texts


def sketch(posterior: Posterior, scale: float = 1) -> Picture:
    """Draw the posterior of one variable as bars, or as a curve with its mean."""
    case = posterior.distribution
    if isinstance(posterior, DiscretePosterior):
        pairs = zip(posterior, case.probabilities(), strict=True)
        return cards.bars([cards.Bar(s, to_float(p), to_float(p), decimal(p, 3)) for s, p in pairs])
    if len(case.variables) != 1:
        raise QueryError("A node shows the posterior of one variable.")
    if case.point_mass:
        return cards.line(f"= {number_text(case.point_mass.value, 6)}")
    pieces = trace(case.tree, case.variable, density_window(case), int(48 * scale))
    points = [point for p in pieces if len(p.xs) > 1 for point in zip(p.xs, p.ys, strict=True)]
    mean = case.expectation(Leaf.variable(case.variable.name))
    atoms = [(to_float(x), to_float(mass)) for x, mass in case.atoms]
    return cards.stacked(
        [cards.curve(points, scale, atoms), cards.remark(f"mean {decimal(mean, 3)}")]
    )


def _arc_text(variable: Variable, arc: Arc) -> str:
    if isinstance(arc, Span):
        return shortened(arc).replace("oo", "∞")
    assert isinstance(variable, Discrete)
    return shortened(variable.states[arc])


@diagram.register
def _(tree: MixedTree) -> Diagram:
    root = _branch(tree.root, None, _MAX_LEAVES)
    return Diagram(draw_tree(root), f"a mixed tree over {listed(v.name for v in tree.variables)}")


def _branch(tree: Tree, label: Picture | None, room: int) -> Branch:
    """Draw a tree in at most `room` leaves. The subtrees that do not fit become one card each."""
    if isinstance(tree, Leaf):
        written = terms(tree, TEXT, _MAX_TERMS)
        return Branch(cards.card(map(cards.line, written)), (), label)
    if room < 2:
        size = cards.remark(f"… of size {tree.size:,}")
        return Branch(_variable_card(tree.variable, size), (), label)
    arcs = list(tree.arcs())
    shown = arcs if len(arcs) <= room else arcs[: room - 1]
    needs = [len(trees.leaves(child)) for _, child in shown]
    shares = needs if sum(needs) <= room else [room // len(arcs)] * len(shown)
    children = [
        _branch(child, cards.label(_arc_text(tree.variable, arc)), share)
        for (arc, child), share in zip(shown, shares, strict=True)
    ]
    if len(shown) < len(arcs):
        children.append(Branch(cards.label(f"{len(arcs) - len(shown):,} more arcs")))
    return Branch(_variable_card(tree.variable), children, label)


def _name_lines(variables: frozenset[Variable]) -> list[str]:
    names = sorted(shortened(variable.name) for variable in variables)
    rows = [", ".join(names[start : start + 3]) for start in range(0, len(names), 3)]
    return rows[:4] + [f"{len(names) - 12} more"] * (len(rows) > 4) or ["∅"]


def _join_tree(
    tree: JoinTree[Variable], holds: Callable[[int], list[str]], sent: Callable[[int], list[str]]
) -> Picture:
    """Draw cliques with what each `holds`, and separators with what is `sent` over each."""
    shown = [tree.root]
    for node in shown:
        shown += tree.children[node][: _MAX_CLIQUES - len(shown)]

    def branch(node: int) -> Branch:
        parts = [cards.title(f"C{node}"), *map(cards.line, _name_lines(tree.cliques[node]))]
        children = [branch(child) for child in tree.children[node] if child in shown]
        if len(children) < len(tree.children[node]):
            children.append(Branch(cards.label("…")))
        card = cards.card([*parts, *map(cards.remark, holds(node))], shapes.BLUE, 12)
        if node == tree.root:
            return Branch(card, children)
        separator = _name_lines(tree.separator(node, tree.parent[node]))
        return Branch(card, children, cards.label(*separator, *sent(node)))

    return draw_tree(branch(tree.root))


def _left_out(tree: JoinTree[Variable]) -> str:
    count = len(tree.cliques)
    return f"the first {_MAX_CLIQUES} of {count:,} cliques" * (count > _MAX_CLIQUES)


@diagram.register(JoinTree)
def _(tree: JoinTree[Variable]) -> Diagram:
    return Diagram(
        _join_tree(tree, lambda node: [], lambda node: []), "a join tree", _left_out(tree)
    )


@diagram.register
def _(propagation: Propagation) -> Diagram:
    tree = propagation.join_tree
    sizes = {(message.sender, message.receiver): message.size for message in propagation.messages}

    def holds(node: int) -> list[str]:
        held = propagation.cliques[node].holds
        return [listed(held, 3)] * bool(held)

    def sent(node: int) -> list[str]:
        ways = {"in": (node, tree.parent[node]), "out": (tree.parent[node], node)}
        return [" · ".join(f"{way} {sizes[ends]:,}" for way, ends in ways.items() if ends in sizes)]

    caption = _left_out(tree) or "sizes of the messages in to the root, and out from it"
    return Diagram(_join_tree(tree, holds, sent), "a propagation", caption * bool(sizes))


@diagram.register
def _(plan: PlanReport) -> Diagram:
    steps = {step.label: step for step in plan.steps}

    def node(label: str) -> Picture:
        step = steps[label]
        own = [each for each in step.inputs if each not in steps]
        remarks = [listed(own, 3)] * bool(own) + [f"entries: {step.entries:,}"]
        scope = cards.line(listed(step.kept, 3) or "∅")
        return cards.card([cards.title(label), scope, *map(cards.remark, remarks)], shapes.BLUE)

    parents = {s.label: [each for each in s.inputs if each in steps] for s in plan.steps}
    return graph_diagram(parents, node, "a plan")
