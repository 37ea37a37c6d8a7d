"""Time every feature through the library, the commands and pytest, at two sizes, with peak memory.

    python benchmarks/features.py [--seed N] [--match TEXT]

Each cell runs in a process of its own, on networks from a fresh seed. A library time is the CPU
time of the call, after imports; a command's is the wall time of the whole process. Memory is the
peak of the whole process. The other scripts here make the closer comparisons with peers.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from _exact_core.errors import BudgetExceededError

LIMIT = 40  # seconds for one cell
FEATURES = {}  # name: (function, usual size); a function prepares, and returns the work to time


def feature(name, size):
    return lambda function: FEATURES.setdefault(name, (function, size))[0]


def hybrid(size, seed):
    from symmte.approx import random_evidence, random_network

    net = random_network(size - size // 10, size // 10, seed)
    return net, random_evidence(net, seed=seed)


def discrete(size, seed):
    from symmte.approx import random_evidence, random_network

    net = random_network(0, size, seed)
    return net, random_evidence(net, share=0.1, seed=seed)


def credal(size, seed, states=(2,)):
    import credal_networks

    net = credal_networks.network(credal_networks.polytree, size, states, 2, seed)
    return net, credal_networks.questions(net)


def saved(net, name):
    with warnings.catch_warnings(action="ignore"):
        net.write(name)
    return name


def command(program, *arguments):
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def findings(evidence):
    return [f"--evidence={name}={value}" for name, value in evidence.items()]


for package in ("symmte", "credal_exact"):
    FEATURES[f"import {package}"] = (
        (lambda *_, p=package: command("python", "-c", f"import {p}")),
        0,
    )
for program in ("symmte", "credal-exact"):
    FEATURES[f"{program} --help"] = (lambda *_, p=program: command(p, "--help")), 0


@feature("hybrid: all posteriors, evaluated", 100)
def _(size, seed):
    from hybrid import all_posteriors

    net, evidence = hybrid(size, seed)
    return partial(all_posteriors, evidence, net)


@feature("hybrid: symmte query", 100)
def _(size, seed):
    net, evidence = hybrid(size, seed)
    return command("symmte", "query", saved(net, "net.json"), *findings(evidence))


@feature("hybrid: read Elvira", 100)
def _(size, seed):
    import symmte

    return partial(symmte.read, saved(hybrid(size, seed)[0], "net.elv"))


@feature("hybrid: write JSON", 100)
def _(size, seed):
    return partial(hybrid(size, seed)[0].write, "net.json")


def continuous_posteriors(size, seed):
    net, evidence = hybrid(size, seed)
    return [each for each in net.marginals(evidence).values() if hasattr(each, "cdf")]


@feature("hybrid: print every posterior", 100)
def _(size, seed):
    return partial(list, map(repr, continuous_posteriors(size, seed)))


@feature("hybrid: every density as a Piecewise", 100)
def _(size, seed):
    return partial(list, (str(each.expr) for each in continuous_posteriors(size, seed)))


@feature("hybrid: every median and mode", 100)
def _(size, seed):
    posteriors = continuous_posteriors(size, seed)
    return lambda: [(float(each.median()), float(each.mode())) for each in posteriors]


@feature("hybrid: digits of a mean", 1000)
def _(size, seed):
    return partial(continuous_posteriors(100, seed)[0].mean().evalf, size)


@feature("hybrid: samples", 100_000)
def _(size, seed):
    return partial(continuous_posteriors(100, seed)[0].sample, size, seed)


@feature("hybrid: closed form, by observed children", 4)
def _(size, seed):
    from hybrid import naive_bayes

    net, evidence = naive_bayes(size)
    return lambda: str(net.query("Class", evidence)[0].doit())


@feature("hybrid: a symbolic observation", 100)
def _(size, seed):
    import sympy

    net, evidence = hybrid(size, seed)
    child = next(
        n for n in evidence if hasattr(net[n], "span") and set(net.parents[n]) - set(evidence)
    )
    parent = min(set(net.parents[child]) - set(evidence))
    return lambda: net.query(parent, {**evidence, child: sympy.Symbol("t")}).expr


@feature("hybrid: diagram with posteriors", 100)
def _(size, seed):
    net, evidence = hybrid(size, seed)
    return lambda: net.diagram(evidence).svg()


for engine in ("penniless", "lazy_penniless", "gibbs", "importance_sampling"):

    @feature(f"approx: {engine}", 100)
    def _(size, seed, engine=engine):
        import symmte

        return partial(getattr(symmte.approx, engine), *hybrid(size, seed))


@feature("discrete: all posteriors", 100)
def _(size, seed):
    net, evidence = discrete(size, seed)
    return lambda: [dict(each) for each in net.marginals(evidence).values()]


@feature("discrete: the same in pgmpy", 100)
def _(size, seed):
    from discrete import with_pgmpy

    from symmte.testing import to_pgmpy

    net, evidence = discrete(size, seed)
    return partial(with_pgmpy, evidence, to_pgmpy(net))


@feature("discrete: the same in pyAgrum", 100)
def _(size, seed):
    from discrete import with_pyagrum

    from symmte.testing import to_pyagrum

    net, evidence = discrete(size, seed)
    return partial(with_pyagrum, {k: str(v) for k, v in evidence.items()}, to_pyagrum(net))


@feature("discrete: most probable explanation", 100)
def _(size, seed):
    net, evidence = discrete(size, seed)
    return partial(net.most_probable_explanation, evidence)


@feature("discrete: symmte query on BIF", 100)
def _(size, seed):
    net, evidence = discrete(size, seed)
    return command("symmte", "query", saved(net, "net.bif"), *findings(evidence))


@feature("credal: marginal, 2 to 4 states", 20)
def _(size, seed):
    net, questions = credal(size, seed, (2, 3, 4))
    return partial(net.query, *questions["marginal"])


@feature("credal: conditional, binary polytree", 200)
def _(size, seed):
    net, questions = credal(size, seed)
    return partial(net.query, *questions["conditional"])


@feature("credal: the same with epsilon=0.01", 200)
def _(size, seed):
    net, questions = credal(size, seed)
    return partial(net.query, *questions["conditional"], epsilon=0.01)


@feature("credal: credal-exact query", 200)
def _(size, seed):
    net, questions = credal(size, seed)
    target, evidence = questions["conditional"]
    return command("credal-exact", "query", saved(net, "net.json"), target, *findings(evidence))


for kind in ("discrete", "hybrid", "credal"):

    @feature(f"pytest: check_engine, {kind} cases", 100)
    def _(size, seed, kind=kind):
        oracle = "credal_oracle" if kind == "credal" else "symmte_oracle"
        Path("test_engine.py").write_text(
            f"def test_engine({oracle}):\n"
            "    engine = lambda net, *query: net.query(*query)\n"
            f"    {oracle}.check_engine(engine, {kind!r}, examples={size}, seed={seed})\n"
        )
        return command("pytest", "-q", "-p", "no:cacheprovider", "test_engine.py")


def measure(name, size, seed):
    """Run one cell in this process, or as its only child, and print seconds and megabytes."""
    work = FEATURES[name][0](size, seed)
    if isinstance(work, list):
        start = time.perf_counter()
        subprocess.run(work, check=True, stdout=subprocess.DEVNULL)
        seconds, who = time.perf_counter() - start, resource.RUSAGE_CHILDREN
    else:
        import symmte

        symmte.example("garden").query("Soil").mean()  # imports what answers need
        start = time.process_time()
        try:
            work()
        except BudgetExceededError:
            return print("refused")
        seconds, who = time.process_time() - start, resource.RUSAGE_SELF
    print(f"{seconds:.3f} s, {resource.getrusage(who).ru_maxrss >> 10} MB")


def cell(*job):
    with tempfile.TemporaryDirectory() as folder:
        call = [sys.executable, os.path.abspath(__file__), "--cell", json.dumps(job)]
        try:
            result = subprocess.run(call, cwd=folder, capture_output=True, text=True, timeout=LIMIT)
        except subprocess.TimeoutExpired:
            return f"over {LIMIT} s"
    return result.stdout.strip() if result.returncode == 0 else result.stderr.splitlines()[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--match", default="", help="run the features whose names hold this")
    parser.add_argument("--cell", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cell:
        return measure(*json.loads(options.cell))
    line = "{:44}{:>7}  {:20}{}".format
    print(f"seed {options.seed}", line("feature", "size", "usual size", "ten times it"), sep="\n")
    for name, (_, size) in FEATURES.items():
        if options.match in name:
            large = cell(name, 10 * size, options.seed) if size else ""
            print(line(name, size or "", cell(name, size, options.seed), large), flush=True)


if __name__ == "__main__":
    main()
