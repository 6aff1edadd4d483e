import pytest

from tests.holdouts import Holdout


@pytest.fixture
def holdout(db):
    return Holdout()
