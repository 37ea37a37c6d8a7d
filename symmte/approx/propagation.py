"""Penniless propagation: on Shenoy-Shafer as in section 5.2, and on lazy propagation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from _exact_core.budget import check_time, time_limit
from _exact_core.errors import ImpossibleEvidenceError
from _exact_core.names import ByName
from symmte.algebra import trees
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.approx.arithmetic import in_floating_point, require_accuracy, to_exact_tree
from symmte.approx.boxes import Geometry
from symmte.approx.pruning import Pruner, Setting
from symmte.approx.questions import Approximation, Question
from symmte.engine.lazy import Lazy
from symmte.engine.plans import Plan, Step
from symmte.engine.shenoy_shafer import Mailboxes
from symmte.network import Network
from symmte.numbers.constants import Value
from symmte.paper import operations
from symmte.paper.join_tree import JoinTree
from symmte.paper.lookahead import lookahead_join_tree

Marginals = dict[Variable, tuple[Tree, int]]  # each with the size of the tree that it came from

_LARGE_PRODUCT = 20_000  # terms


class Propagated(Approximation):
    """Posteriors from a propagation.

    `sizes` has the statistic of Table 4 for each variable: the terms in the product, before any
    pruning, from which its marginal was taken.
    """

    sizes: ByName[int]

    @property
    def mean_size(self) -> float:
        return sum(self.sizes.values()) / max(len(self.sizes), 1)

    @property
    def max_size(self) -> int:
        return max(self.sizes.values(), default=0)


def penniless(
    net: Network,
    evidence: Any = None,
    alpha: int | None = 2,
    eps_join: float = 0,
    eps_dis: float = 0,
    *,
    setting: str | None = None,
    targets: Any = None,
    timeout: float | None = None,
) -> Propagated:
    """Return the posterior of each unobserved variable, or of `targets`, by Penniless.

    Every leaf keeps a constant and `alpha` other terms; None keeps all. `eps_join` and `eps_dis`
    are the thresholds of PRUNE MERGE and PRUNE DISCRETE. `setting`, "A" to "E", names a column of
    Table 2 instead.

    >>> import symmte
    >>> penniless(symmte.example("garden"), {"Soil": 1.5})["Rain"]
    <Approximate posterior (penniless) of Rain: no 0.488067, yes 0.511933>
    """
    chosen = Setting.choose(setting, alpha, eps_join, eps_dis)
    with time_limit(timeout):
        return propagate(Question(net, evidence, targets), chosen, "penniless")


def lazy_penniless(
    net: Network,
    evidence: Any = None,
    alpha: int | None = 2,
    eps_join: float = 0,
    eps_dis: float = 0,
    *,
    setting: str | None = None,
    targets: Any = None,
    timeout: float | None = None,
) -> Propagated:
    """Do as `penniless`, but with factored messages that leave out barren variables.

    Far less is multiplied, so far less is pruned. The posteriors themselves are not.
    """
    chosen = Setting.choose(setting, alpha, eps_join, eps_dis)
    with time_limit(timeout):
        question = Question(net, evidence, targets)
        plan = Lazy(question.model, question.findings, [(v,) for v in question.targets]).plan
        return _answer(question, partial(_run_plan, question, plan, chosen), "lazy penniless")


def propagate(question: Question, setting: Setting, method: str) -> Propagated:
    """Run Penniless, and label its posteriors with `method`."""
    join_tree = lookahead_join_tree(question.potentials, question.observed)
    return _answer(question, partial(_pass_messages, question, join_tree, setting), method)


def _answer(
    question: Question, run: Callable[[list[Tree], Geometry], Marginals], method: str
) -> Propagated:
    marginals = in_floating_point(question.sources, run)
    exact = {variable: to_exact_tree(tree) for variable, (tree, _) in marginals.items()}
    answer = Propagated(question.posteriors(exact, method))
    answer.method = method
    answer.sizes = ByName({variable.name: size for variable, (_, size) in marginals.items()})
    return answer


def positive(mass: Value) -> Value:
    """Return the mass of the evidence, or a factor of it, unless it shows that to be impossible."""
    if require_accuracy(mass) > 0:
        return mass
    reason = "has probability zero" if mass == 0 else "lies where a density dips below zero"
    raise ImpossibleEvidenceError(f"The evidence {reason}.")


def _normalized(tree: Tree, variable: Variable, geometry: Geometry) -> Tree:
    return trees.scale(tree, 1 / positive(geometry.weight(tree, [variable])))


def product(
    factors: Sequence[Tree], variables: Collection[Variable], setting: Setting, geometry: Geometry
) -> Tree:
    """COMBINE trees over `variables`, pruning on the way only if the product grows very large."""
    tree = operations.product(factors[:1], geometry.domain)
    for factor in factors[1:]:
        if trees.size(tree) > _LARGE_PRODUCT:
            tree = Pruner(tree, variables, setting, geometry).pruned()
        tree = operations.combine(tree, factor)
    return tree


class PrunedMailboxes(Mailboxes):
    """Shenoy-Shafer's mailboxes, with PRUNE after each combination and each marginalisation."""

    def __init__(
        self,
        question: Question,
        join_tree: JoinTree[Variable],
        setting: Setting,
        sources: list[Tree],
        geometry: Geometry,
    ) -> None:
        super().__init__(join_tree, [], question.findings, geometry.domain, self._prune)
        self.setting, self.geometry = setting, geometry
        for tree, scope in zip(sources, question.scopes, strict=True):
            self.assigned[join_tree.home(scope)].append(tree)
        for node, clique in join_tree.cliques.items():
            self.assigned[node] = [product(self.assigned[node], clique, setting, geometry)]
        self.sizes: dict[int, int] = {}  # of each clique's latest product

    def _prune(self, tree: Tree, variables: Collection[Variable]) -> Tree:
        return Pruner(tree, variables, self.setting, self.geometry).pruned()

    def combined(self, node: int, but: int | None = None) -> Tree:
        clique = self.join_tree.cliques[node]
        tree = product(self.gathered(node, but), clique, self.setting, self.geometry)
        self.sizes[node] = trees.size(tree)
        return self.simplify(tree, clique)

    def marginal(self, tree: Tree, node: int, keep: frozenset[Variable]) -> Tree:
        others = self.join_tree.cliques[node] - keep
        return self.simplify(self.geometry.marginalize_out(tree, others), keep)


def _pass_messages(
    question: Question,
    join_tree: JoinTree[Variable],
    setting: Setting,
    sources: list[Tree],
    geometry: Geometry,
) -> Marginals:
    """Propagate up and down, and take each marginal from the smallest clique that has it."""
    cliques = sorted(join_tree.cliques.items(), key=lambda item: -len(item[1]))
    smallest = {variable: node for node, clique in cliques for variable in clique}
    served: dict[int, list[Variable]] = {}
    for variable in question.targets:
        served.setdefault(smallest[variable], []).append(variable)
    boxes = PrunedMailboxes(question, join_tree, setting, sources, geometry)
    boxes.propagate(served)
    positive(geometry.weight(boxes.combined(join_tree.root), join_tree.cliques[join_tree.root]))
    marginals = {}
    for node, variables in served.items():
        combined, size = boxes.combined(node), boxes.sizes[node]
        for variable in variables:
            marginal = boxes.marginal(combined, node, frozenset([variable]))
            marginals[variable] = _normalized(marginal, variable, geometry), size
    return {variable: marginals[variable] for variable in question.targets}


def flattened(question: Question, sources: list[Tree], geometry: Geometry) -> list[Tree]:
    """Average the density of each flat variable over its cells, which loses nothing to others."""
    result = list(sources)
    for variable in question.flat_variables():
        number = question.model.position[variable.name]
        result[number] = geometry.flatten(
            sources[number], {variable: question.grids[variable.name]}
        )
    return result


def _run_plan(
    question: Question, plan: Plan, setting: Setting, sources: list[Tree], geometry: Geometry
) -> Marginals:
    """Run the steps of a lazy plan on trees, pruning each result that a later step takes."""
    variables, flat = question.model.variables, flattened(question, sources, geometry)
    passed_on = {each for step in plan.steps for each in step.inputs}
    results: dict[Step, tuple[Tree, int]] = {}
    messages: dict[Step, Tree] = {}
    for step in plan.steps:
        check_time()
        scope, gone = ([variables[v] for v in sorted(s)] for s in (step.scope, step.eliminated))
        if step.inputs:
            whole = product([messages[s] for s in step.inputs], scope + gone, setting, geometry)
        else:
            whole = (sources if step.density else flat)[step.source]
            # The plan takes a parent with only one possible state as known.
            known = set(question.scopes[step.source]).difference(scope)
            states = {v: question.model.certain[question.model.position[v.name]] for v in known}
            whole = trees.observe(whole, states, geometry.domain)
        tree = geometry.marginalize_out(whole, gone)
        results[step] = tree, trees.size(whole)
        if step.inputs and step in passed_on:
            tree = Pruner(tree, scope, setting, geometry).pruned()
        messages[step] = tree
    for step in plan.constants:
        positive(trees.scalar(results[step][0], geometry.domain))
    marginals = {}
    for variable in question.targets:
        tree, size = results[plan.results[frozenset(question.model.positions([variable]))]]
        marginals[variable] = _normalized(tree, variable, geometry), size
    return marginals
