"""An engine's answers to a suite, as JSON. answers.schema.json specifies the format."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from _exact_core.errors import FormatError
from _exact_core.files import File
from _exact_core.formats.native import Field, parse_document
from _exact_core.formats.sources import Source
from _exact_core.rationals import to_fraction
from _exact_core.testing.comparison import compare, excused, failed
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.forms import Histogram, Moments, Samples, Tabulated
from _exact_core.testing.suites import SuiteCase
from _exact_core.testing.truths import ExactCurve, ExactProbabilities, Floats, Impossible, Truth
from _exact_core.testing.verdicts import Report, Summary

FORMAT, VERSION = "exact-answers", 1

# Each form of answer, with the keys that may go with it.
_FORMS = {
    "probabilities": (),
    "intervals": (),
    "pdf": ("cdf", "points"),
    "cdf": ("points",),
    "histogram": (),
    "mean": ("variance",),
    "samples": ("weights", "log_weights", "effective_size"),
    "impossible": (),
    "error": (),
    "skipped": (),
}


def check_answers(suite: Mapping[str, SuiteCase], file: File, criteria: Criteria) -> Summary:
    """Return the report on each case of a suite."""
    document = parse_document(Source(file, "json"), FORMAT, VERSION)
    document.allow_only("answers", "engine")
    answers: dict[str, Field] = {}
    for field in document["answers"].elements():
        if (name := field["id"].text()) not in suite:
            raise field["id"].error(f"is {name!r}, which is no case of this suite.")
        if answers.setdefault(name, field) is not field:
            raise field["id"].error(f"answers the case {name!r} a second time.")
    criteria = criteria.shared_among(len(suite))
    return Summary([replace(_judged(answers.get(n), suite[n], criteria), id=n) for n in suite])


def _judged(field: Field | None, entry: SuiteCase, criteria: Criteria) -> Report:
    case, exact, _ = entry
    if field is None:
        return failed("no answer", "The file has no answer to this case.", case, exact, "nothing")
    field.allow_only("id", *_FORMS, *(key for keys in _FORMS.values() for key in keys))
    if (form := next((key for key in _FORMS if key in field), None)) is None:
        raise field.error(f"needs one of the keys {', '.join(_FORMS)}.")
    if extra := field.members().keys() - {"id", form, *_FORMS[form]}:
        raise field.error(f"cannot have both {form!r} and {min(extra)!r}.")
    if isinstance(exact, ExactProbabilities) and min(exact.values()) < 0:
        message = "The stored answer is negative, as its network is. Write the suite again."
        return Report("no exact answer", message, case=case)
    if form == "skipped":
        return Report(message=field[form].text(), skipped=True, case=case, exact=exact)
    if form == "error" and not isinstance(exact, Impossible):
        message = "The engine gave an error, but the evidence is possible."
        return failed("raised", message, case, exact, repr(field[form].text()))
    return excused(compare(_answer(field, form, entry), case, exact, criteria))


def _answer(field: Field, form: str, entry: SuiteCase) -> object:
    if form == "impossible" and not field[form].boolean():
        raise field[form].error("must be true, or be left out.")
    if form in ("impossible", "error"):
        return None
    if form == "mean":
        return Moments(_number(field["mean"]), _number(field["variance"]))
    if form == "histogram":
        field[form].allow_only("edges", "masses", "densities", "counts")
        parts = {key: _floats(part) for key, part in field[form].members().items()}
        return Histogram(**{**parts, "edges": _floats(field[form]["edges"])})
    keys = {form, *_FORMS[form]} - {"samples", "effective_size", "probabilities", "intervals"}
    parts = {key: _floats(field[key]) for key in keys if key in field}
    if form == "samples":
        size = _float(field["effective_size"]) if "effective_size" in field else None
        return Samples(_draws(field[form], entry.exact), **parts, effective_size=size)
    if form in ("pdf", "cdf"):
        return Tabulated(**{"points": np.array(entry.points), **parts})
    read = _number if form == "probabilities" else _pair
    if field[form].kind == "object":
        return {state: read(part) for state, part in field[form].members().items()}
    return list(map(read, field[form].elements()))


def _draws(field: Field, exact: Truth) -> ArrayLike:
    """Read drawn numbers or states. Under impossible evidence, only their count matters."""
    if isinstance(exact, Impossible):
        return [0] * len(field.elements())
    return _floats(field) if isinstance(exact, ExactCurve) else field.names()


def _pair(field: Field) -> object:
    return list(map(_number, field.elements(2))) if field.kind == "list" else _number(field)


def _floats(field: Field) -> Floats:
    return np.array([_float(part) for part in field.elements()])


def _float(field: Field) -> float:
    number = _number(field)
    return math.inf if number > 1e308 else -math.inf if number < -1e308 else float(number)


def _number(field: Field) -> Fraction | float:
    """Read a number. JSON has no NaN or infinity, so programs write them in several ways."""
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
