"""Certified facts about exact numbers: sign, equality, rationality and digits.

Balls at rising precision settle every question but whether a number is exactly zero. That one goes
to `expansion`. No tolerance decides anything: a question that neither can settle is refused.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import arb, fmpq

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError, QueryError
from _exact_core.rationals import MAX_DIGITS as MAX_TEXT
from _exact_core.rationals import format_digits, parse_rational, rounded_decimal
from symmte.numbers.computer_algebra import computer_algebra
from symmte.numbers.constants import ZERO, Constant, Deferred, Exact, Value
from symmte.numbers.domains import EXACT, START_PRECISION, Domain, NeedsExactError, ball, balls
from symmte.numbers.domains import to_float as to_float
from symmte.numbers.expansion import MAX_WORK, UNFOLDING_COST, expanded
from symmte.numbers.fingerprints import same_operations

MAX_DIGITS = 1_000_000
ZERO_PLACES = 10_000
_EXPAND_FROM_PRECISION = 2048
_UNASKED_WORK = MAX_WORK // 20  # for a proof that only makes an answer prettier
_NARROW = fmpq(1, 2**512)
_MAX_SPARE_BITS = 2**17
_LONG_EXPONENT, _MAX_EXPONENT = 10**5, 10**7  # of 2


class UndecidedError(BudgetExceededError):
    """A number is zero to `ZERO_PLACES` decimal places, and may or may not be exactly zero."""


def _expanded_within(number: Constant, max_work: int) -> Exact:
    """Multiply a number out, or return it as it is if that takes too much work."""
    with suppress(BudgetExceededError):
        return expanded(number, max_work)
    check_time()
    return number


def _enclosures(number: Exact, bits: int) -> Iterator[arb]:
    """Yield ever tighter balls of at least `bits` correct bits, or the exact zero."""
    precision = max(START_PRECISION, 1 << (bits + 32).bit_length())
    tried = False
    while precision <= 8 * bits + _MAX_SPARE_BITS:
        value = ball(number, balls(precision))
        is_open = value.contains(0) and not value.is_exact()
        # A ball that is still wide more often lacks precision than hides a zero.
        enough = _EXPAND_FROM_PRECISION * (1 if abs(value) < _NARROW else 16)
        if is_open and not tried and precision >= enough:
            # No precision outlasts the cancellation in (1 − exp(−10⁹)) − 1, but algebra does.
            tried, number = True, _expanded_within(number, MAX_WORK)
            value = ball(number, balls(precision))
        if value == 0 or (value != 0 and value.rel_accuracy_bits() >= bits):
            yield value
        precision *= 4
    if abs(value) < fmpq(1, 10) ** ZERO_PLACES:
        raise UndecidedError(
            f"Two numbers agree to {ZERO_PLACES:,} places, and a proof that they are equal is out "
            "of reach. Compare their digits instead, or use a smaller network."
        )
    raise BudgetExceededError(f"A number cannot be settled within {precision // 4:,} bits.")


def accurate_ball(number: Exact, bits: int) -> arb:
    """Return a ball around `number` whose relative error is below 2^-bits."""
    if isinstance(number, Constant):
        return next(_enclosures(number, bits))
    return ball(number, balls(1 << (bits + 32).bit_length()))


def sign(number: Exact) -> int:
    """Return -1, 0 or 1. For a symbolic number, the assumptions on its symbols must settle it."""
    if isinstance(number, Constant):
        if number.symbolic:
            return computer_algebra().assumed_sign(number)
        value = ball(number)
        number = value if value != 0 else accurate_ball(number, 1)
    return int(number > 0) - int(number < 0)


def is_zero(number: Exact) -> bool:
    """Tell whether `number` is zero; a symbolic one must be so for all values of its symbols."""
    if isinstance(number, Constant) and number.symbolic:
        return computer_algebra().is_identically_zero(number)
    return sign(number) == 0


def is_zero_in(domain: Domain, value: Value) -> bool:
    """Tell whether a value of `domain` is zero. Raise NeedsExactError if a ball cannot tell."""
    if domain is EXACT:
        return is_zero(value)
    if not (value == 0 or value != 0):  # each is true only if it holds for the whole ball
        raise NeedsExactError
    return bool(value == 0)


def is_surely_zero(number: Exact) -> bool:
    """Do as `is_zero`, but return False instead of raising when that cannot be decided."""
    with suppress(UndecidedError):
        return is_zero(number)
    return False


def possibly_largest(numbers: Sequence[Exact]) -> list[int]:
    """Return the positions of the numbers that may be the largest, judging by 400 bits of each."""
    positions = list(range(len(numbers)))
    for domain in (balls(START_PRECISION * 4**k) for k in range(4)):
        if len(positions) < 2:
            break
        values = {position: ball(numbers[position], domain) for position in positions}
        leader = max(values.values(), key=lambda value: value.mid())
        positions = [position for position in positions if not values[position] < leader]
        if all(values[position].rel_accuracy_bits() >= 400 for position in positions):
            break
    return positions


def first_largest(numbers: Sequence[Exact]) -> int:
    """Return the position of the largest number, or of the first of several equal ones."""
    best, *others = possibly_largest(numbers)
    for position in others:
        # The cells of a flat part tie, which is far quicker to see than to multiply out.
        tie = same_operations(numbers[position], numbers[best])
        if not tie and sign(numbers[position] - numbers[best]) > 0:
            best = position
    return best


def endpoints(value: arb) -> tuple[fmpq, fmpq]:
    """Return the exact ends of a finite ball."""
    middle, radius = _binary(value.mid()), _binary(value.rad())
    return middle - radius, middle + radius


def _binary(value: arb) -> fmpq:
    mantissa, exponent = value.man_exp()
    if abs(exponent) > _MAX_EXPONENT:
        raise BudgetExceededError("A number has an exponent of millions. Ask for its logarithm.")
    return mantissa * fmpq(2) ** int(exponent)


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """Return the rational of least denominator in [low, high].

    >>> simplest_between(fmpq(3, 10), fmpq(4, 10))
    1/3
    """
    if low <= 0 <= high:
        return ZERO
    a, b, c, d = int(low.p), int(low.q), int(high.p), int(high.q)
    p, q, earlier_p, earlier_q = 1, 0, 0, 1  # the convergents of a continued fraction
    while True:
        whole, rest = divmod(a, b)
        if not rest or (whole + 1) * d <= c:  # an integer lies between a/b and c/d
            whole += bool(rest)
            return fmpq(whole * p + earlier_p, whole * q + earlier_q)
        p, q, earlier_p, earlier_q = whole * p + earlier_p, whole * q + earlier_q, p, q
        a, b, c, d = d, c - whole * d, b, rest


def rational_candidate(value: arb) -> fmpq | None:
    """Return a rational in the ball that is too simple to be there by chance. It proves nothing."""
    if value.contains(0):
        return ZERO
    if not 2.0**-60 < abs(float(value)) < 2.0**60:
        return None
    low, high = endpoints(value)
    guess = simplest_between(low, high)
    return guess if guess.q**2 * (high - low) * 2**20 < 1 else None


def as_rational(number: Constant) -> fmpq | None:
    """Return `number` as a rational, if its digits suggest one and expansion proves it."""
    value = ball(number)  # any error in the number, such as a divergent integral, shows now
    if value == 0:
        return ZERO
    if isinstance(number, Deferred) and number.size * UNFOLDING_COST > _UNASKED_WORK:
        return None
    if not value.is_finite() or (guess := rational_candidate(value)) is None:
        return None
    gap = number - guess
    if (value := ball(gap, balls(4 * START_PRECISION))) != 0:
        return None
    return guess if value == 0 or _expanded_within(gap, _UNASKED_WORK) == 0 else None


def decimal(number: Exact, digits: int) -> str:
    """Write `number` correctly rounded to `digits` significant digits.

    A zero that cannot be proved is written 0e-10000, since it is zero to that many places.

    >>> decimal(Constant("exp", fmpq(1)), 30)
    '2.71828182845904523536028747135'
    """
    if not 1 <= digits <= MAX_DIGITS:
        raise QueryError(f"The number of digits must be from 1 to {MAX_DIGITS:,}, not {digits}.")
    if not isinstance(number, Constant):
        text = rounded_decimal(number, digits)
        short = len(text) < MAX_TEXT and "e" not in text and parse_rational(text) == number
        return text if short else _padded(text, digits)
    enclosures = _enclosures(number, digits * 10 // 3 + 8)
    while True:
        try:
            value = next(enclosures)
        except UndecidedError:
            return f"0e-{ZERO_PLACES}"
        value, shift = _rescaled(value)
        low, high = endpoints(value)
        if (text := rounded_decimal(low, digits)) == rounded_decimal(high, digits):
            return text if low == high == 0 else _padded(text, digits, shift)
        # Only a number exactly halfway between two roundings would go on for ever.
        halfway = simplest_between(low, high)
        if not shift and _expanded_within(number - halfway, MAX_WORK) == 0:
            return _padded(rounded_decimal(halfway, digits), digits)


def formatted(number: Exact, specification: str) -> str:
    """Write `number` as a format specification says, with as many true digits as it asks for.

    >>> formatted(fmpq(1, 3), ".20f"), formatted(fmpq(1, 8), ".1%")
    ('0.33333333333333333333', '12.5%')
    """
    return format_digits(lambda digits: decimal(number, digits), specification)


def _rescaled(value: arb) -> tuple[arb, int]:
    """Take a power of ten out of a ball whose ends would be too long to write as rationals."""
    mantissa, exponent = value.mid().man_exp()
    if abs(bits := exponent + mantissa.bit_length()) <= _LONG_EXPONENT:
        return value, 0
    with balls(1 << (mantissa.bit_length() + bits.bit_length() + START_PRECISION).bit_length()):
        shift = (bits * arb(2).log() / arb(10).log()).mid().floor().unique_fmpz() + 100
        return value / arb(10) ** shift, int(shift)  # near 1e-100, so it keeps an exponent


def _padded(text: str, digits: int, shift: int = 0) -> str:
    """Add final zeros, without which a number would look exact, and `shift` to its exponent."""
    mantissa, e, exponent = text.partition("e")
    missing = digits - len(mantissa.replace(".", "").lstrip("-0"))
    point = "." if missing > 0 and "." not in mantissa else ""
    return f"{mantissa}{point}{'0' * missing}{e}{int(exponent) + shift if e else ''}"
