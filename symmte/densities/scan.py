"""A first look at a target: where its mass lies, where it is zero, and where its tails begin."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq

from _exact_core.errors import ModelError
from symmte.densities.targets import Target
from symmte.model.pieces import Floats, Kind, Piece, short_decimal

# A target is within r deviations where it is above exp(−r²/2) of its usual height, as a normal is.
USUAL_REACH, WHOLE_REACH = 20, 100

_COARSE, _FINE, _MAX_PEAKS, _MAX_POINTS = 1025, 2**17 + 1, 100, 30_000
_NEAR, _FAR, _FARTHEST = 1e-9, 1e12, 1e150
_TAIL_GROWTH, _TAIL_PIECES = 16, 8
_MAX_UNDEFINED = 20


class Scan(NamedTuple):
    """The logarithms of a target at rising `points`, which are dense where it changes fast.

    Below `floor`, the target is beyond the `reach`. Its bulk has the width `spread`, and the
    logarithm `height`.
    """

    points: Floats
    logs: Floats
    floor: float
    reach: float
    spread: float
    height: float = 0

    def between(self, low: float, high: float) -> Floats:
        """Return the points strictly between two numbers."""
        return self.points[self.points.searchsorted(low, "right") : self.points.searchsorted(high)]


def scan_probability(target: Target, low: float, high: float) -> Scan:
    """Look for the narrow features of a probability, all of which is fitted."""
    points = np.union1d(np.linspace(low, high, 129), _landmarks(target, low, high))
    return Scan(points, target.log(points), -math.inf, math.inf, high - low)


def scan_density(target: Target, low: float, high: float, reach: float | None, usual: int) -> Scan:
    """Evaluate a density on a grid, and refine the grid around its peaks and its steep parts."""
    points = logs = undefined = np.zeros(0)
    new = np.union1d(_grid(low, high, _COARSE), _landmarks(target, low, high))
    for _ in range(14):
        found = target.log(new)
        undefined = np.r_[undefined, new[np.isnan(found)]]
        points, first = np.unique(np.r_[points, new[found < np.inf]], return_index=True)
        logs = np.r_[logs, found[found < np.inf]][first]
        if len(points) < 2 or logs.max() == -np.inf:
            raise ModelError(
                f"The density has no mass that could be found for {target.name} from {low:g} to "
                f"{high:g}. If it has a narrow peak, give a narrower range or a sympy expression."
            )
        scan = _summary(points, logs, low, high, reach, usual)
        new = np.concatenate([_refinement(scan), *_further_out(scan, low, high)])
        if not len(new) or len(points) + len(new) > _MAX_POINTS:
            break
    # A formula may fail at a few points, as sin(x)/x does, and overflow far out in a tail.
    nearby = np.interp(undefined, points[logs > -np.inf], logs[logs > -np.inf])
    if len(undefined := undefined[nearby >= scan.floor]) > _MAX_UNDEFINED:
        raise target.bad_value(undefined[0])
    if any(math.isinf(end) and logs[at] >= scan.floor for end, at in ((low, 0), (high, -1))):
        raise target.too_heavy()
    return scan


def _grid(low: float, high: float, count: int) -> Floats:
    if math.isfinite(high - low):
        return np.linspace(low, high, count)
    steps = np.geomspace(_NEAR, _FAR, count)
    points = np.concatenate([[low, 0, high], steps, -steps, low + steps, high - steps])
    return np.unique(points[(points >= low) & (points <= high) & np.isfinite(points)])


def _landmarks(target: Target, low: float, high: float) -> Floats:
    """Return the target's own landmarks, and the sharpest turns that a fine grid shows."""
    points = np.array([at for at in target.landmarks if low <= at <= high])
    if target.quick is None:
        return points
    grid = _grid(low, high, _FINE)
    values = np.nan_to_num(target.quick(grid))
    steps = np.sign(np.diff(values))
    turns = 1 + np.flatnonzero(steps[:-1] != steps[1:])
    sharpness = abs(2 - (values[turns - 1] + values[turns + 1]) / values[turns])
    return np.r_[points, grid[turns[np.argsort(-sharpness)[:_MAX_PEAKS]]]]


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
    return Scan(
        points, logs, floor, reach or round(math.sqrt(2 * (height - floor))), spread, height
    )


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
    target: Target, scan: Scan, low: fmpq | None, high: fmpq | None
) -> tuple[list[tuple[fmpq, fmpq]], list[Piece]]:
    """Return the intervals to fit, and pieces for the rest: zero, or an envelope of a tail."""
    kept = scan.logs >= scan.floor
    changes = np.flatnonzero(np.diff(kept)) + 1
    cuts = [low, *(_boundary(scan, at) for at in changes), high]
    starts = [0, *changes, len(kept)]
    to_fit, rest = [], []
    for left, right, start, stop in zip(cuts, cuts[1:], starts, starts[1:], strict=False):
        if left is not None and left == right:
            continue
        if kept[start]:
            to_fit.append((left, right))
        elif scan.logs[start:stop].max() == -np.inf and not _underflows(scan, start, stop):
            rest.append(Piece(left, right, polynomial=()))
        elif start == 0 or stop == len(kept):
            rest += _tail(
                target, scan, *((right, left) if start == 0 else (left, right)), start > 0
            )
        else:
            valley = scan.points[start:stop][scan.logs[start:stop] == scan.logs[start:stop].min()]
            bottom = min(max(left, short_decimal(*np.percentile(valley, [40, 60]))), right)
            rest += _tail(target, scan, left, bottom, True)
            rest += _tail(target, scan, right, bottom, False)
    return to_fit, rest


def _boundary(scan: Scan, at: int) -> fmpq:
    """Return a cut where the target passes the floor, between the point `at` and the one before."""
    low, high = scan.points[at - 1 : at + 1]
    slack = 2 * np.spacing(abs(high))
    return short_decimal(max(low - slack, scan.points[0]), min(high + slack, scan.points[-1]))


def _underflows(scan: Scan, start: int, stop: int) -> bool:
    """Tell whether a stretch of zeros begins where the target has become too small for a float."""
    around = scan.logs[max(start - 1, 0) : stop + 1]
    return bool(-750 < around.max() < -680)


def _tail(
    target: Target, scan: Scan, start: fmpq, end: fmpq | None, rightward: bool
) -> list[Piece]:
    """Return exponentials that lie above a falling tail, as far as its values on a grid can show.

    One is enough for a light tail. No exponential lies above a heavy one, so that is followed for
    some ten further powers of ten, which is enough to show that an answer depends on it.
    """
    side, pieces = 1 if rightward else -1, []
    inner = scan.between(*sorted((float(start), -side * math.inf)))
    top = scan.logs[scan.points.searchsorted(inner[-1] if rightward else inner[0])]
    step = abs(float(start) - (inner[-1] if rightward else inner[0]))
    while start != end:
        room = math.inf if end is None else abs(float(end - start))
        steps = np.geomspace(min(step, room / 2), min(step * _FAR, room), 100)
        logs = np.fmax(target.log(float(start) + side * np.r_[0, steps]), -np.inf)
        top = logs[0] if np.isfinite(logs[0]) else top
        level = math.ceil(top + 0.5)
        slopes = np.maximum((logs[1:] - level) / steps, -1000 / steps[0])
        # Follow the tail for as long as one exponential stays near it.
        fallen = int(np.argmax(logs[1:] < top - 2))
        is_light = not (slopes > slopes[fallen] / _TAIL_GROWTH)[fallen:].any()
        is_last = is_light or len(pieces) == _TAIL_PIECES or slopes[fallen] >= 0
        count = fallen + int(np.argmax(slopes[fallen:] > slopes[fallen] / _TAIL_GROWTH))
        count = len(steps) if is_light else count if slopes[fallen] < 0 else fallen + 1
        slope = min(slopes[:count].max(), math.inf if end is not None else -1 / steps[-1])
        stop = end if is_last else start + side * short_decimal(*steps[count - 2 : count])
        rate = side * short_decimal(slope, slope + abs(slope) / 10)
        ends = (start, stop) if rightward else (stop, start)
        pieces.append(Piece(*ends, start, level=fmpq(level), rate=rate, kind=Kind.LEFT_OUT))
        start, step = stop, steps[count - 1] / 4
    return pieces
