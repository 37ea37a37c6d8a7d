"""What the writers share: rows as decimals that read back exactly, and names as text."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Sequence

from flint import fmpq, fmpz

from _exact_core.errors import FormatError, RoundingWarning
from _exact_core.formats.drafts import repeated
from _exact_core.formats.model import DiscreteNode
from _exact_core.names import Name
from _exact_core.rationals import MAX_DIGITS, exact_decimal, rounded_decimal

# A program that reads doubles, and does not rescale, still gets all the digits that it can hold.
_DOUBLE_DIGITS = 17


def decimal_row(row: Sequence[fmpq]) -> list[str] | None:
    """Write a distribution as decimals that rescale to exactly `row`.

    Where an expansion never ends, the whole row is multiplied by a number within 1e-16 of 1 that
    clears its denominators. Return None if that takes more digits than a reader accepts.

    >>> decimal_row([fmpq(1, 4), fmpq(3, 4)]), decimal_row([fmpq(1, 3), fmpq(2, 3)])
    (['0.25', '0.75'], ['0.33333333333333333', '0.66666666666666666'])
    """
    texts = [exact_decimal(value) for value in row]
    if None in texts:
        denominator = functools.reduce(fmpz.lcm, (value.q for value in row))
        power = fmpz(10) ** (len(str(denominator)) + _DOUBLE_DIGITS - 1)
        scale = fmpq(power // denominator * denominator, power)
        texts = [exact_decimal(value * scale) for value in row]
    fitting = [text for text in texts if text and len(text) <= MAX_DIGITS]
    return fitting if len(fitting) == len(row) else None


def decimal_rows(node: DiscreteNode) -> list[str]:
    """Write each row of `node`, with a RoundingWarning if one cannot be written exactly."""
    rows = [decimal_row(row) for row in node.rows]
    if None in rows:
        warnings.warn(
            f"The table of {node.name!r} was rounded to {_DOUBLE_DIGITS} digits, since it needs "
            f"more than {MAX_DIGITS:,}. Write JSON to keep it exact.",
            RoundingWarning,
            stacklevel=2,
        )
    return [
        " ".join(texts or (rounded_decimal(value, _DOUBLE_DIGITS) for value in row))
        for texts, row in zip(rows, node.rows, strict=True)
    ]


def check_distinct_as_text(names: Sequence[Name]) -> None:
    """Refuse names such as 1 and "1", which a format without types would merge."""
    if same := repeated([str(name) for name in names]):
        raise FormatError(f"Two names would both be written as {same[0]!r}. Write JSON.")


def as_identifier(name: Name, forbidden: re.Pattern[str]) -> str:
    """Spell `name` in ASCII letters, digits and underscores, and so that it is not `forbidden`.

    The formats of Hugin and GeNIe allow no other names.

    >>> [as_identifier(name, re.compile(r"\\d.*")) for name in ("dog-out", 7)]
    ['dog_out', 'n_7']
    """
    text = re.sub(r"\W", "_", str(name), flags=re.ASCII)
    return f"n_{text}" if forbidden.fullmatch(text) else text


def identifiers_for(names: Sequence[Name], forbidden: re.Pattern[str]) -> dict[Name, str]:
    """Give each name its own identifier. A name that is one already stays as it is."""
    taken = {str(name) for name in names if as_identifier(name, forbidden) == str(name)}
    identifiers = {}
    for position, name in enumerate(names):
        identifier = as_identifier(name, forbidden)
        while identifier != str(name) and identifier in taken:
            identifier += f"_{position}"
        taken.add(identifier)
        identifiers[name] = identifier
    return identifiers
