"""Each form of answer, each metric and each named failure, against values worked out by hand."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import integrate, stats

import symmte
import symmte.densities
from symmte import testing
from symmte.testing import Cdf, Density, Histogram, Samples, Tabulated, compare

X = sympy.Symbol("X")


@pytest.fixture(scope="module")
def net():
    """P(A) = (1/2, 1/4, 1/4), X has the density 2x on [0, 1], and Never is never "yes"."""
    net = symmte.Network()
    net.add_discrete("A", ["b", "a", "c"], [0.5, 0.25, 0.25])
    net.add_continuous(X, (0, 1), 2 * X)
    net.add_discrete("Never", ["yes", "no"], [0, 1])
    return net


def single(range, density):
    net = symmte.Network()
    net.add_continuous(X, range, density, normalize=True)
    return net


def test_metrics_between_probabilities(net):
    report = compare([0.25, 0.25, 0.5], net, "A")
    assert (report.failure, report.worst) == ("wrong", "b")
    assert report.metrics == pytest.approx(
        {
            "max_error": 0.25,
            "relative_error": 1,
            "total_variation": 0.25,
            "kl": math.log(2) / 4,
            "ks": 0.25,
            "divergence": 0.75 / 16,
        }
    )
    assert compare([0.25, 0.25, 0.5], net, "A", metric="divergence", tolerance=0.05)
    assert compare([0, 0.5, 0.5], net, "A").metrics["kl"] == math.inf


def test_probabilities_come_in_many_containers(net):
    import pandas

    by_name = {"a": 0.25, "b": Fraction(1, 2), "c": sympy.Rational(1, 4)}
    row = [0.5, 0.25, 0.25]
    for answer in (by_name, pandas.Series(by_name), np.float32(row), iter(row), net.query("A")):
        assert compare(answer, net, "A", tolerance=0)


def test_no_rounding_decides(net):
    tiny = Fraction(1, 10**400)
    assert not compare([Fraction(1, 2) + tiny, Fraction(1, 4) - tiny, 0.25], net, "A", tolerance=0)
    assert compare([0.6, 0.15, 0.25], net, "A", tolerance=0.1)


@pytest.mark.parametrize(
    ("answer", "target", "failure"),
    [
        ([0.5, math.nan, 0.25], "A", "not finite"),
        ([0.5, sympy.nan, 0.25], "A", "not finite"),
        ({"a": 0.5, "b": 0.5}, "A", "missing state"),
        ([0.5, 0.5], "A", "missing state"),
        ({"a": 0.25, "b": 0.5, "c": 0.25, "d": 0}, "A", "unknown state"),
        ([0.5, 0.25, 0.24], "A", "unnormalised"),
        ([0.6, 0.5, -0.1], "A", "negative"),
        (["x", 0.5, 0.5], "A", "malformed"),
        (0.5, "A", "malformed"),
        (None, "A", "no answer"),
        (Samples(["a", "z"]), "A", "unknown state"),
        (Samples(["a", "b"], [1, math.nan]), "A", "not finite"),
        (Samples(["a", "b"], [1, -1]), "A", "negative"),
        (Samples(["a", "b"], [1]), "A", "malformed"),
        (Samples(["a"] * 500, [0] * 500), "A", "no answer"),
        (Samples(["no"] * 999 + ["yes"]), "Never", "wrong"),
        (lambda x: 1.9 * x, "X", "unnormalised"),
        (lambda x: 4 * x - 1, "X", "negative"),
        (lambda x: math.nan if x > 0.9 else 2 * x, "X", "not finite"),
        (lambda x: 1 / 0, "X", "raised"),
        (Cdf(lambda x: 0.9 * x**2), "X", "unnormalised"),
        (Cdf(lambda x: 2 * x**2 - x), "X", "negative"),
        (Histogram([0, 0.5, 1], [25, 75]), "X", "unnormalised"),
        (Histogram([0, 1, 0.5], [0.25, 0.75]), "X", "malformed"),
        (Tabulated([0.5], pdf=[math.inf]), "X", "not finite"),
        (Samples([0.5, math.nan]), "X", "not finite"),
        (Samples([0.5, 1.01]), "X", "wrong"),
        ({"a": 1}, "X", "malformed"),
        (np.histogram([0.5]), "X", "malformed"),
    ],
)
def test_failures_are_named(net, answer, target, failure):
    assert compare(answer, net, target).failure == failure
    if failure != "wrong":  # a loose tolerance excuses none of these
        assert compare(answer, net, target, tolerance=0.5).failure == failure


def test_impossible_evidence_must_be_refused(net):
    evidence = {"Never": "yes"}
    for answer in ([0.5, 0.25, 0.25], [math.nan] * 3, Samples(["a"])):
        assert compare(answer, net, "A", evidence).failure == "answered impossible evidence"
    for refusal in (
        None,
        Samples([]),
        Samples(["a"], [0]),
        Samples(["a"], log_weights=[-math.inf]),
    ):
        assert compare(refusal, net, "A", evidence)
    testing.assert_engine(
        lambda net, target, evidence: net.query(target, evidence), net, "A", evidence
    )


def test_an_assertion_shows_the_query_both_answers_and_the_worst_point(net):
    with pytest.raises(AssertionError) as raised:
        testing.assert_matches([0.45, 0.2, 0.35], net, "A", {"Never": "no"})
    lines = [line.split() for line in str(raised.value).splitlines()]
    assert ["Query:", "P(A", "|", "Never=no)"] in lines
    assert ["c", "0.25", "0.35", "<-", "worst"] in lines
    assert pickle.loads(pickle.dumps(raised.value)).report.worst == "c"


def test_marginals_must_all_be_there(net):
    answers = dict(net.marginals({"A": "a"}))
    assert testing.assert_marginals(answers, net, {"A": "a"}).tested == 2
    del answers["X"]
    with pytest.raises(testing.Mismatch, match="nothing for X"):
        testing.assert_marginals(answers, net, {"A": "a"})


def test_a_marginal_under_soft_evidence_is_checked_too(net):
    evidence = {"X": (0, 0.5)}
    answers = dict(net.marginals(evidence))
    assert testing.assert_marginals(answers | {"X": answers["X"].expr}, net, evidence).tested == 3
    with pytest.raises(testing.Mismatch):
        testing.assert_marginals(answers | {"X": 2 * X}, net, evidence)


def test_a_closed_form_is_a_density():
    garden = symmte.example("garden")
    assert compare(garden.query("Soil").expr, garden, "Soil", tolerance=1e-12)


def test_bounds_on_a_precise_probability(net):
    assert compare([(0.4, 0.6), (0, 1), (0.25, 0.25)], net, "A", claim="outer")
    assert not compare([(0.4, 0.6), (0.3, 1), (0.25, 0.25)], net, "A", claim="outer")
    assert compare([0.52, 0.24, 0.24], net, "A", epsilon=0.05)
    assert not compare([0.52, 0.24, 0.24], net, "A", epsilon=0.04)


def test_metrics_between_densities(net):
    report = compare(lambda x: 1, net, "X")
    expected = {
        "max_error": 1,
        "total_variation": 0.25,
        "kl": math.log(2) - 0.5,
        "ks": 0.25,
        "divergence": 1 / 3,
    }
    assert {name: report.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    report = compare(Cdf(lambda x: x), net, "X")
    del expected["max_error"]
    assert {name: report.metrics[name] for name in expected} == pytest.approx(expected, rel=1e-2)
    assert report.worst == 0.5


def test_a_right_density_passes_in_every_form(net):
    edges = np.array([0, 0.3, 0.5, 1])
    for answer in (
        lambda x: 2 * x,
        lambda x: 2 * math.fabs(x),  # takes no array
        stats.beta(2, 1),
        2 * X,
        net.query("X"),
        Cdf(stats.beta(2, 1).cdf),
        Histogram(edges, np.diff(edges**2)),
        Histogram(edges, densities=edges[:-1] + edges[1:]),
        Tabulated(edges, pdf=2 * edges, cdf=edges**2),
    ):
        assert compare(answer, net, "X", tolerance=1e-12)


def test_a_histogram_is_judged_by_its_bins_and_diverges_as_a_step_function(net):
    report = compare(Histogram([0, 0.5, 1], [0.25, 0.75]), net, "X")
    steps = integrate.quad(
        lambda x: 2 * x * (2 * x - (0.5 if x < 0.5 else 1.5)) ** 2, 0, 1, points=[0.5]
    )
    assert report.passed
    assert report.metrics["divergence"] == pytest.approx(steps[0])
    assert compare(Histogram([0.5, 1], [1]), net, "X").metrics["max_error"] == pytest.approx(0.25)


@pytest.mark.parametrize("jump", [1e-5, 0.0624, 0.31234567, 0.99999])
def test_quadrature_finds_a_jump_wherever_it_lies(jump):
    def step(x):
        return np.where(x < jump, 0, 1 / (1 - jump))

    for answer in (step, Density(step, [jump])):
        report = compare(answer, single((0, 1), 1), "X", tolerance=1)
        assert report.metrics["total_variation"] == pytest.approx(jump, abs=1e-8)


@pytest.mark.parametrize(
    ("range", "density", "peer"),
    [
        ((0, None), X**3 * sympy.exp(-X / 1000), stats.gamma(4, scale=1000)),
        (
            (None, None),
            sympy.Piecewise((sympy.exp(X), X < 0), (sympy.exp(-X), True)),
            stats.laplace(),
        ),
        ((1000, 1001), sympy.exp(-900 * X), stats.truncexpon(900, 1000, 1 / 900)),
        ((0, 1), sympy.expand(X**20 * (1 - X) ** 20), stats.beta(21, 21)),
        ((0, 1), sympy.exp(-sympy.pi * X), stats.truncexpon(math.pi, 0, 1 / math.pi)),
    ],
)
def test_hard_densities_agree_with_scipy(range, density, peer):
    """Their ranges are unbounded, or their terms overflow or cancel in floats."""
    net = single(range, density)
    assert compare(peer, net, "X")
    assert compare(Cdf(peer.cdf), net, "X")
    assert compare(peer.rvs(2000, random_state=0), net, "X")
    assert not compare(peer.ppf(np.linspace(0.2, 0.999, 2000)), net, "X")
    exact = testing.exact_answer(net, "X")
    assert exact.cdf([-math.inf, peer.median(), math.inf]) == pytest.approx([0, 0.5, 1])


def test_questions_that_do_not_fit_are_errors_and_not_failures(net):
    for arguments, standards in [
        ((net, "Z"), {}),
        ((net, ["A", "X"]), {}),
        ((net, "X", {"X": 0.5}), {}),
        ((net, "X"), {"claim": "outer"}),
        (("net.bif", "A"), {}),
    ]:
        with pytest.raises(symmte.QueryError):
            compare(lambda x: 2 * x, *arguments, **standards)


def test_floats_of_a_network():
    x = testing.as_floats(single((0, 2), sympy.Piecewise((1, X < 1), (X * sympy.exp(X), True))))[
        "X"
    ]
    mass = 1 + math.e**2
    assert (x.range, x.states) == ((0, 2), None)
    assert x.density({"X": np.array([-1, 0.5, 1, 3])}) * mass == pytest.approx([0, 1, math.e, 0])
    assert x.pieces[1] == (
        {"X": (1, 2, True, True)},
        [(pytest.approx(1 / mass), {"X": 1}, {"X": 1})],
    )
    with pytest.raises(symmte.QueryError, match="continuous"):
        _ = x.table


def test_floats_of_a_fit_far_from_zero():
    net = symmte.Network()
    net.add_continuous(X, (None, None), symmte.densities.normal(X, (None, None), 1000, 1))
    found = testing.as_floats(net)["X"].density({"X": [1000, 1003]})
    assert found == pytest.approx(stats.norm.pdf([0, 3]), rel=1e-4)


@pytest.mark.parametrize(("low", "width"), [(0, 60), (0, 10**5), (10**3, 60), (0, None)])
def test_an_exact_density_keeps_its_digits_on_a_wide_or_a_far_range(low, width):
    x, net = sympy.Symbol("X"), symmte.Network()
    span = (low, width and low + width)
    net.add_continuous(x, span, (x - low) * sympy.exp(low - x), normalize=True)
    exact, t = testing.exact_answer(net, "X"), np.array([2**-20, 0.125, 1.5, 30])
    assert exact.pdf(low + t) == pytest.approx(t * np.exp(-t), rel=1e-12, abs=0)
    assert exact.cdf(low + t) == pytest.approx(1 - (1 + t) * np.exp(-t), abs=1e-13)
    assert exact.cdf([-np.inf, np.inf]) == pytest.approx([0, 1], abs=1e-15)
    assert list(map(float, exact.moments())) == pytest.approx([low + 2, 2], rel=1e-14)
