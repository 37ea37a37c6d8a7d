from tests.test_symmte.engine.batches_differential import check_batches, check_explanations


def test_batches_agree_with_quadrature():
    for seed in range(20):
        check_batches(seed)


def test_partial_explanations_agree_with_quadrature():
    assert [check_explanations(seed) for seed in range(20)].count(None) > 15
