"""Sums, maxima and comparisons: our times beside those of the best peer, and growth with size.

Each time covers one query, written as a user would write it, on a network that is new to the
process and whose variables have fresh names. The crop network's time covers building it and five
answers.
"""

import csv
import itertools
import math
import resource
import sys

from sympy import And, Max, Rational, Symbol, euler, exp
from timing import SHARED, cpu_time, geometric_mean

import symmte
from symmte import densities

_numbers = itertools.count()


def network(count, span=(0, 1), density=lambda x, i: 1):
    """Return a network of independent variables, and their symbols."""
    net, prefix = symmte.Network(), f"n{next(_numbers)}x"
    symbols = [Symbol(f"{prefix}{i}") for i in range(count)]
    for i, x in enumerate(symbols):
        net.add_continuous(x, span, density(x, i))
    return net, symbols


# Each family returns a function that asks the query, and the right answer if a formula gives it.


def total(n):
    net, xs = network(n)
    event, t = sum(xs) <= Rational(n, 3), Rational(n, 3)
    terms = [(-1) ** k * math.comb(n, k) * (t - k) ** n for k in range(n // 3 + 1)]
    return lambda: net.probability(event), sum(terms) / math.factorial(n)


def zigzag(n):
    net, xs = network(n)
    event = And(*[a < b if i % 2 else a > b for i, (a, b) in enumerate(itertools.pairwise(xs))])
    return lambda: net.probability(event), abs(euler(n)) / math.factorial(n)


def ordered(n):
    net, xs = network(n, (0, None), lambda x, i: (i + 1) * exp(-(i + 1) * x))
    event = And(*[a < b for a, b in itertools.pairwise(xs)])
    truth = math.prod(Rational(i, sum(range(i, n + 1))) for i in range(1, n + 1))
    return lambda: net.probability(event), truth


def walk(n):
    net, xs = network(n, (-1, 1), lambda x, i: 0.5)
    event = And(*[position > 0 for position in itertools.accumulate(xs)])
    return lambda: net.probability(event), Rational(math.comb(2 * n, n), 4**n)


def bridge():
    net, (a1, a2, a3, a4, a5) = network(5)
    return net, net.add_deterministic(f"{a1}T", Max(a1 + a4, a1 + a3 + a5, a2 + a5)).symbol


def bridge_cdf(_):
    net, t = bridge()
    event = t <= 2
    return lambda: net.probability(event), Rational(5, 6)


def bridge_mean(_):
    net, t = bridge()
    return lambda: net.query(t).mean(), Rational(63, 40)


def queue(n, span=(0, 1), density=lambda x, i: 1):
    """The wait of the last customer, by Lindley's recursion."""
    net, xs = network(2 * n - 2, span, density)
    wait = 0
    for service, gap in zip(xs[::2], xs[1::2], strict=True):
        wait = net.add_deterministic(f"{service}W", Max(wait + service - gap, 0)).symbol
    # By Sparre Andersen's theorem, the same as for a symmetric walk.
    return lambda: net.query(wait).atoms[0], Rational(math.comb(2 * n - 2, n - 1), 4 ** (n - 1))


def exponential_queue(n):
    return queue(n, (0, None), lambda x, i: exp(-x))


def schedule(n):
    """Tasks of three lengths, nested in series and in parallel, each with its finishing time."""
    net = symmte.Network()
    tasks = (Symbol(f"n{next(_numbers)}t") for _ in itertools.count())

    def finish(count, start, parallel):
        if count == 1:
            task, length = next(tasks), 1 + len(net) % 3
            net.add_continuous(task, (1, 1 + length), Rational(1, length))
            return net.add_deterministic(f"{task}F", start + task).symbol
        first = finish(count // 2, start, not parallel)
        second = finish(count - count // 2, start if parallel else first, not parallel)
        return Max(first, second) if parallel else second

    net.add_deterministic("End", finish(n, 0, False))
    return lambda: net.query("End").mean(), None


def crop(_):
    """Price is normal about a linear function of Crop, and a sale is logistic in Price."""
    size, price = Symbol(f"n{next(_numbers)}Crop"), Symbol(f"n{next(_numbers)}Price")
    line = (None, None)

    def ask():
        net = symmte.Network()
        net.add_discrete("Subsidy", ["yes", "no"], [0.7, 0.3])
        net.add_continuous(size, line, densities.normal(size, line, mean=5, sd=1))
        prices = [densities.normal(price, line, mean=top - size, sd=1) for top in (20, 10)]
        net.add_continuous(price, line, prices, ["Subsidy", size])
        refusal = densities.logistic(price, line, midpoint=5, slope=1)
        net.add_discrete("Sale", ["no", "yes"], [refusal, 1 - refusal], [price])
        prior, no_sale = net.query(price), {"Sale": "no"}
        answers = [prior.mean(), prior.variance(), net.probability(no_sale)]
        answers += [net.query(size, no_sale).mean(), net.query("Subsidy", no_sale)["yes"]]
        truths = [12, 23, 0.849914, 4.935805, 0.823511]
        return all(
            abs(float(a) / truth - 1) < 1e-4 for a, truth in zip(answers, truths, strict=True)
        )

    return ask, True


def timed(family, n, repeats):
    def run(case):
        ask, truth = case
        answer = ask()
        assert truth is None or answer == truth, (family.__name__, answer, truth)

    return cpu_time(run, repeats, lambda: family(n))


def best_peer(families, n):
    with open(SHARED / "mte" / "sloped-peers.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["outcome"] == "right"]
    rows = [row for row in rows if row["family"] in families and int(row["n"]) == n]
    return min((float(row["seconds"]), row["tool"]) for row in rows)


def main():
    timed(total, 3, 1)  # loads what the first query loads
    print("| Query | symmte (s) | Best peer | Peer (s) | Ratio |\n|---|---|---|---|---|")
    ratios = []
    for name, family, n, keys in [
        ("sum of 30 uniforms", total, 30, ["A", "A_chain"]),
        ("zigzag of 30", zigzag, 30, ["B"]),
        ("12 ordered exponentials", ordered, 12, ["C_subst"]),
        ("walk of 12 steps", walk, 12, ["D"]),
        ("bridge, P(T <= 2)", bridge_cdf, 5, ["E_cdf"]),
        ("bridge, mean", bridge_mean, 5, ["E_mean"]),
    ]:
        ours, (theirs, peer) = timed(family, n, 5), best_peer(keys, n)
        ratios.append(theirs / ours)
        print(f"| {name} | {ours:.4f} | {peer} | {theirs} | {ratios[-1]:.1f} |")
    print(f"\nGeometric mean of the ratios: {geometric_mean(ratios):.1f}\n")
    if "--short" in sys.argv:
        return
    print("| Model | Size | Seconds | Peak memory (MB) |\n|---|---|---|---|")
    sizes = [(total, 100), (zigzag, 300), (queue, 30), (exponential_queue, 30), (schedule, 30)]
    for family, n in [*sizes, (walk, 60), (ordered, 100), (crop, 4)]:
        seconds = timed(family, n, 1)
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"| {family.__name__.replace('_', ' ')} | {n} | {seconds:.2f} | {memory} |")


if __name__ == "__main__":
    main()
