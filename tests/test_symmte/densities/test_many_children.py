"""A parent with many observed logistic children, against quadrature."""

import numpy as np
import pytest
from scipy.special import log_expit

import symmte
from symmte import densities


def _items(span, slopes):
    """Return a network and its evidence, and a grid with the true log posterior on it."""
    rng, grid = np.random.default_rng(1), np.linspace(-4, 4, 80_001)
    net, answers, logs = symmte.Network(), {}, -(grid**2) / 2
    net.add_continuous("T", span, densities.normal("T", span, 0, 1))
    for number, slope in enumerate(slopes):
        midpoint, answer = round(rng.uniform(-1, 1), 2), number % 2
        p = densities.logistic("T", span, midpoint, slope)
        net.add_discrete(f"Q{number}", [0, 1], [1 - p, p], ["T"])
        answers[f"Q{number}"] = answer
        logs += log_expit((2 * answer - 1) * slope * (grid - midpoint))
    return net, answers, grid, logs


@pytest.mark.parametrize(
    ("span", "slopes"), [((None, None), [1.7] * 8), ((-5, 5), [0.9, 1.3, 2.2, 3.1, 9.5, 11.1])]
)
def test_mode_and_interval(span, slopes):
    net, answers, grid, logs = _items(span, slopes)
    posterior, cdf = net.query("T", answers), np.cumsum(np.exp(logs))
    assert float(posterior.mode()) == pytest.approx(grid[logs.argmax()], abs=2e-3)
    ends = grid[cdf.searchsorted(cdf[-1] * np.array([0.05, 0.95]))]
    assert [*map(float, posterior.credible_interval(0.9))] == pytest.approx(ends, abs=1e-3)
