"""Generating cases: a few small integers for each variable, from which the rest follows.

Any list of genes is a valid network, and less of any integer is simpler. So Hypothesis can delete
and lower them freely, and a seeded generator can draw them without Hypothesis.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from flint import fmpq

from _exact_core.errors import QueryError
from _exact_core.names import resolve
from _exact_core.testing.vocabulary import CORNERS, EXTRAS

MAX_TABLE = 100_000
_RANGES = {"max_variables": (1, 26), "max_states": (2, 20), "max_parents": (1, 8)}
# Neither sorted nor numbered, so that an engine that loses their order is caught.
_STATES = ("low", "high", "mid", "top", "base")
_CORNER_THEMES = ("zeros", "zeros", "near-deterministic", "underflow", "impossible")
_THEMES = (None, None, None, "prior", *_CORNER_THEMES)
# A variable is observed if its gene, which is from 0 to 4, is at least this, or 3 in other themes.
_OBSERVED_FROM: dict[str | None, int] = {"underflow": 2, "impossible": 2, "prior": 5}


class LimitKeywords(TypedDict, total=False):
    """The keywords of every generator. `Limits` explains them."""

    max_variables: int
    max_states: int
    max_parents: int
    avoid: Collection[str]
    include: Collection[str]


@dataclass(frozen=True)
class Limits:
    """How large cases are, which corners they `avoid`, and which extras they `include`."""

    max_variables: int = 6
    max_states: int = 3
    max_parents: int = 3
    avoid: Collection[str] = ()
    include: Collection[str] = ()

    def __post_init__(self) -> None:
        for name, known, what in (("avoid", CORNERS, "corner"), ("include", EXTRAS, "known extra")):
            given = getattr(self, name)
            listed = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, frozenset(resolve(c, known, what) for c in listed))
        for name, (least, most) in _RANGES.items():
            if not isinstance(value := getattr(self, name), int) or not least <= value <= most:
                raise QueryError(f"{name} must be from {least} to {most}, not {value!r}.")
        if self.max_states ** min(self.max_parents + 1, self.max_variables) > MAX_TABLE:
            advice = "Allow fewer states or parents."
            raise QueryError(f"Tables could pass {MAX_TABLE:,} entries. {advice}")

    def allows(self, corner: str) -> bool:
        """Tell whether cases may reach a corner or have an extra."""
        return corner in self.include if corner in EXTRAS else corner not in self.avoid


class Gene(NamedTuple):
    """The choices for one variable. `parents` has a bit for each earlier one, the nearest first."""

    parents: int
    observed: int
    continuous: int
    size: int
    themed: int
    value: int
    seed: int


class Recipe(NamedTuple):
    """The choices for one case."""

    genes: Sequence[Gene]
    target: int
    theme: int


def choices(limits: Limits) -> tuple[Gene, int, int]:
    """Count the choices for each part of a gene, for the target and for the theme."""
    reach = min(limits.max_variables - 1, 8)
    gene = Gene(2**reach, 5, 2, limits.max_states - 1, 4, 180, 2**16)
    return gene, limits.max_variables, len(_THEMES)


def random_recipes(count: int, seed: int, limits: Limits) -> Iterator[Recipe]:
    """Yield seeded recipes. The first few are the smallest; a longer run extends a shorter one."""
    generator = random.Random(f"recipes {seed}")
    parts, _, themes = choices(limits)
    for number in range(count):
        most = min(limits.max_variables, 2 + number // 4)
        size = max(generator.randint(1, most), generator.randint(1, most))
        genes = [Gene(*map(generator.randrange, parts)) for _ in range(size)]
        yield Recipe(genes, generator.randrange(size), generator.randrange(themes))


@dataclass
class Sketch:
    """A variable of a case that is being built. `theme` is the corner that its rows go to."""

    name: str
    gene: Gene
    size: int
    parents: list[Sketch]
    observed: bool
    theme: str | None
    random: random.Random

    @property
    def states(self) -> tuple[str, ...]:
        """The names of the states."""
        return (*_STATES, *(f"s{i}" for i in range(len(_STATES), self.size)))[: self.size]

    @property
    def state(self) -> int:
        """The position of the state that the evidence gives the variable, if it is observed."""
        return self.gene.value % self.size

    def rows(
        self, size: int, own: int, shape: Sequence[int], at: Sequence[int], possible: bool = True
    ) -> list[tuple[fmpq, ...]]:
        """Draw a table with `size` columns, and a row for each configuration in `shape`.

        If `possible`, the entry in column `own` and row `at` is positive, unless the theme is
        impossible evidence.
        """
        rows = []
        for configuration in itertools.product(*map(range, shape)):
            clashes = [p for p, i, j in zip(self.parents, configuration, at, strict=True) if i != j]
            row = self._row(size, own, any(parent.observed for parent in clashes))
            if possible and not clashes and row[own] == 0 and self.theme != "impossible":
                other = row.index(max(row))
                row[own], row[other] = row[other], row[own]
            rows.append(tuple(row))
        return rows

    def _row(self, size: int, own: int, ruled_out: bool) -> list[fmpq]:
        draw = self.random
        some = draw.sample(range(size), draw.randrange(size))
        small: dict[int, fmpq] = {}
        if self.theme == "impossible" and self.observed and not ruled_out:
            small = {own: fmpq(0)}
        elif self.theme in ("zeros", "impossible"):
            small = dict.fromkeys(some, fmpq(0))
        elif self.theme == "near-deterministic":
            unit = fmpq(1, 10 ** draw.choice([5, 7, 9, 12]))
            small = {i: draw.randint(1, 9) * unit for i in draw.sample(range(size), size - 1)}
        elif self.theme == "underflow" and self.observed:
            small = {own: fmpq(draw.randint(1, 9), 10**200)}
        if size == 1:
            return [fmpq(1)]
        grain = 20 if size <= 5 else 100
        marks = [0, *sorted(draw.sample(range(1, grain), size - len(small) - 1)), grain]
        large = [fmpq(high - low, grain) for low, high in itertools.pairwise(marks)]
        large[0] -= sum(small.values())
        return [small[i] if i in small else large.pop() for i in range(size)]


def sketches(recipe: Recipe, limits: Limits) -> tuple[list[Sketch], Sketch]:
    """Lay out the variables of a recipe, with parents first, and return them and the target."""
    theme = _THEMES[recipe.theme]
    if theme and not (limits.allows(theme) and (theme != "impossible" or limits.allows("zeros"))):
        theme = None
    # With no evidence, only the last variable is likely to depend on the whole network.
    target = len(recipe.genes) - 1 if theme == "prior" else recipe.target % len(recipe.genes)
    found: list[Sketch] = []
    for number, parents in enumerate(_arcs(recipe.genes, limits)):
        gene = recipe.genes[number]
        size = 2 + (gene if limits.allows("unequal-states") else recipe.genes[0]).size
        observed = gene.observed >= _OBSERVED_FROM.get(theme, 3)
        if number == target:
            observed = limits.allows("observed-target") and gene.observed == 4
        draw = random.Random(gene.seed)
        given = [found[i] for i in draw.sample(parents, len(parents))]
        name, own_theme = chr(ord("A") + number), theme if gene.themed else None
        found.append(Sketch(name, gene, size, given, observed, own_theme, draw))
    return found, found[target]


def _arcs(genes: Sequence[Gene], limits: Limits) -> list[list[int]]:
    parents: list[list[int]] = []
    component: list[int] = []  # the first variable that each is connected to
    for child, gene in enumerate(genes):
        parents.append([])
        component.append(child)
        for parent in reversed(range(child)):
            wanted = gene.parents >> (child - 1 - parent) & 1
            joined = sorted({component[parent], component[child]})
            has_room = len(parents[child]) < limits.max_parents
            if wanted and has_room and (len(joined) == 2 or limits.allows("loops")):
                parents[child].append(parent)
                component = [joined[0] if first in joined else first for first in component]
    if not limits.allows("disconnected"):
        for first in set(component) - {0}:
            parents[first].append(first - 1)
    return parents
