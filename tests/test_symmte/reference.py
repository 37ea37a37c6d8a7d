"""Random hybrid networks as plain data, and their posteriors by Gauss-Legendre quadrature.

Nothing here but `build` and `to_evidence` uses symmte. A tree is a list of terms, or a `Branch`.
A term is (coefficient, {variable: (power, rate)}).
"""

import random
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
import sympy

import symmte

NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)
ANY_MASS = {"normalize": True, "weights": True}  # divide by constant masses, and keep the others


@dataclass
class Node:
    name: str
    states: list | None
    lattice: list | None  # the ends of the range, and every point that may be a cut
    parents: list
    tree: object = None


@dataclass
class Branch:
    node: Node
    cuts: list  # (value, whether it belongs to the piece on its left)
    children: list


def random_model(rng, size=None, polynomial_only=False):
    nodes = []
    for number in range(size or rng.randint(1, 6)):
        parents = rng.sample(nodes, min(len(nodes), rng.choice([0, 1, 1, 2, 2, 3])))
        if rng.random() < 0.45:
            node = Node(f"D{number}", list("abcd"[: rng.choice([1, 2, 2, 3, 4])]), None, parents)
        else:
            low, step = Fraction(rng.choice([-2, -1, 0, 0, 1]), 2), Fraction(rng.choice([1, 2]), 4)
            node = Node(f"X{number}", None, [low + step * i for i in range(5)], parents)
        style = rng.choice(["own", "own", "own", "constant", "parents", "tilted"])
        node.tree = random_tree(rng, node, style, polynomial_only)
        nodes.append(node)
    return nodes


def random_tree(rng, child, style, polynomial_only=False):
    continuous_parents = [parent for parent in child.parents if parent.lattice]
    if style == "tilted" and continuous_parents:
        return _tilted(rng, child, rng.choice(continuous_parents))
    mentioned = [child] * bool(child.lattice and style != "constant")
    mentioned += continuous_parents * (style == "parents")

    def leaf(may_vanish):
        if may_vanish and rng.random() < 0.2:
            return []
        terms = [(Fraction(rng.randint(4, 9), 4), {})]
        for _ in range(rng.choice([0, 1, 1, 2]) if mentioned else 0):
            factors = {}
            for node in rng.sample(mentioned, rng.randint(1, min(2, len(mentioned)))):
                rate = 0 if polynomial_only else Fraction(rng.randint(-4, 4), 3)
                factors[node.name] = (rng.choice([0, 0, 2] if rate else [1, 2]), rate)
            small = any(power % 2 for power, _ in factors.values()) or rng.random() < 0.3
            scale = Fraction(rng.choice([-1, 1]), 5000) if small else Fraction(rng.randint(1, 9), 7)
            terms.append((scale, factors))
        return terms

    def grow(pending, may_vanish):
        if not pending:
            return leaf(may_vanish)
        node, *rest = pending
        if rng.random() < 0.2:
            return grow(rest, may_vanish)
        cuts = []
        if node.lattice:
            values = sorted(rng.sample(node.lattice[1:-1], rng.randint(1, 2)))
            cuts = [(value, rng.random() < 0.5) for value in values]
        count = len(cuts) + 1 if node.lattice else len(node.states)
        # Only pieces of the child after its first may be zero, so that no row is.
        flags = [may_vanish or (node is child and i > 0) for i in range(count)]
        return Branch(node, cuts, [grow(rng.sample(rest, len(rest)), flag) for flag in flags])

    family = [child, *child.parents]
    return grow(rng.sample(family, len(family)), False)


def _tilted(rng, child, parent):
    """A conditional that mentions its parent and still has mass exactly 1."""
    tilt = {parent.name: (0, Fraction(rng.randint(-2, 2), 4))}
    if child.lattice:
        low, high = child.lattice[0], child.lattice[-1]
        slope = Fraction(1, 10)
        line = [(slope, {**tilt, child.name: (1, 0)}), (-slope * (low + high) / 2, tilt)]
        return [(1 / (high - low), {}), *line]
    rows = [[(Fraction(1, len(child.states)), {})] for _ in child.states]
    rows[0].append((Fraction(1, 20), tilt))
    rows[-1].append((Fraction(-1, 20), tilt))
    return Branch(child, [], rows)


def random_evidence(rng, nodes):
    """Map names to (kind, value), with every kind of evidence and with points on cuts."""
    evidence = {}
    for node in rng.sample(nodes, rng.randint(0, min(3, len(nodes)))):
        kind = rng.choice(["value", "value", "set", "likelihood"])
        if node.states:
            values = {
                "value": rng.choice(node.states),
                "set": rng.sample(node.states, rng.randint(1, len(node.states))),
                "likelihood": {state: Fraction(rng.randint(0, 5), 3) for state in node.states},
            }
        else:
            values = {
                "value": rng.choice([*node.lattice, node.lattice[1] + Fraction(1, 7)]),
                "set": (*sorted(rng.sample(node.lattice, 2)), rng.random() < 0.5),
                "likelihood": [(Fraction(1, 2), {}), (1, {node.name: (2, Fraction(-1, 3))})],
            }
        evidence[node.name] = kind, values[kind]
    return evidence


class Quadrature:
    """The joint density on a grid. Lattice points are nodes of weight zero, for densities."""

    def __init__(self, nodes, evidence):
        self.nodes = {node.name: node for node in nodes}
        self.axis = {name: number for number, name in enumerate(self.nodes)}
        self.points, self.weights = {}, {}
        for node in nodes:
            self._lay_grid(node, *evidence.get(node.name, (None, None)))
        self.factors = [self._conditional(node) for node in nodes]
        self.whole = self._contract(self.weights, [])
        self.weights = {n: self._weighted(n, *evidence.get(n, (None, None))) for n in self.nodes}
        self.mass = self._contract(self.weights, [])

    def _lay_grid(self, node, kind, value):
        if node.states:
            points, weights = np.arange(len(node.states)), np.ones(len(node.states))
        else:
            cells = [(float(a + b) / 2, float(b - a) / 2) for a, b in pairwise(node.lattice)]
            extra = [float(x) for x in node.lattice + [value] * (kind == "value")]
            points = np.concatenate([*(m + h * NODES for m, h in cells), extra])
            weights = np.concatenate([*(h * WEIGHTS for _, h in cells), np.zeros(len(extra))])
        self.points[node.name], self.weights[node.name] = points, weights

    def likelihood(self, name, kind, value):
        node, x = self.nodes[name], self.points[name]
        if kind is None:
            return np.ones(len(x))
        if node.states:
            chosen = [value] if kind == "value" else value
            return np.array(
                [float(value[s]) if kind == "likelihood" else s in chosen for s in node.states]
            )
        if kind == "set":
            low, high, is_open = value
            return (low < x) & (x < high) if is_open else (low <= x) & (x <= high)
        return evaluate(value, {name: x})

    def _weighted(self, name, kind, value):
        if kind == "value" and self.nodes[name].lattice:
            return np.eye(len(self.points[name]))[-1]
        return self.weights[name] * self.likelihood(name, kind, value).astype(float)

    def _conditional(self, node):
        names = [member.name for member in (*node.parents, node)]
        grids = np.meshgrid(*(self.points[name] for name in names), indexing="ij", sparse=True)
        shape = [len(self.points[name]) for name in names]
        table = np.broadcast_to(evaluate(node.tree, dict(zip(names, grids, strict=True))), shape)
        mass = table @ self.weights[node.name]
        if not any(p.lattice and _varies(mass, axis) for axis, p in enumerate(node.parents)):
            table = table / mass[..., None]  # otherwise it is kept as written
        return table, [self.axis[name] for name in names]

    def _contract(self, weights, kept):
        operands = [part for factor in self.factors for part in factor]
        for name, vector in weights.items():
            operands += vector, [self.axis[name]]
        return np.einsum(*operands, [self.axis[name] for name in kept], optimize=("greedy", 10**8))

    def multiply(self, table, names):
        """Take a table over the grids of `names` as further evidence."""
        self.factors.append((table, [self.axis[name] for name in names]))
        self.mass = self._contract(self.weights, [])

    def probability(self):
        return self.mass / self.whole

    def masses(self, *names):
        """Return the posterior mass at each node of the grid of `names`."""
        return self._contract(self.weights, names) / self.mass

    def density(self, name, kind, value):
        """Return the posterior density at each point of the lattice."""
        weights = {**self.weights, name: self.likelihood(name, kind, value).astype(float)}
        return (self._contract(weights, [name]) / self.mass)[-5:]


def evaluate(tree, point):
    if not isinstance(tree, Branch):
        total = 0.0
        for coefficient, factors in tree:
            term = float(coefficient)
            for name, (power, rate) in factors.items():
                term = term * point[name] ** power * np.exp(float(rate) * point[name])
            total = total + term
        return total
    x = point[tree.node.name]
    branch = (
        sum(x > float(c) if left else x >= float(c) for c, left in tree.cuts) if tree.cuts else x
    )
    return sum((branch == i) * evaluate(child, point) for i, child in enumerate(tree.children))


def _varies(mass, axis):
    """Tell whether a mass changes within some cell of the parent along `axis`."""
    cells = np.moveaxis(mass, axis, 0)[: 4 * len(NODES)].reshape(4, len(NODES), -1)
    return np.ptp(cells, axis=1).max() > 1e-12


def to_sympy(tree, rename=str):
    if not isinstance(tree, Branch):
        total = sympy.S.Zero
        for coefficient, factors in tree:
            term = sympy.Rational(coefficient)
            for name, (power, rate) in factors.items():
                x = sympy.Symbol(rename(name))
                term *= x**power * sympy.exp(sympy.Rational(rate) * x)
            total += term
        return total
    x = sympy.Symbol(rename(tree.node.name))
    conditions = [
        x <= sympy.Rational(c) if left else x < sympy.Rational(c) for c, left in tree.cuts
    ]
    if tree.node.states:
        conditions = [sympy.Eq(x, sympy.Symbol(state)) for state in tree.node.states[:-1]]
    children = [to_sympy(child, rename) for child in tree.children]
    return sympy.Piecewise(*zip(children, [*conditions, True], strict=True), evaluate=False)


def build(nodes, shuffle=None, rename=str):
    """Make the network. With the random `shuffle`, variables, states and parents are reordered."""
    net, waiting = symmte.Network(), list(nodes)

    def mixed(items):
        return shuffle.sample(items, len(items)) if shuffle else items

    while waiting:
        node = next(
            n for n in mixed(waiting) if all(rename(p.name) in net._conditionals for p in n.parents)
        )
        waiting = [other for other in waiting if other is not node]
        name, expr = rename(node.name), to_sympy(node.tree, rename)
        parents = [rename(parent.name) for parent in mixed(node.parents)]
        if node.states:
            states = mixed(node.states)
            family = [*(net[parent] for parent in parents), symmte.Discrete(name, states)]
            net.add_discrete(
                name, states, symmte.MixedTree.from_sympy(expr, family), parents, **ANY_MASS
            )
        else:
            net.add_continuous(name, (node.lattice[0], node.lattice[-1]), expr, parents, **ANY_MASS)
    return net


def to_evidence(nodes, evidence, rename=str):
    converted = {}
    for node in nodes:
        kind, value = evidence.get(node.name, (None, None))
        if node.lattice and kind == "set":
            value = sympy.Interval(*map(sympy.Rational, value[:2]), value[2], value[2])
        elif node.lattice and kind == "likelihood":
            value = to_sympy(value, rename)
        if kind:
            converted[rename(node.name)] = value
    return converted


def random_case(seed, **options):
    rng = random.Random(seed)
    nodes = random_model(rng, **options)
    return nodes, random_evidence(rng, nodes)
