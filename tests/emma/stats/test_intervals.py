import numpy as np
import pytest
from scipy.special import ndtri, stdtrit

from emma.stats.intervals import t_quantile


@pytest.mark.parametrize("freedom", [1, 4, 8, 29, 60, 255, 10**6])
@pytest.mark.parametrize("tail", [0.025, 1e-7])
def test_t_quantiles_match_scipy(freedom, tail):
    assert t_quantile(freedom, tail) == pytest.approx(-stdtrit(freedom, tail), rel=3e-4)


@pytest.mark.parametrize("tail", [0.05, 0.025, 0.05 / 7, 1e-4, 1e-7, 1e-10])
def test_t_quantiles_for_few_degrees_of_freedom_are_exact(tail):
    freedoms = np.linspace(1, 2 * ndtri(tail) ** 2, 200, endpoint=False)
    found = [t_quantile(freedom, tail) for freedom in freedoms]
    assert found == pytest.approx(-stdtrit(freedoms, tail), rel=1e-12)
