"""A first look at an original: where its mass lies, where it is zero, and where its tails begin."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from _exact_core.errors import ModelError
from symmte.densities.originals import Original
from symmte.model.fitted_pieces import FittedPiece, Floats, short_decimal

# A density is within r deviations where it is above exp(−r²/2) of its usual height, as a normal is.
USUAL_REACH, WHOLE_REACH = 20, 100

_COARSE, _FINE, _MAX_PEAKS, _MAX_POINTS = 1025, 2**17 + 1, 100, 30_000
_NEAR, _FAR, _FARTHEST = 1e-9, 1e12, 1e150
_TAIL_GROWTH, _TAIL_PIECES = 16, 8
_MAX_UNDEFINED = 20
_NOISY_WIDTH, _NOISY_DEPTH = 0.02, 10
SLIVER = 1e-12  # of the spread


class Scan(NamedTuple):
    """The logarithms of an original at rising `points`, which are dense where it changes fast.

    Below `floor`, the original is beyond the `reach`. Its bulk has the width `spread`, and the
    logarithm `height`. `log_mass` is roughly the logarithm of the integral of a density.
    """

    points: Floats
    logs: Floats
    floor: float
    reach: float
    spread: float
    height: float = 0
    log_mass: float = math.inf

    def between(self, low: float, high: float) -> Floats:
        """Return the points strictly between two numbers."""
        return self.points[self.points.searchsorted(low, "right") : self.points.searchsorted(high)]

    def may_be_noise(self, width: float, logs: Floats) -> bool:
        """Tell whether a stretch is so short and so low that rounding may be all there is to it."""
        is_low = np.nanmax(logs) < self.height - _NOISY_DEPTH
        return bool(is_low and width <= _NOISY_WIDTH * self.spread)


def scan_probability(original: Original, low: float, high: float) -> Scan:
    """Look for the narrow features of a probability, all of which is fitted."""
    points = np.union1d(np.linspace(low, high, 129), _landmarks(original, low, high))
    return Scan(points, original.log(points), -math.inf, math.inf, high - low)


def scan_density(
    original: Original, low: float, high: float, reach: float | None, usual: int
) -> Scan:
    """Evaluate a density on a grid, and refine the grid around its peaks and its steep parts."""
    points = logs = undefined = np.zeros(0)
    new = np.union1d(_grid(low, high, _COARSE), _landmarks(original, low, high))
    for _ in range(14):
        found = original.log(new)
        undefined = np.r_[undefined, new[np.isnan(found)]]
        points, first = np.unique(np.r_[points, new[found < np.inf]], return_index=True)
        logs = np.r_[logs, found[found < np.inf]][first]
        if len(points) < 2 or logs.max() == -np.inf:
            raise ModelError(
                f"The density has no mass that could be found for {original.name} from {low:g} to "
                f"{high:g}. If it has a narrow peak, give a narrower range or a sympy expression."
            )
        scan = _summary(points, logs, low, high, reach, usual)
        new = np.concatenate([_refinement(scan), *_further_out(scan, low, high)])
        if not len(new) or len(points) + len(new) > _MAX_POINTS:
            break
    # A formula may fail at a few points, as sin(x)/x does, and overflow far out in a tail.
    nearby = np.interp(undefined, points[logs > -np.inf], logs[logs > -np.inf])
    if len(undefined := undefined[nearby >= scan.floor]) > _MAX_UNDEFINED:
        raise original.bad_value(undefined[0])
    if any(math.isinf(end) and logs[at] >= scan.floor for end, at in ((low, 0), (high, -1))):
        raise original.too_heavy()
    return scan


def _grid(low: float, high: float, count: int) -> Floats:
    if math.isfinite(high - low):
        return np.linspace(low, high, count)
    steps = np.geomspace(_NEAR, _FAR, count)
    points = np.concatenate([[low, 0, high], steps, -steps, low + steps, high - steps])
    return np.unique(points[(points >= low) & (points <= high) & np.isfinite(points)])


def _landmarks(original: Original, low: float, high: float) -> Floats:
    """Return the original's own landmarks, and the sharpest turns that a fine grid shows."""
    points = np.array([at for at in original.landmarks if low <= at <= high])
    if original.quick is None:
        return points
    grid = _grid(low, high, _FINE)
    values = np.nan_to_num(original.quick(grid))
    steps = np.sign(np.diff(values))
    turns = 1 + np.flatnonzero(steps[:-1] != steps[1:])
    sharpness = abs(2 - (values[turns - 1] + values[turns + 1]) / values[turns])
    return np.concatenate([points, grid[turns[np.argsort(-sharpness)[:_MAX_PEAKS]]]])


def _summary(
    points: Floats, logs: Floats, low: float, high: float, reach: float | None, usual: int
) -> Scan:
    lower, higher = np.minimum(logs[:-1], logs[1:]), np.maximum(logs[:-1], logs[1:])
    masses = np.maximum(lower, higher - 2) + np.log(np.diff(points))
    shares = np.cumsum(np.exp(masses - masses.max()))
    cells = shares.searchsorted(shares[-1] * np.array([0.25, 0.5, 0.75]))
    height = float(higher[cells].max())  # the greatest height would be that of a pole
    floor = height - (reach or usual) ** 2 / 2
    for at, end in ((0, low), (-1, high)):
        if reach is None and points[at] == end and logs[at] > height - WHOLE_REACH**2 / 2:
            floor = min(floor, logs[at] - 1)
    spread = points[cells[-1] + 1] - points[cells[0]]
    reach = reach or round(math.sqrt(2 * (height - floor)))
    return Scan(points, logs, floor, reach, spread, height, masses.max() + math.log(shares[-1]))


def _refinement(scan: Scan) -> Floats:
    """Return more points for the steep cells that lie within the reach or next to a peak."""
    points, logs = scan.points, scan.logs
    padded = np.r_[-np.inf, logs, -np.inf]
    matters = (logs >= scan.floor) | ((logs >= padded[:-2]) & (logs > padded[2:]))
    rise, crosses = abs(np.diff(logs)), np.diff(logs >= scan.floor)
    near_top = np.maximum(logs[:-1], logs[1:]) > logs.max() - 30
    steep = (rise > np.where(crosses | near_top, 2, 100)) & (matters[:-1] | matters[1:])
    steep &= np.diff(points) > 32 * np.spacing(abs(points[1:]))
    # Two points on either side of a narrow peak can have the same height.
    steep[:-1] |= steep[1:] & (logs[1:-1] >= logs[:-2]) & (logs[1:-1] > logs[2:])
    steep[1:] |= steep[:-1] & (logs[1:-1] > logs[:-2]) & (logs[1:-1] >= logs[2:])
    return np.linspace(points[:-1][steep], points[1:][steep], 17)[1:-1].ravel()


def _further_out(scan: Scan, low: float, high: float) -> Iterator[Floats]:
    for end, at in ((low, 0), (high, -1)):
        last = scan.points[at]
        if math.isinf(end) and scan.logs[at] >= scan.floor and abs(last) < _FARTHEST:
            yield math.copysign(1, end) * np.geomspace(max(abs(last), 1), _FARTHEST, 300)


def parts(
    original: Original, scan: Scan, low: fmpq | None, high: fmpq | None
) -> tuple[list[tuple[fmpq, fmpq]], list[FittedPiece]]:
    """Return the intervals to fit, and pieces for the rest: zero, or an envelope of a tail."""
    kept = _with_noise(scan) if original.noise else scan.logs >= scan.floor
    changes = (np.flatnonzero(np.diff(kept)) + 1).tolist()
    cuts = [low, *(_boundary(scan, at) for at in changes), high]
    starts = [0, *changes, len(kept)]
    to_fit, rest = [], []
    for left, right, start, stop in zip(cuts, cuts[1:], starts, starts[1:], strict=False):
        if left is not None and left == right:
            continue
        if kept[start]:
            to_fit.append((left, right))
        elif scan.logs[start:stop].max() == -np.inf and not _underflows(scan, start, stop):
            rest.append(FittedPiece(left, right, polynomial=()))
        elif start == 0:
            rest += _tail(original, scan, right, left, -1)
        elif stop == len(kept):
            rest += _tail(original, scan, left, right, 1)
        else:
            logs = scan.logs[start:stop]
            lowest = scan.points[start:stop][logs == logs.min()]
            bottom = short_decimal(*np.percentile(lowest, [40, 60]))
            rest += _tail(original, scan, left, bottom, 1)
            rest += _tail(original, scan, right, bottom, -1)
    return to_fit, rest


def _with_noise(scan: Scan) -> NDArray[np.bool_]:
    """Mark the points within the reach, and the zeros that rounding makes next to a true zero.

    Those alternate with other tiny values, or fill no more than a sliver.
    """
    kept = scan.logs >= scan.floor
    edges = [0, *np.flatnonzero(np.diff(kept)) + 1, len(kept)]
    for runs, limit in ((1, SLIVER * scan.spread), (2, math.inf)):
        for start, stop in zip(edges, edges[runs:], strict=False):
            width, logs = np.ptp(scan.points[start:stop]), scan.logs[start:stop]
            if 0 < width < limit and scan.may_be_noise(width, logs):
                kept[start:stop] |= logs == -np.inf
    return kept


def _boundary(scan: Scan, at: int) -> fmpq:
    """Return a cut where the floor is passed, between the point `at` and the one before it."""
    low, high = scan.points[at - 1 : at + 1]
    slack = 2 * np.spacing(abs(high))
    return short_decimal(max(low - slack, scan.points[0]), min(high + slack, scan.points[-1]))


def _underflows(scan: Scan, start: int, stop: int) -> bool:
    """Tell whether a stretch of zeros begins where the values have become too small for floats."""
    around = scan.logs[max(start - 1, 0) : stop + 1]
    return bool(-750 < around.max() < -680)


def _tail(
    original: Original, scan: Scan, start: fmpq, end: fmpq | None, side: int
) -> list[FittedPiece]:
    """Return exponentials that lie above a falling tail, as far as its values on a grid can show.

    One is enough for a light tail. No exponential lies above a heavy one, so that is followed for
    some ten further powers of ten, which is enough to show that an answer depends on it.
    """
    pieces: list[FittedPiece] = []
    inner = scan.between(*sorted((float(start), -side * math.inf)))[::side][-1]
    top, step = scan.logs[scan.points.searchsorted(inner)], abs(float(start) - inner)
    while end is None or side * (end - start) > 0:
        room = math.inf if end is None else abs(float(end - start))
        steps = np.geomspace(min(step, room / 2), min(step * _FAR, room), 100)
        logs = np.fmax(original.log(float(start) + side * np.r_[0, steps]), -np.inf)
        top = logs[0] if np.isfinite(logs[0]) else top
        level = math.ceil(top + 0.5)
        slopes = np.maximum((logs[1:] - level) / steps, -1000 / steps[0])
        # One exponential follows the tail until its mean slope has shrunk to a small part.
        fallen = int(np.argmax(logs[1:] < top - 2))
        flatter = np.flatnonzero(slopes[fallen:] > slopes[fallen] / _TAIL_GROWTH)
        count = fallen + flatter[0] if len(flatter) and slopes[fallen] < 0 else len(steps)
        is_last = count == len(steps) or len(pieces) == _TAIL_PIECES
        slope = min(slopes[:count].max(), math.inf if end is not None else -1 / steps[-1])
        stop = (
            end if is_last else start + side * short_decimal(*steps[count - 1] * np.array([0.8, 1]))
        )
        rate = side * short_decimal(slope, slope + abs(slope) / 10)
        pieces.append(FittedPiece.tail(start, stop, side, fmpq(level), rate))
        if is_last:
            break
        start, step = stop, steps[count - 1] / 4
    return pieces
