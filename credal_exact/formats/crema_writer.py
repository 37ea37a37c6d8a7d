"""Writes V-CREDAL and H-CREDAL, which are Crema's extensions of UAI."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from _exact_core.errors import FormatError
from _exact_core.formats.decimals import decimal_rows
from _exact_core.rationals import to_rational
from credal_exact.formats.precise import vertex_table
from credal_exact.model.arrays import over_common_denominator
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Polytope

if TYPE_CHECKING:
    from credal_exact.network import CredalNetwork


def file_order(shape: Sequence[int], row_order: str | None) -> list[int]:
    """For each row of a file, give its position when the last parent runs fastest.

    Crema twice takes an index apart with the first parent fastest, and puts it together with the
    last fastest.

    >>> [divmod(position, 2) for position in file_order((3, 2), "crema")]
    [(0, 0), (2, 0), (1, 1), (1, 0), (0, 1), (2, 1)]
    """
    if row_order not in (None, "crema", "standard"):
        raise FormatError(
            f"For this format, row_order is 'crema' or 'standard', not {row_order!r}."
        )
    if row_order == "standard":
        return list(range(math.prod(shape)))
    turned = [0]
    for size in shape:
        turned = [position * size + state for state in range(size) for position in turned]
    return [turned[position] for position in turned]


def write_credal(net: CredalNetwork, kind: str, row_order: str | None) -> str:
    """Write a V-CREDAL or H-CREDAL file that reads back as the same sets, exactly."""
    nodes = _numbered_nodes(net, kind)
    lines = [kind, str(len(nodes)), " ".join(str(len(n.states)) for n in nodes), str(len(nodes))]
    lines += [" ".join(map(str, [len(n.parents) + 1, *n.parents, n.name])) for n in nodes]
    for node in nodes:
        order = file_order(list(map(len, node.parent_states)), row_order)
        in_order = replace(node, rows=tuple(node.rows[position] for position in order))
        lines += ["", *(_vertex_lines if kind == "V-CREDAL" else _constraint_lines)(in_order)]
    return "\n".join(lines) + "\n"


def _numbered_nodes(net: CredalNetwork, kind: str) -> list[Node]:
    by_text = {str(name): node for name, node in net.nodes.items()}
    numbers = [str(position) for position in range(len(net))]
    unfit: list[object] = [*sorted(by_text.keys() - numbers)]
    for node in net.nodes.values():
        if node.kind == "extensive" and len(node.rows) > 1:
            raise FormatError(
                f"{kind} has separate rows, and the set of {node.name!r} is extensive. Write JSON."
            )
        if kind == "V-CREDAL" and not node.listed:
            raise FormatError(
                f"V-CREDAL lists vertices, and {node.name!r} has too many. Write JSON or H-CREDAL."
            )
        unfit += [
            state for position, state in enumerate(node.states) if str(state) != str(position)
        ]
    if unfit or len(by_text) < len(net):
        what = repr(unfit[0]) if unfit else "a name that is both a number and text"
        raise FormatError(
            f"{kind} has positions and no names, so {what} does not fit. Write JSON, or pass "
            "format='numbered-uai' or use net.numbered() to replace each name by its position."
        )
    return [by_text[number] for number in numbers]


def _vertex_lines(node: Node) -> Iterator[str]:
    texts = iter(decimal_rows(vertex_table(node)))
    for row in node.rows:
        yield str(len(row) * len(node.states))
        yield from itertools.islice(texts, len(row))


def _constraint_lines(node: Node) -> list[str]:
    size, matrix, bounds = len(node.states), [], []
    for position, row in enumerate(node.rows):
        for constraint in Polytope(row).constraints():
            for coefficients, _, bound in constraint.half_spaces():
                *left, right = over_common_denominator([*coefficients, bound])[0]
                padded = (
                    [0] * (position * size) + left + [0] * ((len(node.rows) - position - 1) * size)
                )
                matrix.append(" ".join(map(_integer_text, padded)))
                bounds.append(_integer_text(right))
    return [str(len(matrix) * len(node.rows) * size), *matrix, str(len(bounds)), " ".join(bounds)]


def _integer_text(number: int) -> str:
    return str(to_rational(number))  # str(int) refuses over 4,300 digits
