"""Exact real numbers that remember how they were made.

Integration yields rational functions of e^q, which explode when expanded. So a number is either a
rational or a `Constant`: a node of a shared graph of operations, evaluated on demand in a domain.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from flint import arb, fmpq, fmpz

if TYPE_CHECKING:
    from symmte.numbers.domains import Domain, Evaluator

Exact: TypeAlias = "fmpq | Constant"
V = TypeVar("V")

# A node as it is pickled: whole, or as an operation with rationals and the places of other nodes.
_Step: TypeAlias = "Constant | tuple[str, *tuple[int | fmpq, ...]]"

ZERO, ONE = fmpq(0), fmpq(1)
_SIZE_CAP = 10**12


class Value(Protocol):
    """A number of some domain: exact, a ball, a float or an array of floats.

    It can be combined with integers, and with the numbers of its own domain.
    """

    def __add__(self, other: Any, /) -> Value: ...
    def __radd__(self, other: Any, /) -> Value: ...
    def __sub__(self, other: Any, /) -> Value: ...
    def __rsub__(self, other: Any, /) -> Value: ...
    def __mul__(self, other: Any, /) -> Value: ...
    def __rmul__(self, other: Any, /) -> Value: ...
    def __truediv__(self, other: Any, /) -> Value: ...
    def __rtruediv__(self, other: Any, /) -> Value: ...
    def __neg__(self) -> Value: ...


class Constant:
    """The result of the domain's `operation` on `arguments`.

    `size` counts the operations in the closed form, with the shared ones written out each time.
    A `symbolic` constant depends on a free symbol, and so has no numeric value.
    """

    __slots__ = ("arguments", "operation", "size", "symbolic", "values")

    def __init__(self, operation: str, *arguments: Exact) -> None:
        self.operation = operation
        self.arguments = arguments
        self.values: dict[object, Any] = {}  # for each evaluator, of that evaluator's type
        size, symbolic = 1, False
        for argument in arguments:
            if isinstance(argument, Constant):
                size += argument.size
                symbolic |= argument.symbolic
        self.size: int = min(size, _SIZE_CAP)
        self.symbolic: bool = symbolic

    def compute(self, domain: Evaluator[V], *values: V) -> V:
        """Return this node's value in `domain`, given the values of its arguments."""
        operation: Callable[..., V] = getattr(domain, self.operation)
        return operation(*values)

    def __add__(self, other: Exact | int) -> Exact:
        if isinstance(other, Constant):
            return Constant("add", self, other)
        if not isinstance(other, fmpq | int | fmpz):
            return NotImplemented
        return Constant("add", self, fmpq(other)) if other else self

    def __mul__(self, other: Exact | int) -> Exact:
        if isinstance(other, Constant):
            return Constant("multiply", self, other)
        if not isinstance(other, fmpq | int | fmpz):
            return NotImplemented
        if not other:
            return ZERO
        return self if other == 1 else Constant("multiply", self, fmpq(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Exact:
        return self * -1

    def __sub__(self, other: Exact | int) -> Exact:
        return ZERO if other is self else self + -other

    def __rsub__(self, other: Exact | int) -> Exact:
        return -self + other

    def __truediv__(self, other: Exact | int) -> Exact:
        return ONE if other is self else self * (ONE / other)

    def __rtruediv__(self, other: Exact | int) -> Exact:
        return Constant("invert", self) * other

    def __pow__(self, power: int) -> Exact:
        if power < 0:
            return ONE / self**-power
        if power < 2:
            return self if power else ONE
        half = self ** (power // 2)
        return half * half * self ** (power % 2)

    def __reduce__(self) -> tuple[object, ...]:
        # Pickle would recurse once for each level of the graph, so store it as a flat list.
        nodes = nodes_of([self])
        positions = {id(node): position for position, node in enumerate(nodes)}
        steps: list[_Step] = [
            (node.operation, *[positions.get(id(each), each) for each in node.arguments])
            if type(node) is Constant
            else node
            for node in nodes
        ]
        return _rebuild, (steps,)


def _rebuild(steps: list[_Step]) -> Constant:
    nodes: list[Constant] = []
    for step in steps:
        if isinstance(step, tuple):
            step = Constant(step[0], *(nodes[a] if isinstance(a, int) else a for a in step[1:]))
        nodes.append(step)
    return nodes[-1]


class Deferred(Constant):
    """A number that `recipe(domain)` computes: one node that stands for a whole propagation.

    `size` is an estimate, made without running the recipe.
    """

    __slots__ = ("recipe",)

    def __init__(self, recipe: Callable[[Domain], Value], size: int) -> None:
        super().__init__("run")
        self.recipe = recipe
        self.size = size

    def compute(self, domain: Evaluator[V], *values: V) -> V:
        return domain.run(self.recipe)

    def __reduce__(self) -> tuple[object, ...]:
        return Deferred, (self.recipe, self.size)


class Atom(Constant):
    """A number that the operations cannot make, such as π, a root of an equation or a symbol."""

    __slots__ = ()

    def __init__(self, symbolic: bool = False) -> None:
        super().__init__("atom")
        self.symbolic = symbolic

    def compute(self, domain: Evaluator[V], *values: V) -> V:
        return domain.atom(self)

    def enclose(self, domain: Domain) -> arb:
        """Return a ball that holds the number, at the precision of `domain`."""
        raise NotImplementedError


def in_order(root: Constant, done: Callable[[Constant], bool]) -> Iterator[Constant]:
    """Yield the nodes under `root` that are not `done`, each after its arguments.

    The caller must have made a node `done` when it asks for the next one.
    """
    pending = [root]
    while pending:
        node = pending[-1]
        if done(node):
            pending.pop()
        elif waiting := [a for a in node.arguments if isinstance(a, Constant) and not done(a)]:
            pending += waiting
        else:
            yield pending.pop()


def nodes_of(numbers: Iterable[Exact]) -> list[Constant]:
    """List the nodes that some numbers are made from, each once and after its arguments."""
    seen: dict[int, Constant] = {}
    for number in numbers:
        if isinstance(number, Constant):
            for node in in_order(number, lambda node: id(node) in seen):
                seen[id(node)] = node
    return list(seen.values())


def is_symbolic(value: Exact) -> bool:
    """Tell whether `value` depends on a free symbol."""
    return isinstance(value, Constant) and value.symbolic


def size_of(value: Exact) -> int:
    """Estimate the length of the closed form of `value`, counting operations and long rationals."""
    if isinstance(value, Constant):
        return value.size
    return 1 + min(int(value.height_bits()) ** 2 // 16, 100)  # long numbers soon get far longer
