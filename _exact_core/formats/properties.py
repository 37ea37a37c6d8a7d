"""The free-text properties of BIF and XMLBIF files that mean something. The rest are skipped."""

from __future__ import annotations

import re
from collections.abc import Iterable

from _exact_core.errors import FormatError
from _exact_core.formats.drafts import DraftVariable
from _exact_core.names import Name

_NEIGHBOURHOOD = re.compile(r"\s*credal-set\b")
_GATE = re.compile(r"\s*function[\s=]+(max|min|or|and|plus)\s*")
_OBSERVED = re.compile(r"\s*observed[\s=]++(.+)", re.S)


def check_property(text: str, place: str) -> None:
    """Refuse a property under which the tables do not mean what they seem to."""
    if _NEIGHBOURHOOD.match(text):
        raise FormatError(
            f"JavaBayes's property {text!r:.80} makes a neighbourhood of the whole joint "
            "distribution, which is no credal network. Delete the property to read the network at "
            "its centre. credal_exact can then contaminate each row, which is another model.",
            place,
        )
    if gate := _GATE.fullmatch(text):
        raise FormatError(
            f"This table is a noisy-{gate[1]} gate, which is not read from this format. "
            "Save the network with full tables.",
            place,
        )


def observation(variable: DraftVariable, properties: Iterable[str]) -> dict[Name, Name]:
    """Return the evidence in JavaBayes's `observed STATE`, which ignores an unknown state."""
    states = (match[1].strip() for text in properties if (match := _OBSERVED.match(text)))
    state = next((state for state in states if state in variable.states), None)
    return {} if state is None else {variable.name: state}
