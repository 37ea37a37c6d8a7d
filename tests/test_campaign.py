"""The campaign finds its checks, and counts what becomes of each case."""

import pytest

from tests import campaign


def check_all_three_ways(seed):
    assert seed % 3
    return "refused" if seed % 3 == 1 else None


def test_checks_are_found_by_name():
    assert {"hybrid", "discrete"} <= campaign.find_checks("symmte").keys()
    assert {"small", "large"} <= campaign.find_checks("credal_exact").keys()
    with pytest.raises(SystemExit):
        campaign.main(["symmte", "no such check"])


def test_outcomes_are_counted_and_a_disagreement_shows_its_call(monkeypatch, capsys):
    monkeypatch.setattr(campaign, "find_checks", lambda package: {"mixed": check_all_three_ways})
    assert campaign.main(["symmte", "--cases", "5", "--first-seed", "1", "--processes", "1"]) == 1
    printed = capsys.readouterr().out
    assert "check_all_three_ways(3)" in printed
    assert printed.splitlines()[-2].split()[:5] == ["mixed", "5", "2", "2", "1"]
