"""Each place where a float comes near an exact result, with input that floats get wrong."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
import scipy.spatial

from credal_exact import CredalNetwork, tables, vacuous, vertices
from credal_exact.engine import hulls
from credal_exact.engine.hulls import extreme_points, extreme_rays
from tests.test_credal_exact import differential
from tests.test_credal_exact.networks import TINY, assert_attained, brute_force, is_state

BIG = 10**30


def kept(points):
    return {tuple(points[i]) for i in extreme_points(np.array(points, object))}


def grid(side, scale=1):
    return [
        tuple(scale * (c + 1) for c in point) for point in itertools.product(range(side), repeat=3)
    ]


def corners(points):
    return set(itertools.product(*((min(c), max(c)) for c in zip(*points, strict=True))))


@pytest.mark.parametrize("thin", [False, True])
def test_a_point_that_sticks_out_by_1e_30_is_kept(thin):
    rng = random.Random(0)
    for _ in range(40):
        simplex = [[rng.randrange(1, 10**6) * 6 * BIG**2 for _ in range(3)] for _ in range(4)]
        if thin:  # and at a slant, so that making it round magnifies the rounding errors
            simplex = [[x, y, x + y + z // 10**7] for x, y, z in simplex]
        a, b, c, d = np.array(simplex, object)
        inner = [tuple((a + b + c + d + a + [a, b, c, d][i % 4]) // 6 + i) for i in range(20)]
        on_a_face = (a + 2 * b + 3 * c) // 6
        outside = tuple(on_a_face + (on_a_face - d) // BIG)
        assert kept([*map(tuple, simplex), *inner, tuple(on_a_face), outside]) >= {
            outside,
            *map(tuple, simplex),
        }


def test_a_point_on_a_face_is_dropped_and_one_just_outside_is_not():
    points = grid(4, BIG)
    assert kept(points + points) == corners(points)
    outside = (4 * BIG + 1, 2 * BIG, 3 * BIG)
    assert kept([*points, outside]) == corners(points) | {outside}


def test_qhull_is_not_trusted(monkeypatch):
    real = scipy.spatial.ConvexHull
    monkeypatch.setattr(
        scipy.spatial, "ConvexHull", lambda points: real(points[: len(points) // 2])
    )
    points = grid(4)
    assert kept(points) >= corners(points)


@pytest.mark.parametrize("offset", [10**12, BIG, 10**400])
def test_a_set_too_small_for_floats_is_still_pruned(offset):
    points = [tuple(offset + c for c in point) for point in grid(4)]
    assert kept(points) == corners(points)


@pytest.mark.parametrize("size", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("largest", [3, 1000])
def test_pruning_keeps_the_optimum_in_every_direction(size, largest):
    rng = np.random.default_rng(size)
    points = rng.integers(0, largest, (300, size)).astype(object)
    directions = rng.integers(-9, 10, (size, 200)).astype(object)
    hull, rays = points[extreme_points(points)], points[extreme_rays(points)]
    assert len(rays) < len(points) and len(hull) < len(points)
    assert ((hull @ directions).max(axis=0) == (points @ directions).max(axis=0)).all()
    assert ((rays @ directions > 0).any(axis=0) == (points @ directions > 0).any(axis=0)).all()


def near_ties(seed, scale=1):
    """A loop whose options differ by 1e-30, with evidence whose probability is about `scale`²."""
    rng, net = random.Random(seed), CredalNetwork()

    def row(factor=1):
        base = Fraction(rng.randint(1, 8), 9)
        options = [base + TINY * shift for shift in rng.sample(range(9), 2)]
        return vertices(*([p * factor, 1 - p * factor] for p in options))

    net.add("A", 2, row())
    net.add("B", 2, [row(), row()], "A")
    net.add("C", 2, [row(scale), row(scale)], "B")
    net.add(
        "D",
        2,
        [row(scale), row(scale), [scale / Fraction(3), 1 - scale / Fraction(3)], row(scale)],
        ["A", "B"],
    )
    return net


def check_search(net, target, evidence):
    bounds = net.query(target, evidence, method="search")[0]
    assert tuple(bounds) == tuple(net.query(target, evidence, method="enumerate")[0])
    assert_attained(net, bounds, is_state(target, 0), evidence)


def test_search_tells_apart_members_that_differ_by_1e_30():
    for seed in range(15):
        check_search(near_ties(seed), "A", {"C": 0, "D": 0})


def test_options_are_not_fixed_on_rounding_noise():
    for seed in range(40):
        rng, net = random.Random(seed), CredalNetwork()

        def row(spread, rng=rng):
            base = [Fraction(rng.randint(1, 3), 11) for _ in range(2)]
            options = [[p + spread * rng.randint(0, 9) for p in base] for _ in range(2)]
            return vertices(*([*option, 1 - sum(option)] for option in options))

        net.add("A", 3, row(Fraction(1, 99)))
        net.add("B", 3, [row(Fraction(1, 10**17)) for _ in range(3)], "A")
        net.add("C", 3, [row(Fraction(1, 10**17)) for _ in range(3)], "B")
        net.add("D", 3, [row(Fraction(1, 99)) for _ in range(3)], "B")
        check_search(net, "A", {"C": 0, "D": 0})


@pytest.mark.parametrize("exponent", [150, 158, 160, 161, 200])
def test_search_survives_underflow(exponent):
    # No scaling helps: each sign is likely under the state that makes the other one rare.
    rare = Fraction(1, 10**exponent)
    for seed in range(10):
        rng, net = random.Random(seed), CredalNetwork()
        net.add(
            "A",
            2,
            vertices(*([p, 1 - p] for p in (Fraction(rng.randint(1, 98), 99) for _ in range(3)))),
        )
        for sign in range(4):
            members = [
                [
                    (1 + Fraction(rng.randint(0, 99), 10**4)) / 3 * rare ** ((sign + a) % 2)
                    for a in range(2)
                ]
                for _ in range(3)
            ]
            net.add(sign, 2, tables(*([[p, 1 - p] for p in member] for member in members)), "A")
        check_search(net, "A", dict.fromkeys(range(4), 0))


@pytest.mark.parametrize("method", ["auto", "hull", "search", "pareto"])
def test_evidence_of_probability_1e_400_is_ordinary(method):
    net, evidence = near_ties(0, Fraction(1, 10**200)), {"C": 0, "D": 0}
    assert tuple(net.query("A", evidence, method=method)[0]) == brute_force(
        net, is_state("A", 0), evidence
    )
    assert 0 < net.probability(evidence, method=method).lower < Fraction(1, 10**400)


def test_search_ends_when_every_member_ties():
    net = CredalNetwork()
    net.add(0, 3, vacuous())
    for name in range(1, 12):
        net.add(name, 3, vacuous(), name - 1)
    net.add("End", 2, [["1/3", "2/3"]] * 3, 11)
    answer = net.query("End", method="search")
    assert tuple(answer[0]) == (Fraction(1, 3), Fraction(1, 3))
    assert answer.plan.search_nodes < 10


@pytest.mark.parametrize("flat", ["zero", "share", "slant"])
def test_a_batch_of_points_may_be_flat(flat):
    rng = np.random.default_rng(0)
    points = rng.integers(1, 50, (300, 7)).astype(object)
    points[:200, 6] = points[:200, : {"zero": 0, "share": 6, "slant": 2}[flat]].sum(axis=1)
    directions = rng.integers(-9, 5, (7, 2000)).astype(object)
    rays = points[extreme_rays(points)]
    assert ((rays @ directions > 0).any(axis=0) == (points @ directions > 0).any(axis=0)).all()


def test_search_stays_in_python_integers_when_a_probability_of_evidence_underflows(monkeypatch):
    monkeypatch.setattr(differential, "ENTRIES", [[0, 1, 2, 10**400], [0, 1, 10**400, 10**400]])
    for seed in range(60):
        net = differential.build(differential.random_model(random.Random(seed), 5, 300))
        found, expected = (
            net.probability({3: 0, 4: 0}, method=method) for method in ("search", "enumerate")
        )
        assert found == expected and type(found.lower.numerator) is int


@pytest.mark.parametrize("integer", [np.int64, np.int32, np.uint8])
def test_fractions_of_numpy_integers_do_not_overflow(integer):
    net, expected = CredalNetwork(), Fraction(1)
    net.add(0, 2, [1, 0])
    for name in range(1, 15):
        stay, total = integer(name + 80), integer(name + 101)
        net.add(name, 2, [[Fraction(stay, total), Fraction(total - stay, total)], [0, 1]], name - 1)
        expected *= Fraction(name + 80, name + 101)
    assert tuple(net.query(14)[0]) == (expected, expected)
    assert net.expectation(14, [Fraction(integer(1), integer(3)), 0]).upper == expected / 3


@pytest.mark.parametrize("offset", [0, 10**9, BIG])
def test_float_coordinates_are_an_affine_image_within_their_small_error(offset):
    rng = np.random.default_rng(0)
    ends = (rng.integers(1, 1000, (40, 4)) * [1, 1, 1, 1000]).astype(object) + offset
    masses = ends.sum(axis=1)[:, None]
    halfway = ends[:20] * masses[20:] + ends[20:] * masses[:20]
    coordinates, error = hulls._float_coordinates(np.concatenate([ends, halfway]))
    assert abs(coordinates).max(axis=0) == pytest.approx(0.5) and error < 1e-6
    first, second, middle = np.split(coordinates, 3)
    assert abs(first + second - 2 * middle).max() <= 4 * error


def test_only_a_simplex_with_volume_is_certified():
    simplices = np.array(
        [[[0, 0, 1], [0.5, 0, 1], [0.25, height, 1]] for height in (0.5, 1e-17, 0)]
    )
    margins = hulls._certified_inverses(simplices, 1e-15)[1]
    assert 1e-15 < margins[0] < 1e-10 and np.isinf(margins[1:]).all()
