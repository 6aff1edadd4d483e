from datetime import timedelta

import pytest
from django.utils import timezone

from tests import world


@pytest.fixture
def steward(db):
    return world.person("sam")


@pytest.fixture
def operator(db):
    return world.person("olive", team="House")


@pytest.fixture
def days_pass(monkeypatch):
    def move(days):
        before = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: before() + timedelta(days=days))

    return move


@pytest.fixture(autouse=True)
def _small_public_sets(monkeypatch):
    for name in ("TRAINING_ROWS", "PRACTICE_ROWS"):
        monkeypatch.setattr(f"emma.custody.publication.{name}", 20)
