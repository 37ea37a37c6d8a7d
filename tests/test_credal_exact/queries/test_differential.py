import pytest

from tests.test_credal_exact.queries import differential

CHECKS = [name for name in vars(differential) if name.startswith("check_")]


@pytest.mark.parametrize("name", CHECKS)
def test_against_enumeration(name):
    outcomes = [getattr(differential, name)(seed) for seed in range(30)]
    assert outcomes.count(None) >= 15
