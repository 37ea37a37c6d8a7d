"""A few seeds of each check in `differential`."""

import pytest

from tests.test_symmte.model import differential


@pytest.mark.parametrize("name", ["repairs", "negativity", "conditions", "interventions"])
def test_random_cases_agree_with_numpy(name):
    outcomes = [getattr(differential, f"check_{name}")(seed) for seed in range(20)]
    assert outcomes.count(None) >= 5
