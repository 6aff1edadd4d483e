import pytest
from scipy.special import stdtrit

from emma.stats.intervals import t_quantile


@pytest.mark.parametrize("freedom", [1, 4, 8, 29, 60, 255, 10**6])
@pytest.mark.parametrize("tail", [0.025, 1e-7])
def test_t_quantiles_match_scipy(freedom, tail):
    assert t_quantile(freedom, tail) == pytest.approx(-stdtrit(freedom, tail), rel=3e-4)
