"""Known answers for sums, maxima and comparisons, from textbook formulas."""

import itertools
import math
import pickle

import pytest
import sympy
from sympy import Abs, And, Eq, Max, Min, Or, Piecewise, Rational, Symbol, exp, symbols

import symmte
from symmte import BudgetExceededError, ImpossibleEvidenceError, ModelError, QueryError
from tests.test_symmte.sloped import differential

HALF = Rational(1, 2)


def independent(count, span=(0, 1), density=lambda x, i: 1):
    net, xs = symmte.Network(), symbols(f"x:{count}")
    for i, x in enumerate(xs):
        net.add_continuous(x, span, density(x, i))
    return net, xs


def exponentials(*rates):
    return independent(len(rates), (0, None), lambda x, i: rates[i] * exp(-rates[i] * x))


def test_two_exponentials():
    net, (a, b) = exponentials(1, 2)
    assert net.probability(a < b) == Rational(1, 3)
    assert net.expectation(Min(a, b)) == Rational(1, 3)
    assert net.expectation(Max(a, b)) == Rational(7, 6)
    assert net.probability(a + b > 1) == 2 * exp(-1) - exp(-2)
    assert net.expectation(a * Max(a, b)) == 2 + Rational(1, 18)
    assert net.query([Min(a, b), a]).covariance(str(Min(a, b)), a) == Rational(1, 9)
    assert net.query([a, b]).probability(a < b) == Rational(1, 3)


def test_rates_may_be_symbols_or_irrational():
    one, other = symbols("one other", positive=True)
    net, (a, b) = exponentials(one, other)
    assert sympy.simplify(net.probability(a < b) - one / (one + other)) == 0
    assert sympy.simplify(net.query(Min(a, b)).mean() - 1 / (one + other)) == 0
    net, (a, b) = exponentials(sympy.sqrt(2), 1)
    assert float(net.probability(2 * a < b)) == pytest.approx(2**0.5 / (2**0.5 + 2))


def test_the_bridge():
    net, (a1, a2, a3, a4, a5) = independent(5)
    longest = Max(a1 + a4, a1 + a3 + a5, a2 + a5)
    t = net.add_deterministic("T", longest).symbol
    assert net.probability(t <= 2) == net.query(t).cdf(2) == Rational(5, 6)
    assert net.probability({t: (2, 3)}) == net.probability(longest > 2) == Rational(1, 6)
    assert net.query(t).mean() == Rational(63, 40)
    assert exponentials(*[1] * 5)[0].expectation(longest) == Rational(83, 24)


@pytest.mark.parametrize("n", [2, 3, 7, 20])
def test_irwin_hall(n):
    net, xs = independent(n)
    t = Rational(2 * n, 5)
    terms = [(-1) ** k * math.comb(n, k) * (t - k) ** n for k in range(int(t) + 1)]
    assert net.probability(sum(xs) <= t) == sum(terms) / math.factorial(n)
    assert net.query(sum(xs)).variance() == Rational(n, 12)
    assert net.expectation(sum(xs) ** 2) == Rational(n, 12) + Rational(n, 2) ** 2


@pytest.mark.parametrize(("n", "count"), [(3, 2), (4, 5), (7, 272), (12, 2702765)])
def test_zigzag_numbers(n, count):
    net, xs = independent(n)
    zigzag = And(*[a < b if i % 2 else a > b for i, (a, b) in enumerate(itertools.pairwise(xs))])
    assert net.probability(zigzag) == Rational(count, math.factorial(n))
    assert net.probability(~zigzag) == 1 - Rational(count, math.factorial(n))


@pytest.mark.parametrize("density", [lambda x, i: HALF, lambda x, i: 1 - Abs(x)])
def test_a_symmetric_walk_stays_positive(density):
    net, xs = independent(8, (-1, 1), density)
    positions, truth = list(itertools.accumulate(xs)), Rational(math.comb(16, 8), 4**8)
    assert net.probability(And(*[each > 0 for each in positions])) == truth
    assert net.probability(Min(*positions, evaluate=False) > 0) == truth


def test_a_wide_disjunction_is_a_chain():
    net, xs = independent(40)
    assert net.probability(Or(*[x > HALF for x in xs])) == 1 - HALF**40
    assert net.query(Max(*xs, evaluate=False)).mean() == Rational(40, 41)


def test_the_wait_in_a_queue():
    # With service and gaps alike, the wait is 0 as often as a symmetric walk stays positive.
    net, xs = exponentials(*[1] * 20)
    wait = 0
    for service, gap in zip(xs[::2], xs[1::2], strict=True):
        wait = net.add_deterministic(f"after {service}", Max(wait + service - gap, 0)).symbol
    assert net.query(wait).atoms == {0: Rational(math.comb(20, 10), 4**10)}
    assert net.marginals()["after x2"].atoms == {0: Rational(3, 8)}


def test_an_observed_point_carries_its_jacobian():
    net, (a, b) = independent(2)
    net.add_discrete("Gain", ["low", "high"], [0.5, 0.5])
    net.add_deterministic("T", {"low": a, "high": 3 * a}, ["Gain"])
    net.add_deterministic("S", a + b)
    assert net.query("Gain", {"T": 0.5})["high"] == Rational(1, 4)
    assert net.probability({"T": 0.5}) == Rational(2, 3)
    assert net.query(a, {"T": 0.5}).atoms == {Rational(1, 6): Rational(1, 4), HALF: Rational(3, 4)}
    assert net.query(a, {"S": 0.5}).pdf(0.25) == 2
    assert net.query([a, b], {"S": 1}).covariance(a, b) == -Rational(1, 12)
    with pytest.raises(ImpossibleEvidenceError, match="add_deterministic"):
        net.query(a, Eq(a + b, 1))


def test_both_sides_of_a_fold_count_at_its_tip():
    net, (a, b) = independent(2)
    net.add_discrete("D", [0, 1], [0.5, 0.5])
    net.add_deterministic("Gap", Abs(a - b))
    net.add_deterministic("T", [Max(a - HALF, 1 - 2 * a), b], ["D"])
    assert net.probability({"Gap": 0}) == net.query("Gap").pdf(0) == 2
    assert net.query("D", {"T": 0})[0] == Rational(3, 5)


def clipped():
    net, (x, y) = independent(2, (0, 4), lambda x, i: Rational(1, 4))
    net.add_deterministic("E", Max(x - 1, 0))
    return net, x, y


def test_every_summary_includes_the_atoms():
    net, x, _ = clipped()
    for excess in (net.query("E"), pickle.loads(pickle.dumps(net.query("E")))):
        assert excess.atoms == {0: Rational(1, 4)}
        assert [excess.cdf(t) for t in (-1, 0, 1, 3)] == [0, Rational(1, 4), HALF, 1]
        assert [excess.quantile(p) for p in (0, 0.1, 0.25, 0.5, 1)] == [0, 0, 0, 1, 3]
        assert (excess.mean(), excess.moment(2), excess.mode()) == (
            Rational(9, 8),
            Rational(9, 4),
            0,
        )
    assert excess.probability((0, 0)) == net.probability({"E": (0, 0)}) == Rational(1, 4)
    assert excess.cdf(Symbol("t")).subs("t", 0) == Rational(1, 4)
    assert excess.expr.has(sympy.DiracDelta) and net.query(x).atoms == {}
    assert excess.equals(net.query("E")) and not excess.equals(net.query("E", x > HALF))
    assert net.query(x, {"E": 0}).mean() == HALF


def test_an_atom_inside_the_range():
    net, x, _ = clipped()
    dead_zone = net.query(Piecewise((x - 1, x < 1), (0, x < 3), (x - 3, True)))
    assert [dead_zone.quantile(p) for p in (0.125, 0.25, 0.5, 0.75, 0.875)] == [
        -HALF,
        0,
        0,
        0,
        HALF,
    ]


def test_a_tie_on_an_atom_is_counted_once():
    net, _, y = clipped()
    one, other = Symbol("E"), net.add_deterministic("F", Max(y - 2, 0)).symbol
    tie = Rational(1, 8)
    assert net.probability(Eq(one, other)) == tie
    assert net.probability(one <= other) - net.probability(one < other) == tie
    assert net.query(Max(one, other)).atoms == net.query(one + other).atoms == {0: tie}


def test_an_atom_outweighs_any_density():
    net, x, _ = clipped()
    net.add_discrete("Sensor", ["stuck", "fine"], ["1e-30", 1 - Rational(1, 10**30)])
    net.add_deterministic("R", {"stuck": 2, "fine": x}, ["Sensor"])
    assert net.query("Sensor", {"R": 2})["stuck"] == 1
    assert net.query("Sensor", {"R": 3})["stuck"] == 0
    assert net.probability({"Sensor": "fine"}, {"R": 2}) == 0
    assert net.probability({"R": 2}) == Rational(1, 10**30)


def test_many_sensors_that_may_be_stuck():
    net, (x,) = independent(1)
    for i in range(25):
        net.add_discrete(
            f"S{i}",
            ["stuck", "fine"],
            [Piecewise((HALF, x < HALF), (1, True)), Piecewise((HALF, x < HALF), (0, True))],
            [x],
        )
        net.add_continuous(noise := Symbol(f"n{i}"), (-1, 1), HALF)
        net.add_deterministic(f"R{i}", {"stuck": 0, "fine": x + noise}, [f"S{i}"])
    posterior = net.query(x, {f"R{i}": 0 for i in range(25)}, timeout=20)
    assert posterior.cdf(HALF) == Rational(1, 2**25 + 1)


def test_observations_with_no_defined_conditional_are_refused():
    net, x, y = clipped()
    net.add_discrete("D", [0, 1], [0.5, 0.5])
    net.add_deterministic("A", [1, x], ["D"])
    net.add_deterministic("B", [y, 1], ["D"])
    with pytest.raises(QueryError, match="no defined conditional"):
        net.query("D", {"A": 1, "B": 1})
    net.add_deterministic("Twice", 2 * x)
    assert net.query(x, {"E": 1, "Twice": 4}).atoms == {2: 1}
    with pytest.raises(QueryError, match="no joint density"):
        net.probability({"E": 1, "Twice": 4})
    with pytest.raises(ImpossibleEvidenceError):
        net.query(x, {"E": 1, "Twice": 5})
    with pytest.raises(QueryError, match="no density"):
        net.query([x, "E"]).pdf({x: 2, "E": 1})


def test_samples_include_atoms_and_keep_to_planes():
    net, x, y = clipped()
    drawn = net.query([x, y, "E"], x < y).sample(4000, seed=1)
    assert (drawn["x0"] < drawn["x1"]).all()
    assert drawn["E"] == pytest.approx((drawn["x0"] - 1).clip(0))
    assert (drawn["E"] == 0).mean() == pytest.approx(7 / 16, abs=0.03)
    assert (net.query("E").sample(4000, seed=1) == 0).mean() == pytest.approx(1 / 4, abs=0.03)


def test_work_that_would_blow_up_is_refused():
    net, xs = independent(30)
    with pytest.raises(BudgetExceededError, match="15 continuous variables"):
        net.probability(And(*[Abs(a - b) < HALF for a, b in itertools.combinations(xs[:15], 2)]))
    with pytest.raises(BudgetExceededError, match="pieces"):
        net.query(sum(x * (1 + Rational(1, 2**i)) for i, x in enumerate(xs)), timeout=20)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (Symbol("x0") * Symbol("x1"), "not piecewise linear"),
        (sympy.sqrt(2) * Symbol("x0"), "not rational"),
        (Symbol("x0") + Symbol("z"), "no variable 'z'"),
        (Piecewise((1, Symbol("x0") < Symbol("x1"))), "gap"),
        ({"low": 1, "high": 2}, "discrete parents"),
    ],
)
def test_what_is_no_piecewise_linear_function_is_refused(function, message):
    with pytest.raises(ModelError, match=message):
        independent(2)[0].add_deterministic("T", function)


def test_a_bound_on_a_sum_keeps_its_pieces_few():
    net, xs = independent(25)
    slopes = [1 + Rational(1, 2**i) for i in range(25)]
    corner = sum(slope * x for slope, x in zip(slopes, xs, strict=True)) < 1
    assert net.probability(corner) == 1 / (math.factorial(25) * math.prod(slopes))


def test_a_queue_by_departures_and_a_running_maximum_are_chains():
    net, xs = independent(24)
    arrival = departure = position = best = 0
    for gap, service in zip(xs[::2], xs[1::2], strict=True):
        arrival = net.add_deterministic(f"{gap} in", arrival + gap).symbol
        start = Max(arrival, departure)
        departure = net.add_deterministic(f"{gap} out", start + service).symbol
        position = net.add_deterministic(f"{gap} at", position + service - gap).symbol
        best = net.add_deterministic(f"{gap} best", Max(best, position)).symbol
    assert net.query(start - arrival).atoms == {0: Rational(math.comb(22, 11), 4**11)}
    assert net.query(best).atoms == {0: Rational(math.comb(24, 12), 4**12)}
    assert max(len(step.kept) for step in net.plan(best).steps) == 2


def test_a_constant_variable():
    net, (a,) = independent(1)
    fixed = net.add_deterministic("Fixed", 1.5).symbol
    assert (net.probability(fixed > 1), net.probability(fixed < a)) == (1, 0)
    assert net.query(fixed).atoms == {Rational(3, 2): 1}


def test_methods_without_sloped_cuts_say_so():
    net, (a, b) = independent(2)
    with pytest.raises(QueryError, match="Shenoy-Shafer"):
        net.query(a, a < b, method="shenoy-shafer")


@pytest.mark.parametrize("seed", range(40))
def test_random_networks_match_quadrature_in_any_order(seed):
    differential.check_sloped(seed)
    differential.check_sloped_orders(seed)
    differential.check_sloped_large(seed, size=20_000)


@pytest.mark.parametrize(("k", "n"), [(2, 4), (3, 6)])
def test_a_system_that_needs_k_out_of_n_parts(k, n):
    net, xs = exponentials(*[1] * n)
    paths = [Min(*each, evaluate=False) for each in itertools.combinations(xs, k)]
    cuts = [Max(*each, evaluate=False) for each in itertools.combinations(xs, n - k + 1)]
    for life in (Max(*paths, evaluate=False), Min(*cuts, evaluate=False)):
        assert net.query(life).mean() == sum(Rational(1, i) for i in range(k, n + 1))


def test_a_chain_of_observed_differences():
    net, xs = independent(21)
    steps = [net.add_deterministic(f"to {b}", b - a) for a, b in itertools.pairwise(xs)]
    evidence = {step: 0.1 * (-1) ** i for i, step in enumerate(steps)}
    assert net.query(xs[0], evidence).mean() == Rational(9, 20)


def test_a_chain_whose_formulas_grow_is_refused_at_its_start():
    net, steps = independent(40, (-1, 1), lambda x, i: HALF)
    position, evidence = 0, {}
    for i, step in enumerate(steps):
        position = net.add_deterministic(f"at {i}", position + step).symbol
        seen = Symbol(f"seen {i}")
        net.add_continuous(seen, (None, None), exp(-Abs(seen - position)) / 2, [position])
        evidence[seen] = round(math.sin(i), 1)
    with pytest.raises(BudgetExceededError, match="grow along a chain"):
        net.query(position, evidence, timeout=60)
