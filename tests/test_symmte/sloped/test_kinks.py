"""A point observed at a kink gives the limit of conditioning on an interval that shrinks to it."""

import pytest
from sympy import Abs, Eq, Max, Min, Piecewise, Rational

from symmte import ImpossibleEvidenceError, QueryError
from tests.test_symmte.sloped.kinks_differential import HALF, T, U, check_kinks, square, x, y, z


@pytest.mark.parametrize(
    ("function", "value", "density"),
    [
        (Abs(x), 0, HALF),
        (Min(Abs(x), HALF), 0, HALF),
        (Abs(x) + x / 2, 0, Rational(2, 3)),
        (Abs(Abs(x) - HALF), 0, 1),
        (Abs(Abs(x) - HALF), HALF, 1),
        (Min(Abs(x), Abs(y)), 0, 1),
        (Piecewise((x, x > 0), (-3 * x, True)), 0, Rational(1, 3)),
        (Max(x, 2 * x), 0, Rational(3, 8)),
        (Max(x, y), 1, HALF),
    ],
)
def test_each_side_of_a_kink_counts(function, value, density):
    # The density is the mean of those on the two sides. That of 2z is 1/4.
    net = square()
    net.add_deterministic(U, function)
    net.add_deterministic(T, [U, 2 * z], ["D"])
    assert net.query("D", {T: value})[0] == density / (density + Rational(1, 4))


def test_what_depends_on_the_side_sees_both():
    net = square()
    net.add_deterministic(T, Max(x, -3 * x))
    assert net.query("Sign", {T: 0})["+"] == net.probability({"Sign": "+"}, {T: 0}) == 3 * HALF / 2
    assert net.query(x, {T: 0}).atoms == {0: 1}


def test_an_event_is_judged_at_the_limit():
    net = square()
    net.add_deterministic(T, Max(x, y))
    assert net.probability(x <= HALF, {T: HALF}) == 1
    assert net.probability(x < HALF, {T: HALF}) == net.probability(Eq(x, HALF), {T: HALF}) == HALF
    assert net.probability((x > HALF) | (y > HALF), {T: HALF}) == 0
    payment = Piecewise((x, x <= HALF), (100, True))
    assert net.expectation(payment, {T: HALF}) == net.query(payment, {T: HALF}).mean() == HALF / 4
    assert net.probability(payment > 1, {T: HALF}) == 0


def test_two_folds_count_all_four_corners():
    net = square()
    net.add_deterministic(T, Abs(x))
    net.add_deterministic(U, Abs(y))
    net.add_deterministic("Both", Piecewise((1, (x > 0) & (y > 0)), (0, True)))
    assert net.query("Both", {T: 0, U: 0}).mean() == Rational(1, 4)
    assert net.probability({T: 0, U: 0}) == 1


def test_a_fold_that_is_observed_twice():
    net = square()
    net.add_deterministic(T, Abs(x))
    net.add_deterministic(U, 2 * Abs(x))
    assert net.query("Sign", {T: 0, U: 0})["+"] == HALF


def test_a_limit_that_depends_on_the_shape_of_the_intervals_is_refused():
    net = square()
    net.add_deterministic(T, Abs(x))
    net.add_deterministic(U, Abs(y))
    larger = Piecewise((1, Abs(x) > Abs(y)), (0, True))
    net.add_discrete("Larger", ["x", "y"], [larger, 1 - larger], [x, y])
    with pytest.raises(QueryError, match="more precise"):
        net.query("Larger", {T: 0, U: 0})
    with pytest.raises(QueryError, match="more precise"):
        net.probability({"Larger": "x"}, {T: 0, U: 0})


def test_a_point_where_the_density_falls_to_zero_is_refused():
    net = square()
    net.add_deterministic(T, Abs(x) + Abs(y))
    with pytest.raises(ImpossibleEvidenceError, match="short interval"):
        net.query("Sign", {T: 0})


@pytest.mark.parametrize("seed", range(24))
def test_a_point_is_the_limit_of_short_intervals(seed):
    check_kinks(seed)
