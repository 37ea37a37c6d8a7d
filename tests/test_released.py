"""The files in `released`, which release 0.1.0 wrote, open whole and give its answers."""

import io
import json
from pathlib import Path

import pytest
import sympy

import credal_exact
import symmte

FOLDER = Path(__file__).with_name("released")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
# These are no distributions. The first three give the old answers as products of potentials.
WRONG_MASS = ["symmte-varying-row.json", "symmte-varying-density.json", "symmte-nearly-one.json"]
NEGATIVE = ["symmte-deep-dip.json", "symmte-shallow-dip.json"]


def first_number(net, name):
    posterior = net.query(ANSWERS[name]["target"], ANSWERS[name]["evidence"])
    is_discrete = isinstance(posterior, symmte.DiscretePosterior)
    value = sympy.sympify(next(iter(posterior.values())) if is_discrete else posterior.mean())
    return float(value.subs(dict.fromkeys(value.free_symbols, sympy.Rational(1, 4))))


@pytest.mark.parametrize("name", ANSWERS)
def test_nothing_is_lost_in_opening_and_saving(name):
    package = symmte if name.startswith("symmte") else credal_exact
    package.read(FOLDER / name).write(saved := io.StringIO(), "json")
    assert json.loads(saved.getvalue()) == json.loads((FOLDER / name).read_bytes())


@pytest.mark.parametrize("name", [n for n in ANSWERS if n[0] == "s" and n not in NEGATIVE])
def test_symmte_gives_the_same_answer(name):
    net = symmte.read(FOLDER / name, weights=name in WRONG_MASS)
    assert first_number(net, name) == pytest.approx(float(ANSWERS[name]["answer"]), rel=1e-14)


@pytest.mark.parametrize("name", [*WRONG_MASS[:2], NEGATIVE[0]])
def test_what_is_no_distribution_gives_no_number(name):
    net = symmte.read(FOLDER / name)
    with pytest.raises(symmte.ExactError):
        first_number(net, name)


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.startswith("credal")])
def test_credal_exact_gives_the_same_answer(name):
    case = ANSWERS[name]
    bounds, *_ = credal_exact.read(FOLDER / name).query(case["target"], case["evidence"]).values()
    assert list(map(str, bounds)) == case["answer"]
