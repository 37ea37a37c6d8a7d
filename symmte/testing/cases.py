"""A query on a hybrid or discrete network, as the kit solves, writes and shrinks it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, Self

import numpy as np
from flint import arb

from _exact_core.budget import time_limit
from _exact_core.errors import FormatError, ImpossibleEvidenceError, QueryError
from _exact_core.formats.native import Field
from _exact_core.names import Name
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.testing import cases
from _exact_core.testing.forms import Density
from _exact_core.testing.recipes import Limits, Recipe
from _exact_core.testing.source import short_decimal
from _exact_core.testing.truths import ExactProbabilities, Impossible, Truth
from symmte.algebra import trees
from symmte.algebra.intervals import Span, spans
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy
from symmte.engine.distribution import Distribution
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.formats.native_reader import network_from_json
from symmte.formats.native_writer import network_to_json, render_native, tree_to_json
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.network import Network
from symmte.numbers.constants import Constant
from symmte.numbers.domains import BALLS, EXACT
from symmte.numbers.signs import accurate_ball, decimal, to_float
from symmte.posteriors import ContinuousPosterior
from symmte.testing import edits
from symmte.testing.curves import ExactDensity, to_digits
from symmte.testing.generation import build
from symmte.testing.source import case_code


class Case(cases.Case[Conditional]):
    """A `symmte.Network`, one target and evidence. It unpacks as `net, target, evidence`."""

    package = "symmte"
    kinds = ("hybrid", "discrete")

    fix_parent = staticmethod(edits.fix_parent)
    drop_state = staticmethod(edits.drop_state)
    plainer = staticmethod(edits.plainer)

    @property
    def _variable(self) -> Variable:
        if not isinstance(self.network, Network):
            raise QueryError(f"A case needs a symmte.Network, not {type(self.network).__name__}.")
        if isinstance(self.target, list | tuple):
            raise QueryError("A case has one target. Check each variable by itself.")
        return self.network[self.target]

    def _distribution(self) -> Distribution | None:
        variable = self._variable
        try:
            return self.network.query(variable, self.evidence).distribution  # type: ignore[no-any-return]
        except ImpossibleEvidenceError:
            return None

    def solve(self, digits: int, timeout: float | None) -> Truth:
        with time_limit(timeout):
            return _truth(self._distribution(), digits)

    def adapt(self, answer: Any) -> Any:
        if is_sympy(answer) and len(answer.free_symbols) <= 1:
            return Density(_as_function(answer))
        if isinstance(answer, ContinuousPosterior):
            answer = ExactDensity.of(answer.distribution, 17)
        return (
            Density(answer.pdf, answer.cuts.tolist())
            if isinstance(answer, ExactDensity)
            else answer
        )

    def weight_ratio(self) -> float:
        net, findings = self.network, self.network._findings(self.evidence)
        if net.unnormalized:
            return math.inf
        [(_, mass)] = net._exact_probability(self.evidence, None, "lazy", None, DEFAULT_BUDGET)
        factors = [net._conditionals[v.name] for v in findings.observed] + findings.likelihoods
        ratio = 1 / accurate_ball(mass, 30)
        for factor in factors:
            ratio *= _peak(trees.observe(factor.tree, findings.observed, EXACT), factor.variables)
        return max(1.0, float(ratio)) if ratio.is_finite() else math.inf

    def code(self) -> str:
        return case_code(self.network, self._variable.name, self.evidence)

    def network_json(self) -> dict[str, Any]:
        return {"nodes": network_to_json(self.network)["nodes"]}

    def query_json(self) -> dict[str, Any]:
        target, findings = self._variable.name, self.network._findings(self.evidence)
        observed = [
            [v.name, tree_to_json(Leaf.constant(x.value)) if isinstance(x, Point) else x]
            for v, x in findings.observed.items()
        ]
        soft = [[p.variables[-1].name, tree_to_json(p.tree)] for p in findings.likelihoods]
        return {
            "target": target,
            "observed": sorted(observed, key=repr),
            "likelihoods": sorted(soft, key=repr),
        }

    def for_suite(self, digits: int, timeout: float | None) -> dict[str, Any]:
        with time_limit(timeout):
            target, evidence = self._variable.name, self._evidence_json()
            rescaled = self.remembered(digits, partial(self._with_mass_one, digits))
            case = Case(rescaled, target, self.evidence)
            distribution = case._distribution()
            answer = (truth := _truth(distribution, digits)).to_json(digits)
            if distribution and isinstance(truth, ExactDensity):
                answer |= _tabulated(distribution, truth, digits)
        network = case.remembered("json", case.network_json)
        return {"network": network, "target": target, "evidence": evidence, "answer": answer}

    def _with_mass_one(self, digits: int) -> Network:
        """An engine takes the densities of a suite as written, so they must be rescaled already."""
        net = self.assemble(_rescaled(node, digits) for node in self.nodes.values())
        render_native(net)  # a number too long to write must fail its own cases alone
        return net

    def _evidence_json(self) -> list[dict[str, Any]]:
        findings = self.network._findings(self.evidence)
        values = [x.value for x in findings.observed.values() if isinstance(x, Point)]
        if findings.likelihoods or any(isinstance(value, Constant) for value in values):
            raise FormatError("A suite holds only evidence that is a state or a rational number.")
        return [
            {
                "variable": v.name,
                **({"value": x.value} if isinstance(x, Point) else {"state": v.states[x]}),
            }
            for v, x in findings.observed.items()
        ]

    @classmethod
    def network_from_json(cls, field: Field) -> Network:
        return network_from_json(field)

    @classmethod
    def truth_from_json(cls, field: Field, digits: int) -> Truth:
        if "density" in field:
            return ExactDensity.from_json(field["density"])
        return super().truth_from_json(field, digits)

    @classmethod
    def from_recipe(cls, recipe: Recipe, kind: str, limits: Limits) -> Self:
        return cls(*build(recipe, kind == "hybrid", limits))

    @property
    def nodes(self) -> Mapping[Name, Conditional]:
        return self.network._conditionals  # type: ignore[no-any-return]

    @property
    def parents(self) -> dict[Name, Sequence[Name]]:
        return {name: [p.name for p in node.parents] for name, node in self.nodes.items()}

    def states(self, name: Name) -> Sequence[Name]:
        variable = self.nodes[name].variable
        return variable.states if isinstance(variable, Discrete) else ()

    def values(self, name: Name) -> Sequence[Any]:
        if states := self.states(name):
            return states
        points = [cell.inner_point() for cell in spans(self.network._model.grids[name])]
        return [float(x) if short_decimal(x) else to_fraction(x) for x in points]

    def entries(self) -> Iterator[Fraction | float]:
        for node in self.nodes.values():
            if isinstance(node, ConditionalTable):
                yield from (to_fraction(entry) for row in node.rows for entry in row)
            else:
                for leaf in trees.leaves(node.written):
                    yield max((abs(to_float(c)) for c in leaf.terms.values()), default=0)

    def corners(self) -> set[str]:
        general = [node for node in self.nodes.values() if not isinstance(node, ConditionalTable)]
        terms = [
            (node.variable.name, monomial.factors, coefficient)
            for node in general
            for leaf in trees.leaves(node.written)
            for monomial, coefficient in leaf.terms.items()
        ]
        observed, grids = self.network._findings(self.evidence).observed, self.network._model.grids
        points = [(v.name, x.value) for v, x in observed.items() if isinstance(x, Point)]
        found = {
            "negative-coefficients": any(to_float(c) < 0 for _, _, c in terms),
            "powers": any(power for _, factors, _ in terms for _, power, _ in factors),
            "parent-terms": any(z != own for own, factors, _ in terms for z, _, _ in factors),
            "on-cut": any(c.is_finite and c.value == x for z, x in points for c in grids[z]),
        }
        return super().corners() | {corner for corner, reached in found.items() if reached}

    def assemble(self, nodes: Iterable[Conditional]) -> Network:
        return Network._from_conditionals(nodes)


def _as_function(expr: Any) -> Any:
    import sympy

    x = sympy.Dummy(real=True)
    return sympy.lambdify(x, expr.xreplace(dict.fromkeys(expr.free_symbols, x)).evalf(20), "math")


def _truth(distribution: Distribution | None, digits: int) -> Truth:
    if distribution is None:
        return Impossible()
    [variable] = distribution.variables
    if not isinstance(variable, Discrete):
        return ExactDensity.of(distribution, digits)
    exact = distribution.probabilities()
    is_rounded = any(isinstance(p, Constant) for p in exact)
    values = [to_digits(p, digits) for p in exact] if is_rounded else exact
    by_state = dict(zip(variable.states, map(to_fraction, values), strict=True))
    return ExactProbabilities(by_state, digits if is_rounded else None)


def _rescaled(conditional: Conditional, digits: int) -> Conditional:
    """Return the conditional written with its rows at mass 1, to at least `digits` digits."""
    if isinstance(conditional, ConditionalTable) or not conditional.adjustment:
        return conditional

    def rounded(leaf: Leaf) -> Leaf:
        return leaf.map(lambda c: to_digits(c, digits + 5))

    tree = trees.map_leaves(conditional.tree, rounded)
    return Conditional(conditional.variable, conditional.parents, tree)


def _tabulated(distribution: Distribution, curve: ExactDensity, digits: int) -> dict[str, Any]:
    """Return the pdf and the cdf at a point inside each of the curve's cells."""
    middles = np.unique((curve.edges[:-1] + curve.edges[1:]) / 2).tolist()
    points = [Point(x, x) for x in map(to_rational, middles)]
    return {
        "points": [point.value for point in points],
        "pdf": [decimal(distribution.density({distribution.variable: x}), digits) for x in points],
        "cdf": [decimal(distribution.cdf(x), digits) for x in points],
    }


def _peak(tree: Tree, variables: Sequence[Variable]) -> arb:
    """Bound a tree from above."""
    ranges: trees.Region = {v: v.span for v in variables if isinstance(v, Continuous)}
    peak = arb(0)
    with BALLS:
        for region, leaf in trees.branches(tree, ranges):
            box = {v.name: _ball(arc) for v, arc in region.items() if isinstance(arc, Span)}
            peak = peak.max(leaf.map(BALLS.convert).evaluate(box, BALLS).upper())
    return peak


def _ball(span: Span) -> arb:
    low, high = (arb(end.value) if end.is_finite else arb(end.rank) for end in span)
    return low.union(high)
