"""Making a failing case smaller, one variable, observation, arc, state or row at a time.

The steps work on the network itself, so they shrink a user's own cases as well as generated ones.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from _exact_core.aliases import Name
from _exact_core.errors import ExactError
from _exact_core.graphs import ancestral_set
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.verdicts import Report

_Step = Callable[[], AnyCase]

MAX_SECONDS = 30


def shrink(report: Report, attempt: Callable[[AnyCase], Report | None]) -> Report:
    """Return the report of a case that fails in the same way, and that no step makes smaller."""
    assert report.case is not None
    if not isinstance(report.case.evidence, dict):
        return report
    case, deadline, improved = report.case, time.monotonic() + MAX_SECONDS, True
    while improved:
        improved = False
        for steps in (_fewer_variables, _less_evidence, _fewer_arcs, _fewer_states, _plainer_rows):
            tried, pending = 0, steps(case)
            while (step := next(pending, None)) and time.monotonic() < deadline:
                try:
                    smaller = step()
                except ExactError:  # such as a row that is left with no mass
                    found = None
                else:
                    found = attempt(smaller)
                if found is not None and found.symptom == report.symptom:
                    report, case, improved = found, smaller, True
                    pending = itertools.islice(steps(case), tried, None)
                else:
                    tried += 1
    return report


def in_tenths(row: Sequence[Fraction]) -> tuple[Fraction, ...]:
    """Round a distribution to positive tenths, which takes it out of every corner.

    >>> print(*in_tenths([Fraction(1, 10**9), 1 - Fraction(1, 10**9)]))
    1/10 9/10
    """
    counts = [max(1, round(10 * p)) for p in row]
    counts[counts.index(max(counts))] += 10 - sum(counts)
    is_plain = min(counts) < 1 or len(set(row)) == 1
    return tuple(row) if is_plain else tuple(Fraction(count, 10) for count in counts)


def _changed(case: AnyCase, nodes: Mapping[Name, object]) -> AnyCase:
    """Return the case with some nodes replaced. None removes a node, and any evidence on it."""
    kept = {name: node for name, node in {**case.nodes, **nodes}.items() if node is not None}
    evidence = {name: value for name, value in case.findings.items() if name in kept}
    return replace(case, network=type(case).assemble(kept.values()), evidence=evidence)


def _children(case: AnyCase, name: Name) -> list[Name]:
    return [child for child, given in case.parents.items() if name in given]


def _without(case: AnyCase, name: Name, value: Name | float | Fraction) -> AnyCase:
    fixed = {child: case.fix_parent(child, name, value) for child in _children(case, name)}
    return _changed(case, {**fixed, name: None})


def _fewer_variables(case: AnyCase) -> Iterator[_Step]:
    parents, target, evidence = case.parents, case.target_name, case.findings
    for wanted in ([target], [target, *evidence]):
        if barren := parents.keys() - ancestral_set(parents, wanted):
            yield partial(_changed, case, dict.fromkeys(barren))
    for name in reversed(list(parents)):
        children = _children(case, name)
        variants = [] if name == target else [case]
        # A neighbour may take over as the target, or as the evidence.
        for other in (v for v in (*parents[name], *children) if v != target and v not in evidence):
            if name == target:
                variants.append(replace(case, target=other))
            elif name in evidence:
                variants += [
                    replace(case, evidence={**evidence, other: seen}) for seen in case.values(other)
                ]
        for value in case.values(name)[: None if children else 1]:
            yield from (partial(_without, variant, name, value) for variant in variants)


def _less_evidence(case: AnyCase) -> Iterator[_Step]:
    for name in (evidence := case.findings):
        yield partial(replace, case, evidence={v: x for v, x in evidence.items() if v != name})


def _swapped(case: AnyCase, names: Sequence[Name], edit: Callable[[Name], object]) -> AnyCase:
    return _changed(case, {name: edit(name) for name in names})


def _fewer_arcs(case: AnyCase) -> Iterator[_Step]:
    for child, parents in case.parents.items():
        for parent in parents:
            for value in case.values(parent):
                edit = partial(case.fix_parent, parent=parent, value=value)
                yield partial(_swapped, case, [child], edit)


def _fewer_states(case: AnyCase) -> Iterator[_Step]:
    for name in case.nodes:
        count = len(case.states(name))
        for position, heir in itertools.product(reversed(range(count * (count > 2))), (0, -1)):
            # If the observed state goes, the case is no valid query and the attempt is void.
            edit = partial(case.drop_state, name=name, position=position, heir=heir)
            yield partial(_swapped, case, [name, *_children(case, name)], edit)


def _plainer_rows(case: AnyCase) -> Iterator[_Step]:
    def swap(name: Name, make: Callable[[], object]) -> AnyCase:
        return _changed(case, {name: make()})

    for name in case.nodes:
        yield from (partial(swap, name, make) for make in case.plainer(name))
