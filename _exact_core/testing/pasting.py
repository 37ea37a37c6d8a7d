"""Numbers and calls as Python source that rebuilds them exactly."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from fractions import Fraction

from flint import fmpq

from _exact_core.aliases import Name
from _exact_core.rationals import to_rational

_WIDTH = 92


def short_decimal(value: fmpq | Fraction) -> str | None:
    """Return the literal of the int or float that means `value`, if there is one."""
    number = to_rational(value)
    if number.q == 1 and abs(number) < 10**15:
        return str(number)
    if abs(number) < 10**300 and to_rational(near := int(number.p) / int(number.q)) == number:
        return repr(near)
    return None


def number_code(value: fmpq | Fraction) -> str:
    """Write an entry of a table.

    >>> for p in (Fraction(1, 4), Fraction(1, 3), 1 - Fraction(1, 10**200)):
    ...     print(number_code(p))
    0.25
    '1/3'
    Fraction('1.0') - Fraction('1e-200')
    """
    if literal := short_decimal(value):
        return literal
    number = to_rational(value)
    near = int(number.p) / int(number.q)
    if len(str(number)) > 40 and (gap := short_decimal(to_rational(near) - number)):
        return f"Fraction('{near!r}') - Fraction('{gap}')"
    return repr(str(number))


def row_code(row: Iterable[fmpq | Fraction]) -> str:
    """Write a distribution."""
    return f"[{', '.join(map(number_code, row))}]"


def table_code(rows: Sequence[str], parent_states: Sequence[Sequence[Name]]) -> str:
    """Write rows as a dict by the states of the parents. A root's table is its one row."""
    if not parent_states:
        return rows[0]
    keys = (key if len(key) > 1 else key[0] for key in itertools.product(*parent_states))
    entries = [f"{key!r}: {row}" for key, row in zip(keys, rows, strict=True)]
    if sum(map(len, entries)) < _WIDTH // 2:
        return f"{{{', '.join(entries)}}}"
    return "{\n" + "".join(f"    {entry},\n" for entry in entries) + "}"


def with_imports(imports: Sequence[str], lines: Sequence[str]) -> str:
    """Put imports above some statements, with that of Fraction if they need it."""
    needed = ["from fractions import Fraction"] * any("Fraction(" in line for line in lines)
    return "\n".join([*needed, *imports, *lines])
