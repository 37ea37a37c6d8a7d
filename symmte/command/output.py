"""Posteriors as a table or as JSON. Decimals need no sympy, so they come fast."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flint import fmpq

from _exact_core.commands import format_table
from _exact_core.errors import QueryError
from _exact_core.names import Name
from _exact_core.rationals import parse_rational
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Point
from symmte.numbers.constants import Exact
from symmte.numbers.signs import decimal
from symmte.posteriors import DiscretePosterior, Posterior

Events = Mapping[str, Exact]  # the probability of each condition, by its text


class _Quantity(NamedTuple):
    """A number to print, such as the "cdf" at an `argument`. A sampler gives a `standard_error`."""

    kind: str
    argument: Name | None
    number: Exact
    standard_error: float | None = None

    @property
    def label(self) -> str:
        if self.kind == "probabilities":
            return str(self.argument)
        return self.kind if self.argument is None else f"{self.kind.rstrip('s')}({self.argument})"


def _quantities(
    name: Name, posteriors: Mapping[Name, Posterior], options: argparse.Namespace
) -> Iterator[_Quantity]:
    posterior, errors = posteriors[name], getattr(posteriors, "standard_errors", {}).get(name)
    case = posterior.distribution
    if isinstance(posterior, DiscretePosterior):
        for state, probability in zip(posterior, case.probabilities(), strict=True):
            yield _Quantity("probabilities", state, probability, errors and errors[state])
        return
    identity = Leaf.variable(case.variable.name)
    yield _Quantity("mean", None, case.expectation(identity), errors)
    yield _Quantity("variance", None, case.covariance(identity, identity))
    for value, mass in () if case.point_mass else case.atoms:
        yield _Quantity("atoms", _closed_form(value), mass)
    for text in options.at:
        point = Point(parse_rational(text), parse_rational(text))
        if not case.point_mass:
            yield _Quantity("pdf", text, case.density({case.variable: point}))
        yield _Quantity("cdf", text, case.cdf(point))
    for text in options.quantile:
        if (quantile := case.quantile(parse_rational(text))) is None:
            raise QueryError(f"The quantile {text} of {case.variable.name} is infinite.")
        yield _Quantity("quantile", text, quantile)


def _closed_form(number: Exact) -> str:
    if isinstance(number, fmpq):
        return str(number)
    from symmte.symbolic.numbers import closed_form
    from symmte.symbolic.printing import plain_text

    return plain_text(closed_form(number))


def _density(posterior: Posterior) -> str | None:
    if isinstance(posterior, DiscretePosterior):
        return None
    from symmte.symbolic.printing import plain_text

    return plain_text(posterior.expr)


def as_table(
    posteriors: Mapping[Name, Posterior], events: Events, options: argparse.Namespace
) -> str:
    """Give each number a line."""
    is_sampled = bool(getattr(posteriors, "standard_errors", None))

    def cells(number: Exact, error: float | None = None) -> list[str]:
        forms = [_closed_form(number)] if options.exact else []
        errors = ["" if error is None else f"{error:.2g}"] * is_sampled
        return [decimal(number, options.digits), *forms, *errors]

    extra = ["closed form"] * options.exact + ["standard error"] * is_sampled
    rows: list[list[str]] = [["variable", "", "value", *extra]]
    for name, posterior in posteriors.items():
        for line, each in enumerate(_quantities(name, posteriors, options)):
            rows.append(
                ["" if line else str(name), each.label, *cells(each.number, each.standard_error)]
            )
        if options.exact and (density := _density(posterior)):
            rows.append(["", "density", "", density])
    tables = [rows] if posteriors or not events else []
    if events:
        tables.append(
            [["event", "probability", *extra], *([t, *cells(p)] for t, p in events.items())]
        )
    return "\n\n".join(map(format_table, tables))


def as_json(
    posteriors: Mapping[Name, Posterior], events: Events, options: argparse.Namespace
) -> str:
    """Write decimals as strings, so that no reader loses their digits."""
    document: dict[str, object] = {
        "answers": [_answer(name, posteriors, options) for name in posteriors]
    }
    if events:
        document["events"] = [
            {"event": text, "probability": decimal(number, options.digits)}
            | ({"closed_form": _closed_form(number)} if options.exact else {})
            for text, number in events.items()
        ]
    return json.dumps(document, indent=2)


def _answer(
    name: Name, posteriors: Mapping[Name, Posterior], options: argparse.Namespace
) -> dict[str, object]:
    posterior, quantities = posteriors[name], list(_quantities(name, posteriors, options))
    answer: dict[str, object] = {"target": name, "exact": posterior.exact}
    if posterior.approximation:
        answer["method"] = posterior.approximation
    answer |= _by_kind([(each, decimal(each.number, options.digits)) for each in quantities])
    errors = [(q, f"{q.standard_error:.2g}") for q in quantities if q.standard_error is not None]
    if errors:
        answer["standard_errors"] = _by_kind(errors)
    if options.exact:
        forms = _by_kind([(each, _closed_form(each.number)) for each in quantities])
        answer["closed_forms"] = forms | ({"density": d} if (d := _density(posterior)) else {})
    return answer


def _by_kind(texts: list[tuple[_Quantity, str]]) -> dict[str, object]:
    nested: dict[str, dict[str | None, str]] = {}
    for (kind, argument, *_), text in texts:
        nested.setdefault(kind, {})[None if argument is None else str(argument)] = text
    return {kind: group.get(None, group) for kind, group in nested.items()}
