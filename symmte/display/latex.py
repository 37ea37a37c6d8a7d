"""Small pieces of LaTeX: names, rounded numbers, and rows of formulas."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from _exact_core.display.text import latex_text

MAX_PIECES = 12


def rounded_latex(text: str) -> str:
    """Mark a decimal as rounded."""
    mantissa, _, exponent = text.partition("e")
    power = rf"\cdot 10^{{{int(exponent)}}}" if exponent else ""
    return text if text == "0" else rf"{mantissa}{{\ldots}}{power}"


def name_latex(name: object) -> str:
    """Write a letter in italics, as mathematics does, and any other name as text."""
    return str(name) if re.fullmatch("[A-Za-z]", str(name)) else latex_text(name)


def environment(name: str, rows: Sequence[str], indent: str = "") -> str:
    """Set rows in a LaTeX environment. All but the first are indented after their first &."""
    first, *rest = rows
    body = r" \\[4pt] ".join([first, *(row.replace("&", f"&{indent}", 1) for row in rest)])
    return rf"\begin{{{name}}} {body} \end{{{name}}}"


def cases_latex(rows: Iterable[tuple[str, str]], count: int) -> str:
    """Set the first of `count` formulas beside their conditions."""
    shown = [rf"\displaystyle {left} & {right}" for left, right in islice(rows, MAX_PIECES)]
    if count > MAX_PIECES:
        shown.append(rf"\vdots & \text{{{count - MAX_PIECES:,} more pieces}}")
    return environment("cases", shown)
