"""Time robustness, explanations, large rows, learning and batches in credal networks.

    python benchmarks/credal_questions.py

No peer answers these exactly, so a batch is compared with a loop over `query`. Each figure is the
least CPU time of three runs on a fresh network.
"""

import itertools
import random
from fractions import Fraction
from functools import partial

from timing import SHARED, cpu_time

import credal_exact
from credal_exact import CredalNetwork, constraints, intervals

SIGNS = {"HISTORY": "TRUE", "CVP": "HIGH", "PCWP": "HIGH", "HRBP": "HIGH", "BP": "LOW"}


def report(label, action, prepare):
    print(f"{label:58}{cpu_time(action, 3, prepare):8.3f} s", flush=True)


def hidden_chain(steps, states):
    rng, net = random.Random(0), CredalNetwork()

    def row():
        sizes = [rng.randint(5, 30) for _ in range(states)]
        shares = [size / sum(sizes) for size in sizes]
        return intervals(*((round(0.8 * p, 4), round(1.2 * p, 4)) for p in shares))

    for step in range(steps):
        parents = [f"H{step - 1}"][:step]
        net.add(f"H{step}", states, [row() for _ in range(states ** len(parents))], parents)
        net.add(f"O{step}", states, [row() for _ in range(states)], f"H{step}")
    return net


def explain(net):
    return net.most_probable_explanation({f"O{i}": i * i % 3 for i in range(len(net) // 2)})


def effect(doses):
    """Build the response types of a three-level instrument, and bound the effect of a dose."""
    rng, takers = random.Random(0), itertools.product(range(doses), repeat=3)
    types = list(itertools.product(takers, itertools.product((0, 1), repeat=doses)))
    truth, facts = [rng.randint(1, 9) ** 3 for _ in types], []
    for z, dose, cure in itertools.product(range(3), range(doses), (0, 1)):
        fits = [x[z] == dose and y[dose] == cure for x, y in types]
        facts.append((fits, "==", Fraction(sum(itertools.compress(truth, fits)), sum(truth))))
    net = CredalNetwork()
    net.add("Type", len(types), constraints(*facts))
    return net.expectation("Type", [y[1] - y[0] for _, y in types])


def main():
    for steps in (1_000, 10_000):
        report(f"explanation of a chain of {steps:,}", explain, partial(hidden_chain, steps, 3))
    wide = partial(hidden_chain, 1, 40)
    report("posterior of 40 states with intervals", lambda net: net.query("H0", {"O0": 0}), wide)
    for doses, types in ((2, 32), (3, 216)):
        report(f"causal effect with {types} response types", effect, lambda doses=doses: doses)
    alarm = partial(credal_exact.read, next((SHARED / "discrete").rglob("alarm.bif*")))
    report("robustness on alarm", lambda net: net.robustness("LVFAILURE", SIGNS), alarm)
    report("the same with the ranking", lambda n: n.robustness("LVFAILURE", SIGNS).ranking, alarm)
    for count in (1_000, 10_000, 100_000):
        data = alarm().sample(count, seed=0)
        learn, rows = partial(credal_exact.learn, data, alarm().graph), data.drop(columns="CO")
        report(f"learning alarm from {count:,} rows", lambda call: call(), lambda f=learn: f)
        answers = partial(lambda learn, rows: learn().query_many("CO", rows), learn, rows)
        report("  the rows as a batch", lambda many: many.to_frame(), answers)
        if count == 1_000:
            report("  the rows in a loop", list, answers)


if __name__ == "__main__":
    main()
