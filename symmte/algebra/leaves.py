"""Leaves: sums of terms c · Π zⱼ^kⱼ · exp(bⱼ zⱼ), equation (1) of the paper with powers added.

The powers close the algebra under integration, and bring mixtures of polynomials with them.
The arithmetic of such sums is in `numbers.sums`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from flint import fmpq

from _exact_core.aliases import NumberLike, VariableLike
from _exact_core.display import Displayed
from symmte.numbers.computer_algebra import computer_algebra
from symmte.numbers.constants import ONE, Value
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.signs import is_surely_zero
from symmte.numbers.sums import UNIT as UNIT
from symmte.numbers.sums import Monomial as Monomial
from symmte.numbers.sums import Sum

if TYPE_CHECKING:
    from sympy import Expr


class Leaf(Sum, Displayed):
    """The function at a leaf of a mixed tree: a coefficient for each monomial. It is immutable.

    Users make one with `from_sympy`, and read it as `expr`.

    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> leaf = Leaf.from_sympy(1 + sympy.exp(x))
    >>> (leaf * leaf).expr
    exp(2*x) + 2*exp(x) + 1
    """

    __slots__ = ()

    @classmethod
    def _of(cls, terms: dict[Monomial, Value]) -> Self:
        # What a subclass knows of its own terms does not hold for the result of an operation.
        return Leaf(terms)  # type: ignore[return-value]

    @classmethod
    def from_sympy(
        cls, expr: Expr | NumberLike, variables: Iterable[VariableLike] | None = None
    ) -> Leaf:
        """Convert an expression. Symbols that are not among `variables` are parameters."""
        return cls(computer_algebra().leaf_from_sympy(expr, variables).terms)

    @property
    def expr(self) -> Expr:
        """The leaf as a sympy expression."""
        return computer_algebra().leaf_to_sympy(self)

    def __repr__(self) -> str:
        return (
            f"Leaf({self.expr})" if len(self.terms) <= 12 else f"<Leaf of {len(self.terms)} terms>"
        )

    def compose(
        self, name: str, slopes: Mapping[str, fmpq], offset: fmpq, domain: Domain = EXACT
    ) -> Leaf:
        """Replace one variable by offset + Σ slope · z. The coefficients belong to `domain`."""
        line = Leaf.sum([offset, *(Leaf.variable(z) * slope for z, slope in slopes.items())])
        line = line.map(domain.rational)
        powers, parts = [ONE_LEAF], []
        for monomial, coefficient in self.terms.items():
            power, rate, _ = monomial.separate(name)
            while len(powers) <= power:
                powers.append(powers[-1] * line)
            coefficient = coefficient * domain.convert(EXACT.exp(rate * offset))
            parts.append(powers[power] * Leaf({monomial.composed(name, slopes): coefficient}))
        return Leaf.sum(parts)

    def without_zeros(self) -> Leaf:
        """Drop the terms whose exact coefficients can be proved to be zero."""
        return Leaf({m: c for m, c in self.terms.items() if not is_surely_zero(c)})


def as_leaf(value: Leaf | Value) -> Leaf:
    """Return a leaf as it is, and a number as a constant leaf."""
    return value if isinstance(value, Leaf) else Leaf.constant(value)


ZERO_LEAF = Leaf({})
ONE_LEAF = Leaf({UNIT: ONE})
