"""A few seeds of the checks that the campaign runs at scale."""

import pytest

from tests.test_symmte.engine.differential import check_batch, check_weighted_sample


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("check", [check_batch, check_weighted_sample])
def test_against_quadrature(check, seed):
    check(seed)
