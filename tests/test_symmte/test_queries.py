"""Queries against closed forms, high-precision quadrature and the reference files."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy
from sympy import E, Eq, Interval, Piecewise, Rational, Symbol, exp, log, oo, pi, sqrt

import symmte
from symmte import ImpossibleEvidenceError, Network, QueryError, equal

x, y, t, p, b = sympy.symbols("x y t p b")
METHODS = ("lazy", "shenoy-shafer")
HALF = Rational(1, 2)


def single(density, span=(0, 1)):
    net = Network()
    net.add_continuous(x, span, density, normalize=True)
    return net.query(x)


@pytest.mark.parametrize("method", METHODS)
def test_closed_forms_match_quadrature_of_the_joint_to_40_digits(method):
    net = Network()
    net.add_discrete("A", [0, 1], [0.3, 0.7])
    kinked = Piecewise((2 + exp(-x), x <= 0.25), (exp(1.5 * x), True))
    net.add_continuous(x, (0, 1), [3 - exp(x), kinked], "A", normalize=True)
    net.add_continuous(
        y, (0, 2), Piecewise((1 + exp(x - y), y < 1), (x * exp(y / 2), True)), x, weights=True
    )
    net.add_discrete("D", [0, 1], [exp(-x - y), 1 - exp(-x - y)], [x, y])
    posteriors = net.marginals({"D": 1}, method=method)

    with mpmath.workdps(50):
        e, cuts = mpmath.exp, [0, 0.25, 1]

        def integral(function, *ranges):
            return mpmath.quad(function, *ranges, method="gauss-legendre")

        shapes = [lambda u: 3 - e(u), lambda u: 2 + e(-u) if u <= 0.25 else e(1.5 * u)]
        priors = [
            mpmath.mpf(w) / integral(f, cuts) for w, f in zip(("0.3", "0.7"), shapes, strict=True)
        ]

        def joint(u, v, states=(0, 1)):
            below = (1 + e(u - v) if v < 1 else u * e(v / 2)) * (1 - e(-u - v))
            return sum(priors[a] * shapes[a](u) for a in states) * below

        mass = integral(joint, cuts, [0, 1, 2])
        expected = [
            (posteriors["A"][0], integral(lambda u, v: joint(u, v, [0]), cuts, [0, 1, 2])),
            (posteriors["x"].mean(), integral(lambda u, v: u * joint(u, v), cuts, [0, 1, 2])),
            (posteriors["y"].cdf(1.5), integral(joint, cuts, [0, 1, 1.5])),
            (posteriors["y"].pdf(1), integral(lambda u: joint(u, mpmath.mpf(1)), cuts)),
            (
                posteriors["x"].expr.subs(x, HALF),
                integral(lambda v: joint(mpmath.mpf(0.5), v), [0, 1, 2]),
            ),
        ]
        for answer, numerator in expected:
            closed = answer.doit()
            assert not closed.has(symmte.ExactNumber)
            for form in (answer, closed):
                assert abs(mpmath.mpf(form.evalf(45)) - numerator / mass) < 1e-40


@pytest.mark.parametrize(
    "name",
    [
        *(f"net{number}{letter}" for number in "123" for letter in "ab"),
        *(f"small{size}" for size in ("04", "05", "06", "08", "10", "12")),
        *("iris_nb", "iris_tan", "iris_hc"),
        *(f"{name}.rounded" for name in ("net1a", "small05", "small10", "iris_nb")),
    ],
)
def test_elviras_networks_match_their_references(shared, name):
    net = symmte.read(shared / f"mte/{name}.elv")
    evidence = symmte.read_evidence(shared / f"mte/{name.removesuffix('.rounded')}.evi")
    references = json.loads((shared / f"mte/{name}.ref.json").read_text())["posteriors"]
    # The references keep negative parts, which we set to 0.
    gap = 1e-12 + (3 * net.dip.mass if net.dip else 0)
    for method in METHODS[: 1 if name.startswith(("net2", "net3")) else 2]:
        posteriors = net.marginals(evidence, method=method)
        assert posteriors.keys() == references.keys()
        for posterior, expected in ((posteriors[v], r) for v, r in references.items()):
            if "probabilities" in expected:
                found = {state: float(value) for state, value in posterior.items()}
                assert found == pytest.approx(expected["probabilities"], abs=gap)
            else:
                assert float(posterior.mean()) == pytest.approx(expected["mean"], abs=gap)
                assert posterior.pdf(expected["points"]) == pytest.approx(
                    np.maximum(expected["density"], 0), abs=gap
                )


def test_the_cases_that_other_libraries_got_wrong(shared):
    for case in json.loads((shared / "cases/cases.json").read_text()):
        net = symmte.read(shared / "cases" / case["file"])
        if "error" in case:
            with pytest.raises(ImpossibleEvidenceError, match=case["error"]):
                net.query(case["query"], case["evidence"])
        else:
            posterior = net.query(case["query"], case["evidence"])
            assert {str(s): Fraction(str(v)) for s, v in posterior.items()} == {
                state: Fraction(value) for state, value in case["expect"].items()
            }


def test_both_methods_are_provably_equal_on_a_small_network():
    net, evidence = symmte.example("garden"), {"Slugs": "many"}
    lazy, paper = (net.marginals(evidence, method=method) for method in METHODS)
    assert all(equal(lazy[name], paper[name]) for name in lazy)
    assert not equal(lazy["Soil"], net.query("Soil"))
    assert lazy["Rain"] == paper["Rain"] != net.query("Rain")


def test_a_rational_answer_is_a_rational_amid_exponentials():
    net = symmte.example("pump")
    posteriors = net.marginals({"Load": 0.3})
    assert dict(posteriors["Bearing"]) == {
        "sound": Rational("0.804"),
        "worn": Rational("0.15"),
        "broken": Rational("0.046"),
    }
    assert net.marginals({"Noise": "loud"})["Load"].mean() == Rational("0.5875")


@pytest.mark.parametrize("method", METHODS)
def test_impossible_evidence_is_refused_even_when_unrelated(method):
    net = Network()
    net.add_discrete("Target", [0, 1], [0.5, 0.5])
    net.add_continuous(
        x, (0, 1), Piecewise((exp(x) - exp(HALF), x >= 0.5), (0, True)), normalize=True
    )
    for value in (0.2, 0.5, (0, 0.5), 7, x >= 1):
        with pytest.raises(ImpossibleEvidenceError):
            net.query("Target", {x: value}, method=method)
        assert net.probability({x: value}, method=method) == 0
    assert net.log_probability({x: 0.2}) == -oo
    assert net.query("Target", {x: HALF + Rational(1, 10**400)}, method=method)[0] == HALF


def test_tiny_evidence_does_not_underflow():
    net = Network()
    net.add_discrete("C", [0, 1], [0.5, 0.5])
    for i in range(400):
        net.add_continuous(
            f"F{i}", (0, oo), [exp(-Symbol(f"F{i}")), 2 * exp(-2 * Symbol(f"F{i}"))], "C"
        )
    evidence = {f"F{i}": 10 for i in range(400)}
    expected = log(HALF * exp(-4000) + HALF * 2**400 * exp(-8000))
    assert str(net.log_probability(evidence).evalf(30)) == str(expected.evalf(30))
    ratio = net.query("C", evidence)[1].evalf(20) / (2**400 * exp(-4000)).evalf(20)
    assert float(ratio) == pytest.approx(1, rel=1e-15)


def test_a_long_chain_needs_no_recursion_and_pickles():
    net = Network()
    net.add_discrete(0, [0, 1], [1, 0])
    for i in range(1, 1500):
        net.add_discrete(i, [0, 1], [[0.75, 0.25], [0.25, 0.75]], i - 1)
    expected = HALF + HALF**1500
    for method in METHODS:
        assert pickle.loads(pickle.dumps(net.query(1499, method=method)))[0] == expected


def test_every_kind_of_evidence_on_a_triangle():
    net = Network()
    net.add_continuous(x, (0, 1), 2 * x)
    net.add_discrete("D", ["a", "b", "c"], [x / 2, x / 2, 1 - x], x)
    for interval in (
        (0.5, 1),
        [0.5, None],
        x > 0.5,
        Interval(0.5, oo),
        abs(x - 1) <= 0.5,
        1 - 2 * x < 0,
    ):
        assert net.query("D", {x: interval})["c"] == Rational(2, 9)
    assert net.query("D", x > 0.5)["c"] == Rational(2, 9)
    for point in (
        0.5,
        "1/2",
        Fraction(1, 2),
        np.float32(0.5),
        Eq(x, HALF),
    ):
        assert net.query("D", {x: point})["c"] == HALF
    assert net.query("D", {x: sqrt(2) / 2})["c"] == 1 - sqrt(2) / 2
    assert net.query("D", {x: Interval(0, 0.25) | Interval(0.75, 1)})["c"] == Rational(5, 24)
    assert net.query("D", {x: x**2})["c"] == Rational(1, 5)
    for states in (
        {"a", "b"},
        ["b", "a"],
        {"a": 3, "b": 1, "c": 0},
        sympy.Ne(Symbol("D"), Symbol("c")),
    ):
        assert net.query(x, {"D": states}).mean() == Rational(3, 4)
    assert net.probability({"D": "c"}, given={x: (0.5, 1)}) == Rational(2, 9)
    assert net.probability({"D": "c"}, given={"D": "c"}) == 1
    assert net.probability({"D": "c", x: 0.5}) == HALF


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"soil": 1}, "Did you mean 'Soil'"),
        ({"Rain": "Yes"}, "Did you mean 'yes'"),
        ({"Soil": "wet"}, "value of Soil is wrong: 'wet'"),
        ({"Soil": 3}, r"outside its range, \[0, 2\]"),
        ({"Soil": (2, 1)}, "swapped"),
        ({"Soil": "1 + 1"}, "not a finite number"),
        ({"Rain": [0.2, 0.8]}, "as a dict"),
        ({"Rain": {"no": 1}}, "no value for Rain=yes"),
        ({"Rain": {"no": 1, "yes": -0.001}}, "cannot be negative"),
        ({"Soil": Symbol("Soil") - 0.001}, "cannot be negative"),
        ({"Soil": Symbol("Growth")}, "may not mention Growth"),
        ({"Soil": 1, Symbol("Soil"): 2}, "twice"),
        ([("Rain", "no")], "Evidence maps"),
    ],
)
def test_bad_evidence_is_named(evidence, message):
    with pytest.raises(symmte.ExactError, match=message):
        symmte.example("garden").query("Slugs", evidence)


def test_an_observed_target_has_all_its_mass_on_the_observation():
    net, evidence = symmte.example("garden"), {"Rain": "yes", "Soil": 1.5}
    assert dict(net.query("Rain", evidence)) == {"no": 0, "yes": 1}
    soil = net.query("Soil", evidence)
    assert (soil.mean(), soil.variance(), soil.median(), soil.mode()) == (
        3 * HALF,
        0,
        3 * HALF,
        3 * HALF,
    )
    assert (soil.cdf(1.4999), soil.cdf(1.5)) == (0, 1)
    with pytest.raises(QueryError, match="observed, so it has no density"):
        soil.pdf(1.5)
    joint = net.query(["Soil", "Growth", "Rain"], evidence)
    assert joint.expectation(Symbol("Soil") * Symbol("Growth")) == Rational(9, 10)
    assert joint.probability({"Rain": "no"}) == 0


@pytest.mark.parametrize(
    ("density", "span", "median", "mode"),
    [
        (exp(-2 * x), (0, oo), log(2) / 2, 0),
        (exp(x), (-oo, 0), -log(2), 0),
        (exp(-abs(x - 3)), (-oo, oo), 3, 3),
        (x, (0, 1), sqrt(2) / 2, 1),
        ((x - Rational(1, 3)) ** 2, (0, "2/3"), Rational(1, 3), 0),  # a triple root, and a tie
        (1 - (x - Rational(1, 3)) ** 4, ("-1/3", 1), Rational(1, 3), Rational(1, 3)),
        (sympy.cosh(x), (-1, 1), 0, -1),
        (Piecewise((1, x < 0.3), (0, x < 0.7), (1, True)), (0, 1), Rational(3, 10), 0),
        (Piecewise((x, x < 1), (HALF, True)), (0, 2), 1, 1),
    ],
)
def test_medians_and_modes_in_closed_form(density, span, median, mode):
    posterior = single(density, span)
    assert (posterior.median(), posterior.mode()) == (median, mode)


def test_quantiles_and_modes_without_closed_form_are_certified():
    posterior = single(x**2 * exp(-x) + exp(-3 * x) / 10, (0, oo))
    with mpmath.workdps(70):

        def density(u):
            return u**2 * mpmath.exp(-u) + mpmath.exp(-3 * u) / 10

        def cdf(u):
            return (mpmath.gammainc(3, 0, u) + (1 - mpmath.exp(-3 * u)) / 30) * 30 / 61

        low, high = posterior.credible_interval(0.9)
        for answer, equation in [
            (low, lambda u: cdf(u) - mpmath.mpf("0.05")),
            (high, lambda u: cdf(u) - mpmath.mpf("0.95")),
            (posterior.mode(), lambda u: mpmath.diff(density, u)),
        ]:
            assert (
                abs(mpmath.mpf(answer.evalf(60)) - mpmath.findroot(equation, float(answer))) < 1e-55
            )
    assert float(posterior.mode()) == pytest.approx(2, abs=0.01)
    assert (posterior.quantile(0), posterior.quantile(1)) == (0, oo)
    assert (posterior.cdf(-oo), posterior.cdf(math.inf), posterior.pdf(math.inf)) == (0, 1, 0)
    with pytest.raises(QueryError, match="from 0 to 1"):
        posterior.quantile(1.1)


def test_a_mode_is_found_between_peaks_that_floats_cannot_tell_apart():
    assert single(1 + x**2 - x**4 + x / 10**40, (-1, 1)).mode() > 0.7
    assert single(1 + x**2 - x**4 - x / 10**40, (-1, 1)).mode() < -0.7


def test_expectations_converge_or_fail_clearly():
    posterior = single(exp(-2 * x), (0, oo))
    assert (posterior.expectation(exp(x)), posterior.moment(3)) == (2, Rational(3, 4))
    assert posterior.probability(x > 1) == posterior.probability((1, None)) == exp(-2)
    with pytest.raises(symmte.ModelError, match="diverges"):
        posterior.expectation(exp(2 * x))
    rain = symmte.example("garden").query("Rain")
    assert (rain.expectation({"no": 0, "yes": 10}), rain.mode()) == (3, "no")


@pytest.mark.parametrize(
    ("density", "span", "cdf"),
    [
        (3 - exp(x), (0, 1), lambda u: (3 * u - np.expm1(u)) / (4 - np.e)),
        (x**3 * exp(x / 10**12), (0, 1), lambda u: u**4),
        (exp(900 * x), (0, 1), lambda u: np.exp(900 * (u - 1))),
        (exp(-abs(x)), (-oo, oo), scipy.stats.laplace.cdf),
    ],
)
def test_samples_follow_the_cdf_and_repeat(density, span, cdf):
    posterior = single(density, span)
    sample = posterior.sample(1500, seed=1)
    assert scipy.stats.kstest(sample, cdf).pvalue > 0.01
    assert (posterior.sample(5, seed=2) == posterior.sample(5, seed=2)).all()


def test_joint_samples_keep_their_dependence():
    net = Network()
    net.add_continuous(x, (0, 1), 1)
    net.add_continuous(y, (0, 1), 1 + (2 * x - 1) * (2 * y - 1), x)
    net.add_discrete("D", ["low", "high"], [1 - x, x], x)
    joint = net.query([x, y, "D"])
    assert joint.covariance(x, y) == Rational(1, 36)
    assert joint.marginal("D")["low"] == HALF
    sample = joint.sample(40_000, seed=0)
    assert np.cov(sample["x"], sample["y"])[0, 1] == pytest.approx(1 / 36, abs=0.002)
    assert sample["x"][sample["D"] == "high"].mean() == pytest.approx(2 / 3, abs=0.01)


def test_symbolic_evidence_gives_a_function_of_the_observation():
    net = Network()
    net.add_discrete("A", [0, 1], [0.5, 0.5])
    net.add_continuous(x, (0, 2), [HALF, Piecewise((2 * x, x <= 1), (0, True))], "A")
    answer = net.query("A", {x: t})[1]
    assert [answer.subs(t, at) for at in (HALF, 1, 3 * HALF)] == [Rational(2, 3), Rational(4, 5), 0]
    assert answer.subs(t, 3) is sympy.nan
    assert sympy.integrate(net.probability({x: t}), (t, -1, 3)) == 1
    assert net.query(x).cdf(t).subs(t, HALF) == Rational(1, 4)


def test_symbolic_parameters_can_be_differentiated():
    net = Network()
    net.add_discrete("A", [0, 1], [p, 1 - p])
    net.add_discrete("Apart", [0, 1], [0.25, 0.75])
    net.add_continuous(x, (0, 1), [2 * x, pi * exp(pi * x) / (exp(pi) - 1)], "A")
    posteriors = net.marginals({x: HALF})
    other = pi * exp(pi / 2) / (exp(pi) - 1)
    expected = p / (p + (1 - p) * other)
    assert equal(posteriors["A"][0], expected)
    assert equal(posteriors["A"][0].diff(p).subs(p, HALF), expected.diff(p).subs(p, HALF))
    assert posteriors["Apart"][0] == Rational(1, 4)
    with pytest.raises(QueryError, match="depends on a symbol"):
        posteriors["A"].mode()
    with pytest.raises(symmte.ModelError, match=r"sums to p \+ 1/2"):
        net.add_discrete("B", [0, 1], [p, 0.5])


def test_a_symbolic_rate_is_right_where_it_vanishes():
    mean = single(exp(b * x)).mean()
    assert (mean.subs(b, 0), mean.diff(b).subs(b, 0)) == (HALF, Rational(1, 12))
    assert equal(mean.subs(b, 1), 1 / (E - 1))
    assert float(mean.subs(b, 1e-9)) == pytest.approx(0.5 + 1e-9 / 12, rel=1e-14)
    assert sympy.lambdify(b, mean)(0.0) == pytest.approx(0.5)
    shifted = single(exp(b * x) * exp(-x)).mean()
    assert shifted.subs(b, 1) == HALF
    rate = Symbol("rate", positive=True)
    assert single(exp(-rate * x), (0, oo)).variance() == rate**-2
    with pytest.raises(symmte.ModelError, match="positive=True"):
        single(exp(-b * x), (0, oo))


def test_threads_get_the_same_digits():
    net = symmte.example("pump")

    def ask(k):
        return net.query("Heat", {"Vibration": k % 4 + 1}).mean().evalf(30 + 100 * (k % 3))

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(ask, range(24)))
    net = symmte.example("pump")
    assert together == [ask(k) for k in range(24)]


def dense(size):
    net = Network()
    for i in range(size):
        net.add_discrete(i, [0, 1], [0.3, 0.7])
        for j in range(i):
            net.add_discrete(
                f"{j}-{i}", [0, 1], [[0.9, 0.1], [0.4, 0.6], [0.3, 0.7], [0.5, 0.5]], [j, i]
            )
    return net, {name: 0 for name in net if isinstance(name, str)}


def test_oversized_work_is_refused_before_it_starts():
    net, evidence = dense(40)
    with pytest.raises(symmte.BudgetExceededError, match=r"table entries.*budget="):
        net.query(0, evidence)
    with pytest.raises(symmte.BudgetExceededError, match="leaves in one clique"):
        net.query(0, evidence, method="shenoy-shafer")
    assert net.query("0-1")[0] == Rational("0.473")  # the rest is barren


@pytest.mark.parametrize("method", METHODS)
def test_a_timeout_stops_the_work(method):
    net, evidence = dense(18)
    with pytest.raises(symmte.BudgetExceededError, match="timeout"):
        net.query(0, evidence, method=method, timeout=0.01)


def test_tables_of_very_long_rationals_are_refused_by_their_memory():
    net, evidence = dense(18)
    rare = Fraction(1, 10**9000)
    net.add_discrete("Long", [0, 1], [[rare, 1 - rare], [0.5, 0.5]], 0)
    with pytest.raises(symmte.BudgetExceededError, match="bytes for its tables"):
        net.marginals(evidence | {"Long": 0})


def test_large_tables_are_worked_in_slices_with_the_same_answer():
    net, evidence = dense(18)
    rows, prior = [[9, 4], [3, 5]], [3, 7]
    # Count the weight of each number of zeros so far, which is all that later factors depend on.
    weights = {(first, 1 - first): prior[first] for first in (0, 1)}
    for i in range(1, 18):
        later = {}
        for (first, zeros), weight in weights.items():
            for s in (0, 1):
                key = first, zeros + 1 - s
                later[key] = later.get(key, 0) + weight * prior[s] * rows[0][s] ** zeros * rows[1][
                    s
                ] ** (i - zeros)
        weights = later
    expected = Rational(
        sum(w for (first, _), w in weights.items() if not first), sum(weights.values())
    )
    assert net.query(0, evidence)[0] == expected
    assert set(net.most_probable_explanation(evidence).states.values()) == {0}
