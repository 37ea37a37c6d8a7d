"""Penniless propagation: on Shenoy-Shafer as in section 5.2, and on lazy propagation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from _exact_core.budget import time_limit
from _exact_core.errors import ImpossibleEvidenceError
from _exact_core.names import ByName
from symmte.algebra import trees
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.approx.arithmetic import in_floating_point, require_accuracy
from symmte.approx.exact_pruning import choose_setting
from symmte.approx.pruned_plans import PrunedTrees
from symmte.approx.questions import Approximation, Question, Targets
from symmte.engine.executor import execute
from symmte.engine.plans import Plan, Step
from symmte.model.evidence import Evidence
from symmte.network import Network
from symmte.numbers.constants import Value
from symmte.paper import penniless as paper
from symmte.paper.boxes import Geometry, as_exact
from symmte.paper.join_tree import JoinTree
from symmte.paper.lookahead import lookahead_join_tree
from symmte.paper.operations import continuous_first, marginalize_out, total
from symmte.paper.pruning import Setting, prune
from symmte.paper.shenoy_shafer import Mailboxes

Marginals = dict[Variable, tuple[Tree, int]]  # each with the size of the tree that it came from


class Propagated(Approximation):
    """Posteriors from a propagation.

    `sizes` has the statistic of Table 4 for each variable: the terms in the product, before any
    pruning, from which its marginal was taken.
    """

    def __init__(self, question: Question, run: Callable[[list[Tree], Geometry], Marginals]):
        try:
            found = in_floating_point(question.sources, run)
        except ImpossibleEvidenceError:
            if question.model.tails.left_out:  # the evidence may only lie beyond the reach of a fit
                question.check_possible()
            raise
        super().__init__(question, {v: trees.map_leaves(found[v][0], as_exact) for v in found})
        self.sizes: ByName[int] = ByName({v.name: found[v][1] for v in question.targets})

    @property
    def mean_size(self) -> float:
        """The mean of `sizes`."""
        return sum(self.sizes.values()) / max(len(self.sizes), 1)

    @property
    def max_size(self) -> int:
        """The largest of `sizes`."""
        return max(self.sizes.values(), default=0)


def penniless(
    net: Network,
    evidence: Evidence = None,
    alpha: int | None = 2,
    eps_join: float = 0,
    eps_dis: float = 0,
    *,
    setting: str | None = None,
    targets: Targets = None,
    timeout: float | None = None,
) -> Propagated:
    """Return the posterior of each unobserved variable, or of `targets`, by Penniless (5.2).

    Every leaf keeps a constant and `alpha` other terms; None keeps all. `eps_join` and `eps_dis`
    are the thresholds of PRUNE MERGE and PRUNE DISCRETE. `setting`, "A" to "E", names a column of
    Table 2 instead. Symbols and sloped regions raise `QueryError`. The algorithm itself is in
    `symmte.paper.penniless`.

    >>> import symmte
    >>> penniless(symmte.example("garden"), {"Soil": 1.5})["Rain"]
    <Approximate posterior (penniless) of Rain: no 0.488067, yes 0.511933>
    """
    chosen = choose_setting(setting, alpha, eps_join, eps_dis)
    with time_limit(timeout):
        return propagate(Question(net, evidence, targets, "penniless"), chosen)


def lazy_penniless(
    net: Network,
    evidence: Evidence = None,
    alpha: int | None = 2,
    eps_join: float = 0,
    eps_dis: float = 0,
    *,
    setting: str | None = None,
    targets: Targets = None,
    timeout: float | None = None,
) -> Propagated:
    """Do as `penniless`, but with factored messages that leave out barren variables.

    Far less is multiplied, so far less is pruned. The posteriors themselves are not pruned.

    >>> import symmte
    >>> lazy_penniless(symmte.example("garden"), {"Soil": 1.5})["Rain"]
    <Approximate posterior (lazy penniless) of Rain: no 0.488067, yes 0.511933>
    """
    chosen = choose_setting(setting, alpha, eps_join, eps_dis)
    with time_limit(timeout):
        question = Question(net, evidence, targets, "lazy penniless")
        scopes = [frozenset([number]) for number in question.model.positions(question.targets)]
        plan = question.planner().plan(scopes)
        return Propagated(question, partial(_run_plan, question, plan, chosen))


def propagate(question: Question, setting: Setting) -> Propagated:
    """Answer a question by the paper's Penniless algorithm."""
    join_tree = lookahead_join_tree(question.potentials, question.observed)
    return Propagated(question, partial(_pass_messages, question, join_tree, setting))


def _positive(mass: Value) -> Value:
    """Return the mass of the evidence, or a factor of it, unless it shows that to be impossible."""
    if require_accuracy(mass) > 0:
        return mass
    raise ImpossibleEvidenceError("The evidence has probability zero.")


def _normalized(tree: Tree, variable: Variable, geometry: Geometry) -> Tree:
    return trees.scale(tree, 1 / _positive(total(tree, [variable], geometry.domain)))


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
    served: dict[int, list[Variable]] = {join_tree.root: []}
    for variable in question.targets:
        served.setdefault(smallest[variable], []).append(variable)
    mailboxes = Mailboxes(join_tree, zip(sources, question.scopes, strict=True))
    paper.penniless(mailboxes, served, setting, geometry)
    marginals = {}
    for node, variables in served.items():
        clique = join_tree.cliques[node]
        whole = paper.combine_all(mailboxes.gathered(node), clique, setting, geometry)
        pruned = prune(whole, clique, setting, geometry)
        if not variables:
            _positive(total(pruned, continuous_first(clique), geometry.domain))
        for variable in variables:
            marginal = marginalize_out(
                pruned, continuous_first(clique - {variable}), geometry.domain
            )
            marginal = prune(marginal, [variable], setting, geometry)
            marginals[variable] = _normalized(marginal, variable, geometry), trees.size(whole)
    return marginals


def _run_plan(
    question: Question, plan: Plan, setting: Setting, sources: list[Tree], geometry: Geometry
) -> Marginals:
    """Run a lazy plan on trees, pruning each result that a later step takes."""
    held = PrunedTrees(question, sources, setting, geometry)
    passed_on = {each for step in plan.steps for each in step.inputs}

    def prune_if_passed_on(step: Step, tree: Tree) -> Tree:
        return held.prune(step, tree) if step in passed_on else tree

    results = execute(plan.steps, held, {}, prune_if_passed_on)
    for step in plan.constants:
        _positive(trees.scalar(results[step], geometry.domain))
    marginals = {}
    for (number,), step in plan.results.items():
        variable = question.model.variables[number]
        size = held.sizes.get(step, trees.size(results[step]))
        marginals[variable] = _normalized(results[step], variable, geometry), size
    return marginals
