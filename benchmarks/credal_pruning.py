"""What the slides leave open: how large the sets grow under each pruning, and what the order does.

    python benchmarks/credal_pruning.py [--timeout 2]

A cell is the most potentials in a message, and the CPU seconds for all bounds of one variable.
"-" is a refusal or a timeout. The chains have 3 states and extensive sets of 3 tables.
"""

import argparse
import random
import statistics
import time

from credal_networks import chain, network, polytree, questions

import credal_exact
from _exact_core.budget import time_limit
from _exact_core.commands import format_table
from credal_exact.engine.elimination import Eliminator
from credal_exact.engine.plans import forecast
from credal_exact.engine.problems import Problem
from credal_exact.engine.pruning import Pruning
from credal_exact.slides import bucket_elimination

SETTINGS = {
    "Pareto": {"method": "pareto"},
    "ε-Pareto, 0.01": {"method": "pareto", "epsilon": 0.01},
    "ε-Pareto, 0.1": {"method": "pareto", "epsilon": 0.1},
    "hull": {"method": "hull"},
    "hull, ε = 0.1": {"method": "hull", "epsilon": 0.1},
}


def largest_unpruned(net, target, evidence, timeout):
    """Eliminate with nothing dropped but duplicates."""
    problem, sizes = Problem(net.nodes, [target], evidence), []
    eliminator = Eliminator(Pruning(), lambda _, __, message: sizes.append(message.size))
    with time_limit(timeout):
        ordering = forecast(problem, False).order[::-1]
        bucket_elimination(problem.factors(), ordering, eliminator.prune, eliminator.message)
    return max(sizes)


def largest(net, target, evidence, timeout, **options):
    return net.query(target, evidence, timeout=timeout, progress=False, **options).plan.largest_set


def cell(measure, *arguments, **options):
    start = time.process_time()
    try:
        size = measure(*arguments, **options)
    except credal_exact.BudgetExceededError:
        return "-"
    return f"{size:,} in {time.process_time() - start:.2f}"


def growth(timeout):
    for kind, sizes in (
        ("marginal", (4, 8, 12, 25, 50, 100)),
        ("conditional", (4, 8, 10, 12, 25, 100)),
    ):
        rows = [("variables", "no pruning", *SETTINGS)]
        for size in sizes:
            net = network(chain, size, [3], 3, extensive=True)
            asked = net, *questions(net)[kind], timeout
            cells = [cell(largest, *asked, **options) for options in SETTINGS.values()]
            rows.append((size, cell(largest_unpruned, *asked), *cells))
        print(f"Set sizes, {kind} query on a chain\n{format_table(rows)}\n")


def errors():
    rows = [("query", "guarantee ε", "largest relative error", "mean", "bounds that were exact")]
    for kind, size in ("marginal", 20), ("conditional", 20):
        nets = [network(chain, size, [3], 3, seed, extensive=True) for seed in range(20)]
        answers = [net.query(*questions(net)[kind]) for net in nets]
        for epsilon in (0.01, 0.1, 1):
            found = []
            for net, answer in zip(nets, answers, strict=True):
                for state, rough in net.query(*questions(net)[kind], epsilon=epsilon).items():
                    pairs = (answer[state].upper, rough.upper), (rough.lower, answer[state].lower)
                    found += [float(more / less - 1) if less else 0 for more, less in pairs]
            exact = f"{found.count(0)}/{len(found)}"
            rows.append(
                (kind, epsilon, f"{max(found):.1e}", f"{statistics.mean(found):.1e}", exact)
            )
    print(f"The FPTAS on 20 chains\n{format_table(rows)}\n")


def orders(timeout):
    rows = [
        (
            "network",
            "method",
            "chosen",
            "parents first",
            "children first",
            "3 random orders",
            "",
            "",
        )
    ]
    for shape, size in (chain, 10), (polytree, 14):
        net = network(shape, size, [3], 3, seed=2, extensive=True)
        target = max(net, key=lambda name: -len(net.plan(name).ignored))
        shuffled = [random.Random(seed).sample(net.variables, size) for seed in range(3)]
        for method in ("pareto", "hull"):
            tried = None, net.variables, net.variables[::-1], *shuffled
            cells = [cell(largest, net, target, {}, timeout, method=method, order=o) for o in tried]
            rows.append((f"{shape.__name__} of {size}", method, *cells))
    print(f"The effect of the order on a marginal query\n{format_table(rows)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--timeout", type=float, default=2)
    seconds = parser.parse_args().timeout
    import scipy.spatial  # noqa: F401  (once, so that no one query is charged for it)

    growth(seconds)
    errors()
    orders(seconds)
