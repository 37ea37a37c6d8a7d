"""Time all posteriors of discrete networks, beside pgmpy and pyAgrum in the same run.

    python benchmarks/discrete.py [FILE.bif ...] [--seed N]

Without files, the bnlearn networks of ../shared are used. A tenth of the variables are observed, at
a forward sample. Each time is the first query after loading, with every probability read out: the
least of three runs, averaged over three sets of evidence. Answers are checked against pgmpy's.
We are timed twice: reading floats, as the peers do, and reading exact fractions. The ratios are
for floats unless they say otherwise. link is left out unless named: the peers take minutes on it.
"""

import argparse
import logging
import random
import statistics
import warnings
from functools import partial
from pathlib import Path

import pyagrum
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader
from timing import SHARED, cpu_time, geometric_mean

import symmte
from _exact_core.commands import format_table


def sample_evidence(net, generator):
    record = net.sample(1, seed=generator.randrange(10**6)).iloc[0]
    return {
        name: record[name] for name in generator.sample(list(net), max(1, round(len(net) / 10)))
    }


def in_floats(evidence, net):
    return {name: p.to_numpy().tolist() for name, p in net.marginals(evidence).items()}


def in_fractions(evidence, net):
    return {name: list(posterior.values()) for name, posterior in net.marginals(evidence).items()}


def with_pgmpy(evidence, model):
    engine = VariableElimination(model)
    free = [name for name in model if name not in evidence]
    return {name: engine.query([name], evidence, show_progress=False).values for name in free}


def with_pyagrum(evidence, network):
    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    engine.setEvidence(evidence)
    engine.makeInference()
    return [engine.posterior(name).tolist() for name in network.names() if name not in evidence]


def to_pyagrum(net):
    """Build it directly, since pyAgrum cannot parse every BIF file."""
    network = pyagrum.BayesNet()
    for name in net:
        network.add(pyagrum.LabelizedVariable(name, name, list(net[name].states)))
    for name, table in net._conditionals.items():
        for parent in reversed(net.parents[name]):
            network.addArc(parent, name)
        network.cpt(name).fillWith([float(entry) for row in table.rows for entry in row])
    return network


def measure(path, evidence, model, network):
    load = partial(symmte.read, path)
    mine = [cpu_time(partial(ours, evidence), 3, load) for ours in (in_floats, in_fractions)]
    exact, expected = in_floats(evidence, symmte.read(path)), {}
    repeats = 3 if len(model) < 200 else 1
    pgmpy = cpu_time(lambda: expected.update(with_pgmpy(evidence, model)), repeats)
    gap = max(abs(float(a) - b) for v in exact for a, b in zip(exact[v], expected[v], strict=True))
    assert gap < 1e-6, (path, evidence, gap)
    return *mine, pgmpy, cpu_time(partial(with_pyagrum, evidence, network), repeats)


def refusal_time(path, evidence):
    def refuse(net):
        try:
            in_floats(evidence, net)
        except symmte.BudgetExceededError:
            return
        raise AssertionError("the plan was over the budget")

    return cpu_time(refuse, 1, partial(symmte.read, path))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    in_fractions({}, symmte.example("commute"))  # imports what the answers need
    generator = random.Random(options.seed)
    heads = ["floats (ms)", "fractions (ms)", "pgmpy (ms)", "pyAgrum (ms)"]
    ratio_heads = ["pgmpy", "pyAgrum", "pgmpy, fractions", "pyAgrum, fractions"]
    table, ratios, notes = [("network", "variables", *heads, *ratio_heads)], [], []
    usual = [path for path in (SHARED / "discrete/bnlearn").glob("*.bif") if path.stem != "link"]
    nets = {path: symmte.read(path) for path in options.files or usual}
    for path, net in sorted(nets.items(), key=lambda pair: (len(pair[1]), pair[0])):
        peers, runs = (BIFReader(str(path)).get_model(), to_pyagrum(net)), []
        for evidence in (sample_evidence(net, generator) for _ in range(3)):
            try:
                runs.append(measure(path, evidence, *peers))
            except symmte.BudgetExceededError:
                notes.append(f"{path.stem} was refused in {refusal_time(path, evidence):.2f} s")
        if runs:
            times = [1e3 * statistics.mean(column) for column in zip(*runs, strict=True)]
            ratios.append([theirs / mine for mine in times[:2] for theirs in times[2:]])
            figures = (f"{x:,.{2 if x < 10 else 0}f}" for x in (*times, *ratios[-1]))
            table.append((path.stem, len(net), *figures))
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    table.append(("geometric mean", *[""] * 5, *means))
    print(format_table(table), *notes, f"seed {options.seed}", sep="\n")


if __name__ == "__main__":
    main()
