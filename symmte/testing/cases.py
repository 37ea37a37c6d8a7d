"""A query on a hybrid or discrete network, as the kit solves, writes and shrinks it."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Unpack, cast

import numpy as np
from flint import arb

from _exact_core.aliases import Name
from _exact_core.budget import time_limit
from _exact_core.errors import FormatError, ImpossibleEvidenceError, QueryError
from _exact_core.formats.native import Field
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.testing.cases import BaseCase
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.pasting import short_decimal
from _exact_core.testing.recipes import LimitKeywords
from _exact_core.testing.truths import ExactProbabilities, Impossible, Json, Truth
from _exact_core.testing.verdicts import Report
from symmte.algebra import trees
from symmte.algebra.enclosures import Bounds, halves
from symmte.algebra.intervals import spans
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Potential
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.engine import univariate
from symmte.engine.distribution import Distribution
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.formats.native import (
    earliest_version,
    network_from_json,
    network_to_json,
    render_native,
    tree_to_json,
)
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.model.masses import mass_of
from symmte.model.problem import Event
from symmte.model.validation import map_rows
from symmte.network import Network
from symmte.numbers.constants import ONE, Constant
from symmte.numbers.domains import BALLS, EXACT
from symmte.numbers.reach import ReachError
from symmte.numbers.signs import accurate_ball, decimal, to_float
from symmte.testing import edits
from symmte.testing.comparison import judge
from symmte.testing.exact_density import ExactDensity, to_digits
from symmte.testing.generation import build
from symmte.testing.pasting import case_code

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class Case(BaseCase[Conditional]):
    """A `symmte.Network`, one target and evidence. It unpacks as `net, target, evidence`.

    >>> import symmte
    >>> Case(symmte.example("garden"), "Rain", {"Soil": 1.5}).query
    'P(Rain | Soil=1.5)'
    """

    network: Network
    package = "symmte"
    kinds = ("hybrid", "discrete")
    network_from_json = staticmethod(network_from_json)
    earliest_version = staticmethod(earliest_version)
    assemble = staticmethod(Network._from_conditionals)
    build = staticmethod(build)
    fix_parent = staticmethod(edits.fix_parent)
    drop_state = staticmethod(edits.drop_state)
    plainer = staticmethod(edits.plainer)

    @property
    def target_name(self) -> Name:
        if not isinstance(self.network, Network):
            raise QueryError(f"A case needs a symmte.Network, not {type(self.network).__name__}.")
        if isinstance(self.target, list | tuple):
            raise QueryError("A case has one target. Check each variable by itself.")
        return self.network[self.target].name

    def _distribution(self) -> Distribution | None:
        target = self.target_name
        try:
            return cast(Distribution, self.network.query(target, self.evidence).distribution)
        except ImpossibleEvidenceError:
            return None

    def solve(self, digits: int, timeout: float | None) -> Truth:
        with time_limit(timeout):
            return _truth(self._distribution(), digits)

    def judge(self, answer: object, exact: Truth, criteria: Criteria) -> Report:
        assert isinstance(exact, ExactProbabilities | ExactDensity)
        return judge(answer, exact, criteria, self.weight_ratio)

    def weight_ratio(self) -> float:
        """Bound the ratio of the greatest weight to the mean one, under likelihood weighting."""
        return self._peak_over_mass(Variable)

    def rarity(self) -> float:
        return self._peak_over_mass(Continuous)

    def _peak_over_mass(self, kind: type[Variable]) -> float:
        """Divide the greatest likelihood of the observations of one `kind` by P(evidence)."""
        net, findings = self.network, self.network._findings(self.evidence)
        factors = list[Potential](
            self.nodes[v.name] for v in findings.observed if isinstance(v, kind)
        )
        if net.unnormalized or any(isinstance(factor, Deterministic) for factor in factors):
            return math.inf
        [(_, mass)] = net._exact_probability(self.evidence, None, "lazy", DEFAULT_BUDGET)
        factors += [factor for factor in findings.likelihoods if not isinstance(factor, Event)]
        ratio = 1 / accurate_ball(mass, 30)
        for factor in factors:
            ratio *= _peak(trees.observe(factor.tree, findings.observed, EXACT), factor.variables)
        return max(1.0, float(ratio)) if ratio.is_finite() else math.inf

    def code(self) -> str:
        return case_code(self.network, self.target_name, self.evidence)

    def network_json(self) -> Json:
        return {"nodes": network_to_json(self.network)["nodes"]}

    def query_json(self) -> Json:
        target, findings = self.target_name, self.network._findings(self.evidence)
        observed = [
            [v.name, tree_to_json(Leaf.constant(x.value)) if isinstance(x, Point) else x]
            for v, x in findings.observed.items()
        ]
        soft = [
            [
                p.variables[-1].name,
                repr(p.condition) if isinstance(p, Event) else tree_to_json(p.tree),
            ]
            for p in findings.likelihoods
        ]
        observed.sort(key=repr)
        return {"target": target, "observed": observed, "likelihoods": sorted(soft, key=repr)}

    def for_suite(self, digits: int, timeout: float | None) -> tuple[Json, Json, Json]:
        with time_limit(timeout):
            query: Json = {"target": self.target_name, "evidence": self._evidence_json()}
            rescaled = self.remembered(digits, partial(self._with_mass_one, digits))
            case = Case(rescaled, self.target, self.evidence)
            distribution = case._distribution()
            answer = (truth := _truth(distribution, digits)).to_json(digits)
            if distribution and isinstance(truth, ExactDensity):
                answer |= _tabulated(distribution, truth, digits)
        return case.remembered("json", case.network_json), query, answer

    def _with_mass_one(self, digits: int) -> Network:
        """An engine takes the densities of a suite as written, so they must be rescaled already."""
        net = self.assemble(_rescaled(node, digits) for node in self.nodes.values())
        render_native(net)  # a number too long to write must fail its own cases alone
        return net

    def _evidence_json(self) -> list[Json]:
        findings, listed = self.network._findings(self.evidence), list[Json]()
        for variable, x in findings.observed.items():
            if isinstance(variable, Discrete) and isinstance(x, int):
                listed.append({"variable": variable.name, "state": variable.states[x]})
            elif isinstance(x, Point) and not isinstance(x.value, Constant):
                listed.append({"variable": variable.name, "value": x.value})
        if findings.likelihoods or len(listed) < len(findings.observed):
            raise FormatError("A suite holds only evidence that is a state or a rational number.")
        return listed

    @staticmethod
    def truth_from_json(field: Field, digits: int) -> Truth:
        if "density" in field:
            return ExactDensity.from_json(field)
        return BaseCase.truth_from_json(field, digits)

    @property
    def nodes(self) -> Mapping[Name, Conditional]:
        return self.network._conditionals

    def states(self, name: Name) -> Sequence[Name]:
        variable = self.nodes[name].variable
        return variable.states if isinstance(variable, Discrete) else ()

    def values(self, name: Name) -> Sequence[Name | float | Fraction]:
        if states := self.states(name):
            return states
        if self.network._model.tails.left_out:  # most cells of a fit lie far out in its tails
            draws = self.remembered(("draws", name), lambda: self.network.query(name).sample(9, 0))
            return list(map(float, draws))
        points = [cell.inner_point() for cell in spans(self.network._model.grids[str(name)])]
        return [float(x) if short_decimal(x) else to_fraction(x) for x in points]

    def entries(self) -> Iterator[Fraction | float]:
        for node in self.nodes.values():
            if isinstance(node, ConditionalTable):
                yield from (to_fraction(entry) for row in node.rows for entry in row)
            elif not isinstance(node, Deterministic):
                for leaf in trees.leaves(node.written):
                    yield max((abs(to_float(c)) for c in leaf.terms.values()), default=0)

    def corners(self) -> set[str]:
        nodes = self.nodes.values()
        general = [n for n in nodes if not isinstance(n, ConditionalTable | Deterministic)]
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
            "sloped": any(trees.is_sloped(node.written) for node in general),
            "deterministic": any(isinstance(node, Deterministic) for node in nodes),
            "on-cut": any(c.is_finite and c.value == x for z, x in points for c in grids[str(z)]),
        }
        return super().corners() | {corner for corner, reached in found.items() if reached}


def discrete_cases(**shape: Unpack[LimitKeywords]) -> SearchStrategy[Case]:
    """Return a Hypothesis strategy for queries on discrete networks.

    The keywords are `max_variables`, `max_states`, `max_parents`, `avoid` and `include`.

    >>> cases = discrete_cases(max_variables=4, avoid="zeros")
    """
    return Case.strategy("discrete", shape)


def hybrid_cases(**shape: Unpack[LimitKeywords]) -> SearchStrategy[Case]:
    """Do as `discrete_cases`, for networks of discrete and continuous variables.

    >>> cases = hybrid_cases(include="powers")
    """
    return Case.strategy("hybrid", shape)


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
    if isinstance(conditional, ConditionalTable) or not (conditional.adjustment or conditional.dip):
        return conditional
    variable, masses = conditional.variable, list[object]()

    def scaled(row: Tree, region: object) -> Tree:
        # One factor for the whole row keeps its mass the same for all values of the parents.
        masses.append(mass := mass_of(row, [variable]))
        factor = ONE if isinstance(mass, Leaf) else to_digits(ONE / mass, digits + 5)
        return trees.scale(row, factor)

    tree = map_rows(conditional.written, variable, scaled)
    if conditional.dip or any(isinstance(mass, Leaf) for mass in masses):
        tree = conditional.tree  # no factor repairs it, so it is written exactly
    return Conditional(variable, conditional.parents, tree)


def _tabulated(distribution: Distribution, curve: ExactDensity, digits: int) -> Json:
    """Return the pdf and the cdf at a point inside each of the curve's cells."""
    rows = []
    for x in map(to_rational, np.unique((curve.edges[:-1] + curve.edges[1:]) / 2).tolist()):
        with contextlib.suppress(ReachError):  # the point lies in a tail that a fit left out
            pdf = distribution.density({distribution.variable: Point(x, x)})
            below = univariate.cdf(distribution, Point(x, x))
            rows.append((x, decimal(pdf, digits), decimal(below, digits)))
    return dict(zip(("points", "pdf", "cdf"), zip(*rows, strict=True), strict=True))


def _peak(tree: Tree, variables: Sequence[Variable]) -> arb:
    """Bound a tree from above. Each region is cut into eight, since small boxes are tight."""
    peak = arb(0)
    with BALLS:
        for region, leaf in trees.branches(tree, trees.Region.of(variables)):
            bounds, boxes = Bounds(leaf.map(BALLS.convert), BALLS), [region.box(leaf.names)]
            for name in (sorted(leaf.names) * 3)[:3]:
                boxes = [{**box, name: half} for box in boxes for half in halves(box[name])]
            for box in boxes:
                peak = peak.max(bounds.over(box, level=peak).upper())
    return peak
