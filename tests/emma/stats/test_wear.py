import pytest

from emma.stats.figures import Figure
from emma.stats.wear import Advice, wear


def pair(validation, board):
    """The standard error of their gap is 0.05."""
    return Figure(validation, (0, 1), 0.03, 0.01), Figure(board, (0, 1), 0.04, 0.01)


@pytest.mark.parametrize(
    ("looks", "validation", "advice"),
    [
        (50, 0.74, Advice.SOUND),
        (50, 0.50, Advice.SOUND),
        (50, 0.76, Advice.WEARING),
        (50, 0.81, Advice.ROTATE),
        (3, 0.81, Advice.SOUND),
        (500, 0.70, Advice.WEARING),
        (1000, 0.70, Advice.ROTATE),
    ],
)
def test_drift_or_many_looks_call_for_rotation(looks, validation, advice):
    assert wear(looks, 1000, [pair(validation, 0.7)], True).advice is advice


def test_a_lower_validation_loss_is_drift():
    assert wear(50, 1000, [pair(0.5, 0.7)], False).drift == pytest.approx(0.2)


def test_one_wild_team_does_not_wear_a_release():
    assert wear(50, 1000, [pair(0.7, 0.7), pair(0.71, 0.7), pair(99, 0.7)], True).advice == "sound"


def test_a_release_that_gives_no_feedback_does_not_wear():
    assert wear(10**6, 0, [], True).advice is Advice.SOUND
