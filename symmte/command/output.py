"""Posteriors as a table or as JSON. Decimals need no sympy, so they come fast."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from flint import fmpq

from _exact_core.commands import format_table
from _exact_core.errors import QueryError
from _exact_core.names import Name
from _exact_core.rationals import parse_rational
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Point
from symmte.engine import univariate
from symmte.numbers.constants import Exact
from symmte.numbers.signs import decimal
from symmte.posteriors import DiscretePosterior, Posterior

Events = Mapping[str, Exact]  # the probability of each condition, by its text


class _Line(NamedTuple):
    """A quantity, such as the "cdf" at an `argument`, with its text for each column of a table."""

    kind: str
    argument: Name | None
    cells: dict[str, str]

    @property
    def label(self) -> str:
        if self.kind == "probabilities":
            return str(self.argument)
        return self.kind if self.argument is None else f"{self.kind.rstrip('s')}({self.argument})"


def _quantities(
    posterior: Posterior, options: Namespace
) -> Iterator[tuple[str, Name | None, Exact]]:
    case = posterior.distribution
    if isinstance(posterior, DiscretePosterior):
        for state, probability in zip(posterior, case.probabilities(), strict=True):
            yield "probabilities", state, probability
        return
    identity = Leaf.variable(case.variable.name)
    yield "mean", None, case.expectation(identity)
    yield "variance", None, case.covariance(identity, identity)
    for value, mass in () if case.point_mass else case.atoms:
        yield "atoms", _closed_form(value), mass
    for text in options.at:
        point = Point(parse_rational(text), parse_rational(text))
        if not case.point_mass:
            yield "pdf", text, case.density({case.variable: point})
        yield "cdf", text, univariate.cdf(case, point)
    for text in options.quantile:
        if (quantile := univariate.quantile(case, parse_rational(text))) is None:
            raise QueryError(f"The quantile {text} of {case.variable.name} is infinite.")
        yield "quantile", text, quantile


def _lines(name: Name, posteriors: Mapping[Name, Posterior], options: Namespace) -> Iterator[_Line]:
    posterior, errors = posteriors[name], getattr(posteriors, "standard_errors", {}).get(name)
    for kind, argument, number in _quantities(posterior, options):
        cells = _cells(number, options)
        if errors is not None and kind in ("probabilities", "mean"):
            cells["standard error"] = f"{errors if kind == 'mean' else errors[argument]:.2g}"
        yield _Line(kind, argument, cells)
    if options.exact and not isinstance(posterior, DiscretePosterior):
        from symmte.symbolic.printing import plain_text

        yield _Line("density", None, {"closed form": plain_text(posterior.expr)})


def _cells(number: Exact, options: Namespace) -> dict[str, str]:
    form = {"closed form": _closed_form(number)} if options.exact else {}
    return {"value": decimal(number, options.digits), **form}


def _closed_form(number: Exact) -> str:
    if isinstance(number, fmpq):
        return str(number)
    from symmte.symbolic.numbers import closed_form
    from symmte.symbolic.printing import plain_text

    return plain_text(closed_form(number))


def as_table(posteriors: Mapping[Name, Posterior], events: Events, options: Namespace) -> str:
    """Give each number a line."""
    is_sampled = bool(getattr(posteriors, "standard_errors", None))
    columns = ["value"] + ["closed form"] * options.exact + ["standard error"] * is_sampled
    rows: list[list[Name]] = [["variable", "", *columns]]
    for name in posteriors:
        for number, line in enumerate(_lines(name, posteriors, options)):
            rows.append(
                ["" if number else name, line.label, *(line.cells.get(c, "") for c in columns)]
            )
    tables = [format_table(rows)] if posteriors or not events else []
    if events:
        listed = ([text, *_cells(p, options).values()] for text, p in events.items())
        tables.append(format_table([["event", "probability", *columns[1:]], *listed]))
    return "\n\n".join(tables)


def as_json(posteriors: Mapping[Name, Posterior], events: Events, options: Namespace) -> str:
    """Write decimals as strings, so that no reader loses their digits."""
    document = {"answers": [_answer(name, posteriors, options) for name in posteriors]}
    for text, number in events.items():
        cells = zip(("probability", "closed_form"), _cells(number, options).values(), strict=False)
        document.setdefault("events", []).append({"event": text, **dict(cells)})
    return json.dumps(document, indent=2)


def _answer(
    name: Name, posteriors: Mapping[Name, Posterior], options: Namespace
) -> dict[str, object]:
    posterior, lines = posteriors[name], list(_lines(name, posteriors, options))
    answer: dict[str, object] = {"target": name, "exact": posterior.exact}
    if posterior.approximation:
        answer["method"] = posterior.approximation
    answer |= _by_kind(lines, "value")
    for key, column in ("standard_errors", "standard error"), ("closed_forms", "closed form"):
        if found := _by_kind(lines, column):
            answer[key] = found
    return answer


def _by_kind(lines: list[_Line], column: str) -> dict[str, object]:
    nested: dict[str, dict[str | None, str]] = {}
    for kind, argument, cells in lines:
        if column in cells:
            nested.setdefault(kind, {})[None if argument is None else str(argument)] = cells[column]
    return {kind: group.get(None, group) for kind, group in nested.items()}
