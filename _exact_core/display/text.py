"""Names and numbers as text. Whatever characters a name has, it shows as those characters."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Mapping
from itertools import islice

from _exact_core.names import Name
from _exact_core.rationals import rounded_decimal, to_rational

_MAX_NAME = 44
_MAX_DIGITS = 24  # of a numerator or a denominator

# MathJax and KaTeX disagree on escapes inside \text, and agree on them outside it.
_LATEX = {sign: f"\\{sign}" for sign in "$%#&_{}"} | {
    "\\": r"{\backslash}",
    "^": r"\hat{\ }",
    "~": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
}
_LATEX_SPECIAL = re.compile(f"([{re.escape(''.join(_LATEX))}])")


def visible(value: object) -> str:
    """Write a value on one line, with escapes for characters that do not print."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def shortened(value: object, limit: int = _MAX_NAME) -> str:
    """Cut the middle out of a long name, since names often differ only at the end.

    >>> shortened("temperature_of_sensor_12", 15)
    'tempera…nsor_12'
    """
    text, half = visible(value), (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def listed(values: Iterable[object], limit: int = 8) -> str:
    """Join the first few values with commas."""
    first = list(islice(values, limit + 1))
    return ", ".join(map(shortened, first[:limit])) + ", …" * (len(first) > limit)


def assignments(values: Mapping[Name, object]) -> str:
    """Write evidence, or the states of some parents, as "A = a, B = b"."""
    return listed(f"{name} = {value}" for name, value in values.items())


def html_text(value: object) -> str:
    """Escape text for HTML. Each $ and backslash gets an element, so MathJax sees no formula."""
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(visible(value)))


def latex_text(value: object) -> str:
    r"""Escape text for a formula.

    >>> print(latex_text("cost_$"))
    \text{cost}\_\$
    """
    parts = _LATEX_SPECIAL.split(shortened(value))
    return "".join(_LATEX.get(part) or rf"\text{{{part}}}" for part in parts if part)


def plot_text(value: object) -> str:
    """Escape text for matplotlib, which reads $ as a formula and hides labels that start with _."""
    text = shortened(value, 2 * _MAX_NAME).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def fraction_text(value: object) -> str:
    """Write a rational exactly, or abbreviate it visibly.

    >>> fraction_text(0.75), fraction_text(3**100)
    ('3/4', '515377…522001 (48 digits)')
    """
    return "/".join(
        part
        if len(part) <= _MAX_DIGITS
        else f"{part[:6]}…{part[-6:]} ({len(part.lstrip('-')):,} digits)"
        for part in str(to_rational(value)).split("/")
    )


def decimal_text(value: object, digits: int = 6) -> str:
    """Round a rational. If that makes it a whole number, mark it as approximate.

    >>> decimal_text("2/3", 3), decimal_text(0.99999, 3), decimal_text(1)
    ('0.667', '≈1', '1')
    """
    number = to_rational(value)
    text = rounded_decimal(number, digits)
    return f"≈{text}" if number.q != 1 and text.lstrip("-").isdecimal() else text
