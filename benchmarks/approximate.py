"""Time Penniless against Elvira's, and the samplers, on networks of the paper's recipe.

    python benchmarks/approximate.py [FOLDER]

FOLDER, by default ../shared/mte, holds NAME.elv, NAME.evi, NAME.ref.json and elvira-times.csv.
Each time is the least CPU time of several runs, from a loaded network to all its posteriors, with
the join tree or the plan made afresh. Each error is the largest over the reference's probabilities
and densities. Elvira's figures are those recorded in the CSV file, not taken on this machine.
"""

import argparse
import csv
import gc
import json
import statistics
import time
from functools import partial
from pathlib import Path

import symmte
from _exact_core.commands import format_table
from symmte import approx

SHARED = Path(__file__).resolve().parents[2] / "shared" / "mte"


def timed(engine, net, evidence, repeats):
    times = []
    for _ in range(repeats):
        net._model.plans.clear()
        gc.collect()
        start = time.process_time()
        posteriors = engine(net, evidence)
        times.append(time.process_time() - start)
    return min(times), posteriors


def largest_error(posteriors, reference):
    errors = []
    for name, expected in reference["posteriors"].items():
        if "density" in expected:
            errors += list(abs(posteriors[name].pdf(expected["points"]) - expected["density"]))
        else:
            errors += [abs(posteriors[name][s] - p) for s, p in expected["probabilities"].items()]
    return max(errors)


def compare_with_elvira(folder, repeats):
    with open(folder / "elvira-times.csv", newline="") as file:
        recorded = [row for row in csv.DictReader(file) if row["method"] == "penniless-A"]
    rows = {}
    for row in recorded:
        path = folder / row["net"]
        net, evidence = symmte.read(f"{path}.elv"), symmte.read_evidence(f"{path}.evi")
        reference = json.loads(path.with_suffix(".ref.json").read_text())
        figures = rows[row["net"]] = [float(row["warm_cpu_s"]), float(row["max_abs_error"])]
        for engine in (approx.penniless, approx.lazy_penniless):
            seconds, posteriors = timed(engine, net, evidence, repeats)
            figures += [seconds, largest_error(posteriors, reference)]
    means = [statistics.geometric_mean, statistics.mean] * 3
    rows["mean"] = [
        mean(c) for mean, c in zip(means, zip(*rows.values(), strict=True), strict=True)
    ]
    table = [
        ("network", "Elvira A (s)", "error", "A (s)", "error", "lazy A (s)", "error", "A gain")
    ]
    for name, figures in rows.items():
        table.append((name, *(f"{x:.3g}" for x in figures), f"{figures[0] / figures[2]:.1f}x"))
    return table


def measure_growth(repeats):
    """Time each engine on the paper's largest size, and on ten times that."""
    engines = {
        "penniless A": approx.penniless,
        "penniless E": partial(approx.penniless, setting="E"),
        "lazy penniless A": approx.lazy_penniless,
        "disc": approx.disc,
        "gibbs, 5,000": partial(approx.gibbs, seed=1),
        "gibbs, 5,000, one chain": partial(approx.gibbs, chains=1, jump_every=None, seed=1),
        "likelihood weighting, 5,000": partial(approx.likelihood_weighting, seed=1),
        "importance sampling, 5,000": partial(approx.importance_sampling, seed=1),
    }
    nets = [approx.random_network(86 * scale, 11 * scale, seed=1) for scale in (1, 10)]
    table = [("engine", *(f"{len(net)} variables (s)" for net in nets))]
    for name, engine in engines.items():
        cells = []
        for net, runs in zip(nets, (repeats, 1), strict=True):
            try:
                seconds, _ = timed(engine, net, approx.random_evidence(net, seed=1), runs)
                cells.append(f"{seconds:.3g}")
            except symmte.BudgetExceededError:
                cells.append("refused")
        table.append((name, *cells))
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if (options.folder / "elvira-times.csv").is_file():
        print(format_table(compare_with_elvira(options.folder, options.repeats)))
        print("The mean is geometric for times, and arithmetic for errors.\n", flush=True)
    print(format_table(measure_growth(options.repeats)))


if __name__ == "__main__":
    main()
