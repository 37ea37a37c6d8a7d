"""The work that features.py times. Each imports only what it needs, so that memory is its own."""

import random
import sys
import warnings
from functools import partial
from pathlib import Path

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


@feature("discrete: read GeNIe", 100)
def _(size, seed):
    import symmte

    return partial(symmte.read, saved(discrete(size, seed)[0], "net.xdsl"))


@feature("notebook: show every posterior", 100)
def _(size, seed):
    posteriors = continuous_posteriors(size, seed)
    return lambda: [each._repr_mimebundle_() for each in posteriors]


for name, family, usual in [
    ("a sum", "total", 10),
    ("a zigzag", "zigzag", 30),
    ("a queue", "queue", 5),
    ("a schedule", "schedule", 6),
]:

    @feature(f"sloped: {name}", usual)
    def _(size, seed, family=family):
        import sloped

        return getattr(sloped, family)(size)[0]


@feature("sloped: symmte query --event", 10)
def _(size, seed):
    import sloped

    net, symbols = sloped.network(size)
    return command("symmte", "query", saved(net, "net.json"), f"--event={sum(symbols)} < {size}/3")


@feature("fits: logistic children, with an interval", 10)
def _(size, seed):
    import symmte
    from symmte import densities

    def work():
        net, rng = symmte.Network(), random.Random(seed)
        net.add_continuous("x", (-4, 4), densities.normal("x", (-4, 4), 0, 1))
        for child in range(size):
            p = densities.logistic("x", (-4, 4), rng.randint(-20, 20) / 10, 1.5)
            net.add_discrete(child, ["no", "yes"], [1 - p, p], ["x"])
        answers = {child: rng.choice(["no", "yes"]) for child in range(size)}
        return list(map(float, net.query("x", answers).credible_interval(0.9)))

    return work


def table(make, size, seed):
    """Return a network of 20 variables, records from it, its edges, and a discrete target."""
    net = make(20, seed)[0]
    target = next(name for name in net if hasattr(net[name], "states"))
    return net, net.sample(size, seed), list(net.graph.edges), target


for kind, make in {"discrete": discrete, "hybrid": hybrid}.items():

    @feature(f"tables: sample {kind} records", 10_000)
    def _(size, seed, make=make):
        return partial(table(make, 1, seed)[0].sample, size, seed)

    @feature(f"tables: learn from {kind} records", 10_000)
    def _(size, seed, make=make):
        import symmte

        return partial(symmte.learn, *table(make, size, seed)[1:3])

    @feature(f"tables: query_many, {kind} records", 10_000)
    def _(size, seed, make=make):
        net, rows, _, target = table(make, size, seed)
        return lambda: net.query_many(target, rows.drop(columns=target)).to_frame()

    @feature(f"tables: symmte query --rows, {kind}", 10_000)
    def _(size, seed, make=make):
        net, rows, _, target = table(make, size, seed)
        rows.drop(columns=target).to_csv("rows.csv", index=False)
        return command("symmte", "query", saved(net, "net.json"), target, "--rows=rows.csv")


@feature("tables: credal learn and score", 10_000)
def _(size, seed):
    import credal_exact

    _, rows, edges, target = table(discrete, size, seed)
    return lambda: credal_exact.learn(rows, edges).score(target, rows)


for program in ("symmte", "credal-exact"):

    @feature(f"tables: {program} learn", 10_000)
    def _(size, seed, program=program):
        _, rows, _, target = table(discrete, size, seed)
        rows.to_csv("rows.csv", index=False)
        return command(program, "learn", "rows.csv", f"--naive={target}")


def doubted(size, seed):
    """Return a precise network with loops, its root, and evidence on its leaves."""
    import credal_networks

    net = credal_networks.network(credal_networks.loopy, size, (2, 3), 1, seed)
    return net, *credal_networks.questions(net)["conditional"]


@feature("loops: contaminated by 0.01", 10)
def _(size, seed):
    net, target, evidence = doubted(size, seed)
    return partial(net.contaminate(0.01).query, target, evidence)


@feature("loops: the same with gap=0.01", 10)
def _(size, seed):
    net, target, evidence = doubted(size, seed)
    return partial(net.contaminate(0.01).query, target, evidence, gap=0.01)


@feature("loops: robustness", 10)
def _(size, seed):
    net, target, evidence = doubted(size, seed)
    return partial(net.robustness, target, evidence)


@feature("loops: credal-exact robustness", 10)
def _(size, seed):
    net, target, evidence = doubted(size, seed)
    return command(
        "credal-exact", "robustness", saved(net, "net.json"), target, *findings(evidence)
    )


@feature("credal: most probable explanation", 200)
def _(size, seed):
    net, questions = credal(size, seed)
    return partial(net.most_probable_explanation, questions["conditional"][1])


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
