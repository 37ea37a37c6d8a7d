"""Learning from a table: accuracy against scikit-learn, and time against pgmpy and pyAgrum.

    python benchmarks/learning.py

The peers learn discrete tables only, so they are timed on the discrete table alone.
"""

import itertools
import logging
import warnings

import numpy as np
import pandas as pd
import pyagrum
from pgmpy.models import DiscreteBayesianNetwork
from scipy import stats
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from timing import cpu_time

import symmte

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def accuracy():
    print("Naive Bayes, 5-fold accuracy       symmte  GaussianNB")
    for load in (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer):
        table = load(as_frame=True).frame
        features, target = table.drop(columns="target"), table["target"]
        right = []
        for train, test in FOLDS.split(features, target):
            net = symmte.learn(table.iloc[train], [("target", name) for name in features])
            predicted = net.query_many("target", features.iloc[test]).to_frame().idxmax(axis=1)
            right.append((predicted == target.iloc[test]).mean())
        peer = cross_val_score(GaussianNB(), features, target, cv=FOLDS).mean()
        print(f"  {load.__name__[5:]:30} {np.mean(right):8.3f} {peer:11.3f}")


def likelihood(rng):
    print("Held-out mean log density, of 500  symmte    Gaussian")
    samples = {
        "normal": rng.normal(size=1500),
        "lognormal": rng.lognormal(size=1500),
        "exponential": rng.exponential(size=1500),
        "two peaks": rng.normal(rng.choice([-2, 2], 1500)),
    }
    for name, values in samples.items():
        train, test = values[:500], values[500:]
        ours = np.log(symmte.learn({"x": train}, []).query("x").pdf(test)).mean()
        peer = stats.norm(train.mean(), train.std()).logpdf(test).mean()
        print(f"  {name:30} {ours:8.3f} {peer:11.3f}")


def tables(rng, size):
    """Yield tables of ten variables, each with its graph."""
    names = [f"v{i}" for i in range(10)]
    chain = list(itertools.pairwise(names))
    two_parents = chain + list(zip(names, names[2:], strict=False))
    steps = rng.choice(3, (size, 10), p=[0.6, 0.3, 0.1])
    yield "discrete", pd.DataFrame(steps.cumsum(axis=1) % 3, columns=names), two_parents
    label = rng.integers(3, size=size)
    readings = pd.DataFrame(rng.gamma(2 + label[:, None], size=(size, 10)), columns=names)
    yield "naive Bayes", readings.assign(v0=label), [("v0", name) for name in names[1:]]
    walk = pd.DataFrame(rng.normal(size=(size, 10)).cumsum(axis=1), columns=names)
    yield "continuous chain", walk, chain
    yield "hybrid, two parents", walk.assign(v0=label, v5=walk.v5 > 0), two_parents


def with_pyagrum(table, edges):
    learner = pyagrum.BNLearner(table)
    graph = pyagrum.DAG()
    graph.addNodes(table.shape[1])
    for parent, child in edges:
        graph.addArc(learner.idFromName(parent), learner.idFromName(child))
    return learner.learnParameters(graph)


def speed(rng):
    print("Seconds to learn 10 variables      symmte       pgmpy   pyAgrum")
    for size in (10_000, 100_000):
        for name, table, edges in tables(rng, size):
            learners = [symmte.learn]
            if name == "discrete":
                learners += [lambda t, e: DiscreteBayesianNetwork(e).fit(t), with_pyagrum]
            times = [cpu_time(lambda f=f, t=table, e=edges: f(t, e), 2) for f in learners]
            print(f"  {f'{name}, {size:,} rows':33}", *(f"{each:5.3f}     " for each in times))


if __name__ == "__main__":
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore", FutureWarning)
    speed(np.random.default_rng(0))
    likelihood(np.random.default_rng(0))
    accuracy()
