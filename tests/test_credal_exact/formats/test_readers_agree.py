import pytest

from tests.test_credal_exact.formats.readers_differential import check_javabayes, check_pairs


@pytest.mark.parametrize("check", [check_pairs, check_javabayes])
def test_files_mean_what_their_definitions_say(check):
    for seed in range(15):
        check(seed)
