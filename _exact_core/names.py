"""Finding variables and states by the names that people type."""

from __future__ import annotations

import difflib
import math
import numbers
import unicodedata
from collections.abc import Collection, Iterable, KeysView, Sequence, Set
from decimal import Decimal
from typing import TypeGuard, TypeVar

from _exact_core.aliases import Name as Name
from _exact_core.errors import ModelError, UnknownNameError

V = TypeVar("V")
D = TypeVar("D")


def is_missing(value: object) -> bool:
    """Tell whether `value` is None, a NaN, or one of pandas' marks for a missing value."""
    if isinstance(value, numbers.Real | Decimal):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "NaN")


def is_truth_value(value: object) -> bool:
    """Tell whether `value` is True or False, as Python, numpy or sympy has them."""
    return type(value).__name__ in ("bool", "bool_", "BooleanTrue", "BooleanFalse")


def is_number(value: object) -> TypeGuard[float]:
    """Tell whether `value` is a real number, and not a truth value."""
    return isinstance(value, numbers.Real | Decimal) and not is_truth_value(value)


def is_whole(value: object) -> TypeGuard[float]:
    """Tell whether `value` is a whole number, of whatever type."""
    return is_number(value) and abs(value) != math.inf and value == value and value == int(value)


def checked_name(name: object, what: str) -> Name:
    """Return a new name as a str, an int or a bool. `what` says what it names, as in "a state"."""
    if isinstance(name, str):
        return str.__str__(name)
    if is_truth_value(name):
        return bool(name)
    if getattr(name, "is_Symbol", False):
        return str(name)
    if is_whole(name):  # a missing value makes pandas turn a column of integers into floats
        return int(name)
    raise ModelError(f"The name of {what} must be text or an integer, not {name!r:.60}.")


def checked_names(names: object, what: str) -> tuple[Name, ...]:
    """Return a list of new, distinct names. `what` says what they are, as in "states of X"."""
    found: dict[Name, Name] = {}
    for name in in_order(names, what):
        if (plain := checked_name(name, f"each of the {what}")) in found:
            if type(found[plain]) is type(plain):
                raise ModelError(f"The {what} include {plain!r} twice.")
            raise ModelError(
                f"The {what} include {found[plain]} and {plain}, which Python takes for the same. "
                "Write one of them as text."
            )
        found[plain] = plain
    return tuple(found)


def checked_states(states: object, variable: Name) -> tuple[Name, ...]:
    """Return the states of a new variable, given as a list, or as a count for 0, 1, 2 and so on."""
    if isinstance(states, numbers.Integral) and not is_truth_value(states):
        states = range(int(states))
    if not (names := checked_names(states, f"states of {variable}")):
        raise ModelError(f"{variable} has no states.")
    return names


def network_name(name: object) -> str:
    """Return the name of a network. Anything but text is refused, above all another network."""
    if not isinstance(name, str):
        raise ModelError(
            f"A network starts empty and takes only its name, not {name!r:.60}. "
            "To convert a model, use read(), or from_pgmpy or from_pyagrum in the testing module."
        )
    return name


def in_order(values: object, what: str) -> list[object]:
    """List values whose order matters. `what` says what they are, as in "parents of X"."""
    if isinstance(values, list | tuple):
        return list(values)
    is_set = isinstance(values, Set) and not isinstance(values, KeysView)
    if is_set or getattr(values, "is_FiniteSet", False):
        raise ModelError(f"The {what} must be a list, not a set, because their order matters.")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise ModelError(f"The {what} must be a list, not {values!r:.60}.")
    return list(values)


def position(state: object, states: Sequence[Name], variable: Name) -> int:
    """Return the place of `state` among the `states` of `variable`, as `resolve` finds it."""
    return states.index(resolve(state, states, f"state of {variable}"))


def resolve(name: object, known: Collection[Name], what: str) -> Name:
    """Return the member of `known` that `name` means. `what` says what kind of name it is.

    Failing an exact match, a name matches the only member with the same text, so 1 finds "1" and
    the reverse. True also finds "true" or 1. A number is never taken as a position, so it does not
    find a truth value.

    >>> resolve(1, ["0", "1"], "state of X")
    '1'
    >>> resolve("Smokr", ["Smoker", "Cancer"], "variable")
    Traceback (most recent call last):
    _exact_core.errors.UnknownNameError: 'Smokr' is not a variable. Did you mean 'Smoker'?
    """
    if len(found := matches(name, known)) == 1:
        return found[0]
    raise UnknownNameError(f"{name!r} is not a {what}. {suggest(name, known)}")


def matches(name: object, known: Collection[Name]) -> list[Name]:
    """List the members of `known` that `name` could mean. A missing value means none of them."""
    if type(name) is str and name in known:
        return [name]
    # In Python, 0 and 1 are also "in" a collection that holds False and True.
    if type(name) is int and name in known and (name > 1 or _holds_number(known, name)):
        return [name]
    if is_missing(name):
        return []
    text = _text(name)
    found = [member for member in known if _text(member) == text]
    if not found and is_truth_value(name):
        spellings = (text.lower(), str(int(text == "True")))
        found = [member for member in known if _text(member).lower() in spellings]
    if not found and isinstance(name, str):  # spreadsheets write TRUE, and JSON writes true
        found = [each for each in known if type(each) is bool and str(each) == text.title()]
    if not found and isinstance(name, numbers.Real):
        whole = text.removesuffix(".0")
        found = [member for member in known if _text(member).removesuffix(".0") == whole]
    return found


def _holds_number(known: Collection[Name], number: int) -> bool:
    return any(each == number and type(each) is int for each in known)


def _text(name: object) -> str:
    # An accent can be typed as one code point or as two.
    return unicodedata.normalize("NFC", name if isinstance(name, str) else str(name))


def suggest(name: object, known: Collection[Name]) -> str:
    """Return a sentence that offers the members of `known` nearest to `name`."""
    by_text = {_text(member).casefold(): member for member in known}
    if near := difflib.get_close_matches(_text(name).casefold(), by_text):
        return f"Did you mean {' or '.join(repr(by_text[match]) for match in near)}?"
    shown = ", ".join(map(repr, list(known)[:8]))
    return (
        f"Choose from {shown}{', ...' if len(known) > 8 else '.'}" if known else "There are none."
    )


def counted(count: int, noun: str) -> str:
    """Put a count before a noun with a regular plural.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class ByName(dict[Name, V]):
    """A dict whose keys are looked up by `resolve`."""

    what = "name here"

    def __getitem__(self, name: object) -> V:
        return super().__getitem__(resolve(name, self.keys(), self.what))

    def __contains__(self, name: object) -> bool:
        return len(matches(name, self.keys())) == 1

    def get(self, name: object, default: D | None = None) -> V | D | None:  # type: ignore[override]
        """Return `self[name]`, or `default` if no key matches."""
        return self[name] if name in self else default  # noqa: SIM401
