"""Queries against closed forms, high-precision quadrature and the reference files."""

import json
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Piecewise, Rational, exp

import symmte
from symmte import ImpossibleEvidenceError, Network, equal

x, y = sympy.symbols("x y")
METHODS = ("lazy", "shenoy-shafer")
HALF = Rational(1, 2)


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
