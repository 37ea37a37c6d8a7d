"""The types of what users hand to both packages.

A name that ends in `Like` stands for every form that is accepted, before it has been checked.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol, SupportsFloat, TypeAlias, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Named(Protocol):
    """Something that stands for a variable by its name, such as a sympy symbol."""

    @property
    def name(self) -> str | int: ...


class Labelled(Protocol[T_co]):
    """Values that have labels: a mapping, or a pandas Series or DataFrame."""

    def items(self) -> Iterable[tuple[object, T_co]]: ...


# The name of a variable or of a state, as a network keeps it. A bool counts as an int here.
Name: TypeAlias = str | int
VariableLike: TypeAlias = Name | Named
# A state may also be given as a number that reads like its name.
StateLike: TypeAlias = Name | Named | SupportsFloat
# An int, a float, a Fraction, a Decimal, a numpy or sympy number, or text such as "1/3".
NumberLike: TypeAlias = str | SupportsFloat

# One value for each state, either in the order of the states or labelled by them.
PerState: TypeAlias = Iterable[T] | Labelled[T]
RowLike: TypeAlias = PerState[NumberLike]

# What is known of a variable: nothing, its value, a set that holds its value, or a likelihood.
FindingLike: TypeAlias = StateLike | Iterable[StateLike | None] | Labelled[NumberLike] | None
EvidenceLike: TypeAlias = Labelled[FindingLike] | None
