"""Directed acyclic graphs in layers, by Sugiyama's method. No arc passes behind a node."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, combinations, pairwise
from statistics import fmean
from typing import TypeVar

from _exact_core.display.shapes import Path, Picture, Point, arrowhead
from _exact_core.graphs import connected_parts, topological_order

V = TypeVar("V", bound=Hashable)

PAGE_WIDTH = 900
_NODE_GAP, _ARC_GAP, _LAYER_GAP = 18, 10, 34
_SWEEPS = 8


@dataclass(eq=False)
class _Slot:
    """A place in a layer: for a node, or for the arcs of one node on their way past."""

    picture: Picture
    x: float = 0
    above: list[_Slot] = field(default_factory=list)
    below: list[_Slot] = field(default_factory=list)


def draw_graph(nodes: Mapping[V, Picture], parents: Mapping[V, Sequence[V]]) -> Picture:
    """Draw each connected part with parents above children, and set the parts in rows."""
    parts = []
    for members in connected_parts({name: parents[name] for name in nodes}):
        layers = _layers({name: nodes[name] for name in members}, parents)
        _untangle(layers)
        _straighten(layers)
        parts.append(_draw(layers))
    whole, x, y = Picture(), 0.0, 0.0
    for part in sorted(parts, key=lambda part: -part.height):
        if x and x + part.width > max(PAGE_WIDTH, whole.width):
            x, y = 0, whole.height + _NODE_GAP
        whole.put(part, x, y)
        x += part.width + _NODE_GAP
    return whole


def _depths(nodes: Mapping[V, Picture], parents: Mapping[V, Sequence[V]]) -> dict[V, int]:
    """Put each node in the first layer under its parents that has room, then shorten arcs."""
    order = topological_order({name: parents[name] for name in nodes})
    depth: dict[V, int] = {}
    used = [0.0] * (len(nodes) + 1)

    def settle(name: V, choices: Iterable[int]) -> None:
        width = nodes[name].width + _NODE_GAP
        depth[name] = next(d for d in choices if used[d] < 1 or used[d] + width <= PAGE_WIDTH)
        used[depth[name]] += width

    for name in order:
        settle(name, range(max((depth[p] + 1 for p in parents[name]), default=0), len(used)))
    for name in reversed(order):
        children = [child for child in nodes if name in parents[child]]
        if len(children) > len(parents[name]):
            used[depth[name]] -= nodes[name].width + _NODE_GAP
            settle(name, range(min(depth[child] for child in children) - 1, -1, -1))
    return depth


def _layers(nodes: Mapping[V, Picture], parents: Mapping[V, Sequence[V]]) -> list[list[_Slot]]:
    depth = _depths(nodes, parents)
    slots = {(name, depth[name]): _Slot(picture) for name, picture in nodes.items()}
    for name in nodes:
        for parent in parents[name]:
            lower = slots[name, depth[name]]
            for level in reversed(range(depth[parent], depth[name])):
                known = (parent, level) in slots
                upper = slots.setdefault((parent, level), _Slot(Picture()))
                upper.below.append(lower)
                lower.above.append(upper)
                if known:
                    break
                lower = upper
    layers: dict[int, list[_Slot]] = {}
    for (_, level), slot in slots.items():
        layers.setdefault(level, []).append(slot)
    return [layers[level] for level in sorted(layers)]


def _untangle(layers: list[list[_Slot]]) -> None:
    """Sort each layer by where its neighbours are, and keep the order with fewest crossings."""
    for layer in layers:
        _place(layer, [0] * len(layer))
    best, fewest = [list(layer) for layer in layers], _crossings(layers)
    for sweep in range(_SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            layer.sort(key=lambda slot: _centre(slot, slot.below if sweep % 2 else slot.above))
            _place(layer, [0] * len(layer))
        if (count := _crossings(layers)) < fewest:
            best, fewest = [list(layer) for layer in layers], count
    layers[:] = best


def _centre(slot: _Slot, neighbours: Sequence[_Slot]) -> float:
    return fmean([other.x for other in neighbours]) if neighbours else slot.x


def _crossings(layers: list[list[_Slot]]) -> int:
    count = 0
    for layer in layers:
        arcs = [(slot.x, other.x) for slot in layer for other in slot.below]
        count += sum((a - c) * (b - d) < 0 for (a, b), (c, d) in combinations(arcs, 2))
    return count


def _straighten(layers: list[list[_Slot]]) -> None:
    """Move each slot towards its neighbours, as far as the page allows."""
    for layer in layers:
        _place(layer, [0] * len(layer))
    reach = max(PAGE_WIDTH / 2, *(layer[-1].x + layer[-1].picture.width / 2 for layer in layers))
    for sweep in range(2 * _SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            _place(layer, [_centre(slot, slot.above + slot.below) for slot in layer], reach)


def _place(layer: list[_Slot], wishes: Sequence[float], reach: float = float("inf")) -> None:
    """Put slots in order, apart, and nearest their wishes: pool adjacent violators."""
    widths = [slot.picture.width for slot in layer]
    steps = ((a + b) / 2 + (_NODE_GAP if a and b else _ARC_GAP) for a, b in pairwise(widths))
    offsets = list(accumulate(steps, initial=widths[0] / 2))
    pools: list[list[float]] = []
    for wish, offset in zip(wishes, offsets, strict=True):
        pools.append([wish - offset])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    last = reach - offsets[-1] - widths[-1] / 2
    starts = (start for pool in pools for start in [fmean(pool)] * len(pool))
    for slot, start, offset in zip(layer, starts, offsets, strict=True):
        slot.x = max(-reach, min(start, last)) + offset


def _draw(layers: list[list[_Slot]]) -> Picture:
    left = min(layer[0].x - layer[0].picture.width / 2 for layer in layers) - 1
    bands: dict[_Slot, tuple[float, float]] = {}
    top = 0.0
    for layer in layers:
        # Arcs that run far sideways need more height to be told apart.
        run = max((abs(slot.x - other.x) for slot in layer for other in slot.above), default=0)
        top += (_LAYER_GAP + run / 14) * (layer is not layers[0])
        height = max(slot.picture.height for slot in layer)
        bands |= dict.fromkeys(layer, (top, top + height))
        top += height
    picture = Picture(height=top)
    for slot, (top, bottom) in bands.items():
        y = (top + bottom - slot.picture.height) / 2
        sources = sorted(slot.above, key=lambda other: other.x)
        spacing = min(14, 0.7 * slot.picture.width / max(len(sources), 1))
        for number, source in enumerate(sources):
            end = (slot.x - left + spacing * (number - (len(sources) - 1) / 2), y)
            start = (source.x - left, (sum(bands[source]) + source.picture.height) / 2)
            picture.shapes.append(_arc(start, bands[source][1], top - 6, end))
            if slot.picture.shapes:
                picture.shapes.append(arrowhead(end, (0, 1)))
        picture.put(slot.picture, slot.x - left - slot.picture.width / 2, y)
    return picture


def _arc(start: Point, leaves_at: float, arrives_at: float, end: Point) -> Path:
    """Go straight down out of one layer, across the gap, and straight down into the next."""
    middle = (leaves_at + arrives_at) / 2
    out, into = (start[0], leaves_at), (end[0], arrives_at)
    bend = [(start[0], middle), (end[0], middle), into]
    return Path([start, start, out, out, *bend, into, end, end], curved=True)
