"""Join trees, the size bound and plans."""

import math
import random

import networkx
import pytest
import sympy

import symmte
from _exact_core.orders import clique_size, eliminate_greedily
from symmte.algebra import trees
from symmte.numbers.domains import EXACT
from symmte.paper import operations
from symmte.paper.join_tree import JoinTree
from symmte.paper.lookahead import Shape, size_bound
from tests.test_symmte import reference


@pytest.mark.parametrize("seed", range(30))
def test_a_join_tree_covers_the_scopes_with_running_intersection(seed):
    rng = random.Random(seed)
    variables = range(rng.randint(3, 25))
    hub = [0] * (seed % 2)
    scopes = [{*hub, *rng.sample(variables, rng.randint(1, 2))} for _ in variables]
    tree = JoinTree(eliminate_greedily(scopes, variables, clique_size(dict.fromkeys(variables, 2))))
    graph = networkx.Graph(tree.parent.items())
    graph.add_nodes_from(tree.cliques)
    assert networkx.is_tree(graph) and max(degree for _, degree in graph.degree) <= 4
    assert all(scope <= tree.cliques[tree.home(scope)] for scope in scopes)
    for variable in variables:
        holders = [node for node, clique in tree.cliques.items() if variable in clique]
        assert networkx.is_connected(graph.subgraph(holders))


@pytest.mark.parametrize("seed", range(30))
def test_proposition_6_bounds_the_size_of_a_combination(seed):
    potentials = reference.build(reference.random_case(seed, size=3)[0])._model.potentials
    product = operations.product([potential.tree for potential in potentials], EXACT)
    assert trees.size(product) <= size_bound([Shape.of(potential) for potential in potentials])


def test_proposition_6_is_attained_by_independent_densities():
    net = symmte.Network()
    net.add_discrete("D", [0, 1, 2], [0.2, 0.3, 0.5])
    for x in sympy.symbols("x y"):
        rows = [
            sympy.Piecewise((k + sympy.exp(x), x < 0.5), (1 + sympy.exp(-x), True))
            for k in (1, 2, 3)
        ]
        net.add_continuous(x, (0, 1), rows, "D", normalize=True)
    size = math.prod(map(net.conditional, net)).size
    assert size == size_bound([Shape.of(p) for p in net._model.potentials]) == 3 * (2 * 2) ** 2


def test_the_lookahead_order_takes_the_smallest_clique_first():
    net = symmte.example("commute")
    assert net.join_tree().order[0].name in ("Strike", "Late")
    assert max(map(len, net.join_tree().cliques.values())) == 3
    assert all(
        net["Train"] not in clique
        for clique in net.join_tree({"Train": "delayed"}).cliques.values()
    )


def test_a_plan_prints_and_drops_what_does_not_matter():
    plan = symmte.example("pump").plan("Age", {"Vibration": 3})
    assert set(plan.unused) == {"Load", "Heat", "Noise", "Trip"}
    assert plan.cost < symmte.example("pump").plan().cost
    assert "P(Bearing)" in str(plan) and f"{plan.cost} table entries" in str(plan)


def test_new_values_reuse_the_plan_and_the_integrals():
    net = symmte.example("pump")
    net.marginals({"Vibration": 3, "Trip": "no"})
    integrals = dict(net._conditionals["Heat"].cache)
    net.marginals({"Vibration": 8, "Trip": "yes"})
    assert len(net._model.plans) == 1
    assert integrals and net._conditionals["Heat"].cache == integrals


@pytest.mark.parametrize("method", ["lazy", "shenoy-shafer"])
def test_exploding_terms_are_refused(method, monkeypatch):
    monkeypatch.setattr("symmte.numbers.sums.MAX_TERMS", 2000)
    x, net = sympy.Symbol("x"), symmte.Network()
    net.add_continuous(x, (0, 1), 1)
    for k in range(30):
        net.add_discrete(k, [0, 1], [sympy.exp(-x / 2**k), 1 - sympy.exp(-x / 2**k)], x)
    with pytest.raises(symmte.BudgetExceededError, match="terms in one product"):
        net.query(x, dict.fromkeys(range(30), 1), method=method)


def test_variables_of_one_state_do_not_count_as_axes():
    net = symmte.Network()
    for i in range(80):
        net.add_discrete(i, ["only"], [1], range(max(0, i - 5), i))
    for i in range(80):
        net.add_discrete(f"c{i}", [0, 1], [0.25, 0.75], [(i + k * k) % 80 for k in range(5)])
    posteriors = net.marginals({f"c{i}": 0 for i in range(79)})
    assert (posteriors["c79"][0], posteriors[40]["only"]) == (sympy.Rational(1, 4), 1)


@pytest.mark.parametrize("seed", range(60))
def test_what_is_rational_alone_is_rational_among_all_the_marginals(seed):
    nodes, evidence = reference.random_case(seed, size=7)
    net, given = reference.build(nodes), reference.to_evidence(nodes, evidence)
    if net.probability(given) != 0:
        for name, posterior in net.marginals(given).items():
            alone = net.query(name, given).distribution.complexity
            assert (posterior.distribution.complexity == 0) == (alone == 0) and alone >= 0


def test_marginals_inside_a_chain_come_from_separators():
    net, states = symmte.Network(), list(range(8))
    rows = [[1 + (a * b) % 5 for b in states] for a in states]
    net.add_discrete("X0", states, rows[1], normalize=True)
    for number in range(1, 10):
        net.add_discrete(f"X{number}", states, rows, f"X{number - 1}", normalize=True)
    evidence = {"X9": 3}
    marginals = net.marginals(evidence)
    assert marginals == net.marginals(evidence, method="shenoy-shafer")
    entries = [marginals[f"X{number}"].distribution._step.entries for number in range(1, 8)]
    assert entries == [8] * 7
