"""Networks, mixed trees and join trees as diagrams."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from _exact_core.display import cards, shapes
from _exact_core.display.branches import Branch, draw_tree
from _exact_core.display.diagram import MAX_NODES, Diagram, graph_diagram
from _exact_core.display.kinds import diagram, structure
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


def _variable_card(variable: Variable, *parts: Picture, observed: bool = False) -> Picture:
    """Discrete variables are blue with corners, continuous ones green and round."""
    fill, radius = (shapes.BLUE, 3) if isinstance(variable, Discrete) else (shapes.GREEN, 12)
    fill = shapes.AMBER if observed else fill
    return cards.card([cards.title(variable.name), *parts], fill, radius)


@structure.register
def _(network: Network) -> Diagram:
    """Draw a network with the states, the range or the formula of each variable."""

    def node(name: Name) -> Picture:
        if isinstance(conditional := network._conditionals[name], Deterministic):
            text = f"= {shortened(conditional.expression)}"
        elif isinstance(variable := conditional.variable, Discrete):
            text = listed(variable.states)
            text = text if len(text) <= 24 else counted(len(variable.states), "state")
        else:
            text = str(cast(Continuous, variable).span)
        return _variable_card(conditional.variable, cards.remark(text))

    return graph_diagram(network.parents, node, f"the network {network.name}")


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

    def node(name: Name) -> Picture:
        parts = list(map(cards.line, _findings_text(variable := network[name], findings)))
        observed = bool(parts)
        if name in shown and variable not in findings.observed:
            parts.append(sketch(shown[name]))
        return _variable_card(variable, *parts, observed=observed)

    return graph_diagram(network.parents, node, f"the posteriors in {network.name}")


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
    mean = decimal(case.expectation(Leaf.variable(case.variable.name)), 3)
    atoms = [(to_float(x), to_float(mass)) for x, mass in case.atoms]
    return cards.stacked([cards.curve(points, scale, atoms), cards.remark(f"mean {mean}")])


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


@diagram.register(JoinTree)
def _join_tree(tree: JoinTree[Variable], steps: Propagation | None = None) -> Diagram:
    """Draw cliques and separators. The `steps` add what each holds, and the sizes sent over it."""
    sizes = {(m.sender, m.receiver): m.size for m in steps.messages} if steps else {}
    shown = [tree.root]
    for node in shown:
        shown += tree.children[node][: _MAX_CLIQUES - len(shown)]

    def branch(node: int) -> Branch:
        parts = [cards.title(f"C{node}"), *map(cards.line, _name_lines(tree.cliques[node]))]
        if steps and (held := steps.cliques[node].holds):
            parts.append(cards.remark(listed(held, 3)))
        children = [branch(child) for child in tree.children[node] if child in shown]
        if len(children) < len(tree.children[node]):
            children.append(Branch(cards.label("…")))
        card = cards.card(parts, shapes.BLUE, 12)
        if node == tree.root:
            return Branch(card, children)
        ways = {"in": (node, tree.parent[node]), "out": (tree.parent[node], node)}
        sent = " · ".join(f"{way} {sizes[ends]:,}" for way, ends in ways.items() if ends in sizes)
        separator = _name_lines(tree.separator(*ways["in"]))
        return Branch(card, children, cards.label(*separator, *[sent] * bool(steps)))

    caption = "sizes of the messages in to the root, and out from it" * bool(sizes)
    if len(shown) < len(tree.cliques):
        caption = f"the first {len(shown)} of {len(tree.cliques):,} cliques"
    description = "a propagation" if steps else "a join tree"
    return Diagram(draw_tree(branch(tree.root)), description, caption)


@diagram.register
def _(propagation: Propagation) -> Diagram:
    return _join_tree(propagation.join_tree, propagation)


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
