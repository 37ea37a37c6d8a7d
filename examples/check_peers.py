"""Check the engines of pgmpy and pyAgrum against exact answers, and print what was measured.

pip install ".[pgmpy,pyagrum]"
python examples/check_peers.py [CASES]
"""

import logging
import sys
import warnings
from collections import Counter
from functools import partial

import pyagrum
from pgmpy.factors.discrete import State
from pgmpy.inference import BeliefPropagation, VariableElimination
from pgmpy.sampling import BayesianModelSampling

from credal_exact import testing as credal
from symmte import testing


def pgmpy_exact(algorithm, net, target, evidence):
    return algorithm(testing.to_pgmpy(net)).query([target], evidence, show_progress=False)


def pgmpy_likelihood_weighting(net, target, evidence):
    sampler = BayesianModelSampling(testing.to_pgmpy(net))
    states = [State(*pair) for pair in evidence.items()]
    draws = sampler.likelihood_weighted_sample(states, 2000, seed=0, show_progress=False, n_jobs=1)
    return testing.Samples(draws[target], draws["_weight"])


def pyagrum_bayesian(algorithm, net, target, evidence):
    model = testing.to_pyagrum(net)  # it must outlive the engine, which does not own it
    engine = algorithm(model)
    engine.setEvidence(evidence)
    if hasattr(engine, "setMaxIter"):
        pyagrum.initRandom(1)
        engine.setMaxIter(5000)
    engine.makeInference()
    return engine.posterior(target).tolist()


def pyagrum_credal(algorithm, form, net, target, evidence):
    model = credal.to_pyagrum(net, form)
    engine = algorithm(model)
    pyagrum.initRandom(1)
    engine.setMaxIter(2000)
    engine.setEvidence(evidence)
    engine.makeInference()
    return credal.Intervals(
        engine.marginalMin(target).tolist(), engine.marginalMax(target).tolist()
    )


ORDINARY = ["zeros", "near-deterministic", "underflow"]
BINARY = {"max_states": 2, "avoid": [*ORDINARY, "extensive"]}
BINARY_POLYTREES = {"max_states": 2, "avoid": [*ORDINARY, "extensive", "loops"]}

# The name of a check, its engine, and what the engine is held to.
BAYESIAN = [
    ("pgmpy VariableElimination", partial(pgmpy_exact, VariableElimination), {}),
    ("pgmpy BeliefPropagation", partial(pgmpy_exact, BeliefPropagation), {}),
    ("pgmpy likelihood weighting", pgmpy_likelihood_weighting, {}),
    ("pyAgrum LazyPropagation", partial(pyagrum_bayesian, pyagrum.LazyPropagation), {}),
    ("pyAgrum ShaferShenoyInference", partial(pyagrum_bayesian, pyagrum.ShaferShenoyInference), {}),
    (
        "pyAgrum LoopyBeliefPropagation",
        partial(pyagrum_bayesian, pyagrum.LoopyBeliefPropagation),
        {"tolerance": 0.05},
    ),
    (
        "pyAgrum WeightedSampling",
        partial(pyagrum_bayesian, pyagrum.WeightedSampling),
        {"tolerance": 0.05},
    ),
]
LOOPY = partial(pyagrum_credal, pyagrum.CNLoopyPropagation, "intervals")
MONTE_CARLO = partial(pyagrum_credal, pyagrum.CNMonteCarloSampling, "vertices")
CREDAL = [
    (
        "pyAgrum CNLoopyPropagation",
        "binary polytrees",
        LOOPY,
        {**BINARY_POLYTREES, "tolerance": 1e-4},
    ),
    ("pyAgrum CNLoopyPropagation", "binary", LOOPY, {**BINARY, "tolerance": 0.05}),
    (
        "pyAgrum CNMonteCarloSampling",
        "ordinary",
        MONTE_CARLO,
        {"avoid": [*ORDINARY, "extensive"], "claim": "inner"},
    ),
]


def measure(examples):
    """Return the `Summary` of each check, by the names of the engine and of its cases."""
    # The results of its Monte Carlo engine depend on the number of threads.
    pyagrum.setNumberOfThreads(1)
    summaries = {}
    for name, engine, standards in BAYESIAN:
        for cases, avoid in (("ordinary", ORDINARY), ("all", [])):
            if (name, cases) == ("pyAgrum WeightedSampling", "all"):
                continue  # under impossible evidence it never returns
            summaries[name, cases] = testing.measure_engine(
                engine, "discrete", examples=examples, avoid=avoid, **standards
            )
    for name, cases, engine, settings in CREDAL:
        summaries[name, cases] = credal.measure_engine(engine, examples=examples, **settings)
    return summaries


def main(examples=300):
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    print("| Engine | Cases | Passed | Largest error | Failures |\n|---|---|---|---|---|")
    for (name, cases), summary in measure(int(examples)).items():
        failures = Counter(report.failure for report in summary.failures)
        named = ", ".join(f"{count} {failure}" for failure, count in failures.most_common())
        passed = f"{summary.tested - failures.total()} of {summary.tested}"
        print(f"| {name} | {cases} | {passed} | {summary.worst['max_error']:.1g} | {named} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
