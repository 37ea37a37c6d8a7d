"""Recognises one file of an aGrUM pair, which holds a credal network's lower or upper bounds."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from _exact_core.errors import ModelError
from _exact_core.formats.drafts import Draft
from _exact_core.rationals import rounded_decimal

_NAMED_AS_BOUNDS = re.compile(r"(?<![a-z])(?:min|max|MIN|MAX)(?![a-z])|Min\b|Max\b")
_MORE_THAN_ROUNDING = fmpq(1, 10**4)


class WrongSum(NamedTuple):
    """A row that is not a distribution as it stands."""

    name: str
    values: tuple[fmpq, ...]
    line: int


def note_one_sided_sums(draft: Draft, wrong: Sequence[WrongSum], distinct_rows: int) -> None:
    """Say what the file probably is, if its rows all miss 1 on the same side, as bounds do.

    Rescaling bounds would give a network that nobody meant, so this takes the place of that advice.
    """
    wrong = [row for row in wrong if abs(sum(row.values) - 1) > _MORE_THAN_ROUNDING]
    sides = {sum(row.values) > 1 for row in wrong}
    if len(sides) != 1 or not all(0 <= value <= 1 for row in wrong for value in row.values):
        return
    is_named = _NAMED_AS_BOUNDS.search(os.path.basename(draft.file))
    is_widespread = draft.problems.found and len(wrong) > 1 and 2 * len(wrong) >= distinct_rows
    has_default_roots = any(table.default and not table.parents for table in draft.tables)
    if not (is_named or (has_default_roots and (is_widespread or sum(wrong[0].values) == 0))):
        return
    (name, values, line), side = wrong[0], "maxima" if sides.pop() else "minima"
    message = (
        f"{name} sums to {rounded_decimal(sum(values), 6)}, and no row misses 1 on the other side. "
        f"This file probably holds the {side} of an aGrUM pair, which is a credal network. Read "
        "both files with credal_exact.read(low, upper=high), or credal-exact with --upper."
    )
    if draft.problems.found:
        raise ModelError(message, draft.place(line))
    draft.notes.append(f"{draft.place(line)}: {message}")
