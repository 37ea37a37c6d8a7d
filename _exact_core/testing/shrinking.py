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

# A case, and for some of its nodes a way to make another. None removes a node and its evidence.
_Step = tuple[AnyCase, Mapping[Name, Callable[[], object] | None]]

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
                found = attempt(smaller) if (smaller := _edited(*step)) else None
                if smaller and found is not None and found.symptom == report.symptom:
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


def _edited(case: AnyCase, edits: Mapping[Name, Callable[[], object] | None]) -> AnyCase | None:
    """Take a step, unless it leaves no valid network, as when a row loses all its mass."""
    try:
        nodes = {**case.nodes, **{name: make and make() for name, make in edits.items()}}
        kept = {name: node for name, node in nodes.items() if node is not None}
        network = type(case).assemble(kept.values()) if edits else case.network
    except ExactError:
        return None
    evidence = {name: value for name, value in case.findings.items() if name in kept}
    return replace(case, network=network, evidence=evidence)


def _children(case: AnyCase, name: Name) -> list[Name]:
    return [child for child, given in case.network.parents.items() if name in given]


def _fewer_variables(case: AnyCase) -> Iterator[_Step]:
    parents, target, evidence = case.network.parents, case.target_name, case.findings
    for wanted in ([target], [target, *evidence]):
        if barren := parents.keys() - ancestral_set(parents, wanted):
            yield case, dict.fromkeys(barren)
    for name in reversed(list(parents)):
        children = _children(case, name)
        variants = [] if name == target else [case]
        # A neighbour may take over as the target, or as the evidence.
        for other in (v for v in (*parents[name], *children) if v != target and v not in evidence):
            if name == target:
                variants.append(replace(case, target=other))
            elif name in evidence:
                variants += [
                    replace(case, evidence=evidence | {other: x}) for x in case.values(other)
                ]
        for value in case.values(name)[: None if children else 1]:
            fixed = {c: partial(case.fix_parent, case.nodes[c], name, value) for c in children}
            yield from ((variant, {**fixed, name: None}) for variant in variants)


def _less_evidence(case: AnyCase) -> Iterator[_Step]:
    for name in (evidence := case.findings):
        yield replace(case, evidence={v: x for v, x in evidence.items() if v != name}), {}


def _fewer_arcs(case: AnyCase) -> Iterator[_Step]:
    for child, parents in case.network.parents.items():
        for parent in parents:
            for value in case.values(parent):
                yield (
                    case,
                    {child: partial(case.fix_parent, case.nodes[child], parent, value)},
                )


def _fewer_states(case: AnyCase) -> Iterator[_Step]:
    for name in case.nodes:
        count, family = len(case.states(name)), [name, *_children(case, name)]
        for position, heir in itertools.product(reversed(range(count * (count > 2))), (0, -1)):
            # If the observed state goes, the case is no valid query and the attempt is void.
            drop = partial(case.drop_state, name=name, position=position, heir=heir)
            yield case, {member: partial(drop, case.nodes[member]) for member in family}


def _plainer_rows(case: AnyCase) -> Iterator[_Step]:
    for name, node in case.nodes.items():
        yield from ((case, {name: make}) for make in case.plainer(node))
