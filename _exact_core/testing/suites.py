"""Suites: networks, queries and exact answers as JSON. suite.schema.json specifies the format."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from _exact_core.errors import ExactError, FormatError, Problems
from _exact_core.files import File, write_text
from _exact_core.formats.native import Field, parse_document, render_document
from _exact_core.formats.sources import Source
from _exact_core.names import counted
from _exact_core.rationals import to_fraction
from _exact_core.testing.cases import AnyCase, AnyNetwork
from _exact_core.testing.truths import Json, Truth
from _exact_core.testing.workers import each

FORMAT, VERSION = "exact-suite", 2


class IncompleteSuiteError(ExactError):
    """Some cases of a suite have no exact answer. The file was written with all the others."""


class SuiteCase(NamedTuple):
    """A case of a suite. `points` are where the suite tabulates a continuous posterior."""

    case: AnyCase
    exact: Truth
    points: Sequence[float]


def write_suite(
    file: File,
    cases: Sequence[AnyCase],
    digits: int,
    timeout: float | None,
    executor: Executor | None,
) -> None:
    """Solve the cases, and write them. Cases on one network share it."""
    networks: dict[str, tuple[int, Json]] = {}
    entries, errors, version = [], [], 1
    solved = each(partial(_solved, digits, timeout), cases, executor)
    for number, (case, parts) in enumerate(zip(cases, solved, strict=True), 1):
        if isinstance(parts, Exception):
            errors.append(f" The first without an answer is case {number}, {case.query}: {parts}")
            continue
        network, query, answer = parts
        version = max(version, type(case).earliest_version(case.network))
        position, _ = networks.setdefault(case.network_key, (len(networks), network))
        # The hash keeps answers to another suite from being taken for answers to this one.
        name = f"{number}-{case.key[:8]}"
        entries.append({"id": name, "network": position, **query, "answer": answer})
    total = counted(len(cases), "case")
    if not entries:
        raise IncompleteSuiteError(f"No suite was written for any of {total}.{''.join(errors[:1])}")
    listed = [network for _, network in networks.values()]
    body = {"package": cases[0].package, "digits": digits, "networks": listed, "cases": entries}
    write_text(file, render_document(FORMAT, version, body))
    if errors:
        raise IncompleteSuiteError(f"The suite has only {len(entries)} of {total}.{errors[0]}")


def _solved(digits: int, timeout: float | None, case: AnyCase) -> tuple[Json, Json, Json]:
    parts = case.for_suite(digits, timeout)
    _ = case.key, render_document(FORMAT, VERSION, parts[2])  # if too long, it fails alone
    return parts


def read_suite(file: File, case_type: type[AnyCase]) -> dict[str, SuiteCase]:
    """Return the cases of a suite by their ids."""
    document = parse_document(Source(file, "json"), FORMAT, VERSION)
    document.allow_only("package", "digits", "networks", "cases")
    if (package := document["package"].text()) != case_type.package:
        message = f"This suite is for {package}, not for {case_type.package}."
        raise FormatError(message, document["package"].place)
    if not 1 <= (digits := document["digits"].integer()) <= 10_000:
        raise document["digits"].error("must be from 1 to 10,000.")
    networks = list(map(case_type.network_from_json, document["networks"].elements()))
    entries: dict[str, SuiteCase] = {}
    problems = Problems()
    for field in document["cases"].elements():
        with field.checking(problems):
            if (name := field["id"].text()) in entries:
                raise field["id"].error("is that of an earlier case.")
            entries[name] = _entry(field, networks, case_type, digits)
    problems.raise_if_any()
    return entries


def _entry(
    field: Field, networks: Sequence[AnyNetwork], case_type: type[AnyCase], digits: int
) -> SuiteCase:
    field.allow_only("id", "network", "target", "evidence", "answer")
    if not 0 <= (position := field["network"].integer()) < len(networks):
        raise field["network"].error(f"must be below {len(networks)}, the number of networks.")
    evidence = {
        f["variable"].name(): f["state"].name()
        if "state" in f
        else to_fraction(f["value"].rational())
        for f in field["evidence"].elements()
    }
    case, answer = case_type(networks[position], field["target"].name(), evidence), field["answer"]
    points = list(map(float, answer["points"].rationals())) if "points" in answer else []
    return SuiteCase(case.plain(), case_type.truth_from_json(answer, digits), points)
