"""The laws of regions and of trees with sloped cuts, on a lattice where ties are common."""

import itertools

from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from symmte.algebra import trees
from symmte.algebra.calculus import derivative
from symmte.algebra.conditions import truth_tree
from symmte.algebra.expressions import RELATIONS, AllOf, Comparison, Linear
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.packed import Packed, Substitution
from symmte.algebra.regions import Region
from symmte.algebra.trees import Point
from symmte.algebra.variables import Continuous
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.paper import operations

SCOPE = {name: Continuous(name, 0, 1) for name in "xyz"}
X, Y, Z = SCOPE.values()
LATTICE = [fmpq(k, 4) for k in range(5)]

slopes = st.sampled_from([-1, 0, 1, 1, 2]).map(fmpq)
lines = st.builds(
    Linear,
    st.fixed_dictionaries(dict.fromkeys("xyz", slopes)),
    st.sampled_from([-2, -1, 0, fmpq(-1, 2)]).map(fmpq),
)
comparisons = st.builds(Comparison, lines, st.sampled_from(sorted(RELATIONS)))
conditions = st.lists(comparisons, min_size=1, max_size=3).map(tuple).map(AllOf)
leaves = st.builds(
    lambda k, b, c: Leaf({Monomial.of("x", k, fmpq(b)) * Monomial.of("y", 0, fmpq(c)): fmpq(1)}),
    *[st.integers(0, 2), st.integers(-1, 1), st.integers(-1, 1)],
)
potentials = st.builds(
    lambda c, leaf: operations.combine(truth_tree(c, SCOPE), leaf), conditions, leaves
)


def holds(condition, point):
    def value(line):
        return sum((c * point[name] for name, c in line.terms.items()), line.constant)

    return all(RELATIONS[part.relation](value(part.difference), 0) for part in condition.parts)


@given(conditions)
def test_an_indicator_and_its_regions_agree_with_the_condition(condition):
    tree = truth_tree(condition, SCOPE)
    for values in itertools.product(LATTICE[::2], repeat=3):
        at = {variable: Point(x, x) for variable, x in zip(SCOPE.values(), values, strict=True)}
        assert trees.value_at(at, tree, EXACT) == holds(
            condition, dict(zip("xyz", values, strict=True))
        )
    for region, leaf in trees.branches(tree, Region.of(SCOPE.values())):
        assert not region.is_empty
        assert holds(condition, region.inner_point()) == bool(leaf.terms)


@given(potentials, st.sampled_from(LATTICE), st.sampled_from(LATTICE))
def test_an_integral_is_right_at_every_point_even_where_bounds_tie(tree, y, z):
    at = {Y: Point(y, y), Z: Point(z, z)}
    after = trees.value_at(at, operations.integrate_out(tree, X, X.span), EXACT)
    # With the other variables fixed first, no cut is sloped.
    assert is_zero(after - operations.total(trees.observe(tree, at, EXACT), [X], EXACT))


@given(potentials, st.permutations([X, Y, Z]))
def test_the_order_of_integration_does_not_matter(tree, order):
    assert is_zero(operations.total(tree, order, EXACT) - operations.total(tree, [X, Y, Z], EXACT))


@given(conditions, conditions)
def test_an_intersection_has_the_points_of_both_regions_and_lies_within_its_extent(first, second):
    places = [dict(zip("xyz", at, strict=True)) for at in itertools.product(LATTICE[::2], repeat=3)]
    whole = Region.of(SCOPE.values())
    branches = (trees.branches(truth_tree(each, SCOPE), whole) for each in (first, second))
    for (one, _), (other, _) in itertools.islice(itertools.product(*branches), 6):
        both = one.intersection(other)
        shared = [place for place in places if one.contains(place) and other.contains(place)]
        assert shared == [place for place in places if both and both.contains(place)]
        assert all(both.extent(Y).holds(place["y"]) for place in shared)


@given(leaves, leaves, slopes, slopes)
def test_a_packed_leaf_computes_as_a_plain_one_does(first, second, slope, offset):
    first = first * (1 / (EXACT.exp(offset) + 2)) + second * EXACT.exp(slope)
    packed = Packed.of(first, "xy").times(Packed.of(second, "xy"))
    moved = Substitution("xy", "x", {"y": slope}, offset)(packed).unpacked("y")
    assert trees.is_zero_everywhere(
        moved + (first * second).compose("x", {"y": slope}, offset) * -1
    )
    primitive = packed.antiderivative("xy", "x").unpacked("xy")
    assert trees.is_zero_everywhere(derivative(primitive, "x", EXACT) + first * second * -1)
