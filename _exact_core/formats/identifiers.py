"""Identifiers that stand for names in the formats of Hugin and GeNIe, which allow no other text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from _exact_core.names import Name


def as_identifier(name: Name, forbidden: re.Pattern[str]) -> str:
    """Spell `name` in ASCII letters, digits and underscores, and so that it is not `forbidden`.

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
