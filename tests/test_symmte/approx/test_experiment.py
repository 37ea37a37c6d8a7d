"""The random networks, Disc, the experiment, and the command line."""

import csv
import json
import statistics
import subprocess
import sys

import pytest
from sympy import Rational

import symmte
from symmte import approx
from symmte.approx.experiment import run_experiment
from symmte.command import main
from symmte.command.approximate import APPROXIMATE_METHODS
from tests.test_symmte.approx.cases import parents_in_leaves, unbounded, unnormalized, x


def test_random_networks_follow_table_1():
    net = approx.random_network(700, 200, seed=1)
    own = [c for c in net._conditionals.values() if isinstance(c.variable, symmte.Continuous)]
    states = [len(v.states) for v in net._variables.values() if isinstance(v, symmte.Discrete)]
    pieces = [len(c.cuts.get(c.variable.name, "01")) - 1 for c in own]
    terms = [len(next(net.conditional(c.variable).branches())[1].terms) - 1 for c in own]
    for values, shares in [
        (states, {2: 1 / 3, 3: 1 / 3, 4: 1 / 3}),
        (pieces, {1: 0.2, 2: 0.4, 3: 0.4}),
        (terms, {0: 0.05, 1: 0.75, 2: 0.2}),
    ]:
        assert {k: values.count(k) / len(values) for k in values} == pytest.approx(shares, abs=0.07)
    assert statistics.mean(len(net.parents[name]) for name in net) == pytest.approx(0.8, abs=0.08)
    assert len(own) == 700 and len(approx.random_evidence(net, seed=1)) == 270


def test_a_random_network_is_repeatable_and_survives_a_file(tmp_path):
    net, again = (approx.random_network(6, 2, seed=3) for _ in range(2))
    net.write(tmp_path / "net.json")
    read = symmte.read(tmp_path / "net.json")
    assert all(net.conditional(v) == again.conditional(v) == read.conditional(v) for v in net)
    assert approx.random_evidence(net, seed=1) == approx.random_evidence(again, seed=1)


def test_disc_gives_each_piece_its_mean():
    net = symmte.Network()
    net.add_continuous(x, (0, 1), 3 * x**2)
    assert approx.discretize(net).query(x).pdf(0.9) == 1
    halves = approx.discretize(net, bins=2).query(x)
    assert (halves.pdf(0.1), halves.pdf(0.9)) == (Rational(1, 4), Rational(7, 4))


def test_disc_converges_as_the_grid_grows():
    net, evidence = parents_in_leaves(), {"D": "yes"}
    exact = net.query("x", evidence)
    errors = [approx.total_variation(exact, approx.disc(net, evidence, n)["x"]) for n in (1, 4, 16)]
    assert errors[0] > 3 * errors[1] > 9 * errors[2]
    table = approx.discretize(net, 4).query("x", evidence)
    assert approx.total_variation(table, approx.disc(net, evidence, 4)["x"]) < 1e-12


def test_what_disc_cannot_flatten():
    net = unbounded()
    assert approx.disc(net)["x"].mean() == pytest.approx(float(net.query("x").mean()))
    with pytest.raises(symmte.QueryError, match="of y does not have mass 1"):
        approx.discretize(unnormalized())


def test_the_findings_of_the_paper():
    results = run_experiment(seeds=[1], networks=["Net1"], samples=1000, repetitions=1)

    def mean(algorithm, field="divergence"):
        return statistics.mean(getattr(r, field) for r in results if r.algorithm == algorithm)

    assert mean("Penni A") < min(mean("Penni D"), mean("Penni E"))
    assert max(mean("Penni D"), mean("Penni E")) < mean("Disc") < mean("MCMC 2")
    assert mean("Penni A", "size") > mean("Penni E", "size") > mean("Disc", "size")
    assert mean("Lazy A") < 1e-20


def test_experiment_command(tmp_path, capsys):
    table, plot = tmp_path / "errors.csv", tmp_path / "errors.svg"
    quick = ["experiment", "--seeds=1", "--networks=1", "--samples=100", "--repetitions=1"]
    assert main([*quick, f"--csv={table}", f"--plot={plot}"]) == 0
    printed = capsys.readouterr().out
    rows = list(csv.DictReader(table.read_text().splitlines()))
    errors = [float(row["divergence"]) for row in rows if row["algorithm"] == "Penni A"]
    assert len(errors) == 31 and f"{statistics.mean(errors):.3g} (0.0031)" in printed
    assert "Errors for Net1" in plot.read_text()
    assert main([*quick, f"--csv={tmp_path / 'absent' / 'errors.csv'}"]) == 1


@pytest.mark.parametrize("method", APPROXIMATE_METHODS)
def test_query_reaches_each_engine(method, capsys):
    options = {"disc": ["--bins=64"]}.get(method, [])
    options += ["--seed=1"] * ("seed" in APPROXIMATE_METHODS[method])
    query = ["query", "garden", "Rain", "-e", "Soil=1.5", "--method", method, *options]
    assert main([*query, "--json"]) == 0
    out, err = capsys.readouterr()
    [answer] = json.loads(out)["answers"]
    assert answer["exact"] is False and "approximate" in err
    assert float(answer["probabilities"]["yes"]) == pytest.approx(0.5119, abs=0.03)
    assert ("standard_errors" in answer) == ("--seed=1" in options)
    assert main(query) == 0
    assert ("standard error" in capsys.readouterr().out) == ("--seed=1" in options)


@pytest.mark.parametrize("options", [["--seed=1"], ["--method=gibbs", "--exact"]])
def test_options_that_would_be_ignored_are_refused(options, capsys):
    assert main(["query", "garden", *options]) == 1
    assert "does not apply" in capsys.readouterr().err


def test_exact_queries_do_not_load_the_approximate_engines():
    code = "import sys, symmte.command as c; c.main(['query', 'garden']); "
    code += "sys.exit('symmte.approx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
