"""The subcommands for engines in other languages: suite, grade and schema."""

from __future__ import annotations

import json
import math
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from _exact_core.commands import given, one_line
from _exact_core.errors import QueryError
from _exact_core.subcommands import Command, N, input_file, output_file
from _exact_core.testing.vocabulary import CLAIMS, CORNERS, EXTRAS, METRICS

if TYPE_CHECKING:
    from _exact_core.testing.verdicts import Report

_FAILURES_LISTED = 20


def add_suite_commands(command: Command[N], kinds: Sequence[str]) -> None:
    """Add the three subcommands. They import the package's kit only when they run."""
    summary = "write networks, queries and exact answers, to test another engine"
    add = command.add("suite", summary, partial(_suite, command)).add_argument
    add("output", help="the JSON file to write, or - for standard output")
    add("--kind", choices=kinds, help=f"of network (default: {kinds[0]})")
    add("--cases", type=int, default=300, metavar="N", help="how many (default: 300)")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same suite")
    for name, default in (("variables", 6), ("states", 3), ("parents", 3)):
        add(f"--max-{name}", type=int, metavar="N", help=f"(default: {default})")
    for name, known in (("avoid", CORNERS), ("include", EXTRAS)):
        listed = f"any of {', '.join(known)}; repeat it for more"
        add(f"--{name}", action="append", choices=known, metavar="NAME", help=listed)
    add("--network", metavar="FILE", help="ask about this network, not about generated ones")
    add("--digits", type=int, default=20, metavar="N", help="of each decimal (default: 20)")
    add("--timeout", type=float, metavar="SECONDS", help="for each case")
    add("--jobs", type=int, default=1, metavar="N", help="processes to use (default: 1)")

    summary = "check an engine's answers to a suite; the exit status is 1 if any fails"
    add = command.add("grade", summary, partial(_grade, command.package)).add_argument
    add("suite", help="the file that `suite` wrote")
    add("answers", help="the engine's answers, or - for standard input")
    add("--tolerance", help="the most that the metric may be (default: 1e-9)")
    add("--metric", choices=METRICS, help="default: one that suits the form of each answer")
    add("--claim", choices=CLAIMS, help="what intervals are (default: exact)")
    add("--epsilon", help="each bound is within a factor 1 + EPSILON")
    add("--false-alarm", type=float, metavar="RATE", help="for samples (default: 1e-6)")
    add("--allow-inconclusive", action="store_true", help="skip answers that show too little")
    add("--json", action="store_true", help="print a report on every case as JSON")

    add = command.add("schema", "print the schema of suites or of answers", _schema).add_argument
    add("document", choices=["suite", "answers"])


def _suite(command: Command[N], options: Namespace) -> None:
    from concurrent.futures import ProcessPoolExecutor  # which would slow every command's start

    kit = import_module(f"{command.package}.testing")
    oracle = kit.Oracle(timeout=options.timeout, digits=options.digits)
    shape = given(
        options, ["kind", "max_variables", "max_states", "max_parents", "avoid", "include"]
    )
    if options.jobs < 1 or options.cases < 1:
        raise QueryError("--cases and --jobs must be at least 1.")
    if options.network is None:
        cases = oracle.generate_cases(count=options.cases, seed=options.seed, **shape)
    elif shape:
        option = next(iter(shape)).replace("_", "-")
        raise QueryError(f"--{option} is for generated networks, so it cannot go with --network.")
    else:
        cases = kit.Case.random_queries(command.read(options.network), options.cases, options.seed)
    with ProcessPoolExecutor(options.jobs) if options.jobs > 1 else nullcontext() as executor:
        oracle.write_suite(output_file(options.output), cases, executor)


def _grade(package: str, options: Namespace) -> int:
    names = ["tolerance", "metric", "claim", "epsilon", "false_alarm", "allow_inconclusive"]
    check = import_module(f"{package}.testing").check_answers
    summary = check(options.suite, input_file(options.answers), **given(options, names))
    if options.json:
        cases = list(map(_as_json, summary))
        print(json.dumps({"passed": summary.passed, "cases": cases}, indent=2))
        return int(not summary.passed)
    failures = summary.failures
    for report in failures[:_FAILURES_LISTED]:
        print(f"{report.id}: {one_line(report.headline)}")
    if len(failures) > _FAILURES_LISTED:
        print(f"... and {len(failures) - _FAILURES_LISTED} more")
    if failures:
        smallest = min(failures, key=lambda report: report.variables)
        print(f"\nThe smallest failing case is {smallest.id}.\n{smallest}\n")
    print(f"{summary}.")
    return int(not summary.passed)


def _as_json(report: Report) -> dict[str, object]:
    metrics = {name: x if x < math.inf else None for name, x in report.metrics.items()}
    keys = ("id", "failure", "skipped", "message", "worst", "p_value")
    return {**{key: getattr(report, key) for key in keys}, "metrics": metrics}


def _schema(options: Namespace) -> None:
    path = Path(__file__).with_name(f"{options.document}.schema.json")
    print(path.read_text(encoding="utf-8"), end="")
