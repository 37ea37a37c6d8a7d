import pytest

from credal_exact import BudgetExceededError, CredalNetwork
from tests.test_credal_exact import differential


@pytest.mark.parametrize("block", range(5))
def test_every_method_matches_the_definition(block):
    for seed in range(30 * block, 30 * block + 30):
        differential.check_small(seed)


def test_the_methods_agree_on_larger_networks():
    assert [seed for seed in range(20) if differential.check_large(seed) == "refused"] == []


def test_a_timeout_is_no_agreement(monkeypatch):
    query = CredalNetwork.query

    def hurried(net, *case, method, timeout):
        if method != "auto":
            raise BudgetExceededError("No answer within the timeout.")
        return query(net, *case)

    monkeypatch.setattr(CredalNetwork, "query", hurried)
    assert differential.check_large(0) == "refused"
