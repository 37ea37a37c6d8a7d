"""Time exact propagation in hybrid networks, against Elvira and as networks grow.

    python benchmarks/hybrid.py [--folder FOLDER] [--seeds N]

A query is all posteriors given the evidence, each evaluated to 15 digits: the probabilities, or the
mean and the density at five points. It is the first query on a freshly loaded network, in a process
that has imported sympy. Elvira's times are for the propagation alone, which ends with each
posterior's formula, so ours is also timed up to that point.
FOLDER holds Elvira's networks and elvira-times.csv; without it, only the
generated networks are timed.
"""

import argparse
import csv
import random
import statistics
from functools import partial
from pathlib import Path

import sympy
from timing import SHARED, cpu_time, geometric_mean, process_time

import symmte
from _exact_core.commands import format_table
from symmte.approx import random_evidence, random_network

POINTS = (0.07, 0.29, 0.47, 0.71, 0.93)
ELVIRA_TIMEOUT = 40.0
PAPER_SIZES = [(42, 3), (77, 8), (86, 11)]


def all_posteriors(evidence, net):
    for posterior in net.marginals(evidence).values():
        if isinstance(posterior, symmte.DiscretePosterior):
            numbers = posterior.values()
        else:
            numbers = [posterior.mean(), *map(posterior.pdf, POINTS)]
        for number in numbers:
            float(number)


def against_elvira(folder):
    with open(folder / "elvira-times.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["method"].startswith("exact")]
    table = [("network", "propagated (ms)", "evaluated (ms)", "Elvira (ms)", "ratio", "evaluated")]
    table[0] += ("process (s)", "Elvira (s)", "ratio")
    ratios = []
    for name in dict.fromkeys(row["net"] for row in rows):
        warm, whole = (
            min(
                float(r[key].replace("timeout", str(ELVIRA_TIMEOUT)))
                for r in rows
                if r["net"] == name
            )
            for key in ("warm_cpu_s", "whole_process_s")
        )
        network, findings = folder / f"{name}.elv", folder / f"{name}.evi"
        evidence, load = symmte.read_evidence(findings), partial(symmte.read, network)
        # With a timeout, none of the propagation is left for later.
        ours = cpu_time(partial(symmte.Network.marginals, evidence=evidence, timeout=60), 5, load)
        evaluated = cpu_time(partial(all_posteriors, evidence), 5, load)
        process = process_time("symmte", "query", network, "--evidence-file", findings)
        ratios.append(warm / ours)
        figures = [ours * 1e3, evaluated * 1e3, warm * 1e3, warm / ours, warm / evaluated]
        figures += [process, whole, whole / process]
        table.append((name, *(f"{figure:,.{2 if figure < 10 else 0}f}" for figure in figures)))
    print(format_table(table), f"\ngeometric mean: {geometric_mean(ratios):.0f}x\n")


def on_the_recipe(seeds):
    table = [("continuous + discrete", "networks", "median (ms)", "slowest (ms)")]
    for continuous, discrete in [*PAPER_SIZES, (860, 110)]:
        times = []
        for seed in seeds[: len(seeds) if continuous < 100 else 3]:
            make = partial(random_network, continuous, discrete, seed)
            times.append(
                cpu_time(partial(all_posteriors, random_evidence(make(), seed=seed)), 1, make)
            )
        figures = (f"{1e3 * figure:,.0f}" for figure in (statistics.median(times), max(times)))
        table.append((f"{continuous} + {discrete}", len(times), *figures))
    print(format_table(table), "\n")


def chain(length, mention_parents=False):
    net, symbols = symmte.Network(), sympy.symbols(f"x0:{length}")
    for number, x in enumerate(symbols):
        rate, parent = sympy.Rational(number % 7 + 1, 5), symbols[number - 1]
        tilt = sympy.exp(rate * parent / 3) if mention_parents and number else 1
        child = symmte.Continuous(x, 0, 1)
        family = [net[parent]] if number else []
        rows = [
            symmte.MixedTree.split(
                child, [k + tilt * sympy.exp(rate * x), 1 + k * sympy.exp(-x)], [0.5], family
            )
            for k in (1, 3)
        ]
        tree = symmte.MixedTree.split(net[parent], rows, [0.5]) if number else rows[0]
        # A parent in the leaves makes the mass vary, so that chain is a product of potentials.
        net.add_continuous(x, (0, 1), tree, family, not mention_parents, weights=mention_parents)
    return net, {symbols[-1]: 0.3}


def naive_bayes(children):
    net, symbols = symmte.Network(), sympy.symbols(f"x0:{children}")
    net.add_discrete("Class", [0, 1, 2], [0.2, 0.3, 0.5])
    for number, x in enumerate(symbols):
        rows = [1 + sympy.exp((k - number % 5) * x / 3) for k in range(3)]
        net.add_continuous(x, (0, 1), rows, "Class", normalize=True)
    return net, {x: random.Random(number).random() for number, x in enumerate(symbols)}


def as_networks_grow():
    table = [("network", "size", "build (s)", "query (s)")]
    for name, make, sizes in [
        ("chain of two-piece nodes", chain, (200, 2000)),
        ("naive Bayes, all children observed", naive_bayes, (100, 1000)),
        ("chain whose leaves mention parents", partial(chain, mention_parents=True), (10, 100)),
    ]:
        for size in sizes:
            built = []
            build = cpu_time(lambda: built.extend(make(size)), 1)  # noqa: B023
            query = cpu_time(partial(all_posteriors, built[1], built[0]), 1)
            table.append((name, size, f"{build:.2f}", f"{query:.3f}"))
    print(format_table(table), "\n")


def many_evidence_sets(seed, count=1000):
    net = random_network(*PAPER_SIZES[0], seed)
    first = random_evidence(net, seed=seed)
    values = [random_evidence(net, share=1, seed=k) for k in range(count)]
    seconds = cpu_time(partial(net.marginals, first), 1)
    print(f"first query on {len(net)} variables: {1e3 * seconds:.1f} ms")
    for label, sets in [
        ("new values", [{name: each[name] for name in first} for each in values]),
        ("new variables too", [random_evidence(net, seed=k) for k in range(count)]),
    ]:
        total = cpu_time(partial(list, map(net.marginals, sets)), 1)
        print(f"{count:,} more with {label}: {1e3 * total / count:.1f} ms each")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, default=SHARED / "mte")
    parser.add_argument("--seeds", type=int, default=30, help="generated networks of each size")
    options = parser.parse_args()
    all_posteriors({}, symmte.example("garden"))  # imports what the answers need
    if options.folder.is_dir():
        against_elvira(options.folder)
    first_seed = random.randrange(10**6)
    print(f"seeds from {first_seed}")
    on_the_recipe(range(first_seed, first_seed + options.seeds))
    as_networks_grow()
    many_evidence_sets(first_seed)


if __name__ == "__main__":
    main()
