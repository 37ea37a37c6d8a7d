"""Time one posterior for each of 1,000 rows, beside pyAgrum's LazyPropagation in the same run.

    python benchmarks/batches.py [FILE.bif ...] [--seed N]

Without files, four bnlearn networks of ../shared are used. The rows are sampled from the network,
and the target is drawn at random. A row observes a tenth of the other variables, or all of them,
or a random half that differs from row to row. We start from a DataFrame and a freshly loaded
network. pyAgrum gets ready-made dicts, one engine with only that target, and the faster of its two
ways to change evidence. Then 100,000 rows are run alone in a process, for their peak memory.
"""

import argparse
import multiprocessing
import random
import resource
from functools import partial
from pathlib import Path

import numpy as np
from timing import SHARED, cpu_time, geometric_mean

import symmte
from _exact_core.commands import format_table
from symmte.approx import random_network

NETWORKS = ["alarm", "hailfinder", "hepar2", "win95pts"]


def with_gaps(table, seed):
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.5)


def with_pyagrum(network, target, records, change):
    import pyagrum

    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    engine.addTarget(target)
    answers = []
    for record in records:
        getattr(engine, change)(record)
        engine.makeInference()
        answers.append(engine.posterior(target).tolist())
    return answers


def ours(target, rows, net):
    return net.query_many(target, rows).to_frame()


def against_pyagrum(paths, seed):
    from discrete import to_pyagrum

    table, ratios = [("network", "observed", "ours (ms)", "pyAgrum (ms)", "ratio")], []
    for path in paths:
        net, generator = symmte.read(path), random.Random(seed)
        target, *others = generator.sample(list(net), len(net))
        peer, sample = to_pyagrum(net), net.sample(1000, seed)[others]
        for observed, rows in [
            ("a tenth", sample[others[: max(1, len(net) // 10)]]),
            ("all", sample),
            ("a random half", with_gaps(sample, seed)),
        ]:
            records = [row.dropna().to_dict() for _, row in rows.iterrows()]
            theirs = partial(with_pyagrum, peer, target, records)
            assert np.allclose(ours(target, rows, net), theirs("setEvidence"), rtol=0, atol=1e-9)
            changes = ["setEvidence"] + ["updateEvidence"] * (not rows.isna().any(axis=None))
            slow = min(cpu_time(partial(theirs, change), 1) for change in changes)
            mine = cpu_time(partial(ours, target, rows), 3, partial(symmte.read, path))
            ratios.append(slow / mine)
            figures = (f"{x:,.1f}" for x in (1e3 * mine, 1e3 * slow, ratios[-1]))
            table.append((path.stem, observed, *figures))
    print(format_table(table), f"geometric mean: {geometric_mean(ratios):.0f}x\n", sep="\n")


def many_rows(make, seed, size):
    net = make()
    target = next(name for name in net if isinstance(net[name], symmte.Discrete))
    sampled = []
    sampling = cpu_time(lambda: sampled.append(net.sample(size, seed).drop(columns=target)), 1)
    rows = with_gaps(sampled.pop(), seed)
    querying = cpu_time(partial(ours, target, rows, net), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    return f"{size:,}", f"{sampling:.2f}", f"{querying:.2f}", peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    paths = options.files or [SHARED / f"discrete/bnlearn/{name}.bif" for name in NETWORKS]
    makers = {
        paths[0].stem: partial(symmte.read, paths[0]),
        "pump": partial(symmte.example, "pump"),
        "the paper's Net1": partial(random_network, 42, 3, options.seed),
    }
    table = [("network", "rows, half observed", "sample (s)", "query_many (s)", "peak (MB)")]
    for name, make in makers.items():
        for size in (10_000, 100_000):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                table.append((name, *pool.apply(many_rows, (make, options.seed, size))))
    against_pyagrum(paths, options.seed)
    print(format_table(table), f"seed {options.seed}", sep="\n")


if __name__ == "__main__":
    main()
