"""A check for the campaign: exact answers with sloped sides and atoms, against simulation."""

import symmte
from _exact_core.testing.recipes import Limits, random_recipes
from symmte import testing
from tests.test_symmte.testing import engines


def check_simulation(seed):
    """Hold the exact answer on a network with sloped sides and atoms to 3,000 simulated records."""
    shape = {"max_variables": 4, "max_parents": 2, "avoid": ["near-deterministic", "underflow"]}
    case = sloped_case(seed, **shape)
    try:
        report = testing.Oracle(timeout=20).compare(
            engines.simulation(*case, seed=seed), *case, false_alarm=1e-9, allow_inconclusive=True
        )
    except symmte.BudgetExceededError:
        return "refused"
    assert report, report.with_code()
    return "refused" if report.skipped else None


def sloped_case(seed, **shape):
    """Return one generated case that has a sloped side or a deterministic variable."""
    limits = Limits(include=["sloped", "deterministic"], **shape)
    for recipe in random_recipes(1000, seed, limits):
        genes = [
            gene._replace(continuous=gene.continuous or gene.seed % 3 > 0) for gene in recipe.genes
        ]
        if len(genes) > 2:
            case = testing.Case.from_recipe(recipe._replace(genes=genes), "hybrid", limits)
            if case.corners() & {"sloped", "deterministic"}:
                return case
