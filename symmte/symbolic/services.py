"""The functions that `numbers.computer_algebra` asks for, gathered in one module."""

from symmte.symbolic.atoms import constant_from_sympy
from symmte.symbolic.identities import is_identically_zero, simplifies_to_zero
from symmte.symbolic.leaves import leaf_from_sympy, leaf_to_sympy
from symmte.symbolic.numbers import assumed_sign
from symmte.symbolic.rates import primitive_for_any_rate

__all__ = [
    "assumed_sign",
    "constant_from_sympy",
    "is_identically_zero",
    "leaf_from_sympy",
    "leaf_to_sympy",
    "primitive_for_any_rate",
    "simplifies_to_zero",
]
