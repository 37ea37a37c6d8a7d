"""Graph helpers and elimination orders, against networkx."""

import itertools

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from _exact_core.errors import ModelError
from _exact_core.graphs import ancestral_set, connected_scopes, topological_order
from _exact_core.orders import clique_size, eliminate_greedily, fill_in

SIZE = 7
variables = st.integers(0, SIZE - 1)
dags = st.sets(st.sampled_from(list(itertools.combinations(range(SIZE), 2))), max_size=10).map(
    lambda arcs: {v: [a for a, b in arcs if b == v] for v in reversed(range(SIZE))}
)


def digraph(parents):
    return nx.DiGraph(parents).reverse()


@given(dags, variables)
def test_orders_and_ancestors(parents, variable):
    order = topological_order(parents)
    assert sorted(order) == list(range(SIZE))
    assert all(order.index(a) < order.index(b) for a, b in digraph(parents).edges)
    ancestors = nx.ancestors(digraph(parents), variable)
    assert ancestral_set(parents, [variable]) == {variable, *ancestors}


def test_each_separate_cycle_is_reported_with_its_place():
    with pytest.raises(ModelError) as caught:
        topological_order({"a": "b", "b": "a", "c": "c"}, {"a": "f:1", "b": "f:1", "c": "f:3"}.get)
    assert [str(error) for error in (caught.value, *caught.value.others)] == [
        "f:1: The network has a cycle: a -> b -> a.",
        "f:3: The network has a cycle: c -> c.",
    ]


def test_a_long_cycle_has_a_short_message():
    with pytest.raises(ModelError) as caught:
        topological_order({v: [(v + 1) % 5000] for v in range(5000)})
    assert len(str(caught.value)) < 250


@given(dags, variables, st.sets(variables))
def test_scopes_that_are_not_connected_are_d_separated(parents, target, observed):
    observed = observed - {target}
    kept = sorted(ancestral_set(parents, {target, *observed}))
    scopes = [{v, *parents[v]} - observed for v in kept]
    linked = set().union(*(scopes[i] for i in connected_scopes(scopes, [target])))
    for other in set(kept) - observed - {target}:
        separated = nx.is_d_separator(digraph(parents), {target}, {other}, observed)
        assert (other not in linked) == separated


@pytest.mark.parametrize("heuristic", [clique_size, fill_in])
@given(dags, st.sets(variables))
def test_elimination_yields_the_neighbours_of_the_filled_graph(heuristic, parents, chosen):
    scopes = [[v, *parents[v]] for v in parents]
    graph = nx.compose_all(nx.complete_graph(scope) for scope in scopes)
    cost = heuristic({v: 2 + v % 3 for v in parents})
    for variable, neighbours in eliminate_greedily(scopes, chosen, cost):
        assert neighbours == set(graph[variable])
        graph.add_edges_from(itertools.combinations(neighbours, 2))
        graph.remove_node(variable)
    assert set(graph) == set(parents) - chosen


@pytest.mark.parametrize("heuristic", [clique_size, fill_in])
def test_a_tree_is_eliminated_from_its_leaves(heuristic):
    tree = nx.balanced_tree(3, 4)
    steps = eliminate_greedily(tree.edges, tree, heuristic(dict.fromkeys(tree, 2)))
    assert max(len(neighbours) for _, neighbours in steps) == 1
