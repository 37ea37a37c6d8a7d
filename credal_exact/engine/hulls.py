"""Dropping the points of a set that are mixtures of the others.

Qhull proposes, in floats, which points are extreme. It is never trusted: a point is dropped only
once it is proved to lie in a simplex of points that stay, by a bound on the rounding error or else
in integers. A point kept in doubt costs time, and cannot change an answer.
"""

from __future__ import annotations

import numpy as np
from flint import fmpz, fmpz_mat

from credal_exact.model.arrays import ROUNDOFF, Array, distinct, length_cost, quotients
from credal_exact.model.effort import spend

# Fewer points than this are cheaper to carry along than to prune.
FEW_POINTS = 16
# By the rank of the points, how many Qhull takes at once. Higher ranks have too many facets.
BATCH = {3: 60_000, 4: 40_000, 5: 8_000, 6: 1_000, 7: 150}
_MAX_COLUMNS = 64
_MAX_WALK = 40


def extreme_points(points: Array) -> Array:
    """Return positions of non-negative integer points that have the same convex hull as all do.

    >>> extreme_points(np.array([[1, 1], [0, 2], [2, 0], [0, 2]], object))
    array([1, 2])
    """
    masses = points.sum(axis=1)
    if (masses != masses[0]).any():
        points = np.column_stack([points, masses.max() - masses])
    return extreme_rays(points)


def extreme_rays(points: Array) -> Array:
    """Return positions of non-negative integer points that span the same cone as all do.

    >>> extreme_rays(np.array([[1, 1], [0, 2], [5, 1], [0, 0]], object))
    array([1, 2])
    """
    spend(300 + 3 * points.size * length_cost(points))
    alive = np.flatnonzero((points != 0).any(axis=1))
    if len(alive) <= 1:
        return alive if len(alive) else np.zeros(1, int)
    points = points[alive]
    if points.shape[1] > _MAX_COLUMNS:
        return np.sort(alive[distinct(points)])
    points = points[:, independent_columns(points)]
    rank = points.shape[1]
    if rank == 1:
        kept = np.zeros(1, int)
    elif rank == 2:
        kept = np.array([_steepest(*points.T), _steepest(*points.T[::-1])])
    elif rank in BATCH and len(points) > FEW_POINTS:
        kept = _prune_in_batches(points)
    else:
        kept = distinct(points)
    return np.sort(alive[kept])


def independent_columns(points: Array) -> list[int]:
    """Return columns of which the others are linear combinations. They decide what is extreme."""
    count, width = points.shape
    for sample in (points[:: 1 + count // (4 * width)], points):
        echelon, _, rank = fmpz_mat(sample.tolist()).rref()
        if rank == width or len(sample) == count:
            break
        spend(10 * points.size * length_cost(points) ** 2)
    return [next(j for j in range(width) if echelon[i, j]) for i in range(rank)]


def _steepest(rises: Array, runs: Array) -> int:
    """Return the position of the largest rise / run, by Dinkelbach's iteration."""
    length = length_cost(rises)
    if length > 4:  # FLINT multiplies long integers several times faster
        rises, runs = (np.array(list(map(fmpz, column)), object) for column in (rises, runs))
    best = int(rises.argmax())
    while True:
        spend(len(rises) * (4 + length**2 // 3))
        gains = rises * runs[best] - runs * rises[best]
        if gains[rival := int(gains.argmax())] <= 0:
            return best
        best = rival


def _prune_in_batches(points: Array) -> Array:
    batch = max(BATCH[points.shape[1]] // length_cost(points) ** 2, 100)
    kept = np.zeros(0, int)
    for start in range(0, len(points), batch):
        # If most points are extreme, give up: Qhull cannot be interrupted.
        if len(kept) > BATCH[points.shape[1]]:
            return np.concatenate([kept, start + distinct(points[start:])])
        kept = np.concatenate([kept, np.arange(start, min(start + batch, len(points)))])
        kept = kept[_prune(points[kept])]
    return kept


def _prune(points: Array) -> Array:
    """Return the vertices that Qhull finds, and every point not proved to be among them."""
    from scipy.spatial import ConvexHull, QhullError

    spend(15_000 + len(points) * 3 ** points.shape[1])
    try:
        with np.errstate(all="ignore"):
            coordinates, error = _float_coordinates(points)
            hull = ConvexHull(coordinates)
            spend(40 * len(hull.simplices))
            homes, inside = _locate(
                coordinates, error, hull.vertices, hull.simplices, hull.neighbors
            )
    except (QhullError, ValueError):  # the points are too flat for floats
        return distinct(points)
    inside[hull.vertices] = True
    doubtful = np.flatnonzero(~inside)
    if len(doubtful):
        apex = _middle(points[hull.vertices])
        doubtful = doubtful[np.argsort(homes[doubtful], kind="stable")]
        for group in np.split(doubtful, np.flatnonzero(np.diff(homes[doubtful])) + 1):
            corners = [*points[hull.simplices[homes[group[0]]]].tolist(), apex]
            inside[group] = in_cone(points[group], corners)
    inside[hull.vertices] = False
    kept = np.flatnonzero(~inside)
    return np.asarray(kept[distinct(points[kept])])


def _float_coordinates(points: Array) -> tuple[Array, float]:
    """Return where the rays cross a plane, in coordinates up to 1, and a bound on their error."""
    masses, dimension = points.sum(axis=1)[:, None], points.shape[1] - 1
    shares = quotients(points[:, 1:], masses)
    if np.ptp(shares, axis=0).min() < 1e-5:
        # Magnify before rounding: take the exact differences from the first point, times its mass.
        spend(4 * points.size * length_cost(points) ** 2)
        offsets = points[:, 1:] * masses[0] - masses * points[0, 1:]
        if not (offsets != 0).any(axis=0).all():  # a batch can be flat although the set is not
            raise ValueError("The points lie in a plane.")
        lengths = np.frompyfunc(int.bit_length, 1, 1)
        shifts = np.where(offsets != 0, lengths(offsets) - lengths(masses), -np.inf).max(axis=0) + 1
        shares = quotients(offsets << np.maximum(-shifts, 0), masses << np.maximum(shifts, 0))
    # Any affine map keeps what is extreme. This one makes a thin set round.
    centred = shares - shares.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    axes /= 2 * abs(centred @ axes).max(axis=0)
    return centred @ axes, (2 * dimension + 8) * ROUNDOFF * abs(axes).sum(axis=0).max()


def _locate(
    coordinates: Array, error: float, vertices: Array, facets: Array, neighbours: Array
) -> tuple[Array, Array]:
    """Find the facet above each point, seen from the centre, and whether it is certainly below."""
    from scipy.spatial import KDTree

    centre = coordinates[vertices].mean(axis=0)
    lifted = np.column_stack([coordinates, np.ones(len(coordinates))])
    apexes = np.broadcast_to([*centre, 1.0], (len(facets), 1, lifted.shape[1]))
    simplices = np.concatenate([lifted[facets], apexes], axis=1)
    inverses, margins = _certified_inverses(simplices, error + (len(vertices) + 16) * ROUNDOFF)
    # Start from the facet that lies most nearly in the point's direction, and walk.
    directions = _unit(coordinates[facets].mean(axis=1) - centre)
    homes = KDTree(directions).query(_unit(coordinates - centre), eps=1)[1]
    inside, walking = np.zeros(len(lifted), bool), np.arange(len(lifted))
    for _ in range(_MAX_WALK):
        here = homes[walking]
        weights = np.einsum("pi,pij->pj", lifted[walking], inverses[here])
        inside[walking] = weights.min(axis=1) > margins[here]
        astray = weights[:, :-1].min(axis=1) < -1e-12
        walking = walking[astray]
        if not len(walking):
            break
        homes[walking] = neighbours[here[astray], weights[astray, :-1].argmin(axis=1)]
    return homes, inside


def _certified_inverses(simplices: Array, error: float) -> tuple[Array, Array]:
    """Invert each simplex, and bound the error in the barycentric weights that this gives.

    Let M be the true matrix, within `error` of the given one at each entry, X the computed
    inverse, and |·| the sum of absolute entries. If δ = |I − MX| < 1/2 then |M⁻¹ − X| ≤ 2δ|X|.
    """
    size = simplices.shape[1]
    identity = np.eye(size)
    singular = np.linalg.det(simplices) == 0
    inverses = np.linalg.inv(np.where(singular[:, None, None], identity, simplices))
    norms = abs(inverses).sum(axis=(1, 2))
    residuals = abs(identity - simplices @ inverses).sum(axis=(1, 2)) + 2 * size * error * norms
    return inverses, np.where(residuals < 0.25, 4 * norms * (residuals + error), np.inf)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300))


def _middle(points: Array) -> list[int]:
    """Return a ray in the cone of `points`, near the average of their directions."""
    masses = points.sum(axis=1)
    return list(((masses.max() << 40) // masses) @ points)


def in_cone(points: Array, corners: list[list[int]]) -> Array:
    """Tell exactly which points are non-negative combinations of linearly independent corners."""
    spend((1000 + 2 * points.size * len(corners)) * length_cost(points) ** 2)
    try:
        inverse, _ = fmpz_mat(corners).inv().numer_denom()
    except ZeroDivisionError:
        return np.zeros(len(points), bool)
    weights = points @ np.array([list(map(int, row)) for row in inverse.tolist()], object)
    return np.asarray((weights >= 0).all(axis=1))
