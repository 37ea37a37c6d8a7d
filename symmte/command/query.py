"""`symmte query`: posteriors as a table or as JSON. Decimals need no sympy, so they come fast."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import Any

from flint import fmpq

from _exact_core.budget import time_limit
from _exact_core.commands import format_table, note
from _exact_core.display.plotting import add_plot_option, save_plots
from _exact_core.errors import QueryError
from _exact_core.names import Name
from _exact_core.rationals import parse_rational
from _exact_core.subcommands import Reader
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Point
from symmte.command.approximate import APPROXIMATE_METHODS, add_options, approximate, given_options
from symmte.command.observations import SYNTAX, parse_observations
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.engine.queries import METHODS
from symmte.formats.reading import read_evidence
from symmte.network import Network
from symmte.numbers.constants import Exact
from symmte.numbers.signs import decimal
from symmte.posteriors import DiscretePosterior, Posterior


def add_query(subparsers: argparse._SubParsersAction[Any], reader: Reader) -> None:
    """Add the subcommand that prints posteriors."""
    parser = subparsers.add_parser("query", help="print the posteriors of variables")
    reader.add_arguments(parser)
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("targets", nargs="*", metavar="TARGET", help="default: every unobserved variable")
    add("-e", "--evidence", metavar="FINDING", help=f"{SYNTAX}; repeat it for more", **repeated)
    add("--evidence-file", metavar="FILE", help="an Elvira or a UAI evidence file")
    add("--at", metavar="X", help="also print each density and cdf at X; repeatable", **repeated)
    add("--quantile", metavar="P", help="also print this quantile; repeatable", **repeated)
    add("--digits", type=int, metavar="N", help="certified digits (default: 15; 6 if approximate)")
    add("--exact", action="store_true", help="also print closed forms, and each density")
    add("--json", action="store_true", help="print JSON")
    methods = [*METHODS, *APPROXIMATE_METHODS]
    add("--method", choices=methods, default="lazy", help="the engine (default: lazy)")
    add("--timeout", type=float, metavar="SECONDS", help="give up after this long")
    add("--budget", type=int, default=DEFAULT_BUDGET, metavar="N", help="the most table entries")
    add("--plan", action="store_true", help="print the steps and their cost, and stop")
    add_plot_option(parser, "each posterior")
    add_options(parser)
    parser.set_defaults(action=lambda options: _query(reader.load(options), options))


def _query(network: Network, options: argparse.Namespace) -> None:
    given_options(options)
    if options.digits is None:
        options.digits = 15 if options.method in METHODS else 6
    if network.dip:
        note(f"{network.dip}.")
    network._refuse_faults()
    if kept := network.unnormalized:
        note(f"The conditionals of {', '.join(map(str, kept))} were kept as weights.")
    evidence, targets = _evidence(network, options), options.targets or None
    if options.plan:
        print(plan := network.plan(targets, evidence))
        if options.plot:
            plan.diagram().save(options.plot)
        return
    with time_limit(options.timeout):
        if options.method in METHODS:
            posteriors = network.marginals(
                evidence, targets=targets, method=options.method, budget=options.budget
            )
        else:
            posteriors = approximate(network, evidence, targets, options)
        print(_as_json(posteriors, options) if options.json else _as_table(posteriors, options))
    if options.plot:
        save_plots(list(posteriors.values()), options.plot)


def _evidence(network: Network, options: argparse.Namespace) -> dict[Name, Any]:
    typed = parse_observations(options.evidence, network)
    if not options.evidence_file:
        return typed
    saved = read_evidence(options.evidence_file, encoding=options.encoding)
    for name in saved:
        if network[name].name in typed:
            raise QueryError(f"Both -e and {options.evidence_file} give {name}.")
    return saved | typed


def _quantities(
    posterior: Posterior, options: argparse.Namespace
) -> Iterator[tuple[str, Any, Exact]]:
    """Yield what to print: the kind of each number, its argument if it has one, and the number."""
    case = posterior.distribution
    if isinstance(posterior, DiscretePosterior):
        for state, probability in zip(posterior, case.probabilities(), strict=True):
            yield "probabilities", state, probability
        return
    identity = Leaf.variable(case.variable.name)
    yield "mean", None, case.expectation(identity)
    yield "variance", None, case.covariance(identity, identity)
    for text in options.at:
        point = Point(parse_rational(text), parse_rational(text))
        if not case.point_mass:
            yield "pdf", text, case.density({case.variable: point})
        yield "cdf", text, case.cdf(point)
    for text in options.quantile:
        if (quantile := case.quantile(parse_rational(text))) is None:
            raise QueryError(f"The quantile {text} of {case.variable.name} is infinite.")
        yield "quantile", text, quantile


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


def _standard_error(errors: Any, kind: str, argument: Any) -> str:
    """Word a sampler's standard error, which only a probability or a mean has."""
    if errors is None or kind not in ("probabilities", "mean"):
        return ""
    return f"{errors if kind == 'mean' else errors[argument]:.2g}"


def _as_table(posteriors: Mapping[Name, Posterior], options: argparse.Namespace) -> str:
    errors = getattr(posteriors, "standard_errors", {})
    extra = ["closed form"] * options.exact + ["standard error"] * bool(errors)
    rows: list[list[Any]] = [["variable", "", "value", *extra]]
    for name, posterior in posteriors.items():
        title: Any = name
        for kind, argument, number in _quantities(posterior, options):
            label = argument if kind == "probabilities" else kind + f"({argument})" * bool(argument)
            extra = [_closed_form(number)] if options.exact else []
            extra += [_standard_error(errors.get(name), kind, argument)] * bool(errors)
            rows.append([title, label, decimal(number, options.digits), *extra])
            title = ""
        if options.exact and (density := _density(posterior)):
            rows.append(["", "density", "", density])
    return format_table(rows)


def _as_json(posteriors: Mapping[Name, Posterior], options: argparse.Namespace) -> str:
    """Decimals are strings, so that no reader loses their digits."""
    answers = []
    for name, posterior in posteriors.items():
        answer: dict[str, Any] = {"target": name, "exact": posterior.exact}
        if posterior.approximation:
            answer["method"] = posterior.approximation
        errors = getattr(posteriors, "standard_errors", {}).get(name)
        forms: dict[str, Any] = {}
        for kind, argument, number in _quantities(posterior, options):
            _put(answer, kind, argument, decimal(number, options.digits))
            if error := _standard_error(errors, kind, argument):
                _put(answer.setdefault("standard_errors", {}), kind, argument, error)
            if options.exact:
                _put(forms, kind, argument, _closed_form(number))
        if options.exact and (density := _density(posterior)):
            forms["density"] = density
        answers.append(answer | ({"closed_forms": forms} if options.exact else {}))
    return json.dumps({"answers": answers}, indent=2)


def _put(answer: dict[str, Any], kind: str, argument: Any, text: str) -> None:
    if argument is None:
        answer[kind] = text
    else:
        answer.setdefault(kind, {})[argument] = text
