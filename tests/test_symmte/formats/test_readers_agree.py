import pytest

from tests.test_symmte.formats.readers_differential import check_gaussian_files, check_readers


@pytest.mark.parametrize("seed", range(60))
def test_genie_and_netica_files_mean_what_their_definitions_say(seed):
    check_readers(seed)


def test_gaussian_files_agree_with_the_closed_form():
    for seed in range(3):
        check_gaussian_files(seed)
