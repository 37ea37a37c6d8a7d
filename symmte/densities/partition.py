"""Cutting a range into pieces until each of them fits its original."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
from flint import fmpq
from scipy.special import logsumexp

from _exact_core.budget import check_time
from _exact_core.errors import ModelError
from symmte.densities.least_squares import fit_piece, nodes
from symmte.densities.originals import Original
from symmte.densities.scan import SLIVER, USUAL_REACH, Scan, parts, scan_density
from symmte.model.fitted_pieces import FittedPiece, Promise, short_decimal
from symmte.numbers.constants import ONE, ZERO

TOLERANCE, LEAST_TOLERANCE = 1e-4, 1e-10
MAX_PIECES, MAX_TERMS = 1000, 11
_USUAL_PIECES, _USUAL_TERMS = 32, 5  # if only the other of the two is given
_SIZED_REACH = 6  # the few pieces of a fit of a set size cannot go far
_HEAVY_SLIVER, _SLIVER_ULPS = 1e-60, 2**22


@dataclass(frozen=True)
class Options:
    """How closely to fit, and with how many pieces and terms. None stands for the default."""

    pieces: int | None = None
    terms: int | None = None
    tolerance: float | None = None
    reach: float | None = None

    def __post_init__(self) -> None:
        for count, limit in ((self.pieces, MAX_PIECES), (self.terms, MAX_TERMS)):
            if count is not None and not (isinstance(count, Integral) and 1 <= count <= limit):
                raise ModelError(
                    f"A fit has 1 to {MAX_PIECES} pieces, of 1 to {MAX_TERMS} terms each."
                )
        if not _is_within(self.tolerance, LEAST_TOLERANCE, 0.5):
            raise ModelError(
                f"The tolerance is a number of at least {LEAST_TOLERANCE:g}, and up to 0.5."
            )
        if not _is_within(self.reach, 1, MAX_PIECES):
            raise ModelError(f"The reach must be from 1 to {MAX_PIECES} deviations.")

    @property
    def is_sized(self) -> bool:
        """Whether the user has set the size, and so gets sums of plain exponentials."""
        return bool(self.pieces or self.terms)

    @property
    def binding_tolerance(self) -> float:
        """The relative error above which the fit is refused."""
        return self.tolerance or (math.inf if self.is_sized else TOLERANCE)

    @property
    def goal(self) -> float:
        """The error allowed in a piece. Rescaling a density to mass 1 can double it."""
        tolerance = self.tolerance or TOLERANCE
        return 0.95 * tolerance / (2 + tolerance)


def _is_within(option: object, low: float, high: float) -> bool:
    return option is None or (isinstance(option, Real) and low <= float(option) <= high)


def density_pieces(
    original: Original, low: fmpq | None, high: fmpq | None, options: Options
) -> tuple[list[FittedPiece], float]:
    """Return pieces for a multiple of a density from `low` to `high`, and their reach."""
    usual = _SIZED_REACH if options.is_sized and not options.tolerance else USUAL_REACH
    scan = scan_density(original, *FittedPiece(low, high).ends, options.reach, usual)
    to_fit, rest = parts(original, scan, low, high)
    pieces = rest + partition(original, scan, to_fit, options)
    return sorted(pieces, key=lambda piece: piece.ends), scan.reach


def partition(
    original: Original, scan: Scan, intervals: Iterable[tuple[fmpq, fmpq]], options: Options
) -> list[FittedPiece]:
    """Fit some intervals, splitting the worst piece until all are close or there are enough."""
    terms = options.terms or (_USUAL_TERMS if options.pieces else None)
    limit = options.pieces or (_USUAL_PIECES if terms and not options.tolerance else math.inf)
    pending: list[tuple[float, fmpq, FittedPiece]] = []
    done: list[FittedPiece] = []

    def fit(low: fmpq, high: fmpq) -> FittedPiece:
        check_time()
        extra = scan.between(float(low), float(high))
        return fit_piece(original, low, high, options.goal, terms, extra[:: 1 + len(extra) // 4096])

    def is_close(piece: FittedPiece) -> bool:
        return piece.error <= options.goal and not (terms and piece.promise is Promise.ROUGH)

    def file(piece: FittedPiece, is_noise: bool = False) -> None:
        width = float(2 * piece.half)
        if is_close(piece) and not options.pieces:
            done.append(piece)
        elif not is_close(piece) and (is_noise or _is_sliver(original, scan, piece)):
            done.append(_sliver(original, piece, is_noise))
        else:
            # If there are not pieces enough for everything, the bulk comes before the tails.
            top = np.nanmax(piece.log(nodes(*piece.ends))) - scan.height if terms else 0
            badness = min(piece.error, 1) * width * np.exp(np.clip(top, -8, 0))
            heapq.heappush(pending, (-badness, piece.centre, piece))

    for interval in intervals:
        file(fit(*interval))
    is_as_given = not pending
    while pending and len(pending) + len(done) < limit:
        *_, worst = heapq.heappop(pending)
        if len(pending) + len(done) > 2 * MAX_PIECES:
            raise ModelError(
                f"The fit needs over {2 * MAX_PIECES} pieces, and is not yet close near "
                f"{original.name}={float(worst.centre):.6g}. Raise tolerance=, or narrow the range."
            )
        # Functions tend to jump or bend at short decimals. Equal halves share their rates.
        slack = 0 if terms and math.isfinite(worst.error) else worst.half / 3
        middle = short_decimal(worst.centre - slack, worst.centre + slack)
        halves = fit(worst.centre - worst.half, middle), fit(middle, worst.centre + worst.half)
        is_noise = not any(map(is_close, halves)) and _is_noise(original, scan, worst, options.goal)
        for half in halves:
            file(half, is_noise)
    pieces = sorted([*done, *(piece for *_, piece in pending)], key=lambda piece: piece.centre)
    if original.noise and any(
        piece.complement and piece.promise is Promise.ROUGH for piece in pieces
    ):
        # Where floats have lost the digits of 1 − p, a p of exactly 1 is no more than rounding.
        pieces = [
            p if p.polynomial or not p.complement else replace(p, promise=Promise.ROUGH)
            for p in pieces
        ]
    if terms:
        return pieces
    # Joining would spoil the cuts that the children of one parent share.
    keeps_cuts = original.log_complement and (is_as_given or len(pieces) <= _USUAL_PIECES)
    joined = pieces[:1]
    for piece in pieces[1:]:
        last = joined[-1]
        can_join = last.high == piece.low and last.promise is piece.promise is Promise.CLOSE
        can_join &= not keeps_cuts or len(last.polynomial) == len(piece.polynomial) <= 1
        if can_join and is_close(both := fit(last.low, piece.high)):
            joined[-1] = both
        else:
            joined.append(piece)
    return joined


def _is_sliver(original: Original, scan: Scan, piece: FittedPiece) -> bool:
    """Tell whether a piece is too short to split. One that holds much mass must be far shorter."""
    centre, width = float(piece.centre), float(2 * piece.half)
    if width <= max(_HEAVY_SLIVER * scan.spread, _SLIVER_ULPS * np.spacing(abs(centre))):
        return True
    if width > SLIVER * scan.spread:
        return False
    return not width * np.exp(original.log(np.array([centre]))[0] - scan.log_mass) > TOLERANCE / 10


def _is_noise(original: Original, scan: Scan, piece: FittedPiece, goal: float) -> bool:
    """Tell whether a piece is next to a zero, where a function of floats has lost its digits."""
    width = float(2 * piece.half)
    if not original.noise or not scan.may_be_noise(width, original.log(nodes(*piece.ends))):
        return False
    # However steep the function is, only rounding makes it flat or rough on so small a scale.
    near = original.log(float(piece.centre) + width * np.linspace(0, 1e-3, 20))
    return not (np.ptp(near) > 0 and abs(np.diff(near, 3)).max() < goal / 10)


def _sliver(original: Original, piece: FittedPiece, is_noise: bool) -> FittedPiece:
    """Replace a tiny piece that cannot be fitted by a plain one with the right mass."""
    log = original.log_complement if piece.complement and original.log_complement else original.log
    (low, high), halves, orders = piece.ends, [], []
    for end, side in ((low, 1), (high, -1)):
        # Next to an end the original is like a power of the distance, which gives the last of it.
        steps = np.geomspace(max(2**10 * np.spacing(abs(end)), 1e-200), (high - low) / 2, 2001)
        logs = np.nan_to_num(log(end + side * steps), nan=-np.inf, neginf=-np.inf, posinf=-np.inf)
        power = np.nan_to_num((logs[500] - logs[0]) / math.log(steps[500] / steps[0]), posinf=1)
        if power <= -0.9999 and logs[0] > logs[-1] + 2 and not is_noise:
            raise ModelError(f"The density has infinite mass near {original.name}={end:.6g}.")
        weights = np.r_[1, np.tile([4, 2], 999), 4, 1] * math.log(steps[1] / steps[0]) / 3
        weights[0] += 1 / (1 + max(power, -0.9999))
        halves.append(logsumexp(logs, b=weights * steps))
        orders.append(int(power > 0.01 and not log(np.array([end]))[0] > -np.inf))
    if original.log_complement or piece.exponential:
        orders = [0, 0]
    mean = np.logaddexp(*halves) - math.log(high - low) + math.log(1.5) * all(orders)
    flat = replace(piece, rate=ZERO, exponential=False, promise=Promise.SLIVER)
    if mean == -np.inf:
        return replace(flat, polynomial=())
    level = short_decimal(mean - 1e-9, min(mean, 0) if original.log_complement else mean)
    return replace(flat, polynomial=(ONE,), level=level, orders=(orders[0], orders[1]))
