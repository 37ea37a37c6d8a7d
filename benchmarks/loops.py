"""Posterior bounds on credal networks with loops: how many are solved, and what gap is left.

    python benchmarks/loops.py [SEED] [--timeout 5] [--family wide] [--gap 0.01]

There are three families of 24 queries. "contaminated" and "learned" doubt six networks from the
bnlearn repository, and ask for an inner variable given four leaves. "wide" has small random
networks with vertices all over the simplex, and asks for the root given every leaf.
"""

import argparse
import collections
import random
import resource
import statistics
import time
from pathlib import Path

from credal_networks import leaves, loopy, network, questions
from timing import SHARED

import credal_exact

NETWORKS = ["child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts"]
# The numbers of states and of vertices, and the numbers of variables to try them with.
SHAPES = [([2], 2, (8, 10, 12)), ([3], 3, (6, 7, 8)), ([2, 3, 4], 4, (6, 7))]


def wide(rng, _):
    for states, count, sizes in SHAPES:
        for size in sorted(sizes * 3):
            net = network(loopy, size, states, count, rng.random())
            yield f"{size} variables, {count} vertices", net, *questions(net)["conditional"]


def diagnosis(rng, precise):
    """Choose an inner variable, and observe four leaves as they are in one random case."""
    ends, case = leaves(precise), precise.sample(1, seed=rng.getrandbits(32)).iloc[0]
    target = rng.choice([name for name in precise if name not in ends])
    return target, {name: case[name] for name in rng.sample(ends, 4)}


def contaminated(rng, folder):
    for name in NETWORKS:
        precise = credal_exact.read(folder / f"{name}.bif")
        for level in 0.01, 0.01, 0.05, 0.05:
            yield f"{name} by {level}", precise.contaminate(level), *diagnosis(rng, precise)


def learned(rng, folder):
    for name in NETWORKS:
        precise = credal_exact.read(folder / f"{name}.bif")
        for size in 1000, 1000, 10_000, 10_000:
            data = precise.sample(size, seed=rng.getrandbits(32))
            net = credal_exact.learn(data, precise.graph, s=1)
            yield f"{name} from {size:,} records", net, *diagnosis(rng, precise)


FAMILIES = {family.__name__: family for family in (contaminated, learned, wide)}


def gap_left(net, target, evidence, **options):
    """Return None if the query finishes, and otherwise its widest gap."""
    try:
        net.query(target, evidence, progress=False, **options)
    except credal_exact.UnfinishedError as error:
        return float(max(b.gap for b in error.partial.values())) if error.partial else 1.0
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--timeout", type=float, default=5)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    parser.add_argument("--gap", type=float, help="ask only for brackets this narrow")
    parser.add_argument("--folder", type=Path, default=SHARED / "discrete" / "bnlearn")
    options = parser.parse_args()
    results = collections.defaultdict(list)
    for family in options.family or FAMILIES:
        rng = random.Random(f"{family} {options.seed}")
        for title, *query in FAMILIES[family](rng, options.folder):
            start = time.process_time()
            gap = gap_left(*query, timeout=options.timeout, gap=options.gap)
            seconds = time.process_time() - start
            results[family].append((gap, seconds))
            print(
                f"{title:34}{seconds:6.2f} s", "" if gap is None else f" gap {gap:.1g}", flush=True
            )
    for family, found in results.items():
        gaps = [gap for gap, _ in found if gap is not None]
        line = f"{family}: {len(found) - len(gaps)} of {len(found)} solved"
        line += f", median time {statistics.median(seconds for _, seconds in found):.2f} s"
        if gaps:
            line += f", gap left {statistics.median(gaps):.1g} (median), {max(gaps):.1g} (worst)"
        print(line)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
