import pytest

from credal_exact import CredalNetwork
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
        return query(net, *case, method=method, timeout=timeout if method == "auto" else 0)

    monkeypatch.setattr(CredalNetwork, "query", hurried)
    assert differential.check_large(0) == "refused"
