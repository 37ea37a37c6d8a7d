"""Credal networks and their buckets as diagrams."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from _exact_core.aliases import EvidenceLike
from _exact_core.display import cards, shapes
from _exact_core.display.branches import Branch, draw_tree
from _exact_core.display.diagram import Diagram, graph_diagram
from _exact_core.display.kinds import diagram, structure
from _exact_core.display.shapes import Picture
from _exact_core.display.text import decimal_text, listed, shortened
from _exact_core.names import Name, counted
from credal_exact.answers import Answer
from credal_exact.network import CredalNetwork
from credal_exact.queries.questions import read_findings
from credal_exact.queries.traces import Bucket, SetSummary, Trace

MAX_BUCKETS = 40
_MAX_INPUTS = 8


def count_text(count: int) -> str:
    """Write the size of a set, which may have thousands of digits."""
    return f"{count:,}" if count < 10**9 else decimal_text(count, 2)


@structure.register
def _(network: CredalNetwork) -> Diagram:
    """Draw a network with the number of tables in each variable's set."""

    def card(name: Name) -> Picture:
        node = network.nodes[name]
        count = count_text(node.table_count) if node.listed else "many"
        size = "precise" if node.precise else f"{count} tables"
        fill = shapes.PAPER if node.precise else shapes.BLUE
        return cards.card([cards.title(name), cards.remark(size)], fill)

    return graph_diagram(network.parents, card, f"the credal network {network.name}".strip())


@diagram.register
def _(
    network: CredalNetwork,
    evidence: EvidenceLike = None,
    *,
    posteriors: Mapping[Name, Answer] | None = None,
    **options: Any,
) -> Diagram:
    if posteriors is not None and not posteriors and not evidence:
        return structure(network)
    shown = network.marginals(evidence, **options) if posteriors is None else posteriors
    observed = read_findings(network.nodes, evidence).observed

    def card(name: Name) -> Picture:
        if name in observed:
            state = shortened(network.nodes[name].states[observed[name]])
            return cards.card([cards.title(name), cards.line(f"= {state}")], shapes.AMBER)
        return cards.card([cards.title(name), *_sketch(shown.get(name))], shapes.BLUE)

    return graph_diagram(network.parents, card, "the bounds in a credal network")


def _sketch(answer: Answer | None) -> list[Picture]:
    if answer is None:
        return []
    bars = []
    for state, bounds in answer.items():
        ends = dict.fromkeys([bounds.lower, bounds.upper])
        text = " – ".join(decimal_text(end, 3) for end in ends)
        bars.append(cards.Bar(state, float(bounds.lower), float(bounds.upper), text))
    return [cards.bars(bars)] + [cards.remark("not exact")] * (not answer.exact)


def set_name(summary: SetSummary) -> str:
    """Name a set by the variables whose tables went into it."""
    return f"K({listed(summary.sources, 4)})" if summary.sources else "the query"


def bucket_name(bucket: Bucket) -> str:
    """Name a bucket by its variable."""
    return "result" if bucket.variable is None else f"bucket {bucket.variable}"


def pruned_text(bucket: Bucket) -> str:
    """Say how many candidates a bucket dropped."""
    dropped = sum(len(pruning.dominated_by) for pruning in bucket.prunings)
    candidates = sum(len(pruning.candidates) for pruning in bucket.prunings)
    return f"{dropped:,} of {candidates:,} pruned" if candidates else "nothing to prune"


def _passed(summary: SetSummary) -> Picture:
    over = f"over {listed(summary.variables, 3)}" if summary.variables else "no variables"
    size = counted(summary.size, "potential") if summary.size < 10**9 else count_text(summary.size)
    return cards.label(size, over)


@diagram.register
def _(explanation: Trace) -> Diagram:
    # The last buckets are the nearest to the result.
    senders = {bucket.message: bucket for bucket in explanation.buckets[-MAX_BUCKETS:]}

    def inputs(bucket: Bucket) -> list[Branch]:
        ordered = sorted(bucket.inputs, key=lambda summary: summary not in senders)
        found = [branch(summary) for summary in ordered[:_MAX_INPUTS]]
        if len(ordered) > _MAX_INPUTS:
            found.append(Branch(cards.label(f"{len(ordered) - _MAX_INPUTS:,} more sets")))
        return found

    def branch(summary: SetSummary) -> Branch:
        if (bucket := senders.pop(summary, None)) is None:
            return Branch(cards.card([cards.line(set_name(summary))]), (), _passed(summary))
        parts = [cards.title(bucket_name(bucket)), cards.remark(pruned_text(bucket))]
        return Branch(cards.card(parts, shapes.BLUE), inputs(bucket), _passed(summary))

    bound = f"{explanation.bound} bound" + ", not exact" * bool(explanation.epsilon)
    value = cards.line(decimal_text(explanation.value))
    result = cards.card([cards.title(bound), value], shapes.AMBER)
    count = len(explanation.buckets)
    caption = f"the last {MAX_BUCKETS} of {count:,} buckets" * (count > MAX_BUCKETS)
    picture = draw_tree(Branch(result, inputs(explanation.final)), arrows_to_root=True)
    return Diagram(picture, "the buckets of an elimination", caption)
