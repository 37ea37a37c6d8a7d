"""What the lower layers need from a computer algebra system.

Only numbers with symbols, or with constants such as π, need one. sympy takes a second to import,
and `symbolic`, which uses it, is built on these layers. So they state their needs here, and the
package connects `symbolic.services` to them, to be loaded when it is first asked for.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from sympy import Expr

    from _exact_core.aliases import VariableLike
    from symmte.numbers.constants import Constant, Exact
    from symmte.numbers.sums import Sum


class ComputerAlgebra(Protocol):
    """Conversions from and to sympy, and the questions that only it can answer."""

    def constant_from_sympy(self, expr: Expr) -> Exact: ...

    def leaf_from_sympy(self, expr: Expr, variables: Iterable[VariableLike] | None) -> Sum: ...

    def leaf_to_sympy(self, leaf: Sum) -> Expr: ...

    def assumed_sign(self, number: Constant) -> int: ...

    def is_identically_zero(self, number: Constant) -> bool: ...

    def simplifies_to_zero(self, number: Constant, max_work: int) -> bool: ...

    def primitive_for_any_rate(self, power: int, rate: Exact, at: Exact) -> Exact | None: ...


_loaders: list[Callable[[], ComputerAlgebra]] = []


def connect(load: Callable[[], ComputerAlgebra]) -> None:
    """Say how to load the computer algebra system."""
    _loaders.append(load)


@functools.cache
def computer_algebra() -> ComputerAlgebra:
    """Return the computer algebra system, and load it if this is its first use."""
    return _loaders[-1]()
