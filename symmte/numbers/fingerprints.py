"""Fingerprints of computations. Two constants with the same one were made in the same way."""

from __future__ import annotations

import hashlib
import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from flint import fmpq

from _exact_core.errors import BudgetExceededError
from symmte.numbers.constants import Atom, Constant, Exact, Value
from symmte.numbers.domains import EXACT, Domain, Evaluator


class Fingerprinted:
    """A large part of many computations, such as a propagation. Its fingerprint is made once."""

    @cached_property
    def fingerprint(self) -> bytes:
        return _of_objects(self.__reduce__())


class _Summariser(pickle.Pickler):
    def reducer_override(self, part: object) -> Any:
        if isinstance(part, Constant):
            return bytes, (fingerprint(part),)
        if hasattr(part, "fingerprint") and not isinstance(part, type):
            return bytes, (part.fingerprint,)
        return NotImplemented


def _of_objects(*parts: object) -> bytes:
    _Summariser(stream := io.BytesIO()).dump(parts)
    return _digest(b"objects", stream.getvalue())


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def _of_operation(name: bytes, *arguments: bytes) -> bytes:
    return _digest(name, *sorted(arguments))  # those with two arguments are commutative


class _Fingerprints(Evaluator[bytes]):
    """Evaluates each node to a hash of its operation and its arguments."""

    def rational(self, number: fmpq) -> bytes:
        return _digest(b"rational", str(number).encode())

    def atom(self, atom: Atom) -> bytes:
        return _of_objects(atom.__reduce__())

    def run(self, recipe: Callable[[Domain], Value]) -> bytes:
        return _of_objects(recipe)

    add, multiply, invert, exp, log = (
        staticmethod(partial(_of_operation, name))
        for name in (b"add", b"multiply", b"invert", b"exp", b"log")
    )


class _Unfolded(_Fingerprints):
    """The same, but looking into deferred computations, which is slower."""

    def run(self, recipe: Callable[[Domain], Value]) -> bytes:
        return self.convert(recipe(EXACT))


fingerprint: Callable[[Constant], bytes] = _Fingerprints().convert
_UNFOLDED = _Unfolded()


def same_operations(first: Exact, second: Exact) -> bool:
    """Tell whether two numbers unfold into the very same operations. False proves nothing."""
    with suppress(BudgetExceededError):
        return bool(_UNFOLDED.convert(first) == _UNFOLDED.convert(second))
    return False
