"""Exact conversion between text, Python's numbers and rationals."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from flint import fmpq, fmpz

from _exact_core.errors import ModelError
from _exact_core.names import is_truth_value

MAX_DIGITS = 100_000
MAX_EXPONENT = 10_000

_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?)(\d+))?", re.ASCII)
_FRACTION = re.compile(r"(?:\+(?=\d))?(-?\d+)\s*/\s*0*([1-9]\d*)", re.ASCII)
_TEN = fmpz(10)


def parse_rational(text: str) -> fmpq:
    """Read a decimal such as `1.5e-3`, or a fraction such as `1/3`, exactly.

    >>> parse_rational("0.1"), parse_rational("-2E+2"), parse_rational("2/6")
    (1/10, -200, 1/3)
    """
    if len(text) > MAX_DIGITS:
        raise ModelError(f"A number has {len(text):,} characters; the limit is {MAX_DIGITS:,}.")
    text = text.strip()
    if match := _DECIMAL.fullmatch(text):
        sign, whole, decimals, exponent_sign, exponent = match.groups("")
        shift = -len(decimals)
        if exponent := exponent.lstrip("0"):
            if len(exponent) > 9 or int(exponent) > MAX_EXPONENT:
                raise ModelError(f"The exponent of {text[:40]} is past ±{MAX_EXPONENT:,}.")
            shift += int(exponent_sign + exponent)
        digits = fmpz(whole + decimals)
        value = fmpq(digits, _TEN**-shift) if shift < 0 else fmpq(digits * _TEN**shift)
        return -value if sign == "-" else value
    if match := _FRACTION.fullmatch(text):
        return fmpq(fmpz(match[1]), fmpz(match[2]))
    raise ModelError(f"{text[:40]!r} is not a finite number such as 0.25, 1e-3 or 1/3.")


def to_rational(value: object) -> fmpq:
    """Convert any rational number, or its text. A float means its shortest decimal.

    >>> to_rational(0.1)
    1/10
    """
    if isinstance(value, fmpq):
        return value
    if isinstance(value, int | fmpz):
        return fmpq(value)
    if isinstance(value, numbers.Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, numbers.Real) and _is_sympy_double(value):
        value = float(value)  # sympy would print only 15 of its digits
    if isinstance(value, str | Decimal | numbers.Real):
        return parse_rational(str(value))
    if is_truth_value(value):
        return fmpq(int(bool(value)))
    raise ModelError(f"{value!r:.60} is not a rational number.")


def _is_sympy_double(value: numbers.Real) -> bool:
    return getattr(value, "_prec", None) == 53 and value == float(value)


def to_fraction(value: fmpq) -> Fraction:
    """Convert to the standard library's type."""
    return Fraction(int(value.p), int(value.q))


def exact_decimal(value: fmpq) -> str | None:
    """Write `value` as a plain decimal, or return None if its expansion never ends.

    >>> exact_decimal(fmpq(-1, 80)), exact_decimal(fmpq(3)), exact_decimal(fmpq(1, 3))
    ('-0.0125', '3.0', None)
    """
    places = value.q.bit_length()
    scaled = abs(value) * _TEN**places
    if scaled.q != 1:
        return None
    digits = str(scaled.p).rjust(places + 1, "0")
    sign = "-" if value < 0 else ""
    return f"{sign}{digits[:-places]}.{digits[-places:].rstrip('0') or '0'}"


def rounded_decimal(value: fmpq, digits: int) -> str:
    """Round to `digits` significant digits, a half going away from zero, and write the result.

    >>> rounded_decimal(fmpq(2, 3), 4), rounded_decimal(fmpq(1, 8 * 10**9), 2)
    ('0.6667', '1.3e-10')
    """
    if value == 0:
        return "0"
    size, ten = abs(value), fmpq(10)
    exponent = (size.p.bit_length() - size.q.bit_length()) * 30103 // 100000
    while size < ten**exponent:
        exponent -= 1
    while size >= ten ** (exponent + 1):
        exponent += 1
    text = str((size * ten ** (digits - 1 - exponent) + fmpq(1, 2)).floor())
    exponent += len(text) - digits  # 9.99 may have become 10.0
    text, sign = text.rstrip("0"), "-" if value < 0 else ""
    if not -5 <= exponent < max(digits, 6):
        return f"{sign}{text[0]}.{text[1:]}".rstrip(".") + f"e{exponent}"
    if exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{text}"
    whole, decimals = text[: exponent + 1].ljust(exponent + 1, "0"), text[exponent + 1 :]
    return f"{sign}{whole}.{decimals}".rstrip(".")


def format_digits(write: Callable[[int], str], specification: str) -> str:
    """Format a number with true digits. `write` gives it to any number of significant digits.

    >>> format_digits(lambda digits: rounded_decimal(fmpq(1, 3), digits), ".20f")
    '0.33333333333333333333'
    """
    if not (places := re.findall(r"\.([0-9]+)", specification)):
        return format(float(write(30)), specification)
    whole_digits = max(Decimal(write(1)).adjusted(), 0)
    return format(Decimal(write(50 + int(places[-1]) + whole_digits)), specification)
