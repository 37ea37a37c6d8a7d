"""Time all posteriors of discrete networks, beside pgmpy and pyAgrum in the same run.

    python benchmarks/discrete.py [FILE.bif ...] [--seed N]

Without files, the bnlearn networks of ../shared are used. A tenth of the variables are observed, at
a forward sample. Each time is the first query after loading, with every probability read out: the
least of three runs, averaged over three sets of evidence. Answers are checked against pgmpy's.
The peers can take minutes on link.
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
    states = {}
    for variable in net._model.variables:
        table = net._conditionals[variable.name]
        row = table.numerators[tuple(states[parent.name] for parent in table.parents)]
        states[variable.name] = generator.choices(range(len(row)), row / table.denominator)[0]
    observed = generator.sample(list(net), max(1, round(len(net) / 10)))
    return {name: net[name].states[states[name]] for name in observed}


def ours(evidence, net):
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
    mine = cpu_time(partial(ours, evidence), 3, partial(symmte.read, path))
    exact, expected = ours(evidence, symmte.read(path)), {}
    repeats = 3 if len(model) < 200 else 1
    pgmpy = cpu_time(lambda: expected.update(with_pgmpy(evidence, model)), repeats)
    gap = max(abs(float(a) - b) for v in exact for a, b in zip(exact[v], expected[v], strict=True))
    assert gap < 1e-6, (path, evidence, gap)
    return mine, pgmpy, cpu_time(partial(with_pyagrum, evidence, network), repeats)


def refusal_time(path, evidence):
    def refuse(net):
        try:
            ours(evidence, net)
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
    ours({}, symmte.example("commute"))  # imports what the answers need
    generator = random.Random(options.seed)
    table = [("network", "variables", "ours (ms)", "pgmpy (ms)", "ratio", "pyAgrum (ms)", "ratio")]
    ratios, notes = [], []
    nets = {p: symmte.read(p) for p in options.files or (SHARED / "discrete/bnlearn").glob("*.bif")}
    for path, net in sorted(nets.items(), key=lambda pair: (len(pair[1]), pair[0])):
        peers, runs = (BIFReader(str(path)).get_model(), to_pyagrum(net)), []
        for evidence in (sample_evidence(net, generator) for _ in range(3)):
            try:
                runs.append(measure(path, evidence, *peers))
            except symmte.BudgetExceededError:
                notes.append(f"{path.stem} was refused in {refusal_time(path, evidence):.2f} s")
        if runs:
            mine, pgmpy, agrum = (1e3 * statistics.mean(times) for times in zip(*runs, strict=True))
            ratios.append((pgmpy / mine, agrum / mine))
            figures = mine, pgmpy, pgmpy / mine, agrum, agrum / mine
            table.append((path.stem, len(net), *(f"{x:,.{2 if x < 10 else 0}f}" for x in figures)))
    means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(format_table(table), *notes, sep="\n")
    print(f"seed {options.seed}; geometric means: {means[0]:.1f}x pgmpy, {means[1]:.2f}x pyAgrum")


if __name__ == "__main__":
    main()
