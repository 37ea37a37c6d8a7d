import math

import pytest
import sympy
from scipy import optimize

from symmte import Leaf
from symmte.algebra.intervals import Span
from symmte.algebra.roots import roots
from symmte.algebra.variables import to_exact
from symmte.numbers.signs import to_float


@pytest.mark.parametrize("order", [1, -1])
def test_a_root_is_narrowed_where_the_slope_nearly_vanishes(order):
    x = sympy.Symbol("x")
    leaf = Leaf.from_sympy(54 * x**2 * sympy.exp(x) / 7 - sympy.exp(-2 * x / 3) / 25_000_000)
    leaf = Leaf(dict(list(leaf.terms.items())[::order]))

    def value(x):
        return 54 * x**2 * math.exp(x) / 7 - math.exp(-2 * x / 3) / 25_000_000

    found = roots(leaf, "x", Span.closed(to_exact(-0.5), to_exact(0.5)))
    expected = [optimize.brentq(value, *ends, xtol=1e-18) for ends in [(-0.5, 0), (0, 0.5)]]
    assert list(map(to_float, found)) == pytest.approx(expected, rel=1e-12)
