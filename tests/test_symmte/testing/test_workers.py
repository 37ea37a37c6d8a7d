"""Batches on executors, and the cache that their workers share."""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import sympy

import credal_exact.testing
import symmte
from symmte import testing
from symmte.testing import Case, Oracle, generate_cases
from tests.test_symmte.testing import engines


def chain(length):
    net, x = symmte.Network(), sympy.Symbol("X")
    net.add_discrete(0, ["a", "b"], [0.3, 0.7])
    for name in range(1, length):
        net.add_discrete(name, ["a", "b"], [[0.9, 0.1], [0.2, 0.8]], [name - 1])
    net.add_continuous(x, (0, 1), [sympy.exp(x), 1], [length - 1], normalize=True)
    return net


def dies(net, target, evidence):
    if target == "Soil":
        os._exit(1)
    return net.query(target, evidence)


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        from distributed import Client, LocalCluster

        options = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        }
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
            Client(cluster) as client,
        ):
            yield client.get_executor()


def test_a_batch_gives_what_a_loop_does(executor, tmp_path):
    for kit in (testing, credal_exact.testing):
        cases = kit.generate_cases(count=20) * 2
        assert kit.Oracle(cache=tmp_path).exact_answers(cases, executor) == kit.exact_answers(cases)


def test_a_failed_query_loses_no_other(executor):
    garden = symmte.example("garden")
    first, unknown, last = testing.exact_answers(
        [(garden, "Rain"), (garden, "Rian"), (garden, "Soil")], executor
    )
    assert sum(first.values()) == 1
    assert "Did you mean 'Rain'" in str(unknown)
    assert last.cdf(100) == pytest.approx(1)


def test_a_timed_out_query_loses_no_other(executor):
    from credal_exact import CredalNetwork, contaminated

    grid = CredalNetwork()
    for n in range(49):
        parents = [p for p in (n - 7, n - 1) if p >= 0]
        rows = [
            contaminated([0.1 * (1 + (n + r) % 4), 0.2, f"0.{7 - (n + r) % 4}"], 0.2)
            for r in range(3 ** len(parents))
        ]
        grid.add(n, 3, rows, parents)
    easy = credal_exact.example("slides"), "C"
    answers = credal_exact.testing.Oracle(timeout=1).exact_answers(
        [easy, (grid, 20, {48: 0}), easy], executor
    )
    assert isinstance(answers[1], symmte.BudgetExceededError)
    assert answers[0] == answers[2] == credal_exact.testing.exact_answer(*easy)


def test_engines_are_checked_on_an_executor(executor):
    assert testing.check_engine(engines.by_quadrature, examples=20, executor=executor).tested == 20
    with pytest.raises(testing.Mismatch) as raised:
        testing.check_engine(engines.sorts_states, examples=20, executor=executor)
    assert raised.value.report.variables == 1


def test_a_deep_network_travels(executor):
    case = Case(chain(1500), 0, {"X": 0.5})
    [answer] = testing.exact_answers([case], executor)
    assert float(answer["a"]) == pytest.approx(0.3)


def test_deep_results_pickle():
    net = chain(1500)
    posterior = pickle.loads(pickle.dumps(net.query(1499, {"X": 0.5})))
    report = pickle.loads(pickle.dumps(testing.compare(posterior, net, 1499, {"X": 0.5})))
    assert report.passed
    assert report.variables == 1501


def test_a_worker_that_dies_loses_only_what_had_not_finished():
    garden = symmte.example("garden")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        summary = testing.measure_engine(dies, [(garden, "Rain"), (garden, "Soil")], executor=pool)
    assert [report.failure for report in summary] == [None, "lost"]


@pytest.fixture
def solved(monkeypatch):
    """The cases that were really solved."""
    calls, solve = [], Case.solve
    monkeypatch.setattr(Case, "solve", lambda case, *a: calls.append(case) or solve(case, *a))
    return calls


def test_the_cache_gives_the_same_answers_without_solving(tmp_path, solved):
    fresh = Oracle(cache=tmp_path).exact_answers(generate_cases(count=40))
    solved.clear()
    stored = Oracle(cache=tmp_path).exact_answers(generate_cases(count=40))
    assert stored == fresh
    assert [getattr(a, "digits", 0) for a in stored] == [getattr(a, "digits", 0) for a in fresh]
    assert not solved
    Oracle(cache=tmp_path, digits=30).exact_answers(generate_cases(count=1))
    assert len(solved) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[: len(b) // 2],
        lambda b: b.replace(b"7/10", b"1/10"),
        lambda b: b"\xff" + b,
    ],
)
def test_a_damaged_entry_is_solved_again(tmp_path, solved, damage):
    oracle, case = Oracle(cache=tmp_path), (symmte.example("garden"), "Rain")
    right = oracle.exact_answer(*case)
    [path] = tmp_path.glob("*/*")
    path.write_bytes(damage(path.read_bytes()))
    assert oracle.exact_answer(*case) == oracle.exact_answer(*case) == right
    assert len(solved) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert Oracle(cache=tmp_path / "file").compare([0.7, 0.3], symmte.example("garden"), "Rain")
