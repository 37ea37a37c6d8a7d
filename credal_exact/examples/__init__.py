"""Small networks to try things on. Their numbers are invented, except for those of the slides."""

from __future__ import annotations

from collections.abc import Callable

from _exact_core.names import Name, resolve
from credal_exact.model.builder import tables
from credal_exact.model.rows import (
    RowSet,
    constraints,
    contaminated,
    dirichlet,
    intervals,
    vacuous,
    vertices,
)
from credal_exact.network import CredalNetwork

_YES_NO = ("yes", "no")


def _yes(lower: float, upper: float) -> RowSet:
    return intervals({"yes": (lower, upper)})


def _slides(net: CredalNetwork) -> None:
    net.add("A", ["a", "~a"], [0.3, 0.7])
    net.add("B", ["b", "~b"], tables([0.1, 0.9], [0.7, 0.3]))
    first = [[0.2, 0.8], [0.8, 0.2], [0.6, 0.4], [0.5, 0.5]]
    second = [[0.4, 0.6], [0.3, 0.7], [0.5, 0.5], [0.5, 0.5]]
    net.add("C", ["c", "~c"], tables(first, second), parents=["A", "B"])


def _diagnosis(net: CredalNetwork) -> None:
    net.add("Age", ["under 65", "over 65"], dirichlet([140, 58]))
    net.add("Smoker", _YES_NO, [_yes(0.2, 0.3), _yes(0.1, 0.15)], "Age")
    cases = [[21, 12, 3], [80, 20, 4], [3, 3, 3], [27, 12, 10]]
    net.add(
        "Disease",
        ["cold", "bronchitis", "pneumonia"],
        list(map(dirichlet, cases)),
        ["Age", "Smoker"],
    )
    net.add("Fever", _YES_NO, [_yes(0.1, 0.2), _yes(0.25, 0.4), _yes(0.7, 0.85)], "Disease")
    coughs = [(0.4, 0.5), (0.2, 0.3), (0.85, 0.95), (0.75, 0.85), (0.8, 0.9), (0.65, 0.8)]
    net.add("Sputum", _YES_NO, [_yes(*ends) for ends in coughs], ["Disease", "Smoker"])
    crp = [[0.8, 0.17, 0.03], [0.55, 0.35, 0.1], [0.1, 0.3, 0.6]]
    net.add("CRP", ["low", "raised", "high"], [contaminated(row, 0.05) for row in crp], "Disease")
    net.add(
        "XRay",
        ["shadow", "clear"],
        [[0.02, 0.98], [0.08, 0.92], vertices([0.75, 0.25], [0.9, 0.1])],
        "Disease",
    )


def _sprinkler(net: CredalNetwork) -> None:
    net.add("Cloudy", _YES_NO, _yes(0.4, 0.6))
    net.add("Sprinkler", _YES_NO, [_yes(0.05, 0.15), constraints(([1, -1], ">=", 0))], "Cloudy")
    net.add("Rain", _YES_NO, [_yes(0.7, 0.85), _yes(0.1, 0.2)], "Cloudy")
    net.add(
        "Wet", _YES_NO, [vacuous(), _yes(0.85, 0.95), _yes(0.8, 0.9), [0, 1]], ["Sprinkler", "Rain"]
    )


_BUILDERS: dict[Name, Callable[[CredalNetwork], None]] = {
    "slides": _slides,
    "diagnosis": _diagnosis,
    "sprinkler": _sprinkler,
}
EXAMPLES = tuple(map(str, _BUILDERS))


def example(name: str) -> CredalNetwork:
    """Return a new copy of a bundled network.

    "slides" is the extensive example of Mauá, de Campos and Zaffalon. "diagnosis" tells three chest
    infections apart, from counts and experts' intervals. "sprinkler" has a loop and a zero.

    >>> example("slides").query("C")["c"]
    [443/1000, 579/1000]
    """
    net = CredalNetwork(str(resolve(name, _BUILDERS, "bundled example")))
    _BUILDERS[net.name](net)
    return net
