import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from hypothesis import given
from hypothesis import strategies as st

import credal_exact
from credal_exact import (
    CredalNetwork,
    ModelError,
    constraints,
    contaminated,
    dirichlet,
    intervals,
    tables,
    vacuous,
    vertices,
)
from credal_exact.model import conversions

F = Fraction


def vertices_by_definition(half_spaces, size):
    """Solve every system of size − 1 tight constraints, and keep the feasible solutions."""
    rows = [*half_spaces, *(([-(i == j) for j in range(size)], 0) for i in range(size))]
    found = set()
    for tight in itertools.combinations(rows, size - 1):
        matrix = fmpq_mat([[1] * size, *([int(c) for c in a] for a, _ in tight)])
        if matrix.det():
            solution = matrix.solve(
                fmpq_mat([[1], *([fmpq(*F(b).as_integer_ratio())] for _, b in tight)])
            )
            point = tuple(F(str(entry)) for entry in solution.entries())
            if all(sum(c * p for c, p in zip(a, point, strict=True)) <= b for a, b in rows):
                found.add(point)
    return found


def found_vertices(row, size):
    try:
        return sorted(row.polytope(size).vertices)
    except ModelError as error:
        assert "empty" in str(error)
        return []


@given(
    st.integers(2, 4).flatmap(
        lambda n: st.lists(
            st.tuples(
                st.lists(st.integers(-2, 2), min_size=n, max_size=n),
                st.sampled_from([0, F(1, 2), 1]),
            ),
            min_size=1,
            max_size=5,
        )
    )
)
def test_constraints_give_the_vertices_of_the_definition(half_spaces):
    size = len(half_spaces[0][0])
    row = constraints(*((a, "<=", b) for a, b in half_spaces))
    assert found_vertices(row, size) == sorted(vertices_by_definition(half_spaces, size))


@given(
    st.lists(
        st.lists(st.integers(0, 6), min_size=2, max_size=2).map(sorted), min_size=1, max_size=4
    )
)
def test_intervals_give_the_vertices_of_the_definition(sixths):
    size, bounds = len(sixths), [(F(low, 6), F(high, 6)) for low, high in sixths]
    half_spaces = [
        ([sign * (i == j) for j in range(size)], sign * end)
        for i, pair in enumerate(bounds)
        for sign, end in zip((-1, 1), pair, strict=True)
    ]
    assert found_vertices(intervals(*bounds), size) == sorted(
        vertices_by_definition(half_spaces, size)
    )


@given(
    st.integers(1, 5).flatmap(
        lambda n: st.lists(
            st.lists(st.integers(0, 3), min_size=n, max_size=n).filter(any), min_size=1, max_size=7
        )
    )
)
def test_vertices_survive_a_trip_through_constraints(weights):
    points = [tuple(F(w, sum(row)) for w in row) for row in weights]
    statements = vertices(*points).polytope(len(points[0])).constraints()
    assert set(constraints(*statements).polytope(len(points[0])).vertices) <= set(points)
    for coefficients, _, bound in (half for s in statements for half in s.half_spaces()):
        assert max(np.dot(points, coefficients)) == bound


def test_the_named_sets():
    assert intervals((0, 1), (0.5, 0.6), (0.1, 0.2)).polytope(3).intervals()[0] == (
        F(1, 5),
        F(2, 5),
    )
    assert dirichlet({"b": 3}, s=1).polytope("ab").intervals() == [(0, F(1, 4)), (F(3, 4), 1)]
    assert dirichlet([0, 0]).polytope(2) == vacuous().polytope(2)
    assert contaminated([0.2, 0.8], 0).polytope(2).vertices == ((F(1, 5), F(4, 5)),)
    assert contaminated([0.2, 0.8], 0.5).polytope(2).intervals()[0] == (F(1, 10), F(3, 5))
    assert constraints(({"a": 1}, "=", "1/3")).polytope("ab").vertices == ((F(1, 3), F(2, 3)),)
    assert pickle.loads(pickle.dumps(vacuous())).polytope(2) == vacuous().polytope(2)


def test_too_many_vertices_are_refused():
    with pytest.raises(credal_exact.BudgetExceededError, match="vertices"):
        list(intervals(*[(0, 0.05)] * 40).polytope(40).vertices)


def test_contaminating_a_network():
    net = CredalNetwork()
    net.add("A", 2, [0.2, 0.8])
    net.add("B", 2, [[1, 0], [0, 1]], "A")
    assert tuple(net.contaminate(0.1, ["A"]).query("B")[0]) == (F(18, 100), F(28, 100))
    assert tuple(net.contaminate(0.1).query("B")[0]) == (F(162, 1000), F(352, 1000))
    assert net.precise and net.contaminate(0) == net
    with pytest.raises(ModelError, match="extensive"):
        credal_exact.example("slides").contaminate(0.1, ["C"])


def test_tables_by_name_by_position_and_from_numpy_agree():
    built = []
    for table in (
        [[0.1, 0.9], [0.3, 0.7]],
        np.array([[0.1, 0.9], [0.3, 0.7]]),
        {"n": {"off": "7/10", "on": 0.3}, ("y",): (0.1, 0.9)},
    ):
        net = CredalNetwork()
        net.add("A", ["y", "n"], np.array([0.5, 0.5]))
        net.add("B", ["on", "off"], table, "A")
        built.append(net)
    assert built[0] == built[1] == built[2]
    assert list(built[0].graph.edges) == [("A", "B")]


def test_a_rounded_row_is_rescaled_and_recorded():
    net = CredalNetwork()
    net.add("A", 3, [0.333, 0.333, 0.333])
    assert net["A"].rows == (((F(1, 3),) * 3,),)
    assert net.adjustment == (0.001, "P(A)")
    net.add("B", 2, [1, 3], normalize=True)
    assert net.query("B")[0].lower == F(1, 4)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0.5, 0.5], intervals((0.6, 1), (0.6, 1))], r"P\(B \| A=n\) is empty"),
        ([constraints(([1, 1], "<=", 0.5)), [1, 0]], r"P\(B \| A=y\) is empty"),
        ([vertices(), [1, 0]], "is empty"),
        (tables(), "is empty"),
        ([[0.5, 0.4], [1, 0]], r"P\(B \| A=y\) sums to 0.9"),
        ([[1.5, -0.5], [1, 0]], "negative"),
        ([[float("nan"), 1], [1, 0]], r"P\(B \| A=y\): 'nan'"),
        ([[1, 0]], "1 rows, not 2"),
        ([[1, 0, 0], [1, 0]], "3 values for 2 states"),
        ([0.5, 0.5], "needs a value for each state"),
        ({"y": [1, 0]}, r"P\(B \| A=n\) is missing"),
        ({"y": [1, 0], ("y",): [1, 0]}, "given twice"),
        ({"yy": [1, 0]}, "not a state of A"),
        (intervals((0.6, 0.4), (0, 1)), "lower <= upper"),
        (constraints(([1, 0], "<", 1)), "relation"),
        (dirichlet([-1, 2]), "counts"),
        (tables([vacuous(), vacuous()]), "needs a value for each state"),
    ],
)
def test_a_bad_table_names_its_row_and_leaves_the_network_alone(table, message):
    net = CredalNetwork()
    net.add("A", ["y", "n"], [0.5, 0.5])
    with pytest.raises(ModelError, match=message):
        net.add("B", 2, table, "A")
    assert list(net) == ["A"]


@pytest.mark.parametrize(
    ("name", "states", "parents", "message"),
    [
        ("A", 2, [], "already has"),
        ("B", ["x", "x"], [], "'x' twice"),
        ("B", "xy", [], "must be a list"),
        ("B", [], [], "no states"),
        ("B", 2, ["A", "A"], "'A' twice"),
        ("B", 2, ["B"], "not a variable"),
        (1.5, 2, [], "text or an integer"),
    ],
)
def test_bad_variables(name, states, parents, message):
    net = CredalNetwork()
    net.add("A", 2, vacuous())
    with pytest.raises(ModelError, match=message):
        net.add(name, states, vacuous(), parents)


def test_a_row_of_many_states_converts_or_is_refused(monkeypatch):
    monkeypatch.setattr(conversions, "_STEPS_PER_VERTEX", 1)
    free = constraints().polytope(100)
    assert set(free.vertices) == set(vacuous().polytope(100).vertices)
    with pytest.raises(credal_exact.BudgetExceededError, match="steps to convert one row"):
        free.constraints()


def test_polytopes_are_equal_as_sets():
    corners = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    simplex, same = (vertices(*p).polytope(3) for p in (corners, [[0.2, 0.3, 0.5], *corners[::-1]]))
    assert simplex == same and len({simplex, same}) == 1
    turns = [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]
    assert vertices(*turns).polytope(3) != vertices(*(p[::-1] for p in turns)).polytope(3)
