"""An engine's answers to a suite, as JSON. answers.schema.json specifies the format."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from _exact_core.errors import FormatError
from _exact_core.files import File, file_name, read_content
from _exact_core.formats.native import Field, parse_document
from _exact_core.rationals import to_fraction
from _exact_core.testing.comparison import compare, failed
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.forms import Histogram, Samples, Tabulated
from _exact_core.testing.reports import Report, Summary
from _exact_core.testing.suites import Entry
from _exact_core.testing.truths import ExactCurve, Impossible

FORMAT, VERSION = "exact-answers", 1

# Each form of answer, with the keys that may go with it.
_FORMS = {
    "probabilities": (),
    "intervals": (),
    "pdf": ("cdf", "points"),
    "cdf": ("points",),
    "histogram": (),
    "samples": ("weights", "log_weights", "effective_size"),
    "impossible": (),
    "error": (),
    "skipped": (),
}


def check_answers(suite: Mapping[str, Entry], file: File, criteria: Criteria) -> Summary:
    """Return the report on each case of a suite."""
    document = parse_document(read_content(file), file_name(file), FORMAT, VERSION)
    document.allow_only("answers", "engine")
    answers: dict[str, Field] = {}
    for field in document["answers"].elements():
        if (name := field["id"].text()) not in suite:
            raise field["id"].error(f"is {name!r}, which is no case of this suite.")
        if answers.setdefault(name, field) is not field:
            raise field["id"].error(f"answers the case {name!r} a second time.")
    criteria = criteria.shared_among(len(suite))
    return Summary([replace(_judged(answers.get(n), suite[n], criteria), id=n) for n in suite])


def _judged(field: Field | None, entry: Entry, criteria: Criteria) -> Report:
    case, exact, _ = entry
    if field is None:
        return failed("no answer", "The file has no answer to this case.", case, exact, "nothing")
    field.allow_only("id", *_FORMS, *(key for keys in _FORMS.values() for key in keys))
    if (form := next((key for key in _FORMS if key in field), None)) is None:
        raise field.error(f"needs one of the keys {', '.join(_FORMS)}.")
    if extra := field.members().keys() - {"id", form, *_FORMS[form]}:
        raise field.error(f"cannot have both {form!r} and {min(extra)!r}.")
    if form == "skipped":
        return Report(message=field[form].text(), skipped=True, case=case, exact=exact)
    if form == "error" and not isinstance(exact, Impossible):
        message = "The engine gave an error, but the evidence is possible."
        return failed("raised", message, case, exact, repr(field[form].text()))
    return compare(_answer(field, form, entry), case, exact, criteria)


def _answer(field: Field, form: str, entry: Entry) -> object:
    if form == "impossible" and not field[form].boolean():
        raise field[form].error("must be true, or be left out.")
    if form in ("impossible", "error"):
        return None
    if form == "histogram":
        field[form].allow_only("edges", "masses", "densities", "counts")
        parts = {key: _numbers(part) for key, part in field[form].members().items()}
        return Histogram(parts.pop("edges") if "edges" in parts else field[form]["edges"], **parts)
    parts = {key: _numbers(field[key]) for key in _FORMS[form] if key in field}
    if form == "samples":
        if isinstance(entry.exact, ExactCurve | Impossible):
            draws = field[form].elements()
            is_curve = isinstance(entry.exact, ExactCurve)
            return Samples(list(map(_numbers, draws)) if is_curve else draws, **parts)
        return Samples(field[form].names(), **parts)
    if form in ("pdf", "cdf"):
        return Tabulated(**{"points": entry.points, form: _numbers(field[form]), **parts})
    return _numbers(field[form])


def _numbers(field: Field) -> Any:
    """Read numbers at any depth. JSON has no NaN, so programs write it in several ways."""
    if field.kind == "object":
        return {key: _numbers(part) for key, part in field.members().items()}
    if field.kind == "list":
        return list(map(_numbers, field.elements()))
    if field.kind == "null":
        return math.nan
    if field.kind == "text" and field.text().lower().lstrip("+-") in ("nan", "inf", "infinity"):
        return float(field.text())
    try:
        return to_fraction(field.rational())
    except FormatError:
        if field.kind != "number":
            raise
        return math.nan  # the bare NaN or Infinity that Python and some others write
