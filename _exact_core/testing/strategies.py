"""The part of the kit that needs Hypothesis."""

from __future__ import annotations

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from _exact_core.testing.recipes import Gene, Limits, Recipe, choices


def recipes(limits: Limits) -> st.SearchStrategy[Recipe]:
    """Return the strategy for recipes, from which cases of every kind are built."""
    parts, targets, themes = choices(limits)
    # Hypothesis deletes only short runs of choices, so each gene is packed into four.
    packed = (
        parts.parents,
        parts.observed,
        parts.continuous * parts.size * parts.themed,
        8 * parts.value,  # few seeds, since Hypothesis would try in vain to lower one
    )

    def unpack(parents: int, observed: int, traits: int, number: int) -> Gene:
        traits, themed = divmod(traits, parts.themed)
        continuous, size = divmod(traits, parts.size)
        return Gene(parents, observed, continuous, size, themed, number % parts.value, number)

    gene = st.builds(unpack, *(st.integers(0, count - 1) for count in packed))
    genes = st.lists(gene, min_size=1, max_size=limits.max_variables)
    return st.builds(Recipe, genes, st.integers(0, targets - 1), st.integers(0, themes - 1))


def examples_of(strategy: st.SearchStrategy[object], count: int, number: int) -> list[object]:
    """Draw up to `count` examples of a strategy, with `number` as the seed."""
    drawn: list[object] = []

    @seed(number)
    @settings(max_examples=count, database=None, suppress_health_check=list(HealthCheck))
    @given(strategy)
    def keep(example: object) -> None:
        drawn.append(example)

    keep()
    return drawn
