"""Comparing an engine's density, cdf or histogram with the exact posterior.

An engine's function is a black box, so the metrics come from adaptive quadrature in floats.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from _exact_core.aliases import Name
from _exact_core.testing.comparison import check_distribution, compare_masses
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, evaluate, finite_floats
from _exact_core.testing.forms import Cdf, Density, Histogram, Tabulated
from _exact_core.testing.truths import Floats
from _exact_core.testing.verdicts import Report, inconclusive, judged, shown, side_by_side
from symmte.testing.exact_density import ExactDensity

FLOAT_ERROR = Fraction(1, 10**12)  # of an exact cdf in floats
_QUADRATURE_ERROR = 1e-6  # the mass of a function is not judged more finely
_PANEL_ERROR = 1e-11
_MAX_HALVINGS, _MAX_PANELS = 40, 2000
_NEGLIGIBLE = 1e-12
_THIN = 1e-6  # points that stand for less mass than this say nothing of a posterior

# Lobatto's rule has nodes at both ends, so that no jump hides beside an edge.
_ORDER = 7
_LAST = legendre.Legendre.basis(_ORDER - 1)
_NODES = np.concatenate([[-1], np.sort(_LAST.deriv().roots().real), [1]])
_WEIGHTS = 2 / (_ORDER * (_ORDER - 1) * _LAST(_NODES) ** 2)

# The steps are uneven, so that they do not fall on the knots of an engine's own grid.
_GRID = (1 - np.cos(np.linspace(0, np.pi, 18))) / 2


def _rule(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights for each panel. The ends move inside, off any cut."""
    low, high = low[:, None], high[:, None]
    half = (high - low) / 2
    inset = np.minimum(half, 4 * np.spacing(np.maximum(abs(low), abs(high))))
    return np.clip(low + half * (_NODES + 1), low + inset, high - inset), half * _WEIGHTS


def quadrature(
    function: Callable[[Floats], Floats], exact: ExactDensity, edges: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the rising nodes of a quadrature, their weights, and the values of `function`.

    A panel is halved until the integral of |function − exact density| over it settles.
    """

    def sampled(low: Floats, high: Floats) -> tuple[Floats, Floats]:
        nodes, weights = _rule(low, high)
        values = function(nodes.ravel()).reshape(nodes.shape)
        areas = np.stack([values, abs(values - exact.pdf(nodes))]) * weights
        return np.stack([nodes, weights, values]), areas.sum(axis=2)

    low, high = edges[:-1], edges[1:]
    areas, settled = sampled(low, high)[1], []
    for halvings in range(_MAX_HALVINGS + 1):
        middle = (low + high) / 2
        low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
        panels, halves = sampled(low, high)
        change = abs(halves.reshape(2, 2, -1).sum(axis=1) - areas)
        rough = (change[0] > _PANEL_ERROR) | (change[1] > _PANEL_ERROR + 1e-5 * areas[1])
        rough = np.tile(rough, 2) & (halvings < _MAX_HALVINGS and len(low) < _MAX_PANELS)
        settled.append(panels[:, ~rough])
        low, high, areas = low[rough], high[rough], halves[:, rough]
        if not rough.any():
            break
    panels = np.concatenate(settled, axis=1)
    nodes, weights, values = panels[:, np.argsort(panels[0, :, 0], kind="stable")]
    return nodes.ravel(), weights.ravel(), values.ravel()


def _with_edges(exact: ExactDensity, more: ArrayLike) -> Floats:
    return np.union1d(exact.edges, np.clip(more, exact.edges[0], exact.edges[-1]))


def _table(
    heading: str, x: Floats, exact: Floats, given: Floats
) -> tuple[float, list[Sequence[str]]]:
    """Return the worst point, and a table of it and some others."""
    worst = int(np.argmax(abs(exact - given)))
    kept = sorted({worst, *np.linspace(0, len(x) - 1, 7).astype(int)[1:-1].tolist()})
    rows = [(shown(x[i], 9), shown(exact[i]), shown(given[i])) for i in kept]
    return float(x[worst]), side_by_side(heading, rows, kept.index(worst))


def density_distances(widths: Floats, truth: Floats, given: Floats) -> dict[str, float]:
    """Return every metric between two densities, from values that each stand for some width.

    `divergence` is ∫ f (f − g)², Definition 7 of the paper on MTE propagation, for the exact f.
    """
    errors = given - truth
    # Rounding may leave a right density at zero, or just under, where the true one is nearly so.
    matters = truth > _NEGLIGIBLE / widths.sum()
    with np.errstate(divide="ignore", over="ignore"):
        ratios = np.maximum(given[matters], 0) / truth[matters]
        kl = float((widths * truth)[matters] @ -np.log(ratios))
        return {
            "max_error": float(abs(errors).max()),
            "relative_error": float(abs(ratios - 1).max()),
            "total_variation": float((widths * abs(errors)).sum() / 2),
            "kl": max(0.0, kl),
            "ks": float(abs(np.cumsum(widths * errors)).max()),
            "divergence": float((widths * truth * errors**2).sum()),
        }


def compare_density(answer: Density, exact: ExactDensity, criteria: Criteria) -> Report:
    """Judge a density over the range of the variable."""
    edges = _with_edges(exact, answer.jumps)
    x, weights, given = quadrature(lambda x: evaluate(answer.function, x, "density"), exact, edges)
    truth, slack = exact.pdf(x), max(float(criteria.mass_slack(2)), _QUADRATURE_ERROR)
    if answer.atoms or exact.atoms:  # each counts as one more node, with the weight 1
        places = exact.snapped(finite_floats(list(answer.atoms), "atoms"))
        masses = finite_floats(list(answer.atoms.values()), "probabilities of the atoms")
        atoms = [
            (at, 1, exact.atoms.get(at, 0), masses[places == at].sum())
            for at in {*places.tolist(), *exact.atoms}
        ]
        nodes = np.concatenate([[x, weights, truth, given], np.transpose(atoms)], axis=1)
        x, weights, truth, given = nodes[:, np.argsort(nodes[0], kind="stable")]
    if weights @ np.minimum(given, 0) < -slack:
        raise Defect("negative", f"The density is {given.min():.6g} at {x[given.argmin()]:.9g}.")
    if abs((mass := weights @ given) - 1) > slack:
        span = f"[{edges[0]:.6g}, {edges[-1]:.6g}]"
        message = f"The density integrates to {mass:.9g} over {span}."
        hint = "Give its atoms= too." if exact.atoms else "If it is a cdf, return Cdf(...)."
        raise Defect("unnormalised", f"{message} {hint}")
    metrics = density_distances(weights, truth, given)
    worst, table = _table("density at", x, truth, given)
    return judged(metrics, "total_variation", criteria, worst, table, FLOAT_ERROR)


def compare_cdf(answer: Cdf, exact: ExactDensity, criteria: Criteria) -> Report:
    """Judge a cdf on a fine grid. All metrics but `ks` are between the masses of its cells."""
    x = np.unique([low + (high - low) * _GRID for low, high in pairwise(exact.edges)])
    for atom in exact.atoms:  # look on both sides, and at the atom itself if no rounding moves it
        at = [atom] * (Fraction(atom).denominator < 2**20)
        x = np.union1d(x[x != atom], [atom - exact.blur, *at, atom + exact.blur])
    given, truth = evaluate(answer.function, x, "cdf"), exact.cdf(x)
    slack = float(criteria.mass_slack(2))
    if abs(given[0]) > slack or abs(given[-1] - 1) > slack:
        ends = f"{given[0]:.9g} at {x[0]:.6g} to {given[-1]:.9g} at {x[-1]:.6g}"
        raise Defect("unnormalised", f"The cdf runs from {ends}.")
    if (fall := np.maximum.accumulate(given) - given).max() > slack:
        message = f"The cdf has fallen by {fall.max():.6g} at {x[fall.argmax()]:.9g}."
        raise Defect("negative", message)
    widths, gap = np.diff(x), float(abs(given - truth).max())
    metrics = density_distances(widths, np.diff(truth) / widths, np.diff(given) / widths)
    metrics |= {"max_error": gap, "ks": gap}
    return judged(metrics, "ks", criteria, *_table("cdf at", x, truth, given), FLOAT_ERROR)


def compare_tabulated(answer: Tabulated, exact: ExactDensity, criteria: Criteria) -> Report:
    """Judge the values of a density, of a cdf or of both, at the engine's own points."""
    x = finite_floats(answer.points, "points")
    if not len(x) or (answer.pdf is None and answer.cdf is None):
        raise Defect("malformed", "A table needs points, and the pdf or the cdf at them.")
    metrics, tables, telling = {"max_error": 0.0}, {}, 0.0
    if answer.pdf is not None:
        given, truth = finite_floats(answer.pdf, "values of the pdf", len(x)), exact.pdf(x)
        # Each cell of the exact posterior shares out its width among the points that lie in it.
        cells = np.searchsorted(exact.edges[1:-1], x)
        widths = np.diff(exact.edges)[cells] / np.bincount(cells)[cells]
        telling, gaps = float(widths @ truth), abs(given - truth)
        variation = float(widths @ gaps) / 2 / max(telling, _THIN)
        metrics = {"max_error": gaps.max(), "total_variation": variation}
        tables["total_variation"] = _table("pdf at", x, truth, given)
        telling *= not exact.atoms  # only a cdf shows where they are
    if answer.cdf is not None:
        given, truth = finite_floats(answer.cdf, "values of the cdf", len(x)), exact.cdf(x)
        telling = max(
            telling, np.minimum(truth, 1 - truth).max(), np.ptp(truth) * bool(exact.atoms)
        )
        gap = abs(given - truth).max()
        metrics |= {"max_error": max(gap, metrics["max_error"]), "ks": gap}
        tables["ks"] = _table("cdf at", x, truth, given)
    usual = max(tables, key=metrics.__getitem__)
    report = judged(metrics, usual, criteria, *tables[usual], FLOAT_ERROR)
    reason = "No point of the table lies among the posterior's mass."
    reason = "The table needs the cdf on both sides of the atoms." if exact.atoms else reason
    return report if telling > _THIN else inconclusive(report, reason, criteria)


def read_bins(answer: Histogram) -> tuple[Floats, Floats]:
    """Return the edges of a histogram, and the mass or the count of each bin."""
    edges = finite_floats(answer.edges, "edges")
    if len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise Defect("malformed", "The edges of a histogram must rise.")
    given = [key for key in ("masses", "densities", "counts") if getattr(answer, key) is not None]
    if len(given) != 1:
        raise Defect("malformed", "A histogram needs just one of masses, densities and counts.")
    values = finite_floats(getattr(answer, given[0]), given[0], len(edges) - 1)
    return edges, values * np.diff(edges) if given == ["densities"] else values


def bin_masses(
    edges: Floats, exact: ExactDensity, given: Floats | None = None
) -> dict[Name, Fraction]:
    """Return the true mass of each bin by its label, and of what lies outside them.

    Programs differ on which bin holds an atom on an edge. It goes to the bin on its left, unless
    that is outside, or the `given` masses of the bins suggest the one on its right.
    """
    below = exact.cdf(snapped := exact.snapped(edges))
    for i in np.flatnonzero(np.isin(snapped[:-1], list(exact.atoms))):
        atom = exact.atoms[snapped[i]]
        if i == 0 or (given is not None and given[i - 1] < below[i] - below[i - 1] - atom / 2):
            below[i] -= atom
    labels = [f"({low!r}, {high!r}]" for low, high in pairwise(edges.tolist())]
    masses = np.array([below[0], *np.diff(below), 1 - below[-1]])
    masses[abs(masses) < 1e-14] = 0
    names = [f"below {edges[0]:.9g}", *labels, f"above {edges[-1]:.9g}"]
    return dict(zip(names, map(Fraction, masses.tolist()), strict=True))


def compare_histogram(answer: Histogram, exact: ExactDensity, criteria: Criteria) -> Report:
    """Judge the mass of each bin. Only `divergence` sees the histogram as a step density."""
    edges, masses = read_bins(answer)
    truths = bin_masses(edges, exact, masses)
    given = [Fraction(mass) for mass in [0, *masses.tolist(), 0]]
    check_distribution(dict(zip(truths, given, strict=True)), criteria)
    heights = np.concatenate([[0], masses / np.diff(edges), [0]])
    panels = _with_edges(exact, edges)
    x, weights = map(np.ravel, _rule(panels[:-1], panels[1:]))
    steps = density_distances(weights, exact.pdf(x), heights[np.searchsorted(edges, x)])
    divergence = steps["divergence"]
    report = compare_masses(truths, given, "bin", criteria, FLOAT_ERROR, divergence=divergence)
    return unless_one_bin(report, edges, exact, criteria)


def unless_one_bin(
    report: Report, edges: Floats, exact: ExactDensity, criteria: Criteria
) -> Report:
    """Refuse to pass a histogram with the whole range in one bin, which any posterior would fit."""
    along = (edges - exact.edges[0]) / np.ptp(exact.edges)
    if (abs(along - 0.5) < 0.49).any() or (abs(exact.cdf(edges) - 0.5) < 0.5 - _THIN).any():
        return report
    return inconclusive(report, "One bin holds the whole range of the target.", criteria)
